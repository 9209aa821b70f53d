//! Telling whether a write job's commit got in the way of a listing.
//!
//! A commit moves files only while its journal exists, and renews `_SUCCESS` before it removes the
//! journal. So if there is no journal after a listing, and then `_SUCCESS` is still as it was before
//! the listing, no file moved meanwhile.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use super::{
    Entry, FileSystem, TableOptions,
    surroundings::{if_visible, join},
};
use crate::{
    Error, Result,
    storage::{Meter, concurrent},
};

const STAGING: &str = "_temporary";
const JOURNAL: &str = "_temporary/orcsieve/journal";
const SUCCESS: &str = "_SUCCESS";

/// The size and version of a folder's `_SUCCESS`, if it has one.
type Stamp = Option<(u64, Option<String>)>;

/// The folders, by their real paths, to which a commit would change what is being listed.
pub(super) struct CommitWatch<'a> {
    file_system: &'a dyn FileSystem,
    threads: usize,
    stamps: BTreeMap<String, Stamp>,
    /// These have not been listed, so only a commit that is still open matters.
    unlisted: BTreeSet<String>,
}

impl<'a> CommitWatch<'a> {
    pub fn new(options: &'a TableOptions) -> Self {
        let (file_system, threads) = (&*options.file_system, options.concurrency());
        Self { file_system, threads, stamps: BTreeMap::new(), unlisted: BTreeSet::new() }
    }

    /// Watches `folders`, before anything in them is listed.
    pub fn add(&mut self, folders: &BTreeSet<String>) -> Result<()> {
        let new: Vec<_> = folders.iter().filter(|folder| !self.stamps.contains_key(*folder)).collect();
        let stamps = concurrent::map(self.threads, &new, |folder| self.stamp(folder))?;
        self.stamps.extend(new.into_iter().cloned().zip(stamps));
        Ok(())
    }

    /// Watches a folder that has just been listed, if a job is at work in it, or if one could come
    /// and go before the folders inside it are listed.
    pub fn add_listed(&mut self, folder: &Entry, entries: &[Entry], has_more_to_list: bool) {
        let named = |name| entries.iter().find(|entry| entry.name() == name);
        if has_more_to_list || named(STAGING).is_some() {
            self.stamps.entry(folder.real_path().to_owned()).or_insert_with(|| stamp_of(named(SUCCESS)));
        }
    }

    /// Watches the folders around files that were named.
    pub fn add_unlisted(&mut self, folders: BTreeSet<String>) {
        self.unlisted.extend(folders);
    }

    /// [`take_change`](Self::take_change), with `work` done while slow storage answers. Unless all is
    /// well, the meter that `work` gets is cancelled.
    pub fn take_change_during<T>(
        &mut self,
        work: impl FnOnce(&Meter) -> Result<T>,
    ) -> (Result<Option<String>>, Result<T>) {
        let (threads, meter) = (self.file_system.concurrency(), Meter::new(None));
        let check = || {
            let change = self.take_change();
            if !matches!(change, Ok(None)) {
                meter.cancel();
            }
            change
        };
        concurrent::both(threads, check, || work(&meter))
    }

    /// A folder in which a commit has ended since the watch began, which then begins again. A commit
    /// that has not ended is an error.
    fn take_change(&mut self) -> Result<Option<String>> {
        let unlisted = self.unlisted.iter().filter(|folder| !self.stamps.contains_key(*folder));
        let folders: Vec<_> = self.stamps.keys().chain(unlisted).collect();
        concurrent::map(self.threads, folders, |folder| self.refuse_open_commit(folder))?;

        let stamps = concurrent::map(self.threads, self.stamps.keys(), |folder| self.stamp(folder))?;
        let mut changed = None;
        for ((folder, before), now) in self.stamps.iter_mut().zip(stamps) {
            if *before != now {
                *before = now;
                changed = Some(folder.clone());
            }
        }
        Ok(changed)
    }

    fn stamp(&self, folder: &str) -> Result<Stamp> {
        Ok(stamp_of(if_visible(self.file_system.file(&join(folder, SUCCESS)))?.as_ref()))
    }

    fn refuse_open_commit(&self, folder: &str) -> Result<()> {
        if if_visible(self.file_system.file(&join(folder, JOURNAL)))?.is_none() {
            return Ok(());
        }
        let cause = "a write's commit here is running or was interrupted, so only part of the table is in \
                     place; wait for it, or run that write again to finish it";
        Err(busy(cause, folder))
    }
}

fn stamp_of(marker: Option<&Entry>) -> Stamp {
    marker.map(|marker| (marker.size_bytes(), marker.version().map(str::to_owned)))
}

pub(super) fn busy(cause: &str, folder: &str) -> Error {
    Error::from(io::Error::new(io::ErrorKind::ResourceBusy, cause)).at(folder)
}
