//! Structs, lists, maps and unions, and the columns that a file does not hold as they are wanted.

use std::sync::Arc;

use arrow::{
    array::{
        Array, ArrayRef, BooleanArray, Int32Array, ListArray, MapArray, StructArray, UnionArray,
        new_null_array,
    },
    buffer::{BooleanBuffer, NullBuffer, OffsetBuffer},
    compute::{CastOptions, cast_with_options, filter, take},
    datatypes::{ArrowNativeType, DataType, FieldRef, Fields, UnionFields},
};

use super::{
    Allowance, Marked, ValueReader,
    nulls::{ColumnReader, spread},
    strings::{Offsets, sum, total_length},
};
use crate::{
    Error, Result,
    orc::encoding::{ByteDecoder, IntegerDecoder, Rows},
};

/// The fields of a struct have rows only where the struct is not null.
pub(super) struct Structs {
    pub fields: Fields,
    pub children: Vec<ColumnReader>,
}

impl ValueReader for Structs {
    fn seek(&mut self, group: usize) {
        self.children.iter_mut().for_each(|child| child.seek(group));
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.read(rows))
    }

    fn finish(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let arrays =
            self.children.iter_mut().map(|child| child.finish(len, nulls.as_ref())).collect::<Result<_>>()?;
        Ok(Arc::new(StructArray::try_new_with_length(self.fields.clone(), arrays, nulls, len)?))
    }
}

/// One field of a struct, in place of the struct.
pub(super) struct Member(pub ColumnReader);

impl ValueReader for Member {
    fn seek(&mut self, group: usize) {
        self.0.seek(group);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.0.read(rows)
    }

    fn finish(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        self.0.finish(len, nulls.as_ref())
    }
}

/// Lists, with one child, and maps, with two.
pub(super) struct Collections {
    pub stored_lengths: Marked<IntegerDecoder<i32>>,
    /// The list's item, or the map's entries.
    pub element: FieldRef,
    /// What each element takes, apart from its own text and elements.
    pub element_bytes: usize,
    pub allowance: Arc<Allowance>,
    /// Whether an entry with a null key is left out, or is an error.
    pub may_drop_entries: bool,
    pub children: Vec<ColumnReader>,
    pub lengths: Vec<i32>,
    pub scratch: Vec<i32>,
    pub element_picks: Vec<u32>,
}

impl ValueReader for Collections {
    fn seek(&mut self, group: usize) {
        self.stored_lengths.seek(group, IntegerDecoder::seek);
        self.children.iter_mut().for_each(|child| child.seek(group));
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        /// Children are read in pieces, so that a damaged length fails at the end of their streams
        /// before it can make us allocate for it.
        const PIECE: usize = 1 << 16;
        self.scratch.clear();
        self.stored_lengths
            .decoder
            .read(Rows::all(rows.count), &mut self.scratch)
            .map_err(|e| e.at("LENGTH stream"))?;
        let first_row = self.lengths.len();
        rows.gather(&self.scratch, &mut self.lengths);
        self.allowance.take_values(sum(&self.lengths[first_row..]).saturating_mul(self.element_bytes))?;
        let total = total_length(&self.scratch)?;
        let (mut row, mut end) = (0, 0);
        let span = |&pick: &u32| {
            let start = end + self.scratch[row..pick as usize].iter().sum::<i32>().unsigned_abs();
            (row, end) = (pick as usize + 1, start + self.scratch[pick as usize].unsigned_abs());
            start..end
        };
        let mut elements = rows.picks.map(|picks| picks.iter().flat_map(span).peekable());
        for (first, base) in (0..total).step_by(PIECE).zip((0u32..).step_by(PIECE)) {
            let count = PIECE.min(total - first);
            let picks = elements.as_mut().map(|elements| {
                self.element_picks.clear();
                let inside =
                    std::iter::from_fn(|| elements.next_if(|&element| (element as usize) < first + count));
                self.element_picks.extend(inside.map(|element| element - base));
                &self.element_picks[..]
            });
            self.children.iter_mut().try_for_each(|child| child.read(Rows { count, picks }))?;
        }
        Ok(())
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let elements = total_length(&self.lengths)?;
        let offsets = Offsets::take(&mut self.lengths).into_buffer(nulls.as_ref())?;
        let mut arrays =
            self.children.iter_mut().map(|child| child.finish(elements, None)).collect::<Result<Vec<_>>>()?;
        let element = self.element.clone();
        match (element.data_type(), &arrays[..]) {
            (DataType::Struct(pair), [keys, _]) => {
                let (offsets, arrays) = match keys.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
                    Some(_) if !self.may_drop_entries => {
                        return Err(Error::unsupported(
                            "a map has an entry with a null key, which would be lost",
                        ));
                    }
                    Some(key_nulls) => keep_entries(&offsets, &arrays, key_nulls.inner())?,
                    None => (offsets, arrays),
                };
                let entries = StructArray::try_new(pair.clone(), arrays, None)?;
                Ok(Arc::new(MapArray::try_new(element, offsets, entries, nulls, false)?))
            }
            _ => Ok(Arc::new(ListArray::try_new(element, offsets, arrays.remove(0), nulls)?)),
        }
    }
}

/// The offsets, keys and values of maps with only their `kept` entries. Arrow's maps cannot have a
/// null key, and Trino also leaves such an entry out.
fn keep_entries(
    offsets: &OffsetBuffer<i32>,
    keys_and_values: &[ArrayRef],
    kept: &BooleanBuffer,
) -> Result<(OffsetBuffer<i32>, Vec<ArrayRef>)> {
    let lengths = offsets.windows(2).map(|ends| {
        let (start, end) = (ends[0].as_usize(), ends[1].as_usize());
        kept.slice(start, end - start).count_set_bits()
    });
    let mask = BooleanArray::from(kept.clone());
    let arrays = keys_and_values.iter().map(|array| filter(array, &mask)).collect::<Result<_, _>>()?;
    Ok((OffsetBuffer::from_lengths(lengths), arrays))
}

/// Each variant has rows only where the tag names it.
pub(super) struct Unions {
    pub stored_tags: Marked<ByteDecoder>,
    pub variants: UnionFields,
    pub children: Vec<ColumnReader>,
    pub tags: Vec<u8>,
    pub scratch: Vec<u8>,
}

impl ValueReader for Unions {
    fn seek(&mut self, group: usize) {
        self.stored_tags.seek(group, ByteDecoder::seek);
        self.children.iter_mut().for_each(|child| child.seek(group));
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.scratch.clear();
        self.stored_tags.decoder.read(rows.count, &mut self.scratch)?;
        rows.gather(&self.scratch, &mut self.tags);
        let mut variants = vec![(0u32, Vec::new()); self.children.len()];
        let mut picks = rows.picks.unwrap_or_default().iter().peekable();
        for (row, &tag) in (0..).zip(&self.scratch) {
            let variant = variants.get_mut(usize::from(tag));
            let (count, variant_picks) =
                variant.ok_or_else(|| Error::corrupt(format!("the union has no variant {tag}")))?;
            variant_picks.extend(picks.next_if_eq(&&row).map(|_| *count));
            *count += 1;
        }
        let mut children = self.children.iter_mut().zip(&variants);
        children.try_for_each(|(child, (count, variant_picks))| {
            child.read(Rows { count: *count as usize, picks: rows.picks.map(|_| &variant_picks[..]) })
        })
    }

    fn finish(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let tags = spread(&mut self.tags, nulls.as_ref());
        let variant = |(tag, child): (u8, &mut ColumnReader)| {
            let tagged = NullBuffer::new(BooleanBuffer::collect_bool(len, |row| tags[row] == tag));
            child.finish(len, NullBuffer::union(Some(&tagged), nulls.as_ref()).as_ref())
        };
        let arrays = (0..).zip(&mut self.children).map(variant).collect::<Result<_>>()?;
        let tags = tags.into_iter().map(u8::cast_signed).collect();
        Ok(Arc::new(UnionArray::try_new(self.variants.clone(), tags, None, arrays)?))
    }
}

/// The one value of an array, for every row.
pub(super) struct Repeated {
    pub value: ArrayRef,
    pub value_bytes: usize,
    pub allowance: Arc<Allowance>,
}

impl ValueReader for Repeated {
    fn seek(&mut self, _: usize) {}

    fn read(&mut self, _: Rows) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, len: usize, _: Option<NullBuffer>) -> Result<ArrayRef> {
        if self.value.logical_null_count() > 0 {
            return Ok(new_null_array(self.value.data_type(), len));
        }
        if !self.value.data_type().is_primitive() {
            self.allowance.take_values(len.saturating_mul(self.value_bytes))?;
        }
        Ok(take(&self.value, &Int32Array::from_value(0, len), None)?)
    }
}

/// Values of a narrower type than the one wanted.
pub(super) struct Widened {
    pub stored: Box<dyn ValueReader>,
    pub data_type: DataType,
}

impl ValueReader for Widened {
    fn seek(&mut self, group: usize) {
        self.stored.seek(group);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.stored.read(rows)
    }

    fn finish(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut array = self.stored.finish(len, nulls)?;
        let fail_on_overflow = CastOptions { safe: false, ..CastOptions::default() };
        if array.data_type() == &DataType::Date32 {
            // Arrow checks the range of the unit only from one timestamp to another.
            let seconds = DataType::Timestamp(arrow::datatypes::TimeUnit::Second, None);
            array = cast_with_options(&array, &seconds, &fail_on_overflow)?;
        }
        cast_with_options(&array, &self.data_type, &fail_on_overflow).map_err(|error| match self.data_type {
            DataType::Timestamp(..) => Error::limit("a date is out of range; choose the timestamp unit `us`"),
            _ => Error::limit(error),
        })
    }
}
