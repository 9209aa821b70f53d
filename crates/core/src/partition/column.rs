//! Arrow's many layouts, reduced to the logical values that keys and row hashes are made of.

use std::fmt;

use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::{cast, take};
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type, TimeUnit};

use super::wire::{Reader, Writer};
use crate::{Error, Result, SqlType};

const MILLISECONDS_A_DAY: i64 = 86_400_000;

/// The logical type of a key column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyType {
    Boolean,
    Integer,
    Float,
    Double,
    Text,
    Binary,
    Date,
    Time,
    Timestamp,
    Instant,
    Duration,
    Decimal { scale: i8 },
}

impl KeyType {
    /// A type's position here is its stored code. Decimals have the next one.
    const CODES: [Self; 11] = [
        Self::Boolean,
        Self::Integer,
        Self::Float,
        Self::Double,
        Self::Text,
        Self::Binary,
        Self::Date,
        Self::Time,
        Self::Timestamp,
        Self::Instant,
        Self::Duration,
    ];

    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType as T;
        Some(match data_type {
            T::Boolean => Self::Boolean,
            _ if data_type.is_integer() => Self::Integer,
            T::Float16 | T::Float32 => Self::Float,
            T::Float64 => Self::Double,
            T::Utf8 | T::LargeUtf8 | T::Utf8View => Self::Text,
            T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => Self::Binary,
            T::Date32 | T::Date64 => Self::Date,
            T::Time32(_) | T::Time64(_) => Self::Time,
            T::Timestamp(_, None) => Self::Timestamp,
            T::Timestamp(_, Some(_)) => Self::Instant,
            T::Duration(_) => Self::Duration,
            &(T::Decimal32(_, scale) | T::Decimal64(_, scale) | T::Decimal128(_, scale)) => {
                Self::Decimal { scale }
            }
            T::Dictionary(_, values) => return Self::of(values),
            T::RunEndEncoded(_, values) => return Self::of(values.data_type()),
            _ => return None,
        })
    }

    pub fn write(self, out: &mut Writer) {
        out.count(Self::CODES.iter().position(|code| *code == self).unwrap_or(Self::CODES.len()));
        if let Self::Decimal { scale } = self {
            out.number(scale.cast_unsigned().into());
        }
    }

    pub fn read(input: &mut Reader) -> Result<Self> {
        Ok(match Self::CODES.get(input.at_most::<usize>(Self::CODES.len() as u64)?) {
            Some(code) => *code,
            None => Self::Decimal { scale: input.at_most::<u8>(u8::MAX.into())?.cast_signed() },
        })
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Double => "double",
            Self::Text => "string",
            Self::Binary => "binary",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Instant => "timestamp with time zone",
            Self::Duration => "duration",
            Self::Decimal { scale } => return write!(f, "decimal with scale {scale}"),
        })
    }
}

/// Values whose natural order is the key order. What lies under a null is arbitrary.
pub(super) enum Values {
    Narrow(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
    Bytes(LargeBinaryArray),
}

/// A column of any type that can be a key.
pub(super) struct Column {
    pub values: Values,
    pub nulls: Option<NullBuffer>,
}

impl Column {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        use DataType as T;
        let array = &unpack(array)?;
        let values = match array.data_type() {
            T::Boolean => Values::Narrow(array.as_boolean().values().iter().map(i64::from).collect()),
            T::Int8 => narrow::<i8>(array),
            T::Int16 => narrow::<i16>(array),
            T::Int32 | T::Date32 | T::Decimal32(..) => narrow::<i32>(array),
            T::UInt8 => narrow::<u8>(array),
            T::UInt16 => narrow::<u16>(array),
            T::UInt32 => narrow::<u32>(array),
            T::Int64 | T::Decimal64(..) => Values::Narrow(natives(array)),
            T::UInt64 => wide::<u64>(array, 1),
            T::Decimal128(..) => Values::Wide(natives(array)),
            T::Date64 => Values::Narrow(
                natives::<i64>(array).iter().map(|ms| ms.div_euclid(MILLISECONDS_A_DAY)).collect(),
            ),
            T::Time32(unit) => wide::<i32>(array, nanoseconds(*unit)),
            T::Time64(unit) | T::Timestamp(unit, _) | T::Duration(unit) => {
                wide::<i64>(array, nanoseconds(*unit))
            }
            T::Float16 | T::Float32 | T::Float64 => {
                let doubles = cast(array, &T::Float64)?;
                Values::Narrow(
                    doubles.as_primitive::<Float64Type>().values().iter().map(|x| float_rank(*x)).collect(),
                )
            }
            T::Utf8View => Values::Bytes(array.as_string_view().iter().collect()),
            T::Utf8 | T::LargeUtf8 | T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => {
                Values::Bytes(cast(array, &T::LargeBinary)?.as_binary().clone())
            }
            other => {
                return Err(Error::unsupported(format!("values of type {} have no order", SqlType(other))));
            }
        };
        Ok(Self { values, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned() })
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

/// The same values without dictionary or run-end encoding.
pub(super) fn unpack(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            unpack(&take(dictionary.values(), dictionary.keys(), None)?)
        }
        DataType::RunEndEncoded(_, values) => unpack(&cast(array, values.data_type())?),
        _ => Ok(array.clone()),
    }
}

/// The values of a primitive array whose native type is `T`.
fn natives<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn narrow<T: ArrowNativeType + Into<i64>>(array: &ArrayRef) -> Values {
    Values::Narrow(natives::<T>(array).iter().map(|value| (*value).into()).collect())
}

fn wide<T: ArrowNativeType + Into<i128>>(array: &ArrayRef, factor: i64) -> Values {
    Values::Wide(natives::<T>(array).iter().map(|value| (*value).into() * i128::from(factor)).collect())
}

fn nanoseconds(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// An integer in the float's order, with one zero and one NaN.
fn float_rank(value: f64) -> i64 {
    let magnitude = value.abs().to_bits().cast_signed();
    match value {
        _ if value.is_nan() => i64::MAX,
        ..0.0 => -magnitude,
        _ => magnitude,
    }
}

/// The inverse of [`float_rank`].
pub(super) fn float_of_rank(rank: i64) -> f64 {
    let magnitude = f64::from_bits(rank.unsigned_abs());
    if rank < 0 { -magnitude } else { magnitude }
}
