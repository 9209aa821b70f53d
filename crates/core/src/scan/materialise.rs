//! Builds the wanted columns for the rows that matched, a window of batches at a time.

use super::{
    block::{Block, alive, batch},
    fetch,
    file_scan::{FileScan, StripeJob},
    position::{Rows, Sources, file_column},
    window::{Window, WindowReader},
};
use crate::{Result, orc::format::Stripe, sizes::to_usize};

pub(super) struct Materialise {
    blocks: Vec<Block>,
    next_block: usize,
    reader: WindowReader,
}

impl Materialise {
    pub fn new(file: &FileScan, blocks: Vec<Block>) -> Self {
        let reader = WindowReader::new(&file.query.output.slots, file.piece_rows(), usize::MAX);
        Self { blocks, next_block: 0, reader }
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
        let built = blocks.iter().map(|block| block.built_bytes(file)).fold(0, usize::saturating_add);
        built.saturating_add(to_usize(fetch::bytes_of_blocks(file, stripe, &file.query.output.slots, blocks)))
    }

    pub fn next_window(&mut self, job: &StripeJob, stripe: &Stripe) -> Result<Vec<Rows>> {
        let file = &*job.file;
        let Window { piece_lengths, arrays: built } =
            self.reader.next(file, stripe, &mut self.blocks, self.next_block)?;

        let (options, output) = (&file.query.options, &file.query.output);
        let columns: Vec<_> = output.slots.iter().map(|slot| &built[slot]).collect();
        let mut batches = Vec::new();
        for (piece, length) in piece_lengths.into_iter().enumerate() {
            let blocks = &mut self.blocks[self.next_block..][..length];
            self.next_block += length;
            let rows = alive(blocks);
            let blocks = blocks.iter_mut().map(Block::take_survivors).collect();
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
}
