//! Runs one test on one array.

use std::ops::Bound;

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray},
    buffer::BooleanBuffer,
    compute::{cast, is_null},
    datatypes::{
        DataType, Date32Type, Decimal32Type, Decimal64Type, Decimal128Type, Float64Type, Int8Type, Int16Type,
        Int32Type, Int64Type, UInt64Type,
    },
};

use super::{
    DictionaryResults, Test,
    bytewise::{is_above, is_below, is_equal},
    domain::float_key,
    elements::any_passes,
    pattern::with_prefix,
};
use crate::{Result, orc::reader::plain};

impl Test {
    pub fn run(&self, array: &ArrayRef) -> Result<BooleanArray> {
        let values = match self {
            Self::IsNull => return Ok(is_null(array)?),
            _ if array.as_any_dictionary_opt().is_some() => return self.run(&plain(array)?),
            Self::Keys { .. } | Self::KeySet(_) => self.run_on_keys(array)?,
            Self::Pattern(pattern) => pattern.run(&binary(array)?),
            Self::Patterns(set) => set.run(&binary(array)?),
            Self::Element(subscript, test) => {
                let elements = subscript.elements(array)?;
                return test.evaluate(array.len(), &|_| Ok(elements.clone()), &DictionaryResults::default());
            }
            Self::Addresses { ranges, is_text: false } => return ranges.test(&binary(array)?),
            Self::Addresses { ranges, .. } => return ranges.test(&cast(array, &DataType::Utf8)?),
            Self::AnyElement(test) => any_passes(array, test)?,
            Self::ByteSet(set) => set.run(&binary(array)?),
            Self::Bytes { min: Bound::Included(min), max: Bound::Included(max) } if min == max => {
                with_prefix(&binary(array)?, min, |value| is_equal(value, min))
            }
            Self::Bytes { min, max } => {
                let array = binary(array)?;
                BooleanBuffer::collect_bool(array.len(), |row| {
                    let value = array.value(row);
                    is_above(value, min) && is_below(value, max)
                })
            }
        };
        Ok(BooleanArray::new(values, array.nulls().cloned()))
    }

    fn run_on_keys(&self, array: &ArrayRef) -> Result<BooleanBuffer> {
        macro_rules! of {
            ($arrow:ty, $key:ty) => {
                of!($arrow, $key, |value| value)
            };
            ($arrow:ty, $key:ty, $to_key:expr) => {
                self.test_keys(array.as_primitive::<$arrow>().values(), [<$key>::MIN, <$key>::MAX], $to_key)
            };
        }
        Ok(match array.data_type() {
            DataType::Int8 => of!(Int8Type, i8),
            DataType::Int16 => of!(Int16Type, i16),
            DataType::Int32 => of!(Int32Type, i32),
            DataType::Date32 => of!(Date32Type, i32),
            DataType::Int64 => of!(Int64Type, i64),
            DataType::UInt64 => of!(UInt64Type, u64),
            DataType::Decimal32(..) => of!(Decimal32Type, i32),
            DataType::Decimal64(..) => of!(Decimal64Type, i64),
            DataType::Decimal128(..) => of!(Decimal128Type, i128),
            DataType::Float64 => of!(Float64Type, i64, float_key),
            other => self.run_on_keys(&cast(
                array,
                if other.is_floating() { &DataType::Float64 } else { &DataType::Int64 },
            )?)?,
        })
    }

    /// `limits` are those of `K`, so that a range is tested at the values' own width.
    fn test_keys<T: Copy, K>(&self, values: &[T], limits: [K; 2], to_key: impl Fn(T) -> K) -> BooleanBuffer
    where
        K: Copy + Ord + Into<i128> + TryFrom<i128>,
    {
        match self {
            Self::KeySet(set) => collect_bits(values, |value| set.contains(to_key(value).into())),
            Self::Keys { min, max } => {
                match (K::try_from(*min.max(&limits[0].into())), K::try_from(*max.min(&limits[1].into()))) {
                    (Ok(min), Ok(max)) => {
                        collect_bits(values, |value| (min <= to_key(value)) & (to_key(value) <= max))
                    }
                    _ => BooleanBuffer::new_unset(values.len()),
                }
            }
            _ => BooleanBuffer::new_unset(values.len()),
        }
    }
}

/// Tests 64 values into bytes and then packs them, which compilers turn into vector code.
#[inline]
fn collect_bits<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let word = |values: &[T]| {
        let mut bytes = [0u8; 64];
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = test(value).into());
        let (eights, _) = bytes.as_chunks();
        u64::from_le_bytes(std::array::from_fn(|at| pack(eights[at])))
    };
    BooleanBuffer::new(values.chunks(64).map(word).collect::<Vec<_>>().into(), 0, values.len())
}

/// Eight bytes, each 0 or 1, as the bits of one. The product gathers them in its top byte.
#[inline]
fn pack(eight: [u8; 8]) -> u8 {
    u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080).to_le_bytes()[7]
}

pub(super) fn binary(array: &ArrayRef) -> Result<BinaryArray> {
    match array.as_string_opt::<i32>() {
        Some(strings) => Ok(strings.clone().into()),
        None => Ok(cast(array, &DataType::Binary)?.as_binary().clone()),
    }
}
