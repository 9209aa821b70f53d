//! Parquet.

use std::{collections::HashSet, io};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        array::RecordBatch,
        datatypes::{DataType, SchemaRef, TimeUnit},
    },
};
use parquet::{
    arrow::ArrowWriter,
    basic::{Compression, ZstdLevel},
    errors::ParquetError,
    file::properties::WriterProperties,
};

use crate::output::Output;

/// A row group is held in memory until it ends.
const ROW_GROUP_BYTES: usize = 128 << 20;

pub struct ParquetWriter(ArrowWriter<Output>);

impl ParquetWriter {
    pub fn new(schema: SchemaRef, output: Output) -> Result<Self> {
        let mut names = HashSet::new();
        for field in schema.fields() {
            if !names.insert(field.name()) {
                let cause = format!("`{}` is selected twice, which Parquet's readers refuse", field.name());
                return Err(Error::invalid(cause));
            }
            if let Some(cause) = missing_type(field.data_type()) {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("column `{}`: {cause}", field.name()),
                ));
            }
        }
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_coerce_types(true);
        Ok(Self(ArrowWriter::try_new(output, schema, Some(properties.build())).map_err(from_parquet)?))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch).map_err(from_parquet)?;
        if self.0.memory_size() >= ROW_GROUP_BYTES {
            self.0.flush().map_err(from_parquet)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Output> {
        self.0.into_inner().map_err(from_parquet)
    }
}

/// What Parquet lacks to hold `data_type`. The library would store seconds as plain integers.
fn missing_type(data_type: &DataType) -> Option<&'static str> {
    match data_type {
        DataType::Union(..) => Some("Parquet has no unions"),
        DataType::Timestamp(TimeUnit::Second, _) => Some("Parquet has no seconds; give --timestamp-unit ms"),
        DataType::Struct(fields) if fields.is_empty() => Some("Parquet has no struct without fields"),
        DataType::Struct(fields) => fields.iter().find_map(|field| missing_type(field.data_type())),
        DataType::List(inner) | DataType::Map(inner, _) => missing_type(inner.data_type()),
        _ => None,
    }
}

fn from_parquet(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(of_output) => (*of_output).into(),
            Err(other) => Error::new(ErrorKind::Unsupported, other),
        },
        other => Error::new(ErrorKind::Unsupported, other),
    }
}
