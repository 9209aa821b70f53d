//! What files' statistics say of a column's values, for people.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringArray},
    compute::{cast, concat, sort},
    datatypes::{DataType, FieldRef},
    util::display::array_value_to_string,
};
use serde_json::{Value, json};

use crate::{
    OrcFile, Result,
    orc::reader::{Shape, ShapeOptions},
    predicate::{Bounds, Recorded, float_of},
};

/// The nulls and bounds of a column, as far as statistics that can be trusted give them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ColumnValues {
    /// How many rows are null.
    pub nulls: Option<u64>,
    /// The least value and the greatest, in the column's type. Files keep timestamps' bounds to the
    /// millisecond, and may shorten a long string's.
    pub bounds: Option<ArrayRef>,
}

impl ColumnValues {
    /// The two bounds as text.
    pub fn bounds_as_text(&self) -> Option<[String; 2]> {
        let bounds = self.bounds.as_ref()?;
        Some([array_value_to_string(bounds, 0).ok()?, array_value_to_string(bounds, 1).ok()?])
    }

    /// Adds `nulls`, `min` and `max` to `column`. A decimal is text, as a double would round it.
    pub(crate) fn add_to_json(&self, mut column: Value) -> Value {
        let is_bare = self.bounds.as_ref().map(Array::data_type).is_some_and(|data_type| {
            data_type.is_integer() || data_type.is_floating() || *data_type == DataType::Boolean
        });
        let as_json = |text: String| text.parse().ok().filter(|_| is_bare).unwrap_or(Value::String(text));
        column["nulls"] = json!(self.nulls);
        [column["min"], column["max"]] =
            self.bounds_as_text().map(|both| both.map(as_json)).unwrap_or_default();
        column
    }
}

/// Adds up what several files say of one column, in any order.
pub(crate) struct ValueTally {
    field: FieldRef,
    nulls: Option<u64>,
    stored: Option<Bounds>,
    constants: Vec<ArrayRef>,
    /// Some file has values without bounds.
    is_unbounded: bool,
}

impl ValueTally {
    pub fn new(field: &FieldRef) -> Self {
        Self {
            field: field.clone(),
            nulls: Some(0),
            stored: None,
            constants: Vec::new(),
            is_unbounded: false,
        }
    }

    /// Adds the column that has this `id` and type in `file`.
    pub fn add_stored(&mut self, file: &OrcFile, id: usize, stored_type: &DataType) {
        if file.rows() == 0 {
            return;
        }
        let path = std::slice::from_ref(&self.field);
        // A column that cannot be read, such as an encrypted one, has no true statistics.
        let shape = Shape::new(&file.tail, path, Some((id, stored_type)), &ShapeOptions::default());
        let Recorded { nulls, bounds } =
            shape.map(|shape| Recorded::of(&file.tail, &shape)).unwrap_or_default();
        self.is_unbounded |= bounds.is_none() && nulls != Some(file.rows());
        self.add_nulls(nulls);
        self.stored = match (self.stored.take(), bounds) {
            (Some(Bounds::Keys(min, max)), Some(Bounds::Keys(low, high))) => {
                Some(Bounds::Keys(min.min(low), max.max(high)))
            }
            (Some(Bounds::Bytes(min, max)), Some(Bounds::Bytes(low, high))) => {
                Some(Bounds::Bytes(min.min(low), max.max(high)))
            }
            (earlier, added) => earlier.or(added),
        };
    }

    /// Adds `rows` that all have the one value of `constant`.
    pub fn add_constant(&mut self, constant: ArrayRef, rows: u64) {
        if constant.is_null(0) {
            self.add_nulls(Some(rows));
        } else if rows > 0 && self.constants.last() != Some(&constant) {
            self.constants.push(constant);
        }
    }

    pub fn add_nulls(&mut self, rows: Option<u64>) {
        self.nulls = self.nulls.zip(rows).map(|(earlier, added)| earlier.saturating_add(added));
    }

    pub fn finish(self) -> ColumnValues {
        // Bounds that their type cannot hold are as good as none.
        let bounds = self.bounds().ok().flatten().filter(|_| !self.is_unbounded);
        ColumnValues { nulls: self.nulls, bounds }
    }

    fn bounds(&self) -> Result<Option<ArrayRef>> {
        let stored =
            self.stored.as_ref().map(|bounds| as_array(bounds, self.field.data_type())).transpose()?;
        let all: Vec<&dyn Array> = stored.iter().chain(&self.constants).map(AsRef::as_ref).collect();
        if all.is_empty() || all.iter().any(|values| values.null_count() > 0) {
            return Ok(None);
        }
        let sorted = sort(&concat(&all)?, None)?;
        Ok(Some(concat(&[&sorted.slice(0, 1), &sorted.slice(sorted.len() - 1, 1)])?))
    }
}

fn as_array(bounds: &Bounds, data_type: &DataType) -> Result<ArrayRef> {
    let plain: ArrayRef = match (bounds, data_type) {
        (Bounds::Bytes(min, max), _) => {
            Arc::new(StringArray::from_iter_values([min, max].map(|text| String::from_utf8_lossy(text))))
        }
        (&Bounds::Keys(min, max), DataType::Boolean) => {
            Arc::new(BooleanArray::from(vec![min != 0, max != 0]))
        }
        (&Bounds::Keys(min, max), DataType::Decimal128(..)) => {
            Arc::new(Decimal128Array::from(vec![min, max]).with_data_type(data_type.clone()))
        }
        (&Bounds::Keys(min, max), _) if data_type.is_floating() => {
            Arc::new(Float64Array::from(vec![float_of(min), float_of(max)]))
        }
        (&Bounds::Keys(min, max), _) => {
            Arc::new(Int64Array::from_iter([min, max].map(|key| i64::try_from(key).ok())))
        }
    };
    Ok(cast(&plain, data_type)?)
}
