//! The predicate-first scan: prune, probe, mask, fetch, materialise.

mod block;
mod fetch;
mod file_scan;
mod mapping;
mod materialise;
mod metrics;
mod narrowing;
mod need;
mod options;
mod pace;
mod position;
mod probe;
mod prune;
mod query;
mod queue;
mod schedule;
mod task;
mod top;
mod window;
mod work;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use arrow::{
    array::{BooleanArray, RecordBatch},
    datatypes::{Schema, SchemaRef},
};
pub(crate) use mapping::{Mapping, TopColumn};
pub use metrics::{ScanMetrics, ScanMonitor};
pub use narrowing::IndexUse;
pub(crate) use narrowing::{BoundFilter, Narrow, narrow_tasks};
pub use options::ScanOptions;
pub use position::Position;
pub use task::FileTask;

use self::{position::Rows, query::Query, schedule::Schedule, top::Top, work::Output};
use crate::{
    Error, ErrorKind, OrcFile, Result,
    orc::compression::Pool,
    predicate::true_rows,
    sizes::to_usize,
    storage::{FileSystem, Meter, Storage},
};

/// Opens the file of a task, given with its number. It counts what it reads on the meter.
pub(crate) type Open = Arc<dyn Fn(usize, &FileTask, Arc<Meter>) -> Result<OrcFile> + Send + Sync>;

/// What a scan has for its caller next.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// The mask columns of some rows that passed the filter. Answer with [`Scan::submit_mask`].
    Probe(RecordBatch),
    /// Some rows of the result; never none.
    Batch(RecordBatch),
    /// There are no more rows.
    Done,
}

/// A running scan. Rows come in the order of its tasks, and in each as the file has them.
///
/// Iterate over it for the batches, or, with
/// [mask columns](ScanOptions::with_mask_columns), call [`Scan::step`]. Dropping it stops its work.
pub struct Scan {
    /// Under an order, it gives the keys of the rows to `top`.
    query: Arc<Query>,
    top: Option<Top>,
    index_use: IndexUse,
    state: State,
    /// Rows that did not fit in the last batch.
    rest: Option<Rows>,
    reached: Position,
    /// The rows of the probe that awaits its mask.
    probe_rows: Option<usize>,
}

enum State {
    Running(Schedule),
    Done,
    Failed(ErrorKind),
}

impl Scan {
    /// Starts a scan of `tasks`, whose files it opens as it gets near them. Filters and columns are bound to
    /// `schema`, which the result's columns follow too. Unknown names and ill-typed filters fail here.
    ///
    /// A column that a file lacks is null, a narrower one is widened, and any other difference of type is an
    /// error. [`FileTask`] has an example.
    pub fn new(
        file_system: Arc<dyn FileSystem>,
        schema: &Schema,
        tasks: Vec<FileTask>,
        options: &ScanOptions,
    ) -> Result<Self> {
        let pool = Pool::new(Meter::new(None));
        let open = move |_, task: &FileTask, meter| {
            OrcFile::open_on(Storage::new(file_system.open(task.file())?, meter), &pool)
        };
        Self::over(Arc::new(schema.clone()), tasks, Arc::new(open), options)
    }

    pub(crate) fn over(
        schema: SchemaRef,
        tasks: Vec<FileTask>,
        open: Open,
        options: &ScanOptions,
    ) -> Result<Self> {
        Self::narrowed(schema, tasks, open, options, &|_, _| IndexUse::default())
    }

    pub(crate) fn narrowed(
        schema: SchemaRef,
        mut tasks: Vec<FileTask>,
        open: Open,
        options: &ScanOptions,
        narrow: Narrow,
    ) -> Result<Self> {
        if let Some(split) = &options.split {
            tasks = tasks.into_iter().map(|task| task.within(split)).collect();
        }
        let (top, mut query) = if options.order.is_empty() {
            (None, Query::new(schema, tasks, open, options)?)
        } else {
            Top::new(schema, tasks, open, options).map(|(top, query)| (Some(top), query))?
        };
        let Query { schema, slots, conjuncts, tasks, .. } = &mut query;
        let index_use = narrow(BoundFilter { schema, options, slots, conjuncts }, tasks);
        let query = Arc::new(query);
        query.counters.count_index(&index_use);
        query.meter.count_reads(index_use.requests, index_use.bytes_read);
        let unopened = query.tasks.iter().filter(|task| task.is_empty());
        query.counters.bytes_done.add(unopened.map(FileTask::size_bytes).sum::<u64>());
        query.counters.files_total.add(query.tasks.len());
        query.counters.bytes_total.add(query.tasks.iter().map(FileTask::size_bytes).sum::<u64>());
        let state = State::Running(Schedule::new(query.clone()));
        Ok(Self { state, query, top, index_use, rest: None, reached: Position::default(), probe_rows: None })
    }

    /// Adds to the figures what was read for this scan before it began.
    pub(crate) fn count_reads(&self, requests: u64, bytes: u64) {
        self.query.meter.count_reads(requests, bytes);
    }

    /// The schema of the result's batches.
    pub fn schema(&self) -> SchemaRef {
        self.top.as_ref().map_or(&self.query.output.schema, |top| &top.schema).clone()
    }

    /// The schema of probes, if the scan has mask columns.
    pub fn probe_schema(&self) -> Option<SchemaRef> {
        self.query.mask.as_ref().map(|mask| mask.schema.clone())
    }

    /// Which part of the filter runs at which stage, as lines of text for a person.
    pub fn explain(&self) -> String {
        self.query.explain(&self.index_use) + self.top.as_ref().map_or("", |top| &top.description)
    }

    /// What the table's index did for this scan, before it began. Show its [warning](IndexUse::warning), if any.
    pub fn index_use(&self) -> &IndexUse {
        &self.index_use
    }

    /// A handle for the scan's figures, and to cancel it.
    pub fn monitor(&self) -> ScanMonitor {
        self.query.monitor()
    }

    /// Where to resume, after an error too: every row before this position has been returned or ruled out, and
    /// no later one has been returned. The rest of the result is a scan of the tasks from `task` on, the first
    /// of them [from `row`](FileTask::with_first_row).
    pub fn reached(&self) -> Position {
        let first_row = self.query.tasks.get(self.reached.task).map_or(0, FileTask::first_row);
        Position { row: self.reached.row.max(first_row), ..self.reached }
    }

    /// Works until there is a probe or a batch. A scan that has failed keeps failing.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::{OrcWriter, WriterOptions, arrow::array::{ArrayRef, RecordBatch, StringArray}};
    /// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1"]));
    /// # let rows = RecordBatch::try_from_iter([("ip", addresses)])?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("flows.orc");
    /// # let mut writer = OrcWriter::new(std::fs::File::create(&path)?, rows.schema(), &WriterOptions::default())?;
    /// # writer.write(&rows)?;
    /// # writer.finish()?;
    /// use orcsieve::{OrcFile, ScanOptions, Step};
    /// use orcsieve::arrow::array::{AsArray, BooleanArray};
    ///
    /// let mut scan = OrcFile::open_path(&path)?.scan(&ScanOptions::default().with_mask_columns(["ip"]))?;
    /// let mut kept = 0;
    /// loop {
    ///     match scan.step()? {
    ///         Step::Probe(probe) => {
    ///             let addresses = probe.column(0).as_string::<i32>();
    ///             scan.submit_mask(&BooleanArray::from_unary(addresses, |ip| ip.starts_with("10.")))?;
    ///         }
    ///         Step::Batch(batch) => kept += batch.num_rows(),
    ///         _ => break,
    ///     }
    /// }
    /// assert_eq!(kept, 1);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn step(&mut self) -> Result<Step> {
        if self.probe_rows.is_some() {
            return Err(Error::invalid("the last probe still needs its mask"));
        }
        let step = self.advance();
        match &step {
            Ok(Step::Done) => self.state = State::Done,
            Ok(Step::Probe(probe)) => self.probe_rows = Some(probe.num_rows()),
            Ok(Step::Batch(_)) => {}
            Err(error) => self.state = State::Failed(error.kind()),
        }
        step
    }

    fn advance(&mut self) -> Result<Step> {
        let (options, rows_out) = (&self.query.options, &self.query.counters.rows_out);
        let allowed = to_usize(options.limit.unwrap_or(u64::MAX) - rows_out.get()).min(options.batch_rows);
        let schedule = match &self.state {
            State::Running(schedule) if allowed > 0 => schedule,
            State::Failed(kind) => return Err(Error::new(*kind, "the scan has already failed")),
            _ => return Ok(Step::Done),
        };
        if let Some(top) = &mut self.top {
            let step = top.step(&self.query, schedule, allowed)?;
            if let Step::Batch(batch) = &step {
                rows_out.add(batch.num_rows());
            }
            return Ok(step);
        }
        self.query.meter.check_cancelled()?;
        let mut rows = match self.rest.take() {
            Some(rest) => rest,
            None => match schedule.next() {
                Ok(Some(Output::Rows(rows))) => rows,
                Ok(Some(Output::Probe(probe))) => return Ok(Step::Probe(probe)),
                Ok(None) => return Ok(Step::Done),
                Err(error) => {
                    self.reached = self.reached.max(schedule.head_start());
                    return Err(error);
                }
            },
        };
        let (batch, reached) = rows.take(allowed);
        self.reached = reached;
        self.rest = (rows.remaining() > 0).then_some(rows);
        rows_out.add(batch.num_rows());
        Ok(Step::Batch(batch))
    }

    /// How many rows the scan has yet to give. A stripe whose statistics or partition values show that all its
    /// rows pass the filter is not opened. Give the scan [no columns](ScanOptions::with_columns), so that
    /// it reads only the filter's.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::{arrow::array::{ArrayRef, Int64Array, RecordBatch}, write::{Job, Target}};
    /// # let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..5));
    /// # let scratch = tempfile::tempdir()?;
    /// # Job::default().run(&vec![RecordBatch::try_from_iter([("id", ids)])?], Target::open(scratch.path())?)?;
    /// # let folder = scratch.path().display().to_string();
    /// use orcsieve::{Comparison, Predicate, ScanOptions, Table, TableOptions};
    ///
    /// let filter = Predicate::compare("id", Comparison::Greater, 2);
    /// let options = ScanOptions::default().with_filter(filter).with_columns([""; 0]);
    /// assert_eq!(Table::open([folder], &TableOptions::default())?.scan(&options)?.count_rows()?, 2);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn count_rows(mut self) -> Result<u64> {
        if let State::Failed(kind) = self.state {
            return Err(Error::new(kind, "the scan has already failed"));
        }
        let query = self.query.clone();
        query.only_counts.store(query.options.limit.is_none() && self.top.is_none(), Relaxed);
        let given = self.try_fold(0, |rows, batch| batch.map(|batch| rows + batch.num_rows() as u64))?;
        query.counters.rows_out.add(query.rows_settled.get());
        Ok(given.saturating_add(query.rows_settled.get()))
    }

    /// Answers the last [`Step::Probe`] with a value for each of its rows. Only rows where it is
    /// true are kept. A mask of the wrong length is an error that leaves the probe open.
    pub fn submit_mask(&mut self, mask: &BooleanArray) -> Result<()> {
        let (Some(rows), State::Running(schedule)) = (self.probe_rows, &self.state) else {
            return Err(Error::invalid("no probe is waiting for a mask"));
        };
        if mask.len() != rows {
            return Err(Error::invalid(format!(
                "the mask has {} values for a probe of {rows} rows",
                mask.len()
            )));
        }
        self.probe_rows = None;
        schedule.submit_mask(&true_rows(mask)).inspect_err(|error| self.state = State::Failed(error.kind()))
    }
}

/// The batches of a scan without mask columns. The first error is the last item.
impl Iterator for Scan {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let State::Failed(_) = self.state {
            return None;
        }
        if self.query.mask.is_some() {
            self.state = State::Failed(ErrorKind::InvalidArgument);
            return Some(Err(Error::invalid("a scan with mask columns must be driven step by step")));
        }
        self.step().map(|step| if let Step::Batch(batch) = step { Some(batch) } else { None }).transpose()
    }
}
