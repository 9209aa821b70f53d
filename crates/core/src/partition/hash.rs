//! The row hash. Retried tasks and stored plans depend on it, so it never changes.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use xxhash_rust::xxh3::xxh3_64;

use super::column::{Column, KeyType, Values, unpack};
use crate::{Error, Result, SqlType};

const NULL: u64 = 0;

/// The SplitMix64 output function of the state after `state`.
#[inline]
pub(super) fn mix(state: u64) -> u64 {
    let x = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Adds one more value to the hash of a sequence.
#[inline]
pub(super) fn chain(hash: u64, value: u64) -> u64 {
    mix(hash ^ value)
}

/// A hash of each row's logical values, over all the batch's columns in order.
///
/// It is the same in every release and on every machine, and it does not depend on column names,
/// integer widths, time units or string layouts. Columns may be of any type, nested ones included.
pub fn row_hashes(batch: &RecordBatch) -> Result<Vec<u64>> {
    of_fields(batch.columns(), batch.num_rows())
}

fn of_fields(columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    for column in columns {
        hashes.iter_mut().zip(of_values(column)?).for_each(|(hash, value)| *hash = chain(*hash, value));
    }
    Ok(hashes)
}

fn of_values(array: &ArrayRef) -> Result<Vec<u64>> {
    let array = &unpack(array)?;
    let mut hashes = match array.data_type() {
        scalar if KeyType::of(scalar).is_some() => match Column::new(array)?.values {
            Values::Narrow(values) => values.iter().map(|value| xxh3_64(&value.to_le_bytes())).collect(),
            Values::Wide(values) => values.iter().map(|value| of_wide(*value)).collect(),
            Values::Bytes(values) => (0..values.len()).map(|row| xxh3_64(values.value(row))).collect(),
        },
        DataType::Null => vec![NULL; array.len()],
        DataType::Struct(_) => of_fields(array.as_struct().columns(), array.len())?,
        DataType::Union(..) => {
            let variants = per_variant(array, of_values)?;
            let tags = array.as_union().type_ids().iter();
            tags.zip(variants).map(|(tag, value)| chain(mix(tag.cast_unsigned().into()), value)).collect()
        }
        // The order of a map's entries means nothing, and may differ between attempts.
        DataType::Map(..) => per_list(array, of_values, |entries| {
            mix(entries.iter().fold(0, |sum, entry| entry.wrapping_add(sum)))
        })?,
        other => match other.primitive_width() {
            Some(width) => {
                let data = array.to_data();
                let values = data.buffers()[0].chunks_exact(width);
                values.skip(data.offset()).take(data.len()).map(xxh3_64).collect()
            }
            None => per_list(array, of_values, |items| {
                items.iter().copied().fold(mix(items.len() as u64), chain)
            })?,
        },
    };
    if let Some(nulls) = array.logical_nulls() {
        hashes.iter_mut().zip(&nulls).filter(|(_, valid)| !valid).for_each(|(hash, _)| *hash = NULL);
    }
    Ok(hashes)
}

fn of_wide(value: i128) -> u64 {
    match i64::try_from(value) {
        Ok(narrow) => xxh3_64(&narrow.to_le_bytes()),
        Err(_) => xxh3_64(&value.to_le_bytes()),
    }
}

/// A function that gives a number for each value of an array.
type Measure = fn(&ArrayRef) -> Result<Vec<u64>>;

/// Measures the items of an array of lists or maps, and folds each row's items into one number.
pub(super) fn per_list(array: &ArrayRef, measure: Measure, fold: impl Fn(&[u64]) -> u64) -> Result<Vec<u64>> {
    fn spans<O: OffsetSizeTrait>(offsets: &[O]) -> Vec<Range<usize>> {
        offsets.windows(2).map(|pair| pair[0].as_usize()..pair[1].as_usize()).collect()
    }
    let (items, spans): (ArrayRef, _) = match array.data_type() {
        DataType::List(_) => {
            (array.as_list::<i32>().values().clone(), spans(array.as_list::<i32>().offsets()))
        }
        DataType::LargeList(_) => {
            (array.as_list::<i64>().values().clone(), spans(array.as_list::<i64>().offsets()))
        }
        DataType::Map(..) => {
            (std::sync::Arc::new(array.as_map().entries().clone()), spans(array.as_map().offsets()))
        }
        DataType::FixedSizeList(item, _) | DataType::ListView(item) | DataType::LargeListView(item) => {
            return per_list(&cast(array, &DataType::LargeList(item.clone()))?, measure, fold);
        }
        other => {
            return Err(Error::unsupported(format!(
                "rows with a column of type {} are not supported",
                SqlType(other)
            )));
        }
    };
    // A slice of a list array still holds all the items of the whole.
    let (first, end) = (spans.first().map_or(0, |span| span.start), spans.last().map_or(0, |span| span.end));
    let numbers = measure(&items.slice(first, end - first))?;
    Ok(spans.into_iter().map(|span| fold(&numbers[span.start - first..span.end - first])).collect())
}

/// Measures the value that each row of a union holds.
pub(super) fn per_variant(array: &ArrayRef, measure: Measure) -> Result<Vec<u64>> {
    let union = array.as_union();
    let mut numbers = vec![0; union.len()];
    for (tag, _) in union.fields().iter() {
        let variant = measure(union.child(tag))?;
        for row in (0..union.len()).filter(|row| union.type_id(*row) == tag) {
            numbers[row] = variant[union.value_offset(row)];
        }
    }
    Ok(numbers)
}
