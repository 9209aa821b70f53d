//! The calendars and time zones that ORC's dates and timestamps are written in.

mod basis;
mod calendar;
mod zone;

use arrow::{datatypes::TimeUnit, temporal_conversions::timestamp_s_to_datetime};
pub(crate) use basis::TimeBasis;
pub use calendar::Calendar;
pub(crate) use calendar::GREGORIAN_START_DAY;
pub(crate) use zone::Zone;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// 2015-01-01 00:00:00 on the writer's clock, from which stored seconds count.
pub(crate) const ORC_EPOCH_SECONDS: i64 = 1_420_070_400;

/// Java divides milliseconds towards zero. So a time before 1970 with this many nanoseconds or more
/// is stored one second late, and readers take the second off.
pub(crate) const LATE_FROM_NANOS: i64 = 1_000_000;

pub(crate) const fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Seconds since 1970, for a message.
pub(crate) fn time_text(seconds: i64) -> String {
    timestamp_s_to_datetime(seconds).map_or(format!("at second {seconds}"), |time| time.to_string())
}
