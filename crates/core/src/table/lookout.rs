//! The checks around the folders where a walk starts: for a table's log, and for commits.

use std::collections::BTreeSet;

use super::{Entry, FileSystem, TableOptions, commits::CommitWatch, logs, surroundings::folders_around};
use crate::{Result, storage::concurrent};

pub(super) struct Lookout<'a> {
    file_system: &'a dyn FileSystem,
    pub commits: CommitWatch<'a>,
    /// Folders that have turned out to hold no log.
    without_logs: BTreeSet<String>,
}

impl<'a> Lookout<'a> {
    pub fn new(options: &'a TableOptions) -> Self {
        Self {
            file_system: &*options.file_system,
            commits: CommitWatch::new(options),
            without_logs: BTreeSet::new(),
        }
    }

    /// Starts to watch the folders around `starts` for commits, and fails if one above them holds a log.
    /// Nothing is asked twice.
    pub fn check_around<'e>(&mut self, starts: impl IntoIterator<Item = &'e Entry>) -> Result<()> {
        let file_system = self.file_system;
        let (mut around, mut above) = (BTreeSet::new(), BTreeSet::new());
        for start in starts {
            for folder in folders_around(file_system, start.path())? {
                // A log in the folder itself will show in its listing.
                if folder != start.real_path() && !self.without_logs.contains(&folder) {
                    above.insert(folder.clone());
                }
                around.insert(folder);
            }
        }
        let find_log = || logs::find_in_any(file_system, &above);
        let (watched, log) =
            concurrent::both(file_system.concurrency(), || self.commits.add(&around), find_log);
        watched?;
        if let Some(log) = log? {
            return Err(log.refusal());
        }
        self.without_logs.extend(above);
        Ok(())
    }
}
