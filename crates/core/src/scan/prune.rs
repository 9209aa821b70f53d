//! Rules out row groups by their statistics and bloom filters.

use std::{
    collections::{BTreeMap, HashMap},
    iter,
};

use bytes::Bytes;

use super::{file_scan::StripeJob, metrics::Counter};
use crate::{
    Result,
    orc::format::{
        Stripe, bloom,
        proto::{BloomFilter, RowIndexEntry, StreamKind},
    },
    predicate::{Leaf, Level, Summary, Truth, bloom_hashes},
    sizes::length,
};

/// More hash functions than any writer uses mean a damaged filter.
const MAX_HASH_FUNCTIONS: u32 = 64;

/// The row groups that the file's task asks for and that may hold a match, ascending.
pub(super) fn row_groups(job: &StripeJob, stripe: &Stripe) -> Result<Vec<usize>> {
    let counters = &job.file.query.counters;
    let is_asked = |group: &usize| job.selection.has_any(&job.in_file(&stripe.rows_of_group(*group)));
    let mut groups: Vec<_> = (0..stripe.row_groups()).filter(is_asked).collect();
    counters.row_groups_total.add(groups.len());
    let columns = Statistics::columns(job);
    if columns.is_empty() {
        return Ok(groups);
    }
    let (forecast, foreseen) = (&job.file.query.bloom_forecast, Blooms::plan(job, stripe, groups.len()));
    let (foreseen_columns, foreseen_bytes) = (foreseen.columns(), foreseen.stored_bytes(stripe));
    let mut stored_blooms = Vec::new();
    // A lone row group of a lone stripe has the file's statistics, which have had their say.
    if stripe.row_groups() > 1 || job.file.tail.stripes.len() > 1 {
        let early = if forecast.may_act(stripe, foreseen_bytes) { &foreseen_columns[..] } else { &[] };
        stored_blooms = stripe.fetch_indexes(columns.values().copied(), early)?;
    }

    let (statistics, before) = (Statistics::parse(job, stripe, columns)?, groups.len());
    groups.retain(|&group| statistics.may_match(group, &Blooms::default()));
    counters.row_groups_pruned_by_statistics.add(before - groups.len());

    let mut blooms = if groups.len() == before { foreseen } else { Blooms::plan(job, stripe, groups.len()) };
    let bloom_columns = blooms.columns();
    forecast.record(foreseen_bytes, bloom_columns == foreseen_columns);
    if bloom_columns.is_empty() {
        return Ok(groups);
    }
    if stored_blooms.is_empty() || bloom_columns != foreseen_columns {
        stored_blooms = stripe.fetch_indexes(iter::empty(), &bloom_columns)?;
    }
    blooms.parse(job, stripe, stored_blooms)?;
    let before = groups.len();
    groups.retain(|&group| statistics.may_match(group, &blooms));
    counters.row_groups_pruned_by_bloom.add(before - groups.len());
    Ok(groups)
}

/// How well a scan has foreseen, before it had a stripe's statistics, which bloom filters it would read.
/// Where statistics seldom change that, the filters come in one request with the row index.
#[derive(Default)]
pub(super) struct BloomForecast {
    right_bytes: Counter,
    wrong_bytes: Counter,
}

impl BloomForecast {
    /// Whether the waste would be within the I/O policy's even if these `bytes` were fetched in vain.
    fn may_act(&self, stripe: &Stripe, bytes: u64) -> bool {
        let allowed_bytes = self.right_bytes.get() as f64 * stripe.storage.policy.max_waste_ratio;
        (self.wrong_bytes.get() + bytes) as f64 <= allowed_bytes
    }

    fn record(&self, bytes: u64, was_right: bool) {
        if was_right { self.right_bytes.add(bytes) } else { self.wrong_bytes.add(bytes) }
    }
}

/// The statistics of the filter's columns in each row group.
struct Statistics<'a> {
    job: &'a StripeJob,
    stripe: &'a Stripe,
    /// By slot, for the columns whose row index is at hand.
    indexes: HashMap<usize, &'a [RowIndexEntry]>,
}

impl<'a> Statistics<'a> {
    /// By slot, the columns whose statistics the filter can use.
    fn columns(job: &StripeJob) -> HashMap<usize, usize> {
        let leaves = job.file.leaves(&job.conjuncts).filter(|leaf| leaf.test.uses_statistics());
        leaves.filter_map(|leaf| Some((leaf.slot, job.file.shapes[leaf.slot].leaf_column()?))).collect()
    }

    fn parse(job: &'a StripeJob, stripe: &'a Stripe, columns: HashMap<usize, usize>) -> Result<Self> {
        let mut indexes = HashMap::new();
        for (slot, column) in columns {
            let name = job.file.query.slots[slot].field.name();
            if let Some(index) = stripe.row_index(column).map_err(|error| error.in_column(name))? {
                indexes.insert(slot, index);
            }
        }
        Ok(Self { job, stripe, indexes })
    }

    fn may_match(&self, group: usize, blooms: &Blooms) -> bool {
        let mut summaries = HashMap::new();
        let mut judge = |leaf: &Leaf| {
            let summary = summaries.entry(leaf.slot).or_insert_with(|| self.summary(leaf.slot, group));
            let truth = leaf.test.truth(summary);
            if truth.may_be_true && blooms.rule_out(leaf, group) {
                Truth { may_be_true: false, may_be_false: true, ..truth }
            } else {
                truth
            }
        };
        self.job.conjuncts.iter().all(|&conjunct| self.job.file.truth(conjunct, &mut judge).may_be_true)
    }

    fn summary(&self, slot: usize, group: usize) -> Summary {
        let file = &self.job.file;
        let stored = self.indexes.get(&slot).and_then(|index| index[group].statistics.as_ref());
        let rows = self.stripe.rows_of_group(group).len() as u64;
        Summary::new(&file.tail, &file.shapes[slot], stored, rows, Level::RowGroup)
    }
}

/// The bloom filters that are worth their bytes, and what to ask of them.
#[derive(Default)]
struct Blooms {
    /// By leaf id.
    lookups: HashMap<usize, Lookup>,
    /// The slot of each column that is looked up.
    slots: BTreeMap<usize, usize>,
    /// By column, one for each row group. Empty until they are parsed.
    filters: HashMap<usize, Vec<BloomFilter>>,
}

/// A leaf that is true only for the values with these hashes.
struct Lookup {
    slot: usize,
    column: usize,
    hashes: Vec<i64>,
}

impl Blooms {
    /// The filters that pay if `groups` row groups are left.
    fn plan(job: &StripeJob, stripe: &Stripe, groups: usize) -> Self {
        let lookups: HashMap<_, _> =
            job.conjuncts.iter().flat_map(|&conjunct| lookups(job, stripe, conjunct, groups)).collect();
        let slots = lookups.values().map(|lookup| (lookup.column, lookup.slot)).collect();
        Self { lookups, slots, filters: HashMap::new() }
    }

    fn columns(&self) -> Vec<usize> {
        self.slots.keys().copied().collect()
    }

    fn stored_bytes(&self, stripe: &Stripe) -> u64 {
        self.slots.keys().map(|&column| length(&stripe.stream(column, StreamKind::BloomFilterUtf8))).sum()
    }

    /// `stored` has a stream for each of the [`columns`](Self::columns).
    fn parse(&mut self, job: &StripeJob, stripe: &Stripe, stored: Vec<Bytes>) -> Result<()> {
        for ((&column, &slot), stored) in self.slots.iter().zip(stored) {
            let name = job.file.query.slots[slot].field.name();
            self.filters
                .insert(column, stripe.bloom_filters(&stored).map_err(|error| error.in_column(name))?);
        }
        Ok(())
    }

    /// Whether none of the leaf's values is in the row group.
    fn rule_out(&self, leaf: &Leaf, group: usize) -> bool {
        let Some(lookup) = self.lookups.get(&leaf.id) else { return false };
        self.filters[&lookup.column].get(group).is_some_and(|filter| !may_contain(filter, &lookup.hashes))
    }
}

/// By leaf id, the look-ups that could rule out `conjunct` and should save more than they cost.
fn lookups(job: &StripeJob, stripe: &Stripe, conjunct: usize, groups: usize) -> HashMap<usize, Lookup> {
    let file = &job.file;
    let lookup = |leaf: &Leaf| {
        let shape = &file.shapes[leaf.slot];
        let column = shape.leaf_column().filter(|&column| stripe.has_bloom_filters(column))?;
        let hashes = bloom_hashes(&file.tail, shape, &leaf.test)?;
        Some((leaf.id, Lookup { slot: leaf.slot, column, hashes }))
    };
    let mut lookups: HashMap<_, _> = file.leaves(&[conjunct]).filter_map(lookup).collect();

    let mut if_all_absent =
        |leaf: &Leaf| Truth { may_be_true: !lookups.contains_key(&leaf.id), ..Truth::UNKNOWN };
    if file.truth(conjunct, &mut if_all_absent).may_be_true {
        return HashMap::new();
    }
    let mut values_by_column = HashMap::new();
    for lookup in lookups.values() {
        *values_by_column.entry(lookup.column).or_insert(0) += lookup.hashes.len();
    }
    lookups.retain(|_, lookup| bloom_pays(stripe, lookup.column, values_by_column[&lookup.column], groups));
    lookups
}

/// Whether asking a column's bloom filters for `values` absent values should save more than it costs.
fn bloom_pays(stripe: &Stripe, column: usize, values: usize, groups: usize) -> bool {
    let bloom_bytes = length(&stripe.stream(column, StreamKind::BloomFilterUtf8)) as f64;
    let (data_bytes, all_groups) = (stripe.data_bytes(column) as f64, stripe.row_groups() as f64);
    // A sparse filter compresses, so its stored size can only overstate its false positives; no
    // writer's default is worse than this.
    let false_positives =
        (-(bloom_bytes * 8.0 / stripe.rows as f64) * std::f64::consts::LN_2.powi(2)).exp().min(0.05);
    // A chunk is saved only if every row group in it is.
    let codec = stripe.tail.codec;
    let groups_per_chunk =
        if codec.has_chunks() { codec.block_bytes as f64 * all_groups / data_bytes } else { 1.0 };
    let chunk_saved =
        (1.0 - false_positives).powf(values as f64 * groups_per_chunk.min(groups as f64).max(1.0));
    chunk_saved * data_bytes * groups as f64 / all_groups > bloom_bytes
}

fn may_contain(filter: &BloomFilter, hashes: &[i64]) -> bool {
    let (bits, functions) = (filter.utf8bitset.as_deref().unwrap_or_default(), filter.num_hash_functions());
    if bits.is_empty() || bits.len() % 8 != 0 || functions > MAX_HASH_FUNCTIONS {
        return true;
    }
    let set = |bit: usize| bits[bit / 8] >> (bit % 8) & 1 == 1;
    hashes.iter().any(|&hash| bloom::bit_positions(hash, functions, bits.len() * 8).all(set))
}
