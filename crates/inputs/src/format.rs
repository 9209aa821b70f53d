//! The formats of input files, and what the reader of each provides.

use std::{io::Read, path::Path, sync::Arc};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::datatypes::{Field, SchemaRef},
    storage::Source,
    write::Batches,
};

use crate::{Files, files::SourceReader, schema::TypedFields};

/// A batch ends at either.
pub const BATCH_ROWS: usize = 8192;
pub const BATCH_BYTES: usize = 4 << 20;

/// The format of an input's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// ORC, which [`orcsieve::write::TableInput`] reads.
    Orc,
    /// Parquet.
    Parquet,
    /// A line of names, and then a line of values for each row.
    Csv,
    /// One JSON object a line.
    JsonLines,
}

impl Format {
    /// By the first file's extension, or else its first bytes. Files of several formats are an error,
    /// and so is no file.
    pub fn detect(files: &Files) -> Result<Self> {
        if files.is_empty() {
            return Err(Error::invalid("there is no file to tell the format from"));
        }
        let format = match Self::of_name(files.name(0)) {
            Some(format) => format,
            None => Self::of_content(files.open(0)?).map_err(|error| error.at(files.name(0)))?,
        };
        for file in 1..files.len() {
            let fits = match Self::of_name(files.name(file)) {
                Some(named) => named == format,
                // Any text would pass for CSV.
                None => format != Self::Csv,
            };
            if !fits {
                let (first, other) = (files.name(0), files.name(file));
                let cause = format!("{first} and {other} are not of one format; choose with a glob");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        }
        Ok(format)
    }

    fn of_name(path: &str) -> Option<Self> {
        match Path::new(path).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "orc" => Some(Self::Orc),
            "parquet" => Some(Self::Parquet),
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::JsonLines),
            _ => None,
        }
    }

    fn of_content(source: Arc<dyn Source>) -> Result<Self> {
        let mut start = Vec::new();
        SourceReader { source, offset: 0 }.take(4).read_to_end(&mut start)?;
        match start.as_slice() {
            b"PAR1" => Ok(Self::Parquet),
            [b'O', b'R', b'C', ..] => Ok(Self::Orc),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "not ORC or Parquet, and not named .csv or .jsonl; unpack it, or give --input-format",
            )),
        }
    }
}

/// Reads the files of one format.
pub trait FormatReader: Send + Sync {
    /// The columns of all the files, with the types that `typed` has for any, and the number of rows.
    fn survey(&mut self, files: &Files, typed: &TypedFields) -> Result<(Vec<Field>, u64)>;

    /// The rows of one file, with those columns of `wanted` that it has, in any order.
    fn read(&self, files: &Files, file: usize, wanted: SchemaRef) -> Result<Batches<'_>>;
}
