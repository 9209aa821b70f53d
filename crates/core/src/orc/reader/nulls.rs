//! The PRESENT stream, and the spreading of dense values over rows with nulls.

use arrow::{
    array::{ArrayRef, BooleanBufferBuilder},
    buffer::{BooleanBuffer, NullBuffer},
};

use super::{Marked, ValueReader, take_batch};
use crate::{
    Result,
    orc::encoding::{BitDecoder, Rows},
};

/// A column's values together with its nulls.
pub(super) struct ColumnReader {
    present: Option<Marked<BitDecoder>>,
    valid: BooleanBufferBuilder,
    value_picks: Vec<u32>,
    values: Box<dyn ValueReader>,
    /// For messages.
    name: String,
}

impl ColumnReader {
    pub fn new(name: String, present: Option<Marked<BitDecoder>>, values: Box<dyn ValueReader>) -> Self {
        Self { present, valid: BooleanBufferBuilder::new(0), value_picks: Vec::new(), values, name }
    }

    pub fn seek(&mut self, group: usize) {
        if let Some(present) = &mut self.present {
            present.seek(group, BitDecoder::seek);
        }
        self.values.seek(group);
    }

    pub fn read(&mut self, rows: Rows) -> Result<()> {
        self.read_values(rows).map_err(|error| error.in_column(&self.name))
    }

    fn read_values(&mut self, rows: Rows) -> Result<()> {
        let Some(present) = &mut self.present else { return self.values.read(rows) };
        let bits = present.decoder.read(rows.count).map_err(|error| error.at("PRESENT stream"))?;
        bits.append_to(rows, &mut self.valid);
        let count = bits.count_ones();
        match rows.picks {
            _ if count == 0 => Ok(()),
            Some(picks) if count < rows.count => {
                bits.rank(picks, &mut self.value_picks);
                self.values.read(Rows { count, picks: Some(&self.value_picks) })
            }
            picks => self.values.read(Rows { count, picks }),
        }
    }

    /// Ends the batch: `len` rows, of which this reader was asked for those that `outer` leaves valid.
    pub fn finish(&mut self, len: usize, outer: Option<&NullBuffer>) -> Result<ArrayRef> {
        let stored = self.present.is_some().then(|| NullBuffer::new(self.valid.finish()));
        let nulls = match (stored.filter(|nulls| nulls.null_count() > 0), outer) {
            (Some(stored), Some(outer)) => Some(NullBuffer::new(spread_bits(stored.inner(), outer))),
            (Some(stored), None) => Some(stored),
            (None, outer) => outer.cloned(),
        };
        self.values.finish(len, nulls).map_err(|error| error.in_column(&self.name))
    }
}

/// Takes the batch's `dense` values, one for each valid row, and gives one for each row.
pub(super) fn spread<T: Copy + Default>(dense: &mut Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return take_batch(dense) };
    let mut all = vec![T::default(); nulls.len()];
    let mut rest = &dense[..];
    for (rows, mut word) in all.chunks_mut(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        let (values, later) = rest.split_at(word.count_ones() as usize);
        rest = later;
        if values.len() == rows.len() {
            rows.copy_from_slice(values);
            continue;
        }
        for value in values {
            rows[word.trailing_zeros() as usize] = *value;
            word &= word - 1;
        }
    }
    dense.clear();
    all
}

/// [`spread`] for bits.
pub(super) fn spread_bits(dense: &BooleanBuffer, nulls: &NullBuffer) -> BooleanBuffer {
    let mut words = vec![0u64; nulls.len().div_ceil(64)];
    for (row, bit) in nulls.valid_indices().zip(dense) {
        words[row / 64] |= u64::from(bit) << (row % 64);
    }
    BooleanBuffer::new(words.into(), 0, nulls.len())
}
