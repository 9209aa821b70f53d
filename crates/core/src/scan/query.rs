//! A scan's options bound to its schema, with the means that all its stripes share.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use super::{
    FileTask, IndexUse, Open, ScanMonitor, ScanOptions,
    metrics::{Counter, Counters},
    prune::BloomForecast,
};
use crate::{
    ColumnPath, Error, Result, TimestampUnit, names,
    orc::{
        compression::Pool,
        reader::{ShapeOptions, Slot},
        time::Zone,
    },
    predicate::{Binder, Conjunct},
    storage::{Meter, Storage, concurrent::lock},
};

const MAX_THREADS: usize = 1024;

/// Without a memory cap: what one stripe fetches ahead, and builds in one step. A step must be long
/// enough to keep all threads busy, though its columns take unequal times.
const FETCH_BYTES: usize = 96 << 20;
const WINDOW_BYTES: usize = 32 << 20;

/// What the stripes behind the first may hold: for each thread, and more where requests are slow. That
/// is a second of a gigabit link, after decoding has made the bytes several times as many.
const AHEAD_BYTES_PER_THREAD: usize = 16 << 20;
const SLOW_AHEAD_BYTES: usize = 160 << 20;

/// What the parsed footers of the few entries that wait for one call take.
const FOOTER_BYTES_PER_COLUMN: usize = 4 << 10;

/// The calls in flight to slow storage that names no number, if the scan has threads of its own.
const SLOW_CALLS: usize = 32;

/// Some slots, and the schema of batches that hold them.
pub(super) struct Projection {
    pub slots: Vec<usize>,
    pub schema: SchemaRef,
}

/// How a conjunct has fared so far.
#[derive(Default)]
pub(super) struct Record {
    pub rows_in: Counter,
    pub rows_out: Counter,
}

pub(super) struct Query {
    pub options: ScanOptions,
    pub schema: SchemaRef,
    pub tasks: Vec<FileTask>,
    pub open: Open,
    pub shape_options: ShapeOptions,
    pub slots: Vec<Slot>,
    pub conjuncts: Vec<Conjunct>,
    /// One for each conjunct.
    pub records: Vec<Record>,
    pub bloom_forecast: BloomForecast,
    /// Its schema ends with the file and position columns, which have no slots.
    pub output: Projection,
    pub mask: Option<Projection>,
    pub meter: Arc<Meter>,
    pub counters: Arc<Counters>,
    pub pool: Arc<Pool>,
    /// Rows are only counted, so a stripe of which all pass the filter is not opened.
    pub only_counts: AtomicBool,
    /// The rows of such stripes.
    pub rows_settled: Counter,
    workers: Option<ThreadPool>,
    /// Without workers, the one thread that may decode holds this.
    decoding: Mutex<()>,
    /// How many calls to have in flight to the slowest storage met so far; 0 while all is fast.
    slow_calls: AtomicUsize,
}

impl Query {
    pub fn new(schema: SchemaRef, tasks: Vec<FileTask>, open: Open, options: &ScanOptions) -> Result<Self> {
        Self::with_meter(
            schema,
            tasks,
            open,
            options,
            Meter::with_stop(options.memory_bytes, options.stop.clone()),
        )
    }

    pub fn with_meter(
        schema: SchemaRef,
        tasks: Vec<FileTask>,
        open: Open,
        options: &ScanOptions,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        if !(1..=MAX_THREADS).contains(&options.threads) {
            return Err(Error::invalid(format!("a scan needs from 1 to {MAX_THREADS} threads")));
        }
        if options.batch_rows == 0 {
            return Err(Error::invalid("a batch needs at least one row"));
        }
        if let Some(name) = &options.time_zone {
            Zone::named(name, false).map_err(Error::invalid)?;
        }
        let mut binder = Binder::new(schema.fields(), options.case_sensitive);
        let mut output = match &options.columns {
            Some(columns) => project(&mut binder, columns)?,
            None => {
                projection((0..schema.fields().len()).map(|at| binder.slot_at(vec![at])).collect(), &binder)
            }
        };
        if let Some(rewrite) = &options.rewrite {
            let slots =
                output.slots.iter().map(|&slot| rewrite.output_slot(&mut binder.slots, slot)).collect();
            output = projection(slots, &binder);
        }
        output.schema = with_row_places(&output.schema, options)?;
        let mask = options.mask_columns.as_ref().map(|columns| project(&mut binder, columns)).transpose()?;
        let conjuncts =
            options.filter.as_ref().map(|filter| binder.conjuncts(filter)).transpose()?.unwrap_or_default();
        let workers =
            ThreadPoolBuilder::new().num_threads(options.threads).thread_name(|at| format!("orcsieve-{at}"));
        let workers = (options.threads > 1).then(|| workers.build()).transpose().map_err(Error::limit)?;
        Ok(Self {
            options: options.clone(),
            shape_options: ShapeOptions {
                case_sensitive: options.case_sensitive,
                by_field_id: false,
                like_apache_orc: options.like_apache_orc,
                lossless_timestamps: options.timestamp_unit == TimestampUnit::Auto
                    && (options.schema.is_none() || options.rewrite.is_some()),
                time_zone: options.time_zone.clone(),
                rewrite: options.rewrite.as_ref().map(|rewrite| rewrite.basis.clone()),
            },
            slots: binder.slots,
            schema,
            tasks,
            open,
            records: conjuncts.iter().map(|_| Record::default()).collect(),
            bloom_forecast: BloomForecast::default(),
            conjuncts,
            output,
            mask,
            pool: Pool::new(meter.clone()),
            meter,
            counters: Arc::default(),
            only_counts: AtomicBool::new(false),
            rows_settled: Counter::default(),
            workers,
            decoding: Mutex::new(()),
            slow_calls: AtomicUsize::new(0),
        })
    }

    pub fn monitor(&self) -> ScanMonitor {
        ScanMonitor { meter: self.meter.clone(), counters: self.counters.clone() }
    }

    /// Does CPU work on the scan's threads, or on the caller's if it has none. Items are started in
    /// their order, so long ones should come first.
    pub fn each<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let Some(workers) = &self.workers else {
            let _turn = lock(&self.decoding);
            return items.into_iter().map(work).collect();
        };
        let mut results: Vec<_> = items.iter().map(|_| None).collect();
        let threads = self.options.threads.min(items.len());
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().ok()?.next();
        let drain =
            |_: &Scope| std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item)));
        workers.in_place_scope(|scope| (0..threads).for_each(|_| scope.spawn(drain)));
        results.into_iter().flatten().collect()
    }

    /// Lets as many steps run at once as `storage` needs to be kept busy, and as there is room for with
    /// the footers of a file of so many `columns`.
    pub fn adapt_to(&self, storage: &Storage, columns: usize) {
        let calls = match storage.source.concurrency() {
            _ if storage.policy.on_demand => 0,
            0 | 1 if self.options.threads == 1 => 0,
            0 | 1 => SLOW_CALLS,
            calls => calls.min(MAX_THREADS),
        };
        let most_calls = self.within_cap(SLOW_AHEAD_BYTES) / (FOOTER_BYTES_PER_COLUMN * columns.max(1));
        self.slow_calls.fetch_max(calls.min(most_calls.max(2)), Relaxed);
    }

    /// How many steps may run at once. With one, the caller runs them.
    pub fn steps_at_once(&self) -> usize {
        // One more than the threads keeps them busy between the steps of a stripe.
        let for_threads = if self.options.threads == 1 { 1 } else { self.options.threads + 1 };
        for_threads.max(self.slow_calls.load(Relaxed))
    }

    /// What the stripes behind the first may hold.
    pub fn ahead_bytes(&self) -> usize {
        let for_requests = if self.slow_calls.load(Relaxed) > 0 { SLOW_AHEAD_BYTES } else { 0 };
        self.within_cap(for_requests + self.options.threads * AHEAD_BYTES_PER_THREAD)
    }

    fn within_cap(&self, bytes: usize) -> usize {
        self.options.memory_bytes.map_or(bytes, |cap| bytes.min(cap / 2))
    }

    /// The share of rows that the most selective conjunct has kept so far; 1 until one has run.
    pub fn kept_share(&self) -> f64 {
        let share = |record: &Record| (record.rows_out.get() + 1) as f64 / (record.rows_in.get() + 1) as f64;
        self.records.iter().map(share).fold(1.0, f64::min)
    }

    fn share_of_memory(&self, uncapped_bytes: usize) -> usize {
        self.options
            .memory_bytes
            .map_or(uncapped_bytes, |cap| uncapped_bytes.min(cap / 4 / self.options.threads))
    }

    pub fn fetch_bytes(&self) -> u64 {
        self.share_of_memory(FETCH_BYTES) as u64
    }

    pub fn window_bytes(&self) -> usize {
        self.share_of_memory(WINDOW_BYTES)
    }

    /// The first few names of `slots`, for a person.
    pub fn names(&self, slots: &[usize]) -> String {
        let shown: Vec<_> =
            slots.iter().take(12).map(|&slot| self.slots[slot].field.name().as_str()).collect();
        let more = slots.len() - shown.len();
        let all = if more > 0 { format!("{} and {more} more", shown.join(", ")) } else { shown.join(", ") };
        if slots.is_empty() { "no columns".to_owned() } else { all }
    }

    /// Which part of the filter runs at which stage.
    pub fn explain(&self, index_use: &IndexUse) -> String {
        let names = |slots: &[usize]| self.names(slots);
        let mut text = String::new();
        let mut stage = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                text += &format!("{title}\n  {}\n", lines.join("\n  "));
            }
        };
        let conjuncts = |keep: &dyn Fn(&Conjunct) -> bool| -> Vec<_> {
            let line = |conjunct: &Conjunct| format!("{}  [{}]", conjunct.stated, names(&conjunct.slots));
            self.conjuncts.iter().filter(|conjunct| keep(conjunct)).map(line).collect()
        };
        let prunes =
            |conjunct: &Conjunct| conjunct.expr.leaves().iter().any(|leaf| leaf.test.uses_statistics());
        stage("index: files and row groups, by their keys", index_use.notes.clone());
        stage("prune: files, stripes and row groups, by statistics and bloom filters", conjuncts(&prunes));
        stage("probe: on the filter's columns, cheapest first", conjuncts(&|conjunct| !conjunct.opaque));
        let callers = self.mask.iter().map(|mask| format!("the caller's mask  [{}]", names(&mask.slots)));
        let masks = conjuncts(&|conjunct| conjunct.opaque).into_iter().chain(callers).collect();
        stage("mask: on the rows that are left, in this order", masks);
        stage("fetch: only row groups with a match", vec![names(&self.output.slots)]);
        text
    }
}

/// `schema` and the file and position columns that `options` ask for.
fn with_row_places(schema: &Schema, options: &ScanOptions) -> Result<SchemaRef> {
    let mut fields = schema.fields().to_vec();
    for (name, data_type) in
        [(&options.file_column, DataType::Utf8), (&options.position_column, DataType::Int64)]
    {
        let Some(name) = name else { continue };
        if names::find(fields.iter().map(|field| field.name().as_str()), name, options.case_sensitive)?
            .is_some()
        {
            return Err(Error::invalid(format!("the result already has a column `{name}`")));
        }
        fields.push(Arc::new(Field::new(name, data_type, false)));
    }
    Ok(Arc::new(Schema::new(fields)))
}

fn project(binder: &mut Binder, columns: &[ColumnPath]) -> Result<Projection> {
    let slots = columns.iter().map(|column| binder.slot(column)).collect::<Result<_>>()?;
    Ok(projection(slots, binder))
}

fn projection(slots: Vec<usize>, binder: &Binder) -> Projection {
    let fields: Vec<FieldRef> = slots.iter().map(|&slot| binder.slots[slot].field.clone()).collect();
    Projection { slots, schema: Arc::new(Schema::new(fields)) }
}
