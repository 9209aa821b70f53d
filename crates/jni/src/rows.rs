//! Rows from Java: a scan's batch, or the arrays of an `io.orcsieve.RowBuffer`.

use std::sync::Arc;

use jni::{
    Env,
    objects::{JByteArray, JLongArray, JObjectArray},
};
use orcsieve::arrow::{
    array::{
        ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int64Array,
        RecordBatch, RecordBatchOptions, StringArray,
    },
    buffer::{BooleanBuffer, NullBuffer, OffsetBuffer},
    compute::{CastOptions, cast_with_options},
    datatypes::{DataType, Field},
};

use crate::{
    batch::Batch,
    guard::{Result, internal, invalid},
    handle::Handle,
    types::read_schema,
    wire::{Reader, wide},
};

const HASHES: usize = 1;
const WEIGHTS: usize = 2;
const FIRST_COLUMN: usize = 3;

/// A message with a batch's handle, or with 0, the row count and the schema. For the latter there
/// follow the hashes, the weights, and each column's present flags, numbers and bytes.
pub struct Rows<'a> {
    pub batch: RecordBatch,
    parts: Option<Parts<'a>>,
}

impl<'a> Rows<'a> {
    /// Rows to test or route, in whose strings any bytes that are not UTF-8 count as U+FFFD.
    pub fn new(env: &mut Env, array: &'a JObjectArray<'a>) -> Result<Self> {
        Self::read(env, array, BadText::Replace)
    }

    /// Rows to store or return, whose strings must be UTF-8.
    pub fn exact(env: &mut Env, array: &'a JObjectArray<'a>) -> Result<Self> {
        Self::read(env, array, BadText::Refuse)
    }

    fn read(env: &mut Env, array: &'a JObjectArray<'a>, bad_text: BadText) -> Result<Self> {
        let head = array.get_element(env, 0)?;
        let head = env.cast_local::<JByteArray>(head)?;
        let mut input = Reader::new(env, &head)?;
        let handle = Handle(input.number()?);
        if handle.0 != 0 {
            return Ok(Self { batch: handle.get::<Batch>()?.rows.clone(), parts: None });
        }
        let parts = Parts { array, rows: input.number()?, bad_text };
        let schema = read_schema(&mut input)?;
        let columns = schema.fields().iter().enumerate().map(|(at, field)| {
            env.with_local_frame(8, |env| parts.column(env, FIRST_COLUMN + 3 * at, field))
        });
        let columns = columns.collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(parts.rows));
        Ok(Self { batch: RecordBatch::try_new_with_options(schema, columns, &options)?, parts: Some(parts) })
    }

    pub fn hashes(&self, env: &mut Env) -> Result<Option<Vec<u64>>> {
        self.extra(env, HASHES)
    }

    pub fn weights(&self, env: &mut Env) -> Result<Option<Vec<u64>>> {
        self.extra(env, WEIGHTS)
    }

    fn extra(&self, env: &mut Env, at: usize) -> Result<Option<Vec<u64>>> {
        match &self.parts {
            Some(parts) if !parts.array.get_element(env, at)?.is_null() => {
                Ok(Some(parts.longs(env, at, parts.rows)?.into_iter().map(i64::cast_unsigned).collect()))
            }
            _ => Ok(None),
        }
    }
}

#[derive(Clone, Copy)]
enum BadText {
    Replace,
    Refuse,
}

struct Parts<'a> {
    array: &'a JObjectArray<'a>,
    rows: usize,
    bad_text: BadText,
}

impl Parts<'_> {
    fn longs(&self, env: &mut Env, at: usize, count: usize) -> Result<Vec<i64>> {
        let (part, mut longs) = (self.array.get_element(env, at)?, vec![0; count]);
        env.cast_local::<JLongArray>(part)?.get_region(env, 0, &mut longs)?;
        Ok(longs)
    }

    fn bytes(&self, env: &mut Env, at: usize, count: usize) -> Result<Vec<i8>> {
        let (part, mut bytes) = (self.array.get_element(env, at)?, vec![0; count]);
        env.cast_local::<JByteArray>(part)?.get_region(env, 0, &mut bytes)?;
        Ok(bytes)
    }

    fn column(&self, env: &mut Env, at: usize, field: &Field) -> Result<ArrayRef> {
        let (present, data_type) = (self.bytes(env, at, self.rows)?, field.data_type());
        let nulls = present.contains(&0).then(|| NullBuffer::new(bits(&present)));
        let per_row = if data_type.is_decimal() { 2 } else { 1 };
        let numbers = self.longs(env, at + 1, per_row * self.rows)?;
        let doubles = || numbers.iter().map(|bits| f64::from_bits(bits.cast_unsigned()));
        let too_wide = |_| invalid(format!("a value of column `{}` is too wide for its type", field.name()));
        Ok(match data_type {
            DataType::Boolean => Arc::new(BooleanArray::new(bits(&numbers), nulls)),
            DataType::Float64 => Arc::new(Float64Array::new(doubles().collect(), nulls)),
            #[expect(clippy::cast_possible_truncation, reason = "the column holds floats")]
            DataType::Float32 => Arc::new(Float32Array::new(doubles().map(|x| x as f32).collect(), nulls)),
            DataType::Decimal128(precision, _) => {
                let digits = numbers.chunks_exact(2).map(|pair| wide(pair[0], pair[1]));
                let decimals =
                    Decimal128Array::new(digits.collect(), nulls).with_data_type(data_type.clone());
                decimals.validate_decimal_precision(*precision).map_err(too_wide)?;
                Arc::new(decimals)
            }
            DataType::Utf8 | DataType::Binary => {
                // The number under a null is left from an earlier batch.
                let lengths =
                    numbers.iter().zip(&present).map(|(length, present)| length * i64::from(*present));
                let offsets = OffsetBuffer::<i32>::from_lengths(lengths.map(|n| n.try_into().unwrap_or(0)));
                let size = offsets.last().map_or(Ok(0), |end| usize::try_from(*end)).map_err(internal)?;
                let binary = BinaryArray::try_new(offsets, self.bytes(env, at + 2, size)?.into(), nulls)?;
                if *data_type == DataType::Utf8 {
                    Arc::new(strings(&binary, field, self.bad_text)?)
                } else {
                    Arc::new(binary)
                }
            }
            _ => {
                let strict = CastOptions { safe: false, ..CastOptions::default() };
                let longs = Int64Array::new(numbers.into(), nulls);
                match data_type {
                    DataType::Date32 => cast_with_options(&longs, &DataType::Int32, &strict)
                        .and_then(|days| cast_with_options(&days, data_type, &strict)),
                    _ => cast_with_options(&longs, data_type, &strict),
                }
                .map_err(too_wide)?
            }
        })
    }
}

fn bits<T: Default + PartialEq>(flags: &[T]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(flags.len(), |row| flags[row] != T::default())
}

fn strings(binary: &BinaryArray, field: &Field, bad_text: BadText) -> Result<StringArray> {
    match (StringArray::try_from_binary(binary.clone()), bad_text) {
        (Ok(strings), _) => Ok(strings),
        (Err(_), BadText::Replace) => {
            Ok(binary.iter().map(|bytes| bytes.map(String::from_utf8_lossy)).collect())
        }
        (Err(_), BadText::Refuse) => {
            Err(invalid(format!("a string of column `{}` is not UTF-8", field.name())))
        }
    }
}
