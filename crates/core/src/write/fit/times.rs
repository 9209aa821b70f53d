//! Dates and times in ISO 8601.

use std::{borrow::Cow, sync::LazyLock};

use arrow::{
    array::timezone::Tz,
    compute::kernels::cast_utils::{Parser, string_to_datetime},
    datatypes::Date32Type,
};

pub(super) const NANOSECONDS_A_DAY: i128 = 86_400 * 1_000_000_000;

static UTC: LazyLock<Option<Tz>> = LazyLock::new(|| "+00:00".parse().ok());

/// Nanoseconds since 1970. A time with an offset is moved to UTC, and a date is its midnight.
/// A leap second has no such count.
pub fn parse_time(text: &str) -> Option<i128> {
    let Some((date, clock)) = text.split_once(['T', 't', ' ']) else {
        return Some(i128::from(Date32Type::parse(text)?) * NANOSECONDS_A_DAY);
    };
    // Arrow reads neither a time without seconds nor one in a year such as +10000.
    let (text, midnight) = match clock.as_bytes() {
        _ if date.starts_with(['+', '-']) => (Cow::from(format!("1970-01-01T{clock}")), parse_time(date)?),
        [_, _, b':', _, b'0'..=b'9', rest @ ..] if !rest.starts_with(b":") => {
            (Cow::from(format!("{date}T{}:00{}", &clock[..5], &clock[5..])), 0)
        }
        _ => (Cow::from(text), 0),
    };
    let time = string_to_datetime(UTC.as_ref()?, &text).ok()?;
    if time.timestamp_subsec_nanos() >= 1_000_000_000 {
        return None;
    }
    Some(midnight + i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
}

/// Whether `text` would be a time if its second were not 60.
pub fn is_leap_second(text: &str) -> bool {
    let has_second_60 = text.split(':').nth(2).is_some_and(|second| second.starts_with("60"));
    has_second_60 && parse_time(&text.replacen(":60", ":59", 1)).is_some()
}

/// How many places of a second the time `text` has, without zeros at their end.
pub fn places_of_a_second(text: &str) -> usize {
    let Some((_, after_point)) = text.split_once('.') else { return 0 };
    let digits = after_point.bytes().take_while(u8::is_ascii_digit).count();
    after_point[..digits].trim_end_matches('0').len()
}
