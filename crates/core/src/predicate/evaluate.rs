//! Runs a bound filter on arrays, with SQL's three-valued logic.

use std::collections::HashMap;

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder},
    buffer::{BooleanBuffer, NullBuffer},
    compute::{and_kleene, filter, not, or_kleene},
    datatypes::Int32Type,
};

use super::{
    Expr, Leaf, Test, Truth,
    function::{Answers, Function},
};
use crate::{Error, Result};

/// Each takes a byte for every entry of its dictionary. Any further functions run row by row.
const MAX_REMEMBERED_FUNCTIONS: usize = 32;

/// What one expression gives for the entries of a stripe's dictionaries.
#[derive(Default)]
pub(crate) struct DictionaryResults {
    /// By leaf id.
    of_leaves: HashMap<usize, Vec<bool>>,
    /// By function id. They are filled in as rows reach the entries.
    of_functions: HashMap<usize, Answers>,
}

impl DictionaryResults {
    /// `of_leaves` has, by leaf id, a leaf's result for each entry of its column's dictionary.
    pub fn new(expr: &Expr, of_leaves: HashMap<usize, Vec<bool>>) -> Self {
        let mut of_functions = HashMap::new();
        expr.visit(&mut |part| {
            if let Expr::Opaque(function) = part
                && function.slots.len() == 1
                && of_functions.len() < MAX_REMEMBERED_FUNCTIONS
            {
                of_functions.insert(function.id, Answers::default());
            }
        });
        Self { of_leaves, of_functions }
    }
}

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
        self.truth(&mut |part| {
            let is_constant = |slot: usize| constant(slot).is_some();
            match part {
                Expr::Leaf(leaf) if !is_constant(leaf.slot) => return judge(leaf),
                Expr::Tuples(tuples) if !tuples.slots().all(is_constant) => {
                    return tuples.truth(&mut |part| part.truth_with(constant, judge));
                }
                Expr::Opaque(function) if !function.slots.iter().copied().all(is_constant) => {
                    return Truth::UNKNOWN;
                }
                _ => {}
            }
            let column = |slot| constant(slot).ok_or_else(|| Error::invalid("no constant"));
            match part.evaluate(1, &column, &DictionaryResults::default()) {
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
            Expr::Not(inner) => self.run(inner, undecided).and_then(|result| Ok(not(&result)?)),
            Expr::And(parts) => self.chain(parts, true, undecided),
            Expr::Or(parts) => self.chain(parts, false, undecided),
            Expr::Tuples(tuples) => {
                self.run(&tuples.sets, None).and_then(|in_sets| tuples.run(&in_sets, self.column))
            }
            Expr::Opaque(function) => self.opaque(function, undecided),
            Expr::Leaf(leaf) => self.leaf(leaf),
        }
    }

    /// Looks each row's result up, if the test has already run on the column's dictionary.
    fn leaf(&self, leaf: &Leaf) -> Result<BooleanArray> {
        let array = (self.column)(leaf.slot)?;
        let (Some(results), Some(encoded)) =
            (self.dictionaries.of_leaves.get(&leaf.id), array.as_dictionary_opt::<Int32Type>())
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
    fn opaque(&self, function: &Function, undecided: Option<&BooleanBuffer>) -> Result<BooleanArray> {
        let rows = undecided.map_or(self.rows, BooleanBuffer::count_set_bits);
        if rows == 0 {
            return Ok(self.constant(false));
        }
        let only = undecided.filter(|_| rows < self.rows).map(|only| BooleanArray::from(only.clone()));
        let argument = |&slot| match (&only, (self.column)(slot)?) {
            (Some(only), array) => Ok(filter(&array, only)?),
            (None, array) => Ok(array),
        };
        let arguments = function.slots.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let mask = function.run(&arguments, rows, self.dictionaries.of_functions.get(&function.id))?;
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
