//! A segment is no more readable than its files.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
};

use crate::{Folder, callers};

fn table() -> Folder {
    let folder = Folder::new();
    (0..2).for_each(|day| folder.put(&format!("day={day}/0.orc"), &callers([day])));
    for (path, mode) in
        [("", 0o755), ("day=0", 0o755), ("day=1", 0o755), ("day=0/0.orc", 0o644), ("day=1/0.orc", 0o644)]
    {
        set_mode(&folder, path, mode);
    }
    folder
}

fn set_mode(folder: &Folder, path: &str, mode: u32) {
    fs::set_permissions(folder.join(path), Permissions::from_mode(mode)).unwrap();
}

fn segment_after_update(folder: &Folder) -> fs::Metadata {
    folder.update(&["caller"]);
    fs::metadata(&folder.segments()[0]).unwrap()
}

#[test]
fn the_narrowest_file_or_folder_decides() {
    let folder = table();
    for (path, mode, expected) in [
        ("", 0o755, 0o644),
        ("day=0/0.orc", 0o660, 0o640),
        ("day=1", 0o700, 0o600),
        ("day=1", 0o750, 0o640),
        ("day=1/0.orc", 0o604, 0o600),
    ] {
        set_mode(&folder, path, mode);
        assert_eq!(segment_after_update(&folder).mode() & 0o777, expected, "after {mode:o} on {path}");
    }
}

#[test]
fn the_folders_above_a_linked_file_count() {
    let (folder, private) = (table(), Folder::new());
    private.put("0.orc", &callers([5]));
    set_mode(&private, "", 0o700);
    set_mode(&private, "0.orc", 0o644);
    symlink(private.join("0.orc"), folder.join("day=0/linked.orc")).unwrap();
    assert_eq!(segment_after_update(&folder).mode() & 0o777, 0o600);
}

#[test]
fn no_owner_or_group_gets_the_keys_of_another() {
    let folder = table();
    let give = |path, id| {
        set_mode(&folder, path, 0o640);
        chown(folder.join(path), Some(id), Some(id))
    };
    if give("day=0/0.orc", 1234).is_err() {
        return eprintln!("skipped: only root can give files away");
    }
    let access = |segment: fs::Metadata| (segment.uid(), segment.mode() & 0o777);
    assert_eq!(segment_after_update(&folder).gid(), 1234);
    assert_eq!(access(segment_after_update(&folder)), (1234, 0o640));
    give("day=1/0.orc", 5678).unwrap();
    assert_eq!(access(segment_after_update(&folder)), (0, 0o600));
}
