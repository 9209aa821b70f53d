//! The places that a job works in, and small steps on the local disk that name their path when they fail.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::permissions;
use crate::{Error, Result, storage::concurrent};

const SUCCESS: &str = "_SUCCESS";
pub(super) const TEMPORARY: &str = "_temporary";

/// Syncs wait on the disk, and a file system serves many at once with one flush.
const SYNC_THREADS: usize = 16;

/// Names `path` in the error of something done to it.
pub(super) fn at<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|error| Error::from(error).at(path.display()))
}

/// `None` if `path` does not exist.
pub(super) fn if_present<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => at(path, result).map(Some),
    }
}

/// Whether `path` names anything, even a broken link.
pub(super) fn is_present(path: &Path) -> Result<bool> {
    Ok(if_present(path, fs::symlink_metadata(path))?.is_some())
}

/// An error about what is on the disk at `place`, as opposed to what the caller asked for.
pub(super) fn refusal(kind: io::ErrorKind, cause: impl Into<String>, place: impl AsRef<Path>) -> Error {
    Error::from(io::Error::new(kind, cause.into())).at(place.as_ref().display())
}

/// Makes those of `paths` that exist durable.
pub(super) fn sync(paths: Vec<PathBuf>) -> Result<()> {
    let sync_one = |path: PathBuf| if_present(&path, File::open(&path).and_then(|file| file.sync_all()));
    concurrent::map(SYNC_THREADS, paths, sync_one).map(drop)
}

/// Under the staging folder, `new/N` is the Nth new file and `old/N` the Nth replaced one. Neither
/// has a `.orc` name there, which hides them from globs too.
pub(super) struct Places {
    pub target: PathBuf,
    pub staging: PathBuf,
}

impl Places {
    pub(super) fn new(target: &Path) -> Self {
        Self { target: target.into(), staging: target.join(TEMPORARY).join("orcsieve") }
    }

    pub(super) fn staged(&self, number: usize) -> PathBuf {
        self.staging.join(format!("new/{number}"))
    }

    pub(super) fn set_aside(&self, number: usize) -> PathBuf {
        self.staging.join(format!("old/{number}"))
    }

    pub(super) fn success(&self) -> PathBuf {
        self.target.join(SUCCESS)
    }

    pub(super) fn success_set_aside(&self) -> PathBuf {
        self.staging.join("old").join(SUCCESS)
    }

    /// Readers look for it here, and refuse the table while it exists.
    pub(super) fn journal(&self) -> PathBuf {
        self.staging.join("journal")
    }

    /// The two folders that hold files of rows.
    fn file_folders(&self) -> [PathBuf; 2] {
        [self.staging.join("new"), self.staging.join("old")]
    }

    /// The folders from `new` and `old` up to the target.
    pub(super) fn staging_folders(&self) -> Vec<PathBuf> {
        let outer = [self.staging.clone(), self.target.join(TEMPORARY), self.target.clone()];
        self.file_folders().into_iter().chain(outer).collect()
    }

    /// `mode` is for the folders that hold rows.
    pub(super) fn create_staging(&self, mode: Option<u32>) -> Result<()> {
        at(&self.staging, fs::create_dir_all(&self.staging))?;
        self.file_folders().iter().try_for_each(|folder| permissions::create_folder(folder, mode))
    }

    /// Removes what is staged or set aside. Others' files in `_temporary` stay.
    pub(super) fn clear_staging(&self) -> Result<()> {
        if_present(&self.staging, fs::remove_dir_all(&self.staging))?;
        let _ = fs::remove_dir(self.target.join(TEMPORARY));
        Ok(())
    }
}
