//! Keys as byte strings whose order is the key order. These bytes are stored, so they never change.
//!
//! No column's encoding is a prefix of another value's, so a key's file columns are a prefix of the
//! whole key, and the keys of one file are neighbours.

use std::ops::Range;

use super::column::{Column, KeyType, Values};
use super::spec::KeyColumn;

const NULL_FIRST: u8 = 0x00;
const NULL_LAST: u8 = 0xff;
/// An integer of `n` bytes starts with `NOT_NEGATIVE + n`, or with the complement of that if negative.
const NOT_NEGATIVE: u8 = 0x80;
const STRING_START: u8 = 0x01;
const STRING_END: u8 = 0x00;
/// Comes before a string's bytes 0 and 1, which are then written as 1 and 2.
const ESCAPE: u8 = 0x01;

/// Appends the key of one row.
pub(super) fn encode(specs: &[KeyColumn], columns: &[Column], row: usize, out: &mut Vec<u8>) {
    for (spec, column) in specs.iter().zip(columns) {
        if column.is_null(row) {
            out.push(if spec.nulls_first() { NULL_FIRST } else { NULL_LAST });
            continue;
        }
        let start = out.len();
        match &column.values {
            Values::Narrow(values) => encode_integer(values[row].into(), out),
            Values::Wide(values) => encode_integer(values[row], out),
            Values::Bytes(values) => encode_string(values.value(row), out),
        }
        if spec.is_descending() {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}

fn encode_integer(value: i128, out: &mut Vec<u8>) {
    let magnitude = if value < 0 { !value } else { value };
    let len = (i128::BITS - magnitude.leading_zeros()).div_ceil(8).to_le_bytes()[0];
    out.push(if value < 0 { !(NOT_NEGATIVE + len) } else { NOT_NEGATIVE + len });
    out.extend_from_slice(&value.to_be_bytes()[size_of::<i128>() - usize::from(len)..]);
}

fn encode_string(value: &[u8], out: &mut Vec<u8>) {
    out.push(STRING_START);
    if memchr::memchr2(STRING_END, ESCAPE, value).is_none() {
        out.extend_from_slice(value);
    } else {
        for &byte in value {
            if byte > ESCAPE { out.push(byte) } else { out.extend([ESCAPE, byte + 1]) }
        }
    }
    out.push(STRING_END);
}

/// One column's value in a key.
#[doc(hidden)]
#[derive(Debug, PartialEq)]
pub enum Cell {
    Null,
    /// A boolean, an integer, a decimal's digits, days or nanoseconds.
    Number(i128),
    Bytes(Vec<u8>),
}

/// The values of the leading columns of `key`, or `None` if it is not a key of these columns.
pub(super) fn decode(specs: &[KeyColumn], key: &[u8]) -> Option<Vec<Cell>> {
    let mut rest = key.iter().copied().peekable();
    let cell = |spec: &KeyColumn| {
        if rest.next_if(|first| matches!(*first, NULL_FIRST | NULL_LAST)).is_some() {
            return Some(Cell::Null);
        }
        let mut next = || rest.next().map(|byte| if spec.is_descending() { !byte } else { byte });
        let first = next()?;
        if !matches!(spec.key_type, KeyType::Text | KeyType::Binary) {
            let (len, sign) = if first < NOT_NEGATIVE { (!first, -1) } else { (first, 0) };
            let value = (NOT_NEGATIVE..len).try_fold(sign, |value, _| Some(value << 8 | i128::from(next()?)));
            return value.map(Cell::Number);
        }
        let mut bytes = Vec::new();
        loop {
            match next()? {
                STRING_END => return Some(Cell::Bytes(bytes)),
                ESCAPE => bytes.push(next()?.checked_sub(1)?),
                byte => bytes.push(byte),
            }
        }
    };
    specs.iter().map(cell).collect()
}

/// Whether `key` holds a value for each column and nothing more, so that it is no prefix of another.
pub(super) fn is_whole(specs: &[KeyColumn], key: &[u8]) -> bool {
    let after = specs.iter().try_fold(key, |rest, spec| {
        let (&first, rest) = rest.split_first()?;
        let flip = if spec.is_descending() { u8::MAX } else { 0 };
        let len = match (first, first ^ flip) {
            (NULL_FIRST | NULL_LAST, _) => 0,
            _ if matches!(spec.key_type, KeyType::Text | KeyType::Binary) => {
                memchr::memchr(STRING_END ^ flip, rest)? + 1
            }
            (_, first) => (first.max(!first) - NOT_NEGATIVE).into(),
        };
        rest.get(len..)
    });
    after.is_some_and(<[u8]>::is_empty)
}

/// Keys in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct KeyList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl KeyList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[span(&self.ends, index)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The indexes of the keys, in key order.
    ///
    /// It sorts by a few bytes at a time, copied beside the index, because comparing the keys where
    /// they lie misses the cache at every step.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        const STEP: usize = size_of::<u64>() - 1;
        let mut items: Vec<_> = (0..self.len()).map(|index| (0, index)).collect();
        let mut unsorted = vec![(0..self.len(), 0)];
        while let Some((range, depth)) = unsorted.pop() {
            let mut start = range.start;
            let items = &mut items[range];
            for (word, index) in &mut *items {
                // The last byte counts the others, so that a key comes before its extensions.
                let mut bytes = [0; STEP + 1];
                for (at, byte) in self.get(*index)[depth..].iter().take(STEP).enumerate() {
                    bytes[at] = *byte;
                    bytes[STEP] += 1;
                }
                *word = u64::from_be_bytes(bytes);
            }
            items.sort_unstable_by_key(|(word, _)| *word);
            for run in items.chunk_by(|a, b| a.0 == b.0) {
                if run.len() > 1 && usize::from(run[0].0.to_be_bytes()[STEP]) == STEP {
                    unsorted.push((start..start + run.len(), depth + STEP));
                }
                start += run.len();
            }
        }
        items.into_iter().map(|(_, index)| index)
    }

    /// Where in a sorted list the keys that start with `prefix` are, or would be.
    pub fn starting_with(&self, prefix: &[u8]) -> Range<usize> {
        let start = first_failing(0..self.len(), |index| self.get(index) < prefix);
        let matches = |index| self.get(index).starts_with(prefix);
        if start < self.len() && matches(start) {
            start..first_failing(start + 1..self.len(), matches)
        } else {
            start..start
        }
    }
}

/// The place of item `index` in a buffer whose items end at `ends`.
#[inline]
pub(super) fn span(ends: &[usize], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]
}

/// The first index of `range` that fails `holds`, where all that pass come before all that fail.
#[inline]
pub(super) fn first_failing(mut range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if holds(middle) { range.start = middle + 1 } else { range.end = middle }
    }
    range.start
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn order_is_that_of_the_bytes() {
        let (mut random, mut keys) = (StdRng::seed_from_u64(1), KeyList::default());
        for _ in 0..2000 {
            keys.push(
                &(0..random.random_range(0..30)).map(|_| random.random_bool(0.1).into()).collect::<Vec<u8>>(),
            );
        }
        let mut expected: Vec<_> = keys.iter().collect();
        expected.sort_unstable();
        assert_eq!(keys.order().map(|index| keys.get(index)).collect::<Vec<_>>(), expected);
    }
}
