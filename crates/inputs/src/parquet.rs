//! Parquet input.

use std::{io::BufReader, sync::Arc};

use bytes::Bytes;
use orcsieve::{
    Error, ErrorKind, Result,
    arrow::datatypes::{DataType, Field, Schema, TimeUnit},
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
};

use crate::{
    files::{Files, SourceReader},
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    input::map_leaves,
};

pub struct Parquet;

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

/// Spark's INT96 timestamps are read in microseconds, as it does: years such as 9999 would wrap
/// around in nanoseconds.
fn metadata(file: &Chunks) -> Result<ArrowReaderMetadata> {
    let plain = ArrowReaderMetadata::load(file, ArrowReaderOptions::new()).map_err(corrupt)?;
    let mut leaves = plain.parquet_schema().columns().iter().map(|column| column.physical_type());
    if !leaves.clone().any(|leaf| leaf == Type::INT96) {
        return Ok(plain);
    }
    let mut in_micros = |leaf: &DataType| match (leaves.next(), leaf) {
        (Some(Type::INT96), DataType::Timestamp(_, zone)) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        _ => leaf.clone(),
    };
    let fields: Vec<_> =
        plain.schema().fields().iter().map(|field| map_leaves(field, &mut in_micros)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(Arc::clone(plain.metadata()), options).map_err(corrupt)
}

/// Strings in a dictionary take far more once decoded, which newer writers record.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    let decoded = group.columns().iter().filter_map(|column| column.unencoded_byte_array_data_bytes());
    decoded.fold(0, i64::saturating_add).max(group.total_byte_size()) / group.num_rows().max(1)
}

impl FormatReader for Parquet {
    fn survey(&self, files: &Files, given: &Schema) -> Result<(Vec<Field>, u64)> {
        let mut fields: Vec<Field> = Vec::new();
        let rows = files.each(|_, source| {
            let metadata = metadata(&Chunks(source))?;
            let mut seen = std::collections::HashSet::new();
            for field in metadata.schema().fields() {
                if !seen.insert(field.name().to_ascii_lowercase()) {
                    let cause = format!("two columns are called `{}`, letter case aside", field.name());
                    return Err(Error::new(ErrorKind::Unsupported, cause));
                }
                let same_name = |own: &Field| own.name().eq_ignore_ascii_case(field.name());
                let given = given.fields().iter().find(|own| same_name(own));
                match fields.iter_mut().find(|own| same_name(own)) {
                    None => fields.push(
                        Field::clone(given.unwrap_or(field)).with_name(field.name()).with_nullable(true),
                    ),
                    Some(own) if given.is_some() || own.data_type() == field.data_type() => {}
                    // A data frame's column without any value is saved with no type.
                    Some(_) if field.data_type().is_null() => {}
                    Some(own) if own.data_type().is_null() => own.set_data_type(field.data_type().clone()),
                    Some(own) => {
                        let (name, here, earlier) = (field.name(), field.data_type(), own.data_type());
                        let cause = format!(
                            "column `{name}` is {here} here but {earlier} before; give its type with --schema"
                        );
                        return Err(Error::new(ErrorKind::Unsupported, cause));
                    }
                }
            }
            Ok(metadata.metadata().file_metadata().num_rows().unsigned_abs())
        })?;
        Ok((fields, rows))
    }

    fn read(&self, source: Arc<dyn Source>, wanted: &Schema) -> Result<Batches<'static>> {
        let file = Chunks(source);
        let metadata = metadata(&file)?;
        let is_wanted =
            |field: &Field| wanted.fields().iter().any(|own| own.name().eq_ignore_ascii_case(field.name()));
        let roots = metadata.schema().fields().iter().enumerate().filter(|(_, field)| is_wanted(field));
        let mask = ProjectionMask::roots(metadata.parquet_schema(), roots.map(|(position, _)| position));
        let row_bytes = metadata.metadata().row_groups().iter().map(row_bytes);
        let row_bytes = row_bytes.max().and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(0);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata).with_projection(mask);
        let reader = builder
            .with_batch_size((BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS))
            .build()
            .map_err(corrupt)?;
        Ok(Box::new(reader.map(|batch| batch.map_err(corrupt))))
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
        let file = Arc::new(Bytes::from(writer.into_inner().unwrap()));
        let batches = Parquet.read(file, rows.schema_ref()).unwrap();
        assert_eq!(Vec::from_iter(batches.map(|batch| batch.unwrap().num_rows())), [8, 8, 4]);
    }
}
