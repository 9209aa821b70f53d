//! Where a job's rows come from, and how its threads share them.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use arrow::{
    array::{Array, RecordBatch},
    datatypes::SchemaRef,
};

use crate::{
    ColumnPath, Error, FileTask, Result, ScanOptions, Table, TimestampUnit,
    index::IndexUse,
    storage::{Entry, concurrent::lock},
};

/// The rows of one part of an [`Input`].
pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

/// Rows that can be read more than once: a job reads the key columns to plan, then everything.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::arrow::{array::{Int64Array, RecordBatch}, datatypes::{DataType, Field, Schema, SchemaRef}};
/// use orcsieve::write::{Batches, Input, Job, Target};
///
/// /// The numbers below 400, in four parts.
/// struct Numbers;
///
/// impl Input for Numbers {
///     fn schema(&self) -> SchemaRef {
///         Arc::new(Schema::new(vec![Field::new("n", DataType::Int64, false)]))
///     }
///
///     fn parts(&self) -> usize {
///         4
///     }
///
///     fn read(&self, part: usize, columns: &[usize]) -> orcsieve::Result<Batches<'_>> {
///         let numbers = Int64Array::from_iter_values((0..100).map(|n| 100 * part as i64 + n));
///         let batch = RecordBatch::try_new(self.schema(), vec![Arc::new(numbers)])?.project(columns)?;
///         Ok(Box::new(std::iter::once(Ok(batch))))
///     }
/// }
///
/// let folder = tempfile::tempdir()?;
/// let report = Job::tasks(2).with_sort_columns(["n"]).run(&Numbers, Target::open(folder.path())?)?;
/// assert_eq!(report.task_rows(), [200, 200]);
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub trait Input: Sync {
    /// The columns of every part.
    fn schema(&self) -> SchemaRef;

    /// The number of parts, such as files, that can be read at the same time.
    fn parts(&self) -> usize;

    /// The rows of `part`, with the given `columns` of the schema. They are in ascending order, and
    /// at least one.
    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>>;

    /// About how many rows there are in all, if that is cheap to know. A job that sorts then samples
    /// only as many as it needs, and one without keys reads the rows only once.
    fn rows(&self) -> Option<u64> {
        None
    }

    /// The files that the rows come from, by which a job knows its retry.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    fn source_files(&self) -> Vec<Entry> {
        Vec::new()
    }

    /// This input, if it is a table, whose files a job may then replace.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    fn as_table(&self) -> Option<&TableInput> {
        None
    }
}

/// Batches of one schema, held in memory, as one part.
impl Input for Vec<RecordBatch> {
    fn schema(&self) -> SchemaRef {
        self.first().map_or_else(|| arrow::datatypes::Schema::empty().into(), RecordBatch::schema)
    }

    fn parts(&self) -> usize {
        self.len().min(1)
    }

    fn read(&self, _: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let columns = columns.to_vec();
        Ok(Box::new(self.iter().map(move |batch| Ok(batch.project(&columns)?))))
    }

    fn rows(&self) -> Option<u64> {
        Some(self.iter().map(|batch| batch.num_rows() as u64).sum())
    }
}

/// A scan that is held to less than this may be unable to fit a dictionary.
const MIN_SCAN_BYTES: usize = 64 << 20;

/// The rows of an ORC table that pass a filter, with each file as a part.
///
/// The table may be the one in the job's target, or a part of it. With
/// [`Mode::OverwritePartitions`](super::Mode::OverwritePartitions) the job then works *in place*.
///
/// ```
/// # use std::sync::Arc;
/// # use orcsieve::{arrow::array::{ArrayRef, RecordBatch, StringArray}, write::{Job, Target}};
/// # let regions: ArrayRef = Arc::new(StringArray::from(vec!["north", "north", "south"]));
/// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1", "97.134.0.2"]));
/// # let rows = vec![RecordBatch::try_from_iter([("region", regions), ("ip", addresses)])?];
/// # let scratch = tempfile::tempdir()?;
/// # Job::tasks(1).with_partition_columns(["region"]).run(&rows, Target::open(scratch.path())?)?;
/// # let folder = scratch.path().display().to_string();
/// use orcsieve::write::TableInput;
/// use orcsieve::{Predicate, ScanOptions, Table, TableOptions};
///
/// let table = Table::open([folder], &TableOptions::default())?;
/// let needles = TableInput::new(table, &ScanOptions::default().with_filter(Predicate::like("ip", "97.134.%")));
/// let output = tempfile::tempdir()?;
/// assert_eq!(Job::tasks(1).run(&needles, Target::open(output.path())?)?.rows(), 2);
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TableInput {
    pub(super) table: Table,
    pub(super) options: ScanOptions,
    /// A time that the table's timestamp unit would round is an error.
    pub(super) refuses_rounding: bool,
    /// In place, the filter does not choose the partitions.
    pub(super) replaces_every_file: bool,
    /// A task for each file, if the index has narrowed any.
    pub(super) narrowed: Option<Arc<[FileTask]>>,
    pub(super) index_use: IndexUse,
}

impl TableInput {
    /// Takes the filter, limit and I/O policy of `options`. Its threads and memory are shared among the
    /// files that are read at once, each getting at least 64 MiB.
    ///
    /// A limit counts the rows of the whole table, which is then one part. A split is a range of one
    /// file, so reading fails if the table has several.
    pub fn new(table: Table, options: &ScanOptions) -> Self {
        // A filter that does not fit the table fails when rows are read. A scan with a limit asks the index itself.
        let is_narrowed = options.filter.is_some() && options.limit.is_none();
        let (tasks, index_use) =
            is_narrowed.then(|| table.narrowed_tasks(options).ok()).flatten().unwrap_or_default();
        let narrowed = (index_use.files_indexed > 0).then(|| tasks.into());
        let mut input = Self {
            table,
            options: options.clone(),
            refuses_rounding: false,
            replaces_every_file: false,
            narrowed,
            index_use,
        };
        let at_once = options.threads.min(input.parts()).max(1);
        input.options.threads = options.threads / at_once;
        input.options.memory_bytes = options.memory_bytes.map(|bytes| (bytes / at_once).max(MIN_SCAN_BYTES));
        input.options.shared_memory_bytes = options.memory_bytes.unwrap_or(0);
        input
    }

    /// In place, also replaces the files of partitions in which no row can pass the filter, and so empties them.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    #[must_use]
    pub fn with_every_file_replaced(self) -> Self {
        Self { replaces_every_file: true, ..self }
    }

    /// What the table's index did for the filter. Show its [warning](IndexUse::warning), if any.
    pub fn index_use(&self) -> &IndexUse {
        &self.index_use
    }

    /// Whether it gives every row of its files.
    pub(super) fn is_whole(&self) -> bool {
        self.options.filter.is_none() && self.options.limit.is_none() && self.options.split.is_none()
    }
}

impl Input for TableInput {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn parts(&self) -> usize {
        let files = self.table.files().len();
        if self.options.limit.is_some() { files.min(1) } else { files }
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let files = self.table.files();
        if self.options.split.is_some() && files.len() > 1 {
            return Err(Error::invalid(format!(
                "a split is a range of one file, and the table to write has {} files",
                files.len()
            )));
        }
        let schema = self.table.schema();
        let names = columns.iter().map(|column| ColumnPath::new([schema.field(*column).name()]));
        let options = self.options.clone().with_columns(names);
        let has_given_unit = self.table.opened_with().timestamp_unit != TimestampUnit::Auto;
        if options.limit.is_some() {
            return Ok(Box::new(self.table.scan(&options)?));
        }
        let task =
            self.narrowed.as_ref().map_or_else(|| files[part].task(), |tasks| Ok(tasks[part].clone()))?;
        if self.refuses_rounding && has_given_unit {
            let scan = files[part].scan_without_rounding(task, &options)?;
            return Ok(Box::new(scan.map(|batch| batch.map_err(explain_rounding))));
        }
        Ok(Box::new(files[part].scan_task(task, &options)?))
    }

    fn rows(&self) -> Option<u64> {
        if self.options.filter.is_some() || self.options.split.is_some() {
            return None;
        }
        let rows: u64 = self.table.files().iter().map(|file| file.rows().ok()).sum::<Option<_>>()?;
        Some(rows.min(self.options.limit.unwrap_or(u64::MAX)))
    }

    fn source_files(&self) -> Vec<Entry> {
        self.table.files().iter().map(|file| file.entry().clone()).collect()
    }

    fn as_table(&self) -> Option<&TableInput> {
        Some(self)
    }
}

/// A scan words this error for a unit that it has chosen itself.
fn explain_rounding(error: Error) -> Error {
    match error.to_string().split_once("has nanoseconds") {
        Some((value, _)) => Error::unsupported(format!(
            "{value}has digits that the given timestamp unit drops, and the table would lose them; \
             give a finer unit, or --allow-rounding (`Job::with_rounding_allowed`)"
        )),
        None => error,
    }
}

/// Past this many rows, a larger helping only makes scattering miss the cache.
const MAX_HELPING_ROWS: usize = 1 << 18;

/// Consecutive batches of one part.
pub(super) struct Helping {
    pub part: usize,
    /// The number in its part of the first row.
    pub first_row: u64,
    pub batches: Vec<RecordBatch>,
}

enum Part<'a> {
    Unopened,
    Open { batches: Batches<'a>, rows: u64 },
    Done,
}

/// One pass over an input. Each thread reads its own part while there are enough of them, so no more
/// parts are open than there are threads.
pub(super) struct Feed<'a> {
    input: &'a dyn Input,
    columns: &'a [usize],
    parts: Vec<Mutex<Part<'a>>>,
    first_unfinished: AtomicUsize,
}

impl<'a> Feed<'a> {
    pub(super) fn new(input: &'a dyn Input, columns: &'a [usize]) -> Self {
        Self::of_parts(input, 0..input.parts(), columns)
    }

    pub(super) fn of_parts(input: &'a dyn Input, wanted: Range<usize>, columns: &'a [usize]) -> Self {
        let parts = (0..wanted.end).map(|_| Mutex::new(Part::Unopened)).collect();
        Self { input, columns, parts, first_unfinished: AtomicUsize::new(wanted.start) }
    }

    /// At least one row and about `size_bytes`, or `None` at the end.
    pub(super) fn next(&self, size_bytes: usize) -> Result<Option<Helping>> {
        for wait in [false, true] {
            for number in self.first_unfinished.load(Ordering::Relaxed)..self.parts.len() {
                let part = &self.parts[number];
                let Some(mut part) = (if wait { Some(lock(part)) } else { part.try_lock().ok() }) else {
                    continue;
                };
                if let Some(helping) = self.take(number, &mut part, size_bytes)? {
                    return Ok(Some(helping));
                }
                let _ = self.first_unfinished.compare_exchange(
                    number,
                    number + 1,
                    Ordering::Relaxed,
                    Ordering::Relaxed,
                );
            }
        }
        Ok(None)
    }

    fn take(&self, number: usize, part: &mut Part<'a>, size_bytes: usize) -> Result<Option<Helping>> {
        if matches!(part, Part::Unopened) {
            *part = Part::Open { batches: self.input.read(number, self.columns)?, rows: 0 };
        }
        let Part::Open { batches, rows: rows_before } = part else { return Ok(None) };
        let mut helping = Helping { part: number, first_row: *rows_before, batches: Vec::new() };
        let (mut rows, mut bytes) = (0, 0);
        while rows == 0 || (bytes < size_bytes && rows < MAX_HELPING_ROWS) {
            let Some(batch) = batches.next().transpose()? else {
                *part = Part::Done;
                return Ok((rows > 0).then_some(helping));
            };
            rows += batch.num_rows();
            for column in batch.columns() {
                bytes += column.to_data().get_slice_memory_size()?;
            }
            helping.batches.push(batch);
        }
        *rows_before += rows as u64;
        Ok(Some(helping))
    }
}
