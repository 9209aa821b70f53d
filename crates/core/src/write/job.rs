//! The settings of a job.

use std::{num::NonZeroUsize, path::Path, sync::Arc, thread};

use arrow::datatypes::SchemaRef;

use super::{
    Input, Mode, Monitor, Report, Target,
    budget::Budget,
    old_table::OldTable,
    prepare::{self, Work},
    retry::Name,
    run,
    table_columns::TableColumns,
};
use crate::{Result, WriterOptions, partition::PlanOptions};

#[derive(Clone, Copy, Debug)]
pub(super) enum Sizing {
    Tasks(usize),
    FileBytes(u64),
}

/// A write of rows as a Hive table of few, balanced, sorted files.
///
/// In a target that holds a table, new files take its partition columns, its columns with their order
/// and types, its codec, its bloom filters and its permissions, unless a setting here says otherwise.
/// A value that its column's type cannot hold exactly is an error.
#[derive(Clone, Debug)]
pub struct Job {
    pub(super) sizing: Sizing,
    pub(super) tolerance: f64,
    /// `None` for those of the table in the target.
    pub(super) partition_by: Option<Vec<String>>,
    pub(super) sort_by: Vec<String>,
    pub(super) input_types: Vec<String>,
    pub(super) writer: WriterOptions,
    pub(super) mode: Mode,
    pub(super) is_unbucketed: bool,
    pub(super) allows_rounding: bool,
    pub(super) memory_bytes: usize,
    pub(super) threads: usize,
    pub(super) name: Name,
    pub(super) monitor: Monitor,
    pub(super) surveyed: Option<Arc<OldTable>>,
}

/// A job that makes files of about 256 MiB.
impl Default for Job {
    fn default() -> Self {
        Self::target_file_bytes(256 << 20)
    }
}

impl Job {
    /// The memory of a job unless another amount is set: 2 GiB.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub const DEFAULT_MEMORY_BYTES: usize = 2 << 30;

    /// A job that cuts the sorted rows into at most `tasks` ranges with nearly equal numbers of rows.
    /// Each range makes one file in every partition that it touches.
    pub fn tasks(tasks: usize) -> Self {
        Self {
            sizing: Sizing::Tasks(tasks),
            tolerance: PlanOptions::DEFAULT_TOLERANCE,
            partition_by: None,
            sort_by: Vec::new(),
            input_types: Vec::new(),
            writer: WriterOptions::default(),
            mode: Mode::default(),
            is_unbucketed: false,
            allows_rounding: false,
            memory_bytes: Self::DEFAULT_MEMORY_BYTES,
            threads: thread::available_parallelism().map_or(1, NonZeroUsize::get),
            name: Name::Unnamed,
            monitor: Monitor::new(),
            surveyed: None,
        }
    }

    /// A job with as many tasks as give each about `size_bytes` of output, judged by encoding a few
    /// stretches of the input. A partition with less than that still gets a file of its own.
    pub fn target_file_bytes(size_bytes: u64) -> Self {
        Self { sizing: Sizing::FileBytes(size_bytes), ..Self::tasks(1) }
    }

    /// The columns that name folders, outermost first. They are not stored in the files. By default
    /// they are those of the table in the target, and others are refused there.
    #[must_use]
    pub fn with_partition_columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { partition_by: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// The order within a partition, each column as `name [asc|desc] [nulls first|nulls last]`. Rows
    /// that tie keep the order that they have in their part of the input.
    #[must_use]
    pub fn with_sort_columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { sort_by: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Writes these columns with the types that the input has, and not with the table's. Readers must be
    /// able to merge the two. A [`TableInput`](super::TableInput) that was opened with a schema does this
    /// for that schema's columns.
    #[must_use]
    pub fn with_input_types(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { input_types: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Lets a task be heavier than the mean by this fraction, to make fewer files. The default is 0.03.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// How each file is written. The codec and bloom filters that it does not set are the table's.
    /// Stripes are made smaller where the memory requires it.
    #[must_use]
    pub fn with_writer_options(self, writer: WriterOptions) -> Self {
        Self { writer, ..self }
    }

    /// What to do about files that are already in the target.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Says that the table in the target is not bucketed. Without it, one whose files are all named as
    /// Hive names both buckets and others, such as `000001_0`, is refused.
    #[must_use]
    pub fn with_unbucketed_target(self) -> Self {
        Self { is_unbucketed: true, ..self }
    }

    /// Lets a job in place round times to the [unit](crate::ScanOptions::with_timestamp_unit) that its
    /// table was opened with. By default such a time stops the job, as the table holds its only copy.
    #[must_use]
    pub fn with_rounding_allowed(self, allows_rounding: bool) -> Self {
        Self { allows_rounding, ..self }
    }

    /// The memory for rows, at least 1 MiB and by default 2 GiB; what does not fit is spilled to the
    /// target's disk. The input's own buffers, the sample and a few hundred bytes for each file come on top.
    #[must_use]
    pub fn with_memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes, ..self }
    }

    /// The most threads to use; by default one for each core. Each needs 32 MiB of the memory.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Says what the input is, such as by its files' names, sizes and times. If an interrupted job with
    /// the same identity has committed, [`run`](Self::run) stops there, so that a retry does not append
    /// the rows twice. Without an identity, a job knows its retry by its files or by its rows.
    #[must_use]
    pub fn with_identity(self, identity: impl Into<Vec<u8>>) -> Self {
        Self { name: Name::Identity(identity.into()), ..self }
    }

    /// In place of an identity, names a job that a target takes only once, even if an earlier try
    /// succeeded. It is for a caller that may itself be stopped before it has noted a success.
    #[must_use]
    pub fn with_run_id(self, id: impl Into<String>) -> Self {
        Self { name: Name::Run(id.into()), ..self }
    }

    pub(super) fn budget(&self) -> Budget {
        Budget::new(self.memory_bytes, self.threads)
    }

    /// A handle on the progress of this job and its clones. Once cancelled, none of them runs again.
    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// The columns of the table in `folder`, for reading text or other files with their types. The job
    /// keeps what it found there for its run, so call this with the target open.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn survey(&mut self, folder: &Path, is_text: bool) -> Result<SchemaRef> {
        let table = prepare::old_table(self, folder)?;
        let columns = TableColumns::new(self, &table, folder, false)?.for_reading(is_text);
        self.surveyed = Some(table);
        Ok(columns.into())
    }

    /// Writes `input` to `target`. After an error the target is as it was, or the error says what is left
    /// for the next writer. Until a run has returned `Ok`, running the job again never adds its rows twice.
    pub fn run(&self, input: &dyn Input, target: Target) -> Result<Report> {
        self.run_and_tell(input, target, |_| ())
    }

    /// As [`run`](Self::run), and calls `tell` while a retry would still be known as one.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn run_and_tell(
        &self,
        input: &dyn Input,
        target: Target,
        tell: impl FnOnce(&Report),
    ) -> Result<Report> {
        let work = Work::new(self, input, &target.places.target)?;
        let (report, receipt) = run::write(self, work, &target.places)?;
        tell(&report);
        target.close(receipt.as_deref())?;
        Ok(report)
    }

    /// Reads and routes all of `input`, and reports what [`run`](Self::run) would do in `folder`. It
    /// changes nothing there, and takes no lock.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::arrow::array::{ArrayRef, Int32Array, RecordBatch};
    /// # let (day, id): (ArrayRef, ArrayRef) = (Arc::new(Int32Array::from(vec![1, 1, 2])), Arc::new(Int32Array::from(vec![7, 8, 7])));
    /// # let rows = vec![RecordBatch::try_from_iter([("day", day), ("id", id)])?];
    /// # let scratch = tempfile::tempdir()?;
    /// # Job::tasks(1).with_partition_columns(["day"]).run(&rows, Target::open(scratch.path())?)?;
    /// # let folder = scratch.path().display().to_string();
    /// use orcsieve::write::{Job, Mode, TableInput, Target};
    /// use orcsieve::{Comparison, Predicate, ScanOptions, Table, TableOptions};
    ///
    /// let keep = ScanOptions::default().with_filter(Predicate::compare("id", Comparison::NotEqual, 7));
    /// let input = TableInput::new(Table::open([&folder], &TableOptions::default())?, &keep);
    /// let job = Job::tasks(1).with_mode(Mode::OverwritePartitions);
    /// assert_eq!(job.dry_run(&input, &folder)?.removed_rows, 2);
    /// assert_eq!(job.run(&input, Target::open(&folder)?)?.removed_rows, 2);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn dry_run(&self, input: &dyn Input, folder: impl AsRef<Path>) -> Result<Report> {
        Target::check(folder.as_ref())?;
        run::rehearse(Work::new(self, input, folder.as_ref())?)
    }
}
