//! The two calendars, which name the days before 15 October 1582 differently.

/// 1582-10-15, from which the hybrid and the proleptic Gregorian calendar agree.
pub(crate) const GREGORIAN_START_DAY: i64 = -141_427;

/// How a file counts the days before the Gregorian calendar began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calendar {
    /// Gregorian throughout, as in Arrow.
    Proleptic,
    /// Julian before the Gregorian calendar began.
    Hybrid,
    /// Proleptic in a file that does not say so, which Java takes for hybrid.
    Unrecorded,
}

impl Calendar {
    /// What to add to a stored day to get the proleptic Gregorian day with the same year, month and
    /// day. A leap day that only the Julian calendar has becomes the 1st of March.
    #[inline]
    pub fn shift_days(self, stored_day: i64) -> i64 {
        if self != Self::Hybrid || stored_day >= GREGORIAN_START_DAY {
            return 0;
        }
        // Years that start in March have their leap day last. Day -719,470 is Julian 0000-03-01.
        let century = (4 * (stored_day + 719_470) + 3).div_euclid(1461).div_euclid(100);
        2 - century + century.div_euclid(4)
    }

    /// The day to store for a proleptic Gregorian `day`. The hybrid calendar has none for the 5th to
    /// the 14th of October 1582.
    #[inline]
    pub fn stored_day(self, day: i64) -> Option<i64> {
        if self != Self::Hybrid || day >= GREGORIAN_START_DAY {
            return Some(day);
        }
        let estimate = day - self.shift_days(day - self.shift_days(day));
        // Latest first, so that the 1st of March is not stored as a leap day.
        (estimate - 1..=estimate + 1).rev().find(|&stored| stored + self.shift_days(stored) == day)
    }
}

#[cfg(test)]
mod tests {
    use super::{Calendar::Hybrid, *};

    #[test]
    fn julian_days_keep_their_names() {
        assert_eq!(Hybrid.shift_days(GREGORIAN_START_DAY), 0);
        assert_eq!(Hybrid.shift_days(GREGORIAN_START_DAY - 1), -10);
        // Julian 0001-01-01 is day -719,164, and Gregorian 0001-01-01 is day -719,162.
        assert_eq!(Hybrid.shift_days(-719_164), 2);
    }

    #[test]
    fn every_julian_day_but_twelve_leap_days_is_stored_as_it_was() {
        let days = -719_164..GREGORIAN_START_DAY + 20;
        let moved =
            days.filter(|&stored| Hybrid.stored_day(stored + Hybrid.shift_days(stored)) != Some(stored));
        assert_eq!(moved.count(), 12);
        assert!((1..=10).all(|before| Hybrid.stored_day(GREGORIAN_START_DAY - before).is_none()));
    }
}
