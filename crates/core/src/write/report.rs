//! How far a job has come, and what it wrote.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::{Error, ErrorKind, Result};

/// Watches or cancels a job from another thread.
///
/// ```
/// let monitor = orcsieve::write::Job::tasks(3).monitor();
/// let (done, total) = std::thread::spawn(move || monitor.progress()).join().unwrap();
/// assert_eq!((done, total), (0, 0), "it has not begun");
/// ```
#[derive(Clone, Debug)]
pub struct Monitor(Arc<Counters>);

#[derive(Debug, Default)]
struct Counters {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Monitor {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// The work done and the work in all, in no stated unit. The total is 0 until the keys are sampled.
    pub fn progress(&self) -> (u64, u64) {
        (self.0.done.load(Relaxed), self.0.total.load(Relaxed))
    }

    /// Makes the job fail soon with [`ErrorKind::Cancelled`] and leave the target as it was, unless it
    /// has begun to commit.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// Each row is counted when it is routed and when it is written.
    pub(super) fn expect_rows(&self, rows: u64) {
        self.0.done.store(0, Relaxed);
        self.0.total.store(2 * rows, Relaxed);
    }

    pub(super) fn advance(&self, rows: usize) -> Result<()> {
        self.0.done.fetch_add(rows as u64, Relaxed);
        if self.0.cancelled.load(Relaxed) {
            Err(Error::new(ErrorKind::Cancelled, "the write was cancelled"))
        } else {
            Ok(())
        }
    }
}

/// One file of a finished job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenFile {
    /// Its path within the target.
    pub path: String,
    /// The task whose range of keys it belongs to.
    pub task: u32,
    /// Its rows.
    pub rows: u64,
    /// Its length; 0 in a dry run.
    pub size_bytes: u64,
}

/// What a job did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The new files, by task and then by path.
    pub files: Vec<WrittenFile>,
    /// How many old files they replaced.
    pub replaced_files: usize,
    /// The rows of those files that were not written again: the ones that failed the filter of a job in
    /// place, and otherwise all.
    pub removed_rows: u64,
    /// The input's columns that the table did not have.
    pub added_columns: Vec<String>,
    /// What was set aside on disk for want of memory.
    pub spilled_bytes: u64,
    /// An earlier try at the job had committed these files, so this run wrote nothing.
    pub resumed: bool,
    /// How many [indexes](crate::index) over these files it brought up to date.
    pub indexes_updated: usize,
    /// Why one could not be. No row is missed for that, and no removed key has stayed in it.
    pub index_warning: Option<String>,
}

impl Report {
    /// The rows written.
    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }

    /// The rows of each task that got any, in the tasks' order.
    pub fn task_rows(&self) -> Vec<u64> {
        let tasks = self.files.chunk_by(|a, b| a.task == b.task);
        tasks.map(|files| files.iter().map(|file| file.rows).sum()).filter(|rows| *rows > 0).collect()
    }

    /// The rows of the heaviest task over the mean of [`task_rows`](Self::task_rows); 1 with no rows.
    pub fn imbalance(&self) -> f64 {
        let tasks = self.task_rows();
        tasks.iter().max().map_or(1.0, |most| *most as f64 * tasks.len() as f64 / self.rows() as f64)
    }
}
