//! The rows of a stripe that are still alive, in pieces no larger than a row group.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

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
        reader::{Allowance, entry_bytes, plain},
    },
    storage::{Meter, Reservation},
};

/// Smaller batches are cut from pieces of this many rows.
const MIN_BLOCK_ROWS: usize = 1024;
const MAX_BLOCK_ROWS: usize = 1 << 20;

/// Only a damaged row count can ask for more blocks than this.
const MAX_BLOCKS: usize = 1 << 21;

pub(super) struct Block {
    /// Rows of the stripe, all in one row group.
    pub rows: Range<usize>,
    alive: Alive,
    /// What the values of those rows take, if the mean row's size has proved wrong.
    measured_bytes: usize,
    /// Slots that the filter has read and that are needed again, with their values in those rows.
    kept: BTreeMap<usize, ArrayRef>,
    kept_bytes: usize,
    /// The dictionaries that the kept values refer to.
    dictionaries: Option<Arc<[Reservation]>>,
    memory: Reservation,
    booked_bytes: usize,
    holdings: Arc<Holdings>,
}

/// What all the blocks of a stripe hold.
struct Holdings {
    bytes: AtomicUsize,
    max_bytes: usize,
    meter: Arc<Meter>,
}

/// Which rows of a block are alive.
enum Alive {
    All,
    /// Their offsets, as readers take them.
    Listed(Vec<u32>),
    /// A bit for each row, where the offsets would take too much memory.
    Packed {
        mask: BooleanBuffer,
        count: usize,
    },
}

impl FileScan {
    /// The most rows to build into one array.
    pub(super) fn piece_rows(&self) -> usize {
        let by_size = self.query.window_bytes() / self.row_bytes();
        self.query.options.batch_rows.clamp(MIN_BLOCK_ROWS, MAX_BLOCK_ROWS).min(by_size).max(1)
    }
}

impl Block {
    fn new(rows: Range<usize>, holdings: &Arc<Holdings>) -> Result<Self> {
        Ok(Self {
            rows,
            alive: Alive::All,
            measured_bytes: 0,
            kept: BTreeMap::new(),
            kept_bytes: 0,
            dictionaries: None,
            memory: holdings.meter.reserve(0)?,
            booked_bytes: 0,
            holdings: holdings.clone(),
        })
    }

    /// The rows of `groups` that the file's task asks for.
    pub fn of_groups(job: &StripeJob, stripe: &Stripe, groups: &[usize]) -> Result<Vec<Self>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let most_rows = job.file.piece_rows().max(stripe.rows / MAX_BLOCKS);
        let (max_bytes, meter) = (job.file.query.kept_bytes(), stripe.storage.meter.clone());
        let holdings = Arc::new(Holdings { bytes: 0.into(), max_bytes, meter });
        let mut blocks = Vec::new();
        for &group in groups {
            let rows = stripe.rows_of_group(group);
            let block_rows = rows.len().div_ceil(rows.len().div_ceil(most_rows));
            for start in rows.clone().step_by(block_rows) {
                let mut block = Self::new(start..rows.end.min(start + block_rows), &holdings)?;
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

    /// The rows at `offsets` as a block without kept values. `mask` is this block's.
    pub fn part(&self, offsets: Range<usize>, mask: &BooleanBuffer, measured_bytes: usize) -> Result<Self> {
        let rows = self.rows.start + offsets.start..self.rows.start + offsets.end;
        let mut part = Self::new(rows, &self.holdings)?;
        part.measured_bytes = measured_bytes;
        part.narrow(mask.slice(offsets.start, offsets.len()))?;
        Ok(part)
    }

    pub fn alive(&self) -> usize {
        match &self.alive {
            Alive::All => self.rows.len(),
            Alive::Listed(picks) => picks.len(),
            Alive::Packed { count, .. } => *count,
        }
    }

    /// The offsets of the live rows; `None` if all are.
    pub fn picks(&self) -> Option<Cow<'_, [u32]>> {
        match &self.alive {
            Alive::All => None,
            Alive::Listed(picks) => Some(picks.into()),
            Alive::Packed { mask, .. } => Some(mask.set_indices_u32().collect()),
        }
    }

    /// For each row, whether it is alive.
    pub fn mask(&self) -> BooleanBuffer {
        match &self.alive {
            Alive::All => BooleanBuffer::new_set(self.rows.len()),
            Alive::Listed(picks) => {
                let mut words = vec![0u64; self.rows.len().div_ceil(64)];
                picks.iter().for_each(|pick| words[*pick as usize / 64] |= 1 << (pick % 64));
                BooleanBuffer::new(words.into(), 0, self.rows.len())
            }
            Alive::Packed { mask, .. } => mask.clone(),
        }
    }

    /// Roughly what the values of the live rows will take.
    pub fn built_bytes(&self, file: &FileScan) -> usize {
        self.alive().saturating_mul(file.row_bytes()).max(self.measured_bytes)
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

    /// Keeps the `memory` of dictionaries booked for as long as the block has values that refer to one.
    pub fn hold_dictionaries(&mut self, memory: &Arc<[Reservation]>) {
        if self.kept.values().any(|values| values.as_any_dictionary_opt().is_some()) {
            self.dictionaries = Some(memory.clone());
        }
    }

    /// Keeps the live rows for which `mask` is set.
    pub fn narrow(&mut self, mask: BooleanBuffer) -> Result<()> {
        let left = mask.count_set_bits();
        if left == 0 {
            self.take_survivors();
        } else if left < mask.len() {
            let mut picks = Vec::with_capacity(left);
            match self.picks() {
                None => picks.extend(mask.set_indices_u32()),
                Some(old) => picks.extend(mask.set_indices().map(|at| old[at])),
            }
            self.alive = Alive::Listed(picks);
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
    pub fn take_survivors(&mut self) -> Survivors {
        let picks = match std::mem::replace(&mut self.alive, Alive::Listed(Vec::new())) {
            Alive::All => None,
            Alive::Listed(picks) => Some(picks),
            Alive::Packed { mask, .. } => Some(mask.set_indices_u32().collect()),
        };
        self.shed();
        Survivors { rows: self.rows.clone(), picks }
    }

    /// Counts what the block holds, and sheds it if the stripe or the scan then holds too much.
    pub fn book_memory(&mut self) -> Result<()> {
        let has_room = self.holdings.change(self.booked_bytes, self.held_bytes());
        self.booked_bytes = self.held_bytes();
        if !has_room || self.memory.resize(self.booked_bytes).is_err() {
            self.shed();
            self.memory.resize(self.booked_bytes)?;
        }
        Ok(())
    }

    /// Frees the kept values, which can be read again, and packs the offsets of the live rows.
    pub fn shed(&mut self) {
        (self.kept, self.kept_bytes, self.dictionaries) = (BTreeMap::new(), 0, None);
        if matches!(&self.alive, Alive::Listed(picks) if size_of_val(&picks[..]) > self.rows.len() / 8) {
            self.alive = Alive::Packed { mask: self.mask(), count: self.alive() };
        }
        self.holdings.change(self.booked_bytes, self.held_bytes());
        self.booked_bytes = self.held_bytes();
        // Giving memory back fails only while others hold too much, which is theirs to report.
        let _ = self.memory.resize(self.booked_bytes);
    }

    fn held_bytes(&self) -> usize {
        self.kept_bytes
            + match &self.alive {
                Alive::All => 0,
                Alive::Listed(picks) => size_of_val(&picks[..]),
                Alive::Packed { mask, .. } => mask.len() / 8,
            }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.holdings.change(self.booked_bytes, 0);
    }
}

impl Holdings {
    /// Whether the total is within its limit, once a block's part has gone from `old_bytes` to `new_bytes`.
    fn change(&self, old_bytes: usize, new_bytes: usize) -> bool {
        let change = new_bytes.wrapping_sub(old_bytes);
        self.bytes.fetch_add(change, Relaxed).wrapping_add(change) <= self.max_bytes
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
    count_within(blocks, rows, Block::alive)
}

/// How many of the first `blocks` fit in a window; at least one, if there is one.
pub(super) fn fitting_window(file: &FileScan, blocks: &[Block]) -> usize {
    count_within(blocks, file.query.window_bytes(), |block| block.built_bytes(file))
}

fn count_within(blocks: &[Block], limit: usize, amount: impl Fn(&Block) -> usize) -> usize {
    let mut total = 0;
    for (count, block) in blocks.iter().enumerate() {
        total = amount(block).saturating_add(total);
        if total > limit {
            return count.max(1);
        }
    }
    blocks.len()
}

pub(super) fn kept_by_all(blocks: &[Block], slot: usize) -> bool {
    blocks.iter().all(|block| block.values(slot).is_some())
}

/// What `array` takes once any dictionary keys in it are looked up.
pub(super) fn plain_bytes(array: &ArrayRef) -> usize {
    entry_bytes(array).unwrap_or_else(|| array.to_data().get_slice_memory_size().unwrap_or(0))
}

/// The values of a slot that the filter has read, in all of `blocks`.
pub(super) fn kept_values(blocks: &[Block], slot: usize, allowance: &Allowance) -> Result<ArrayRef> {
    let missing = || Error::new(crate::ErrorKind::Internal, "a filter column was not kept");
    let kept =
        blocks.iter().map(|block| block.values(slot).ok_or_else(missing)).collect::<Result<Vec<_>>>()?;
    allowance.take_values(kept.iter().copied().map(plain_bytes).sum())?;
    let arrays = kept.into_iter().map(plain).collect::<Result<Vec<_>>>()?;
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

pub(super) fn batch(projection: &Projection, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(projection.schema.clone(), arrays, &options)?)
}
