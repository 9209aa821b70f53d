//! The calendars and time zones that ORC's dates and timestamps are written in.

mod zone;

use arrow::datatypes::TimeUnit;
pub(crate) use zone::Zone;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// 1582-10-15, from which the hybrid and the proleptic Gregorian calendar agree.
pub(crate) const GREGORIAN_START_DAY: i64 = -141_427;

pub(crate) const fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// What to add to a day of the hybrid calendar to get the proleptic Gregorian day with the same
/// year, month and day. A leap day that only the Julian calendar has becomes the 1st of March.
pub(crate) fn hybrid_shift_days(day: i64) -> i64 {
    if day >= GREGORIAN_START_DAY {
        return 0;
    }
    // Years that start in March have their leap day last. Day -719,470 is Julian 0000-03-01.
    let century = (4 * (day + 719_470) + 3).div_euclid(1461).div_euclid(100);
    2 - century + century.div_euclid(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julian_days_keep_their_names() {
        assert_eq!(hybrid_shift_days(GREGORIAN_START_DAY), 0);
        assert_eq!(hybrid_shift_days(GREGORIAN_START_DAY - 1), -10);
        // Julian 0001-01-01 is day -719,164, and Gregorian 0001-01-01 is day -719,162.
        assert_eq!(hybrid_shift_days(-719_164), 2);
    }
}
