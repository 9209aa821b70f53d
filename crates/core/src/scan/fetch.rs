//! Gets the streams of some slots ready for the rows that are alive.

use std::collections::BTreeSet;

use super::{block::Block, file_scan::FileScan};
use crate::{
    Result,
    orc::{
        compression::Rounds,
        format::{ColumnStreams, Stripe, Wanted},
    },
    sizes::to_usize,
};

/// Roughly what is fetched ahead to read `rows` rows of `columns`: nothing, where reads are on demand.
pub(super) fn touched_bytes(stripe: &Stripe, columns: &BTreeSet<usize>, rows: usize) -> u64 {
    if stripe.storage.policy.on_demand {
        return 0;
    }
    let stored_bytes: u64 = columns.iter().map(|&column| stripe.data_bytes(column)).sum();
    let bytes = u128::from(stored_bytes) * rows as u128 / stripe.rows.max(1) as u128;
    bytes.try_into().unwrap_or(u64::MAX)
}

/// [`touched_bytes`] of `slots` in `blocks`, whose dead rows are fetched too.
pub(super) fn bytes_of_blocks(file: &FileScan, stripe: &Stripe, slots: &[usize], blocks: &[Block]) -> u64 {
    let rows = blocks.iter().map(|block| block.rows.len()).sum();
    touched_bytes(stripe, &file.columns(slots.iter().copied()), rows)
}

/// How many of a stripe's `blocks` to build at a time. Columns are built one after another, so if they
/// went further than a round of fetching, each would wait for its next bytes alone.
pub(super) fn blocks_per_round(file: &FileScan, stripe: &Stripe, slots: &[usize], blocks: &[Block]) -> usize {
    let rounds = Rounds::count(bytes_of_blocks(file, stripe, slots, blocks), file.query.fetch_bytes());
    (blocks.len() / to_usize(rounds).max(1)).max(1)
}

/// The streams of each of `slots`, fetched ahead where requests are slow. `has_dictionary` says
/// whose dictionary is loaded already.
pub(super) fn streams(
    file: &FileScan,
    stripe: &Stripe,
    slots: &[usize],
    wanted: &Wanted,
    has_dictionary: impl Fn(usize) -> bool + Sync,
) -> Result<Vec<ColumnStreams>> {
    let columns: Vec<_> = slots.iter().map(|&slot| (slot, file.shapes[slot].columns())).collect();
    let seeking = columns.iter().filter(|(_, ids)| ColumnStreams::index_pays(stripe, ids, wanted));
    stripe.fetch_row_indexes(seeking.flat_map(|(_, ids)| ids).copied())?;
    let plan = |(slot, ids): (usize, Vec<usize>)| {
        let streams = ColumnStreams::plan(stripe, &ids, wanted);
        let streams = streams.map_err(|error| error.in_column(file.shapes[slot].field.name()))?;
        Ok(if has_dictionary(slot) { streams } else { streams.with_dictionaries(stripe, &ids, wanted.rows) })
    };
    // Parsing a few indexes takes less than waking a thread.
    let mut all = if slots.len() < 8 {
        columns.into_iter().map(plan).collect()
    } else {
        file.query.each(columns, plan)
    }?;
    ColumnStreams::fetch_ahead(stripe, &mut all, file.query.fetch_bytes())?;
    Ok(all)
}
