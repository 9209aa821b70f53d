//! A few files that stand for a large table, where only its first rows are wanted.

use super::{
    Reads, TableOptions,
    survey::{FileColumns, Survey, Surveyor},
    walk::Found,
};
use crate::{Result, storage::concurrent};

/// A table of no more files has all its tails read.
const FEW_FILES: usize = 16;

/// How many files are sampled, evenly spread and ending with the last.
const SAMPLED_FILES: usize = 3;

#[derive(Default)]
pub(super) struct Sample {
    /// What all files seen so far have. `None` if they differ, or there is no sample.
    columns: Option<FileColumns>,
    /// How many more rows the first files must hold.
    missing_rows: u64,
    pub reads: Reads,
}

impl Sample {
    pub fn take(files: &[Found], surveyor: &Surveyor, options: &TableOptions) -> Result<Self> {
        let Some(rows) = options.first_rows.filter(|_| files.len() > FEW_FILES) else {
            return Ok(Self::default());
        };
        let spread = (1..=SAMPLED_FILES).map(|part| &files[(files.len() - 1) * part / SAMPLED_FILES].entry);
        let surveys = concurrent::map(options.concurrency(), spread, |entry| surveyor.survey_pruned(entry))?;
        let reads = Reads {
            requests: surveys.iter().map(|(survey, _)| survey.requests).sum(),
            bytes: surveys.iter().map(|(survey, _)| survey.bytes_read).sum(),
        };
        let mut all: Vec<_> = surveys.into_iter().map(|(_, columns)| columns).collect();
        all.dedup();
        let columns = if all.len() == 1 { all.remove(0) } else { None };
        Ok(Self { columns, missing_rows: rows.max(1), reads })
    }

    /// Takes in the next of the table's first files.
    pub fn add(&mut self, survey: &Survey, columns: Option<&FileColumns>) {
        self.missing_rows = self.missing_rows.saturating_sub(survey.rows.unwrap_or(0));
        self.columns.take_if(|common| Some(&*common) != columns);
    }

    pub fn is_in_use(&self) -> bool {
        self.columns.is_some()
    }

    /// Whether no further tail is needed.
    pub fn is_enough(&self) -> bool {
        self.is_in_use() && self.missing_rows == 0
    }
}
