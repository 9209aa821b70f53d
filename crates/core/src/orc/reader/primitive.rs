//! Booleans, integers, dates and floats.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, BooleanArray, BooleanBufferBuilder, Int8Array, PrimitiveArray},
    buffer::NullBuffer,
    datatypes::ArrowPrimitiveType,
};

use super::{
    Marked, ValueReader,
    nulls::{spread, spread_bits},
};
use crate::{
    Result,
    orc::{
        compression::Stream,
        encoding::{BitDecoder, ByteDecoder, IntegerDecoder, Lane, Rows},
    },
};

pub(super) fn array_of<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(PrimitiveArray::<T>::try_new(values.into(), nulls)?))
}

pub(super) struct Booleans {
    pub data: Marked<BitDecoder>,
    pub values: BooleanBufferBuilder,
}

impl ValueReader for Booleans {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, BitDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.data.decoder.read(rows.count)?.append_to(rows, &mut self.values);
        Ok(())
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let dense = self.values.finish();
        let values = nulls.as_ref().map(|nulls| spread_bits(&dense, nulls)).unwrap_or(dense);
        Ok(Arc::new(BooleanArray::new(values, nulls)))
    }
}

pub(super) struct TinyIntegers {
    pub data: Marked<ByteDecoder>,
    pub scratch: Vec<u8>,
    pub values: Vec<u8>,
}

impl ValueReader for TinyIntegers {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, ByteDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.scratch.clear();
        self.data.decoder.read(rows.count, &mut self.scratch)?;
        rows.gather(&self.scratch, &mut self.values);
        Ok(())
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let values: Vec<_> =
            spread(&mut self.values, nulls.as_ref()).into_iter().map(u8::cast_signed).collect();
        Ok(Arc::new(Int8Array::try_new(values.into(), nulls)?))
    }
}

/// Turns a batch of integers into its array.
pub(super) type Finish<T> = Box<dyn Fn(Vec<T>, Option<NullBuffer>) -> Result<ArrayRef> + Send>;

/// Any column that is one stream of integer runs.
pub(super) struct Integers<T> {
    pub data: Marked<IntegerDecoder<T>>,
    pub values: Vec<T>,
    pub finish: Finish<T>,
}

impl<T: Lane> ValueReader for Integers<T> {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.data.decoder.read(rows, &mut self.values)
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        (self.finish)(spread(&mut self.values, nulls.as_ref()), nulls)
    }
}

/// Floats of `SIZE` bytes.
pub(super) struct Floats<T: ArrowPrimitiveType, F, const SIZE: usize> {
    pub data: Marked<Stream>,
    pub values: Vec<T::Native>,
    pub from_bytes: F,
}

impl<T, F, const SIZE: usize> ValueReader for Floats<T, F, SIZE>
where
    T: ArrowPrimitiveType,
    F: Fn([u8; SIZE]) -> T::Native + Copy + Send,
{
    fn seek(&mut self, group: usize) {
        self.data.seek(group, |stream, mark| stream.seek(mark.position));
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        let (stream, from_bytes) = (&mut self.data.decoder, self.from_bytes);
        let Some(mut picks) = rows.picks else {
            let take = |piece: &[u8]| self.values.extend(piece.as_chunks().0.iter().copied().map(from_bytes));
            return stream.read_pieces(rows.count * SIZE, SIZE, take);
        };
        let mut row = 0;
        while let Some(&first) = picks.first() {
            stream.skip((first as usize - row) * SIZE);
            row = first as usize;
            stream.window(SIZE)?;
            let end = row + stream.available() / SIZE;
            let (inside, later) = picks.split_at(picks.partition_point(|&pick| (pick as usize) < end));
            let stored = stream.window(SIZE)?.as_chunks().0;
            self.values.extend(inside.iter().map(|&pick| from_bytes(stored[pick as usize - row])));
            picks = later;
        }
        stream.skip((rows.count - row) * SIZE);
        Ok(())
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        array_of::<T>(spread(&mut self.values, nulls.as_ref()), nulls)
    }
}
