//! What an index's folder holds, and which files its segments cover.
//!
//! There is no manifest. A segment states facts about versions of files, which never stop being true, so any set
//! of whole segments is a right index. That is why a killed or a second builder can do no harm.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{
    format::{CoveredFile, Segment},
    names,
};
use crate::{
    Error, Result,
    storage::{Entry, FileSystem, Meter, concurrent},
};

/// The segments that were there when the folder was listed.
pub(crate) struct Catalog {
    pub(super) file_system: Arc<dyn FileSystem>,
    /// The table's folder, with a closing slash unless it is the working directory.
    prefix: String,
    /// By their names in lower case.
    columns: BTreeMap<String, Column>,
    pub(super) unfinished: Vec<Entry>,
    /// Counts the footers that have been read.
    pub(super) meter: Arc<Meter>,
}

/// One indexed column.
pub(super) struct Column {
    pub name: String,
    pub entries: Vec<Entry>,
    opened: OnceLock<Segments>,
}

/// A column's segments with their footers read.
pub(super) struct Segments {
    /// Largest first. Of several that cover a file, the first counts, so all builders agree which to keep.
    pub whole: Vec<Segment>,
    pub unreadable: Vec<(Entry, Error)>,
    /// The number of a segment and of a file in it, for all of them, by path.
    by_path: Vec<(usize, usize)>,
}

impl Catalog {
    /// Lists the index of the table in `table_folder`. One that does not exist is empty.
    pub fn list(file_system: Arc<dyn FileSystem>, table_folder: &str) -> Result<Self> {
        let prefix = match table_folder {
            "" => String::new(),
            folder => format!("{}/", folder.trim_end_matches('/')),
        };
        let mut entries = file_system.list(&format!("{prefix}{}", names::FOLDER))?.unwrap_or_default();
        entries.sort_by(|a, b| b.size_bytes().cmp(&a.size_bytes()).then_with(|| a.name().cmp(b.name())));
        let (mut columns, mut unfinished) = (BTreeMap::new(), Vec::new());
        for entry in entries.into_iter().filter(|entry| !entry.is_folder()) {
            if let Some(name) = names::column_of(entry.name()) {
                let key = name.to_lowercase();
                let new = || Column { name, entries: Vec::new(), opened: OnceLock::new() };
                columns.entry(key).or_insert_with(new).entries.push(entry);
            } else if names::is_unfinished(entry.name()) {
                unfinished.push(entry);
            }
        }
        Ok(Self { file_system, prefix, columns, unfinished, meter: Meter::new(None) })
    }

    /// The same index as it is now.
    pub(super) fn list_again(&self) -> Result<Self> {
        Self::list(self.file_system.clone(), &self.prefix)
    }

    /// Whether `later` has other segments, so that a builder has been at work.
    pub(super) fn differs_from(&self, later: &Self) -> bool {
        !self.columns().map(|column| &column.entries).eq(later.columns().map(|column| &column.entries))
    }

    pub(super) fn folder(&self) -> String {
        format!("{}{}", self.prefix, names::FOLDER)
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.values()
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.get(&name.to_lowercase())
    }

    /// The path of `file` below the table's folder, if it lies there.
    pub(super) fn relative_path<'a>(&self, file: &'a Entry) -> Option<&'a str> {
        file.path().strip_prefix(&self.prefix).map(|path| path.trim_start_matches('/'))
    }

    pub(super) fn full_path(&self, file: &CoveredFile) -> String {
        format!("{}{}", self.prefix, file.path)
    }

    /// Reads the footers of `column`, once.
    pub(super) fn segments<'a>(&self, column: &'a Column) -> &'a Segments {
        column.opened.get_or_init(|| {
            let open = |entry| Ok(Segment::open(&*self.file_system, entry, &column.name, &self.meter));
            let (mut whole, mut unreadable) = (Vec::new(), Vec::new());
            match concurrent::map(self.file_system.concurrency(), &column.entries, open) {
                Err(fault) => unreadable.push((Entry::folder(self.folder()), fault)),
                Ok(outcomes) => {
                    for (entry, outcome) in column.entries.iter().zip(outcomes) {
                        match outcome {
                            Ok(segment) => whole.push(segment),
                            Err(error) => unreadable.push((entry.clone(), error)),
                        }
                    }
                }
            }
            Segments::new(whole, unreadable)
        })
    }

    /// The segment of `column` that covers `file` as it is now, by its number, and what it says of the file.
    pub(super) fn covering<'a>(&self, column: &'a Column, file: &Entry) -> Option<(usize, &'a CoveredFile)> {
        self.segments(column).covering(self.relative_path(file)?, file)
    }

    /// What the index says of each of `files`, where asking it takes fewer requests than their tails would.
    pub fn describe<'a>(&'a self, files: &[&Entry]) -> Vec<Option<&'a CoveredFile>> {
        let inside = files.iter().filter(|file| self.relative_path(file).is_some()).count();
        let column = self.columns().min_by_key(|column| column.entries.len());
        let column = column.filter(|column| column.entries.len() < inside);
        files.iter().map(|file| Some(self.covering(column?, file)?.1)).collect()
    }
}

impl Column {
    /// Those whose footers a table or a scan has tried to read, and could not.
    pub fn known_faults(&self) -> impl Iterator<Item = &Error> {
        self.opened.get().into_iter().flat_map(|segments| &segments.unreadable).map(|(_, error)| error)
    }

    pub fn is_opened(&self) -> bool {
        self.opened.get().is_some()
    }
}

impl Segments {
    fn new(whole: Vec<Segment>, unreadable: Vec<(Entry, Error)>) -> Self {
        let mut by_path = Vec::new();
        for (number, segment) in whole.iter().enumerate() {
            by_path.extend((0..segment.files.len()).map(|file| (number, file)));
        }
        by_path.sort_by_key(|&(segment, file)| &whole[segment].files[file].path);
        Self { whole, unreadable, by_path }
    }

    fn covering(&self, path: &str, now: &Entry) -> Option<(usize, &CoveredFile)> {
        let record = |&(segment, file): &(usize, usize)| (segment, &self.whole[segment].files[file]);
        let first = self.by_path.partition_point(|numbers| record(numbers).1.path.as_str() < path);
        let mut of_path = self.by_path[first..].iter().map(record).take_while(|(_, file)| file.path == path);
        of_path.find(|(_, file)| file.stamp.matches(now))
    }
}
