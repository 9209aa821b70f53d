//! A table's stored columns, from the tails of its files.

use arrow::datatypes::{Field, Schema};

use super::{TableOptions, file::Survey, merge::MergedColumns, partitions::Partitions, walk::Found};
use crate::{Result, storage::concurrent};

/// How many tails are read before they are merged and, past the cache, let go.
const TAILS_AT_ONCE: usize = 256;

pub(super) struct Tails {
    /// Without those that partition folders give.
    pub columns: Vec<Field>,
    /// One for each file, or none.
    pub surveys: Vec<Survey>,
}

impl Tails {
    /// Takes the columns from a `given` schema.
    pub fn unread(given: &Schema, partitions: &Partitions) -> Result<Self> {
        let mut columns = Vec::new();
        for field in given.fields() {
            if partitions.position(field.name())?.is_none() {
                columns.push(field.as_ref().clone());
            }
        }
        Ok(Self { columns, surveys: Vec::new() })
    }

    /// Merges the columns of all `files`. Pruned ones count too: they can add a column or widen one,
    /// and a filter can mean something else for the wider type.
    pub fn read(files: &[Found], partitions: &Partitions, options: &TableOptions) -> Result<Self> {
        let partition_columns = partitions.fields();
        let mut merged = MergedColumns::new(&partition_columns, options.scan.case_sensitive);
        let mut surveys = Vec::with_capacity(files.len());
        let mut room_bytes = options.tail_cache_bytes;
        for files in files.chunks(TAILS_AT_ONCE) {
            let read = |file: &Found| Survey::read(&*options.file_system, &file.entry);
            let tails = concurrent::map(options.concurrency(), files, read)?;
            for (file, (mut survey, schema)) in files.iter().zip(tails) {
                merged.add(schema.fields(), file.entry.path())?;
                if partitions.is_ruled_out(file.partition) {
                    survey.fit_tail_in(&mut 0);
                } else {
                    survey.fit_tail_in(&mut room_bytes);
                }
                surveys.push(survey);
            }
        }
        Ok(Self { columns: merged.into_fields()?, surveys })
    }
}
