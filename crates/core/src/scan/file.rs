//! One file of a scan: its columns matched to the schema, and the stripes that may hold a match.

use std::{collections::HashMap, sync::Arc};

use arrow::array::ArrayRef;
use bytes::Bytes;
use prost::Message;

use super::query::Query;
use crate::{
    OrcFile, Result, SchemaMatch,
    names::{self, Names},
    orc::{
        format::{Tail, proto},
        reader::{Origin, Shape, Slot},
    },
    predicate::{Leaf, Level, Summary, Truth},
    schema::top_columns,
    sizes::{length, to_usize},
    storage::Storage,
};

/// A file that a scan opens when it gets near.
pub(crate) struct ScanFile {
    pub size_bytes: u64,
    pub open: Box<dyn FnOnce() -> Result<OrcFile> + Send>,
    /// Positions in the schema that have one value in this file, as an array of one row.
    pub constants: Vec<(usize, ArrayRef)>,
}

pub(super) struct FileScan {
    pub query: Arc<Query>,
    pub tail: Arc<Tail>,
    pub storage: Storage,
    /// One for each of the query's slots.
    pub shapes: Vec<Shape>,
    /// Roughly the Arrow bytes of a row of all slots.
    pub row_bytes: usize,
}

/// A stripe to read.
pub(super) struct StripeJob {
    pub file: Arc<FileScan>,
    pub number: usize,
    /// The conjuncts that statistics have not settled.
    pub conjuncts: Vec<usize>,
    /// Whether too few stripes follow to keep the threads busy.
    pub last_wave: bool,
}

impl FileScan {
    pub fn new(query: &Arc<Query>, file: &OrcFile, constants: &[(usize, ArrayRef)]) -> Result<Self> {
        query.meter.count_reads(file.tail_requests(), file.tail_bytes_read());
        let (tail, source) = (file.tail.clone(), file.source.clone());
        let shapes = shapes(query, file, constants).map_err(|error| error.at(file.name()))?;
        let policy = query.options.io_policy_over(source.io_policy());
        let row_bytes = shapes
            .iter()
            .flat_map(Shape::columns)
            .map(|column| value_bytes(&tail, column))
            .fold(1, usize::saturating_add);
        Ok(Self {
            query: query.clone(),
            tail,
            storage: Storage { source, policy, meter: query.meter.clone() },
            shapes,
            row_bytes,
        })
    }

    /// The file's stripes that the split owns and statistics do not rule out.
    pub fn stripes(self: Arc<Self>, is_last_file: bool) -> Result<Vec<StripeJob>> {
        let (query, tail, counters) = (&self.query, &self.tail, &self.query.counters);
        let split = query.options.split.clone().unwrap_or(0..u64::MAX);
        let owned = tail
            .stripes
            .iter()
            .enumerate()
            .filter(|(_, own)| own.rows > 0 && split.contains(&own.streams.start));
        counters.stripes_total.add(owned.clone().count());
        counters.rows_total.add(owned.clone().map(|(_, stripe)| stripe.rows).sum::<usize>());

        let all: Vec<_> = (0..query.conjuncts.len()).collect();
        let Some(open) = self.unsettled(&all, &tail.statistics, tail.rows) else {
            counters.files_pruned.add(1);
            counters.stripes_pruned.add(owned.count());
            return Ok(Vec::new());
        };
        let prunes = tail.stripes.len() > 1 && self.leaves(&open).any(|leaf| leaf.test.uses_statistics());
        let statistics =
            if prunes { tail.stripe_statistics(&self.storage, &query.pool) } else { Ok(Vec::new()) };
        let statistics = statistics.map_err(|error| error.at(self.storage.source.name()))?;
        let mut jobs = Vec::new();
        for (number, stripe) in owned {
            let own = statistics.get(number).map_or(&[][..], |own| &own.col_stats);
            match self.unsettled(&open, own, stripe.rows as u64) {
                Some(conjuncts) => {
                    jobs.push(StripeJob { file: self.clone(), number, conjuncts, last_wave: false })
                }
                None => counters.stripes_pruned.add(1),
            }
        }
        let short = if is_last_file { jobs.len() % query.options.threads } else { 0 };
        jobs.iter_mut().rev().take(short).for_each(|job| job.last_wave = true);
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

    pub fn leaves<'a>(&'a self, conjuncts: &'a [usize]) -> impl Iterator<Item = &'a Leaf> {
        conjuncts.iter().flat_map(|&conjunct| self.query.conjuncts[conjunct].expr.leaves())
    }
}

impl StripeJob {
    pub fn size_bytes(&self) -> u64 {
        let extent = &self.file.tail.stripes[self.number];
        length(&extent.streams) + length(&extent.footer)
    }
}

fn shapes(query: &Query, file: &OrcFile, constants: &[(usize, ArrayRef)]) -> Result<Vec<Shape>> {
    let own = top_columns(&file.tail);
    let own_names = own.iter().map(|(name, _)| *name);
    file.refuse_acid()?;
    let by_position = query.options.schema_match == SchemaMatch::ByPosition
        || own_names.clone().all(names::is_placeholder)
            && !query.schema.fields().iter().any(|field| names::is_placeholder(field.name()));
    let (in_file, in_schema) = (Names::new(own_names), Names::of(query.schema.fields()));
    let shape = |slot: &Slot| {
        if let Some((_, value)) = constants.iter().find(|(position, _)| *position == slot.position) {
            return Ok(Shape::constant(&slot.field, value.clone()));
        }
        let name = slot.path[0].name();
        let at = match own.get(slot.position) {
            _ if by_position => {
                let constants_before =
                    constants.iter().filter(|(position, _)| *position < slot.position).count();
                Some(slot.position - constants_before).filter(|at| *at < own.len())
            }
            Some((same, _)) if same == name => Some(slot.position),
            // A column whose name is exactly another's in the schema is that other column.
            _ => in_file
                .find(name, query.options.case_sensitive)?
                .filter(|&at| own[at].0 == name || in_schema.exact(own[at].0).is_none()),
        };
        let stored = at.map(|at| (own[at].1, file.own_schema.field(at).data_type()));
        Shape::new(&file.tail, &slot.path, stored, &query.shape_options)
    };
    query.slots.iter().map(shape).collect()
}

/// Roughly the Arrow bytes that a column takes for each row of the file.
fn value_bytes(tail: &Tail, column: usize) -> usize {
    let statistics =
        tail.statistics.get(column).and_then(|stored| proto::ColumnStatistics::decode(stored.clone()).ok());
    let statistics = statistics.unwrap_or_default();
    let text = statistics.string_statistics.as_ref().and_then(|own| own.sum);
    let text =
        text.or(statistics.binary_statistics.as_ref().and_then(|own| own.sum)).map_or(0, i64::unsigned_abs);
    let rows = tail.rows.max(1);
    to_usize(statistics.number_of_values().max(rows).saturating_mul(8).saturating_add(text) / rows)
}

impl ScanFile {
    /// The bytes of the file that the scan's split covers.
    pub(super) fn bytes_in(&self, options: &crate::ScanOptions) -> u64 {
        options
            .split
            .as_ref()
            .map_or(self.size_bytes, |split| length(&(split.start..split.end.min(self.size_bytes))))
    }
}
