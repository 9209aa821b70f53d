//! `(a, b) IN ((1, 2), (3, 4))` as one look-up a row.
//!
//! A tuple is held as *ranks*: the position of each of its values among its column's sorted values.

use std::{
    borrow::Cow,
    ops::{Bound, Range},
};

use arrow::{
    array::{Array, ArrayRef, BinaryArray, BooleanArray, BooleanBufferBuilder},
    buffer::NullBuffer,
    compute::filter,
};
use hashbrown::{HashMap, HashSet};

use super::{
    Expr, Leaf, Test, Truth,
    domain::{Domain, keys_of},
    kernels::binary,
    sets::{ByteSet, KeySet},
};
use crate::{Result, orc::reader::plain};

/// A value as its column compares it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Member<'a> {
    Key(i128),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Member<'a> {
    /// The only value that passes `test`, if it is an equality.
    pub fn of(test: &'a Test) -> Option<Self> {
        match test {
            Test::Keys { min, max } if min == max => Some(Self::Key(*min)),
            Test::Bytes { min: Bound::Included(min), max: Bound::Included(max) } if min == max => {
                Some(Self::Bytes(min.into()))
            }
            _ => None,
        }
    }

    /// The test for any of `members`, which are of one column.
    pub fn set(members: &[Self]) -> Test {
        let (mut keys, mut strings) = (Vec::new(), Vec::new());
        for member in members {
            match member {
                Self::Key(key) => keys.push(*key),
                Self::Bytes(bytes) => strings.push(bytes),
            }
        }
        if strings.is_empty() {
            Test::KeySet(KeySet::new(keys))
        } else {
            Test::ByteSet(ByteSet::new(BinaryArray::from_iter_values(strings)))
        }
    }

    fn to_static(&self) -> Member<'static> {
        match self {
            Self::Key(key) => Member::Key(*key),
            Self::Bytes(bytes) => Member::Bytes(bytes.to_vec().into()),
        }
    }

    /// The test for this value, and for all `below` it or all `above` it if asked.
    fn range(&self, below: bool, above: bool) -> Test {
        match self {
            Self::Key(key) => Test::Keys {
                min: if below { i128::MIN } else { *key },
                max: if above { i128::MAX } else { *key },
            },
            Self::Bytes(bytes) => {
                let end = |open| if open { Bound::Unbounded } else { Bound::Included(bytes.to_vec()) };
                Test::Bytes { min: end(below), max: end(above) }
            }
        }
    }
}

/// The values that the tuples have in one slot.
struct TupleColumn {
    slot: usize,
    sorted: Vec<Member<'static>>,
    ranks: HashMap<Member<'static>, usize>,
    /// The rank and the number of each tuple, ascending.
    tuples_by_rank: Vec<(usize, usize)>,
}

impl TupleColumn {
    /// `values` has one for each tuple.
    fn new(slot: usize, values: &[Member]) -> Self {
        let mut sorted: Vec<_> = values.iter().map(Member::to_static).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let ranks: HashMap<_, _> = sorted.iter().cloned().zip(0..).collect();
        let mut column = Self { slot, sorted, ranks, tuples_by_rank: Vec::new() };
        column.tuples_by_rank = values.iter().filter_map(|value| column.rank(value)).zip(0..).collect();
        column.tuples_by_rank.sort_unstable();
        column
    }

    fn rank(&self, value: &Member) -> Option<usize> {
        let ranks: &HashMap<Member, usize> = &self.ranks;
        ranks.get(value).copied()
    }

    /// The rank of each row. A null has none.
    fn ranks_of(&self, array: &ArrayRef) -> Result<Vec<Option<usize>>> {
        if Domain::of(array.data_type()) == Some(Domain::Bytes) {
            return Ok(binary(array)?.iter().map(|bytes| self.rank(&Member::Bytes(bytes?.into()))).collect());
        }
        Ok(keys_of(array)?.iter().map(|key| self.rank(&Member::Key(key?))).collect())
    }

    fn tuples_within(&self, ranks: &Range<usize>) -> &[(usize, usize)] {
        let from =
            &self.tuples_by_rank[self.tuples_by_rank.partition_point(|(rank, _)| *rank < ranks.start)..];
        &from[..from.partition_point(|(rank, _)| *rank < ranks.end)]
    }

    fn ask(&self, judge: &mut dyn FnMut(&Expr) -> Truth, test: Test) -> Truth {
        judge(&Expr::Leaf(Box::new(Leaf { id: Leaf::UNLISTED, slot: self.slot, test })))
    }

    /// The ranks of the values that lie within what `judge` knows of the slot.
    fn possible_ranks(&self, judge: &mut dyn FnMut(&Expr) -> Truth) -> Range<usize> {
        let start =
            self.sorted.partition_point(|value| !self.ask(judge, value.range(true, false)).may_be_true);
        let end = self.sorted.partition_point(|value| self.ask(judge, value.range(false, true)).may_be_true);
        start..end
    }
}

/// True where a row equals a tuple, and null where it could if its nulls were values.
pub(crate) struct TupleSet {
    /// That each slot has one of its column's values. These leaves use dictionaries and bloom filters.
    pub sets: Expr,
    columns: Vec<TupleColumn>,
    tuples: Vec<Vec<usize>>,
    members: HashSet<Vec<usize>>,
}

impl TupleSet {
    /// `values` has, for each of `slots`, its value in each tuple.
    pub(super) fn new(sets: Expr, slots: &[usize], values: &[Vec<Member>]) -> Self {
        let columns: Vec<_> =
            slots.iter().zip(values).map(|(&slot, values)| TupleColumn::new(slot, values)).collect();
        let mut tuples = vec![Vec::new(); values.first().map_or(0, Vec::len)];
        for &(rank, number) in columns.iter().flat_map(|column| &column.tuples_by_rank) {
            tuples[number].push(rank);
        }
        Self { sets, columns, members: tuples.iter().cloned().collect(), tuples }
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|column| column.slot)
    }

    /// A tuple whose ranks lie in these ranges, of which there is one for each column.
    fn find_within(&self, ranges: &[Range<usize>]) -> Option<&[usize]> {
        let by_column = self.columns.iter().zip(ranges).map(|(column, ranks)| column.tuples_within(ranks));
        let fewest = by_column.min_by_key(|tuples| tuples.len())?;
        let mut tuples = fewest.iter().map(|&(_, number)| &self.tuples[number][..]);
        tuples.find(|tuple| tuple.iter().zip(ranges).all(|(rank, ranks)| ranks.contains(rank)))
    }

    /// The result for each row, given that of [`TupleSet::sets`]. `column` gives the array of a slot.
    pub(super) fn run(
        &self,
        in_sets: &BooleanArray,
        column: &dyn Fn(usize) -> Result<ArrayRef>,
    ) -> Result<BooleanArray> {
        let candidates = match in_sets.nulls() {
            Some(nulls) => in_sets.values() | &!nulls.inner(),
            None => in_sets.values().clone(),
        };
        if candidates.count_set_bits() == 0 {
            return Ok(in_sets.clone());
        }
        let mask = BooleanArray::from(candidates.clone());
        let ranks_of = |of: &TupleColumn| of.ranks_of(&plain(&filter(&column(of.slot)?, &mask)?)?);
        let ranks = self.columns.iter().map(ranks_of).collect::<Result<Vec<_>>>()?;

        let [mut values, mut valid] = [false, true].map(|bit| {
            let mut bits = BooleanBufferBuilder::new(in_sets.len());
            bits.append_n(in_sets.len(), bit);
            bits
        });
        let mut known = Vec::new();
        for (candidate, row) in candidates.set_indices().enumerate() {
            let row_ranks = ranks.iter().map(|of_column| of_column[candidate]);
            known.clear();
            known.extend(row_ranks.clone().flatten());
            if known.len() == self.columns.len() {
                values.set_bit(row, self.members.contains(&known));
            } else if known.len() <= 1 || self.could_match(row_ranks) {
                valid.set_bit(row, false);
            }
        }
        Ok(BooleanArray::new(values.finish(), Some(NullBuffer::new(valid.finish()))))
    }

    /// Whether a tuple agrees with all of a row's values that are not null.
    fn could_match(&self, ranks: impl Iterator<Item = Option<usize>>) -> bool {
        let ranges: Vec<_> = ranks.map(|rank| rank.map_or(0..usize::MAX, |rank| rank..rank + 1)).collect();
        self.find_within(&ranges).is_some()
    }

    /// Rules out rows whose bounds hold no whole tuple, even if each column's hold one of its values.
    pub(super) fn truth(&self, judge: &mut dyn FnMut(&Expr) -> Truth) -> Truth {
        let in_sets = self.sets.truth(judge);
        let none = Truth { may_be_true: false, may_be_false: true, ..in_sets };
        if !in_sets.may_be_true {
            return none;
        }
        let ranges: Vec<_> = self.columns.iter().map(|column| column.possible_ranks(judge)).collect();
        let Some(tuple) = self.find_within(&ranges) else { return none };
        let is_in_every_row = self.columns.iter().zip(tuple).all(|(column, &rank)| {
            column.ask(judge, column.sorted[rank].range(false, false)).is_always_true()
        });
        if is_in_every_row { Truth::of(Some(true)) } else { Truth { may_be_true: true, ..none } }
    }
}
