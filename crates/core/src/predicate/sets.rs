//! The value sets of `IN`. Most rows miss, so a small bit table turns them away before the look-up.

use std::{
    hash::{BuildHasher, Hasher},
    sync::OnceLock,
};

use arrow::{
    array::{Array, BinaryArray, BooleanBufferBuilder},
    buffer::BooleanBuffer,
};
use foldhash::fast::RandomState;
use hashbrown::{HashSet, HashTable};

/// One bit for each hash, with about one in 32 set.
struct Sieve {
    words: Vec<u64>,
    shift: u32,
}

impl Sieve {
    fn new(members: usize) -> Self {
        let bits = (members * 32).next_power_of_two().max(1 << 14);
        Self { words: vec![0; bits / 64], shift: 64 - bits.ilog2() }
    }

    #[inline]
    fn place(&self, hash: u64) -> (usize, u64) {
        let bit = crate::sizes::to_usize(hash >> self.shift);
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

pub(crate) struct KeySet {
    sorted: Vec<i128>,
    sieve: Sieve,
    members: HashSet<i128>,
}

impl KeySet {
    pub(super) fn new(mut sorted: Vec<i128>) -> Self {
        sorted.sort_unstable();
        sorted.dedup();
        let mut sieve = Sieve::new(sorted.len());
        sorted.iter().for_each(|&key| sieve.insert(Self::hash(key)));
        Self { members: sorted.iter().copied().collect(), sorted, sieve }
    }

    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "the low bits are enough for a sieve")]
    fn hash(key: i128) -> u64 {
        (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    pub(super) fn contains(&self, key: i128) -> bool {
        self.sieve.may_contain(Self::hash(key)) && self.members.contains(&key)
    }

    /// The members from `min` to `max`.
    pub(super) fn between(&self, min: i128, max: i128) -> &[i128] {
        let from = &self.sorted[self.sorted.partition_point(|&key| key < min)..];
        &from[..from.partition_point(|&key| key <= max)]
    }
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
        self.members.find(hash, |&member| self.values.value(member) == value).is_some()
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
