//! Runs a filter on rows that are already in memory.

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, make_array},
    buffer::NullBuffer,
    datatypes::{DataType, Fields, Schema},
};

use super::{Binder, DictionaryResults, Expr, Predicate, Truth};
use crate::{Error, Result, orc::reader::Slot};

/// The values of `slot` in a batch of the schema that it was bound to.
fn slot_array(batch: &RecordBatch, slot: &Slot) -> Result<ArrayRef> {
    let mut array = batch.column(slot.position).clone();
    for field in &slot.path[1..] {
        let member =
            array.as_struct().column_by_name(field.name()).ok_or_else(|| Error::invalid("no such field"))?;
        // A field of a null struct is null. Unions and arrays of nulls have no mask to say so in.
        let has_mask = !matches!(member.data_type(), DataType::Union(..) | DataType::Null);
        array = if has_mask && array.nulls().is_some() {
            let nulls = NullBuffer::union(array.nulls(), member.nulls());
            make_array(member.to_data().into_builder().nulls(nulls).build()?)
        } else {
            member.clone()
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
        let column = |slot: usize| slot_array(batch, &self.slots[slot]);
        self.expr.evaluate(batch.num_rows(), &column, &DictionaryResults::default())
    }
}

/// Whether `filter` can hold for rows that have the values of `one_row` in its columns.
pub(crate) fn may_match(filter: &Predicate, one_row: &RecordBatch, case_sensitive: bool) -> bool {
    let mut binder = Binder::partial(one_row.schema_ref().fields(), case_sensitive);
    let Ok(expr) = binder.bind(filter, 0) else { return true };
    expr.truth_with(&|slot| slot_array(one_row, &binder.slots[slot]).ok(), &mut |_| Truth::UNKNOWN)
        .may_be_true
}
