//! An input's rows as the table has them: its columns in its order, with its names and types.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, UInt32Array, new_null_array},
    compute::take,
    datatypes::{Field, Fields, Schema, SchemaRef},
};

use super::{
    Batches, Input,
    fit::{fit_to_field, unused},
    keys::{fit_key, retyping_advice},
    table_columns::TableColumns,
    times::RewrittenInput,
};
use crate::{
    Error, Result, WriterOptions, names,
    orc::writer::{cast_strictly, layout_of},
    table::hive::{self, PartitionName},
};

/// Where an input column has the name of a folder that the target lies in, the value of that folder.
struct OuterValue {
    source: usize,
    value: ArrayRef,
}

pub(super) struct Arranged<'a> {
    input: &'a dyn Input,
    /// What is read in its place, if it is a table.
    rewritten: Option<RewrittenInput>,
    schema: SchemaRef,
    /// For each column, the input's that it comes from. Without one it is null.
    sources: Vec<Option<usize>>,
    outer_values: Vec<OuterValue>,
    /// For each column, whether it is one of the table's partition columns.
    is_key: Vec<bool>,
    /// The input's names for the partition columns whose types only folders' names show.
    spelled_keys: Vec<String>,
    /// The columns that the table gains.
    pub added_columns: Vec<String>,
}

impl<'a> Arranged<'a> {
    pub(super) fn new(
        input: &'a dyn Input,
        rewritten: Option<RewrittenInput>,
        table: &TableColumns,
    ) -> Result<Self> {
        let schema = rewritten.as_ref().map_or_else(|| input.schema(), Input::schema);
        let given = schema.fields();
        let outer_values = OuterValue::all(&table.outer_names, given)?;
        let mut sources = table.sources_of_stored(given)?;
        let mut fields = Vec::new();
        for (stored, source) in table.stored.iter().zip(&sources) {
            fields.push(match source {
                Some(source) => table.stored_field(stored, &given[*source])?,
                None => Field::clone(stored),
            });
        }
        let mut added_columns = Vec::new();
        for source in unused(given, &sources) {
            let field = &given[source];
            match table.partition_field(field)? {
                Some(field) => fields.push(field),
                None if table.stored.is_empty() => fields.push(Field::clone(field)),
                None if table.is_outer(field.name()) => continue,
                None => {
                    added_columns.push(field.name().clone());
                    fields.push(Field::clone(field));
                }
            }
            sources.push(Some(source));
        }
        let fields: Fields = fields.into_iter().map(|field| field.with_nullable(true)).collect();
        let spelled_keys = given.iter().filter(|field| table.takes_spelled_type(field));
        Ok(Self {
            is_key: fields.iter().map(|field| table.is_key(field.name())).collect(),
            spelled_keys: spelled_keys.map(|field| field.name().clone()).collect(),
            input,
            rewritten,
            schema: Arc::new(Schema::new(fields)),
            sources,
            outer_values,
            added_columns,
        })
    }

    /// `options` for a writer of these rows.
    pub(super) fn writer_options(&self, options: WriterOptions) -> WriterOptions {
        match &self.rewritten {
            Some(input) => input.rewrite.writer_options(options),
            None => options,
        }
    }

    /// `columns` of the schema from a `batch` of the input's columns `read`.
    fn arrange(&self, batch: &RecordBatch, read: &[usize], columns: &[usize]) -> Result<RecordBatch> {
        let column_at = |source: usize| batch.column(read.partition_point(|column| *column < source));
        for outer in &self.outer_values {
            let name = self.input.schema().field(outer.source).name().clone();
            outer
                .check(column_at(outer.source))
                .map_err(|error| error.at(format_args!("column `{name}`")))?;
        }
        let schema = Arc::new(self.schema.project(columns)?);
        let mut arrays = Vec::new();
        for (field, column) in schema.fields().iter().zip(columns) {
            let fit = if self.is_key[*column] { fit_key } else { fit_to_field };
            arrays.push(match self.sources[*column] {
                Some(source) => fit(column_at(source), field)
                    .map_err(|error| error.at(format_args!("column `{}`", field.name())))?,
                None => new_null_array(field.data_type(), batch.num_rows()),
            });
        }
        Ok(RecordBatch::try_new(schema, arrays)?)
    }

    /// Says how to go on, if `error` is about a value of a partition column that may be meant as text.
    fn with_advice(&self, error: Error) -> Error {
        let message = error.to_string();
        let is_named =
            |key: &&String| message.to_lowercase().contains(&format!("column `{}`", key.to_lowercase()));
        match self.spelled_keys.iter().find(is_named) {
            Some(key) => Error::new(error.kind(), format!("{message}; {}", retyping_advice(key))),
            None => error,
        }
    }
}

impl Input for Arranged<'_> {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn parts(&self) -> usize {
        self.input.parts()
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let mut read: Vec<usize> = columns.iter().filter_map(|column| self.sources[*column]).collect();
        read.extend(self.outer_values.iter().map(|outer| outer.source));
        read.sort_unstable();
        read.dedup();
        if read.is_empty() {
            // Any column gives the number of rows.
            read.push(0);
        }
        let input = self.rewritten.as_ref().map_or(self.input, |input| input);
        let (batches, columns) = (input.read(part, &read)?, columns.to_vec());
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch.map_err(|error| self.with_advice(error))?;
            if batch.num_columns() != read.len() {
                let (given, asked) = (batch.num_columns(), read.len());
                return Err(Error::invalid(format!("the input gave {given} columns, not {asked}")));
            }
            self.arrange(&batch, &read, &columns).map_err(|error| self.with_advice(error))
        })))
    }

    fn rows(&self) -> Option<u64> {
        self.input.rows()
    }
}

impl OuterValue {
    fn all(outer_names: &[PartitionName], given: &Fields) -> Result<Vec<Self>> {
        let mut values = Vec::new();
        for name in outer_names {
            let Some(source) =
                names::find(given.iter().map(|field| field.name().as_str()), &name.key, false)?
            else {
                continue;
            };
            let value = hive::merge_nulls(&name.to_array(&layout_of(&given[source])?)?)?;
            values.push(Self { source, value });
        }
        Ok(values)
    }

    /// Readers take the folder's value, so any other would be lost.
    fn check(&self, values: &ArrayRef) -> Result<()> {
        let values = hive::merge_nulls(&cast_strictly(values, self.value.data_type())?)?;
        let expected = take(&self.value, &UInt32Array::from_value(0, values.len()), None)?;
        if *values == *expected {
            return Ok(());
        }
        Err(Error::invalid(
            "the output folder's path gives this column one value, and the input has others; \
             write to the folder of the whole table",
        ))
    }
}
