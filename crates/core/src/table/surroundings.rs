//! Looking for markers in the folders above a named path, where the table's own folder may be.

use std::{collections::BTreeSet, io, iter};

use super::FileSystem;
use crate::Result;

pub(super) fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// The folder that `path` names before its last part. There is none above a bucket, and `..` does
/// not lie inside what comes before it.
pub(super) fn parent(path: &str) -> Option<&str> {
    match path.trim_end_matches('/').rsplit_once('/')? {
        (_, "..") => None,
        ("", _) => Some("/"),
        (folder, _) if folder.ends_with(":/") || folder.ends_with("://") => None,
        (folder, _) => Some(folder),
    }
}

/// `path` and the folders above it, innermost first.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(path), |path| parent(path))
}

/// The real paths of `folder` and of those that it lies in, by its name or after following links.
pub(super) fn folders_around(file_system: &dyn FileSystem, folder: &str) -> Result<BTreeSet<String>> {
    let mut folders = BTreeSet::new();
    for named in ancestors(folder) {
        folders.extend(ancestors(&file_system.real_path(named)?).map(str::to_owned));
    }
    Ok(folders)
}

/// The answer to a look for a marker. One who may read a table need not be allowed to look around
/// it, so a refusal counts as nothing there. A failure of the storage stays one.
pub(super) fn if_visible<T>(answer: Result<Option<T>>) -> Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied};
    let Err(error) = &answer else { return answer };
    match error.io_error().map(io::Error::kind) {
        None | Some(PermissionDenied | NotFound | NotADirectory | InvalidInput | InvalidFilename) => Ok(None),
        Some(_) => answer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ancestors_end_at_the_root_or_the_bucket() {
        let of = |path| ancestors(path).collect::<Vec<_>>();
        assert_eq!(of("/a/b/"), ["/a/b/", "/a", "/"]);
        assert_eq!(of("s3://bucket/a"), ["s3://bucket/a", "s3://bucket"]);
        assert_eq!(of("a/../b"), ["a/../b", "a/.."]);
    }
}
