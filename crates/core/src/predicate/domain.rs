//! Literals as keys in a column's own order.
//!
//! Every type but strings maps its values to integers that sort as they do, so that one range test
//! and one set test serve them all, and a literal is rounded once and exactly.

use std::str::FromStr;

use arrow::{
    array::{Array, ArrayRef, AsArray, PrimitiveArray},
    compute::cast,
    datatypes::{DataType, Decimal32Type, Decimal64Type, Decimal128Type, Float64Type, Int64Type, UInt64Type},
};

use super::Value;
use crate::{
    Error, Result, SqlType,
    orc::{
        reader::plain,
        time::{NANOS_PER_SECOND, SECONDS_PER_DAY, nanos_per},
    },
};

const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;

/// Beyond every value of every type, with room to add one.
const FAR: i128 = i128::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    Boolean,
    /// Integers and decimals: the key is the value × 10^`scale`.
    Exact {
        scale: i8,
    },
    Float,
    /// Dates and timestamps: the key counts units.
    Time {
        unit_nanos: i64,
    },
    Bytes,
}

/// A literal's place among a domain's keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Key {
    /// The greatest key that is not above it.
    pub floor: i128,
    pub exact: bool,
}

impl Key {
    fn of(key: impl Into<i128>) -> Self {
        Self { floor: key.into(), exact: true }
    }

    fn beyond(negative: bool) -> Self {
        Self { floor: if negative { -FAR } else { FAR }, exact: false }
    }

    /// The key of `digits` × 10^`exponent`.
    fn scaled(digits: i128, exponent: i32) -> Self {
        match 10i128.checked_pow(exponent.unsigned_abs()) {
            _ if digits == 0 => Self::of(0),
            Some(power) if exponent < 0 => Self::divided(digits, power),
            None if exponent < 0 => Self { floor: if digits < 0 { -1 } else { 0 }, exact: false },
            power => {
                let product = power.and_then(|power| digits.checked_mul(power));
                product.filter(|key| (-FAR..FAR).contains(key)).map_or(Self::beyond(digits < 0), Self::of)
            }
        }
    }

    fn divided(value: i128, by: i128) -> Self {
        Self { floor: value.div_euclid(by).clamp(-FAR, FAR), exact: value % by == 0 }
    }

    pub fn ceiling(self) -> i128 {
        self.floor + i128::from(!self.exact)
    }
}

/// Sorts floats as Spark does: all NaNs are one value above infinity, and -0.0 is 0.0.
#[inline]
pub(super) fn float_key(value: f64) -> i64 {
    let magnitude = value.abs().to_bits().cast_signed();
    if value.is_nan() {
        i64::MAX
    } else if value < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}

/// The float that has this key.
pub(crate) fn float_of(key: i128) -> f64 {
    let magnitude = u64::try_from(key.unsigned_abs()).map_or(f64::NAN, f64::from_bits);
    if key < 0 { -magnitude } else { magnitude }
}

impl Value {
    /// The 32-bit float nearest to this number. `None` for one beyond their range or too small for
    /// them, which must not come to equal infinity or zero.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    #[expect(clippy::cast_possible_truncation, reason = "the cast is used only where it changes nothing")]
    pub fn nearest_float(&self) -> Option<f32> {
        // By way of text, since rounding to a double and then to a float can miss the nearest.
        let text = match *self {
            Self::Integer(number) => return Some(number as f32),
            Self::Float(number) if number.is_nan() || f64::from(number as f32) == number => {
                return Some(number as f32);
            }
            Self::Float(number) => format!("{number:e}"),
            Self::Decimal { unscaled: 0, .. } => return Some(0.0),
            Self::Decimal { unscaled, scale } => format!("{unscaled}e{}", -i32::from(scale)),
            _ => return None,
        };
        text.parse().ok().filter(|nearest: &f32| nearest.is_finite() && *nearest != 0.0)
    }
}

/// The key of `value` for a column of `data_type`. `None` if the two cannot be compared.
pub(super) fn key_for(data_type: &DataType, value: &Value) -> Option<Key> {
    match data_type {
        DataType::Dictionary(_, values) => key_for(values, value),
        DataType::Float32 => match value.nearest_float() {
            Some(nearest) => Some(Key::of(float_key(nearest.into()))),
            None => Domain::Float.key(value),
        },
        _ => Domain::of(data_type)?.key(value),
    }
}

/// The digits and exponent of decimal text such as `-12.5` or `1.25e-3`.
pub(super) fn parse_decimal(text: &str) -> Option<(i128, i32)> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let exponent = i32::from(i16::from_str(exponent).ok()?) - i32::from(i16::try_from(fraction.len()).ok()?);
    Some((format!("{whole}{fraction}").parse().ok()?, exponent))
}

impl Domain {
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match data_type {
            Boolean => Self::Boolean,
            Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => Self::Exact { scale: *scale },
            Date32 => Self::Time { unit_nanos: NANOS_PER_DAY },
            Date64 => Self::Time { unit_nanos: 1_000_000 },
            Timestamp(unit, _) => Self::Time { unit_nanos: nanos_per(*unit) },
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                Self::Bytes
            }
            Dictionary(_, values) => return Self::of(values),
            _ if data_type.is_integer() => Self::Exact { scale: 0 },
            _ if data_type.is_floating() => Self::Float,
            _ => return None,
        })
    }

    /// The key of `digits` × 10^`exponent`, in a domain of numbers.
    pub(super) fn decimal_key(self, digits: i128, exponent: i32) -> Option<Key> {
        match self {
            Self::Exact { scale } => Some(Key::scaled(digits, exponent + i32::from(scale))),
            Self::Float => format!("{digits}e{exponent}").parse().ok().map(float_key).map(Key::of),
            _ => None,
        }
    }

    /// `None` if the value is of another kind.
    pub(super) fn key(self, value: &Value) -> Option<Key> {
        match (self, value) {
            (Self::Boolean, Value::Boolean(value)) => Some(Key::of(*value)),
            (Self::Float, Value::Float(value)) => Some(Key::of(float_key(*value))),
            (Self::Float, Value::Integer(value)) => Some(Key::of(float_key(*value as f64))),
            (_, Value::Integer(value)) => self.decimal_key((*value).into(), 0),
            (_, Value::Decimal { unscaled, scale }) => self.decimal_key(*unscaled, -i32::from(*scale)),
            (Self::Exact { .. }, Value::Float(value)) if value.is_nan() || value.abs() > 1e38 => {
                Some(Key::beyond(*value < 0.0))
            }
            (Self::Exact { .. }, Value::Float(value)) => {
                // A fraction stands for the shortest decimal that reads back as it, which is what
                // its author typed.
                let text = if value.fract() == 0.0 { format!("{value:.0}") } else { format!("{value:e}") };
                parse_decimal(&text).and_then(|(digits, exponent)| self.decimal_key(digits, exponent))
            }
            (_, Value::Date(days)) => {
                self.key(&Value::Timestamp(i128::from(*days) * i128::from(NANOS_PER_DAY)))
            }
            (Self::Time { unit_nanos }, Value::Timestamp(nanos)) => {
                Some(Key::divided(*nanos, unit_nanos.into()))
            }
            // Timestamps read as exact seconds.
            (Self::Exact { scale: 9 }, Value::Timestamp(nanos)) => self.decimal_key(*nanos, -9),
            _ => None,
        }
    }
}

/// The values of an array that holds no strings, without its nulls.
pub(super) fn values_of(array: &ArrayRef) -> Result<impl Iterator<Item = Value>> {
    let unsupported =
        || Error::invalid(format!("a list of {} values cannot be compared", SqlType(array.data_type())));
    let domain =
        Domain::of(array.data_type()).filter(|domain| *domain != Domain::Bytes).ok_or_else(unsupported)?;
    let keys = keys_of(&plain(array)?)?;
    let value = move |key: i128| match domain {
        Domain::Exact { scale } => Value::Decimal { unscaled: key, scale },
        Domain::Time { unit_nanos } => Value::Timestamp(key * i128::from(unit_nanos)),
        Domain::Float => Value::Float(float_of(key)),
        Domain::Boolean | Domain::Bytes => Value::Boolean(key != 0),
    };
    let rows = keys.len();
    let key = move |row| keys.is_valid(row).then(|| keys.value(row));
    Ok((0..rows).filter_map(key).map(value))
}

/// The key of each value of an array that holds no strings and is no dictionary.
pub(super) fn keys_of(array: &ArrayRef) -> Result<PrimitiveArray<Decimal128Type>> {
    Ok(match array.data_type() {
        DataType::Decimal32(..) => array.as_primitive::<Decimal32Type>().unary(i128::from),
        DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().unary(i128::from),
        DataType::Decimal128(..) => array.as_primitive().clone(),
        DataType::UInt64 => array.as_primitive::<UInt64Type>().unary(i128::from),
        other if other.is_floating() => cast(array, &DataType::Float64)?
            .as_primitive::<Float64Type>()
            .unary(|value| float_key(value).into()),
        _ => cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().unary(i128::from),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_round_down_and_say_so() {
        let key = |scale, value: Value| Domain::Exact { scale }.key(&value).map(|key| (key.floor, key.exact));
        assert_eq!(key(0, (-2.5).into()), Some((-3, false)));
        assert_eq!(key(2, 0.1.into()), Some((10, true)));
        assert_eq!(key(0, 2f64.powi(62).into()), Some((1 << 62, true)));
        assert_eq!(key(0, (-1e-300).into()), Some((-1, false)));
        assert_eq!(key(30, i64::MIN.into()), Some((-FAR, false)));
        assert_eq!(key(0, f64::NAN.into()), Some((FAR, false)));
        assert_eq!(key(0, "1".into()), None);
    }

    #[test]
    fn every_float_is_found_by_its_printed_text() {
        // The first is one that rounding twice gets wrong.
        let floats = [7.038531e-26].into_iter().chain((0..u32::MAX).step_by(104_729).map(f32::from_bits));
        for float in floats {
            let printed = Value::Float(float.to_string().parse().unwrap());
            assert_eq!(key_for(&DataType::Float32, &printed), Some(Key::of(float_key(float.into()))));
        }
        assert_eq!([1e39, -1e-46].map(|number| Value::Float(number).nearest_float()), [None; 2]);
    }

    #[test]
    fn floats_sort_as_in_spark() {
        let keys = [f64::NEG_INFINITY, -1.0, -5e-324, 0.0, 5e-324, f64::INFINITY, f64::NAN].map(float_key);
        assert!(keys.is_sorted_by(|a, b| a < b));
        assert_eq!(keys.map(|key| float_key(float_of(key.into()))), keys);
        assert_eq!([-0.0, -f64::NAN].map(float_key), [0.0, f64::NAN].map(float_key));
    }
}
