//! Rules out row groups by their statistics and bloom filters.

use std::collections::{BTreeMap, HashMap};

use super::file_scan::StripeJob;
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
    let Some(statistics) = Statistics::read(job, stripe)? else { return Ok(groups) };

    let before = groups.len();
    groups.retain(|&group| statistics.may_match(group, &Blooms::default()));
    counters.row_groups_pruned_by_statistics.add(before - groups.len());

    let Some(blooms) = Blooms::read(job, stripe, groups.len())? else { return Ok(groups) };
    let before = groups.len();
    groups.retain(|&group| statistics.may_match(group, &blooms));
    counters.row_groups_pruned_by_bloom.add(before - groups.len());
    Ok(groups)
}

/// The statistics of the filter's columns in each row group.
struct Statistics<'a> {
    job: &'a StripeJob,
    stripe: &'a Stripe,
    /// By slot, for the columns whose row index is at hand.
    indexes: HashMap<usize, &'a [RowIndexEntry]>,
}

impl<'a> Statistics<'a> {
    /// `None` if the filter has no use for them.
    fn read(job: &'a StripeJob, stripe: &'a Stripe) -> Result<Option<Self>> {
        let file = &job.file;
        let leaves = file.leaves(&job.conjuncts).filter(|leaf| leaf.test.uses_statistics());
        let columns: HashMap<_, _> =
            leaves.filter_map(|leaf| Some((leaf.slot, file.shapes[leaf.slot].leaf_column()?))).collect();
        if columns.is_empty() {
            return Ok(None);
        }
        // A lone row group of a lone stripe has the file's statistics, which have had their say.
        if stripe.row_groups() > 1 || file.tail.stripes.len() > 1 {
            stripe.fetch_row_indexes(columns.values().copied())?;
        }
        let mut indexes = HashMap::new();
        for (slot, column) in columns {
            let name = file.query.slots[slot].field.name();
            if let Some(index) = stripe.row_index(column).map_err(|error| error.in_column(name))? {
                indexes.insert(slot, index);
            }
        }
        Ok(Some(Self { job, stripe, indexes }))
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
    /// By column, one for each row group.
    filters: HashMap<usize, Vec<BloomFilter>>,
}

/// A leaf that is true only for the values with these hashes.
struct Lookup {
    slot: usize,
    column: usize,
    hashes: Vec<i64>,
}

impl Blooms {
    /// `None` if no filter pays for the `groups` row groups that are left.
    fn read(job: &StripeJob, stripe: &Stripe, groups: usize) -> Result<Option<Self>> {
        let lookups: HashMap<_, _> =
            job.conjuncts.iter().flat_map(|&conjunct| lookups(job, stripe, conjunct, groups)).collect();
        let slots: BTreeMap<_, _> = lookups.values().map(|lookup| (lookup.column, lookup.slot)).collect();
        if slots.is_empty() {
            return Ok(None);
        }
        let columns: Vec<_> = slots.keys().copied().collect();
        let mut filters = HashMap::new();
        for ((column, slot), of_column) in slots.into_iter().zip(stripe.fetch_bloom_filters(&columns)?) {
            let name = job.file.query.slots[slot].field.name();
            filters.insert(column, of_column.map_err(|error| error.in_column(name))?);
        }
        Ok(Some(Self { lookups, filters }))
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
