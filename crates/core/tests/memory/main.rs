//! Memory follows bytes: a scan of skewed or bulky rows gives them all, and stays near its cap.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bulky;
mod skewed;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use orcsieve::{
    Compression, OrcFile, OrcWriter, Result, ScanOptions, Step, WriterOptions,
    arrow::{
        array::{AsArray, BooleanArray, RecordBatch},
        datatypes::Int64Type,
    },
};
use peak_alloc::PeakAlloc;

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

/// The allocator counts for the whole process, so each test holds this throughout.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file of one stripe.
fn write(batches: impl IntoIterator<Item = RecordBatch>, options: WriterOptions) -> OrcFile {
    let mut batches = batches.into_iter().peekable();
    let options = options.with_compression(Compression::Zstd).with_stripe_bytes(1 << 30);
    let mut writer = OrcWriter::new(Vec::new(), batches.peek().unwrap().schema(), &options).unwrap();
    batches.for_each(|batch| writer.write(&batch).unwrap());
    OrcFile::open(Arc::new(Bytes::from(writer.finish().unwrap()))).unwrap()
}

fn ids(batch: &RecordBatch) -> &[i64] {
    batch["id"].as_primitive::<Int64Type>().values()
}

/// Shows every batch and probe to `check`, and masks out the ids that three divides. Gives the ids of
/// the result, and the most that was allocated at once.
fn scan(file: &OrcFile, options: &ScanOptions, check: impl Fn(&RecordBatch)) -> Result<(Vec<i64>, usize)> {
    let mut found = Vec::with_capacity(file.rows().try_into().unwrap());
    MEMORY.reset_peak_usage();
    let before_bytes = MEMORY.current_usage();
    let mut scan = file.scan(options)?;
    loop {
        match scan.step()? {
            Step::Probe(probe) => {
                check(&probe);
                scan.submit_mask(&BooleanArray::from_iter(ids(&probe).iter().map(|id| Some(id % 3 > 0))))?;
            }
            Step::Batch(batch) => {
                check(&batch);
                found.extend(ids(&batch));
            }
            _ => return Ok((found, MEMORY.peak_usage() - before_bytes)),
        }
    }
}
