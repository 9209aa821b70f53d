//! Sets of IPv4 and IPv6 address ranges.

use std::net::IpAddr;

use arrow::array::{Array, AsArray, BooleanArray};

use super::ListFile;
use crate::{Error, Result, SqlType};

/// More ranges than this are not worth testing as text prefixes first.
const MAX_PREFIXES: usize = 8;

const EXPECTED: &str = "an IP address or a CIDR range";

/// The first and last addresses of a block. IPv4 sorts before IPv6, so no range spans both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Range {
    first: IpAddr,
    last: IpAddr,
}

impl Range {
    /// Reads `address/length`, ignoring the address's bits past the length, or a single address.
    fn parse(text: &str) -> Option<Self> {
        let Some((address, length)) = text.split_once('/') else {
            let address = text.trim().parse().ok()?;
            return Some(Self { first: address, last: address });
        };
        let length: u32 = length.trim().parse().ok()?;
        match address.trim().parse().ok()? {
            IpAddr::V4(address) if length <= u32::BITS => {
                let host_bits = u32::MAX.checked_shr(length).unwrap_or(0);
                let (first, last) = (address.to_bits() & !host_bits, address.to_bits() | host_bits);
                Some(Self { first: IpAddr::V4(first.into()), last: IpAddr::V4(last.into()) })
            }
            IpAddr::V6(address) if length <= u128::BITS => {
                let host_bits = u128::MAX.checked_shr(length).unwrap_or(0);
                let (first, last) = (address.to_bits() & !host_bits, address.to_bits() | host_bits);
                Some(Self { first: IpAddr::V6(first.into()), last: IpAddr::V6(last.into()) })
            }
            _ => None,
        }
    }

    /// A `LIKE` pattern that matches every address of an IPv4 range, and not all others.
    fn like_pattern(&self) -> Option<String> {
        let (IpAddr::V4(first), IpAddr::V4(last)) = (self.first, self.last) else { return None };
        let octets = first.octets().into_iter().zip(last.octets()).take(3);
        let shared = octets.take_while(|(first, last)| first == last);
        let prefix: String = shared.map(|(octet, _)| format!("{octet}.")).collect();
        (!prefix.is_empty()).then(|| prefix + "%")
    }
}

/// Address ranges, sorted and merged for binary search.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub struct AddressRanges(Vec<Range>);

impl AddressRanges {
    /// The ranges that a filter spells out.
    pub fn parse(texts: &[String]) -> Result<Self> {
        let parse = |text: &String| {
            Range::parse(text)
                .ok_or_else(|| Error::invalid(format!("'{text}' is not {EXPECTED} such as '10.1.0.0/16'")))
        };
        Ok(Self::merged(texts.iter().map(parse).collect::<Result<_>>()?))
    }

    /// The ranges on the lines of a file.
    pub fn from_list(list: &ListFile) -> Result<Self> {
        Ok(Self::merged(list.values(EXPECTED, Range::parse)?))
    }

    fn merged(mut ranges: Vec<Range>) -> Self {
        ranges.sort_unstable();
        let mut merged: Vec<Range> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(before) if range.first <= before.last => before.last = before.last.max(range.last),
                _ => merged.push(range),
            }
        }
        Self(merged)
    }

    /// The first and last address of each range, ascending. No two overlap.
    pub fn bounds(&self) -> impl Iterator<Item = [IpAddr; 2]> {
        self.0.iter().map(|range| [range.first, range.last])
    }

    /// Each range as `address/length`. Blocks that overlap are nested, so merging leaves blocks.
    pub(super) fn blocks(&self) -> impl ExactSizeIterator<Item = String> {
        let shared_bits = |range: &Range| match (range.first, range.last) {
            (IpAddr::V4(first), IpAddr::V4(last)) => (first.to_bits() ^ last.to_bits()).leading_zeros(),
            (IpAddr::V6(first), IpAddr::V6(last)) => (first.to_bits() ^ last.to_bits()).leading_zeros(),
            _ => 0,
        };
        self.0.iter().map(move |range| format!("{}/{}", range.first, shared_bits(range)))
    }

    fn contains(&self, address: IpAddr) -> bool {
        let after = self.0.partition_point(|range| range.first <= address);
        self.0[..after].last().is_some_and(|range| address <= range.last)
    }

    /// Which values of a string array, or a binary array of 4 or 16 bytes each, are in a range.
    /// A value that is no address is in none.
    pub fn test(&self, values: &dyn Array) -> Result<BooleanArray> {
        let is_inside = |address: Option<IpAddr>| address.is_some_and(|address| self.contains(address));
        if let Some(texts) = values.as_string_opt::<i32>() {
            Ok(BooleanArray::from_unary(texts, |text| is_inside(text.parse().ok())))
        } else if let Some(binaries) = values.as_binary_opt::<i32>() {
            Ok(BooleanArray::from_unary(binaries, |bytes| is_inside(packed_address(bytes))))
        } else {
            Err(Error::invalid(format!(
                "an IP address is a string or binary, not {}",
                SqlType(values.data_type())
            )))
        }
    }

    /// A few `LIKE` patterns, one of which matches the text of any address in the ranges. They hold
    /// because an IPv4 address has one spelling only: the parser refuses leading zeros.
    pub fn like_patterns(&self) -> Option<Vec<String>> {
        if self.0.len() > MAX_PREFIXES {
            return None;
        }
        let mut patterns = self.0.iter().map(Range::like_pattern).collect::<Option<Vec<_>>>()?;
        patterns.dedup();
        Some(patterns)
    }
}

fn packed_address(bytes: &[u8]) -> Option<IpAddr> {
    match <[u8; 4]>::try_from(bytes) {
        Ok(octets) => Some(octets.into()),
        Err(_) => <[u8; 16]>::try_from(bytes).ok().map(IpAddr::from),
    }
}
