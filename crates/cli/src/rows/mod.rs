//! Printing rows, in each output format.

mod csv;
mod format;
mod lines;
mod parquet;
mod screen;
mod table;
mod values;

use std::io::Write;

use orcsieve::{
    Error, OrcWriter, Result, WriterOptions,
    arrow::{
        array::RecordBatch,
        datatypes::SchemaRef,
        ipc::writer::{FileWriter, StreamWriter},
    },
};

use self::{csv::Dialect, lines::Lines, parquet::ParquetWriter, table::TextTable};
pub use self::{format::Format, screen::Screen};
use crate::output::Output;

/// Prints batches as they come.
pub enum RowWriter {
    Screen(Screen, Output),
    Table(TextTable, Output),
    Lines { lines: Lines, threads: usize, output: Output, escaped_cells: u64 },
    Arrow(Box<StreamWriter<Output>>),
    ArrowFile(Box<FileWriter<Output>>),
    Parquet(Box<ParquetWriter>),
    Orc(Box<OrcWriter<Output>>),
    None(Output),
}

impl RowWriter {
    /// Unless `escape_formulas` says otherwise, CSV and TSV are guarded in a file and exact in a pipe.
    pub fn new(
        format: Format,
        schema: SchemaRef,
        mut output: Output,
        escape_formulas: Option<bool>,
        threads: usize,
    ) -> Result<Self> {
        Ok(match format {
            Format::Table => Self::Table(TextTable::new(&schema, output.is_terminal()), output),
            Format::Csv | Format::Tsv => {
                let dialect = Dialect {
                    separator: if format == Format::Csv { ',' } else { '\t' },
                    escape_formulas: escape_formulas.unwrap_or_else(|| output.is_file()),
                };
                let header = csv::header(&schema, dialect);
                output.write_all(header.text.as_bytes())?;
                Self::Lines {
                    lines: Lines::Csv(dialect),
                    threads,
                    output,
                    escaped_cells: header.escaped_cells,
                }
            }
            Format::Jsonl => Self::Lines { lines: Lines::Json, threads, output, escaped_cells: 0 },
            Format::None => Self::None(output),
            _ if output.is_terminal() => {
                return Err(Error::invalid("this format is binary; use --output or a pipe"));
            }
            Format::Arrow => Self::Arrow(Box::new(StreamWriter::try_new(output, &schema)?)),
            Format::ArrowFile => Self::ArrowFile(Box::new(FileWriter::try_new(output, &schema)?)),
            Format::Parquet => Self::Parquet(Box::new(ParquetWriter::new(schema, output)?)),
            Format::Orc => Self::Orc(Box::new(OrcWriter::new(output, schema, &WriterOptions::default())?)),
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Screen(screen, output) => screen.write(batch, output),
            Self::Table(table, output) => table.write(batch, output),
            Self::Lines { lines, threads, output, escaped_cells } => {
                *escaped_cells += lines.write(batch, *threads, output)?;
                Ok(())
            }
            Self::Arrow(stream) => Ok(stream.write(batch).and_then(|()| stream.flush())?),
            Self::ArrowFile(file) => Ok(file.write(batch)?),
            Self::Parquet(file) => file.write(batch),
            Self::Orc(file) => file.write(batch),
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
            Self::Screen(mut screen, mut output) => screen.print(&mut output).and_then(|()| output.finish()),
            Self::Table(mut table, mut output) => table.print(&mut output).and_then(|()| output.finish()),
            Self::Lines { output, .. } | Self::None(output) => output.finish(),
            Self::Arrow(stream) => stream.into_inner()?.finish(),
            Self::ArrowFile(file) => file.into_inner()?.finish(),
            Self::Parquet(file) => file.finish()?.finish(),
            Self::Orc(file) => file.finish()?.finish(),
        }
    }
}
