//! Time zones by the names and rules of `java.util.TimeZone`, which most ORC writers use.

use jiff::{
    Timestamp,
    tz::{Offset, TimeZone, TimeZoneDatabase},
};

use crate::{Error, Result};

/// 1900-01-01 UTC. Before it, `java.util.TimeZone` applies the zone's latest standard offset.
const JAVA_HISTORY_START: i64 = -2_208_988_800;

/// Mid-January and mid-July of 2037: standard time holds at one of them.
const FAR_SEASONS: [i64; 2] = [2_115_590_400, 2_131_228_800];

/// The three-letter names that Java knows and the time zone database does not.
const JAVA_ALIASES: &str = "ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires \
    ART=Africa/Cairo AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare \
    CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris \
    IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia NET=Asia/Yerevan \
    NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico \
    PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh EST=Etc/GMT+5 MST=Etc/GMT+7 HST=Etc/GMT+10";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Zone {
    /// Seconds east of UTC.
    Fixed(i64),
    Changing {
        rules: TimeZone,
        before_1900: Option<i64>,
    },
    /// A host's own rules: each offset with the instant from which it holds, ascending, as far as
    /// [`LISTED_UNTIL`].
    Listed(std::sync::Arc<[(i64, i64)]>),
}

/// The year 2500. The calendar repeats every 400 years, and so do the rules that hold by then.
const LISTED_UNTIL: i64 = 16_725_225_600;
const CYCLE_SECONDS: i64 = 146_097 * super::SECONDS_PER_DAY;

impl Zone {
    /// With `as_java`, times before 1900 follow Java and not the database.
    pub fn named(name: &str, as_java: bool) -> Result<Self> {
        if let Some(offset) = fixed_offset(name) {
            return Ok(Self::Fixed(offset));
        }
        let rules = rules_of(name);
        let rules = rules.map_err(|_| Error::unsupported(format!("unknown time zone `{name}`")))?;
        if rules.following(Timestamp::MIN).next().is_none() {
            return Ok(Self::Fixed(offset_by(&rules, 0)));
        }
        let standard = FAR_SEASONS.into_iter().map(|instant| offset_by(&rules, instant)).min();
        Ok(Self::Changing { rules, before_1900: standard.filter(|_| as_java) })
    }

    /// The spelling that Arrow's readers know: the database's name, or `+08:00`. A zone that has
    /// neither keeps `name`.
    pub fn arrow_name(name: &str) -> String {
        match fixed_offset(name) {
            Some(0) => "UTC".to_owned(),
            Some(offset) if offset % 60 == 0 => {
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
            _ => {
                let rules = rules_of(name).ok();
                rules.as_ref().and_then(TimeZone::iana_name).unwrap_or(name).to_owned()
            }
        }
    }

    /// Seconds east of UTC at `instant`, in seconds since 1970.
    #[inline]
    pub fn offset_at(&self, instant: i64) -> i64 {
        match self {
            Self::Fixed(offset) => *offset,
            Self::Changing { before_1900: Some(offset), .. } if instant < JAVA_HISTORY_START => *offset,
            Self::Changing { rules, .. } => offset_by(rules, instant),
            Self::Listed(offsets) => {
                let cycle_start = LISTED_UNTIL - CYCLE_SECONDS;
                let like = if instant < LISTED_UNTIL {
                    instant
                } else {
                    cycle_start + (instant - cycle_start) % CYCLE_SECONDS
                };
                offsets[..offsets.partition_point(|(from, _)| *from <= like)]
                    .last()
                    .map_or(0, |(_, offset)| *offset)
            }
        }
    }

    /// What clocks here show at `instant`.
    #[inline]
    pub fn wall_at(&self, instant: i64) -> i64 {
        instant.saturating_add(self.offset_at(instant))
    }

    pub fn changes(&self) -> bool {
        matches!(self, Self::Changing { .. })
    }

    /// Whether Java and the time zone database may give different offsets at `instant`.
    pub fn is_disputed_at(&self, instant: i64) -> bool {
        self.changes() && instant < JAVA_HISTORY_START
    }

    /// The instant at which clocks here show `wall`. Of two, it is the one whose offset holds at `near`.
    pub fn instant_of(&self, wall: i64, near: i64) -> i64 {
        wall.saturating_sub(self.offset_at(wall.saturating_sub(self.offset_at(near))))
    }
}

/// Always by the bundled database. Any crate in the build can make jiff's default the machine's own.
fn rules_of(name: &str) -> std::result::Result<TimeZone, jiff::Error> {
    TimeZoneDatabase::bundled().get(without_alias(name))
}

fn without_alias(name: &str) -> &str {
    JAVA_ALIASES
        .split_whitespace()
        .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        .unwrap_or(name)
}

fn offset_by(rules: &TimeZone, instant: i64) -> i64 {
    let outermost = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
    rules.to_offset(Timestamp::from_second(instant).unwrap_or(outermost)).seconds().into()
}

/// `UTC`, `GMT+8`, `GMT-0330`, `+08:00` and the like.
fn fixed_offset(name: &str) -> Option<i64> {
    let rest = name.strip_prefix("GMT").or(name.strip_prefix("UTC")).unwrap_or(name);
    if matches!(name, "GMT" | "UTC" | "Z") {
        return Some(0);
    }
    let (sign, digits) =
        rest.strip_prefix('+').map(|d| (1, d)).or(rest.strip_prefix('-').map(|d| (-1, d)))?;
    let number = i64::from(digits.replace(':', "").parse::<u32>().ok()?);
    let seconds = match digits.replace(':', "").len() {
        1 | 2 => number * 3600,
        3 | 4 => number / 100 * 3600 + number % 100 * 60,
        _ => number / 10_000 * 3600 + number / 100 % 100 * 60 + number % 100,
    };
    (seconds <= Offset::MAX.seconds().into()).then_some(sign * seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn java_names_and_offsets() {
        for (name, hours) in
            [("GMT+08:00", 8.0), ("GMT-3", -3.0), ("+0530", 5.5), ("PST", -8.0), ("Etc/UTC", 0.0)]
        {
            assert_eq!(Zone::named(name, true).unwrap().offset_at(0) as f64, hours * 3600.0, "{name}");
        }
        assert!(Zone::named("Mars/Olympus", true).is_err());
        // Only a machine's own database has this one.
        assert!(Zone::named("posixrules", true).is_err());
    }

    #[test]
    fn arrow_names_mean_the_same_zone() {
        let names = ["PST", "GMT+8", "UTC-0330", "Z", "asia/tokyo"];
        let for_arrow = names.map(Zone::arrow_name);
        assert_eq!(for_arrow, ["America/Los_Angeles", "+08:00", "-03:30", "UTC", "Asia/Tokyo"]);
        for (name, spelling) in names.iter().zip(for_arrow) {
            assert_eq!(Zone::named(name, true).unwrap(), Zone::named(&spelling, true).unwrap());
            assert!(spelling.parse::<arrow::array::timezone::Tz>().is_ok());
        }
    }

    #[test]
    fn local_mean_time_is_unknown_to_java() {
        let offset = |as_java| Zone::named("America/Los_Angeles", as_java).unwrap().offset_at(-4_000_000_000);
        assert_eq!((offset(true), offset(false)), (-28_800, -28_378));
    }
}
