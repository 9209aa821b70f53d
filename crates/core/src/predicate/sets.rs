//! The value sets of `IN`. Most rows miss, so a small bit table turns them away before the look-up.

use std::{
    hash::{BuildHasher, Hasher},
    sync::OnceLock,
};

use arrow::{
    array::{Array, BinaryArray, BooleanBufferBuilder},
    buffer::{BooleanBuffer, ScalarBuffer},
};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::bytewise::is_equal;
use crate::sizes::to_usize;

/// A sieve grows no further, unless it would have under 8 bits for each member.
const LARGE_SIEVE_BITS: usize = 1 << 27;
const MAX_BUCKETS: usize = 1 << 21;

/// One bit for each hash, with about one in 32 set.
struct Sieve {
    words: Vec<u64>,
    shift: u32,
}

impl Sieve {
    fn new(members: usize) -> Self {
        let bits = (members * 32).clamp(1 << 14, LARGE_SIEVE_BITS).max(members * 8).next_power_of_two();
        Self { words: vec![0; bits / 64], shift: 64 - bits.ilog2() }
    }

    #[inline]
    fn place(&self, hash: u64) -> (usize, u64) {
        let bit = to_usize(hash >> self.shift);
        (bit / 64, 1 << (bit % 64))
    }

    fn insert(&mut self, hash: u64) {
        let (word, bit) = self.place(hash);
        self.words[word] |= bit;
    }

    #[inline]
    fn may_contain(&self, hash: u64) -> bool {
        let (word, bit) = self.place(hash);
        self.words[word] & bit != 0
    }
}

/// Integers in order. Their span is cut into equal buckets, so that a search has few to look at.
struct SortedIntegers {
    values: ScalarBuffer<i64>,
    /// A bucket spans 2^`shift` integers.
    shift: u32,
    /// The position at which each bucket starts, and then the end of the last.
    bucket_starts: Vec<usize>,
}

impl SortedIntegers {
    fn new(values: ScalarBuffer<i64>) -> Self {
        let mut sorted = Self { values, shift: 0, bucket_starts: Vec::new() };
        let (Some(&min), Some(&max)) = (sorted.values.first(), sorted.values.last()) else { return sorted };
        let bucket_bits = (4 * sorted.values.len()).clamp(1024, MAX_BUCKETS).ilog2();
        sorted.shift = (u64::BITS - max.abs_diff(min).leading_zeros()).saturating_sub(bucket_bits);
        for (at, value) in sorted.values.iter().enumerate() {
            sorted.bucket_starts.resize(to_usize(value.abs_diff(min) >> sorted.shift) + 1, at);
        }
        sorted.bucket_starts.push(sorted.values.len());
        sorted
    }

    #[inline]
    fn contains(&self, value: i64) -> bool {
        let Some(&min) = self.values.first() else { return false };
        match self.bucket_starts.get(to_usize(value.abs_diff(min) >> self.shift)..) {
            Some(&[start, end, ..]) => self.values[start..end].binary_search(&value).is_ok(),
            _ => false,
        }
    }
}

/// Gathers the members of a [`KeySet`], in any order.
#[derive(Default)]
pub(super) struct KeySetBuilder {
    narrow: Vec<i64>,
    wide: Vec<i128>,
}

impl KeySetBuilder {
    pub fn push(&mut self, key: i128) {
        match i64::try_from(key) {
            Ok(key) => self.narrow.push(key),
            Err(_) => self.wide.push(key),
        }
    }

    pub fn finish(self) -> KeySet {
        KeySet::of_sorted(distinct(self.narrow).into(), distinct(self.wide))
    }
}

fn distinct<T: Ord>(mut keys: Vec<T>) -> Vec<T> {
    keys.sort_unstable();
    keys.dedup();
    keys
}

pub(crate) struct KeySet {
    sieve: Sieve,
    narrow: SortedIntegers,
    /// The members that need more than 64 bits, in order.
    wide: Vec<i128>,
}

impl KeySet {
    pub(super) fn new(keys: impl IntoIterator<Item = i128>) -> Self {
        let mut builder = KeySetBuilder::default();
        keys.into_iter().for_each(|key| builder.push(key));
        builder.finish()
    }

    /// Shares the memory of `keys`, if they are distinct and in order.
    pub(super) fn of_integers(keys: &ScalarBuffer<i64>) -> Self {
        let is_ready = keys.is_sorted_by(|a, b| a < b);
        Self::of_sorted(if is_ready { keys.clone() } else { distinct(keys.to_vec()).into() }, Vec::new())
    }

    fn of_sorted(narrow: ScalarBuffer<i64>, wide: Vec<i128>) -> Self {
        let mut sieve = Sieve::new(narrow.len() + wide.len());
        narrow.iter().for_each(|&key| sieve.insert(Self::hash(key.into())));
        wide.iter().for_each(|&key| sieve.insert(Self::hash(key)));
        Self { sieve, narrow: SortedIntegers::new(narrow), wide }
    }

    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "the low bits are enough for a sieve")]
    fn hash(key: i128) -> u64 {
        (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    pub(super) fn contains(&self, key: i128) -> bool {
        self.sieve.may_contain(Self::hash(key))
            && match i64::try_from(key) {
                Ok(key) => self.narrow.contains(key),
                Err(_) => self.wide.binary_search(&key).is_ok(),
            }
    }

    pub(super) fn len(&self) -> usize {
        self.narrow.values.len() + self.wide.len()
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = i128> {
        self.narrow.values.iter().map(|&key| key.into()).chain(self.wide.iter().copied())
    }

    /// How many members there are from `min` to `max`.
    pub(super) fn count_between(&self, min: i128, max: i128) -> usize {
        count_between(&self.narrow.values, min, max) + count_between(&self.wide, min, max)
    }
}

fn count_between<T: Copy + Into<i128>>(sorted: &[T], min: i128, max: i128) -> usize {
    sorted[sorted.partition_point(|&key| key.into() < min)..].partition_point(|&key| key.into() <= max)
}

/// Without the length prefix that `Hash` adds to a slice.
#[inline(always)]
fn hash_bytes(hasher: &RandomState, bytes: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

pub(crate) struct ByteSet {
    values: BinaryArray,
    hasher: RandomState,
    sieve: Sieve,
    /// Positions in `values`, one for each distinct value.
    members: HashTable<usize>,
    /// The same in the values' order. Sorting a long list takes longer than many a scan.
    sorted: OnceLock<Vec<usize>>,
}

impl ByteSet {
    /// Nulls among `values` are left out.
    pub(super) fn new(values: BinaryArray) -> Self {
        let hasher = RandomState::default();
        let (mut sieve, mut members) = (Sieve::new(values.len()), HashTable::with_capacity(values.len()));
        for (at, value) in values.iter().enumerate().filter_map(|(at, value)| Some((at, value?))) {
            let hash = hash_bytes(&hasher, value);
            sieve.insert(hash);
            members
                .entry(
                    hash,
                    |&member| values.value(member) == value,
                    |&member| hash_bytes(&hasher, values.value(member)),
                )
                .or_insert(at);
        }
        Self { values, hasher, sieve, members, sorted: OnceLock::new() }
    }

    fn find(&self, hash: u64, value: &[u8]) -> bool {
        self.members.find(hash, |&member| is_equal(self.values.value(member), value)).is_some()
    }

    pub(super) fn contains(&self, value: &[u8]) -> bool {
        self.find(hash_bytes(&self.hasher, value), value)
    }

    /// [`ByteSet::contains`] for each row. The sieve has a pass of its own, without a branch, so that
    /// its cache misses overlap.
    pub(super) fn run(&self, array: &BinaryArray) -> BooleanBuffer {
        let bytes = array.value_data();
        let hash = |ends: &[i32]| {
            hash_bytes(
                &self.hasher,
                &bytes[ends[0].cast_unsigned() as usize..ends[1].cast_unsigned() as usize],
            )
        };
        let hashes: Vec<_> = array.value_offsets().windows(2).map(hash).collect();
        let candidates = BooleanBuffer::collect_bool(hashes.len(), |row| self.sieve.may_contain(hashes[row]));
        let mut found = BooleanBufferBuilder::new(hashes.len());
        found.append_n(hashes.len(), false);
        candidates.set_indices().for_each(|row| found.set_bit(row, self.find(hashes[row], array.value(row))));
        found.finish()
    }

    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.members.iter().map(|&at| self.values.value(at))
    }

    pub(super) fn any_between(&self, min: &[u8], max: &[u8]) -> bool {
        if self.iter().take(64).any(|value| (min..=max).contains(&value)) {
            return true;
        }
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted: Vec<_> = self.members.iter().copied().collect();
            sorted.sort_unstable_by_key(|&at| self.values.value(at));
            sorted
        });
        let first = sorted.get(sorted.partition_point(|&at| self.values.value(at) < min));
        first.is_some_and(|&at| self.values.value(at) <= max)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn keys_of_any_spread_are_found_and_counted() {
        let mut random = StdRng::seed_from_u64(1);
        let centres = [0, i64::MIN.into(), i64::MAX.into(), 1 << 40, -(1 << 100)];
        for round in 0..200 {
            let near: Vec<i128> = centres.choose_multiple(&mut random, 1 + round % 3).copied().collect();
            let spread = 1i128 << random.random_range(0..66);
            let mut key = || near.choose(&mut random).unwrap() + random.random_range(-spread..=spread);
            let keys: BTreeSet<_> = (0..round * 3).map(|_| key()).collect();
            let set = KeySet::new(keys.iter().rev().chain(&keys).copied());
            assert_eq!(set.iter().collect::<BTreeSet<_>>(), keys);
            for probe in keys.iter().flat_map(|&key| [key - 1, key, key + 1]).chain([key()]) {
                assert_eq!(set.contains(probe), keys.contains(&probe));
                let without_sieve = i64::try_from(probe).ok().map(|probe| set.narrow.contains(probe));
                assert!(without_sieve.is_none_or(|found| found == keys.contains(&probe)));
            }
            let min = key();
            assert_eq!(set.count_between(min, min + spread), keys.range(min..=min + spread).count());
        }
    }
}
