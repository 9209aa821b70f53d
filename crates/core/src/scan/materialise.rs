//! Builds the wanted columns for the rows that matched, a window of batches at a time.

use std::{cmp::Reverse, collections::HashMap};

use arrow::{
    array::{ArrayRef, BooleanArray},
    buffer::BooleanBuffer,
    compute::{FilterBuilder, FilterPredicate},
};

use super::{
    block::{Block, alive, batch, fitting, kept_values, wanted},
    fetch,
    file_scan::{FileScan, StripeJob},
    position::{Rows, Sources, file_column},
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
    columns: Vec<(usize, Progress)>,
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

    pub fn remaining_rows(&self) -> usize {
        alive(&self.blocks[self.next_block..])
    }

    /// Roughly the memory that the rest of the work will take.
    pub fn remaining_bytes(&self, file: &FileScan, stripe: &Stripe) -> usize {
        let blocks = &self.blocks[self.next_block..];
        let built = alive(blocks).saturating_mul(file.row_bytes);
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
        let planned = new.into_iter().zip(streams.into_iter().map(Progress::Planned));
        self.columns = planned.chain(kept.into_iter().map(|slot| (slot, Progress::Kept))).collect();
        Ok(())
    }

    pub fn next_window(&mut self, job: &StripeJob, stripe: &Stripe) -> Result<Vec<Rows>> {
        let file = &*job.file;
        if self.next_block == 0 {
            self.plan(file, stripe)?;
        }
        let piece_lengths = self.next_pieces(file, stripe);
        let built = self.build(file, stripe, &piece_lengths)?;

        let (options, output) = (&file.query.options, &file.query.output);
        let columns: Vec<_> = output.slots.iter().map(|slot| &built[slot]).collect();
        let mut batches = Vec::new();
        for (piece, length) in piece_lengths.into_iter().enumerate() {
            let blocks = &mut self.blocks[self.next_block..][..length];
            self.next_block += length;
            let rows = alive(blocks);
            let blocks = blocks.iter_mut().map(Block::take_survivors).collect::<Result<_>>()?;
            let sources = Sources { stripe_start: job.start, blocks };
            let mut arrays: Vec<_> = columns.iter().map(|pieces| pieces[piece].clone()).collect();
            if options.file_column.is_some() {
                arrays.push(file_column(file.path(), rows));
            }
            if options.position_column.is_some() {
                arrays.push(sources.row_numbers());
            }
            batches.push(Rows::new(batch(output, arrays, rows)?, sources));
        }
        Ok(batches)
    }

    /// How many blocks each batch of the next window has.
    fn next_pieces(&self, file: &FileScan, stripe: &Stripe) -> Vec<usize> {
        let rest = &self.blocks[self.next_block..];
        let rest = &rest[..rest.len().min(fetch::blocks_per_round(file, stripe, &self.blocks))];
        let mut window = &rest[..fitting(rest, file.query.window_bytes() / file.row_bytes)];
        let mut lengths = Vec::new();
        while !window.is_empty() {
            let length = fitting(window, file.piece_rows());
            lengths.push(length);
            window = &window[length..];
        }
        lengths
    }

    /// By slot, an array for each of the next pieces.
    fn build(
        &mut self,
        file: &FileScan,
        stripe: &Stripe,
        piece_lengths: &[usize],
    ) -> Result<HashMap<usize, Vec<ArrayRef>>> {
        let (mut rest, mut pieces) = (&self.blocks[self.next_block..], Vec::new());
        for &length in piece_lengths {
            pieces.push(Piece::new(&rest[..length]));
            rest = &rest[length..];
        }
        let is_last = rest.is_empty();

        let build = |(slot, column): &mut (usize, Progress)| {
            if let Progress::Planned(streams) = column {
                *column = Progress::Open(Box::new(Cursor::new(
                    stripe,
                    CursorSource { shape: &file.shapes[*slot], streams, entries: None },
                )?));
            }
            let array = |piece: &Piece| match column {
                Progress::Open(cursor) => piece.read(cursor),
                _ => kept_values(piece.blocks, *slot),
            };
            let arrays = pieces.iter().map(array).collect::<Result<Vec<_>>>()?;
            if is_last {
                // Its buffers go to the next column while they are still in cache.
                *column = Progress::Done;
            }
            Ok((*slot, arrays))
        };
        Ok(file.query.each(self.columns.iter_mut().collect(), build)?.into_iter().collect())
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
