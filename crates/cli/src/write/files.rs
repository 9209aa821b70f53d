//! The flags that say how to read the input of `orcsieve write`.

use clap::{Args, ValueEnum};
use orcsieve::{Error, Result};
use orcsieve_inputs::{Files, Format, InputOptions};

/// Its `Debug` form is part of a job's identity, so it holds every flag that changes the rows.
#[derive(Args, Debug)]
pub struct InputArguments {
    /// The input's format [default: by the first file's extension, or else its content]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<InputFormat>,

    /// The separator of CSV input [default: the one of , ; tab and | that splits the header most]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum InputFormat {
    Orc,
    Parquet,
    Csv,
    Jsonl,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character, or tab"),
    }
}

impl InputArguments {
    pub fn options(&self) -> InputOptions {
        let mut options = InputOptions::default();
        if let Some(delimiter) = self.delimiter {
            options = options.with_delimiter(delimiter);
        }
        options
    }

    /// The format of `files`. Flags that are for another format are refused.
    pub fn format(&self, files: &Files) -> Result<Format> {
        let format = match self.input_format {
            Some(InputFormat::Orc) => Format::Orc,
            Some(InputFormat::Parquet) => Format::Parquet,
            Some(InputFormat::Csv) => Format::Csv,
            Some(InputFormat::Jsonl) => Format::JsonLines,
            None => Format::detect(files)?,
        };
        if self.delimiter.is_some() && format != Format::Csv {
            return Err(Error::invalid("--delimiter is only for CSV input"));
        }
        Ok(format)
    }
}
