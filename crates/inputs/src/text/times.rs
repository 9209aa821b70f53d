//! Dates and times in ISO 8601.

use std::{borrow::Cow, sync::LazyLock};

use orcsieve::arrow::{
    array::timezone::Tz,
    compute::kernels::cast_utils::{Parser, string_to_datetime},
    datatypes::{Date32Type, TimeUnit},
};

use super::Look;

pub const NANOSECONDS_A_DAY: i128 = 86_400 * 1_000_000_000;

static UTC: LazyLock<Option<Tz>> = LazyLock::new(|| "+00:00".parse().ok());

/// Nanoseconds since 1970. A time with an offset is moved to UTC, and a date is its midnight.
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
    Some(midnight + i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
}

/// Whether `text` is a date or a time with a year of four digits, and which.
pub fn time_look(text: &str) -> Option<Look> {
    let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, rest @ ..] = text.as_bytes() else { return None };
    parse_time(text)?;
    Some(match rest {
        [] => Look::Date,
        [_, clock @ ..] if clock.iter().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.')) => {
            Look::Timestamp
        }
        _ => Look::Instant,
    })
}

/// How many places of a second the time `text` has, without zeros at their end.
pub fn places_of_a_second(text: &str) -> usize {
    let Some((_, after_point)) = text.split_once('.') else { return 0 };
    let digits = after_point.bytes().take_while(u8::is_ascii_digit).count();
    after_point[..digits].trim_end_matches('0').len()
}

/// Nanoseconds only where they are needed, since they reach no further than 2262.
pub fn unit_for(places_of_a_second: usize) -> TimeUnit {
    if places_of_a_second > 6 { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
}
