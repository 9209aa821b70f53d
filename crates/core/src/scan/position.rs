//! Where in their files a scan's rows are.

use std::{iter, ops::Range, sync::Arc};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

/// A row among those of a scan's tasks. Positions are in the order of the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Position {
    /// The number of the task, from 0.
    pub task: usize,
    /// The number of the row in the task's file, from 0.
    pub row: u64,
}

/// The rows of a block that passed.
pub(super) struct Survivors {
    /// Rows of the stripe.
    pub rows: Range<usize>,
    /// The offsets of those that passed; `None` if all did.
    pub picks: Option<Vec<u32>>,
}

impl Survivors {
    fn len(&self) -> usize {
        self.picks.as_ref().map_or(self.rows.len(), Vec::len)
    }

    /// The row of the stripe that is survivor number `at`.
    fn row(&self, at: usize) -> usize {
        self.rows.start + self.picks.as_ref().map_or(at, |picks| picks[at] as usize)
    }
}

/// Where the rows of a batch come from.
pub(super) struct Sources {
    pub stripe_start: Position,
    pub blocks: Vec<Survivors>,
}

impl Sources {
    /// The position of each row in its file.
    pub fn row_numbers(&self) -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(self.rows().map(u64::cast_signed)))
    }

    fn rows(&self) -> impl Iterator<Item = u64> {
        let rows = self.blocks.iter().flat_map(|block| (0..block.len()).map(|at| block.row(at)));
        rows.map(|row| self.in_file(row))
    }

    /// The position that follows the batch's row number `at`.
    fn after(&self, mut at: usize) -> Position {
        for block in &self.blocks {
            if at < block.len() {
                return Position { row: self.in_file(block.row(at)) + 1, ..self.stripe_start };
            }
            at -= block.len();
        }
        self.stripe_start
    }

    fn in_file(&self, row_of_stripe: usize) -> u64 {
        self.stripe_start.row + row_of_stripe as u64
    }
}

/// A batch of the result, which the caller may take in several slices.
pub(super) struct Rows {
    batch: RecordBatch,
    sources: Sources,
    taken: usize,
}

impl Rows {
    pub fn new(batch: RecordBatch, sources: Sources) -> Self {
        Self { batch, sources, taken: 0 }
    }

    /// All the rows, taken or not.
    pub fn batch(&self) -> &RecordBatch {
        &self.batch
    }

    /// Where each of them is.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.sources.rows().map(|row| Position { row, ..self.sources.stripe_start })
    }

    pub fn remaining(&self) -> usize {
        self.batch.num_rows() - self.taken
    }

    /// The position that follows the last row.
    pub fn end(&self) -> Position {
        self.sources.after(self.batch.num_rows() - 1)
    }

    /// The memory that the values and their positions hold.
    pub fn size_bytes(&self) -> usize {
        self.batch.get_array_memory_size() + self.batch.num_rows() * size_of::<u32>()
    }

    /// The next rows, at most `most` and at least one, and the position that follows them.
    pub fn take(&mut self, most: usize) -> (RecordBatch, Position) {
        let slice = self.batch.slice(self.taken, most.min(self.remaining()));
        self.taken += slice.num_rows();
        (slice, self.sources.after(self.taken - 1))
    }
}

/// `path`, `rows` times.
pub(super) fn file_column(path: &str, rows: usize) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(iter::repeat_n(path, rows)))
}
