//! What a scan has done so far, and the handle that watches and stops it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::IndexUse;
use crate::storage::Meter;

#[derive(Debug, Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: impl TryInto<u64>) {
        self.0.fetch_add(amount.try_into().unwrap_or(0), Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! metrics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Debug, Default)]
        pub(super) struct Counters {
            $(pub $name: Counter,)*
        }

        /// A scan's figures so far. Totals of stripes and rows grow as files are opened, and row
        /// groups count only in stripes that were opened.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct ScanMetrics {
            /// Bytes read from storage, with the files' tails and the index.
            pub bytes_read: u64,
            /// Byte ranges requested from storage.
            pub requests: u64,
            /// The most memory held at once, of what the memory cap counts.
            pub peak_memory_bytes: u64,
            $($(#[$doc])* pub $name: u64,)*
        }

        impl ScanMetrics {
            /// Every figure under its field's name. Later releases may add more.
            pub fn named(&self) -> Vec<(&'static str, u64)> {
                vec![
                    ("bytes_read", self.bytes_read),
                    ("requests", self.requests),
                    ("peak_memory_bytes", self.peak_memory_bytes),
                    $((stringify!($name), self.$name),)*
                ]
            }
        }

        impl ScanMonitor {
            /// The figures at this moment.
            pub fn metrics(&self) -> ScanMetrics {
                ScanMetrics {
                    bytes_read: self.meter.bytes_read.load(Relaxed),
                    requests: self.meter.requests.load(Relaxed),
                    peak_memory_bytes: self.meter.peak_memory_bytes.load(Relaxed) as u64,
                    $($name: self.counters.$name.get(),)*
                }
            }
        }
    };
}

metrics! {
    /// The size of the files, or of the split.
    bytes_total,
    /// The part of `bytes_total` that is dealt with, read or not.
    bytes_done,
    /// Rows in the files, or in the split's stripes.
    rows_total,
    /// Rows on which some part of the filter ran.
    rows_probed,
    /// Rows offered to the caller's mask.
    rows_masked,
    /// Rows returned.
    rows_out,
    /// Files in the scan.
    files_total,
    /// Files ruled out by their statistics or partition values.
    files_pruned,
    /// Stripes in the files, or in the split.
    stripes_total,
    /// Stripes ruled out by their own or their file's statistics, and never opened.
    stripes_pruned,
    /// Stripes that were opened and had no matching row.
    stripes_without_match,
    /// Row groups in the opened stripes.
    row_groups_total,
    /// Row groups ruled out by their statistics.
    row_groups_pruned_by_statistics,
    /// Row groups ruled out by their bloom filters.
    row_groups_pruned_by_bloom,
    /// Row groups whose filter columns or dictionaries showed no match.
    row_groups_without_match,
    /// Row groups whose other columns were read.
    row_groups_read,
    /// The part of `bytes_read` that is the index's.
    index_bytes_read,
    /// The part of `requests` that is the index's.
    index_requests,
    /// Files for which the index knew the row groups that can match.
    files_indexed,
    /// Files ruled out by the index, and never opened.
    files_pruned_by_index,
    /// Row groups ruled out by the index, in any file.
    row_groups_pruned_by_index,
}

impl Counters {
    pub fn count_index(&self, used: &IndexUse) {
        self.index_bytes_read.add(used.bytes_read);
        self.index_requests.add(used.requests);
        self.files_indexed.add(used.files_indexed);
        self.files_pruned_by_index.add(used.files_pruned);
        self.row_groups_pruned_by_index.add(used.row_groups_pruned);
        self.rows_total.add(used.rows_pruned);
    }
}

/// Watches and stops a scan from any thread. It may outlive the scan.
///
/// ```
/// # use std::sync::Arc;
/// # use orcsieve::{OrcWriter, WriterOptions, arrow::array::{ArrayRef, RecordBatch, StringArray}};
/// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1"]));
/// # let rows = RecordBatch::try_from_iter([("ip", addresses)])?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flows.orc");
/// # let mut writer = OrcWriter::new(std::fs::File::create(&path)?, rows.schema(), &WriterOptions::default())?;
/// # writer.write(&rows)?;
/// # writer.finish()?;
/// use orcsieve::{ErrorKind, OrcFile, ScanOptions};
///
/// let mut scan = OrcFile::open_path(&path)?.scan(&ScanOptions::default().with_batch_rows(1))?;
/// let monitor = scan.monitor();
/// scan.step()?;
/// assert_eq!(monitor.metrics().rows_out, 1);
///
/// monitor.cancel();
/// assert_eq!(scan.step().unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScanMonitor {
    pub(super) meter: Arc<Meter>,
    pub(super) counters: Arc<Counters>,
}

impl ScanMonitor {
    /// Makes the scan fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) before its
    /// next read or batch.
    pub fn cancel(&self) {
        self.meter.cancel();
    }
}
