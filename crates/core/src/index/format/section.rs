//! The sections of a segment, and the key that a value has in its own.
//!
//! In every section keys sort as their values do, so a range of values is a range of keys.

use std::{net::Ipv4Addr, sync::LazyLock};

use crate::{Error, Result};

/// The most digits whose every number fits in a key.
const MAX_DIGITS: u8 = 19;
const MAX_SCALE: u8 = 38;

/// The numbers from 0 to 255 in the order of their text, and the position of each in that order.
static OCTETS: LazyLock<(Vec<u8>, [u8; 256])> = LazyLock::new(|| {
    let mut in_text_order: Vec<u8> = (0..=u8::MAX).collect();
    in_text_order.sort_by_key(u8::to_string);
    let mut ranks = [0; 256];
    for (&octet, rank) in in_text_order.iter().zip(0..=u8::MAX) {
        ranks[usize::from(octet)] = rank;
    }
    (in_text_order, ranks)
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::index) enum Section {
    /// Integers, and decimals whose digits fit in 64 bits.
    Number { scale: u8 },
    /// The other decimals.
    WideNumber { scale: u8 },
    /// Days since 1970.
    Date,
    /// Microseconds since 1970 on a wall clock, rounded down.
    WallClock,
    /// Microseconds since 1970 in UTC, rounded down.
    Instant,
    /// Strings of so many digits. Leading zeros count, so `007` is not `7`.
    Digits { length: u8 },
    /// IPv4 addresses in their one spelling without leading zeros.
    Address,
    /// All other strings and binaries.
    Bytes,
}

impl Section {
    /// Whether its keys are `u64`s, and not bytes.
    pub fn has_number_keys(self) -> bool {
        !matches!(self, Self::WideNumber { .. } | Self::Bytes)
    }

    /// The section and key of a string that is stored as a number.
    pub fn of_text(text: &[u8]) -> Option<(Self, u64)> {
        let length = u8::try_from(text.len()).ok().filter(|length| (1..=MAX_DIGITS).contains(length))?;
        if text.iter().all(u8::is_ascii_digit) {
            let number = text.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
            return Some((Self::Digits { length }, number));
        }
        // This parser refuses leading zeros.
        let address: Ipv4Addr = str::from_utf8(text).ok()?.parse().ok()?;
        let ranks = address.octets().map(|octet| OCTETS.1[usize::from(octet)]);
        Some((Self::Address, u32::from_be_bytes(ranks).into()))
    }

    /// The least key whose string is `text` or sorts after it, in a section of strings stored as numbers.
    /// With none, it is the number of keys that the section can have.
    pub fn first_key_from(self, text: &[u8]) -> u64 {
        let (mut low, mut high) = match self {
            Self::Digits { length } => (0, 10u64.pow(length.into())),
            _ => (0, 1 << u32::BITS),
        };
        while low < high {
            let middle = low.midpoint(high);
            if self.text_of(middle).as_bytes() < text { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn text_of(self, key: u64) -> String {
        if let Self::Digits { length } = self {
            return format!("{key:00$}", usize::from(length));
        }
        let [.., a, b, c, d] = key.to_be_bytes();
        Ipv4Addr::from([a, b, c, d].map(|rank| OCTETS.0[usize::from(rank)])).to_string()
    }

    /// Its stored kind and parameter.
    pub(super) fn code(self) -> (u32, u32) {
        match self {
            Self::Number { scale } => (1, scale.into()),
            Self::WideNumber { scale } => (2, scale.into()),
            Self::Date => (3, 0),
            Self::WallClock => (4, 0),
            Self::Instant => (5, 0),
            Self::Digits { length } => (6, length.into()),
            Self::Address => (7, 0),
            Self::Bytes => (8, 0),
        }
    }

    pub(super) fn from_code(kind: u32, parameter: u32) -> Result<Self> {
        Ok(match (kind, u8::try_from(parameter)) {
            (1, Ok(scale @ ..=MAX_SCALE)) => Self::Number { scale },
            (2, Ok(scale @ ..=MAX_SCALE)) => Self::WideNumber { scale },
            (3, Ok(0)) => Self::Date,
            (4, Ok(0)) => Self::WallClock,
            (5, Ok(0)) => Self::Instant,
            (6, Ok(length @ 1..=MAX_DIGITS)) => Self::Digits { length },
            (7, Ok(0)) => Self::Address,
            (8, Ok(0)) => Self::Bytes,
            _ => return Err(Error::corrupt(format!("there is no section of kind {kind}/{parameter}"))),
        })
    }
}

/// The key of a signed number, a day or a time.
pub(in crate::index) fn number_key(number: i64) -> u64 {
    number.abs_diff(i64::MIN)
}

/// The key of a decimal's digits in [`Section::WideNumber`].
pub(in crate::index) fn wide_key(digits: i128) -> Vec<u8> {
    digits.abs_diff(i128::MIN).to_be_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn two_spellings_are_two_keys() {
        let key = |text: &str| Section::of_text(text.as_bytes());
        assert_eq!(key("007"), Some((Section::Digits { length: 3 }, 7)));
        assert_eq!(key("7"), Some((Section::Digits { length: 1 }, 7)));
        assert_eq!(key("10.0.0.1").map(|(section, _)| section), Some(Section::Address));
        for other in ["10.00.0.1", "10.0.0.256", "10.0.0", "10.0.0.1 ", "+7", "", "10000000000000000000"] {
            assert_eq!(key(other), None, "{other}");
        }
    }

    #[test]
    fn keys_sort_as_their_strings_do() {
        let mut random = StdRng::seed_from_u64(1);
        for section in [Section::Address, Section::Digits { length: 2 }, Section::Digits { length: 19 }] {
            let end = section.first_key_from(b":");
            for _ in 0..200 {
                let key = random.random_range(1..end);
                let text = section.text_of(key);
                assert!(section.text_of(key - 1) < text);
                assert_eq!(Section::of_text(text.as_bytes()), Some((section, key)));
                assert_eq!(section.first_key_from(text.as_bytes()), key);
                assert_eq!(section.first_key_from(format!("{text}\0").as_bytes()), key + 1);
            }
        }
    }
}
