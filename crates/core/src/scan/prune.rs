//! Rules out row groups by their statistics and bloom filters.

use std::collections::HashMap;

use super::file::{FileScan, StripeJob};
use crate::{
    Error, Result,
    orc::format::{
        Stripe, bloom,
        proto::{BloomFilter, StreamKind},
    },
    predicate::{Leaf, Level, Summary, Truth, bloom_hashes},
    sizes::length,
};

/// More hash functions than any writer uses mean a damaged filter.
const MAX_HASH_FUNCTIONS: u32 = 64;

/// The row groups that may hold a match, ascending.
pub(super) fn row_groups(job: &StripeJob, stripe: &Stripe) -> Result<Vec<usize>> {
    let (file, counters) = (&*job.file, &job.file.query.counters);
    let mut groups: Vec<_> = (0..stripe.row_groups()).collect();
    counters.row_groups_total.add(groups.len());
    let slots = file.leaves(&job.conjuncts).filter(|leaf| leaf.test.uses_statistics()).map(|leaf| leaf.slot);
    let columns: HashMap<_, _> =
        slots.filter_map(|slot| Some((slot, file.shapes[slot].leaf_column()?))).collect();
    if columns.is_empty() {
        return Ok(groups);
    }
    // A lone row group of a lone stripe has the file's statistics, which have had their say.
    if groups.len() > 1 || file.tail.stripes.len() > 1 {
        stripe.fetch_row_indexes(columns.values().copied())?;
    }
    let in_column = |column: usize, error: Error| {
        let slot = columns.iter().find_map(|(&slot, &own)| (own == column).then_some(slot));
        error.at(format_args!("column `{}`", slot.map_or("", |slot| file.query.slots[slot].field.name())))
    };
    let index = |column| stripe.row_index(column).map_err(|error| in_column(column, error));
    let indexes = columns.iter().map(|(&slot, &column)| Ok((slot, index(column)?)));
    let indexes: HashMap<_, _> = indexes.collect::<Result<_>>()?;
    let may_match = |group: usize, absent: &dyn Fn(&Leaf) -> bool| {
        let mut summaries = HashMap::new();
        let mut judge = |leaf: &Leaf| {
            let truth = leaf.test.truth(summaries.entry(leaf.slot).or_insert_with(|| {
                let stored = indexes
                    .get(&leaf.slot)
                    .copied()
                    .flatten()
                    .and_then(|index| index[group].statistics.as_ref());
                Summary::new(
                    &file.tail,
                    &file.shapes[leaf.slot],
                    stored,
                    stripe.rows_of_group(group).len() as u64,
                    Level::RowGroup,
                )
            }));
            if truth.may_be_true && absent(leaf) {
                Truth { may_be_true: false, may_be_false: true, ..truth }
            } else {
                truth
            }
        };
        job.conjuncts.iter().all(|&conjunct| file.truth(conjunct, &mut judge).may_be_true)
    };
    groups.retain(|&group| may_match(group, &|_| false));
    counters.row_groups_pruned_by_statistics.add(stripe.row_groups() - groups.len());

    let lookups = bloom_lookups(job, stripe, groups.len());
    let mut columns: Vec<_> = lookups.values().map(|(column, _)| *column).collect();
    columns.sort_unstable();
    columns.dedup();
    if !columns.is_empty() {
        let filters = columns.iter().zip(stripe.fetch_bloom_filters(&columns)?);
        let filters = filters.map(|(column, own)| Ok((column, own.map_err(|e| in_column(*column, e))?)));
        let filters: HashMap<_, _> = filters.collect::<Result<_>>()?;
        let before = groups.len();
        groups.retain(|&group| {
            let absent = |leaf: &Leaf| {
                let (column, hashes) = lookups.get(&leaf.id)?;
                Some(!may_contain(filters.get(column)?.get(group)?, hashes))
            };
            may_match(group, &|leaf| absent(leaf) == Some(true))
        });
        counters.row_groups_pruned_by_bloom.add(before - groups.len());
    }
    Ok(groups)
}

/// By leaf id, the column and hashes of the leaves whose bloom filters are worth their bytes.
fn bloom_lookups(job: &StripeJob, stripe: &Stripe, groups: usize) -> HashMap<usize, (usize, Vec<i64>)> {
    let (file, mut all): (&FileScan, _) = (&job.file, HashMap::new());
    for &conjunct in &job.conjuncts {
        let lookup = |leaf: &Leaf| {
            let shape = &file.shapes[leaf.slot];
            let column = shape.leaf_column().filter(|&column| stripe.has_bloom_filters(column))?;
            Some((leaf.id, (column, bloom_hashes(&file.tail, shape, &leaf.test)?)))
        };
        let own: HashMap<_, _> = file.leaves(&[conjunct]).filter_map(lookup).collect();
        let best_case = Truth { may_be_true: false, ..Truth::UNKNOWN };
        if file
            .truth(conjunct, &mut |leaf| if own.contains_key(&leaf.id) { best_case } else { Truth::UNKNOWN })
            .may_be_true
        {
            continue;
        }
        let mut values = HashMap::new();
        own.values().for_each(|(column, hashes)| *values.entry(*column).or_insert(0) += hashes.len());
        all.extend(
            own.into_iter().filter(|(_, (column, _))| bloom_pays(stripe, *column, values[column], groups)),
        );
    }
    all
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
