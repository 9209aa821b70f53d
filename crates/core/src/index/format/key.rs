//! The two kinds of key, numbers and bytes, and how a run of them is packed.

use super::{
    frame::{compress, decompress},
    messages::{Keys, Numbers},
};
use crate::{Error, Result, sizes::to_usize};

/// A longer value is indexed by its first bytes.
pub(in crate::index) const MAX_KEY_BYTES: usize = 256;

pub(in crate::index) trait Key: Ord + Clone + Send + Sync + 'static {
    /// `keys` must ascend.
    fn pack(keys: &[Self]) -> Result<Keys>;

    /// Fails unless there are `count` keys, in ascending order.
    fn unpack(stored: &Keys, count: usize) -> Result<Vec<Self>>;

    /// What it holds besides itself.
    fn heap_bytes(&self) -> usize;
}

impl Key for u64 {
    fn pack(keys: &[Self]) -> Result<Keys> {
        let first = keys.first().copied().unwrap_or_default();
        let previous = [&first].into_iter().chain(keys);
        let gaps: Vec<_> = keys.iter().zip(previous).map(|(key, previous)| key - previous).collect();
        Ok(Keys { first, gaps: Numbers::pack(&gaps)?, ..Keys::default() })
    }

    fn unpack(stored: &Keys, count: usize) -> Result<Vec<Self>> {
        let (mut keys, mut previous) = (stored.gaps.unpack(count)?, stored.first);
        for key in &mut keys {
            previous = previous.checked_add(*key).ok_or_else(|| Error::corrupt("a key is too large"))?;
            *key = previous;
        }
        Ok(keys)
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}

impl Key for Vec<u8> {
    fn pack(keys: &[Self]) -> Result<Keys> {
        let (mut shared_lengths, mut rest_lengths, mut rests) = (Vec::new(), Vec::new(), Vec::new());
        let mut previous: &[u8] = &[];
        for key in keys {
            let shared = key.iter().zip(previous).take_while(|(a, b)| a == b).count();
            shared_lengths.push(shared as u64);
            rest_lengths.push((key.len() - shared) as u64);
            rests.extend_from_slice(&key[shared..]);
            previous = key;
        }
        Ok(Keys {
            shared_lengths: Numbers::pack(&shared_lengths)?,
            rest_lengths: Numbers::pack(&rest_lengths)?,
            rests: compress(&rests)?,
            ..Keys::default()
        })
    }

    fn unpack(stored: &Keys, count: usize) -> Result<Vec<Self>> {
        let (shared_lengths, rest_lengths) =
            (stored.shared_lengths.unpack(count)?, stored.rest_lengths.unpack(count)?);
        let lengths = shared_lengths.iter().zip(&rest_lengths);
        if lengths.clone().any(|(shared, rest)| shared.saturating_add(*rest) > MAX_KEY_BYTES as u64) {
            return Err(Error::corrupt("a key is too long"));
        }
        let rests = decompress(&stored.rests, to_usize(rest_lengths.iter().sum()))?;
        let (mut keys, mut unread) = (Vec::<Self>::with_capacity(count), &rests[..]);
        for (&shared, &rest_length) in lengths {
            let previous = keys.last().map_or(&[][..], Vec::as_slice);
            let rest;
            (rest, unread) = unread.split_at(to_usize(rest_length));
            match previous.split_at_checked(to_usize(shared)) {
                Some((start, previous_rest)) if previous_rest <= rest => keys.push([start, rest].concat()),
                _ => return Err(Error::corrupt("keys are out of order")),
            }
        }
        Ok(keys)
    }

    fn heap_bytes(&self) -> usize {
        self.len()
    }
}

/// Bytes of the same weight have like values, so each plane gets a Huffman table of its own. That comes
/// close to Rice coding on scattered keys, and also shrinks runs and repeats.
impl Numbers {
    pub(super) fn pack(numbers: &[u64]) -> Result<Self> {
        let all_bits = numbers.iter().fold(0, |bits, number| bits | number);
        let planes = (u64::BITS - all_bits.leading_zeros()).div_ceil(8) as usize;
        let plane = |at: usize| {
            compress(&numbers.iter().map(|number| (number >> (8 * at)).to_le_bytes()[0]).collect::<Vec<_>>())
        };
        Ok(Self { planes: (0..planes).map(plane).collect::<Result<_, _>>()? })
    }

    pub(super) fn unpack(&self, count: usize) -> Result<Vec<u64>> {
        if self.planes.len() > size_of::<u64>() {
            return Err(Error::corrupt("a number has more than 64 bits"));
        }
        let mut numbers = vec![0; count];
        for (at, plane) in self.planes.iter().enumerate() {
            for (number, byte) in numbers.iter_mut().zip(decompress(plane, count)?) {
                *number |= u64::from(byte) << (8 * at);
            }
        }
        Ok(numbers)
    }
}
