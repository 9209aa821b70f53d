//! The encoder of timestamps.
//!
//! Readers take one second off a stored instant that is before 1970 and has a millisecond or more of
//! fraction, so such instants are stored one second late. That cannot work in the last second before
//! 1970, so such a value is refused. Negative nanoseconds, which Arrow's C++ writer uses, make Spark
//! and Trino fail. Another writer zone suits those two, but C++ ORC up to 2.3.0 takes the second off
//! after it has changed zones, and returns a wrong time.

use arrow::{
    array::{Array, ArrayRef},
    datatypes::{DataType, TimeUnit},
};

use super::{
    encoder::{Encoded, Encoder},
    statistics::RowGroup,
    stream::{Compressor, IntegerStream},
};
use crate::{
    Error, Result,
    orc::{
        format::proto::{EncodingKind, StreamKind, TypeKind},
        time::{
            Calendar, LATE_FROM_NANOS, NANOS_PER_SECOND, ORC_EPOCH_SECONDS, SECONDS_PER_DAY, TimeBasis, Zone,
            time_text,
        },
    },
};

/// Statistics and Java's readers count milliseconds in 64 bits.
const MAX_SECONDS: i64 = i64::MAX / 1000 - 2 * ORC_EPOCH_SECONDS;

pub(super) struct TimestampEncoder {
    /// UTC for a `timestamp with local time zone`, and otherwise the writer zone.
    zone: Zone,
    calendar: Calendar,
    /// Whether a time in the last second before 1970 is stored as Java stores it, to be read a second late.
    takes_last_second: bool,
    seconds: IntegerStream,
    nanos: IntegerStream,
}

impl TimestampEncoder {
    pub(super) fn new(kind: TypeKind, basis: &TimeBasis) -> Self {
        let zone = if kind == TypeKind::Timestamp { basis.zone.clone() } else { Zone::Fixed(0) };
        let (seconds, nanos) = (IntegerStream::new(true), IntegerStream::new(false));
        Self { zone, calendar: basis.conversion(), takes_last_second: basis.like_apache_orc, seconds, nanos }
    }

    /// `ticks`, of which there is at least one, are instants or else wall clock times.
    fn add<const PER_SECOND: i64>(
        &mut self,
        ticks: &[i64],
        are_instants: bool,
        group: &mut RowGroup,
    ) -> Result<()> {
        let epoch = self.zone.instant_of(ORC_EPOCH_SECONDS, ORC_EPOCH_SECONDS);
        let (mut min, mut max) = (i128::MAX, i128::MIN);
        for tick in ticks {
            let nanos = tick.rem_euclid(PER_SECOND) * (NANOS_PER_SECOND / PER_SECOND);
            let (mut wall, instant) = self.wall_and_instant(tick.div_euclid(PER_SECOND), are_instants)?;
            let is_late = instant < 0 && nanos >= LATE_FROM_NANOS;
            if is_late && instant == -1 && self.takes_last_second {
                // Statistics must hold what is read.
                wall += 1;
            } else if is_late && instant == -1 {
                return Err(Error::unsupported(format!(
                    "{}.{nanos:09} is in the last second before 1970, where ORC has no form for a fraction that \
                     all its readers take; round it to a second, or leave the row out",
                    time_text(wall)
                )));
            }
            self.seconds.values.push(instant + i64::from(is_late) - epoch);
            self.nanos.values.push(encode_nanos(nanos));
            let wall_nanos = i128::from(wall) * i128::from(NANOS_PER_SECOND) + i128::from(nanos);
            (min, max) = (min.min(wall_nanos), max.max(wall_nanos));
            group.hash_integers(std::iter::once(wall * 1000 + nanos / 1_000_000));
        }
        group.statistics.add_bounds(min, max);
        Ok(())
    }

    /// Both in the file's calendar.
    #[inline]
    fn wall_and_instant(&self, second: i64, is_instant: bool) -> Result<(i64, i64)> {
        if !(-MAX_SECONDS..=MAX_SECONDS).contains(&second) {
            return Err(Error::limit("a timestamp is over 292 million years from 1970"));
        }
        let instant = if is_instant { second } else { self.zone.instant_of(second, second) };
        let wall = self.zone.wall_at(instant);
        if !is_instant && wall != second {
            return Err(Error::invalid(format!(
                "clocks in the file's time zone skipped {}",
                time_text(second)
            )));
        }
        if self.calendar != Calendar::Hybrid {
            return Ok((wall, instant));
        }
        let day = wall.div_euclid(SECONDS_PER_DAY);
        let shift = (stored_day(self.calendar, day)? - day) * SECONDS_PER_DAY;
        Ok((wall + shift, instant + shift))
    }
}

/// The day to store for a proleptic Gregorian `day`.
pub(super) fn stored_day(calendar: Calendar, day: i64) -> Result<i64> {
    calendar.stored_day(day).ok_or_else(|| {
        Error::invalid(format!("the file's hybrid calendar has no {}", time_text(day * SECONDS_PER_DAY)))
    })
}

/// Nanoseconds with their trailing decimal zeros counted in the low three bits.
fn encode_nanos(nanos: i64) -> i64 {
    if nanos == 0 || nanos % 100 != 0 {
        return nanos << 3;
    }
    let (mut digits, mut zeros) = (nanos / 100, 1);
    while digits % 10 == 0 && zeros < 7 {
        (digits, zeros) = (digits / 10, zeros + 1);
    }
    digits << 3 | zeros
}

impl Encoder for TimestampEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let data = values.to_data();
        let ticks = &data.buffer::<i64>(0)[..data.len()];
        let are_instants = matches!(values.data_type(), DataType::Timestamp(_, Some(_)));
        match values.data_type() {
            DataType::Timestamp(TimeUnit::Second, _) => self.add::<1>(ticks, are_instants, group)?,
            DataType::Timestamp(TimeUnit::Millisecond, _) => self.add::<1000>(ticks, are_instants, group)?,
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                self.add::<1_000_000>(ticks, are_instants, group)?
            }
            _ => self.add::<1_000_000_000>(ticks, are_instants, group)?,
        }
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.seconds.end_group(compressor)?;
        self.nanos.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.seconds.buffered_bytes() + self.nanos.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        let seconds = self.seconds.finish(StreamKind::Data, compressor)?;
        Ok(Encoded::new(
            EncodingKind::DirectV2,
            [seconds, self.nanos.finish(StreamKind::Secondary, compressor)?],
        ))
    }
}
