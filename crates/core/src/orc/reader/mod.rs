//! Column readers: from a stripe's streams to Arrow arrays of the wanted rows.
//!
//! A reader gathers only values that are present, densely. Nulls, its own and those of the structs
//! around it, are spread in once, when a batch is finished.

mod allowance;
mod build;
mod clock;
mod cursor;
mod decimal;
mod dictionary;
mod disk_dictionary;
mod nested;
mod nulls;
mod primitive;
mod shape;
mod sizer;
mod strings;
mod timestamp;

use std::sync::Arc;

pub(crate) use allowance::Allowance;
use arrow::{array::ArrayRef, buffer::NullBuffer};
pub(crate) use cursor::{Cursor, CursorSource};
pub(crate) use dictionary::{entry_bytes, plain, read_dictionary};
pub(crate) use shape::{Origin, Shape, ShapeOptions, Slot};
pub(crate) use sizer::{Sizer, fixed_bytes};

use crate::{
    Result,
    orc::encoding::{Mark, Rows},
};

/// The values of one column, apart from its nulls.
trait ValueReader: Send {
    fn seek(&mut self, group: usize);

    /// Adds the kept ones of the next values to the batch.
    fn read(&mut self, rows: Rows) -> Result<()>;

    /// Ends the batch: `len` rows, with one value read for each that `nulls` leaves valid.
    fn finish(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

/// A decoder, and where each row group starts in its stream.
struct Marked<D> {
    decoder: D,
    marks: Arc<[Mark]>,
}

impl<D> Marked<D> {
    fn seek(&mut self, group: usize, seek: impl FnOnce(&mut D, Mark)) {
        if let Some(mark) = self.marks.get(group) {
            seek(&mut self.decoder, *mark);
        }
    }
}

/// Takes a finished batch's values, and leaves room for a next one of the same size, unless that is large.
fn take_batch<T>(values: &mut Vec<T>) -> Vec<T> {
    let is_usual = values.len() > 1024 && size_of_val(&values[..]) <= 2 << 20;
    let room = if is_usual { values.len() + values.len() / 16 } else { 0 };
    std::mem::replace(values, Vec::with_capacity(room))
}
