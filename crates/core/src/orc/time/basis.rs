//! The zone and calendar that give stored dates and times their meaning.

use super::{Calendar, Zone};
use crate::Result;

#[derive(Clone, Debug)]
pub(crate) struct TimeBasis {
    /// As in a stripe's footer. Without one, each reader supplies a zone.
    pub zone_name: Option<String>,
    pub zone: Zone,
    pub calendar: Calendar,
    /// Whether the writer stands in for Apache ORC's Java writer. Dates and times then come in `calendar` already,
    /// each instant is a `timestamp` in `zone`, and no time is refused.
    pub like_apache_orc: bool,
}

impl Default for TimeBasis {
    fn default() -> Self {
        Self {
            zone_name: Some("UTC".into()),
            zone: Zone::Fixed(0),
            calendar: Calendar::Proleptic,
            like_apache_orc: false,
        }
    }
}

impl TimeBasis {
    pub fn new(zone_name: Option<String>, calendar: Calendar) -> Result<Self> {
        let zone = match &zone_name {
            Some(name) => Zone::named(name, true)?,
            None => Zone::Fixed(0),
        };
        Ok(Self { zone_name, zone, calendar, like_apache_orc: false })
    }

    /// The calendar that the writer converts values to. For a proleptic one that changes nothing.
    pub fn conversion(&self) -> Calendar {
        if self.like_apache_orc { Calendar::Proleptic } else { self.calendar }
    }

    /// The zone that `timestamp` columns have in Arrow. Where clocks change they are instants, since
    /// a wall clock shows some times twice. Elsewhere they are wall clock times, without a zone.
    pub fn arrow_zone(&self) -> Option<String> {
        self.zone_name.as_deref().filter(|_| self.zone.changes()).map(Zone::arrow_name)
    }
}
