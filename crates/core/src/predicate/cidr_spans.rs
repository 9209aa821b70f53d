//! Address ranges as ranges of the values that a column stores.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{
    AddressRanges,
    spans::{Span, Spans},
};

/// An IPv6 address has many spellings. A prefix ends before the group that would give it more than this.
const MAX_SPELLINGS: usize = 256;

impl AddressRanges {
    /// Spans that hold every address in the ranges, as text or else as 4 or 16 bytes. `None` if that takes more than
    /// `max_spans`, or all values.
    pub(super) fn spans(&self, is_text: bool, max_spans: usize) -> Option<Spans<Vec<u8>>> {
        let mut spans = Vec::new();
        for bounds in self.bounds() {
            match bounds {
                [IpAddr::V4(first), IpAddr::V4(last)] if is_text => spans.extend(dotted_spans(first, last)),
                [IpAddr::V6(first), IpAddr::V6(last)] if is_text => {
                    spans.extend(
                        hex_prefixes(first, last)?.iter().map(|text| Span::with_prefix(text.as_bytes())),
                    );
                }
                _ => spans.push(Span::inclusive(&octets(bounds[0]), &octets(bounds[1]))),
            }
            if spans.len() > max_spans {
                return None;
            }
        }
        Some(spans.into_iter().collect())
    }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// Cuts the range into blocks that share one, two, three or all four octets.
fn dotted_spans(first: Ipv4Addr, last: Ipv4Addr) -> Vec<Span<Vec<u8>>> {
    let (mut spans, mut next) = (Vec::new(), Some(first.to_bits()));
    while let Some(start) = next.filter(|start| *start <= last.to_bits()) {
        let host_bits = |shared_octets: usize| u32::MAX >> (8 * shared_octets);
        let fits =
            |&shared: &usize| start & host_bits(shared) == 0 && start | host_bits(shared) <= last.to_bits();
        if let Some(shared) = (1..4).find(fits) {
            let prefix: String =
                start.to_be_bytes()[..shared].iter().map(|octet| format!("{octet}.")).collect();
            spans.push(Span::with_prefix(prefix.as_bytes()));
            next = (start | host_bits(shared)).checked_add(1);
        } else {
            let text = Ipv4Addr::from_bits(start).to_string();
            spans.push(Span::inclusive(text.as_bytes(), text.as_bytes()));
            next = start.checked_add(1);
        }
    }
    spans
}

/// Every spelling of the groups that the range's addresses start with. A zero may be left out, and the last two
/// groups may be dotted, so the prefix stops at those.
fn hex_prefixes(first: Ipv6Addr, last: Ipv6Addr) -> Option<Vec<String>> {
    let mut prefixes = vec![String::new()];
    for (low, high) in first.segments().into_iter().zip(last.segments()).take(6) {
        let spellings: Vec<_> = (low..=high).take(MAX_SPELLINGS + 1).flat_map(spellings_of).collect();
        if low == 0 || prefixes.len() * spellings.len() > MAX_SPELLINGS {
            break;
        }
        prefixes = prefixes
            .iter()
            .flat_map(|start| spellings.iter().map(move |group| format!("{start}{group}:")))
            .collect();
        if low != high {
            break;
        }
    }
    (!prefixes[0].is_empty()).then_some(prefixes)
}

/// With and without leading zeros, and with each letter in either case.
fn spellings_of(group: u16) -> Vec<String> {
    let digits = format!("{group:x}");
    let mut spellings: Vec<_> = (0..=4 - digits.len()).map(|zeros| "0".repeat(zeros)).collect();
    for digit in digits.chars() {
        let mut cases = vec![digit, digit.to_ascii_uppercase()];
        cases.dedup();
        spellings = spellings
            .iter()
            .flat_map(|start| cases.iter().map(move |case| format!("{start}{case}")))
            .collect();
    }
    spellings
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    fn holds(ranges: &str, text: &str) -> Option<bool> {
        let spans = AddressRanges::parse(&[ranges.to_owned()]).unwrap().spans(true, 1000)?;
        Some(spans.cover(&text.into(), &text.into()))
    }

    #[test]
    fn dotted_spans_hold_just_the_addresses_of_a_block() {
        let mut random = StdRng::seed_from_u64(1);
        for length in 0..=32 {
            let host_bits = u32::MAX.checked_shr(length).unwrap_or(0);
            let first = random.random::<u32>() & !host_bits;
            let block = format!("{}/{length}", Ipv4Addr::from_bits(first));
            let (last, within) = (first | host_bits, first | random.random::<u32>() & host_bits);
            for address in [first.wrapping_sub(1), first, within, last, last.wrapping_add(1), random.random()]
            {
                let text = Ipv4Addr::from_bits(address).to_string();
                assert_eq!(holds(&block, &text), Some(address & !host_bits == first), "{text} in {block}");
            }
        }
    }

    #[test]
    fn hex_prefixes_hold_every_spelling() {
        for text in ["2001:db8::1", "2001:0DB8:0:0:0:0:0:1", "2001:dB8:0:1::1.2.3.4"] {
            assert_eq!(holds("2001:db8::/48", text), Some(true), "{text}");
        }
        assert_eq!(holds("2001:db8::/48", "2001:db9::1"), Some(false));
        assert_eq!(holds("2001:db8::/31", "2001:DB9::1"), Some(true));
        assert_eq!(holds("::ffff:0:0/96", "::ffff:1.2.3.4"), None);
    }
}
