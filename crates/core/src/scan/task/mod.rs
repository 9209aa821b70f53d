//! A scan's input: one file, and which of its rows and columns are the table's.

mod selection;
mod stored;

use std::{ops::Range, sync::Arc};

use arrow::array::RecordBatch;
pub(super) use selection::Selection;

use crate::{Error, Result, ScanOptions, SchemaMatch, sizes::length, storage::Entry};

/// One file for a [`Scan`](crate::Scan) to read. It is plain data, which one process can plan and another run.
///
/// A [`Table`](crate::Table) makes tasks of its files, and so can any catalog. Rows are numbered from 0 at the
/// start of the file, whatever part of it a task reads.
///
/// ```
/// # use std::sync::Arc;
/// # use orcsieve::{arrow::array::{ArrayRef, Int64Array, RecordBatch}, write::{Job, Target}};
/// # let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..5));
/// # let scratch = tempfile::tempdir()?;
/// # Job::tasks(1).run(&vec![RecordBatch::try_from_iter([("id", ids)])?], Target::open(scratch.path())?)?;
/// # let folder = scratch.path().display().to_string();
/// use orcsieve::storage::LocalFileSystem;
/// use orcsieve::{FileTask, Scan, ScanOptions, Table, TableOptions};
///
/// // `folder` holds one file of five rows.
/// let table = Table::open([folder], &TableOptions::default())?;
/// let shipped = table.files()[0].task()?.with_rows_left_out([0, 3]).to_bytes()?;
///
/// let tasks = vec![FileTask::from_bytes(&shipped)?];
/// let options = ScanOptions::default().with_position_column("position");
/// let mut scan = Scan::new(Arc::new(LocalFileSystem::default()), &table.schema(), tasks, &options)?;
/// let batch = scan.next().transpose()?.expect("three rows are left");
/// assert_eq!(batch["position"].as_ref(), &Int64Array::from(vec![1, 2, 4]));
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FileTask {
    file: Entry,
    split: Range<u64>,
    constants: Option<RecordBatch>,
    schema_match: Option<SchemaMatch>,
    /// Ascending and distinct, as is `rows_left_out`.
    row_groups: Option<Arc<[u64]>>,
    rows_left_out: Arc<[u64]>,
    first_row: u64,
    /// Ascending and distinct. Only a scan's own tasks have it, in place of row groups.
    only_rows: Option<Arc<[u64]>>,
}

impl FileTask {
    /// Every row of `file`. If the entry has a version, a file that has changed
    /// since then fails the scan.
    pub fn new(file: Entry) -> Self {
        Self {
            file,
            split: 0..u64::MAX,
            constants: None,
            schema_match: None,
            row_groups: None,
            rows_left_out: Arc::default(),
            first_row: 0,
            only_rows: None,
        }
    }

    /// Reads only the stripes that start in this byte range, so that ranges which tile a file give each row
    /// once.
    #[must_use]
    pub fn with_split(self, split: Range<u64>) -> Self {
        Self { split, ..self }
    }

    /// Gives some columns one value in all rows, such as a partition's. They win over the file's columns of
    /// those names. `row` must be one row, and the scan's schema must have its columns, with the same types.
    pub fn with_constants(self, row: RecordBatch) -> Result<Self> {
        if row.num_rows() != 1 {
            return Err(Error::invalid(format!(
                "a task's constants must be one row, not {}",
                row.num_rows()
            )));
        }
        Ok(Self { constants: (row.num_columns() > 0).then_some(row), ..self })
    }

    /// How the columns of the scan's schema find the file's; by default as the scan's options say, which is
    /// by name. By position, constants are not counted.
    #[must_use]
    pub fn with_schema_match(self, schema_match: SchemaMatch) -> Self {
        Self { schema_match: Some(schema_match), ..self }
    }

    /// Reads only these row groups. They are numbered from 0 through the whole file, and a stripe without a row
    /// index is one. A number that the file lacks fails the scan.
    #[must_use]
    pub fn with_row_groups(self, row_groups: impl IntoIterator<Item = u64>) -> Self {
        Self { row_groups: Some(ascending(row_groups)), ..self }
    }

    /// Leaves out the rows at these positions, such as deleted ones. No filter or mask sees them.
    #[must_use]
    pub fn with_rows_left_out(self, positions: impl IntoIterator<Item = u64>) -> Self {
        Self { rows_left_out: ascending(positions), ..self }
    }

    /// Leaves out the rows before this position, to resume where [`Scan::reached`](crate::Scan::reached) says.
    #[must_use]
    pub fn with_first_row(self, first_row: u64) -> Self {
        Self { first_row, ..self }
    }

    /// Only these rows, which are among its own.
    pub(super) fn with_only_rows(&self, rows: Vec<u64>) -> Self {
        let row_groups = rows.is_empty().then(Arc::default);
        Self { row_groups, only_rows: Some(ascending(rows)), ..self.clone() }
    }

    /// The file's path, size and version.
    pub fn file(&self) -> &Entry {
        &self.file
    }

    /// The byte range in which the stripes to read start.
    pub fn split(&self) -> Range<u64> {
        self.split.start..self.split.end.min(self.file.size_bytes())
    }

    /// The one row of constant columns, if there are any.
    pub fn constants(&self) -> Option<&RecordBatch> {
        self.constants.as_ref()
    }

    /// The only row groups to read, ascending; `None` for all.
    pub fn row_groups(&self) -> Option<&[u64]> {
        self.row_groups.as_deref()
    }

    /// Whether it names no row group at all. A scan does not open the file of such a task.
    pub fn is_empty(&self) -> bool {
        self.row_groups.as_ref().is_some_and(|row_groups| row_groups.is_empty())
    }

    /// Reads only those of its row groups that are among `kept`.
    pub(crate) fn keep_row_groups(&mut self, kept: impl Iterator<Item = u64>) {
        let is_asked =
            |group: &u64| self.row_groups.as_ref().is_none_or(|asked| asked.binary_search(group).is_ok());
        self.row_groups = Some(ascending(kept.filter(is_asked)));
    }

    /// How its columns are found in a scan with `options`.
    pub(crate) fn schema_match(&self, options: &ScanOptions) -> SchemaMatch {
        self.schema_match.unwrap_or(options.schema_match)
    }

    pub(super) fn first_row(&self) -> u64 {
        self.first_row
    }

    /// The part of this task that also lies in `split`.
    pub(super) fn within(self, split: &Range<u64>) -> Self {
        Self { split: self.split.start.max(split.start)..self.split.end.min(split.end), ..self }
    }

    pub(super) fn size_bytes(&self) -> u64 {
        length(&self.split())
    }
}

fn ascending(numbers: impl IntoIterator<Item = u64>) -> Arc<[u64]> {
    let mut numbers: Vec<u64> = numbers.into_iter().collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers.into()
}
