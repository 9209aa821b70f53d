//! Parquet input.

mod calendar;
mod int96;

use std::{collections::HashSet, io::BufReader, sync::Arc};

use bytes::Bytes;
use orcsieve::{
    Error, ErrorKind, Result, SqlType,
    arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit},
    storage::{ReadRange, Source},
    write::Batches,
};
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    },
    basic::Type,
    errors::ParquetError,
    file::{
        metadata::RowGroupMetaData,
        reader::{ChunkReader, Length},
    },
    schema::types::SchemaDescriptor,
};

use self::int96::Int96Columns;
use crate::{
    files::{Files, SourceReader},
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    schema::{Names, TypedFields, map_leaves},
    text::Rounding,
};

/// A file gives only a row group's mean size, which long values that sit together can far exceed.
const UNEVEN_BATCH_ROWS: usize = 1024;

pub struct Parquet {
    rounding: Rounding,
    int96_columns: Int96Columns,
}

/// A file as the Parquet library reads it.
#[derive(Clone)]
struct Chunks(Arc<dyn Source>);

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size_bytes()
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<SourceReader>;

    fn get_read(&self, offset: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(SourceReader { source: Arc::clone(&self.0), offset }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> Result<Bytes, ParquetError> {
        if offset.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a page runs past the end of the file".into()));
        }
        let mut buffer = vec![0; length];
        self.0.read_ranges(&mut [ReadRange::new(offset, &mut buffer)])?;
        Ok(buffer.into())
    }
}

fn corrupt(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, error)
}

fn stored_metadata(file: &Chunks) -> Result<ArrowReaderMetadata> {
    ArrowReaderMetadata::load(file, ArrowReaderOptions::new()).map_err(corrupt)
}

/// Strings in a dictionary take far more once decoded, which newer writers record.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    let decoded = group.columns().iter().filter_map(|column| column.unencoded_byte_array_data_bytes());
    decoded.fold(0, i64::saturating_add).max(group.total_byte_size()) / group.num_rows().max(1)
}

impl Parquet {
    pub fn new(rounding: Rounding) -> Self {
        Self { rounding, int96_columns: Int96Columns::default() }
    }

    /// A file's `schema`, with each INT96 column among its `leaves` in the unit that the values need.
    fn with_int96_units(&self, schema: &Schema, leaves: &SchemaDescriptor) -> Result<Schema> {
        let mut units = Vec::new();
        for leaf in leaves.columns() {
            units.push(match leaf.physical_type() {
                Type::INT96 => Some(self.int96_columns.unit(leaf, self.rounding)?),
                _ => None,
            });
        }
        let mut units = units.into_iter();
        let mut with_unit = |leaf: &DataType| match (units.next().flatten(), leaf) {
            (Some(unit), DataType::Timestamp(_, zone)) => DataType::Timestamp(unit, zone.clone()),
            _ => leaf.clone(),
        };
        Ok(Schema::new(
            schema.fields().iter().map(|field| map_leaves(field, &mut with_unit)).collect::<Vec<_>>(),
        ))
    }

    fn metadata(&self, file: &Chunks) -> Result<ArrowReaderMetadata> {
        let stored = stored_metadata(file)?;
        let schema = self.with_int96_units(stored.schema(), stored.parquet_schema())?;
        if schema.fields() == stored.schema().fields() {
            return Ok(stored);
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        ArrowReaderMetadata::try_new(Arc::clone(stored.metadata()), options).map_err(corrupt)
    }
}

/// The columns of the files so far.
#[derive(Default)]
struct MergedColumns {
    fields: Vec<Field>,
    names: Names,
}

impl MergedColumns {
    fn add_file(&mut self, schema: &Schema, typed: &TypedFields) -> Result<()> {
        let mut seen = HashSet::new();
        for stored in schema.fields() {
            if !seen.insert(stored.name().to_ascii_lowercase()) {
                let cause = format!("two columns are called `{}`, letter case aside", stored.name());
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            match typed.find(stored.name()) {
                Some(given) => self.add_typed(stored, given),
                None => self.add_untyped(stored)?,
            }
        }
        Ok(())
    }

    /// The column with the name of `first`, which is added if there is none.
    fn column(&mut self, first: Field) -> &mut Field {
        let position = self.names.find(first.name()).unwrap_or(self.fields.len());
        if position == self.fields.len() {
            self.names.add(first.name(), position);
            self.fields.push(first);
        }
        &mut self.fields[position]
    }

    /// A given timestamp takes the finest unit that the files have, which holds their digits and years.
    fn add_typed(&mut self, stored: &Field, given: &Field) {
        let mut field = given.clone().with_name(stored.name());
        let (unit, zone) = match (stored.data_type(), given.data_type()) {
            (DataType::Timestamp(unit, _), DataType::Timestamp(_, zone)) => (unit, zone),
            (DataType::Date32, DataType::Timestamp(_, zone)) => (&TimeUnit::Second, zone),
            _ => {
                self.column(field);
                return;
            }
        };
        field.set_data_type(DataType::Timestamp(*unit, zone.clone()));
        let column = self.column(field.clone());
        if matches!(column.data_type(), DataType::Timestamp(earlier, _) if earlier < unit) {
            column.set_data_type(field.data_type().clone());
        }
    }

    fn add_untyped(&mut self, stored: &Field) -> Result<()> {
        let column = self.column(stored.clone());
        let (earlier, here) = (column.data_type(), stored.data_type());
        // A data frame's column without any value is saved with no type.
        if earlier.is_null() {
            column.set_data_type(here.clone());
        } else if earlier != here && !here.is_null() {
            let (name, [here, earlier]) = (stored.name(), SqlType::apart(here, earlier));
            let cause =
                format!("column `{name}` is {here} here but {earlier} before; give its type with --schema");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(())
    }
}

impl FormatReader for Parquet {
    fn survey(&mut self, files: &Files, typed: &TypedFields) -> Result<(Vec<Field>, u64)> {
        let mut stored = Vec::with_capacity(files.len());
        let rows = files.count_rows(|file| {
            let file = Chunks(files.open(file)?);
            let metadata = stored_metadata(&file)?;
            self.int96_columns.add_file(&file, metadata.metadata()).map_err(corrupt)?;
            let file_metadata = metadata.metadata().file_metadata();
            stored.push((Arc::clone(metadata.schema()), file_metadata.schema_descr_ptr()));
            Ok(file_metadata.num_rows().unsigned_abs())
        })?;
        let mut columns = MergedColumns::default();
        for (file, (schema, leaves)) in stored.iter().enumerate() {
            let schema = self.with_int96_units(schema, leaves)?;
            columns.add_file(&schema, typed).map_err(|error| error.at(files.name(file)))?;
        }
        Ok((columns.fields, rows))
    }

    fn read(&self, files: &Files, file: usize, wanted: SchemaRef) -> Result<Batches<'_>> {
        let file = Chunks(files.open(file)?);
        let metadata = self.metadata(&file)?;
        let (stored, wanted) = (metadata.schema(), Names::of(wanted.fields()));
        let roots =
            (0..stored.fields().len()).filter(|&root| wanted.find(stored.field(root).name()).is_some());
        let mask = ProjectionMask::roots(metadata.parquet_schema(), roots);
        let hybrid_leaves = calendar::hybrid_leaves(metadata.metadata().file_metadata(), &mask);
        let widest_row_bytes = metadata.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(0);
        let batch_rows = BATCH_BYTES / usize::try_from(widest_row_bytes).unwrap_or(0).max(1);
        let mut leaves = metadata.parquet_schema().columns().iter().enumerate();
        let sizes_vary = leaves.any(|(at, leaf)| {
            mask.leaf_included(at) && (leaf.physical_type() == Type::BYTE_ARRAY || leaf.max_rep_level() > 0)
        });
        let most_rows = if sizes_vary { UNEVEN_BATCH_ROWS } else { BATCH_ROWS };
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
            .with_projection(mask)
            .with_batch_size(batch_rows.clamp(1, most_rows))
            .build()
            .map_err(corrupt)?;
        Ok(Box::new(reader.map(move |batch| calendar::to_proleptic(batch.map_err(corrupt)?, &hybrid_leaves))))
    }
}

#[cfg(test)]
mod tests {
    use orcsieve::arrow::array::{ArrayRef, RecordBatch, StringArray};
    use parquet::arrow::ArrowWriter;

    use super::*;

    #[test]
    fn a_long_string_that_repeats_comes_in_small_batches() {
        let texts: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(BATCH_BYTES / 8); 20]));
        let rows = RecordBatch::try_from_iter([("text", texts)]).unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
        writer.write(&rows).unwrap();
        let file = tempfile::NamedTempFile::with_prefix("rows").unwrap();
        std::fs::write(&file, writer.into_inner().unwrap()).unwrap();
        let files = Files::list(file.path().to_str(), &crate::InputOptions::default()).unwrap();
        let reader = Parquet::new(Rounding::Refused);
        let batches = reader.read(&files, 0, rows.schema()).unwrap();
        assert_eq!(Vec::from_iter(batches.map(|batch| batch.unwrap().num_rows())), [8, 8, 4]);
    }
}
