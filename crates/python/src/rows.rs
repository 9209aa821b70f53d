//! Results in memory, which any Arrow library takes without a copy.
//!
//! The interface lets a consumer ask for other types, and lets a producer give its own all the same.

#![expect(unused_variables, reason = "`requested_schema` is passed by name")]

use orcsieve::arrow::{
    array::{RecordBatch, RecordBatchIterator, StructArray, UInt32Array},
    datatypes::{DataType, SchemaRef},
};
use pyo3::prelude::*;

use crate::{
    capsules::{Capsule, export_array, export_schema, export_stream},
    error::Outcome,
};

type Request<'py> = Option<Bound<'py, PyAny>>;

/// Some rows. `pyarrow.record_batch(batch)` and `polars.DataFrame(batch)` take them without a copy.
#[pyclass(frozen, module = "orcsieve")]
pub struct Batch(pub RecordBatch);

#[pymethods]
impl Batch {
    /// The names of the columns.
    #[getter]
    fn column_names(&self) -> Vec<&String> {
        self.0.schema_ref().fields().iter().map(|field| field.name()).collect()
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self) -> String {
        format!("<orcsieve.Batch of {} rows and {} columns>", self.0.num_rows(), self.0.num_columns())
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Request<'py>,
    ) -> Outcome<(Capsule<'py>, Capsule<'py>)> {
        export_array(py, &StructArray::from(self.0.clone()))
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Request<'py>,
    ) -> Outcome<Capsule<'py>> {
        export_stream(py, RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema()))
    }
}

/// Any number of batches of one schema.
#[pyclass(frozen, module = "orcsieve._native")]
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

#[pymethods]
impl Rows {
    #[getter]
    fn column_names(&self) -> Vec<&String> {
        self.schema.fields().iter().map(|field| field.name()).collect()
    }

    /// The first column that is or holds a union.
    fn union_column(&self) -> Option<&String> {
        let mut fields = self.schema.fields().iter();
        fields.find(|field| has_union(field.data_type())).map(|field| field.name())
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Outcome<Capsule<'py>> {
        export_schema(py, &self.schema)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Request<'py>,
    ) -> Outcome<Capsule<'py>> {
        export_stream(
            py,
            RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone()),
        )
    }
}

fn has_union(data_type: &DataType) -> bool {
    match data_type {
        DataType::Union(..) => true,
        DataType::List(inner) | DataType::Map(inner, _) => has_union(inner.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| has_union(field.data_type())),
        _ => false,
    }
}

/// The task of each row. `pyarrow.array(tasks)` and `polars.Series(tasks)` take it without a copy.
#[pyclass(frozen, module = "orcsieve")]
pub struct TaskNumbers(pub UInt32Array);

#[pymethods]
impl TaskNumbers {
    /// The numbers as a list.
    fn tolist(&self) -> Vec<u32> {
        self.0.values().to_vec()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Request<'py>,
    ) -> Outcome<(Capsule<'py>, Capsule<'py>)> {
        export_array(py, &self.0)
    }
}
