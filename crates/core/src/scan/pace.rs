//! How much of a stripe is read at once, and how that becomes less when memory runs short.
//!
//! Reading starts from the file's mean row, which costs nothing and nearly always holds. A step that
//! fails for lack of room is tried again at a slower pace, which lasts for the rest of the stripe.

use std::sync::Arc;

use super::{block::Block, file_scan::FileScan, query::Query};
use crate::{
    Error, ErrorKind, Result,
    orc::{
        format::Stripe,
        reader::{Allowance, Sizer, fixed_bytes},
    },
};

/// The most that a stripe keeps of the columns that its filter has read.
const KEPT_BYTES: usize = 128 << 20;

/// Rows that no block asks for are measured this many at a time.
const SKIP_ROWS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Pace {
    /// The blocks are cut by the true sizes of their rows.
    is_measured: bool,
    thrift: Thrift,
}

/// What has been given up to stay under the cap. Each includes the one before.
#[derive(Clone, Copy, Default, PartialEq)]
enum Thrift {
    #[default]
    Nothing,
    /// The filter's columns are read again, and only small dictionaries stay in memory.
    KeptValues,
    /// A few columns are open at a time, and for one window only.
    OpenColumns,
}

impl Query {
    /// One thread's part of the cap.
    fn thread_bytes(&self) -> usize {
        self.options.memory_bytes.map_or(usize::MAX, |cap| cap / self.options.threads)
    }

    /// What the blocks of a stripe may hold.
    pub(super) fn kept_bytes(&self) -> usize {
        KEPT_BYTES.min(self.thread_bytes() / 4)
    }
}

impl Pace {
    /// Whether nothing has been given up yet.
    pub fn is_full(&self) -> bool {
        !self.is_measured && self.thrift == Thrift::Nothing
    }

    pub fn is_measured(&self) -> bool {
        self.is_measured
    }

    /// What the dictionaries of a stripe may hold in memory.
    pub fn dictionary_bytes(&self, query: &Query) -> usize {
        query.thread_bytes() / if self.thrift == Thrift::Nothing { 2 } else { 8 }
    }

    /// What the strings and list elements of a window may take. The margin spares rows that are
    /// somewhat above the mean from being measured.
    pub fn value_bytes(&self, query: &Query) -> usize {
        if self.is_measured { usize::MAX } else { 2 * query.window_bytes() }
    }

    /// `slots` in groups whose compression blocks fit together; `None` while all can stay open.
    pub fn column_groups(
        &self,
        file: &FileScan,
        stripe: &Stripe,
        slots: &[usize],
    ) -> Option<Vec<Vec<usize>>> {
        (self.thrift == Thrift::OpenColumns).then(|| column_groups(file, stripe, slots))
    }

    /// Makes ready to try again, after an attempt at `blocks` has failed with `error` and dropped its cursors.
    /// Gives the error back if nothing can be given up that might help.
    pub fn slow_down(&mut self, error: Error, attempt: &Attempt, blocks: &mut Vec<Block>) -> Result<()> {
        let Attempt { file, stripe, slots, allowances } = *attempt;
        if error.kind() != ErrorKind::LimitExceeded {
            return Err(error);
        }
        if !self.is_measured && allowances.iter().any(|allowance| allowance.has_overflowed()) {
            self.is_measured = true;
            blocks.iter_mut().for_each(Block::shed);
            *blocks = cut_by_size(file, stripe, slots, blocks)?;
            return Ok(());
        }
        self.thrift = match self.thrift {
            _ if file.query.options.memory_bytes.is_none() => return Err(error),
            Thrift::Nothing => Thrift::KeptValues,
            Thrift::KeptValues if column_groups(file, stripe, slots).len() > 1 => Thrift::OpenColumns,
            _ => return Err(error),
        };
        blocks.iter_mut().for_each(Block::shed);
        Ok(())
    }
}

/// A try at reading some slots of a stripe.
pub(super) struct Attempt<'a> {
    pub file: &'a FileScan,
    pub stripe: &'a Stripe,
    pub slots: &'a [usize],
    pub allowances: &'a [Arc<Allowance>],
}

fn column_groups(file: &FileScan, stripe: &Stripe, slots: &[usize]) -> Vec<Vec<usize>> {
    // A column has up to four streams: its nulls, its keys, and its dictionary's lengths and bytes.
    let most_columns = file.query.thread_bytes() / 2 / (4 * stripe.tail.codec.block_bytes).max(1);
    let (mut groups, mut columns) = (Vec::<Vec<usize>>::new(), 0);
    for &slot in slots {
        let of_slot = file.shapes[slot].columns().len();
        columns += of_slot;
        match groups.last_mut() {
            Some(group) if columns <= most_columns => group.push(slot),
            _ => {
                groups.push(vec![slot]);
                columns = of_slot;
            }
        }
    }
    groups
}

/// The live rows of `blocks`, in blocks whose values of `slots` fit a window or are one row's.
fn cut_by_size(file: &FileScan, stripe: &Stripe, slots: &[usize], blocks: &[Block]) -> Result<Vec<Block>> {
    let shapes: Vec<_> = slots.iter().map(|&slot| &file.shapes[slot]).collect();
    let fixed_bytes: usize = shapes.iter().map(|shape| fixed_bytes(shape)).sum();
    let mut sizers = Sizer::open_all(stripe, &shapes, file.query.fetch_bytes())?;
    let mut measure = |rows: usize| {
        stripe.storage.meter.check_cancelled()?;
        let mut sizes = vec![fixed_bytes; rows];
        sizers.iter_mut().try_for_each(|sizer| sizer.add_next(&mut sizes)).map(|()| sizes)
    };
    let (mut cut, mut next_row) = (Vec::new(), 0);
    for block in blocks {
        while next_row < block.rows.start {
            next_row += measure(SKIP_ROWS.min(block.rows.start - next_row))?.len();
        }
        cut_block(&file.query, block, &measure(block.rows.len())?, &mut cut)?;
        next_row = block.rows.end;
    }
    Ok(cut)
}

/// `sizes` has one for each row of `block`, alive or not.
fn cut_block(query: &Query, block: &Block, sizes: &[usize], cut: &mut Vec<Block>) -> Result<()> {
    let (alive, window_bytes) = (block.mask(), query.window_bytes());
    let (mut start, mut part_bytes) = (0, 0);
    for offset in alive.set_indices() {
        check_row(query, block.rows.start + offset, sizes[offset])?;
        if part_bytes > 0 && part_bytes + sizes[offset] > window_bytes {
            cut.push(block.part(start..offset, &alive, part_bytes)?);
            (start, part_bytes) = (offset, 0);
        }
        part_bytes += sizes[offset];
    }
    cut.push(block.part(start..sizes.len(), &alive, part_bytes)?);
    Ok(())
}

fn check_row(query: &Query, row: usize, size_bytes: usize) -> Result<()> {
    match query.options.memory_bytes.map(|cap| cap.max(query.options.shared_memory_bytes)) {
        Some(cap) if size_bytes > cap => Err(Error::limit(format!(
            "row {row} takes {size_bytes} bytes, more than the scan's memory cap of {cap}; \
             raise the cap or read fewer columns"
        ))),
        _ => Ok(()),
    }
}
