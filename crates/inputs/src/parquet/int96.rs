//! INT96, the timestamp of Spark, Hive and Impala. It holds nanoseconds for any year, which no Arrow
//! timestamp does: the reader wraps the year 9999 around in nanoseconds, and drops digits in microseconds.

use std::{collections::HashMap, sync::Arc};

use orcsieve::{Error, ErrorKind, Result, arrow::datatypes::TimeUnit};
use parquet::{
    basic::Type,
    column::reader::ColumnReaderImpl,
    data_type::Int96Type,
    errors::ParquetError,
    file::{
        metadata::{ColumnChunkMetaData, ParquetMetaData},
        serialized_reader::SerializedPageReader,
    },
    schema::types::ColumnDescriptor,
};

use super::Chunks;
use crate::{format::BATCH_ROWS, text::Rounding};

/// What the values of a column need.
#[derive(Default)]
struct Needs {
    nanoseconds: bool,
    far_years: bool,
}

/// The INT96 columns of all the files, by their paths in lower case.
#[derive(Default)]
pub struct Int96Columns(HashMap<String, Needs>);

fn key(column: &ColumnDescriptor) -> String {
    column.path().string().to_ascii_lowercase()
}

impl Int96Columns {
    /// Reads every INT96 value of a file.
    pub fn add_file(&mut self, file: &Chunks, metadata: &ParquetMetaData) -> Result<(), ParquetError> {
        for group in metadata.row_groups() {
            for chunk in group.columns().iter().filter(|chunk| chunk.column_type() == Type::INT96) {
                let needs = self.0.entry(key(chunk.column_descr())).or_default();
                needs.add_chunk(file, chunk, group.num_rows().try_into()?)?;
            }
        }
        Ok(())
    }

    /// The unit that holds all the values of `column`.
    pub fn unit(&self, column: &ColumnDescriptor, rounding: Rounding) -> Result<TimeUnit> {
        match self.0.get(&key(column)) {
            Some(Needs { nanoseconds: true, far_years: false }) => Ok(TimeUnit::Nanosecond),
            Some(Needs { nanoseconds: true, far_years: true }) if rounding == Rounding::Refused => {
                let cause = format!(
                    "column `{}` has both nanoseconds and years outside 1677 to 2262; \
                     --allow-rounding copies it to the microsecond",
                    column.path().string()
                );
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
            _ => Ok(TimeUnit::Microsecond),
        }
    }
}

impl Needs {
    fn add_chunk(
        &mut self,
        file: &Chunks,
        chunk: &ColumnChunkMetaData,
        rows: usize,
    ) -> Result<(), ParquetError> {
        let pages = SerializedPageReader::new(Arc::new(file.clone()), chunk, rows, None)?;
        let mut reader = ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
        loop {
            let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
            let (_, _, levels) = reader.read_records(
                BATCH_ROWS,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                return Ok(());
            }
            for value in values {
                let microseconds = value.to_micros();
                self.nanoseconds |= value.to_nanos() != microseconds.wrapping_mul(1000);
                self.far_years |= microseconds.unsigned_abs() >= i64::MAX.unsigned_abs() / 1000;
            }
        }
    }
}
