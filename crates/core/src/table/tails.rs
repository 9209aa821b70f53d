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
    index::{CoveredFile, Indexes},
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
    /// and a filter can mean something else for the wider type. A file that an index describes is not opened.
    /// Cancelling `meter` ends the reads.
    pub fn read(
        files: &[Found],
        partitions: &Partitions,
        indexes: &Indexes,
        options: &TableOptions,
        meter: &Meter,
    ) -> Result<Self> {
        let surveyor = Surveyor::new(&*options.file_system, meter);
        let entries: Vec<_> =
            files.iter().filter(|_| options.scan.uses_index).map(|found| &found.entry).collect();
        let mut described = indexes.describe(&entries);
        described.resize(files.len(), None);
        let survey = |(found, described): (&Found, &Option<&CoveredFile>)| {
            if let Some(file) = described {
                Ok(Survey::from_index(file))
            } else if partitions.is_ruled_out(found.partition) {
                surveyor.survey_pruned(&found.entry)
            } else {
                surveyor.survey(&found.entry)
            }
        };
        let partition_columns = partitions.fields();
        let mut merged = MergedColumns::new(&partition_columns, options.scan.case_sensitive);
        let mut tails = Self::default();
        let mut room_bytes = options.tail_cache_bytes;
        for (files, described) in files.chunks(TAILS_AT_ONCE).zip(described.chunks(TAILS_AT_ONCE)) {
            let threads = options.concurrency().min(described.iter().filter(|file| file.is_none()).count());
            let surveys = concurrent::map(threads, files.iter().zip(described), survey)?;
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
