//! Boolean run-length encoding, and the bit sets that it yields.

use arrow::{array::BooleanBufferBuilder, datatypes::ToByteSlice};

use super::{ByteDecoder, Mark, Rows};
use crate::{Result, orc::compression::Stream};

/// Bits in Arrow's order, with zeros after the last.
#[derive(Default)]
pub(crate) struct Bits {
    words: Vec<u64>,
    /// Scratch: the set bits before each word, and picked bits.
    ranks: Vec<u32>,
    picked: Vec<u64>,
}

impl Bits {
    pub fn count_ones(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Appends the kept bits.
    pub fn append_to(&mut self, rows: Rows, out: &mut BooleanBufferBuilder) {
        let Some(picks) = rows.picks else {
            return out.append_packed_range(0..rows.count, self.words.to_byte_slice());
        };
        let words = &self.words[..];
        let bit = |pick: u32| words[pick as usize / 64] >> (pick % 64) & 1;
        let pack =
            |picks: &[u32]| picks.iter().enumerate().fold(0, |word, (at, &pick)| word | bit(pick) << at);
        self.picked.clear();
        self.picked.extend(picks.chunks(64).map(pack));
        out.append_packed_range(0..picks.len(), self.picked.to_byte_slice());
    }

    /// For each of `picks` whose bit is set, the number of set bits before it.
    pub fn rank(&mut self, picks: &[u32], out: &mut Vec<u32>) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("popcnt") {
            #[target_feature(enable = "popcnt")]
            fn with_popcnt(bits: &mut Bits, picks: &[u32], out: &mut Vec<u32>) {
                bits.rank_plain(picks, out);
            }
            // SAFETY: the processor has the instruction.
            return unsafe { with_popcnt(self, picks, out) };
        }
        self.rank_plain(picks, out);
    }

    #[inline(always)]
    fn rank_plain(&mut self, picks: &[u32], out: &mut Vec<u32>) {
        self.ranks.resize(self.words.len(), 0);
        let mut total = 0;
        for (rank, word) in self.ranks.iter_mut().zip(&self.words) {
            *rank = total;
            total += word.count_ones();
        }
        out.resize(picks.len(), 0);
        let mut found = 0;
        for &pick in picks {
            let (at, mask) = (pick as usize / 64, 1u64 << (pick % 64));
            out[found] = self.ranks[at] + (self.words[at] & (mask - 1)).count_ones();
            found += usize::from(self.words[at] & mask != 0);
        }
        out.truncate(found);
    }
}

pub(crate) struct BitDecoder {
    decoder: ByteDecoder,
    /// Between reads, at most the one byte that is partly used.
    bytes: Vec<u8>,
    used_bits: usize,
    bits: Bits,
}

impl BitDecoder {
    pub fn new(stream: Stream) -> Self {
        Self { decoder: ByteDecoder::new(stream), bytes: Vec::new(), used_bits: 0, bits: Bits::default() }
    }

    pub fn seek(&mut self, mark: Mark) {
        // Some writers mark the end of a byte as its bit 8.
        self.decoder.seek(Mark { run_values: mark.run_values.saturating_add(mark.bits / 8), ..mark });
        self.bytes.clear();
        self.used_bits = mark.bits % 8;
    }

    /// The next `count` bits.
    pub fn read(&mut self, count: usize) -> Result<&mut Bits> {
        self.bits.words.clear();
        if count == 0 {
            return Ok(&mut self.bits);
        }
        let (shift, end) = (self.used_bits, self.used_bits + count);
        self.decoder.read(end.div_ceil(8) - self.bytes.len(), &mut self.bytes)?;
        let partly_used = self.bytes.get(end / 8).copied();
        self.bytes.resize((count.div_ceil(64) + 1) * 8, 0);
        let word = |pair: &[[u8; 8]]| {
            let (word, next) = (u64::from_be_bytes(pair[0]), u64::from(pair[1][0]));
            (word << shift | next >> (8 - shift)).reverse_bits()
        };
        self.bits.words.extend(self.bytes.as_chunks().0.windows(2).map(word));
        if let Some(last) = self.bits.words.last_mut() {
            *last &= u64::MAX >> (count.wrapping_neg() % 64);
        }
        self.bytes.clear();
        self.bytes.extend(partly_used);
        self.used_bits = end % 8;
        Ok(&mut self.bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_that_end_inside_a_byte_or_a_run() {
        let stored = [0x0f, 0b1100_1010, 0xfe, 0b1000_0000, 0b0111_0001];
        let plain = [vec![0b1100_1010u8; 18], vec![0b1000_0000, 0b0111_0001]].concat();
        let expected: Vec<bool> = (0..160).map(|at| plain[at / 8] >> (7 - at % 8) & 1 == 1).collect();
        for step in [1, 3, 8, 63, 64, 65, 160] {
            let (mut decoder, mut out) = (BitDecoder::new(Stream::of(&stored)), BooleanBufferBuilder::new(0));
            for piece in expected.chunks(step) {
                let bits = decoder.read(piece.len()).unwrap();
                assert_eq!(bits.count_ones(), piece.iter().filter(|bit| **bit).count());
                bits.append_to(Rows::all(piece.len()), &mut out);
            }
            assert_eq!(out.finish().iter().collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn both_rank_kernels_count_the_set_bits_before_each_set_pick() {
        let mut bits = Bits { words: vec![0b1011, 0b0110], ..Bits::default() };
        let (picks, mut chosen, mut plain) = ([1, 2, 3, 64, 66], Vec::new(), Vec::new());
        bits.rank(&picks, &mut chosen);
        bits.rank_plain(&picks, &mut plain);
        assert_eq!((chosen, plain), (vec![1, 2, 4], vec![1, 2, 4]));
    }
}
