//! The formats of output, and the extensions that stand for them.

use std::path::Path;

use clap::ValueEnum;
use orcsieve::{Error, Result};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Aligned columns, with every row and whole values
    Table,
    /// Comma-separated values with a header
    Csv,
    /// As csv, with tabs
    Tsv,
    /// One JSON object a line
    Jsonl,
    /// An Arrow IPC stream; in a .arrow or .feather file, Arrow's file format
    Arrow,
    /// One Parquet file
    Parquet,
    /// One ORC file
    Orc,
    /// Build every selected column and print nothing
    None,
    #[value(skip)]
    ArrowFile,
}

impl Format {
    /// What `--format` says, or else the extension of `--output`. Without either it is a table.
    pub fn choose(given: Option<Self>, path: Option<&Path>) -> Result<Self> {
        let extension =
            path.and_then(Path::extension).map(|extension| extension.to_string_lossy().to_lowercase());
        Ok(match (given, extension.as_deref()) {
            (None | Some(Self::Arrow), Some("arrow" | "feather")) => Self::ArrowFile,
            (Some(given), _) => given,
            (None, None | Some("txt")) => Self::Table,
            (None, Some("csv")) => Self::Csv,
            (None, Some("tsv")) => Self::Tsv,
            (None, Some("jsonl" | "ndjson" | "json")) => Self::Jsonl,
            (None, Some("arrows")) => Self::Arrow,
            (None, Some("parquet")) => Self::Parquet,
            (None, Some("orc")) => Self::Orc,
            (None, Some(other)) => {
                return Err(Error::invalid(format!(
                    "scan does not write .{other} files; use .csv, .tsv, .jsonl, .parquet, .orc or .arrow, \
                     or give --format"
                )));
            }
        })
    }
}
