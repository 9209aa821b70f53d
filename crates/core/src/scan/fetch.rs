//! Gets the streams of some slots ready for the rows that are alive.

use super::file_scan::FileScan;
use crate::{
    Result,
    orc::format::{ColumnStreams, Stripe, Wanted},
};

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
