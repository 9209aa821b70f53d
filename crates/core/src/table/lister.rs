//! The walk's calls to list folders: several at once, or one for a whole tree where the file system can.

use std::collections::HashMap;

use super::{Entry, FileSystem, TableOptions, surroundings::join};
use crate::{Result, storage::concurrent};

/// The entries of folders, by each folder's path.
type Folders = HashMap<String, Vec<Entry>>;

pub(super) struct Lister<'a> {
    file_system: &'a dyn FileSystem,
    threads: usize,
    /// Folders that came with one above them, and have not been asked for yet.
    ahead: Folders,
}

/// A folder to list.
pub(super) struct Request<'a> {
    pub folder: &'a Entry,
    /// Everything below it will be asked for too.
    pub is_wanted_whole: bool,
}

impl<'a> Lister<'a> {
    pub fn new(options: &'a TableOptions) -> Self {
        Self { file_system: &*options.file_system, threads: options.concurrency(), ahead: Folders::new() }
    }

    /// Whether listing `folder` would take no call.
    pub fn has(&self, folder: &Entry) -> bool {
        self.ahead.contains_key(folder.path())
    }

    /// The entries of each folder by name, or `None` where there is no such folder.
    pub fn list(&mut self, requests: &[Request]) -> Result<Vec<Option<Vec<Entry>>>> {
        let held: Vec<_> = requests.iter().map(|request| self.ahead.remove(request.folder.path())).collect();
        let calls = held.iter().filter(|entries| entries.is_none()).count();
        let threads = self.threads.min(calls);
        let answer = |(request, held): (&Request, Option<Vec<Entry>>)| match held {
            Some(entries) => Ok((Some(entries), Folders::new())),
            None => self.ask(request),
        };
        let mut listings = Vec::new();
        for (mut listing, below) in concurrent::map(threads, requests.iter().zip(held), answer)? {
            if let Some(entries) = &mut listing {
                entries.sort_unstable_by(|a, b| a.name().cmp(b.name()));
            }
            listings.push(listing);
            self.ahead.extend(below);
        }
        Ok(listings)
    }

    /// The folder's entries, and those of any folders below it that came with them.
    fn ask(&self, request: &Request) -> Result<(Option<Vec<Entry>>, Folders)> {
        let path = request.folder.path();
        if request.is_wanted_whole
            && let Some(files) = self.file_system.list_below(path)?
            && !files.is_empty()
        {
            let mut folders = group(request.folder, files);
            return Ok((folders.remove(path.trim_end_matches('/')), folders));
        }
        Ok((self.file_system.list(path)?, Folders::new()))
    }
}

/// Sorts `files` into `top` and the folders that their paths imply.
fn group(top: &Entry, files: Vec<Entry>) -> Folders {
    let top_path = top.path().trim_end_matches('/');
    let mut folders = Folders::new();
    for mut entry in files {
        // Each folder is entered in its parent when it gets its first entry.
        while let Some((path, _)) = entry.path().rsplit_once('/') {
            let path = path.to_owned();
            let entries = folders.entry(path.clone()).or_default();
            entries.push(entry);
            let below_top = path.strip_prefix(top_path).and_then(|rest| rest.strip_prefix('/'));
            let Some(below_top) = below_top.filter(|_| entries.len() == 1) else { break };
            entry = Entry::folder(&path).with_real_path(join(top.real_path(), below_top));
        }
    }
    folders
}
