//! Who may read a job's new files and folders: the same people as the table's old ones.

use std::{
    fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use rustix::fs::{XattrFlags, fsetxattr, getxattr};

use super::places::at;
use crate::{Result, storage::ACL};

const OWNER_BITS: u32 = 0o700;
const GROUP_BITS: u32 = 0o070;
const OTHER_BITS: u32 = 0o007;

/// The owner, group and mode of a file.
#[derive(Clone)]
pub(super) struct Access {
    /// The file whose access control list goes with them.
    path: PathBuf,
    owner: u32,
    group: u32,
    mode: u32,
}

impl Access {
    pub(super) fn of(path: &Path, file: &Metadata) -> Self {
        Self { path: path.into(), owner: file.uid(), group: file.gid(), mode: file.mode() & 0o777 }
    }

    /// Takes away what `other` does not allow, as the rows of both may end up in one file.
    pub(super) fn narrow_to(&mut self, other: &Self) {
        self.mode &= other.mode;
        if self.group != other.group {
            self.mode = without_group_rights(self.mode);
        }
    }

    fn give_to(&self, file: &File) -> io::Result<()> {
        // Only root can give a file away, and others can choose only among their groups.
        let _ = fchown(file, Some(self.owner), None);
        let _ = fchown(file, None, Some(self.group));
        let mut list = vec![0; ACL.1];
        if let Ok(length) = getxattr(&self.path, ACL.0, &mut list[..]) {
            fsetxattr(file, ACL.0, &list[..length], XattrFlags::empty())?;
        }
        let now = file.metadata()?;
        let mode = if now.gid() == self.group { self.mode } else { without_group_rights(self.mode) };
        // A disk that has no modes shows the same one for every file, and may refuse the call.
        if now.mode() & 0o777 != mode {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

/// `mode` with no more for the group than for everyone.
fn without_group_rights(mode: u32) -> u32 {
    let everyones_as_group = (mode & OTHER_BITS) << 3;
    (mode & !GROUP_BITS) | (mode & everyones_as_group)
}

/// Creates a file that at no time allows more than `access`; without it, as the umask says.
pub(super) fn create_file(path: &Path, access: Option<&Access>) -> Result<File> {
    let Some(access) = access else { return at(path, File::create_new(path)) };
    let file = at(path, OpenOptions::new().write(true).create_new(true).mode(0o600).open(path))?;
    at(path, access.give_to(&file))?;
    Ok(file)
}

/// Creates a folder with `mode`, or as the umask says. One that exists stays as it is.
pub(super) fn create_folder(path: &Path, mode: Option<u32>) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let Some(mode) = mode.map(|mode| mode | OWNER_BITS) else { return at(path, fs::create_dir_all(path)) };
    at(path, DirBuilder::new().recursive(true).mode(mode).create(path))?;
    // The umask may have taken some of it away.
    if at(path, fs::metadata(path))?.mode() & 0o777 != mode & 0o777 {
        at(path, fs::set_permissions(path, Permissions::from_mode(mode)))?;
    }
    Ok(())
}
