//! Reading every CSV file once, to settle the columns and their types.

use orcsieve::{Result, arrow::datatypes::Field};

use super::{
    looks::{is_total_label, is_value, look_of},
    records::Record,
    sheet::{Sheet, spells_null, unescape},
};
use crate::{
    Files, InputOptions,
    schema::{Names, TypedFields},
    text::{DateFormats, Evidence, Place, TypedColumn, malformed},
};

enum Values {
    Typed(TypedColumn),
    Untyped(Evidence),
}

/// The columns of the files so far.
pub struct Survey<'a> {
    options: &'a InputOptions,
    typed: &'a TypedFields,
    dates: &'a DateFormats,
    names: Names,
    columns: Vec<(String, Values)>,
}

/// What one file holds.
pub struct FileSummary {
    pub rows: u64,
    /// Every field has quotes, so they cannot tell a null from text.
    pub quotes_everything: bool,
}

impl<'a> Survey<'a> {
    pub fn new(options: &'a InputOptions, typed: &'a TypedFields, dates: &'a DateFormats) -> Self {
        Self { options, typed, dates, names: Names::default(), columns: Vec::new() }
    }

    pub fn add_file(&mut self, file: usize, mut sheet: Sheet) -> Result<FileSummary> {
        // Who gives a schema has looked at the names.
        if self.options.given_columns.is_empty() {
            self.check_names(&sheet)?;
        }
        let columns: Vec<_> = sheet.names.iter().map(|name| self.column_named(name)).collect();
        let delimiter = sheet.delimiter();
        let mut summary = FileSummary { rows: 0, quotes_everything: sheet.quotes_all_names };
        let mut totals = Totals::default();
        while let Some(row) = sheet.next_row()? {
            for (cell, column) in row.cells().zip(&columns) {
                summary.quotes_everything &= cell.is_quoted;
                let Some(column) = column.filter(|_| !spells_null(cell, self.options)) else { continue };
                let text = unescape(cell.text, row.line, self.options)?;
                let iso = self.dates.guess(text).map_err(|cause| malformed(row.line, cause))?;
                let text = iso.as_deref().unwrap_or(text);
                match &mut self.columns[column].1 {
                    Values::Typed(column) => column.add_text(text),
                    Values::Untyped(evidence) => {
                        if !evidence.add_if_integer(text) {
                            let place = Place { file, line: row.line };
                            evidence.add(look_of(text, delimiter, evidence), text, place);
                        }
                    }
                }
            }
            totals.add(&row);
            summary.rows += 1;
        }
        if summary.rows > 1 {
            totals.check(&sheet.names, &Names::of(&self.options.given_columns))?;
        }
        Ok(summary)
    }

    fn check_names(&self, sheet: &Sheet) -> Result<()> {
        match sheet.names.iter().find(|name| is_value(name) && self.typed.find(name).is_none()) {
            None => Ok(()),
            Some(name) => Err(malformed(
                sheet.header_line,
                format!(
                    "`{name}` looks like a value; add a line of names, or keep it as a name by giving --schema"
                ),
            )),
        }
    }

    /// The position of a column, which is added if it is new. There is none without a name.
    fn column_named(&mut self, name: &str) -> Option<usize> {
        if !name.is_empty() && self.names.find(name).is_none() {
            let values = match self.typed.find(name) {
                Some(field) => Values::Typed(TypedColumn::new(field)),
                None => Values::Untyped(Evidence::default()),
            };
            self.names.add(name, self.columns.len());
            self.columns.push((name.to_owned(), values));
        }
        self.names.find(name)
    }

    pub fn fields(&self, files: &Files) -> Result<Vec<Field>> {
        let field = |(name, values): &(String, Values)| match values {
            Values::Typed(column) => Ok(column.field(name)),
            Values::Untyped(evidence) => Ok(Field::new(name, evidence.data_type(&[name], files)?, true)),
        };
        self.columns.iter().map(field).collect()
    }
}

/// The rows that start with `Total`. One alone at the end is a spreadsheet's sum, and several are data.
#[derive(Default)]
struct Totals {
    count: u64,
    /// The line of the last row, and the column of its label.
    last_row: Option<(u64, usize)>,
}

impl Totals {
    fn add(&mut self, row: &Record) {
        let first_value = row.cells().enumerate().find(|(_, cell)| !cell.text.is_empty());
        let label = first_value.filter(|(_, cell)| is_total_label(cell.text));
        self.count += u64::from(label.is_some());
        self.last_row = label.map(|(column, _)| (row.line, column));
    }

    /// A type that is given for the label's own column says that it is data.
    fn check(&self, names: &[String], given: &Names) -> Result<()> {
        match self.last_row {
            Some((line, column)) if self.count == 1 && given.find(&names[column]).is_none() => {
                Err(malformed(
                    line,
                    format!(
                        "the last row looks like a total; remove it, or keep it by naming `{}` in --schema",
                        names[column]
                    ),
                ))
            }
            _ => Ok(()),
        }
    }
}
