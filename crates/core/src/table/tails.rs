//! A table's stored columns, from the tails of its files.

use arrow::datatypes::{Field, Fields, Schema};

use super::{
    TableOptions,
    merge::MergedColumns,
    partitions::Partitions,
    survey::{Survey, Surveyor},
    walk::Found,
};
use crate::{
    Result,
    storage::{FileEnd, Meter, concurrent},
};

/// How many tails are read before they are merged and, past the cache, let go.
const TAILS_AT_ONCE: usize = 512;

#[derive(Default)]
pub(super) struct Tails {
    /// Without those that partition folders give.
    pub columns: Vec<Field>,
    /// The different partition columns that the files record.
    pub records: Vec<Fields>,
    /// One for each file, or none under a given schema.
    pub surveys: Vec<Survey>,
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
    /// and a filter can mean something else for the wider type. Cancelling `meter` ends the reads.
    pub fn read(
        files: &[Found],
        partitions: &Partitions,
        options: &TableOptions,
        meter: &Meter,
    ) -> Result<Self> {
        let surveyor = Surveyor::new(&*options.file_system, meter);
        let survey = |found: &Found| {
            if partitions.is_ruled_out(found.partition) {
                surveyor.survey_pruned(&found.entry)
            } else {
                surveyor.survey(&found.entry)
            }
        };
        let partition_columns = partitions.fields();
        let mut merged = MergedColumns::new(&partition_columns, options.scan.case_sensitive);
        let mut tails = Self::default();
        let mut room_bytes = options.tail_cache_bytes;
        for files in files.chunks(TAILS_AT_ONCE) {
            let surveys = concurrent::map(options.concurrency(), files, survey)?;
            for (found, (mut survey, columns)) in files.iter().zip(surveys) {
                if let Some(columns) = columns {
                    merged.add(&columns.stored, found.entry.path())?;
                    tails.add_record(columns.recorded);
                }
                if survey.end.size_bytes() <= room_bytes && !partitions.is_ruled_out(found.partition) {
                    room_bytes -= survey.end.size_bytes();
                } else {
                    survey.end = FileEnd::default();
                }
                tails.surveys.push(survey);
            }
        }
        Ok(Self { columns: merged.into_fields()?, ..tails })
    }

    fn add_record(&mut self, record: Fields) {
        if !self.records.contains(&record) {
            self.records.push(record);
        }
    }
}
