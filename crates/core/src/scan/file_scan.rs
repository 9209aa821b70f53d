//! One file of a scan: the stripes that its task asks for and that may hold a match.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::{Arc, OnceLock, atomic::Ordering::Relaxed},
};

use bytes::Bytes;
use prost::Message;

use super::{Position, mapping, query::Query, task::Selection};
use crate::{
    Result,
    orc::{
        format::{Tail, proto},
        reader::{Origin, Shape},
    },
    predicate::{Leaf, Level, Summary, Truth},
    sizes::{length, to_usize},
    storage::Storage,
};

pub(super) struct FileScan {
    pub query: Arc<Query>,
    /// The number of its task.
    task: usize,
    selection: Arc<Selection>,
    pub tail: Arc<Tail>,
    pub storage: Storage,
    /// One for each of the query's slots.
    pub shapes: Vec<Shape>,
    row_bytes: OnceLock<usize>,
}

/// A stripe to read.
#[derive(Clone)]
pub(super) struct StripeJob {
    pub file: Arc<FileScan>,
    pub number: usize,
    /// Its first row.
    pub start: Position,
    pub selection: Arc<Selection>,
    /// The conjuncts that statistics have not settled.
    pub conjuncts: Vec<usize>,
    /// Whether too few stripes follow to keep the threads busy.
    pub last_wave: bool,
}

impl FileScan {
    pub fn open(query: &Arc<Query>, task: usize) -> Result<Self> {
        let file_task = &query.tasks[task];
        let file = (query.open)(task, file_task, query.meter.beside())?;
        query.meter.count_reads(file.tail_requests(), file.tail_bytes_read());
        file.refuse_acid()?;
        let shapes = mapping::shapes(query, file_task, &file)?;
        let policy = query.options.io_policy_over(file.source.io_policy());
        let end = file.tail.end.clone();
        let storage = Storage { source: file.source, policy, meter: query.meter.clone(), end };
        query.adapt_to(&storage, file.tail.columns.len());
        Ok(Self {
            query: query.clone(),
            task,
            selection: Arc::new(Selection::new(file_task, &file.tail)?),
            tail: file.tail,
            storage,
            shapes,
            row_bytes: OnceLock::new(),
        })
    }

    pub fn path(&self) -> &str {
        self.query.tasks[self.task].file().path()
    }

    /// Roughly the Arrow bytes of a row of all slots. It takes the statistics of each, which a file that
    /// is pruned is spared.
    pub fn row_bytes(&self) -> usize {
        *self.row_bytes.get_or_init(|| {
            let path_bytes = self.query.options.file_column.as_ref().map_or(0, |_| self.path().len());
            let columns = self.shapes.iter().flat_map(Shape::columns);
            columns.map(|column| value_bytes(&self.tail, column)).fold(1 + path_bytes, usize::saturating_add)
        })
    }

    /// The number and the rows of each stripe that the task asks for.
    fn asked_stripes(&self) -> Vec<(usize, Range<u64>)> {
        let split = self.query.tasks[self.task].split();
        let (mut asked, mut first_row) = (Vec::new(), 0);
        for (number, stripe) in self.tail.stripes.iter().enumerate() {
            let rows = first_row..first_row + stripe.rows as u64;
            first_row = rows.end;
            if split.contains(&stripe.streams.start) && self.selection.has_any(&rows) {
                asked.push((number, rows));
            }
        }
        asked
    }

    /// The stripes that the task asks for and statistics do not rule out.
    pub fn stripes(self: Arc<Self>) -> Result<Vec<StripeJob>> {
        let (query, tail, counters) = (&self.query, &self.tail, &self.query.counters);
        let asked = self.asked_stripes();
        counters.stripes_total.add(asked.len());
        counters.rows_total.add(asked.iter().map(|(_, rows)| length(rows)).sum::<u64>());

        let all: Vec<_> = (0..query.conjuncts.len()).collect();
        let Some(open) = self.unsettled(&all, &tail.statistics, tail.rows) else {
            counters.files_pruned.add(1);
            counters.stripes_pruned.add(asked.len());
            return Ok(Vec::new());
        };
        let prunes = tail.stripes.len() > 1 && self.leaves(&open).any(|leaf| leaf.test.uses_statistics());
        let statistics =
            if prunes { tail.stripe_statistics(&self.storage, &query.pool)? } else { Vec::new() };
        let mut jobs = Vec::new();
        for (number, rows) in asked {
            let of_stripe = statistics.get(number).map_or(&[][..], |stripe| &stripe.col_stats);
            let Some(conjuncts) = self.unsettled(&open, of_stripe, length(&rows)) else {
                counters.stripes_pruned.add(1);
                continue;
            };
            if conjuncts.is_empty() && query.only_counts.load(Relaxed) {
                query.rows_settled.add(self.selection.count(&rows));
                continue;
            }
            let start = Position { task: self.task, row: rows.start };
            let selection = self.selection.clone();
            jobs.push(StripeJob {
                file: self.clone(),
                number,
                start,
                selection,
                conjuncts,
                last_wave: false,
            });
        }
        if self.task + 1 == query.tasks.len() {
            let in_full_waves = jobs.len() - jobs.len() % query.options.threads;
            for job in &mut jobs[in_full_waves..] {
                job.last_wave = true;
            }
        }
        Ok(jobs)
    }

    /// Those of `conjuncts` that a file's or stripe's statistics leave open; `None` if no row can pass.
    fn unsettled(&self, conjuncts: &[usize], statistics: &[Bytes], rows: u64) -> Option<Vec<usize>> {
        let mut summaries = HashMap::new();
        let mut judge = |leaf: &Leaf| {
            let shape = &self.shapes[leaf.slot];
            let stored = shape.leaf_column().and_then(|column| statistics.get(column));
            leaf.test.truth(
                summaries
                    .entry(leaf.slot)
                    .or_insert_with(|| Summary::new(&self.tail, shape, stored, rows, Level::Merged)),
            )
        };
        let mut open = Vec::new();
        for &conjunct in conjuncts {
            let truth = self.truth(conjunct, &mut judge);
            if !truth.may_be_true {
                return None;
            }
            open.extend((!truth.is_always_true()).then_some(conjunct));
        }
        Some(open)
    }

    /// What a conjunct can give, with `judge` asked about the leaves on stored columns.
    pub fn truth(&self, conjunct: usize, judge: &mut dyn FnMut(&Leaf) -> Truth) -> Truth {
        let constant = |slot: usize| match &self.shapes[slot].leaf().origin {
            Origin::Constant(value) => Some(value.clone()),
            _ => None,
        };
        self.query.conjuncts[conjunct].expr.truth_with(&constant, judge)
    }

    /// The stored columns of those slots.
    pub fn columns(&self, slots: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        slots.into_iter().flat_map(|slot| self.shapes[slot].columns()).collect()
    }

    pub fn leaves<'a>(&'a self, conjuncts: &'a [usize]) -> impl Iterator<Item = &'a Leaf> {
        conjuncts.iter().flat_map(|&conjunct| self.query.conjuncts[conjunct].expr.leaves())
    }
}

impl StripeJob {
    /// The positions in the file of some rows of the stripe.
    pub fn in_file(&self, rows: &Range<usize>) -> Range<u64> {
        self.start.row + rows.start as u64..self.start.row + rows.end as u64
    }

    pub fn size_bytes(&self) -> u64 {
        let extent = &self.file.tail.stripes[self.number];
        length(&extent.streams) + length(&extent.footer)
    }
}

/// Roughly the Arrow bytes that a column takes for each row of the file.
pub(super) fn value_bytes(tail: &Tail, column: usize) -> usize {
    let statistics =
        tail.statistics.get(column).and_then(|stored| proto::ColumnStatistics::decode(stored.clone()).ok());
    let statistics = statistics.unwrap_or_default();
    let text = statistics.string_statistics.as_ref().and_then(|strings| strings.sum);
    let text = text
        .or(statistics.binary_statistics.as_ref().and_then(|binary| binary.sum))
        .map_or(0, i64::unsigned_abs);
    let rows = tail.rows.max(1);
    to_usize(statistics.number_of_values().max(rows).saturating_mul(8).saturating_add(text) / rows)
}
