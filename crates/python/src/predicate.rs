//! Filters that are built from values and not from SQL: those of `where_in`, and polars' expressions.

use orcsieve::{
    ColumnPath, Comparison, Error, Value,
    arrow::{
        array::{Array, AsArray, UInt64Array},
        compute::take,
    },
};
use pyo3::{
    prelude::*,
    types::{PyBool, PyBytes, PyFloat, PyInt, PyString},
};

use crate::{
    capsules::{Import, is_arrow},
    error::Outcome,
};

#[pyclass(frozen, module = "orcsieve._native")]
pub struct Predicate(pub orcsieve::Predicate);

#[pymethods]
impl Predicate {
    #[staticmethod]
    fn compare(column: Vec<String>, operator: &str, constant: &Bound<'_, PyAny>) -> Outcome<Self> {
        let comparison = match operator {
            "=" => Comparison::Equal,
            "<>" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            _ => return Err(Error::invalid(format!("`{operator}` is no comparison")).into()),
        };
        Ok(Self(orcsieve::Predicate::compare(ColumnPath::new(column), comparison, value(constant)?)))
    }

    #[staticmethod]
    fn is_in(column: Vec<String>, values: &Bound<'_, PyAny>) -> Outcome<Self> {
        let column = ColumnPath::new(column);
        if !is_arrow(values)? {
            let values = values.try_iter()?.map(|constant| value(&constant?));
            return Ok(Self(orcsieve::Predicate::in_list(column, values.collect::<Outcome<Vec<_>>>()?)));
        }
        let mut values = Import::new(values)?.into_array(values.py())?;
        // A table of one column comes as a struct.
        if let Some([only]) = values.as_struct_opt().map(|table| table.columns()) {
            values = only.clone();
        }
        // A copy, as the caller may go on to change the numpy array that lies under it.
        let values = take(&values, &UInt64Array::from_iter_values(0..values.len() as u64), None)?;
        // An array without a value has whichever type its library guessed.
        Ok(Self(match values.logical_null_count() == values.len() {
            true => orcsieve::Predicate::in_list(column, (!values.is_empty()).then_some(Value::Null)),
            false => orcsieve::Predicate::in_array(column, values),
        }))
    }

    #[staticmethod]
    fn like(column: Vec<String>, pattern: String) -> Self {
        Self(orcsieve::Predicate::like(ColumnPath::new(column), pattern))
    }

    #[staticmethod]
    fn is_null(column: Vec<String>) -> Self {
        Self(orcsieve::Predicate::is_null(ColumnPath::new(column)))
    }

    #[staticmethod]
    fn all_of(parts: Vec<PyRef<'_, Self>>) -> Self {
        Self(orcsieve::Predicate::and(parts.iter().map(|part| part.0.clone())))
    }

    #[staticmethod]
    fn any_of(parts: Vec<PyRef<'_, Self>>) -> Self {
        Self(orcsieve::Predicate::or(parts.iter().map(|part| part.0.clone())))
    }

    fn __invert__(&self) -> Self {
        Self(!self.0.clone())
    }
}

/// `constant` is a `Constant` of `orcsieve/_arguments.py`.
fn value(constant: &Bound<'_, PyAny>) -> Outcome<Value> {
    let too_large = |_| Error::invalid("a number in a list has more than 38 digits");
    Ok(if constant.is_none() {
        Value::Null
    } else if constant.is_instance_of::<PyBool>() {
        Value::Boolean(constant.extract()?)
    } else if constant.is_instance_of::<PyInt>() {
        let unscaled: i128 = constant.extract().map_err(too_large)?;
        unscaled.try_into().map_or(Value::Decimal { unscaled, scale: 0 }, Value::Integer)
    } else if constant.is_instance_of::<PyFloat>() {
        Value::Float(constant.extract()?)
    } else if constant.is_instance_of::<PyString>() {
        Value::String(constant.extract()?)
    } else if let Ok(bytes) = constant.cast::<PyBytes>() {
        Value::Binary(bytes.as_bytes().into())
    } else {
        let (kind, number, scale): (String, i128, i8) = constant.extract().map_err(too_large)?;
        if kind == "decimal" { Value::Decimal { unscaled: number, scale } } else { Value::Timestamp(number) }
    })
}
