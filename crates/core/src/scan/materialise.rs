//! Builds the wanted columns for the rows that matched, a window of batches at a time.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use arrow::{
    array::{ArrayRef, BooleanArray, RecordBatch},
    buffer::BooleanBuffer,
    compute::{FilterBuilder, FilterPredicate},
};

use super::{
    block::{Block, batch, fitting, kept_values, wanted},
    fetch,
    file::FileScan,
};
use crate::{
    Result,
    orc::{
        format::{ColumnStreams, Stripe},
        reader::{Cursor, CursorSource},
    },
    sizes::to_usize,
};

/// When more than this many rows in 100 are alive, building all and then copying the long runs of
/// survivors is faster than choosing among the values.
const DENSE_PERCENT: usize = 95;

pub(super) struct Materialise {
    blocks: Vec<Block>,
    next_block: usize,
    /// One for each distinct slot of the output, largest first; empty before the first window.
    columns: Vec<(usize, Column)>,
}

enum Column {
    /// The filter has read it.
    Kept,
    Planned(ColumnStreams),
    Open(Box<Cursor>),
    Done,
}

/// The blocks of one batch.
struct Piece<'a> {
    blocks: &'a [Block],
    /// For a lone block of which nearly all rows are alive, what picks them from all.
    dense: Option<FilterPredicate>,
}

impl Materialise {
    pub fn new(blocks: Vec<Block>) -> Self {
        Self { blocks, next_block: 0, columns: Vec::new() }
    }

    pub fn is_done(&self) -> bool {
        self.next_block == self.blocks.len()
    }

    /// Roughly the memory that the rest of the work will take.
    pub fn remaining_bytes(&self, file: &FileScan, stripe: &Stripe) -> usize {
        let blocks = &self.blocks[self.next_block..];
        let built = blocks.iter().map(Block::alive).sum::<usize>().saturating_mul(file.row_bytes);
        if stripe.storage.policy.on_demand {
            return built;
        }
        let columns = file.query.output.slots.iter().flat_map(|&slot| file.shapes[slot].columns());
        let stored_bytes = to_usize(columns.map(|column| stripe.data_bytes(column)).sum());
        let touched_rows: usize = blocks.iter().map(|block| block.rows.len()).sum();
        built.saturating_add(stored_bytes / (stripe.rows / touched_rows.max(1)))
    }

    fn plan(&mut self, file: &FileScan, stripe: &Stripe) -> Result<()> {
        let mut slots = file.query.output.slots.clone();
        slots.sort_unstable();
        slots.dedup();
        let stored_bytes =
            |slot: &usize| file.shapes[*slot].columns().iter().map(|&id| stripe.data_bytes(id)).sum::<u64>();
        slots.sort_by_cached_key(|slot| Reverse(stored_bytes(slot)));
        let (kept, new): (Vec<_>, Vec<_>) =
            slots.into_iter().partition(|&slot| self.blocks[0].values(slot).is_some());
        let streams = fetch::streams(file, stripe, &new, &wanted(stripe, &self.blocks), |_| false)?;
        let planned = new.into_iter().zip(streams.into_iter().map(Column::Planned));
        self.columns = planned.chain(kept.into_iter().map(|slot| (slot, Column::Kept))).collect();
        Ok(())
    }

    pub fn next_window(&mut self, file: &FileScan, stripe: &Stripe) -> Result<Vec<RecordBatch>> {
        if self.next_block == 0 {
            self.plan(file, stripe)?;
        }
        let rest = &self.blocks[self.next_block..];
        let mut window = &rest[..fitting(rest, file.query.window_bytes() / file.row_bytes)];
        let done: Range<usize> = self.next_block..self.next_block + window.len();
        let (is_last, mut pieces) = (window.len() == rest.len(), Vec::new());
        while !window.is_empty() {
            let (blocks, later) = window.split_at(fitting(window, file.piece_rows()));
            pieces.push(Piece::new(blocks));
            window = later;
        }

        let build = |(slot, column): &mut (usize, Column)| {
            if let Column::Planned(streams) = column {
                *column = Column::Open(Box::new(Cursor::new(
                    stripe,
                    CursorSource { shape: &file.shapes[*slot], streams, entries: None },
                )?));
            }
            let array = |piece: &Piece| match column {
                Column::Open(cursor) => piece.read(cursor),
                _ => kept_values(piece.blocks, *slot),
            };
            let arrays = pieces.iter().map(array).collect::<Result<Vec<_>>>()?;
            if is_last {
                // Its buffers go to the next column while they are still in cache.
                *column = Column::Done;
            }
            Ok((*slot, arrays))
        };
        let built: HashMap<_, _> =
            file.query.each(self.columns.iter_mut().collect(), build)?.into_iter().collect();
        let output = &file.query.output;
        let columns: Vec<_> = output.slots.iter().map(|slot| &built[slot]).collect();
        let assemble = |(at, piece): (usize, &Piece)| {
            batch(output, columns.iter().map(|own| own[at].clone()).collect(), piece.blocks)
        };
        let batches = pieces.iter().enumerate().map(assemble).collect();
        self.next_block = done.end;
        self.blocks[done].iter_mut().try_for_each(|block| block.narrow(BooleanBuffer::new_unset(0)))?;
        batches
    }
}

impl<'a> Piece<'a> {
    fn new(blocks: &'a [Block]) -> Self {
        let dense = match blocks {
            [Block { rows, picks: Some(picks), .. }] if picks.len() * 100 > rows.len() * DENSE_PERCENT => {
                let mut words = vec![0u64; rows.len().div_ceil(64)];
                picks.iter().for_each(|pick| words[*pick as usize / 64] |= 1 << (pick % 64));
                let mask = BooleanArray::from(BooleanBuffer::new(words.into(), 0, rows.len()));
                Some(FilterBuilder::new(&mask).optimize().build())
            }
            _ => None,
        };
        Self { blocks, dense }
    }

    fn read(&self, cursor: &mut Cursor) -> Result<ArrayRef> {
        for block in self.blocks {
            cursor.read(block.rows.clone(), block.picks.as_deref().filter(|_| self.dense.is_none()))?;
        }
        let array = cursor.finish()?;
        Ok(self.dense.as_ref().map(|dense| dense.filter(&array)).transpose()?.unwrap_or(array))
    }
}
