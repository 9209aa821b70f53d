//! The ORC writer and the write job, through the public API.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]

mod file;
mod fitting;
mod in_place;
mod job;
mod parcels;
mod random;
mod round_trip;
mod tables;

use std::sync::Arc;

use bytes::Bytes;
use orcsieve::{
    OrcFile, OrcWriter, ScanOptions, WriterOptions,
    arrow::{
        array::{ArrayRef, RecordBatch},
        compute::concat_batches,
        util::display::{ArrayFormatter, FormatOptions},
    },
};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn write(batches: &[RecordBatch], options: &WriterOptions) -> OrcFile {
    let mut writer = OrcWriter::new(Vec::new(), batches[0].schema(), options).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    OrcFile::open(Arc::new(Bytes::from(writer.finish().unwrap()))).unwrap()
}

fn read(file: &OrcFile, options: &ScanOptions) -> RecordBatch {
    let scan = file.scan(options).unwrap();
    concat_batches(&scan.schema(), &scan.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

/// Each value as text, which unlike Arrow's equality ignores what lies under a null.
fn texts(array: &ArrayRef) -> Vec<String> {
    let options = FormatOptions::new().with_null("∅").with_display_error(false);
    let formatter = ArrayFormatter::try_new(array, &options).unwrap();
    (0..array.len()).map(|row| formatter.value(row).try_to_string().unwrap()).collect()
}
