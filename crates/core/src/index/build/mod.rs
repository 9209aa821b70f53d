//! Indexing one column of files that no segment covers yet.

mod entries;
mod merge;
mod publish;
mod read;
mod sorter;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

pub(super) use self::{
    merge::check,
    publish::{Part, publish},
    read::options_for,
};
use self::{read::read_groups, sorter::Sorter};
use super::{
    IndexOptions, Report, SkippedFile,
    catalog::Catalog,
    format::{CoveredFile, MAX_FILES, MAX_ROW_GROUPS, Outline, Place, Stamp},
};
use crate::{
    Error, ErrorKind, OrcFile, Result,
    storage::{
        Entry,
        concurrent::{self, lock},
    },
};

/// The least memory with which one file is read.
const READER_BYTES: usize = 4 << 20;

/// With so many files under way, sorting and not the network sets the pace.
const MAX_FAR_READERS: usize = 16;

/// A file to read.
struct Wanted<'a> {
    entry: &'a Entry,
    path: &'a str,
    stamp: Stamp,
}

/// Reads `column` of `files`, which have just been listed, and publishes segments that cover them. A kill loses only
/// the segment that was under way.
pub(super) fn add(
    catalog: &Catalog,
    column: &str,
    files: &[&Entry],
    options: &IndexOptions,
    report: &mut Report,
) -> Result<()> {
    let (mut queue, mut longest_wait) = (VecDeque::new(), Duration::ZERO);
    for &entry in files {
        let outside = || Error::invalid("it is not inside the table's folder").in_file(entry.path());
        let path = catalog.relative_path(entry).ok_or_else(outside)?;
        if let Some((stamp, wait)) = Stamp::of(entry) {
            queue.push_back(Wanted { entry, path, stamp });
            longest_wait = longest_wait.max(wait);
        } else {
            let cause = Error::unsupported("its storage gives nothing by which to tell that it has changed");
            report.skipped.push(SkippedFile::new(entry, column, cause));
            options.monitor.advance(entry.size_bytes());
        }
    }
    thread::sleep(longest_wait);

    let queue = Mutex::new(queue);
    while !lock(&queue).is_empty() {
        let batch = Batch::new(catalog, column, options);
        batch.read_from(&queue)?;
        let (part, skipped) = batch.finish()?;
        report.skipped.extend(skipped);
        if !part.files.is_empty() {
            report.count_added(&part.files);
            publish(catalog, column, vec![part])?;
        }
    }
    Ok(())
}

/// The files of one new segment.
struct Batch<'a> {
    catalog: &'a Catalog,
    column: &'a str,
    options: &'a IndexOptions,
    /// One for each thread that may sort at once.
    sorters: Vec<Mutex<Sorter>>,
    readers: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The places given out so far.
    row_groups: Place,
    files: Vec<CoveredFile>,
    skipped: Vec<SkippedFile>,
    next_reader: usize,
}

impl<'a> Batch<'a> {
    /// A quarter of the memory is for reading, and a quarter for entries, whose vectors may be twice as large.
    fn new(catalog: &'a Catalog, column: &'a str, options: &'a IndexOptions) -> Self {
        let quarter_bytes = options.memory_bytes / 4;
        let readers = options.threads.max(catalog.file_system.concurrency().min(MAX_FAR_READERS));
        let readers = readers.min(quarter_bytes / READER_BYTES).max(1);
        let threads = options.threads.min(readers);
        let sorter = |_| Mutex::new(Sorter::new(quarter_bytes / threads, options.monitor.meter().beside()));
        Self {
            catalog,
            column,
            options,
            sorters: (0..threads).map(sorter).collect(),
            readers,
            state: Mutex::default(),
        }
    }

    /// Takes files until there are none, or the segment has enough.
    fn read_from(&self, queue: &Mutex<VecDeque<Wanted>>) -> Result<()> {
        let choose_sorter = || {
            let mut state = lock(&self.state);
            state.next_reader += 1;
            &self.sorters[state.next_reader % self.sorters.len()]
        };
        let read_next = |sorter: &mut &Mutex<Sorter>| {
            if self.is_full() || lock(sorter).is_full() {
                return Ok(false);
            }
            let Some(wanted) = lock(queue).pop_front() else { return Ok(false) };
            match self.read(&wanted, sorter) {
                Ok(file) => lock(&self.state).files.push(file),
                Err(cause) if self.is_the_files_own(&cause, wanted.entry) => {
                    lock(&self.state).skipped.push(SkippedFile::new(wanted.entry, self.column, cause));
                }
                Err(error) => return Err(error),
            }
            self.options.monitor.advance(wanted.entry.size_bytes());
            Ok(true)
        };
        concurrent::repeat(self.readers, choose_sorter, read_next).map(drop)
    }

    /// Half of each limit leaves room for the files that are under way.
    fn is_full(&self) -> bool {
        let state = lock(&self.state);
        state.files.len() >= MAX_FILES / 2 || u64::from(state.row_groups) >= MAX_ROW_GROUPS / 2
    }

    fn read(&self, wanted: &Wanted, sorter: &Mutex<Sorter>) -> Result<CoveredFile> {
        let meter = self.options.monitor.meter();
        meter.check_cancelled()?;
        let file = OrcFile::open(self.catalog.file_system.open(wanted.entry)?)?;
        file.refuse_acid()?;
        let outline = Outline::of(&file)?;
        let scan = options_for(&outline, self.column)?;
        let (first_place, row_groups) = self.take_places(file.tail.row_group_count())?;
        let mut scan_bytes = 0;
        if let Some(scan) = scan {
            let memory_bytes = (self.options.memory_bytes / 4 / self.readers).max(READER_BYTES);
            scan_bytes = read_groups(&file, &scan.with_memory_bytes(memory_bytes), |values, group| {
                meter.check_cancelled()?;
                lock(sorter).add(values, first_place + group)
            })?;
        }
        let (path, stamp, rows) = (wanted.path.to_owned(), wanted.stamp, file.rows());
        Ok(CoveredFile { path, stamp, rows, outline: Arc::new(outline), first_place, row_groups, scan_bytes })
    }

    /// The first of `count` new places, and that count.
    fn take_places(&self, count: u64) -> Result<(Place, u32)> {
        let mut state = lock(&self.state);
        let fitting =
            u32::try_from(count).ok().filter(|_| u64::from(state.row_groups) + count <= MAX_ROW_GROUPS);
        let count = fitting.ok_or_else(|| Error::limit("it has more row groups than a segment holds"))?;
        state.row_groups += count;
        Ok((state.row_groups - count, count))
    }

    /// Whether `error` is about this one file, which is then left to be scanned. Other programs write the table too.
    fn is_the_files_own(&self, error: &Error, file: &Entry) -> bool {
        match error.kind() {
            ErrorKind::Corrupt | ErrorKind::Unsupported | ErrorKind::LimitExceeded => true,
            ErrorKind::Io => {
                let now = self.catalog.file_system.file(file.path());
                now.is_ok_and(|now| now.is_none_or(|now| !file.is_unchanged_in(&now)))
            }
            _ => false,
        }
    }

    fn finish(self) -> Result<(Part, Vec<SkippedFile>)> {
        let State { row_groups, files, mut skipped, .. } = std::mem::take(&mut *lock(&self.state));
        skipped.sort_by(|a, b| a.path.cmp(&b.path));
        let threads = self.sorters.len();
        let into_runs = |sorter: Mutex<Sorter>| {
            sorter.into_inner().map_err(|_| Error::new(ErrorKind::Internal, "a sort failed"))?.into_runs()
        };
        let bodies = concurrent::map(threads, self.sorters, into_runs)?.into_iter().flatten().collect();
        Ok((Part { bodies, row_groups, files }, skipped))
    }
}
