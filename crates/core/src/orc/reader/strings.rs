//! Strings and binary values that are stored one after another.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, BinaryArray, StringArray},
    buffer::{NullBuffer, OffsetBuffer},
};

use super::{Allowance, Marked, ValueReader, take_batch};
use crate::{
    Error, Result,
    orc::{
        compression::Stream,
        encoding::{IntegerDecoder, Rows, append},
    },
};

/// Shorter values are copied as this many bytes, which takes no branch on their length.
pub(super) const COPY_BYTES: usize = 32;

/// Lengths may be damaged, so memory past this is taken only as bytes arrive.
pub(super) const MAX_RESERVED_BYTES: usize = 64 << 20;

/// What the stored bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StringKind {
    pub text: bool,
    /// A `CHAR(n)`, whose trailing spaces are not part of the value.
    pub padded: bool,
}

pub(super) fn sum(lengths: &[i32]) -> usize {
    lengths.iter().map(|length| length.cast_unsigned() as usize).sum()
}

/// The sum of `lengths`, if one Arrow array can hold as much.
pub(super) fn total_length(lengths: &[i32]) -> Result<usize> {
    within_array(sum(lengths))
}

/// [`total_length`] of some strings that are about to be copied, if `allowance` has room for them.
pub(super) fn take_room(lengths: &[i32], allowance: &Allowance) -> Result<usize> {
    let total = sum(lengths);
    allowance.take_values(total)?;
    within_array(total)
}

fn within_array(total: usize) -> Result<usize> {
    if i32::try_from(total).is_err() {
        return Err(Error::limit(
            "a batch would hold more than 2^31 bytes or elements; read fewer rows a batch",
        ));
    }
    Ok(total)
}

/// Where each of some values starts when they lie end to end, and where the last one ends.
pub(super) struct Offsets {
    /// They have wrapped if `total` is too large for an array.
    starts: Vec<i32>,
    total: usize,
}

impl Offsets {
    #[inline]
    pub fn of(lengths: impl ExactSizeIterator<Item = i32>) -> Self {
        let (mut starts, mut total, mut end) = (Vec::with_capacity(lengths.len() + 1), 0, 0i32);
        starts.push(0);
        let next_end = |length: i32| {
            total += length.cast_unsigned() as usize;
            end = end.wrapping_add(length);
            end
        };
        append(&mut starts, lengths.map(next_end));
        Self { starts, total }
    }

    /// Takes the batch's `lengths`.
    pub fn take(lengths: &mut Vec<i32>) -> Self {
        let offsets = Self::of(lengths.iter().copied());
        lengths.clear();
        offsets
    }

    pub fn starts(&self) -> &[i32] {
        &self.starts
    }

    /// The size of the values, which are about to be copied, if `allowance` has room for them.
    pub fn take_room(&self, allowance: &Allowance) -> Result<usize> {
        allowance.take_values(self.total)?;
        within_array(self.total)
    }

    /// The offsets of all rows, given a value for each that `nulls` leaves valid.
    pub fn into_buffer(self, nulls: Option<&NullBuffer>) -> Result<OffsetBuffer<i32>> {
        within_array(self.total)?;
        let offsets = match nulls {
            None => self.starts,
            Some(nulls) => repeat_at_nulls(&self.starts, nulls),
        };
        // SAFETY: the offsets start at zero and never fall, as no length is negative or overflows the sum.
        Ok(unsafe { OffsetBuffer::new_unchecked(offsets.into()) })
    }
}

fn repeat_at_nulls(starts: &[i32], nulls: &NullBuffer) -> Vec<i32> {
    let (mut offsets, mut values) = (Vec::with_capacity(nulls.len() + 1), 0);
    offsets.push(0);
    for (first, mut word) in (0..nulls.len()).step_by(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        let next_end = |_| {
            values += usize::from(word & 1 == 1);
            word >>= 1;
            starts[values]
        };
        append(&mut offsets, (first..nulls.len().min(first + 64)).map(next_end));
    }
    offsets
}

/// `offsets` cut `bytes` into the values of the valid rows. `ascii` says that the bytes are known to be.
pub(super) fn byte_array(
    offsets: Offsets,
    bytes: Vec<u8>,
    nulls: Option<NullBuffer>,
    text: bool,
    ascii: bool,
) -> Result<ArrayRef> {
    let array = BinaryArray::try_new(offsets.into_buffer(nulls.as_ref())?, bytes.into(), nulls)?;
    if !text {
        return Ok(Arc::new(array));
    }
    if ascii || array.value_data().is_ascii() {
        let (offsets, bytes, nulls) = array.into_parts();
        // SAFETY: the parts are those of a checked array, and ASCII is UTF-8 wherever it is cut.
        return Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }));
    }
    let invalid = |_| Error::corrupt("a string is not UTF-8; a schema that says `binary` reads its bytes");
    Ok(Arc::new(StringArray::try_from_binary(array).map_err(invalid)?))
}

/// Drops the trailing spaces of the values that `lengths` cuts from the end of `bytes`.
pub(super) fn trim_padding(lengths: &mut [i32], bytes: &mut Vec<u8>) -> Result<()> {
    let mut from = bytes.len() - total_length(lengths)?;
    let mut to = from;
    for length in lengths {
        let stored = length.unsigned_abs() as usize;
        let kept =
            bytes[from..from + stored].iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        bytes.copy_within(from..from + kept, to);
        *length = i32::try_from(kept).unwrap_or(*length);
        (from, to) = (from + stored, to + kept);
    }
    bytes.truncate(to);
    Ok(())
}

pub(super) struct DirectStrings {
    pub data: Marked<Stream>,
    pub stored_lengths: Marked<IntegerDecoder<i32>>,
    pub content: StringKind,
    pub allowance: Arc<Allowance>,
    pub lengths: Vec<i32>,
    pub bytes: Vec<u8>,
    pub scratch: Vec<i32>,
    pub starts: Vec<usize>,
}

impl ValueReader for DirectStrings {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, |stream, mark| stream.seek(mark.position));
        self.stored_lengths.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.scratch.clear();
        let all = Rows::all(rows.count);
        self.stored_lengths.decoder.read(all, &mut self.scratch).map_err(|e| e.at("LENGTH stream"))?;
        let first = self.lengths.len();
        rows.gather(&self.scratch, &mut self.lengths);
        let size = take_room(&self.lengths[first..], &self.allowance)?;
        self.bytes.reserve(size.min(MAX_RESERVED_BYTES) + COPY_BYTES);
        match rows.picks {
            None => self.data.decoder.read_pieces(size, 1, |piece| self.bytes.extend_from_slice(piece)),
            Some(picks) => self.copy_picked(picks),
        }
        .map_err(|error| error.at("DATA stream"))
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        if self.content.padded {
            trim_padding(&mut self.lengths, &mut self.bytes)?;
        }
        byte_array(
            Offsets::take(&mut self.lengths),
            take_batch(&mut self.bytes),
            nulls,
            self.content.text,
            false,
        )
    }
}

impl DirectStrings {
    fn copy_picked(&mut self, picks: &[u32]) -> Result<()> {
        let (stream, bytes, lengths) = (&mut self.data.decoder, &mut self.bytes, &self.scratch[..]);
        let size = |length: &i32| length.cast_unsigned() as usize;
        // Summing each gap is quicker while gaps are long; otherwise sum all once.
        let dense = picks.len() * 32 > lengths.len();
        self.starts.clear();
        if dense {
            let mut end = 0;
            self.starts.push(0);
            self.starts.extend(lengths.iter().map(|length| {
                end += size(length);
                end
            }));
        }
        let between = |from: usize, to: usize| {
            if dense { self.starts[to] - self.starts[from] } else { lengths[from..to].iter().map(size).sum() }
        };
        let mut row = 0;
        for &pick in picks {
            stream.skip(between(row, pick as usize));
            let length = size(&lengths[pick as usize]);
            if (1..=COPY_BYTES).contains(&length) {
                let end = bytes.len() + length;
                bytes.extend_from_slice(&stream.window(length)?[..COPY_BYTES]);
                bytes.truncate(end);
                stream.skip(length);
            } else {
                stream.read_pieces(length, 1, |piece| bytes.extend_from_slice(piece))?;
            }
            row = pick as usize + 1;
        }
        stream.skip(between(row, lengths.len()));
        Ok(())
    }
}
