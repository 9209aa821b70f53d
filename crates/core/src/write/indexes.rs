//! Keeping the indexes over a job's files current, once it has committed.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use super::{Job, Report, journal::Journal};
use crate::{
    Error, Result,
    index::{self, Index, IndexOptions},
    storage::LocalFileSystem,
};

/// A job in another partition may be committing, and a table cannot be listed meanwhile.
const BUSY_PAUSES: [Duration; 4] =
    [Duration::from_millis(50), Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];

/// Covers the new files, and takes out the keys of those that were replaced. An index that cannot be updated only
/// costs scans time, so that is a warning, unless removed keys would stay in it.
pub(super) fn update(job: &Job, target: &Path, journal: &Journal, report: &mut Report) -> Result<()> {
    let memory_bytes = job.memory_bytes.max(IndexOptions::MIN_MEMORY_BYTES);
    let options = IndexOptions::default().with_threads(job.budget().threads).with_memory_bytes(memory_bytes);
    for table in indexed_folders(target, journal) {
        let index = Index::new(Arc::new(LocalFileSystem), table.to_string_lossy());
        match update_when_free(&index, &options) {
            Ok(is_updated) => report.indexes_updated += usize::from(is_updated),
            Err(error) => {
                if !journal.replaced.is_empty() {
                    index.delete_outdated().map_err(|error| {
                        error.at(
                            "the new files are in place, but the index still has the keys of the old ones",
                        )
                    })?;
                }
                let warning = format!("the index was not updated, so scans will read more: {error}");
                report.index_warning = Some(warning);
            }
        }
    }
    Ok(())
}

/// Gives whether there is an index.
fn update_when_free(index: &Index, options: &IndexOptions) -> Result<bool> {
    let is_busy =
        |error: &Error| error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::ResourceBusy);
    if !index.exists()? {
        return Ok(false);
    }
    let mut pauses = BUSY_PAUSES.into_iter();
    loop {
        match (index.update(options), pauses.next()) {
            (Err(error), Some(pause)) if is_busy(&error) => thread::sleep(pause),
            (outcome, _) => return outcome.map(|_| true),
        }
    }
}

/// The folders with an index that a file of the commit lies in, by its name or after following links.
fn indexed_folders(target: &Path, journal: &Journal) -> BTreeSet<PathBuf> {
    let files = journal.new_paths().chain(journal.old_paths());
    let folders: BTreeSet<_> = files.filter_map(Path::parent).map(|folder| target.join(folder)).collect();
    let ways =
        folders.iter().flat_map(|folder| [std::path::absolute(folder), folder.canonicalize()]).flatten();
    let around: BTreeSet<_> =
        ways.flat_map(|way| way.ancestors().map(Path::to_owned).collect::<Vec<_>>()).collect();
    let indexed = around.into_iter().filter(|folder| folder.join(index::FOLDER).is_dir());
    indexed.filter_map(|folder| folder.canonicalize().ok()).collect()
}
