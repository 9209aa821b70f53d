//! The values of maps and the elements of arrays.

use std::ops::Range;

use arrow::{
    array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array},
    buffer::{BooleanBuffer, NullBuffer},
    compute::take,
    datatypes::DataType,
};

use super::{Comparison, Test, Value, bind::range, true_rows};
use crate::{Error, Result};

/// What stands in the brackets of `map['key']` or `array[1]`, bound to a type.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub struct Subscript {
    choice: Choice,
    element_type: DataType,
}

enum Choice {
    /// The first entry whose key passes.
    Key(Box<Test>),
    /// From 1, or from the end if it is negative.
    Position(i64),
}

impl Subscript {
    /// Fails unless `whole` is a map whose keys compare with `key`, or an array and `key` an integer.
    pub fn new(whole: &DataType, key: &Value) -> Result<Self> {
        let mismatch = || Error::invalid(format!("{whole} has no element {key}"));
        let (choice, element) = match (whole, key) {
            (DataType::List(element), Value::Integer(position)) => (Choice::Position(*position), element),
            (DataType::Map(entries, _), _) => match entries.data_type() {
                DataType::Struct(pair) if pair.len() == 2 => {
                    (Choice::Key(Box::new(range(pair[0].data_type(), Comparison::Equal, key)?)), &pair[1])
                }
                _ => return Err(mismatch()),
            },
            _ => return Err(mismatch()),
        };
        Ok(Self { choice, element_type: element.data_type().clone() })
    }

    /// The type of what [`Subscript::elements`] gives.
    pub fn element_type(&self) -> &DataType {
        &self.element_type
    }

    /// The element of each row of `wholes`, which have the type that was bound; null if it has none.
    pub fn elements(&self, wholes: &ArrayRef) -> Result<ArrayRef> {
        let (elements, chosen) = match &self.choice {
            Choice::Key(test) => {
                let maps = wholes.as_map();
                let has_key = true_rows(&test.run(maps.keys())?);
                let first = |mut entries: Range<u32>| entries.find(|&entry| has_key.value(entry as usize));
                (maps.values(), choose(maps.value_offsets(), maps.nulls(), first))
            }
            Choice::Position(position) => {
                let lists = wholes.as_list::<i32>();
                let skipped = crate::sizes::to_usize(position.unsigned_abs()).checked_sub(1);
                let nth = |mut all: Range<u32>| {
                    if *position < 0 { all.nth_back(skipped?) } else { all.nth(skipped?) }
                };
                (lists.values(), choose(lists.value_offsets(), lists.nulls(), nth))
            }
        };
        if chosen.null_count() == chosen.len() {
            return Ok(new_null_array(&self.element_type, chosen.len()));
        }
        Ok(take(elements, &chosen, None)?)
    }
}

fn span(offsets: &[i32], row: usize) -> Range<u32> {
    offsets[row].cast_unsigned()..offsets[row + 1].cast_unsigned()
}

/// For each row that is not null, the one of its elements that `pick` takes.
fn choose(
    offsets: &[i32],
    nulls: Option<&NullBuffer>,
    pick: impl Fn(Range<u32>) -> Option<u32>,
) -> UInt32Array {
    let mut chosen = vec![0; offsets.len() - 1];
    let found = BooleanBuffer::collect_bool(chosen.len(), |row| {
        let element = pick(span(offsets, row));
        chosen[row] = element.unwrap_or(0);
        element.is_some()
    });
    UInt32Array::new(chosen.into(), NullBuffer::union(Some(&found.into()), nulls))
}

/// Whether any element of each array passes `test`. The result for a null array means nothing.
pub(super) fn any_passes(arrays: &ArrayRef, test: &Test) -> Result<BooleanBuffer> {
    let lists = arrays.as_list::<i32>();
    let passing = true_rows(&test.run(lists.values())?);
    let any = |row| span(lists.value_offsets(), row).any(|element| passing.value(element as usize));
    Ok(BooleanBuffer::collect_bool(lists.len(), any))
}
