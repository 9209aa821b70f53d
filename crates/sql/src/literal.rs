//! Constants: read from text without loss, and brought to the type of what they are compared with.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use orcsieve::{
    Value,
    arrow::{
        array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, timezone::Tz},
        compute::{
            cast,
            kernels::cast_utils::{Parser, string_to_datetime},
        },
        datatypes::{DataType, Date32Type, TimeUnit},
    },
};

use crate::error::{Result, invalid};

/// The type of timestamps read with `TimestampUnit::Exact`: seconds, to the nanosecond.
pub(crate) const EXACT_TIMESTAMP: DataType = DataType::Decimal128(38, 9);
const MAX_DIGITS: u8 = 38;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// A number in SQL's spelling: exact if it has at most 38 digits, and otherwise a double.
pub(crate) fn number(text: &str) -> Option<Value> {
    text.parse()
        .map(Value::Integer)
        .ok()
        .or_else(|| decimal(text))
        .or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float))
}

fn decimal(text: &str) -> Option<Value> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // Zeros at the end count for the type, as long as there is room for them.
    [fraction, fraction.trim_end_matches('0')].into_iter().find_map(|fraction| {
        let unscaled: i128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = i32::try_from(fraction.len()).ok()?.checked_sub(exponent.parse().ok()?)?;
        let unscaled = unscaled.checked_mul(10_i128.checked_pow(scale.min(0).unsigned_abs())?)?;
        let scale = i8::try_from(scale.max(0)).ok()?;
        (precision(unscaled, scale) <= MAX_DIGITS).then_some(Value::Decimal { unscaled, scale })
    })
}

fn precision(unscaled: i128, scale: i8) -> u8 {
    let digits = unscaled.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1);
    u8::try_from(digits).unwrap_or(u8::MAX).max(scale.unsigned_abs())
}

/// A date, or a time of day on a date, which is in `zone` unless it names its own.
pub(crate) fn moment(text: &str, zone: Option<&str>) -> Option<Value> {
    let text = text.trim();
    if text.len() <= "yyyy-mm-dd".len() && matches!(zone, None | Some("UTC")) {
        return Date32Type::parse(text).map(Value::Date);
    }
    let zone: Tz = zone.unwrap_or("+00:00").parse().ok()?;
    let seconds = if text.len() == "yyyy-mm-dd hh:mm".len() { ":00" } else { "" };
    let time = string_to_datetime(&zone, &format!("{text}{seconds}")).ok()?;
    let nanos = i128::from(time.timestamp()) * NANOS_PER_SECOND + i128::from(time.timestamp_subsec_nanos());
    Some(Value::Timestamp(nanos))
}

/// The nanoseconds since 1970 of a date or a timestamp.
pub(crate) fn nanos(value: &Value) -> Option<i128> {
    match *value {
        Value::Date(days) => Some(i128::from(days) * nanos_per_tick(&DataType::Date32)?),
        Value::Timestamp(nanos) => Some(nanos),
        _ => None,
    }
}

/// The nanoseconds in one step of a date or timestamp type.
pub(crate) fn nanos_per_tick(data_type: &DataType) -> Option<i128> {
    match data_type {
        DataType::Date32 => Some(86_400 * NANOS_PER_SECOND),
        DataType::Timestamp(TimeUnit::Second, _) => Some(NANOS_PER_SECOND),
        DataType::Timestamp(TimeUnit::Millisecond, _) => Some(1_000_000),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Some(1_000),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Some(1),
        _ => None,
    }
}

/// The double nearest to a number.
pub(crate) fn double(value: &Value) -> Option<f64> {
    match *value {
        Value::Integer(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        Value::Decimal { unscaled, scale } => format!("{unscaled}e{}", -i32::from(scale)).parse().ok(),
        _ => None,
    }
}

/// What `text` means to a column of `data_type`.
pub(crate) fn from_text(text: &str, data_type: &DataType) -> Option<Value> {
    match data_type {
        DataType::Utf8 => Some(text.into()),
        DataType::Binary => Some(Value::Binary(text.into())),
        DataType::Boolean => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "1" => Some(Value::Boolean(true)),
            "false" | "0" => Some(Value::Boolean(false)),
            _ => None,
        },
        DataType::Float32 => {
            let nearest = Value::Float(text.trim().parse().ok()?).nearest_float()?;
            Some(Value::Float(nearest.into()))
        }
        DataType::Float64 => text.trim().parse().ok().map(Value::Float),
        DataType::Date32 => moment(text, None),
        DataType::Timestamp(_, zone) => moment(text, zone.as_deref()),
        _ if *data_type == EXACT_TIMESTAMP => {
            number(text.trim()).or_else(|| coerce(moment(text, None)?, data_type))
        }
        _ => number(text.trim()),
    }
}

/// `value` in a form that core compares with a column of `data_type`, if it has one.
pub(crate) fn coerce(value: Value, data_type: &DataType) -> Option<Value> {
    use Value::{Binary, Boolean, Date, Decimal, Float, Integer, Null, Timestamp};
    match (&value, data_type) {
        (Null, _) | (Boolean(_), DataType::Boolean) | (Binary(_), DataType::Binary) => Some(value),
        (Value::String(_), DataType::Utf8) => Some(value),
        (Value::String(text), _) => from_text(text, data_type),
        (Integer(number @ (0 | 1)), DataType::Boolean) => Some(Boolean(*number == 1)),
        (_, DataType::Float32 | DataType::Float64) => double(&value).map(Float),
        // The double 1.1 is not exactly 1.1, but that is the decimal that it stands for.
        (Float(number), DataType::Decimal128(..)) => decimal(&format!("{number:e}")).or(Some(value)),
        (Integer(_) | Float(_) | Decimal { .. }, _) if data_type.is_numeric() => Some(value),
        (Date(_) | Timestamp(_), DataType::Date32 | DataType::Timestamp(..)) => Some(value),
        _ if *data_type == EXACT_TIMESTAMP => Some(Decimal { unscaled: nanos(&value)?, scale: 9 }),
        _ => None,
    }
}

/// `value` as a whole number of the steps of `data_type`, if it is one.
pub(crate) fn ticks(value: &Value, data_type: &DataType) -> Option<i128> {
    let whole = |number: i128, step: i128| (number % step == 0).then_some(number / step);
    let (unscaled, scale) = match *value {
        Value::Boolean(value) => return Some(value.into()),
        Value::Date(_) | Value::Timestamp(_) => return whole(nanos(value)?, nanos_per_tick(data_type)?),
        Value::Float(number) if number.fract() == 0.0 => (format!("{number:.0}").parse().ok()?, 0),
        Value::Integer(number) => (number.into(), 0),
        Value::Decimal { unscaled, scale } => (unscaled, scale),
        _ => return None,
    };
    let type_scale = if let DataType::Decimal128(_, scale) = data_type { *scale } else { 0 };
    let factor = 10_i128.checked_pow(type_scale.abs_diff(scale).into())?;
    if type_scale >= scale { unscaled.checked_mul(factor) } else { whole(unscaled, factor) }
}

/// Coerced values as an array of `data_type`, which is not text, with a null for each that the type cannot hold.
/// Floats of both widths come as doubles.
pub(crate) fn array(values: impl Iterator<Item = Value>, data_type: &DataType) -> Result<ArrayRef> {
    Ok(match *data_type {
        DataType::Float32 | DataType::Float64 => {
            Arc::new(Float64Array::from_iter(values.map(|value| double(&value))))
        }
        DataType::Decimal128(precision, scale) => {
            let numbers = Decimal128Array::from_iter(values.map(|value| ticks(&value, data_type)));
            Arc::new(
                numbers.null_if_overflow_precision(precision).with_precision_and_scale(precision, scale)?,
            )
        }
        _ => {
            let numbers = values.map(|value| i64::try_from(ticks(&value, data_type)?).ok());
            cast(&Int64Array::from_iter(numbers), data_type)?
        }
    })
}

/// A DataFusion constant as one of core's, if core has its kind.
pub(crate) fn from_scalar(scalar: &ScalarValue) -> Option<Value> {
    use ScalarValue as S;
    Some(match scalar {
        _ if scalar.is_null() => Value::Null,
        S::Boolean(value) => Value::Boolean((*value)?),
        S::Float32(number) => Value::Float((*number)?.into()),
        S::Float64(number) => Value::Float((*number)?),
        S::Decimal128(unscaled, _, scale) => Value::Decimal { unscaled: (*unscaled)?, scale: *scale },
        S::Utf8(text) | S::LargeUtf8(text) | S::Utf8View(text) => Value::String(text.clone()?),
        S::Binary(bytes) | S::LargeBinary(bytes) | S::BinaryView(bytes) => Value::Binary(bytes.clone()?),
        S::Date32(days) => Value::Date((*days)?),
        S::TimestampSecond(ticks, _)
        | S::TimestampMillisecond(ticks, _)
        | S::TimestampMicrosecond(ticks, _)
        | S::TimestampNanosecond(ticks, _) => {
            Value::Timestamp(i128::from((*ticks)?) * nanos_per_tick(&scalar.data_type())?)
        }
        _ if scalar.data_type().is_integer() => number(&scalar.to_string())?,
        _ => return None,
    })
}

/// One of core's constants as DataFusion's.
pub(crate) fn to_scalar(value: Value) -> Result<ScalarValue> {
    Ok(match value {
        Value::Boolean(value) => value.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) => number.into(),
        Value::Decimal { unscaled, scale } => {
            ScalarValue::Decimal128(Some(unscaled), precision(unscaled, scale), scale)
        }
        Value::String(text) => text.into(),
        Value::Binary(bytes) => ScalarValue::Binary(Some(bytes)),
        Value::Date(days) => ScalarValue::Date32(Some(days)),
        Value::Timestamp(nanos) if nanos % 1_000 == 0 => {
            ScalarValue::TimestampMicrosecond(i64::try_from(nanos / 1_000).ok(), None)
        }
        Value::Timestamp(nanos) => match i64::try_from(nanos) {
            Ok(nanos) => ScalarValue::TimestampNanosecond(Some(nanos), None),
            Err(_) => {
                let limit =
                    "outside the years 1678 to 2261, nanoseconds can be compared but not computed with";
                return Err(invalid(format!("{value}: {limit}")));
            }
        },
        _ => ScalarValue::Null,
    })
}

/// A type as SQL names it.
pub(crate) fn type_name(data_type: &DataType) -> String {
    let name = match data_type {
        DataType::Timestamp(..) => "timestamp",
        DataType::List(_) => "array",
        DataType::Map(..) => "map",
        DataType::Struct(_) => "struct",
        DataType::Union(..) => "union",
        other => return orcsieve::SqlType(other).to_string(),
    };
    name.into()
}
