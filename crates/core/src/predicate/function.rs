//! Calls an opaque predicate's function: once for each dictionary entry, and never on too many bytes.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU8, Ordering::Relaxed},
};

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, DictionaryArray},
    buffer::{BooleanBuffer, NullBuffer},
    compute::{concat, filter},
    datatypes::Int32Type,
};
use hashbrown::HashSet;

use super::tree::MaskFn;
use crate::{
    Error, Result,
    orc::reader::{entry_bytes, plain},
};

/// The most bytes of dictionary entries that are copied out for one call, unless one row has more.
const MAX_CALL_BYTES: usize = 4 << 20;

const NOT_ASKED: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const NULL: u8 = 3;

pub(crate) struct Function {
    /// Unique within a scan.
    pub(super) id: usize,
    pub(super) slots: Vec<usize>,
    pub(super) body: Arc<MaskFn>,
}

/// A function's answer for each entry of one dictionary, and last for a null. Threads share it.
#[derive(Default)]
pub(super) struct Answers(OnceLock<Vec<AtomicU8>>);

impl Function {
    /// The result for each of `rows` rows. `answers` are those for the dictionary of a lone argument.
    pub(super) fn run(
        &self,
        arguments: &[ArrayRef],
        rows: usize,
        answers: Option<&Answers>,
    ) -> Result<BooleanArray> {
        if let ([only], Some(answers)) = (arguments, answers)
            && let Some(encoded) = only.as_dictionary_opt()
        {
            return self.run_on_entries(encoded, answers);
        }
        self.call(arguments, rows)
    }

    /// Asks only about entries that these rows have, since the function may fail on the others.
    fn run_on_entries(
        &self,
        encoded: &DictionaryArray<Int32Type>,
        answers: &Answers,
    ) -> Result<BooleanArray> {
        let (rows, null_entry) = (encoded.len(), encoded.values().len());
        let answers = answers.0.get_or_init(|| (0..=null_entry).map(|_| AtomicU8::new(NOT_ASKED)).collect());
        let entry = |key: Option<i32>| key.map_or(null_entry, |key| key.cast_unsigned() as usize);
        let entries: Vec<_> = encoded.keys().iter().map(entry).collect();
        let answer = |row: usize| answers[entries[row]].load(Relaxed);

        let mut seen = HashSet::new();
        let new =
            BooleanBuffer::collect_bool(rows, |row| answer(row) == NOT_ASKED && seen.insert(entries[row]));
        if !seen.is_empty() {
            let results = self.call(&[filter(encoded, &new.clone().into())?], seen.len())?;
            for (row, result) in new.set_indices().zip(&results) {
                answers[entries[row]]
                    .store(result.map_or(NULL, |is_true| if is_true { TRUE } else { FALSE }), Relaxed);
            }
        }
        let valid = NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| answer(row) != NULL));
        Ok(BooleanArray::new(BooleanBuffer::collect_bool(rows, |row| answer(row) == TRUE), Some(valid)))
    }

    fn call(&self, arguments: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        if rows > 1 && arguments.iter().filter_map(entry_bytes).sum::<usize>() > MAX_CALL_BYTES {
            return self.call_on_halves(arguments, rows);
        }
        let arguments = arguments.iter().map(plain).collect::<Result<Vec<_>>>()?;
        (self.body)(&arguments, rows).and_then(|mask| match mask.len() {
            results if results == rows => Ok(mask),
            results => {
                Err(Error::invalid(format!("a filter function gave {results} results for {rows} rows")))
            }
        })
    }

    fn call_on_halves(&self, arguments: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        let part = |first, count| {
            self.call(&arguments.iter().map(|array| array.slice(first, count)).collect::<Vec<_>>(), count)
        };
        let half = rows / 2;
        Ok(concat(&[&part(0, half)?, &part(half, rows - half)?])?.as_boolean().clone())
    }
}
