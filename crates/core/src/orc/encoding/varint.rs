//! Base-128 varints: one at a time in run headers, and in batches of any width for decimals.

use super::{Rows, unpack::to_signed};
use crate::{
    Error, Result,
    orc::compression::{PADDING, Stream},
};

const CONTINUATION_BITS: u64 = 0x8080_8080_8080_8080;

/// The 64 bytes that are searched at a time, and a word to load beyond them.
const BLOCK_BYTES: usize = 72;
const _: () = assert!(BLOCK_BYTES <= PADDING);

/// Enough for 128 bits.
const MAX_WIDE_BYTES: usize = 19;

#[inline]
pub(super) fn read_varint(stream: &mut Stream) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = stream.byte()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(value);
        }
    }
    Err(Error::corrupt("a varint is longer than 64 bits"))
}

/// A bit for each of 64 bytes that ends a varint.
#[inline]
fn last_bytes(block: &[u8; BLOCK_BYTES]) -> u64 {
    block[..64].as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (at, word)| {
        let ends = !u64::from_le_bytes(*word) & CONTINUATION_BITS;
        mask | (ends.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (at * 8)
    })
}

/// The varint of `size` bytes, at most 8, that starts within the first 64 of `block`.
#[inline(always)]
fn decode_short(block: &[u8; BLOCK_BYTES], start: usize, size: usize) -> i128 {
    let word = block[start % 64..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
    let word = word & (!CONTINUATION_BITS >> (64 - size * 8));
    let word = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let word = (word & 0x0000_3fff_0000_3fff) | (word & 0x3fff_0000_3fff_0000) >> 2;
    to_signed((word & 0x0fff_ffff) | (word >> 32) << 28, true).into()
}

/// Whether a varint that ends at one of `ends` has more than 8 bytes.
#[inline]
fn has_long(ends: u64) -> bool {
    let inner = !ends & (u64::MAX >> ends.leading_zeros());
    [1, 2, 4].into_iter().fold(inner, |runs, length| runs & runs >> length) != 0
}

fn decode_long(bytes: &[u8]) -> Result<i128> {
    if bytes.len() > MAX_WIDE_BYTES || bytes.get(MAX_WIDE_BYTES - 1).is_some_and(|&top| top > 3) {
        return Err(too_wide());
    }
    let value = bytes.iter().rev().fold(0u128, |value, byte| value << 7 | u128::from(byte & 127));
    Ok(((value >> 1) ^ (value & 1).wrapping_neg()).cast_signed())
}

fn too_wide() -> Error {
    Error::corrupt("a decimal is wider than 128 bits")
}

/// Appends the kept ones of the next zigzag varints. It finds their ends 64 bytes at a time, so
/// that no value waits for the length of the one before, and unwanted ones are only counted.
pub(crate) fn read_wide_varints(stream: &mut Stream, rows: Rows, out: &mut Vec<i128>) -> Result<()> {
    let (mut done, mut picks, mut needed_bytes) = (0, rows.picks, 1);
    while done < rows.count {
        let window = stream.window(needed_bytes)?;
        let valid_bytes = (window.len() - PADDING).min(64);
        let block = window.first_chunk().unwrap_or(&[0; BLOCK_BYTES]);
        let mut ends = last_bytes(block) & (u64::MAX >> (64 - valid_bytes));
        if ends == 0 {
            if valid_bytes > MAX_WIDE_BYTES {
                return Err(too_wide());
            }
            needed_bytes = valid_bytes + 1;
            continue;
        }
        let mut count = ends.count_ones() as usize;
        while count > rows.count - done {
            ends ^= 1 << ends.ilog2();
            count -= 1;
        }
        let (block_bytes, all_short) = (ends.ilog2() as usize + 1, picks.is_none() && !has_long(ends));
        let mut start = 0;
        let mut next_end = || {
            let end = ends.trailing_zeros() as usize + 1;
            ends &= ends - 1;
            end
        };
        if all_short {
            out.extend((0..count).map(|_| {
                let end = next_end();
                let first = std::mem::replace(&mut start, end);
                decode_short(block, first, end - first)
            }));
        } else {
            let mut at = done;
            loop {
                let wanted = picks.map_or(Some(at), |picks| picks.first().map(|&pick| pick as usize));
                let Some(wanted) = wanted.filter(|wanted| *wanted < done + count) else { break };
                (at..wanted).for_each(|_| start = next_end());
                let end = next_end();
                out.push(if end - start <= 8 {
                    decode_short(block, start, end - start)
                } else {
                    decode_long(&block[start..end])?
                });
                (at, start, picks) = (wanted + 1, end, picks.map(|picks| &picks[1..]));
            }
        }
        stream.skip(block_bytes);
        (done, needed_bytes) = (done + count, 1);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_varints_of_every_length() {
        let values: Vec<i128> =
            (0..127).flat_map(|bits| [(1 << bits) - 1, -(1 << bits)]).chain([i128::MIN]).collect();
        let mut bytes = Vec::new();
        for value in &values {
            let mut rest = (value << 1 ^ value >> 127).cast_unsigned();
            while rest >= 128 {
                bytes.push(rest.to_le_bytes()[0] | 128);
                rest >>= 7;
            }
            bytes.push(rest.to_le_bytes()[0]);
        }
        let (mut stream, mut out) = (Stream::of(&bytes.repeat(2)), Vec::new());
        read_wide_varints(&mut stream, Rows::all(values.len()), &mut out).unwrap();
        assert_eq!(out, values);
        out.clear();
        read_wide_varints(&mut stream, Rows { count: 200, picks: Some(&[3, 130, 199]) }, &mut out).unwrap();
        assert_eq!(out, [values[3], values[130], values[199]]);
        assert!(read_wide_varints(&mut Stream::of(&[0xff; 40]), Rows::all(1), &mut out).is_err());
    }
}
