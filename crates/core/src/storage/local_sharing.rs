//! Letting those read a local file who can read all of some others.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, chown, fchown},
    path::Path,
};

use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};

use super::Entry;

/// Where Linux keeps a file's access control list, and the most that it may hold.
pub(crate) const ACL: (&str, usize) = ("system.posix_acl_access", 1 << 16);

const READ: u32 = 0o4;
const SEARCH: u32 = 0o1;
const PRIVATE: u32 = 0o600;

/// Who may read a file, or pass through a folder.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Gate {
    owner: u32,
    group: u32,
    lets_group: bool,
    lets_others: bool,
    /// With one, the group's bit is only a mask.
    list: Option<Vec<u8>>,
}

impl Gate {
    fn at(path: &Path, right: u32) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        let list = getxattr(path, ACL.0, &mut [0u8; 0]).and_then(|length| {
            let mut list = vec![0; length];
            getxattr(path, ACL.0, &mut list[..]).map(|_| list)
        });
        Ok(Self {
            owner: metadata.uid(),
            group: metadata.gid(),
            lets_group: metadata.mode() >> 3 & right != 0,
            lets_others: metadata.mode() & right != 0,
            list: list.ok(),
        })
    }

    fn is_open(&self) -> bool {
        self.lets_group && self.lets_others && self.list.is_none()
    }

    /// A gate that lets no one through whom one of `gates` stops. Where they differ in owner, it is root's, or stays
    /// with whoever has read the files.
    fn narrowest(gates: &HashSet<Self>) -> Option<Self> {
        let mut closed = gates.iter().filter(|gate| !gate.is_open());
        let first = closed.next()?.clone();
        Some(closed.fold(first, |all, gate| Self {
            owner: if all.owner == gate.owner { all.owner } else { 0 },
            lets_group:
                [&all, gate].iter().all(|one| one.lets_group && one.list.is_none() && one.group == all.group),
            lets_others: false,
            list: None,
            ..all
        }))
    }
}

/// `path` lies in a folder directly inside the table's.
pub(super) fn share_like(path: &Path, files: &[&Entry]) -> io::Result<()> {
    let path = path.canonicalize()?;
    let Some((folder, table)) = path.parent().and_then(|folder| Some((folder, folder.parent()?))) else {
        return Ok(());
    };
    let gates = gates_to(files, table)?;
    let own = Gate::at(&path, READ)?;
    let open = Gate { lets_group: true, lets_others: true, list: None, ..own.clone() };
    let wanted = Gate::narrowest(&gates).unwrap_or(open);
    // Only root can give a file away, and whoever else owns it has read the files.
    if wanted.owner != own.owner {
        let _ = chown(&path, Some(wanted.owner), None);
    }
    if wanted != (Gate { owner: wanted.owner, ..own }) {
        put_on(&File::open(&path)?, &wanted)?;
    }
    // Whoever may write the table may keep its index. Only the folder's owner can say so, and it holds no keys.
    let like = fs::metadata(table)?;
    let _ = chown(folder, Some(like.uid()), None);
    if chown(folder, None, Some(like.gid())).is_ok() {
        let _ = fs::set_permissions(folder, Permissions::from_mode(like.mode() & 0o7777));
    }
    Ok(())
}

/// Those of `files`, and of the folders on the way to them that one who is in `table` may not have passed.
fn gates_to(files: &[&Entry], table: &Path) -> io::Result<HashSet<Gate>> {
    let (mut gates, mut folders) = (HashSet::new(), BTreeSet::new());
    for file in files {
        let real_path = Path::new(file.real_path());
        gates.insert(Gate::at(real_path, READ)?);
        folders.extend(real_path.ancestors().skip(1).take_while(|folder| !table.starts_with(folder)));
    }
    let passed = Gate::at(table, SEARCH)?;
    for folder in folders {
        let mut gate = Gate::at(folder, SEARCH)?;
        if gate != passed {
            // A folder's list grants searching, which says nothing of reading.
            if gate.list.take().is_some() {
                (gate.lets_group, gate.lets_others) = (false, false);
            }
            gates.insert(gate);
        }
    }
    Ok(gates)
}

fn put_on(file: &File, gate: &Gate) -> io::Result<()> {
    let set_mode = |mode| file.set_permissions(Permissions::from_mode(mode));
    let shared_mode =
        PRIVATE | (u32::from(gate.lets_group) * READ) << 3 | (u32::from(gate.lets_others) * READ);
    if let Err(refusal) = set_mode(PRIVATE) {
        // It is someone else's, who may have been unable to give it the group.
        return if file.metadata()?.mode() & 0o777 == PRIVATE { Ok(()) } else { Err(refusal) };
    }
    // A new file takes its folder's default list.
    let _ = fremovexattr(file, ACL.0);
    // In another group, it would let in people whom the gate stops.
    if fchown(file, None, Some(gate.group)).is_err() {
        return Ok(());
    }
    match &gate.list {
        Some(list) => Ok(fsetxattr(file, ACL.0, list, XattrFlags::empty())?),
        None => set_mode(shared_mode),
    }
}
