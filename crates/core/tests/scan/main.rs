//! The scan through its public API: what it reads, how a host drives it, and how it fails.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bytes_read;
mod driving;
mod far;
mod functions;
mod limits;
mod selectivity;
mod tasks;
mod top;
mod watch_lists;

use std::{
    io,
    ops::Range,
    sync::{Arc, LazyLock, Mutex},
    thread::{self, ThreadId},
};

use bytes::Bytes;
use orcsieve::{
    Compression, OrcFile, OrcWriter, ScanMetrics, ScanOptions, WriterOptions,
    arrow::{array::*, compute::concat_batches, datatypes::Int32Type},
    storage::{IoPolicy, ReadRange, Source},
};
use rand::{Rng, SeedableRng, rngs::StdRng};

/// Four stripes of ten row groups.
const ROWS: i64 = 40_000;

/// The one row whose `ip` starts with `97.`, in the third stripe.
const NEEDLE: i64 = 23_456;

fn column<T, A: Array + FromIterator<T> + 'static>(
    seed: u64,
    mut value: impl FnMut(&mut StdRng, i64) -> T,
) -> ArrayRef {
    let mut random = StdRng::seed_from_u64(seed);
    Arc::new((0..ROWS).map(|row| value(&mut random, row)).collect::<A>())
}

static TABLE: LazyLock<RecordBatch> = LazyLock::new(|| {
    let ip = |random: &mut StdRng, row| {
        let first = if row == NEEDLE { 97 } else { 2 * random.random_range(0..100) };
        Some(format!("{first}.{}.{}", random.random::<u8>(), random.random::<u16>()))
    };
    let list = |row: i64| (row % 5 > 0).then(|| (0..row % 4).map(move |at| i32::try_from(row + at).ok()));
    RecordBatch::try_from_iter([
        ("id", column::<_, Int64Array>(0, |_, row| row)),
        ("ip", column::<_, StringArray>(1, ip)),
        ("phone", column::<_, Int64Array>(2, |random, _| 2 * random.random_range(0..1 << 50))),
        (
            "host",
            column::<_, StringArray>(3, |random, _| Some(format!("host{}", 2 * random.random_range(0..50)))),
        ),
        ("bucket", column::<_, Int32Array>(4, |random, _| random.random_range(0..1000))),
        (
            "score",
            column::<_, Float64Array>(5, |random, _| random.random_bool(0.8).then(|| random.random::<f64>())),
        ),
        ("price", column::<_, Decimal128Array>(6, |random, _| random.random_range(0..1i128 << 70))),
        (
            "flag",
            column::<_, BooleanArray>(7, |random, _| {
                random.random_bool(0.9).then(|| random.random::<bool>())
            }),
        ),
        (
            "note",
            column::<_, StringArray>(8, |random, _| {
                random.random_bool(0.5).then(|| format!("{:x}", random.random::<u128>()))
            }),
        ),
        ("ports", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>((0..ROWS).map(list)))),
    ])
    .unwrap()
});

fn write(rows: &RecordBatch, compression: Compression, chunk_bytes: usize) -> Bytes {
    let options = WriterOptions::default().with_compression(compression).with_chunk_bytes(chunk_bytes);
    let options = options.with_row_group_rows(1000).with_stripe_rows(10_000).with_bloom_filters(["phone"]);
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(rows).unwrap();
    writer.finish().unwrap().into()
}

/// An uncompressed file of other rows than [`TABLE`]'s, with stripes and row groups of the same size.
fn file_of(rows: &RecordBatch) -> OrcFile {
    let options = WriterOptions::default().with_compression(Compression::None);
    let options = options.with_row_group_rows(1000).with_stripe_rows(10_000);
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(rows).unwrap();
    OrcFile::open(Arc::new(Bytes::from(writer.finish().unwrap()))).unwrap()
}

static FILE: LazyLock<Bytes> = LazyLock::new(|| write(&TABLE, Compression::Zlib, 8 << 10));

/// [`FILE`], with a record of the calls that read it.
struct Recorder {
    policy: IoPolicy,
    calls: Mutex<Vec<(ThreadId, Vec<Range<u64>>)>>,
    /// Reads that touch this offset fail.
    bad_offset: Option<u64>,
}

impl Recorder {
    fn open(policy: IoPolicy, bad_offset: Option<u64>) -> (Arc<Self>, OrcFile) {
        let recorder = Arc::new(Self { policy, calls: Mutex::default(), bad_offset });
        (recorder.clone(), OrcFile::open(recorder).unwrap())
    }

    fn ranges(&self) -> Vec<Range<u64>> {
        self.calls.lock().unwrap().iter().flat_map(|(_, ranges)| ranges.clone()).collect()
    }
}

impl Source for Recorder {
    fn name(&self) -> &str {
        "recorded.orc"
    }

    fn size_bytes(&self) -> u64 {
        FILE.size_bytes()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let asked: Vec<_> =
            ranges.iter().map(|range| range.offset..range.offset + range.buffer.len() as u64).collect();
        if self.bad_offset.is_some_and(|bad| asked.iter().any(|range| range.contains(&bad))) {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "the disk is asleep"));
        }
        self.calls.lock().unwrap().push((thread::current().id(), asked));
        FILE.read_ranges(ranges)
    }

    fn io_policy(&self) -> IoPolicy {
        self.policy
    }
}

fn file() -> OrcFile {
    OrcFile::open(Arc::new(FILE.clone())).unwrap()
}

fn read(file: &OrcFile, options: &ScanOptions) -> (RecordBatch, ScanMetrics) {
    let scan = file.scan(options).unwrap();
    let (schema, monitor) = (scan.schema(), scan.monitor());
    (concat_batches(&schema, &scan.map(Result::unwrap).collect::<Vec<_>>()).unwrap(), monitor.metrics())
}

fn ids(rows: &RecordBatch) -> Vec<i64> {
    rows["id"].as_any().downcast_ref::<Int64Array>().unwrap().values().to_vec()
}
