//! A table's stored columns, from the tails of its files.

use std::sync::Arc;

use arrow::datatypes::{Field, Fields, Schema};
use bytes::Bytes;

use super::{
    Entry, FileSystem, TableOptions, merge::MergedColumns, partitions::Partitions, recorded, walk::Found,
};
use crate::{ErrorKind, OrcFile, Result, storage::concurrent};

/// How many tails are read before they are merged and, past the cache, let go.
const TAILS_AT_ONCE: usize = 256;

/// What reading a file's tail showed, and cost.
pub(super) struct Survey {
    pub rows: u64,
    pub requests: u64,
    pub bytes_read: u64,
    /// The file without its source, so that it holds no handle. `None` past the cache.
    pub tail: Option<OrcFile>,
}

#[derive(Default)]
pub(super) struct Tails {
    /// Without those that partition folders give.
    pub columns: Vec<Field>,
    /// The different partition columns that the files record.
    pub records: Vec<Fields>,
    /// One for each file, or none under a given schema.
    pub surveys: Vec<Option<Survey>>,
}

impl Tails {
    /// Takes the columns from a `given` schema.
    pub fn unread(given: &Schema, partitions: &Partitions) -> Result<Self> {
        let mut tails = Self::default();
        for field in given.fields() {
            if partitions.position(field.name())?.is_none() {
                tails.columns.push(field.as_ref().clone());
            }
        }
        Ok(tails)
    }

    /// Merges the columns of all `files`. Pruned ones count too: they can add a column or widen one,
    /// and a filter can mean something else for the wider type.
    pub fn read(files: &[Found], partitions: &Partitions, options: &TableOptions) -> Result<Self> {
        let open = |found: &Found| match read_tail(&*options.file_system, &found.entry) {
            // Such a file, which may be half written, gives no columns to any scan that succeeds.
            Err(error) if error.kind() == ErrorKind::Corrupt && partitions.is_ruled_out(found.partition) => {
                Ok(None)
            }
            tail => tail.map(Some),
        };
        let partition_columns = partitions.fields();
        let mut merged = MergedColumns::new(&partition_columns, options.scan.case_sensitive);
        let mut tails = Self::default();
        let mut room_bytes = options.tail_cache_bytes;
        for files in files.chunks(TAILS_AT_ONCE) {
            for (found, tail) in files.iter().zip(concurrent::map(options.concurrency(), files, open)?) {
                let Some((file, mut survey)) = tail else {
                    tails.surveys.push(None);
                    continue;
                };
                merged.add(file.own_schema.fields(), found.entry.path())?;
                let record = recorded::columns_in(&file);
                if !tails.records.contains(&record) {
                    tails.records.push(record);
                }
                let size_bytes = file.tail.memory_bytes();
                if size_bytes <= room_bytes && !partitions.is_ruled_out(found.partition) {
                    room_bytes -= size_bytes;
                    survey.tail = Some(file);
                }
                tails.surveys.push(Some(survey));
            }
        }
        Ok(Self { columns: merged.into_fields()?, ..tails })
    }
}

fn read_tail(file_system: &dyn FileSystem, entry: &Entry) -> Result<(OrcFile, Survey)> {
    let file = file_system.open(entry).and_then(OrcFile::open);
    let file = file.and_then(|file| file.refuse_acid().map(|()| file));
    let file = file.map_err(|error| error.in_file(entry.path()))?;
    let (requests, bytes_read) = (file.tail_requests(), file.tail_bytes_read());
    let survey = Survey { rows: file.rows(), requests, bytes_read, tail: None };
    Ok((file.with_source(Arc::new(Bytes::new())), survey))
}
