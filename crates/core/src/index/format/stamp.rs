//! Telling whether a file is still the one that was indexed. Doubt says no.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

use crate::storage::Entry;

/// A file can be rewritten within one tick of the clock that stamps it, and look unchanged. So it is read only
/// once that tick has surely passed. Linux ticks at least every 10 ms, and FAT every two seconds.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// How far a store's clock may be from ours. S3 refuses requests from a client that is further off.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::index) struct Stamp {
    pub(super) size_bytes: u64,
    pub(super) tag_hash: Option<u64>,
    pub(super) changed_seconds: Option<i64>,
}

impl Stamp {
    /// The stamp to store for `file`, and how long to wait after listing it before it is read. `None` if nothing
    /// would show that it has changed.
    pub fn of(file: &Entry) -> Option<(Self, Duration)> {
        let (mut stamp, now) = (Self::as_listed(file), SystemTime::now());
        let wait = match file.change_time() {
            None => Duration::ZERO,
            Some(time) if time < now - MAX_CLOCK_SKEW => Duration::ZERO,
            // The tag will do, and a writer need not wait for the second to pass.
            Some(time) if stamp.tag_hash.is_some() && is_fine(time) => {
                stamp.changed_seconds = None;
                FINE_TICK
            }
            // That second is still to come.
            Some(time) if time > now + MAX_CLOCK_SKEW => {
                stamp.changed_seconds = None;
                Duration::ZERO
            }
            Some(_) => COARSE_TICK,
        };
        (stamp.tag_hash.is_some() || stamp.changed_seconds.is_some()).then_some((stamp, wait))
    }

    fn as_listed(file: &Entry) -> Self {
        let since_1970 = file.change_time().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            size_bytes: file.size_bytes(),
            tag_hash: file.tag().map(|tag| xxh3_64(tag.as_bytes())),
            // Storage that keeps no times gives 0.
            changed_seconds: since_1970
                .and_then(|time| time.as_secs().try_into().ok())
                .filter(|time| *time > 0),
        }
    }

    /// Tags decide where both sides have one. Clients of one store do not all show them, or fractions of a second.
    pub fn matches(&self, file: &Entry) -> bool {
        let now = Self::as_listed(file);
        self.size_bytes == now.size_bytes
            && match self.tag_hash.zip(now.tag_hash) {
                Some((then, now)) => then == now,
                None => self.changed_seconds.is_some() && self.changed_seconds == now.changed_seconds,
            }
    }
}

/// Whether the clock that gave `time` is finer than milliseconds.
fn is_fine(time: SystemTime) -> bool {
    time.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() % 1_000_000 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(tag: Option<&str>, seconds: Option<u64>) -> Entry {
        let mut file = Entry::file("f", 5).with_version("only for the scan");
        if let Some(tag) = tag {
            file = file.with_tag(tag);
        }
        seconds
            .map_or(file.clone(), |seconds| file.with_change_time(UNIX_EPOCH + Duration::from_secs(seconds)))
    }

    #[test]
    fn tags_decide_where_both_sides_have_one() {
        let (stamp, _) = Stamp::of(&file(Some("a"), Some(7))).unwrap();
        assert!(stamp.matches(&file(Some("a"), Some(8))) && stamp.matches(&file(None, Some(7))));
        for changed in [file(Some("b"), Some(7)), file(None, Some(8)), file(None, None)] {
            assert!(!stamp.matches(&changed));
        }
        assert!(!stamp.matches(&Entry::file("f", 6).with_tag("a")));
    }

    #[test]
    fn a_time_counts_only_once_its_second_has_passed() {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let wait = |file: Entry| Stamp::of(&file).map(|(_, wait)| wait);
        assert_eq!(wait(file(None, Some(now))), Some(COARSE_TICK));
        assert_eq!(wait(file(None, Some(now - 3600))), Some(Duration::ZERO));
        assert_eq!([None, Some(0), Some(now + 3600)].map(|seconds| wait(file(None, seconds))), [None; 3]);

        let on_disk = file(Some("a"), None).with_change_time(UNIX_EPOCH + Duration::new(now, 1));
        let (stamp, wait) = Stamp::of(&on_disk).unwrap();
        assert_eq!(wait, FINE_TICK);
        assert!(stamp.matches(&on_disk) && !stamp.matches(&file(None, Some(now))));
    }
}
