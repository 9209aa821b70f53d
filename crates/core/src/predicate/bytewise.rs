//! Comparisons of strings that are quick for the empty one too.
//!
//! An empty slice may point at no memory. glibc's `memcmp` for AVX-512 still loads from there, under a
//! mask, which the processor takes many times longer to suppress than to compare two strings.

use std::{cmp::Ordering, ops::Bound};

#[inline]
fn order(left: &[u8], right: &[u8]) -> Ordering {
    match left.first().cmp(&right.first()) {
        Ordering::Equal if !left.is_empty() => left.cmp(right),
        by_first_byte => by_first_byte,
    }
}

#[inline]
pub(super) fn is_equal(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && (left.is_empty() || left == right)
}

#[inline]
pub(super) fn is_above(value: &[u8], min: &Bound<Vec<u8>>) -> bool {
    match min {
        Bound::Included(min) => order(value, min).is_ge(),
        Bound::Excluded(min) => order(value, min).is_gt(),
        Bound::Unbounded => true,
    }
}

#[inline]
pub(super) fn is_below(value: &[u8], max: &Bound<Vec<u8>>) -> bool {
    match max {
        Bound::Included(max) => order(value, max).is_le(),
        Bound::Excluded(max) => order(value, max).is_lt(),
        Bound::Unbounded => true,
    }
}

/// What lies between `prefix` and `suffix`, if `value` has both.
#[inline]
pub(super) fn between<'a>(value: &'a [u8], prefix: &[u8], suffix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = value.split_at_checked(prefix.len())?;
    let (inner, end) = rest.split_at(rest.len().checked_sub(suffix.len())?);
    (is_equal(start, prefix) && is_equal(end, suffix)).then_some(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_strings_compare_as_slices_do() {
        let strings: [&[u8]; 7] = [b"", b"\0", b"a", b"a\0", b"ab", b"aba", b"\xff"];
        for (left, right) in strings.iter().flat_map(|&left| strings.map(|right| (left, right))) {
            assert_eq!((order(left, right), is_equal(left, right)), (left.cmp(right), left == right));
            for value in strings {
                let inner = value.strip_prefix(left).and_then(|rest| rest.strip_suffix(right));
                assert_eq!(between(value, left, right), inner);
            }
        }
    }
}
