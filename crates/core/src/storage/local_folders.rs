//! The local disk as a [`FileSystem`].

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use super::{Entry, FileSystem, LocalFile, NewFile, Source, Upload, local_sharing};
use crate::{Error, Result};

/// A folder that changes while it is read is read again, up to this many times in all.
const MAX_FOLDER_READS: usize = 3;

/// The local disk. Symbolic links are followed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LocalFileSystem;

impl FileSystem for LocalFileSystem {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        match existing(fs::metadata(path), path)? {
            Some(metadata) if metadata.is_file() => {
                Ok(Some(entry(path.to_owned(), &metadata).with_real_path(self.real_path(path)?)))
            }
            Some(metadata) if !metadata.is_dir() => {
                Err(Error::invalid("not a regular file: ORC is read by seeking, which a pipe cannot do")
                    .at(path))
            }
            _ => Ok(None),
        }
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        let changed_at = || fs::metadata(folder).and_then(|metadata| metadata.modified()).ok();
        for _ in 1..MAX_FOLDER_READS {
            let before = changed_at();
            let entries = read_folder(folder)?;
            if changed_at() == before {
                return Ok(entries);
            }
        }
        read_folder(folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        let source = LocalFile::open(file.path())?;
        let metadata = existing(fs::metadata(file.path()), file.path())?;
        if !metadata.is_some_and(|now| file.is_unchanged_in(&entry(file.path().to_owned(), &now))) {
            let changed = io::Error::other("the file changed during the scan");
            return Err(Error::from(changed).in_file(file.path()));
        }
        Ok(Arc::new(source))
    }

    fn real_path(&self, folder: &str) -> Result<String> {
        Ok(real_path(Path::new(folder)).to_string_lossy().into_owned())
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder.display()))?;
        Ok(Box::new(NewFile::with_mode(Path::new(path), 0o600)?))
    }

    fn share_like(&self, path: &str, files: &[&Entry]) -> Result<()> {
        local_sharing::share_like(Path::new(path), files).map_err(|error| Error::from(error).in_file(path))
    }

    fn delete(&self, path: &str) -> Result<()> {
        let is_folder = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
        existing(if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) }, path).map(drop)
    }
}

fn read_folder(folder: &str) -> Result<Option<Vec<Entry>>> {
    let Some(children) = existing(fs::read_dir(folder), folder)? else { return Ok(None) };
    let real_folder = real_path(Path::new(folder));
    let mut entries = Vec::new();
    for child in children {
        let child = child.map_err(|error| Error::from(error).at(folder))?;
        let path = child.path().into_os_string().into_string();
        let path = path.map_err(|path| Error::unsupported("the name is not UTF-8").at(path.display()))?;
        let Some(metadata) = existing(child.metadata(), &path)? else { continue };
        // A broken link stays a file, which fails when it is opened unless its name hides it.
        if metadata.is_symlink()
            && let Ok(target) = fs::metadata(&path)
        {
            let real_target = real_path(Path::new(&path));
            if real_folder.starts_with(&real_target) {
                return Err(Error::unsupported("the link leads to a folder that holds it").at(path));
            }
            entries.push(entry(path, &target).with_link_target(real_target.to_string_lossy()));
        } else {
            let real_child = real_folder.join(child.file_name());
            entries.push(entry(path, &metadata).with_real_path(real_child.to_string_lossy()));
        }
    }
    Ok(Some(entries))
}

/// Resolves as much of `path` as exists.
fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for start in absolute.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (start.canonicalize(), absolute.strip_prefix(start)) {
            real.extend(rest);
            return real;
        }
    }
    absolute
}

fn existing<T>(result: io::Result<T>, path: &str) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::from(error).at(path)),
    }
}

fn entry(path: String, metadata: &fs::Metadata) -> Entry {
    if metadata.is_dir() {
        return Entry::folder(path);
    }
    let version = format!("{}.{}", metadata.mtime(), metadata.mtime_nsec());
    // A copy can put the old modification time back, but nothing sets the time of the inode's last change.
    let tag = format!("{version} {}.{}", metadata.ctime(), metadata.ctime_nsec());
    let since_1970 = Duration::from_secs(metadata.ctime().try_into().unwrap_or(0))
        + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
    Entry::file(path, metadata.len())
        .with_version(version)
        .with_tag(tag)
        .with_change_time(UNIX_EPOCH + since_1970)
}
