//! How an index is built, and the handle that watches it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{Error, Result, storage::Meter};

const MAX_THREADS: usize = 1024;

/// The settings of [`Index::update`](super::Index::update). The default keeps the columns that are indexed, and
/// works on the calling thread in 512 MB.
#[derive(Clone, Debug)]
pub struct IndexOptions {
    pub(super) columns: Vec<String>,
    pub(super) threads: usize,
    pub(super) memory_bytes: usize,
    pub(super) verifies: bool,
    pub(super) monitor: Monitor,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            threads: 1,
            memory_bytes: 512_000_000,
            verifies: false,
            monitor: Monitor::default(),
        }
    }
}

impl IndexOptions {
    pub(crate) const MIN_MEMORY_BYTES: usize = 16 << 20;

    /// Indexes these columns besides those that are indexed already. `a.b` is a field of a struct.
    #[must_use]
    pub fn with_columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// How many threads read and sort.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Caps the memory for reading and sorting keys, at 16 MiB or more. The rest goes to temporary files.
    #[must_use]
    pub fn with_memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes, ..self }
    }

    /// Reads all of the index, and not only its footers, so that any damaged part is built again.
    #[must_use]
    pub fn with_verification(self, verifies: bool) -> Self {
        Self { verifies, ..self }
    }

    /// Shows progress on `monitor`, and stops when that is cancelled.
    #[must_use]
    pub fn with_monitor(self, monitor: Monitor) -> Self {
        Self { monitor, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        if !(1..=MAX_THREADS).contains(&self.threads) {
            return Err(Error::invalid(format!("indexing needs from 1 to {MAX_THREADS} threads")));
        }
        if self.memory_bytes < Self::MIN_MEMORY_BYTES {
            return Err(Error::invalid("indexing needs at least 16 MiB of memory"));
        }
        Ok(())
    }
}

/// Watches and stops the building of an index from any thread.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Progress>);

#[derive(Debug, Default)]
struct Progress {
    done_bytes: AtomicU64,
    total_bytes: AtomicU64,
    /// Only its stop signal is used.
    meter: Meter,
}

impl Monitor {
    /// The work that is done and all that is known of, as the bytes of files times the columns read from each.
    pub fn progress(&self) -> (u64, u64) {
        (self.0.done_bytes.load(Relaxed), self.0.total_bytes.load(Relaxed))
    }

    /// Makes the work fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled). The index stays right.
    pub fn cancel(&self) {
        self.0.meter.cancel();
    }

    pub(super) fn expect(&self, bytes: u64) {
        self.0.total_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn advance(&self, bytes: u64) {
        self.0.done_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn meter(&self) -> &Meter {
        &self.0.meter
    }
}
