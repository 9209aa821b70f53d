//! Builds the values of some slots for a stripe's live rows, a window of bounded size at a time.

use std::{borrow::Cow, cmp::Reverse, collections::HashMap, slice, sync::Arc};

use arrow::{
    array::{ArrayRef, BooleanArray},
    compute::{FilterBuilder, FilterPredicate},
};

use super::{
    block::{Block, fitting, fitting_window, kept_by_all, kept_values, wanted},
    fetch,
    file_scan::FileScan,
    pace::{Attempt, Pace},
};
use crate::{
    Result,
    orc::{
        format::{ColumnStreams, Stripe},
        reader::{Allowance, Cursor, CursorSource},
    },
};

/// When more than this many rows in 100 are alive, building all and then copying the long runs of
/// survivors is faster than choosing among the values.
const DENSE_PERCENT: usize = 95;

pub(super) struct WindowReader {
    slots: Vec<usize>,
    /// The most rows of a piece, unless it is one block.
    piece_rows: usize,
    max_pieces: usize,
    pace: Pace,
    /// Largest first; `None` until a window needs them.
    columns: Option<Vec<(usize, Progress)>>,
    /// `None` until a window needs it, and after the blocks may have been cut.
    blocks_per_round: Option<usize>,
    allowance: Arc<Allowance>,
}

/// The values of some consecutive blocks, in pieces that are each a batch.
pub(super) struct Window {
    /// How many blocks each piece has.
    pub piece_lengths: Vec<usize>,
    /// By slot, an array for each piece.
    pub arrays: HashMap<usize, Vec<ArrayRef>>,
}

/// How far the building of one column is.
enum Progress {
    /// The filter has read it.
    Kept,
    Planned(ColumnStreams),
    Open(Box<Cursor>),
    Done,
}

/// The blocks of one batch.
struct Piece<'a> {
    blocks: &'a [Block],
    /// What to read of each block.
    picks: Vec<Option<Cow<'a, [u32]>>>,
    /// For a lone block of which nearly all rows are alive, what picks them from all.
    dense: Option<FilterPredicate>,
}

impl WindowReader {
    pub fn new(slots: &[usize], piece_rows: usize, max_pieces: usize) -> Self {
        let mut slots = slots.to_vec();
        slots.sort_unstable();
        slots.dedup();
        Self {
            slots,
            piece_rows,
            max_pieces,
            pace: Pace::default(),
            columns: None,
            blocks_per_round: None,
            allowance: Allowance::new(0),
        }
    }

    /// The window that starts at `blocks[first]`, just after the last one. The blocks from there on may
    /// be cut into smaller ones.
    pub fn next(
        &mut self,
        file: &FileScan,
        stripe: &Stripe,
        blocks: &mut Vec<Block>,
        first: usize,
    ) -> Result<Window> {
        loop {
            let error = match self.try_next(file, stripe, blocks, first) {
                Ok(window) => return Ok(window),
                Err(error) => error,
            };
            self.columns = None;
            self.blocks_per_round = None;
            let attempt =
                Attempt { file, stripe, slots: &self.slots, allowances: slice::from_ref(&self.allowance) };
            let mut rest = blocks.split_off(first);
            blocks.iter_mut().for_each(Block::shed);
            let slowed = self.pace.slow_down(error, &attempt, &mut rest);
            blocks.append(&mut rest);
            slowed?;
        }
    }

    fn try_next(
        &mut self,
        file: &FileScan,
        stripe: &Stripe,
        blocks: &[Block],
        first: usize,
    ) -> Result<Window> {
        let rest = &blocks[first..];
        let count = || fetch::blocks_per_round(file, stripe, &self.slots, blocks);
        let round = &rest[..rest.len().min(*self.blocks_per_round.get_or_insert_with(count))];
        let mut unplaced = &round[..fitting_window(file, round)];
        let mut pieces = Vec::new();
        while !unplaced.is_empty() && pieces.len() < self.max_pieces {
            let (blocks, later) = unplaced.split_at(fitting(unplaced, self.piece_rows));
            pieces.push(Piece::new(blocks, self.pace.is_measured()));
            unplaced = later;
        }
        let piece_lengths: Vec<_> = pieces.iter().map(|piece| piece.blocks.len()).collect();
        let window = &rest[..piece_lengths.iter().sum()];

        let groups = self.pace.column_groups(file, stripe, &self.slots);
        self.allowance.allow_values(self.pace.value_bytes(&file.query));
        let mut arrays = HashMap::new();
        if let Some(groups) = groups {
            for slots in groups {
                self.allowance.allow_dictionaries(self.pace.dictionary_bytes(&file.query));
                let mut columns = plan(file, stripe, &slots, window)?;
                arrays.extend(self.build(file, stripe, &mut columns, &pieces, true)?);
            }
        } else {
            let mut columns = match self.columns.take() {
                Some(columns) => columns,
                None => {
                    self.allowance.allow_dictionaries(self.pace.dictionary_bytes(&file.query));
                    plan(file, stripe, &self.slots, rest)?
                }
            };
            arrays.extend(self.build(file, stripe, &mut columns, &pieces, window.len() == rest.len())?);
            self.columns = Some(columns);
        }
        Ok(Window { piece_lengths, arrays })
    }

    /// For the slot of each of `columns`, an array for each piece.
    fn build(
        &self,
        file: &FileScan,
        stripe: &Stripe,
        columns: &mut [(usize, Progress)],
        pieces: &[Piece],
        is_last: bool,
    ) -> Result<Vec<(usize, Vec<ArrayRef>)>> {
        let allowance = &self.allowance;
        let build = |(slot, column): &mut (usize, Progress)| {
            if let Progress::Planned(streams) = column {
                let source = CursorSource { shape: &file.shapes[*slot], streams, entries: None, allowance };
                *column = Progress::Open(Box::new(Cursor::new(stripe, source)?));
            }
            let array = |piece: &Piece| match column {
                Progress::Open(cursor) => piece.read(cursor),
                _ => kept_values(piece.blocks, *slot, allowance),
            };
            let arrays = pieces.iter().map(array).collect::<Result<Vec<_>>>()?;
            if is_last {
                // Its buffers go to the next column while they are still in cache.
                *column = Progress::Done;
            }
            Ok((*slot, arrays))
        };
        file.query.each(columns.iter_mut().collect(), build)
    }
}

/// Gets ready to read `slots` of `blocks`.
fn plan(
    file: &FileScan,
    stripe: &Stripe,
    slots: &[usize],
    blocks: &[Block],
) -> Result<Vec<(usize, Progress)>> {
    let (kept, mut new): (Vec<_>, Vec<_>) = slots.iter().partition(|&&slot| kept_by_all(blocks, slot));
    let stored_bytes =
        |slot: &usize| file.shapes[*slot].columns().iter().map(|&id| stripe.data_bytes(id)).sum::<u64>();
    new.sort_by_cached_key(|slot| Reverse(stored_bytes(slot)));
    let streams = fetch::streams(file, stripe, &new, &wanted(stripe, blocks), |_| false)?;
    let planned = new.into_iter().zip(streams.into_iter().map(Progress::Planned));
    Ok(planned.chain(kept.into_iter().map(|slot| (slot, Progress::Kept))).collect())
}

impl<'a> Piece<'a> {
    /// Where `sizes_vary`, a row that is not alive may be too large to build.
    fn new(blocks: &'a [Block], sizes_vary: bool) -> Self {
        match blocks {
            [block]
                if !sizes_vary
                    && block.alive() < block.rows.len()
                    && block.alive() * 100 > block.rows.len() * DENSE_PERCENT =>
            {
                let dense = FilterBuilder::new(&BooleanArray::from(block.mask())).optimize().build();
                Self { blocks, picks: vec![None], dense: Some(dense) }
            }
            _ => Self { blocks, picks: blocks.iter().map(Block::picks).collect(), dense: None },
        }
    }

    fn read(&self, cursor: &mut Cursor) -> Result<ArrayRef> {
        for (block, picks) in self.blocks.iter().zip(&self.picks) {
            cursor.read(block.rows.clone(), picks.as_deref())?;
        }
        let array = cursor.finish()?;
        Ok(self.dense.as_ref().map(|dense| dense.filter(&array)).transpose()?.unwrap_or(array))
    }
}
