//! The formats of input files, and what the reader of each provides.

use std::{io::BufRead, path::Path};

use orcsieve::{
    Error, ErrorKind, OrcFile, Result,
    arrow::datatypes::{Field, SchemaRef},
    storage::ReadRange,
    write::Batches,
};

use crate::{Files, packed::without_extension, pipes::is_unnamed, schema::TypedFields};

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
    /// One JSON object a line, or one array of objects.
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
            None => Self::of_content(files).map_err(|error| error.at(files.name(0)))?,
        };
        for file in 1..files.len() {
            let fits = match Self::of_name(files.name(file)) {
                Some(named) => named == format,
                // Any text would pass for CSV.
                None => format != Self::Csv || is_unnamed(files.name(file)),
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
        match Path::new(without_extension(&path.to_ascii_lowercase())).extension()?.to_str()? {
            "orc" => Some(Self::Orc),
            "parquet" => Some(Self::Parquet),
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::JsonLines),
            _ => None,
        }
    }

    /// That of the first file. Any text would pass for CSV, so only a pipe, which has no name, is taken for it.
    fn of_content(files: &Files) -> Result<Self> {
        let source = files.open(0)?;
        let mut start = [0; 4];
        if source.size_bytes() > 4 {
            source.read_ranges(&mut [ReadRange::new(0, &mut start)])?;
        }
        match start {
            [b'P', b'A', b'R', b'1'] => return Ok(Self::Parquet),
            // A pipe's first column may be called `ORCID`.
            [b'O', b'R', b'C', _] if !is_unnamed(files.name(0)) || OrcFile::open(source).is_ok() => {
                return Ok(Self::Orc);
            }
            _ => {}
        }
        match files.open_text(0)?.fill_buf()?.trim_ascii_start() {
            [b'{' | b'[', ..] => Ok(Self::JsonLines),
            _ if is_unnamed(files.name(0)) => Ok(Self::Csv),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "not ORC, Parquet or JSON, and not named .csv; give --input-format",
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
