//! Printing rows, in each output format.

mod csv;
mod lines;
mod table;
mod values;

use std::{io::Write, path::Path};

use clap::ValueEnum;
use orcsieve::{
    Error, Result,
    arrow::{array::RecordBatch, datatypes::SchemaRef, ipc::writer::StreamWriter},
};

use self::{lines::Lines, table::TextTable};
use crate::output::Output;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// Comma-separated values with a header
    Csv,
    /// One JSON object a line
    Jsonl,
    /// An Arrow IPC stream
    Arrow,
    /// Build every selected column and print nothing
    None,
}

impl Format {
    pub fn for_path(path: Option<&Path>) -> Result<Self> {
        let extension = path.and_then(Path::extension).map(|extension| extension.to_ascii_lowercase());
        Ok(match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("csv") => Self::Csv,
            Some("jsonl" | "ndjson" | "json") => Self::Jsonl,
            Some("arrow" | "arrows") => Self::Arrow,
            Some("orc") => return Err(Error::invalid("scan does not write ORC; `orcsieve write` does")),
            Some(other @ ("avro" | "feather" | "gz" | "parquet" | "tsv" | "xlsx" | "zip" | "zst")) => {
                return Err(Error::invalid(format!(
                    "scan does not write .{other} files; use .csv, .jsonl or .arrow, or give --format"
                )));
            }
            _ => Self::Table,
        })
    }
}

/// Prints batches as they come.
pub enum RowWriter {
    Table(TextTable, Output),
    Lines { lines: Lines, threads: usize, output: Output, escaped_cells: u64 },
    Arrow(Box<StreamWriter<Output>>),
    None(Output),
}

impl RowWriter {
    /// Unless `escape_formulas` says otherwise, CSV is guarded in a file and exact in a pipe.
    pub fn new(
        format: Format,
        schema: SchemaRef,
        mut output: Output,
        escape_formulas: Option<bool>,
        threads: usize,
    ) -> Result<Self> {
        if escape_formulas == Some(true) && format != Format::Csv {
            return Err(Error::invalid("--escape-formulas needs --format csv"));
        }
        Ok(match format {
            Format::Table => Self::Table(TextTable::new(&schema, output.is_terminal()), output),
            Format::Csv => {
                let escape_formulas = escape_formulas.unwrap_or_else(|| output.is_file());
                let header = csv::header(&schema, escape_formulas);
                output.write_all(header.text.as_bytes())?;
                Self::Lines {
                    lines: Lines::Csv { escape_formulas },
                    threads,
                    output,
                    escaped_cells: header.escaped_cells,
                }
            }
            Format::Jsonl => Self::Lines { lines: Lines::Json, threads, output, escaped_cells: 0 },
            Format::Arrow if output.is_terminal() => {
                return Err(Error::invalid("an Arrow stream is binary; use --output or a pipe"));
            }
            Format::Arrow => Self::Arrow(Box::new(StreamWriter::try_new(output, &schema)?)),
            Format::None => Self::None(output),
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Table(table, output) => table.write(batch, output),
            Self::Lines { lines, threads, output, escaped_cells } => {
                *escaped_cells += lines.write(batch, *threads, output)?;
                Ok(())
            }
            Self::Arrow(stream) => Ok(stream.write(batch).and_then(|()| stream.flush())?),
            Self::None(_) => Ok(()),
        }
    }

    /// How many cells of CSV got a `'` against formulas.
    pub fn escaped_cells(&self) -> u64 {
        match self {
            Self::Lines { escaped_cells, .. } => *escaped_cells,
            _ => 0,
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Table(mut table, mut output) => table.print(&mut output).and_then(|()| output.finish()),
            Self::Lines { output, .. } | Self::None(output) => output.finish(),
            Self::Arrow(stream) => stream.into_inner()?.finish(),
        }
    }
}
