//! An input's rows as the table has them: its columns in its order, with its names and types.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, UInt32Array, new_null_array},
    compute::take,
    datatypes::{DataType, Field, Fields, Schema, SchemaRef},
};

use super::{
    Batches, Input,
    fit::{fit, fitted_field, sources_by_name, unused},
    old_table::is_same_name,
};
use crate::{
    Error, Result,
    names::{self, is_placeholder},
    orc::writer::{cast_strictly, layout_of},
    table::hive::{self, PartitionName},
};

/// What an input is arranged to.
pub(super) struct Shape<'a> {
    /// The columns that the table's files store; none if the input's are taken as they are.
    pub stored: &'a Fields,
    /// The table's partition columns, if it has any yet.
    pub partition_columns: &'a Fields,
    /// The `key=value` folders that the target itself is or lies in.
    pub outer_names: &'a [PartitionName],
    /// The columns that keep the type which the input has.
    pub input_types: &'a [String],
}

/// Where an input column has the name of a folder that the target lies in, the value of that folder.
struct OuterValue {
    source: usize,
    value: ArrayRef,
}

pub(super) struct Arranged<'a> {
    input: &'a dyn Input,
    schema: SchemaRef,
    /// For each column, the input's that it comes from. Without one it is null.
    sources: Vec<Option<usize>>,
    outer_values: Vec<OuterValue>,
    /// The columns that the table gains.
    pub added_columns: Vec<String>,
}

impl<'a> Arranged<'a> {
    pub(super) fn new(input: &'a dyn Input, shape: &Shape) -> Result<Self> {
        let schema = input.schema();
        let given = schema.fields();
        let outer_values = shape.outer_values(given)?;
        let mut sources = shape.sources_of_stored(given)?;
        let mut fields = Vec::new();
        for (stored, source) in shape.stored.iter().zip(&sources) {
            fields.push(match source {
                Some(source) => shape.stored_field(stored, &given[*source])?,
                None => Field::clone(stored),
            });
        }
        let mut added_columns = Vec::new();
        for source in unused(given, &sources) {
            let field = &given[source];
            let partition_column =
                shape.partition_columns.iter().find(|column| is_same_name(column.name(), field.name()));
            match partition_column {
                Some(column) => fields.push(shape.partition_field(column, field)),
                None if shape.stored.is_empty() => fields.push(Field::clone(field)),
                None if shape.is_outer(field.name()) => continue,
                None => {
                    added_columns.push(field.name().clone());
                    fields.push(Field::clone(field));
                }
            }
            sources.push(Some(source));
        }
        let fields: Fields = fields.into_iter().map(|field| field.with_nullable(true)).collect();
        Ok(Self { input, schema: Arc::new(Schema::new(fields)), sources, outer_values, added_columns })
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
            arrays.push(match self.sources[*column] {
                Some(source) => fit(column_at(source), field.data_type())
                    .map_err(|error| error.at(format_args!("column `{}`", field.name())))?,
                None => new_null_array(field.data_type(), batch.num_rows()),
            });
        }
        Ok(RecordBatch::try_new(schema, arrays)?)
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
        let (batches, columns) = (self.input.read(part, &read)?, columns.to_vec());
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            if batch.num_columns() != read.len() {
                let (given, asked) = (batch.num_columns(), read.len());
                return Err(Error::invalid(format!("the input gave {given} columns, not {asked}")));
            }
            self.arrange(&batch, &read, &columns)
        })))
    }

    fn rows(&self) -> Option<u64> {
        self.input.rows()
    }
}

impl Shape<'_> {
    fn is_outer(&self, name: &str) -> bool {
        self.outer_names.iter().any(|outer| is_same_name(&outer.key, name))
    }

    fn keeps_input_type(&self, field: &Field) -> bool {
        self.input_types.iter().any(|name| is_same_name(name, field.name()))
    }

    /// For each stored column, the one of `given` that fills it.
    fn sources_of_stored(&self, given: &Fields) -> Result<Vec<Option<usize>>> {
        let is_in_folders = |name: &str| {
            self.is_outer(name)
                || self.partition_columns.iter().any(|column| is_same_name(column.name(), name))
        };
        let in_files: Vec<usize> = (0..given.len()).filter(|at| !is_in_folders(given[*at].name())).collect();
        let table_has_names = self.stored.iter().any(|field| !is_placeholder(field.name()));
        let input_has_names = in_files.iter().any(|at| !is_placeholder(given[*at].name()));
        if self.stored.is_empty() || table_has_names == input_has_names {
            let sources = sources_by_name(self.stored, given)?;
            if let Some(first) = self.stored.first().filter(|_| sources.iter().all(Option::is_none)) {
                let cause = format!("the input has none of the table's columns, such as `{}`", first.name());
                return Err(Error::unsupported(cause));
            }
            return Ok(sources);
        }
        // Old Hive's `_col0` is matched by position. Only its own files are known to lack just the last.
        if input_has_names && in_files.len() < self.stored.len() {
            return Err(Error::unsupported(format!(
                "the table's columns have no names, so the input needs all {} of them in their order, and has {}",
                self.stored.len(),
                in_files.len()
            )));
        }
        Ok((0..self.stored.len()).map(|position| in_files.get(position).copied()).collect())
    }

    fn stored_field(&self, stored: &Field, given: &Field) -> Result<Field> {
        let name = if is_placeholder(stored.name()) { given.name() } else { stored.name() };
        let field =
            if self.keeps_input_type(given) { Ok(given.clone()) } else { fitted_field(stored, given) };
        Ok(field.map_err(|error| error.at(format_args!("column `{name}`")))?.with_name(name))
    }

    /// A folder's name has no type to fit, but `day=1.0` beside `day=1` would be a second folder.
    fn partition_field(&self, column: &Field, given: &Field) -> Field {
        let field = given.clone().with_name(column.name());
        if column.data_type().is_integer() && given.data_type().is_floating() && !self.keeps_input_type(given)
        {
            return field.with_data_type(DataType::Int64);
        }
        field
    }

    fn outer_values(&self, given: &Fields) -> Result<Vec<OuterValue>> {
        let mut values = Vec::new();
        for name in self.outer_names {
            let Some(source) =
                names::find(given.iter().map(|field| field.name().as_str()), &name.key, false)?
            else {
                continue;
            };
            let value = hive::merge_nulls(&name.to_array(&layout_of(&given[source])?)?)?;
            values.push(OuterValue { source, value });
        }
        Ok(values)
    }
}

impl OuterValue {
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
