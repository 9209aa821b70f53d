//! What an update did, and what an index covers.

use super::{catalog::Catalog, format::CoveredFile};
use crate::{Error, storage::Entry};

/// What an update did. A file counts once for each column.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The files that were read.
    pub files_added: u64,
    /// The rows in those.
    pub rows_added: u64,
    /// The files whose keys were taken out, because they are gone or have changed, or were covered twice.
    pub files_dropped: u64,
    /// The segments that were merged or written again.
    pub segments_rewritten: u64,
    /// Why each damaged segment was deleted. Its files were read again.
    pub damage: Vec<Error>,
    /// The files that could not be indexed, and that every scan reads.
    pub skipped: Vec<SkippedFile>,
}

impl Report {
    pub(super) fn count_added(&mut self, files: &[CoveredFile]) {
        self.files_added += files.len() as u64;
        self.rows_added += files.iter().map(|file| file.rows).sum::<u64>();
    }
}

/// A file that an update left out.
#[derive(Debug)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its path or URL.
    pub path: String,
    /// The column that it is not covered for.
    pub column: String,
    /// Why. The message names the file.
    pub cause: Error,
}

impl SkippedFile {
    pub(super) fn new(file: &Entry, column: &str, cause: Error) -> Self {
        Self { path: file.path().to_owned(), column: column.to_owned(), cause: cause.in_file(file.path()) }
    }
}

/// A table, and how much of it its index covers.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// The table's files.
    pub files: u64,
    /// Their size.
    pub size_bytes: u64,
    /// The indexed columns, by name. There are none without an index.
    pub columns: Vec<ColumnStatus>,
}

/// The index of one column.
#[derive(Debug)]
#[non_exhaustive]
pub struct ColumnStatus {
    /// The column's name.
    pub name: String,
    /// The files that it covers as they are now. A scan reads all others.
    pub files_covered: u64,
    /// The rows in those.
    pub rows_covered: u64,
    /// The files whose keys it still holds although they are gone or have changed.
    pub files_outdated: u64,
    /// How many segments it has.
    pub segments: u64,
    /// Their size.
    pub size_bytes: u64,
    /// Why each segment that is passed over cannot be read.
    pub faults: Vec<String>,
}

impl Status {
    pub(super) fn of(catalog: &Catalog, files: &[Entry]) -> Self {
        let mut columns = Vec::new();
        for column in catalog.columns() {
            let segments = catalog.segments(column);
            let covered: Vec<_> = files.iter().filter_map(|file| catalog.covering(column, file)).collect();
            let recorded: usize = segments.whole.iter().map(|segment| segment.files.len()).sum();
            columns.push(ColumnStatus {
                name: column.name.clone(),
                files_covered: covered.len() as u64,
                rows_covered: covered.iter().map(|(_, file)| file.rows).fold(0, u64::saturating_add),
                files_outdated: recorded.saturating_sub(covered.len()) as u64,
                segments: column.entries.len() as u64,
                size_bytes: column.entries.iter().map(Entry::size_bytes).sum(),
                faults: segments.unreadable.iter().map(|(_, error)| error.to_string()).collect(),
            });
        }
        Self { files: files.len() as u64, size_bytes: files.iter().map(Entry::size_bytes).sum(), columns }
    }
}
