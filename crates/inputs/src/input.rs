//! The rows of many files as one input: columns matched by name, columns from the names of folders,
//! and a filter.

use std::sync::Arc;

use orcsieve::{
    Error, Predicate, Result,
    arrow::{
        array::{RecordBatch, RecordBatchOptions, UInt32Array, new_null_array},
        compute::{filter_record_batch, take},
        datatypes::{Field, Schema, SchemaRef},
    },
    find_columns,
    storage::Entry,
    write::{Batches, Input},
};

use crate::{
    Files, Format, InputOptions,
    convert::{convert, without_zones},
    csv::Csv,
    format::FormatReader,
    json::JsonLines,
    parquet::Parquet,
    schema::{Names, TypedFields},
    text::{DateFormats, Rounding},
};

/// The rows of CSV, JSON or Parquet files. Each file is one part of the [`Input`].
pub struct FileInput {
    files: Files,
    /// The files that the partition filter keeps.
    parts: Vec<usize>,
    reader: Box<dyn FormatReader>,
    /// The files' columns, and then those of their folders.
    schema: SchemaRef,
    stored_columns: usize,
    rounding: Rounding,
    filter: Option<Predicate>,
    rows: u64,
}

impl FileInput {
    /// Settles the columns and their types, for which text is read once through. ORC is refused.
    pub fn open(files: Files, format: Format, options: &InputOptions) -> Result<Self> {
        let rounding = options.rounding;
        let mut reader: Box<dyn FormatReader> = match format {
            Format::Csv => Box::new(Csv::new(options)?),
            Format::JsonLines => Box::new(JsonLines { rounding, dates: DateFormats::new(options)? }),
            Format::Parquet => Box::new(Parquet::new(rounding)),
            Format::Orc => return Err(Error::invalid("ORC files are read as a table")),
        };
        let typed = TypedFields::new(&options.typed_columns());
        // Columns and types come from every file, or the rows would depend on what is pruned.
        let (files, parts) = files.with_pruned(options)?;
        let (found, rows) = reader.survey(&files, &typed)?;

        let in_folders = Names::of(files.partition_columns());
        let mut fields = Vec::new();
        for field in found.into_iter().filter(|field| in_folders.find(field.name()).is_none()) {
            // Spark cannot open a file that has ORC's type for instants.
            fields.push(if typed.find(field.name()).is_some() { field } else { without_zones(&field) });
        }
        let stored_columns = fields.len();
        fields.extend(files.partition_columns().iter().map(|field| Field::clone(field)));
        let schema =
            Schema::new(fields.into_iter().map(|field| field.with_nullable(true)).collect::<Vec<_>>());
        let given_names = options.given_columns.iter().map(|field| field.name().as_str());
        find_columns(schema.fields(), given_names).map_err(|error| error.at("--schema"))?;
        Ok(Self {
            files,
            parts,
            reader,
            schema: Arc::new(schema),
            stored_columns,
            rounding,
            filter: None,
            rows,
        })
    }

    /// Gives only the rows for which `filter` is true.
    #[must_use]
    pub fn with_filter(self, filter: Predicate) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// These `columns` of all the rows of a file.
    fn read_unfiltered(&self, file: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let stored: Vec<_> = columns.iter().copied().filter(|column| *column < self.stored_columns).collect();
        let from_folders = self.files.partition_values(file)?;
        let batches = self.reader.read(&self.files, file, Arc::new(self.schema.project(&stored)?))?;
        Ok(Box::new(batches.map(move |batch| self.arrange(&batch?, &from_folders, &schema))))
    }

    /// The columns of `schema` from the folders' one row, or else from a file's `batch`, or else null.
    fn arrange(
        &self,
        batch: &RecordBatch,
        from_folders: &RecordBatch,
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let in_folders = Names::of(from_folders.schema_ref().fields());
        let in_file = Names::of(batch.schema_ref().fields());
        let rows = batch.num_rows();
        let mut columns = Vec::with_capacity(schema.fields().len());
        for field in schema.fields() {
            columns.push(if let Some(column) = in_folders.find(field.name()) {
                take(from_folders.column(column), &UInt32Array::from_value(0, rows), None)?
            } else if let Some(column) = in_file.find(field.name()) {
                convert(Arc::clone(batch.column(column)), field, self.rounding)?
            } else {
                new_null_array(field.data_type(), rows)
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?)
    }

    fn read_filtered<'a>(
        &'a self,
        file: usize,
        columns: &[usize],
        filter: &'a Predicate,
    ) -> Result<Batches<'a>> {
        let all_columns: Vec<_> = (0..self.schema.fields().len()).collect();
        let columns = columns.to_vec();
        Ok(Box::new(self.read_unfiltered(file, &all_columns)?.map(move |batch| {
            let batch = batch?;
            Ok(filter_record_batch(&batch.project(&columns)?, &filter.evaluate(&batch)?)?)
        })))
    }
}

impl Input for FileInput {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let file = self.parts[part];
        let in_file = move |error: Error| error.at(self.files.name(file));
        let batches = match &self.filter {
            Some(filter) => self.read_filtered(file, columns, filter),
            None => self.read_unfiltered(file, columns),
        };
        Ok(Box::new(batches.map_err(in_file)?.map(move |batch| batch.map_err(in_file))))
    }

    fn source_files(&self) -> Vec<Entry> {
        self.files.entries().cloned().collect()
    }

    fn rows(&self) -> Option<u64> {
        let has_every_row = self.filter.is_none() && self.parts.len() == self.files.len();
        has_every_row.then_some(self.rows)
    }
}
