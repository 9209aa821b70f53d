//! CSV and TSV. A null is an empty field and an empty string is `""`, which Arrow's writer cannot tell apart.

use orcsieve::{
    Result,
    arrow::{
        array::RecordBatch,
        datatypes::{DataType, Schema},
    },
};
use orcsieve_inputs::{holds_text, needs_guard};

use super::{lines::Printed, values};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: char,
    pub escape_formulas: bool,
}

pub fn header(schema: &Schema, Dialect { separator, escape_formulas }: Dialect) -> Printed {
    let mut printed = Printed::default();
    for (position, field) in schema.fields().iter().enumerate() {
        if position > 0 {
            printed.text.push(separator);
        }
        let (start, name) = (printed.text.len(), field.name());
        printed.text.push_str(name);
        if escape_formulas {
            guard_from(start, &mut printed);
        }
        // Readers take the separator and the encoding from the first line.
        let misleads = name.contains([',', ';', '|', '\t', '\u{feff}']) || name.starts_with("sep=");
        if misleads || needs_quotes(&printed.text[start..], separator) {
            quote_from(start, &mut printed.text);
        }
    }
    if !schema.fields().is_empty() {
        printed.text.push('\n');
    }
    printed
}

pub fn rows(batch: &RecordBatch, Dialect { separator, escape_formulas }: Dialect) -> Result<Printed> {
    let mut columns = Vec::new();
    for array in batch.columns() {
        let is_guarded = escape_formulas && *array.data_type() == DataType::Utf8;
        columns.push((values::null_test(array), values::text(array)?, is_guarded));
    }
    // Many readers skip a blank line, so a lone null is one only where `""` is a value.
    let null = match batch.columns() {
        [only] if !holds_text(only.data_type()) => "\"\"",
        _ => "",
    };
    // The header of one column shows no separator, so readers take the comma.
    let quotes_commas = batch.num_columns() == 1;
    let mut printed = Printed::default();
    for row in 0..batch.num_rows() {
        for (position, (is_null, print_value, is_guarded)) in columns.iter().enumerate() {
            if position > 0 {
                printed.text.push(separator);
            }
            if is_null(row) {
                printed.text.push_str(null);
                continue;
            }
            let start = printed.text.len();
            print_value(row, &mut printed.text)?;
            if *is_guarded {
                guard_from(start, &mut printed);
            }
            let field = &printed.text[start..];
            if needs_quotes(field, separator) || (quotes_commas && field.contains(',')) {
                quote_from(start, &mut printed.text);
            }
        }
        printed.text.push('\n');
    }
    Ok(printed)
}

/// Puts a `'` before the field that the text ends with, if a spreadsheet would run it.
fn guard_from(start: usize, printed: &mut Printed) {
    if needs_guard(&printed.text[start..]) {
        printed.text.insert(start, '\'');
        printed.escaped_cells += 1;
    }
}

fn needs_quotes(field: &str, separator: char) -> bool {
    let has_spaces_at_an_end = field.trim_ascii().len() < field.len();
    field.is_empty()
        || has_spaces_at_an_end
        || field.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r') || char::from(byte) == separator)
}

/// Quotes the field that `text` ends with.
fn quote_from(start: usize, text: &mut String) {
    let quoted = format!("\"{}\"", text[start..].replace('"', "\"\""));
    text.replace_range(start.., &quoted);
}
