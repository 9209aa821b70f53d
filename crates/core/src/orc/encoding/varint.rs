//! Base-128 varints: one at a time in run headers, and in batches of any width for decimals.

use super::{Rows, append, unpack::to_signed};
use crate::{
    Error, Result,
    orc::compression::{PADDING, Stream},
};

const CONTINUATION_BITS: u64 = 0x8080_8080_8080_8080;

/// The 64 bytes that are searched at a time, and a word to load beyond them.
type Block = [u8; BLOCK_BYTES];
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

/// The varint that starts `padded` and its size, unless that is over 8 bytes.
#[inline(always)]
pub(super) fn first_varint(padded: &[u8]) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(*padded.first_chunk()?);
    let size = (!word & CONTINUATION_BITS).trailing_zeros() as usize / 8 + 1;
    (size <= 8).then(|| (join_bytes(word, size), size))
}

/// The varint in the low `size` bytes of `word`.
#[inline(always)]
fn join_bytes(word: u64, size: usize) -> u64 {
    let word = word & (!CONTINUATION_BITS >> (64 - size * 8));
    let word = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let word = (word & 0x0000_3fff_0000_3fff) | (word & 0x3fff_0000_3fff_0000) >> 2;
    (word & 0x0fff_ffff) | (word >> 32) << 28
}

/// A batch of zigzag varints of up to 128 bits.
#[derive(Default)]
pub(crate) struct Varints {
    /// One for each value; zero where it is in `wide`.
    pub narrow: Vec<i64>,
    /// The values that were stored in more than 8 bytes, after their places in `narrow`.
    pub wide: Vec<(usize, i128)>,
    /// The values of a block of which only some are kept.
    scratch: Vec<i64>,
}

impl Varints {
    /// Appends the kept ones of the next varints. It finds their ends 64 bytes at a time, so that no
    /// value waits for the length of the one before, and unwanted blocks are only counted.
    pub fn read(&mut self, stream: &mut Stream, rows: Rows) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has both.
            return unsafe { avx2::read(self, stream, rows) };
        }
        self.read_with(stream, rows, last_bytes, decode_short)
    }

    /// `decode_tiny` does what [`decode_short`] does, for varints of at most 4 bytes.
    #[inline(always)]
    fn read_with(
        &mut self,
        stream: &mut Stream,
        rows: Rows,
        last_bytes: impl Fn(&Block) -> u64,
        decode_tiny: impl Fn(&Block, u64, &mut Vec<i64>),
    ) -> Result<()> {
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
            match &mut picks {
                None if !has_longer::<4>(ends) => decode_tiny(block, ends, &mut self.narrow),
                None if !has_longer::<8>(ends) => decode_short(block, ends, &mut self.narrow),
                None => self.decode_picked(block, ends, 0..count)?,
                Some(picks) => {
                    let inside = picks.iter().take_while(|&&pick| (pick as usize) < done + count).count();
                    let places = picks[..inside].iter().map(|&pick| pick as usize - done);
                    if inside > 0 && !has_longer::<4>(ends) {
                        self.scratch.clear();
                        decode_tiny(block, ends, &mut self.scratch);
                        append(&mut self.narrow, places.map(|at| self.scratch[at]));
                    } else if inside > 0 {
                        self.decode_picked(block, ends, places)?;
                    }
                    *picks = &picks[inside..];
                }
            }
            stream.skip(ends.ilog2() as usize + 1);
            (done, needed_bytes) = (done + count, 1);
        }
        Ok(())
    }

    /// Appends the varints at the ascending `places` among those that end at `ends`.
    fn decode_picked(&mut self, block: &Block, ends: u64, places: impl Iterator<Item = usize>) -> Result<()> {
        let (mut spans, mut next) = (spans(ends), 0);
        for place in places {
            let Some((start, end)) = spans.nth(place - next) else { break };
            next = place + 1;
            if end - start <= 8 {
                self.narrow.push(short_at(block, start, end));
            } else {
                self.wide.push((self.narrow.len(), decode_long(&block[start..end])?));
                self.narrow.push(0);
            }
        }
        Ok(())
    }
}

/// A bit for each of 64 bytes that ends a varint.
#[inline]
fn last_bytes(block: &Block) -> u64 {
    block[..64].as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (at, word)| {
        let ends = !u64::from_le_bytes(*word) & CONTINUATION_BITS;
        mask | (ends.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (at * 8)
    })
}

/// The first byte of each varint that ends at one of `ends`, and the one after its last.
#[inline(always)]
fn spans(mut ends: u64) -> impl Iterator<Item = (usize, usize)> {
    let mut start = 0;
    (0..ends.count_ones()).map(move |_| {
        let end = ends.trailing_zeros() as usize + 1;
        ends &= ends - 1;
        (std::mem::replace(&mut start, end), end)
    })
}

/// Whether a varint that ends at one of `ends` has more than `BYTES`, a power of two.
#[inline(always)]
fn has_longer<const BYTES: usize>(ends: u64) -> bool {
    let inner = !ends & (u64::MAX >> ends.leading_zeros());
    (0..BYTES.ilog2()).fold(inner, |runs, step| runs & runs >> (1 << step)) != 0
}

#[inline(always)]
fn short_at(block: &Block, start: usize, end: usize) -> i64 {
    let word = block[start % 64..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
    to_signed(join_bytes(word, end - start), true)
}

/// Appends the varints that end at `ends`, which have at most 8 bytes each.
#[inline(always)]
fn decode_short(block: &Block, ends: u64, out: &mut Vec<i64>) {
    append(out, spans(ends).map(|(start, end)| short_at(block, start, end)));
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

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Block, Result, Rows, Stream, Varints};

    /// For each choice of the bytes among eight at which varints start: the four bytes from each of
    /// them on. The first four go to the low half of a register, and the others to the high one.
    #[expect(clippy::cast_possible_truncation, reason = "byte offsets are below 16")]
    static ORDERS: [[u8; 32]; 256] = {
        let mut orders = [[0; 32]; 256];
        let mut at = 0;
        while at < 256 * 32 {
            let (starts, byte) = (at / 32, at % 32);
            let (start, offset) = (byte / 4, byte % 4);
            if starts >> start & 1 == 1 {
                let lane = (starts & ((1usize << start) - 1)).count_ones() as usize;
                orders[starts][lane * 4 + offset] = (start + offset) as u8;
            }
            at += 1;
        }
        orders
    };

    #[target_feature(enable = "avx2,popcnt")]
    pub fn read(varints: &mut Varints, stream: &mut Stream, rows: Rows) -> Result<()> {
        varints.read_with(
            stream,
            rows,
            |block| last_bytes(block),
            |block, ends, out| decode_tiny(block, ends, out),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn last_bytes(block: &Block) -> u64 {
        let half = |at: usize| {
            // SAFETY: the slice has the 32 bytes that are loaded.
            let bytes = unsafe { _mm256_loadu_si256(block[at..at + 32].as_ptr().cast()) };
            u64::from(_mm256_movemask_epi8(bytes).cast_unsigned())
        };
        !(half(0) | half(32) << 32)
    }

    /// Takes the varints that start within eight bytes at a time, each in a lane of four bytes.
    #[inline]
    #[target_feature(enable = "avx2,popcnt")]
    fn decode_tiny(block: &Block, ends: u64, out: &mut Vec<i64>) {
        let starts = (ends << 1 | 1) & (u64::MAX >> ends.leading_zeros());
        out.reserve(64);
        let (output, mut count) = (out.spare_capacity_mut().as_mut_ptr(), 0);
        // Only varints of one byte can put more than four in a step.
        let may_fill_both_halves = starts & ends != 0;
        let (one, high_bits) = (_mm256_set1_epi32(1), _mm256_set1_epi8(i8::MIN));
        for (step, starts) in starts.to_le_bytes().into_iter().enumerate() {
            // SAFETY: the slice has the 16 bytes that are loaded, and an order has 32.
            let lanes = unsafe {
                let bytes =
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(block[step * 8..][..16].as_ptr().cast()));
                _mm256_shuffle_epi8(bytes, _mm256_loadu_si256(ORDERS[usize::from(starts)].as_ptr().cast()))
            };
            // Taking one from the high bits of the last bytes leaves ones below the first of them, and
            // otherwise only high bits.
            let inside = _mm256_sub_epi32(_mm256_andnot_si256(lanes, high_bits), one);
            let digits = _mm256_andnot_si256(high_bits, _mm256_and_si256(lanes, inside));
            let pairs = _mm256_maddubs_epi16(_mm256_set1_epi16(i16::from_le_bytes([1, 128])), digits);
            let raw = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 14 << 16 | 1));
            let sign = _mm256_sub_epi32(_mm256_setzero_si256(), _mm256_and_si256(raw, one));
            let values = _mm256_xor_si256(_mm256_srli_epi32::<1>(raw), sign);
            // SAFETY: each earlier step added at most 8 to `count`, so these 8 lie within the 64 reserved.
            unsafe {
                let target = output.add(count).cast::<__m256i>();
                _mm256_storeu_si256(target, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(values)));
                if may_fill_both_halves {
                    let high = _mm256_extracti128_si256::<1>(values);
                    _mm256_storeu_si256(target.add(1), _mm256_cvtepi32_epi64(high));
                }
            }
            count += starts.count_ones() as usize;
        }
        // SAFETY: every step wrote at least as many values as it counted.
        unsafe { out.set_len(out.len() + count) };
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    fn encode(values: &[i128]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for value in values {
            let mut rest = (value << 1 ^ value >> 127).cast_unsigned();
            while rest >= 128 {
                bytes.push(rest.to_le_bytes()[0] | 128);
                rest >>= 7;
            }
            bytes.push(rest.to_le_bytes()[0]);
        }
        bytes
    }

    fn joined(varints: Varints) -> Vec<i128> {
        let mut values: Vec<_> = varints.narrow.into_iter().map(i128::from).collect();
        varints.wide.into_iter().for_each(|(at, value)| values[at] = value);
        values
    }

    /// Reads `values` twice over with both kernels: all of them, and then every n-th.
    fn check(values: &[i128]) {
        let bytes = encode(values).repeat(2);
        for (every, open) in [(1, Stream::of as fn(&[u8]) -> _), (3, Stream::whole), (70, Stream::whole)] {
            let picks: Vec<u32> = (0..).take(values.len()).step_by(every).collect();
            let expected: Vec<_> = values.iter().chain(values.iter().step_by(every)).copied().collect();
            let (mut chosen, mut plain) = (Varints::default(), Varints::default());
            let (mut stream, mut plain_stream) = (open(&bytes), open(&bytes));
            for picks in [None, Some(&picks[..])] {
                let rows = Rows { count: values.len(), picks };
                chosen.read(&mut stream, rows).unwrap();
                plain.read_with(&mut plain_stream, rows, last_bytes, decode_short).unwrap();
            }
            assert!(chosen.read(&mut stream, Rows::all(1)).is_err());
            assert_eq!((&joined(chosen), &joined(plain)), (&expected, &expected));
        }
    }

    #[test]
    fn wide_varints_of_every_length() {
        let values: Vec<i128> =
            (0..127).flat_map(|bits| [(1 << bits) - 1, -(1 << bits)]).chain([i128::MIN]).collect();
        check(&values);
        assert!(Varints::default().read(&mut Stream::of(&[0xff; 40]), Rows::all(1)).is_err());
    }

    #[test]
    fn the_vector_and_plain_kernels_agree_on_mixed_lengths() {
        let mut random = StdRng::seed_from_u64(1);
        for most_bits in [7, 14, 21, 28, 29, 56, 57, 128] {
            let value = |_| random.random::<i128>() >> (128 - random.random_range(1..=most_bits));
            check(&(0..700).map(value).collect::<Vec<_>>());
        }
    }
}
