//! The output folder: who may write to it, and what an earlier job left unfinished there.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process,
};

use super::{
    commit::{Commit, Recovery},
    guards,
    journal::Journal,
    places::{Places, at, if_present, is_present, refusal},
    retry,
};
use crate::{
    Error, Result,
    storage::{FileSystem, LocalFileSystem},
    table::hive::PartitionName,
};

/// What a job does about files that are already in its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Refuses a target that is not empty.
    #[default]
    Error,
    /// Adds its files beside them.
    Append,
    /// Replaces the partitions that it has rows for, and leaves the others.
    ///
    /// A [`TableInput`](super::TableInput) of the target's own files is rewritten in place: the job
    /// replaces exactly those files. With a filter, it leaves alone the partitions whose values rule
    /// the filter out, and in the others removes every row that does not pass.
    OverwritePartitions,
}

/// A local folder, locked against other writers for as long as this lives.
///
/// Dropping it removes whatever was staged but not committed, and the folder too if it was made for
/// this and is still empty.
pub struct Target {
    pub(super) places: Places,
    recovery: Option<Recovery>,
    /// The folders that were made for it, innermost first.
    created: Vec<PathBuf>,
    is_tidy: bool,
    /// The system drops a lock however the process ends, so none is ever stale.
    _locks: Vec<Lock>,
}

impl Target {
    /// Creates `folder` if need be, locks it, finishes any commit that was interrupted and clears away
    /// anything else that an earlier job staged. Open it before an input that lies inside it.
    ///
    /// A URL is an [`InvalidArgument`](crate::ErrorKind::InvalidArgument). A folder that another writer
    /// holds is an [`Io`](crate::ErrorKind::Io) error of the kind `ResourceBusy`. One in a Spark streaming,
    /// Iceberg, Hudi or Delta table is [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let places = Places::new(folder);
        check_name(folder)?;
        // Half a commit is finished wherever it was begun.
        if !is_present(&places.journal())? {
            guards::refuse_table_with_log(folder)?;
        }
        let missing = folder.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists());
        let created = missing.map(Path::to_owned).collect();
        at(folder, fs::create_dir_all(folder))?;

        let mut locks = vec![lock(folder, File::try_lock)?];
        for outer in outer_partitions(folder) {
            // Jobs in different partitions can run together, but not with one in their whole table.
            if File::open(&outer.parent).is_ok() {
                locks.push(lock(&outer.parent, File::try_lock_shared)?);
            }
            refuse_unfinished_commit(&outer.parent)?;
        }
        let recovery = match Journal::load(&places.journal())? {
            Some(journal) => {
                let recovery = Commit { journal: &journal, places: &places }.recover();
                let recovery = recovery.map_err(|error| error.at("finishing an earlier write"))?;
                guards::refuse_table_with_log(folder)?;
                Some(recovery)
            }
            None => places.clear_staging().map(|()| None)?,
        };
        Ok(Self { places, recovery, created, is_tidy: false, _locks: locks })
    }

    /// Fails as [`open`](Self::open) would, and where that would change anything but for making `folder`.
    pub(super) fn check(folder: &Path) -> Result<()> {
        check_name(folder)?;
        guards::refuse_table_with_log(folder)?;
        refuse_unfinished_commit(folder)?;
        outer_partitions(folder).iter().try_for_each(|outer| refuse_unfinished_commit(&outer.parent))
    }

    /// What opening it did about the commit of an earlier job.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn recovery(&self) -> Option<&Recovery> {
        self.recovery.as_ref()
    }

    /// Ends a job that has succeeded. Nothing changes on the disk after its `receipt` has gone, so a
    /// job that is stopped at any step leaves that for its retry.
    pub(super) fn close(mut self, receipt: Option<&Path>) -> Result<()> {
        self.is_tidy = true;
        let Some(receipt) = receipt.filter(|path| retry::is_pending(path)) else { return Ok(()) };
        match if_present(receipt, fs::remove_file(receipt)) {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(error.at("the new files are in place, and the next write of them will only tidy up"))
            }
        }
    }
}

/// A `key=value` folder that a target is or lies in.
pub(super) struct OuterPartition {
    pub name: PartitionName,
    pub parent: PathBuf,
}

/// The unbroken run of partition folders that `folder` ends in, by its name or else after following links.
pub(super) fn outer_partitions(folder: &Path) -> Vec<OuterPartition> {
    let outer = |path: &Path| {
        let name = PartitionName::parse(path.file_name()?.to_str()?)?;
        Some(OuterPartition { name, parent: path.parent()?.into() })
    };
    let named = std::path::absolute(folder).ok();
    let real = LocalFileSystem.real_path(&folder.to_string_lossy()).ok().map(PathBuf::from);
    let mut runs =
        named.into_iter().chain(real).map(|path| path.ancestors().map_while(outer).collect::<Vec<_>>());
    runs.find(|run| !run.is_empty()).unwrap_or_default()
}

fn check_name(folder: &Path) -> Result<()> {
    let name = folder.to_string_lossy();
    if name.is_empty() || name.split_once(":/").is_some_and(|(scheme, _)| !scheme.contains('/')) {
        return Err(Error::invalid(format!(
            "the output must be a local folder, not `{name}`; on a cluster, write through Spark"
        )));
    }
    if folder.exists() && !folder.is_dir() {
        return Err(refusal(io::ErrorKind::NotADirectory, "the output is a file, not a folder", folder));
    }
    Ok(())
}

struct Lock {
    folder: File,
    process: u32,
}

/// Closing the file would leave it locked while a process that was forked meanwhile lives.
impl Drop for Lock {
    fn drop(&mut self) {
        if self.process == process::id() {
            let _ = self.folder.unlock();
        }
    }
}

fn lock(folder: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<Lock> {
    let lock = at(folder, File::open(folder))?;
    let busy = || refusal(io::ErrorKind::ResourceBusy, "another write to this folder is running", folder);
    try_lock(&lock).map_err(|error| match error {
        TryLockError::WouldBlock => busy(),
        TryLockError::Error(error) => Error::from(error).at(format_args!("locking {}", folder.display())),
    })?;
    // A writer that failed may have removed the folder since it was opened.
    if at(folder, lock.metadata())?.ino() != at(folder, fs::metadata(folder))?.ino() {
        return Err(busy());
    }
    Ok(Lock { folder: lock, process: process::id() })
}

fn refuse_unfinished_commit(folder: &Path) -> Result<()> {
    if !Places::new(folder).journal().exists() {
        return Ok(());
    }
    let cause = "a commit here is running or was interrupted; a write to this folder will finish it";
    Err(refusal(io::ErrorKind::ResourceBusy, cause, folder))
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.places.target).finish()
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if self.is_tidy || !matches!(self.places.journal().try_exists(), Ok(false)) {
            return;
        }
        if self.places.clear_staging().is_ok() {
            let _ = self.created.iter().try_for_each(fs::remove_dir);
        }
    }
}
