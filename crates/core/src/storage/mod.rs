//! Where bytes come from: the [`Source`] trait, and what a request to it costs.

pub(crate) mod concurrent;
mod fetch;
mod file_end;
mod file_system;
mod local;
mod local_folders;
mod local_sharing;
mod meter;
mod new_file;

use std::io;

use bytes::Bytes;
pub(crate) use fetch::{Storage, join};
pub(crate) use file_end::FileEnd;
pub use file_system::{Entry, FileSystem, Upload};
pub use local::LocalFile;
pub use local_folders::LocalFileSystem;
pub(crate) use local_sharing::ACL;
pub(crate) use meter::{Meter, Reservation};
pub use new_file::{NewFile, UNFINISHED_PREFIX};

/// One stored file, read by byte range.
///
/// A scan with one thread calls it only on the thread that drives the scan, unless it has a
/// [`concurrency`](Self::concurrency).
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
/// use std::io::{self, Read};
///
/// use orcsieve::OrcFile;
/// use orcsieve::storage::{ReadRange, Source};
///
/// struct Blob(Vec<u8>);
///
/// impl Source for Blob {
///     fn name(&self) -> &str {
///         "blob"
///     }
///
///     fn size_bytes(&self) -> u64 {
///         self.0.len() as u64
///     }
///
///     fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
///         ranges.iter_mut().try_for_each(|range| (&self.0[range.offset as usize..]).read_exact(range.buffer))
///     }
/// }
///
/// assert_eq!(OrcFile::open(Arc::new(Blob(std::fs::read(&path)?)))?.rows(), 2);
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub trait Source: Send + Sync {
    /// The path or URL, for messages.
    fn name(&self) -> &str;

    /// The length of the file.
    fn size_bytes(&self) -> u64;

    /// Fills every buffer completely, or fails. The ranges lie within the file and may be fetched
    /// concurrently.
    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()>;

    /// How a scan should trade bytes against requests, unless its options say otherwise.
    fn io_policy(&self) -> IoPolicy {
        IoPolicy::remote()
    }

    /// How many calls to this and the scan's other sources are worth having in flight. Above 1, even a
    /// scan with one thread makes them from threads of its own. With 1, the default, a scan with
    /// several threads has up to 32.
    fn concurrency(&self) -> usize {
        1
    }
}

/// A request for the `buffer.len()` bytes at `offset`.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReadRange<'a> {
    /// The position in the file of the first byte.
    pub offset: u64,
    /// Where the bytes go.
    pub buffer: &'a mut [u8],
    /// A source that may wait long should watch this, and fail once the bytes are no longer wanted.
    pub cancellation: Cancellation<'a>,
}

/// Tells a read that its scan has been cancelled or dropped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cancellation<'a>(Option<&'a Meter>);

impl Cancellation<'_> {
    /// Whether that has happened.
    pub fn is_cancelled(self) -> bool {
        self.0.is_some_and(Meter::is_cancelled)
    }
}

impl<'a> ReadRange<'a> {
    /// A request to fill `buffer` from `offset`.
    pub fn new(offset: u64, buffer: &'a mut [u8]) -> Self {
        Self { offset, buffer, cancellation: Cancellation::default() }
    }
}

/// How to trade bytes against requests. It changes what is read, never the rows returned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IoPolicy {
    pub(crate) on_demand: bool,
    pub(crate) max_gap_bytes: u64,
    pub(crate) max_waste_ratio: f64,
    /// How much of a file's end to ask for first, in the hope that it holds the whole tail.
    pub(crate) tail_guess_bytes: u64,
}

impl IoPolicy {
    /// For storage where a request is nearly free. Each stream is read piece by piece as it is
    /// decoded, down to part of a compression chunk, which reads the fewest bytes.
    pub fn local() -> Self {
        Self { on_demand: true, max_gap_bytes: 0, max_waste_ratio: 0.0, tail_guess_bytes: 0 }
    }

    /// For storage where a request has latency. Each step of a scan asks for all its compression
    /// chunks in one call, and joins neighbours across gaps of up to 1 MiB, smallest gap first,
    /// until the gaps add 10% to the bytes.
    pub fn remote() -> Self {
        Self { on_demand: false, max_gap_bytes: 1 << 20, max_waste_ratio: 0.1, tail_guess_bytes: 32 << 10 }
    }

    /// Never joins two ranges that are further apart than this.
    #[must_use]
    pub fn with_max_gap_bytes(self, max_gap_bytes: u64) -> Self {
        Self { max_gap_bytes, ..self }
    }

    /// Caps the gap bytes of one call at this share of its wanted bytes: 0 for the fewest bytes,
    /// more for fewer requests.
    #[must_use]
    pub fn with_max_waste_ratio(self, max_waste_ratio: f64) -> Self {
        Self { max_waste_ratio, ..self }
    }
}

/// A file held in memory.
impl Source for Bytes {
    fn name(&self) -> &str {
        "(memory)"
    }

    fn size_bytes(&self) -> u64 {
        self.len() as u64
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        for range in ranges {
            let rest = usize::try_from(range.offset).ok().and_then(|start| self.get(start..));
            io::Read::read_exact(&mut rest.unwrap_or_default(), range.buffer)?;
        }
        Ok(())
    }

    fn io_policy(&self) -> IoPolicy {
        IoPolicy::local()
    }
}
