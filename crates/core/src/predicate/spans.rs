//! Sets of values as ranges, for looking a test up among sorted keys.

use std::ops::Bound;

use super::{Test, pattern::Pattern};

/// A longer list is not turned into ranges, which take several times its memory.
const MAX_LIST_VALUES: usize = 1 << 20;

/// From `start` up to `end`, which is left out. Without an end it has no limit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Span<K> {
    pub start: K,
    pub end: Option<K>,
}

impl<K: Ord> Span<K> {
    pub fn ends_after(&self, key: &K) -> bool {
        self.end.as_ref().is_none_or(|end| key < end)
    }
}

impl Span<Vec<u8>> {
    pub(super) fn inclusive(first: &[u8], last: &[u8]) -> Self {
        Self { start: first.to_vec(), end: Some(successor(last)) }
    }

    pub(super) fn with_prefix(prefix: &[u8]) -> Self {
        let raised = prefix.iter().rposition(|byte| *byte < u8::MAX);
        Self { start: prefix.to_vec(), end: raised.map(|at| [&prefix[..at], &[prefix[at] + 1]].concat()) }
    }
}

/// The first value after `bytes`.
fn successor(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0]].concat()
}

/// Spans in ascending order, none of which is empty or touches another.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spans<K>(Vec<Span<K>>);

impl<K: Ord> FromIterator<Span<K>> for Spans<K> {
    fn from_iter<I: IntoIterator<Item = Span<K>>>(spans: I) -> Self {
        let mut spans: Vec<_> = spans.into_iter().filter(|span| span.ends_after(&span.start)).collect();
        spans.sort_unstable_by(|a, b| a.start.cmp(&b.start));
        spans.dedup_by(|next, kept| {
            let Some(end) = &kept.end else { return true };
            let touches = next.start <= *end;
            if touches && next.ends_after(end) {
                kept.end = next.end.take();
            }
            touches
        });
        Self(spans)
    }
}

impl<K: Ord + Clone> Spans<K> {
    pub fn iter(&self) -> impl Iterator<Item = &Span<K>> {
        self.0.iter()
    }

    /// Those that hold some value from `low` to `high`, both included.
    pub fn overlapping(&self, low: &K, high: &K) -> &[Span<K>] {
        let rest = &self.0[self.0.partition_point(|span| !span.ends_after(low))..];
        &rest[..rest.partition_point(|span| span.start <= *high)]
    }

    /// Whether they hold every value from `low` to `high`.
    pub fn cover(&self, low: &K, high: &K) -> bool {
        matches!(self.overlapping(low, high), [only] if only.start <= *low && only.ends_after(high))
    }

    fn intersect(&self, other: &Self) -> Self {
        let mut both = Vec::new();
        for span in &self.0 {
            let rest = &other.0[other.0.partition_point(|other| !other.ends_after(&span.start))..];
            for other in rest.iter().take_while(|other| span.ends_after(&other.start)) {
                let end = [&span.end, &other.end].into_iter().flatten().min().cloned();
                both.push(Span { start: (&span.start).max(&other.start).clone(), end });
            }
        }
        Self(both)
    }
}

/// Values of one column, in its [`Domain`](super::Domain).
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    Keys(Spans<i128>),
    Bytes(Spans<Vec<u8>>),
}

impl Values {
    /// What any of `all` holds. They must be of one column.
    pub fn union(all: Vec<Self>) -> Self {
        let (mut keys, mut bytes) = (Vec::new(), Vec::new());
        for values in all {
            match values {
                Self::Keys(spans) => keys.extend(spans.0),
                Self::Bytes(spans) => bytes.extend(spans.0),
            }
        }
        if bytes.is_empty() {
            Self::Keys(keys.into_iter().collect())
        } else {
            Self::Bytes(bytes.into_iter().collect())
        }
    }

    /// What both hold. They must be of one column.
    pub fn intersect(self, other: Self) -> Self {
        match (self, other) {
            (Self::Keys(a), Self::Keys(b)) => Self::Keys(a.intersect(&b)),
            (Self::Bytes(a), Self::Bytes(b)) => Self::Bytes(a.intersect(&b)),
            // Only an empty set is of the other kind.
            _ => Self::union(Vec::new()),
        }
    }
}

impl Test {
    /// Values among which are all that pass. `None` if a null can pass, or no ranges narrow the values down.
    pub fn values(&self) -> Option<Values> {
        let between = |min: i128, max: i128| Span { start: min, end: max.checked_add(1) };
        let prefixed = |pattern: &Pattern| match pattern.prefix() {
            [] => None,
            whole if pattern.is_literal() => Some(Span::inclusive(whole, whole)),
            prefix => Some(Span::with_prefix(prefix)),
        };
        Some(match self {
            Self::Keys { min, max } => Values::Keys([between(*min, *max)].into_iter().collect()),
            Self::KeySet(set) if set.len() <= MAX_LIST_VALUES => {
                Values::Keys(set.iter().map(|key| between(key, key)).collect())
            }
            Self::ByteSet(set) if set.len() <= MAX_LIST_VALUES => {
                Values::Bytes(set.iter().map(|value| Span::inclusive(value, value)).collect())
            }
            Self::Bytes { min, max } => Values::Bytes([span_of_bounds(min, max)].into_iter().collect()),
            Self::Pattern(pattern) => Values::Bytes([prefixed(pattern)?].into_iter().collect()),
            Self::Patterns(set) => Values::Bytes(set.patterns.iter().map(prefixed).collect::<Option<_>>()?),
            Self::Addresses { ranges, is_text } => Values::Bytes(ranges.spans(*is_text, MAX_LIST_VALUES)?),
            _ => return None,
        })
    }
}

fn span_of_bounds(min: &Bound<Vec<u8>>, max: &Bound<Vec<u8>>) -> Span<Vec<u8>> {
    let start = match min {
        Bound::Included(min) => min.clone(),
        Bound::Excluded(min) => successor(min),
        Bound::Unbounded => Vec::new(),
    };
    let end = match max {
        Bound::Included(max) => Some(successor(max)),
        Bound::Excluded(max) => Some(max.clone()),
        Bound::Unbounded => None,
    };
    Span { start, end }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn spans_hold_what_their_parts_held() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let mut parts = || -> Vec<_> {
                let span = |_| Span {
                    start: random.random_range(0..30u8),
                    end: random.random_bool(0.9).then(|| random.random_range(0..30)),
                };
                (0..4).map(span).collect()
            };
            let (first, second) = (parts(), parts());
            let holds =
                |parts: &[Span<u8>], key| parts.iter().any(|span| span.start <= key && span.ends_after(&key));
            let spans: Spans<_> = first.iter().cloned().collect();
            let both = spans.intersect(&second.iter().cloned().collect());
            for key in 0..32 {
                assert_eq!(both.cover(&key, &key), holds(&first, key) && holds(&second, key));
                let held = (key..=key + 2).filter(|&key| holds(&first, key)).count();
                assert_eq!(spans.cover(&key, &(key + 2)), held == 3);
                assert_eq!(spans.overlapping(&key, &(key + 2)).is_empty(), held == 0);
            }
        }
    }

    #[test]
    fn a_prefix_ends_before_the_next() {
        assert_eq!(Span::with_prefix(b"a\xff").end, Some(b"b".to_vec()));
        assert_eq!(Span::with_prefix(b"\xff\xff").end, None);
    }
}
