//! The rows of a stripe that are still alive, in pieces no larger than a row group.

use std::{collections::BTreeMap, ops::Range};

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions},
    buffer::BooleanBuffer,
    compute::{FilterBuilder, concat},
};

use super::{
    file_scan::{FileScan, StripeJob},
    position::Survivors,
    query::Projection,
};
use crate::{
    Error, Result,
    orc::{
        format::{Stripe, Wanted},
        reader::plain,
    },
    storage::Reservation,
};

/// Smaller batches are cut from pieces of this many rows.
const MIN_BLOCK_ROWS: usize = 1024;
const MAX_BLOCK_ROWS: usize = 1 << 20;

/// Only a damaged row count can ask for more blocks than this.
const MAX_BLOCKS: usize = 1 << 21;

pub(super) struct Block {
    /// Rows of the stripe, all in one row group.
    pub rows: Range<usize>,
    /// The offsets of those that are alive; `None` if all are.
    pub picks: Option<Vec<u32>>,
    /// Slots that the filter has read and that are needed again, with their values in those rows.
    kept: BTreeMap<usize, ArrayRef>,
    kept_bytes: usize,
    memory: Reservation,
}

impl FileScan {
    /// The most rows to build into one array.
    pub(super) fn piece_rows(&self) -> usize {
        let by_size = 2 * self.query.window_bytes() / self.row_bytes;
        self.query.options.batch_rows.clamp(MIN_BLOCK_ROWS, MAX_BLOCK_ROWS).min(by_size).max(1)
    }
}

impl Block {
    /// The rows of `groups` that the file's task asks for.
    pub fn of_groups(job: &StripeJob, stripe: &Stripe, groups: &[usize]) -> Result<Vec<Self>> {
        let most_rows = job.file.piece_rows().max(stripe.rows / MAX_BLOCKS);
        let mut blocks = Vec::new();
        for &group in groups {
            let rows = stripe.rows_of_group(group);
            let block_rows = rows.len().div_ceil(rows.len().div_ceil(most_rows));
            for start in rows.clone().step_by(block_rows) {
                let mut block = Self {
                    rows: start..rows.end.min(start + block_rows),
                    picks: None,
                    kept: BTreeMap::new(),
                    kept_bytes: 0,
                    memory: stripe.storage.meter.reserve(0)?,
                };
                if let Some(mask) = job.selection.mask(&job.in_file(&block.rows)) {
                    block.narrow(mask)?;
                }
                if block.alive() > 0 {
                    blocks.push(block);
                }
            }
        }
        Ok(blocks)
    }

    pub fn alive(&self) -> usize {
        self.picks.as_ref().map_or(self.rows.len(), Vec::len)
    }

    pub fn values(&self, slot: usize) -> Option<&ArrayRef> {
        self.kept.get(&slot)
    }

    /// The memory is counted by the next [`Block::book_memory`], which narrowing calls too.
    pub fn keep(&mut self, slot: usize, values: ArrayRef) {
        self.kept_bytes += size_bytes(&values);
        self.kept.insert(slot, values);
    }

    pub fn release(&mut self, slot: usize) {
        self.kept_bytes -= self.kept.remove(&slot).as_ref().map_or(0, size_bytes);
    }

    /// Keeps the live rows for which `mask` is set.
    pub fn narrow(&mut self, mask: BooleanBuffer) -> Result<()> {
        let left = mask.count_set_bits();
        if left == 0 {
            self.take_survivors()?;
        } else if left < mask.len() {
            let mut picks = Vec::with_capacity(left);
            match &self.picks {
                None => picks.extend(mask.set_indices_u32()),
                Some(old) => picks.extend(mask.set_indices().map(|at| old[at])),
            }
            self.picks = Some(picks);
            if !self.kept.is_empty() {
                let filter = FilterBuilder::new(&BooleanArray::from(mask)).build();
                for array in self.kept.values_mut() {
                    *array = filter.filter(array)?;
                }
                self.kept_bytes = self.kept.values().map(size_bytes).sum();
            }
        }
        self.book_memory()
    }

    /// Empties the block and frees its memory. Gives the rows that were alive.
    pub fn take_survivors(&mut self) -> Result<Survivors> {
        let picks = self.picks.replace(Vec::new());
        self.kept.clear();
        self.kept_bytes = 0;
        self.book_memory()?;
        Ok(Survivors { rows: self.rows.clone(), picks })
    }

    /// Counts what the block holds against the scan's memory cap.
    pub fn book_memory(&mut self) -> Result<()> {
        let picks_bytes = self.picks.as_ref().map_or(0, |picks| size_of_val(&picks[..]));
        self.memory.resize(picks_bytes + self.kept_bytes)
    }
}

/// A dictionary is shared by all blocks, and counted where it is loaded.
fn size_bytes(array: &ArrayRef) -> usize {
    match array.as_any_dictionary_opt() {
        Some(dictionary) => dictionary.keys().get_buffer_memory_size(),
        None => array.get_buffer_memory_size(),
    }
}

pub(super) fn alive(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::alive).sum()
}

/// What reading `blocks` needs of their stripe.
pub(super) fn wanted(stripe: &Stripe, blocks: &[Block]) -> Wanted {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for group in blocks.iter().map(|block| block.rows.start / stripe.stride) {
        match groups.last_mut() {
            Some(run) if group <= run.end => run.end = group + 1,
            _ => groups.push(group..group + 1),
        }
    }
    Wanted { groups, rows: alive(blocks) }
}

/// How many of the first `blocks` fit in `rows` rows; at least one, if there is one.
pub(super) fn fitting(blocks: &[Block], rows: usize) -> usize {
    let mut total = 0;
    for (count, block) in blocks.iter().enumerate() {
        total += block.alive();
        if total > rows {
            return count.max(1);
        }
    }
    blocks.len()
}

/// The values of a slot that the filter has read, in all of `blocks`.
pub(super) fn kept_values(blocks: &[Block], slot: usize) -> Result<ArrayRef> {
    let missing = || Error::new(crate::ErrorKind::Internal, "a filter column was not kept");
    let arrays = blocks
        .iter()
        .map(|block| plain(block.values(slot).ok_or_else(missing)?))
        .collect::<Result<Vec<_>>>()?;
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

pub(super) fn batch(projection: &Projection, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(projection.schema.clone(), arrays, &options)?)
}
