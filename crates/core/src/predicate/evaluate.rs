//! Runs a bound filter on arrays.

use std::{
    collections::HashMap,
    ops::{Bound, RangeBounds},
};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, BooleanBufferBuilder, RecordBatch},
    buffer::{BooleanBuffer, NullBuffer},
    compute::{and_kleene, cast, filter, is_null, not, or_kleene},
    datatypes::*,
    datatypes::{Fields, Schema},
};

use super::{
    Binder, Expr, Leaf, Predicate, Test, Truth, domain::float_key, pattern::with_prefix, tree::MaskFn,
};
use crate::{
    Error, Result,
    orc::reader::{Slot, plain},
};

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
            // A function that fails here may never meet such a row, as another conjunct guards it.
            let column = |slot| constant(slot).ok_or_else(|| Error::invalid("no constant"));
            let result = known.then(|| expr.evaluate(1, &column, &HashMap::new()).ok()).flatten();
            result.and_then(|result| result.iter().next()).map_or(Truth::UNKNOWN, Truth::of)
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
            Expr::Leaf(leaf) => {
                let array = (self.column)(leaf.slot)?;
                match self.dictionaries.get(&leaf.id).zip(array.as_dictionary_opt::<Int32Type>()) {
                    Some((results, array)) => {
                        let keys = array.keys().values();
                        let result =
                            |row: usize| results.get(keys[row].cast_unsigned() as usize) == Some(&true);
                        Ok(BooleanArray::new(
                            BooleanBuffer::collect_bool(keys.len(), result),
                            array.nulls().cloned(),
                        ))
                    }
                    None => leaf.test.run(&array),
                }
            }
        }
    }

    fn constant(&self, value: bool) -> BooleanArray {
        if value { BooleanBuffer::new_set(self.rows) } else { BooleanBuffer::new_unset(self.rows) }.into()
    }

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

impl Test {
    pub fn run(&self, array: &ArrayRef) -> Result<BooleanArray> {
        let values = match self {
            Self::IsNull => return Ok(is_null(array)?),
            _ if array.as_any_dictionary_opt().is_some() => return self.run(&plain(array)?),
            Self::Keys { .. } | Self::KeySet(_) => self.run_on_keys(array)?,
            Self::Pattern(pattern) => pattern.run(&binary(array)?),
            Self::ByteSet(set) => set.run(&binary(array)?),
            Self::Bytes { min: Bound::Included(min), max: Bound::Included(max) } if min == max => {
                with_prefix(&binary(array)?, min, |value| value == min)
            }
            Self::Bytes { min, max } => {
                let (array, range) =
                    (binary(array)?, (min.as_ref().map(Vec::as_slice), max.as_ref().map(Vec::as_slice)));
                BooleanBuffer::collect_bool(array.len(), |row| {
                    RangeBounds::<[u8]>::contains(&range, array.value(row))
                })
            }
        };
        Ok(BooleanArray::new(values, array.nulls().cloned()))
    }

    fn run_on_keys(&self, array: &ArrayRef) -> Result<BooleanBuffer> {
        macro_rules! of {
            ($arrow:ty, $key:ty) => {
                of!($arrow, $key, |value| value)
            };
            ($arrow:ty, $key:ty, $to_key:expr) => {
                self.test_keys(array.as_primitive::<$arrow>().values(), [<$key>::MIN, <$key>::MAX], $to_key)
            };
        }
        Ok(match array.data_type() {
            DataType::Int8 => of!(Int8Type, i8),
            DataType::Int16 => of!(Int16Type, i16),
            DataType::Int32 => of!(Int32Type, i32),
            DataType::Date32 => of!(Date32Type, i32),
            DataType::Int64 => of!(Int64Type, i64),
            DataType::UInt64 => of!(UInt64Type, u64),
            DataType::Decimal32(..) => of!(Decimal32Type, i32),
            DataType::Decimal64(..) => of!(Decimal64Type, i64),
            DataType::Decimal128(..) => of!(Decimal128Type, i128),
            DataType::Float64 => of!(Float64Type, i64, float_key),
            other => self.run_on_keys(&cast(
                array,
                if other.is_floating() { &DataType::Float64 } else { &DataType::Int64 },
            )?)?,
        })
    }

    /// `limits` are those of `K`, so that a range is tested at the values' own width.
    fn test_keys<T: Copy, K>(&self, values: &[T], limits: [K; 2], to_key: impl Fn(T) -> K) -> BooleanBuffer
    where
        K: Copy + Ord + Into<i128> + TryFrom<i128>,
    {
        match self {
            Self::KeySet(set) => collect_bits(values, |value| set.contains(to_key(value).into())),
            Self::Keys { min, max } => {
                match (K::try_from(*min.max(&limits[0].into())), K::try_from(*max.min(&limits[1].into()))) {
                    (Ok(min), Ok(max)) => {
                        collect_bits(values, |value| (min <= to_key(value)) & (to_key(value) <= max))
                    }
                    _ => BooleanBuffer::new_unset(values.len()),
                }
            }
            _ => BooleanBuffer::new_unset(values.len()),
        }
    }
}

/// Tests 64 values into bytes and then packs them, which compilers turn into vector code.
#[inline]
fn collect_bits<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let word = |values: &[T]| {
        let mut bytes = [0u8; 64];
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = test(value).into());
        let pack = |eight: &[u8; 8]| {
            (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080)).to_le_bytes()[7]
        };
        u64::from_le_bytes(std::array::from_fn(|at| pack(&bytes.as_chunks().0[at])))
    };
    BooleanBuffer::new(values.chunks(64).map(word).collect::<Vec<_>>().into(), 0, values.len())
}

fn binary(array: &ArrayRef) -> Result<BinaryArray> {
    match array.as_string_opt::<i32>() {
        Some(strings) => Ok(strings.clone().into()),
        None => Ok(cast(array, &DataType::Binary)?.as_binary().clone()),
    }
}

/// The values of `slot` in a batch of the schema that it was bound to.
fn slot_array(batch: &RecordBatch, slot: &Slot) -> Result<ArrayRef> {
    let mut array = batch.column(slot.position).clone();
    for field in &slot.path[1..] {
        let member =
            array.as_struct().column_by_name(field.name()).ok_or_else(|| Error::invalid("no such field"))?;
        array = match array
            .nulls()
            .filter(|_| !matches!(member.data_type(), DataType::Union(..) | DataType::Null))
        {
            Some(outer) => {
                let nulls = NullBuffer::union(Some(outer), member.nulls());
                arrow::array::make_array(member.to_data().into_builder().nulls(nulls).build()?)
            }
            None => member.clone(),
        };
    }
    Ok(array)
}

impl Predicate {
    /// The result for each row of `batch`, as a scan of the same values would judge it.
    ///
    /// Each call binds the filter anew, which for a long `IN` list costs more than the test. For many
    /// batches, use a [`Matcher`].
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        Matcher::new(self, batch.schema_ref())?.evaluate(batch)
    }
}

/// A predicate bound to a schema, to test any number of batches that are already in memory.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::arrow::array::{ArrayRef, BooleanArray, Int32Array, RecordBatch};
/// use orcsieve::{Matcher, Predicate};
///
/// let ports: ArrayRef = Arc::new(Int32Array::from(vec![Some(80), Some(22), None]));
/// let batch = RecordBatch::try_from_iter([("port", ports)])?;
/// let matcher = Matcher::new(&Predicate::in_list("port", [80, 443]), &batch.schema())?;
/// assert_eq!(matcher.evaluate(&batch)?, BooleanArray::from(vec![Some(true), Some(false), None]));
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub struct Matcher {
    fields: Fields,
    slots: Vec<Slot>,
    expr: Expr,
}

impl Matcher {
    /// Fails for an unknown name, or a value that its column cannot be compared with.
    pub fn new(filter: &Predicate, schema: &Schema) -> Result<Self> {
        let mut binder = Binder::new(schema.fields(), false);
        let expr = binder.bind(filter, 0)?;
        Ok(Self { fields: schema.fields().clone(), slots: binder.slots, expr })
    }

    /// The result for each row of `batch`, whose columns must have the schema's types, in its order.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let given = batch.columns().iter().map(|column| column.data_type());
        if !given.eq(self.fields.iter().map(|field| field.data_type())) {
            return Err(Error::invalid("the rows have other columns than the filter was bound to"));
        }
        self.expr.evaluate(batch.num_rows(), &|slot| slot_array(batch, &self.slots[slot]), &HashMap::new())
    }
}

/// Whether `filter` can hold for rows that have the values of `one_row` in its columns.
pub(crate) fn may_match(filter: &Predicate, one_row: &RecordBatch, case_sensitive: bool) -> bool {
    let mut binder = Binder::partial(one_row.schema_ref().fields(), case_sensitive);
    let Ok(expr) = binder.bind(filter, 0) else { return true };
    expr.truth_with(&|slot| slot_array(one_row, &binder.slots[slot]).ok(), &mut |_| Truth::UNKNOWN)
        .may_be_true
}
