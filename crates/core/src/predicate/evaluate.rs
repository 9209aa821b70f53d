//! Runs a bound filter on arrays, with SQL's three-valued logic.

use std::collections::HashMap;

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder},
    buffer::{BooleanBuffer, NullBuffer},
    compute::{and_kleene, filter, not, or_kleene},
    datatypes::Int32Type,
};

use super::{Expr, Leaf, Test, Truth, tree::MaskFn};
use crate::{Error, Result, orc::reader::plain};

/// By leaf id, the leaf's result for each entry of its column's dictionary.
pub(crate) type DictionaryResults = HashMap<usize, Vec<bool>>;

/// Where a mask is true, and not null.
pub(crate) fn true_rows(mask: &BooleanArray) -> BooleanBuffer {
    mask.nulls().map_or_else(|| mask.values().clone(), |nulls| mask.values() & nulls.inner())
}

struct Batch<'a> {
    rows: usize,
    column: &'a dyn Fn(usize) -> Result<ArrayRef>,
    dictionaries: &'a DictionaryResults,
}

impl Expr {
    /// The result for each of `rows` rows. `column` gives the array of a slot.
    pub fn evaluate(
        &self,
        rows: usize,
        column: &dyn Fn(usize) -> Result<ArrayRef>,
        dictionaries: &DictionaryResults,
    ) -> Result<BooleanArray> {
        Batch { rows, column, dictionaries }.run(self, None)
    }

    /// What the expression can give if `constant` has a one-row array for some slots, and `judge`
    /// knows about leaves on the others.
    pub fn truth_with(
        &self,
        constant: &dyn Fn(usize) -> Option<ArrayRef>,
        judge: &mut dyn FnMut(&Leaf) -> Truth,
    ) -> Truth {
        self.truth(&mut |expr| {
            let known = match expr {
                Expr::Leaf(leaf) if constant(leaf.slot).is_none() => return judge(leaf),
                Expr::Opaque { slots, .. } => slots.iter().all(|&slot| constant(slot).is_some()),
                _ => true,
            };
            if !known {
                return Truth::UNKNOWN;
            }
            let column = |slot| constant(slot).ok_or_else(|| Error::invalid("no constant"));
            match expr.evaluate(1, &column, &HashMap::new()) {
                Ok(result) => result.iter().next().map_or(Truth::UNKNOWN, Truth::of),
                // A function that fails here may never meet such a row, as another conjunct guards it.
                Err(_) => Truth::UNKNOWN,
            }
        })
    }
}

impl Batch<'_> {
    /// Only the results of the `undecided` rows matter.
    fn run(&self, expr: &Expr, undecided: Option<&BooleanBuffer>) -> Result<BooleanArray> {
        match expr {
            Expr::Constant(None) => Ok(BooleanArray::new_null(self.rows)),
            Expr::Constant(Some(value)) => Ok(self.constant(*value)),
            Expr::Not(inner) => Ok(not(&self.run(inner, undecided)?)?),
            Expr::And(parts) => self.chain(parts, true, undecided),
            Expr::Or(parts) => self.chain(parts, false, undecided),
            Expr::Opaque { slots, function } => self.opaque(slots, &**function, undecided),
            Expr::Leaf(leaf) => self.leaf(leaf),
        }
    }

    /// Looks each row's result up, if the test has already run on the column's dictionary.
    fn leaf(&self, leaf: &Leaf) -> Result<BooleanArray> {
        let array = (self.column)(leaf.slot)?;
        let (Some(results), Some(encoded)) =
            (self.dictionaries.get(&leaf.id), array.as_dictionary_opt::<Int32Type>())
        else {
            return leaf.test.run(&array);
        };
        let keys = encoded.keys().values();
        let result = |row: usize| results.get(keys[row].cast_unsigned() as usize) == Some(&true);
        Ok(BooleanArray::new(BooleanBuffer::collect_bool(keys.len(), result), encoded.nulls().cloned()))
    }

    fn constant(&self, value: bool) -> BooleanArray {
        if value { BooleanBuffer::new_set(self.rows) } else { BooleanBuffer::new_unset(self.rows) }.into()
    }

    /// The `AND`, or else the `OR`, of `parts`. Each is asked only about the rows that those before it left open.
    fn chain(&self, parts: &[Expr], and: bool, undecided: Option<&BooleanBuffer>) -> Result<BooleanArray> {
        let mut result = self.constant(and);
        for part in parts {
            // A range test takes about as long as finding out whether any row still needs it.
            let next = if matches!(part, Expr::Leaf(leaf) if matches!(leaf.test, Test::Keys { .. })) {
                self.run(part, None)?
            } else {
                let settled = if and { true_rows(&not(&result)?) } else { true_rows(&result) };
                let open = match undecided {
                    Some(outer) => outer & &!&settled,
                    None => !&settled,
                };
                if open.count_set_bits() == 0 {
                    break;
                }
                self.run(part, Some(&open))?
            };
            result = if and { and_kleene(&result, &next) } else { or_kleene(&result, &next) }?;
        }
        Ok(result)
    }

    /// Calls `function` on the `undecided` rows alone, since it may fail on the others.
    fn opaque(
        &self,
        slots: &[usize],
        function: &MaskFn,
        undecided: Option<&BooleanBuffer>,
    ) -> Result<BooleanArray> {
        let rows = undecided.map_or(self.rows, BooleanBuffer::count_set_bits);
        if rows == 0 {
            return Ok(self.constant(false));
        }
        let only = undecided.filter(|_| rows < self.rows).map(|only| BooleanArray::from(only.clone()));
        let argument = |&slot| match (&only, (self.column)(slot)?) {
            (Some(only), array) => plain(&filter(&array, only)?),
            (None, array) => plain(&array),
        };
        let mask = function(&slots.iter().map(argument).collect::<Result<Vec<_>>>()?, rows)?;
        if mask.len() != rows {
            return Err(Error::invalid(format!(
                "a filter function gave {} results for {rows} rows",
                mask.len()
            )));
        }
        let Some(only) = only else { return Ok(mask) };
        let values = spread(mask.values(), only.values());
        let nulls = mask.nulls().map(|nulls| NullBuffer::new(spread(nulls.inner(), only.values())));
        Ok(BooleanArray::new(values, nulls))
    }
}

/// Puts each of `bits` in the place of the next set bit of `places`. The other places are unset.
fn spread(bits: &BooleanBuffer, places: &BooleanBuffer) -> BooleanBuffer {
    let mut spread = BooleanBufferBuilder::new(places.len());
    spread.append_n(places.len(), false);
    for (bit, place) in bits.iter().zip(places.set_indices()) {
        if bit {
            spread.set_bit(place, true);
        }
    }
    spread.finish()
}
