//! What a date or a time looks like.

use orcsieve::{arrow::datatypes::TimeUnit, write::fit::parse_time};

use super::Look;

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

/// Nanoseconds only where they are needed, since they reach no further than 2262.
pub fn unit_for(places_of_a_second: usize) -> TimeUnit {
    if places_of_a_second > 6 { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
}
