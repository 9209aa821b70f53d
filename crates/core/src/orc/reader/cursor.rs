//! A column reader that moves forward through a stripe, by seeking where it can.

use std::{ops::Range, sync::Arc};

use arrow::array::ArrayRef;

use super::{Allowance, Shape, build::Builder, nulls::ColumnReader};
use crate::{
    Result,
    orc::{
        encoding::Rows,
        format::{ColumnStreams, Stripe},
    },
};

/// Skipping decodes lengths and nulls, so it goes in pieces that keep their buffers small.
const SKIP_ROWS: usize = 1 << 14;

/// What a [`Cursor`] reads.
#[derive(Clone, Copy)]
pub(crate) struct CursorSource<'a> {
    pub shape: &'a Shape,
    pub streams: &'a ColumnStreams,
    /// The column's dictionary, to get dictionary arrays that share it.
    pub entries: Option<&'a ArrayRef>,
    pub allowance: &'a Arc<Allowance>,
}

pub(crate) struct Cursor {
    reader: ColumnReader,
    /// The rows of a row group, if the reader can seek.
    stride: Option<usize>,
    next_row: usize,
    batch_rows: usize,
}

impl Cursor {
    pub fn new(stripe: &Stripe, source: CursorSource) -> Result<Self> {
        let CursorSource { shape, streams, entries, allowance } = source;
        let reader = Builder { stripe, streams, entries, allowance }.reader(shape)?;
        Ok(Self { reader, stride: streams.seekable.then_some(stripe.stride), next_row: 0, batch_rows: 0 })
    }

    /// Adds to the batch the stripe's `rows`, or those at the offsets `picks` in them. They must
    /// come after all rows read so far.
    pub fn read(&mut self, rows: Range<usize>, picks: Option<&[u32]>) -> Result<()> {
        if let Some(stride) = self.stride {
            let group = rows.start / stride;
            // The end of the group before is nearer than a mark, which may point back into a run
            // that is already read; but that group's rest may lie in chunks that nobody needs.
            if group * stride > self.next_row + (stride / 8).min(512) {
                self.reader.seek(group);
                self.next_row = group * stride;
            }
        }
        while self.next_row < rows.start {
            let count = SKIP_ROWS.min(rows.start - self.next_row);
            self.reader.read(Rows::skip(count))?;
            self.next_row += count;
        }
        let count = picks.map_or(rows.len(), |picks| picks.last().map_or(0, |&last| last as usize + 1));
        let rows = Rows { count, picks };
        self.reader.read(rows)?;
        self.next_row += count;
        self.batch_rows += rows.kept();
        Ok(())
    }

    pub fn finish(&mut self) -> Result<ArrayRef> {
        self.reader.finish(std::mem::take(&mut self.batch_rows), None)
    }
}
