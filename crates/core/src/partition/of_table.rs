//! Summarises the keys of a table, with one sampler for each file.

use std::{fmt, io, sync::Arc};

use rayon::prelude::*;

use crate::partition::{KeySpec, Sampler, Summary, Weight};
use crate::{Error, Result, ScanOptions, Table, TableFile};

/// The space for keys that each task of the plan earns, and the least and the most in all.
const BYTES_A_TASK: usize = 8000;
const MIN_BYTES: usize = 4_000_000;
const MAX_BYTES: usize = 32_000_000;

/// A file gives its sample of rows once for this many tasks that it will fill. With one sample alone, a
/// file that fills half of 100 tasks would leave each about 7% off at 10,000 rows.
const TASKS_A_SAMPLE: u64 = 10;

/// How [`Table::summarize`] counts.
#[derive(Clone, Default)]
pub struct SummaryOptions {
    weight: Weight,
    sample_rows: Option<u64>,
    tasks: usize,
    progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
}

impl SummaryOptions {
    /// Sets what the plan will balance. For bytes, a file's size is shared equally among its rows.
    #[must_use]
    pub fn with_weight(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    /// Samples this many rows of each file, or up to twice as many, from all through it, in place of
    /// counting them all. A filter thins the sample as it does the rows. Each file still weighs as much as
    /// all its rows. With sort columns, only those are sampled.
    #[must_use]
    pub fn with_sample_rows(self, rows: u64) -> Self {
        Self { sample_rows: Some(rows), ..self }
    }

    /// Sizes the summary for a plan of this many tasks: it gets space enough, and a file that will fill
    /// more than ten tasks gives its sample of rows for every ten. The default space suits up to 500.
    #[must_use]
    pub fn with_tasks(self, tasks: usize) -> Self {
        Self { tasks, ..self }
    }

    /// Calls `progress`, from any thread, with each further number of the table's bytes that is done.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    fn stride(&self, file: &TableFile, table_bytes: u64) -> Result<u64> {
        let Some(sample_rows) = self.sample_rows else { return Ok(1) };
        let tasks = file.size_bytes().saturating_mul(self.tasks as u64) / table_bytes.max(1);
        Ok(file.rows()? / sample_rows / tasks.div_ceil(TASKS_A_SAMPLE).max(1))
    }

    /// A sampler with the weight and the space that these options ask for.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn sampler(&self, spec: &KeySpec) -> Sampler {
        let max_bytes = self.tasks.saturating_mul(BYTES_A_TASK).clamp(MIN_BYTES, MAX_BYTES);
        Sampler::new(spec.clone()).with_weight(self.weight).with_max_bytes(max_bytes)
    }
}

impl fmt::Debug for SummaryOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SummaryOptions")
            .field("weight", &self.weight)
            .field("sample_rows", &self.sample_rows)
            .field("tasks", &self.tasks)
            .finish_non_exhaustive()
    }
}

impl Table {
    /// The summary of the rows that `scan`'s filter keeps, reading only the key and filter columns.
    /// A limit in `scan` is not applied.
    ///
    /// It works on as many threads as `scan` sets, and the result does not depend on their number.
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
    /// use orcsieve::partition::{KeySpec, Plan, PlanOptions};
    /// use orcsieve::{ScanOptions, SummaryOptions, Table, TableOptions};
    ///
    /// let table = Table::open([folder], &TableOptions::default())?;
    /// let key = KeySpec::parse(&table.schema(), &["region"], &[])?;
    /// let summary = table.summarize(&key, &ScanOptions::default(), &SummaryOptions::default())?;
    /// assert_eq!(Plan::build(&summary, &PlanOptions::tasks(2))?.task_weights(), [2, 1]);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn summarize(&self, spec: &KeySpec, scan: &ScanOptions, options: &SummaryOptions) -> Result<Summary> {
        if options.sample_rows == Some(0) {
            return Err(Error::invalid("the rows to sample from each file must be at least 1"));
        }
        let threads = scan.threads.min(self.files().len()).max(1);
        let columns = spec.columns().iter().map(|column| column.name());
        let unlimited = ScanOptions { limit: None, ..scan.clone() };
        let scan = unlimited.with_columns(columns).with_threads((scan.threads / threads).max(1));
        let empty = || options.sampler(spec).finish();
        let table_bytes = self.files().iter().map(TableFile::size_bytes).sum();
        let of_file = |file| summarize_file(file, options.stride(file, table_bytes)?, spec, &scan, options);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
        // Merging pairs of equal size costs less than adding each file to one large summary.
        let summaries = self.files().par_iter().with_max_len(1).map(of_file);
        let all = pool.install(|| summaries.try_reduce_with(|mut all, more| all.merge(&more).map(|()| all)));
        all.unwrap_or_else(|| Ok(empty()))
    }
}

fn summarize_file(
    file: &TableFile,
    stride: u64,
    spec: &KeySpec,
    scan: &ScanOptions,
    options: &SummaryOptions,
) -> Result<Summary> {
    let mut sampler = options.sampler(spec).with_stride(stride);
    let scan = file.scan(scan)?;
    let monitor = scan.monitor();
    let (mut ones, mut reported_bytes) = (Vec::new(), 0);
    let mut report = |done_bytes: u64| {
        if let Some(progress) = options.progress.as_ref().filter(|_| done_bytes > reported_bytes) {
            progress(done_bytes - reported_bytes);
            reported_bytes = done_bytes;
        }
    };
    for batch in scan {
        let batch = batch?;
        ones.resize(batch.num_rows(), 1);
        sampler.update_weighted(&batch, &ones)?;
        report(monitor.metrics().bytes_done);
    }
    report(file.size_bytes());
    match (options.weight, monitor.metrics().rows_out) {
        (Weight::Rows, _) | (_, 0) => Ok(sampler.finish()),
        (Weight::Bytes, kept) => {
            let share =
                (u128::from(file.size_bytes()) * u128::from(kept)).div_ceil(file.rows()?.max(kept).into());
            sampler.finish_scaled(share.try_into().unwrap_or(u64::MAX))
        }
    }
}
