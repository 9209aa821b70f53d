//! The rows of many files as one input: columns matched by name, columns from the names of folders,
//! and a filter.

use std::{collections::HashMap, sync::Arc};

use orcsieve::{
    Error, Predicate, Result,
    arrow::{
        array::{ArrayRef, RecordBatch, UInt32Array, new_null_array},
        compute::{CastOptions, cast_with_options, filter_record_batch, take},
        datatypes::{DataType, Field, FieldRef, Schema, SchemaRef},
    },
    find_column,
    write::{Batches, Input},
};

use crate::{Files, Format, InputOptions, csv::Csv, format::FormatReader, json::JsonLines, parquet::Parquet};

/// `field` with `change` applied, in order, to each type in it that has no children.
pub fn map_leaves(field: &Field, change: &mut dyn FnMut(&DataType) -> DataType) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|own| map_leaves(own, change)).collect())
        }
        DataType::List(item) => DataType::List(map_leaves(item, change).into()),
        DataType::LargeList(item) => DataType::LargeList(map_leaves(item, change).into()),
        DataType::FixedSizeList(item, size) => {
            DataType::FixedSizeList(map_leaves(item, change).into(), *size)
        }
        DataType::Map(entries, sorted) => DataType::Map(map_leaves(entries, change).into(), *sorted),
        leaf => change(leaf),
    })
}

/// Spark cannot open a file that has ORC's type for instants, so they become times in UTC.
fn without_zone(leaf: &DataType) -> DataType {
    match leaf {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        _ => leaf.clone(),
    }
}

/// The rows of CSV, JSON lines or Parquet files. Each file is one part of the [`Input`].
pub struct FileInput {
    files: Files,
    reader: Box<dyn FormatReader>,
    /// The files' columns, and then those of their folders.
    schema: SchemaRef,
    stored_columns: usize,
    filter: Option<Predicate>,
    rows: u64,
}

impl FileInput {
    /// Settles the columns and their types, for which text is read once through. ORC is refused.
    pub fn open(files: Files, format: Format, options: &InputOptions) -> Result<Self> {
        let reader: Box<dyn FormatReader> = match format {
            Format::Parquet => Box::new(Parquet),
            Format::Csv => {
                Box::new(Csv { delimiter: options.delimiter, check_layout: options.given_columns.is_empty() })
            }
            Format::JsonLines => Box::new(JsonLines),
            Format::Orc => return Err(Error::invalid("ORC files are read as a table")),
        };
        let given = options.typed_columns();
        let (mut fields, rows) = reader.survey(&files, &given)?;
        let is_given = |field: &Field| find_column(given.fields(), field.name()).is_ok();
        for field in fields.iter_mut().filter(|field| !is_given(field)) {
            *field = map_leaves(field, &mut without_zone);
        }
        let from_folders = files.partition_columns();
        fields.retain(|field| !from_folders.iter().any(|own| own.name().eq_ignore_ascii_case(field.name())));
        let stored_columns = fields.len();
        fields.extend(from_folders.iter().map(|field| Field::clone(field)));
        let schema =
            Schema::new(fields.into_iter().map(|field| field.with_nullable(true)).collect::<Vec<_>>());
        for field in &options.given_columns {
            find_column(schema.fields(), field.name()).map_err(|error| error.at("--schema"))?;
        }
        Ok(Self { files, reader, schema: Arc::new(schema), stored_columns, filter: None, rows })
    }

    /// Gives only the rows for which `filter` is true.
    #[must_use]
    pub fn with_filter(self, filter: Predicate) -> Self {
        Self { filter: Some(filter), ..self }
    }
}

/// Finds a column of `batch` by its exact name, or else in any letter case.
fn by_name(batch: &RecordBatch) -> impl Fn(&str) -> Option<ArrayRef> {
    let columns = batch.schema_ref().fields().iter().map(|field| field.name()).zip(batch.columns());
    let loose = columns.clone().rev().map(|(name, column)| (name.to_ascii_lowercase(), column));
    let exact = columns.map(|(name, column)| (name.as_str(), column));
    let (exact, loose): (HashMap<_, _>, HashMap<_, _>) = (exact.collect(), loose.collect());
    move |name: &str| exact.get(name).or_else(|| loose.get(&name.to_ascii_lowercase())).copied().cloned()
}

/// The columns of `schema` from a file's `batch`, or else from its folders' one row, or else null.
fn arrange(batch: &RecordBatch, from_folders: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let (in_folders, in_file) = (by_name(from_folders), by_name(batch));
    let column = |field: &FieldRef| -> Result<ArrayRef> {
        Ok(match (in_folders(field.name()), in_file(field.name())) {
            (Some(value), _) => take(&value, &UInt32Array::from_value(0, batch.num_rows()), None)?,
            (None, Some(values)) if values.data_type() == field.data_type() => values,
            (None, Some(values)) => {
                let strict = CastOptions { safe: false, ..Default::default() };
                cast_with_options(&values, field.data_type(), &strict)
                    .map_err(|error| Error::from(error).at(format_args!("column `{}`", field.name())))?
            }
            (None, None) => new_null_array(field.data_type(), batch.num_rows()),
        })
    };
    Ok(RecordBatch::try_new(Arc::clone(schema), schema.fields().iter().map(column).collect::<Result<_>>()?)?)
}

impl Input for FileInput {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn parts(&self) -> usize {
        self.files.len()
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let read: Vec<usize> =
            if self.filter.is_some() { (0..self.schema.fields().len()).collect() } else { columns.into() };
        let stored: Vec<usize> =
            read.iter().copied().filter(|column| *column < self.stored_columns).collect();
        let (schema, columns) = (Arc::new(self.schema.project(&read)?), columns.to_vec());
        let named = move |error: Error| error.at(self.files.name(part));
        let from_folders = self.files.partition_values(part)?;
        let batches =
            self.reader.read(self.files.open(part)?, &self.schema.project(&stored)?).map_err(named)?;
        let finish = move |batch: Result<RecordBatch>| {
            let batch = arrange(&batch?, &from_folders, &schema)?;
            let Some(filter) = &self.filter else { return Ok(batch) };
            Ok(filter_record_batch(&batch.project(&columns)?, &filter.evaluate(&batch)?)?)
        };
        Ok(Box::new(batches.map(move |batch| finish(batch).map_err(named))))
    }

    fn rows(&self) -> Option<u64> {
        self.filter.is_none().then_some(self.rows)
    }
}
