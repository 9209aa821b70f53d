//! What stored dates and times mean, and whether a rewrite would keep that meaning.

use std::sync::Arc;

use arrow::datatypes::DataType;

use super::Shape;
use crate::{
    Error, Result,
    orc::{
        format::{Program, Stripe, proto::TypeKind},
        time::{
            Calendar, GREGORIAN_START_DAY, LATE_FROM_NANOS, NANOS_PER_SECOND, ORC_EPOCH_SECONDS,
            SECONDS_PER_DAY, TimeBasis, Zone, time_text,
        },
    },
};

/// How the stored seconds of one column in one stripe become the seconds of Arrow values.
pub(super) struct Clock {
    writer: Zone,
    /// The zone in which the writer's wall clock is taken to have been; `None` keeps the wall clock.
    reader: Option<Zone>,
    /// The instant from which stored seconds count.
    epoch: i64,
    calendar: Calendar,
    /// The least fraction with which this writer stores a time before 1970 one second late.
    late_from_nanos: i64,
    /// How the values will be stored, if they are read to be written again.
    rewrite: Option<Arc<TimeBasis>>,
}

impl Clock {
    pub fn new(stripe: &Stripe, shape: &Shape, kind: TypeKind) -> Result<Self> {
        let (provenance, calendar) = (&stripe.tail.provenance, stripe.tail.calendar);
        let late_from_nanos = match (provenance.program, kind) {
            _ if shape.options.like_apache_orc => LATE_FROM_NANOS,
            // They divide microseconds towards zero. Trino holds an instant in milliseconds, as Java does.
            (Program::Trino | Program::Presto, TypeKind::Timestamp) => 1_000,
            // It rounds seconds down.
            (Program::Go, _) => NANOS_PER_SECOND,
            _ => LATE_FROM_NANOS,
        };
        let mut rewrite = shape.options.rewrite.clone();
        let (mut writer, mut reader) = (Zone::Fixed(0), None);
        if kind == TypeKind::TimestampInstant {
            rewrite =
                rewrite.map(|basis| Arc::new(TimeBasis { calendar: basis.calendar, ..TimeBasis::default() }));
        } else {
            let reader_name = match shape.field.data_type() {
                DataType::Timestamp(_, zone) => zone.as_deref(),
                _ => shape.options.time_zone.as_deref(),
            };
            let zone = |name| Zone::named(name, provenance.has_java_zones());
            reader = reader_name.map(zone).transpose()?;
            // Old files name no zone; Apache ORC then takes the writer's to be the reader's.
            if let Some(name) = stripe.writer_time_zone.as_deref().or(reader_name) {
                writer = zone(name)?;
            }
        }
        let epoch = writer.instant_of(ORC_EPOCH_SECONDS, ORC_EPOCH_SECONDS);
        Ok(Self { writer, reader, epoch, calendar, late_from_nanos, rewrite })
    }

    /// The whole seconds of the Arrow value.
    #[inline]
    pub fn seconds(&self, stored_seconds: i64, nanos: i64) -> i64 {
        let instant = self.instant(stored_seconds, nanos, self.late_from_nanos);
        let wall = self.writer.wall_at(instant);
        let shift = self.calendar.shift_days(wall.div_euclid(SECONDS_PER_DAY)) * SECONDS_PER_DAY;
        match &self.reader {
            None => wall.saturating_add(shift),
            Some(reader) => reader.instant_of(wall.saturating_add(shift), instant.saturating_add(shift)),
        }
    }

    #[inline]
    fn instant(&self, stored_seconds: i64, nanos: i64, late_from_nanos: i64) -> i64 {
        let instant = stored_seconds.saturating_add(self.epoch);
        let is_late = instant < 0 && nanos >= late_from_nanos;
        instant.saturating_sub(is_late.into())
    }

    /// Fails if the values are to be written again, and some reader would then see another time.
    pub fn check_rewrite(&self, stored_seconds: &[i64], nanos: &[i64]) -> Result<()> {
        let Some(target) = &self.rewrite else { return Ok(()) };
        let changes_zone = self.writer != target.zone;
        for (&stored_seconds, &nanos) in stored_seconds.iter().zip(nanos) {
            let instant = self.instant(stored_seconds, nanos, self.late_from_nanos);
            let wall = self.writer.wall_at(instant);
            let fault = if instant != self.instant(stored_seconds, nanos, LATE_FROM_NANOS) {
                Some("its writer and Apache ORC read its fraction a second apart".to_owned())
            } else if changes_zone && let Some(fault) = zone_fault(instant, nanos, &self.writer, target) {
                Some(fault)
            } else {
                calendar_fault(wall.div_euclid(SECONDS_PER_DAY), self.calendar, target.calendar)
            };
            if let Some(fault) = fault {
                return Err(refusal(wall, self.calendar, &fault));
            }
        }
        Ok(())
    }
}

/// Turns stored days into proleptic Gregorian ones. `rewrite` is the calendar that they will be
/// written in again, if they will be.
pub(super) fn convert_days(days: &mut [i32], calendar: Calendar, rewrite: Option<Calendar>) -> Result<()> {
    if days.iter().copied().min().is_none_or(|first| i64::from(first) >= GREGORIAN_START_DAY) {
        return Ok(());
    }
    for day in days {
        let stored = i64::from(*day);
        if let Some(fault) = rewrite.and_then(|target| calendar_fault(stored, calendar, target)) {
            return Err(refusal(stored * SECONDS_PER_DAY, calendar, &fault));
        }
        *day = i32::try_from(stored + calendar.shift_days(stored))
            .map_err(|_| Error::limit(format!("day {stored} is out of range")))?;
    }
    Ok(())
}

/// Why the wall clock time of `instant` in `source` cannot move to the zone of `target`.
fn zone_fault(instant: i64, nanos: i64, source: &Zone, target: &TimeBasis) -> Option<String> {
    let wall = source.wall_at(instant);
    let moved = target.zone.instant_of(wall, instant);
    let why = if source.is_disputed_at(instant) || target.zone.is_disputed_at(moved) {
        "readers disagree about zones before 1900"
    } else if nanos != 0 && (instant < 0) != (moved < 0) {
        "readers disagree about its fractions so close to 1970"
    } else if target.zone.wall_at(moved) != wall {
        "clocks there skipped this time"
    } else if source.instant_of(wall, moved) != instant {
        "it cannot tell apart the two times that this file's clock showed it"
    } else {
        return None;
    };
    Some(format!(
        "other files have the time zone {}, and {why}",
        target.zone_name.as_deref().unwrap_or("UTC")
    ))
}

fn calendar_fault(stored_day: i64, source: Calendar, target: Calendar) -> Option<String> {
    if stored_day >= GREGORIAN_START_DAY {
        None
    } else if source != target {
        Some("other files have another calendar for days before October 1582".to_owned())
    } else if source.stored_day(stored_day + source.shift_days(stored_day)) != Some(stored_day) {
        Some("it is stored as a leap day that only the Julian calendar has".to_owned())
    } else {
        None
    }
}

#[cold]
fn refusal(stored_wall: i64, calendar: Calendar, fault: &str) -> Error {
    let shift = calendar.shift_days(stored_wall.div_euclid(SECONDS_PER_DAY)) * SECONDS_PER_DAY;
    let time = time_text(stored_wall.saturating_add(shift));
    Error::unsupported(format!("rewriting {time} would change it for some readers: {fault}"))
}
