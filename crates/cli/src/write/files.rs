//! The flags that say how to read the input of `orcsieve write`.

use clap::{Args, ValueEnum};
use orcsieve_inputs::{Format, InputOptions};

#[derive(Args)]
pub struct InputArguments {
    /// The input's format [default: by the first file's extension, or else its content]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<InputFormat>,

    /// The separator of CSV input [default: the one of , ; tab and | that splits the header most]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,

    /// A word that means null in CSV, such as NA; may be repeated [default: only an empty cell is null]
    #[arg(long = "null", value_name = "WORD", allow_hyphen_values = true)]
    null_words: Vec<String>,

    /// The form of dates or times in text, such as dd/MM/yyyy or '%d.%m.%Y %H:%M'; may be repeated [default: ISO 8601]
    #[arg(long = "date-format", value_name = "FORMAT")]
    date_formats: Vec<String>,

    /// What a CSV row without any value is [default: an error, where that is in doubt]
    #[arg(long, value_name = "WHAT")]
    blank_rows: Option<BlankRows>,

    /// Take off the ' that scan puts before a formula in CSV [default: such a cell is an error]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    unescape_formulas: Option<bool>,

    /// Round or drop the digits that a column's type has no room for, in place of stopping
    #[arg(long)]
    pub allow_rounding: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum BlankRows {
    /// A row of nulls
    Keep,
    /// A gap between rows
    Skip,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum InputFormat {
    Orc,
    Parquet,
    #[value(alias = "tsv")]
    Csv,
    /// One object a line, or an array of them
    #[value(alias = "json")]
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
        let mut options = InputOptions::default()
            .with_null_words(&self.null_words)
            .with_date_formats(&self.date_formats)
            .with_rounding_allowed(self.allow_rounding);
        if let Some(format) = self.input_format {
            options = options.with_format(match format {
                InputFormat::Orc => Format::Orc,
                InputFormat::Parquet => Format::Parquet,
                InputFormat::Csv => Format::Csv,
                InputFormat::Jsonl => Format::JsonLines,
            });
        }
        if let Some(delimiter) = self.delimiter {
            options = options.with_delimiter(delimiter);
        }
        if let Some(blank_rows) = self.blank_rows {
            options = options.with_blank_rows_kept(blank_rows == BlankRows::Keep);
        }
        if let Some(unescape) = self.unescape_formulas {
            options = options.with_formulas_unescaped(unescape);
        }
        options
    }
}
