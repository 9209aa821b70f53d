//! One CSV file: its header, which of its records are rows, and what their cells say.

use std::collections::HashSet;

use orcsieve::Result;

use super::{
    formulas::without_guard,
    records::{Cell, Record, Records},
};
use crate::{
    InputOptions,
    packed::Text,
    schema::TypedFields,
    text::{excerpt, holds_text, malformed},
};

/// What becomes of a record that is as wide as the header, and has neither text nor quotes.
#[derive(Clone, Copy, PartialEq)]
enum BlankRows {
    Keep,
    Skip,
    Refuse,
}

/// A file whose header has been read.
pub struct Sheet {
    records: Records<Text>,
    /// Empty for a column without one.
    pub names: Vec<String>,
    pub header_line: u64,
    /// Every name has quotes, and some name that needs none.
    pub quotes_all_names: bool,
    blank_rows: BlankRows,
    /// Reported at the end of the file, since a title above a blank line has a better message.
    refused_blank_line: Option<u64>,
}

impl Sheet {
    pub fn open(text: Text, options: &InputOptions, typed: &TypedFields) -> Result<Self> {
        let mut records = Records::open(text, options.delimiter)?;
        let (mut names, mut header_line, mut quotes_all_names) = (Vec::new(), 0, false);
        if let Some(header) = records.next_with_text()? {
            header_line = header.line;
            for cell in header.cells() {
                names.push(unescape(cell.text, header_line, options)?.to_owned());
            }
            let is_plain =
                |name: &String| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            quotes_all_names = header.cells().all(|cell| cell.is_quoted) && names.iter().any(is_plain);
        }
        // Data frames are saved with their index first and no name for it. Spark calls it this.
        if let [first, rest @ ..] = names.as_mut_slice()
            && first.is_empty()
            && !rest.iter().any(String::is_empty)
        {
            *first = "_c0".into();
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(name.to_lowercase())) {
            return Err(malformed(header_line, format!("the header names `{name}` twice")));
        }
        let mut sheet = Self {
            records,
            names,
            header_line,
            quotes_all_names,
            blank_rows: BlankRows::Skip,
            refused_blank_line: None,
        };
        sheet.blank_rows = sheet.choose_for_blank_rows(options, typed);
        Ok(sheet)
    }

    /// A spreadsheet saves a gap as `,,`, and `orcsieve scan` writes a row of nulls so.
    fn choose_for_blank_rows(&self, options: &InputOptions, typed: &TypedFields) -> BlankRows {
        let given = TypedFields::new(&options.given_columns);
        match options.keeps_blank_rows {
            Some(true) => BlankRows::Keep,
            Some(false) => BlankRows::Skip,
            None if !self.may_have_null_rows_of_a_scan(typed) => BlankRows::Skip,
            None if self.names.iter().all(|name| given.find(name).is_some()) => BlankRows::Keep,
            None => BlankRows::Refuse,
        }
    }

    fn may_have_null_rows_of_a_scan(&self, typed: &TypedFields) -> bool {
        let has_form_of_a_scan = matches!(self.records.delimiter(), b',' | b'\t')
            && !self.records.ends_with_return()
            && !self.quotes_all_names
            && !self.names.iter().any(String::is_empty);
        match self.names.as_slice() {
            // A lone null is a blank line only where `""` is a value.
            [name] => {
                has_form_of_a_scan && typed.find(name).is_none_or(|field| holds_text(field.data_type()))
            }
            _ => has_form_of_a_scan,
        }
    }

    pub fn delimiter(&self) -> u8 {
        self.records.delimiter()
    }

    /// The next row, which has a cell for every name and no value without one.
    pub fn next_row(&mut self) -> Result<Option<Record<'_>>> {
        while self.records.advance()? {
            if !self.records.is_blank() || self.keeps_blank_row()? {
                let row = self.records.current()?;
                self.check_width(&row)?;
                return Ok(Some(row));
            }
        }
        match self.refused_blank_line {
            None => Ok(None),
            Some(line) => Err(malformed(
                line,
                "the row is blank, and may be a row of nulls or only a gap; \
                 give --blank-rows keep or --blank-rows skip",
            )),
        }
    }

    fn keeps_blank_row(&mut self) -> Result<bool> {
        let row = self.records.current()?;
        if row.width() != self.names.len() {
            return Ok(false);
        }
        if self.blank_rows == BlankRows::Refuse {
            self.refused_blank_line.get_or_insert(row.line);
        }
        Ok(self.blank_rows == BlankRows::Keep)
    }

    fn check_width(&self, row: &Record) -> Result<()> {
        let is_named = |position: usize| self.names.get(position).is_some_and(|name| !name.is_empty());
        let has_unnamed_value =
            (0..row.width()).any(|position| !is_named(position) && !row.cell(position).text.is_empty());
        let is_short = (row.width()..self.names.len()).any(is_named);
        if !has_unnamed_value && !is_short {
            return Ok(());
        }
        let cause = format!(
            "the row has {} fields, but the header in line {} names {}; \
             the file must be one line of names and then rows, with no title or notes",
            row.width(),
            self.header_line,
            self.names.iter().filter(|name| !name.is_empty()).count(),
        );
        Err(malformed(row.line, cause))
    }
}

/// Whether `cell` is empty, or one of the words for null.
pub fn spells_null(cell: Cell, options: &InputOptions) -> bool {
    // This runs for every cell, and the first bytes nearly always spare a call to compare the rest.
    let is_word = |word: &String| word.bytes().next() == cell.text.bytes().next() && word == cell.text;
    cell.text.is_empty() || options.null_words.iter().any(is_word)
}

/// `text` without the guard against formulas. Nothing in a file tells that from a `'` of the text's own.
#[inline]
pub fn unescape<'a>(text: &'a str, line: u64, options: &InputOptions) -> Result<&'a str> {
    if text.starts_with('\'') { unescape_marked(text, line, options) } else { Ok(text) }
}

fn unescape_marked<'a>(text: &'a str, line: u64, options: &InputOptions) -> Result<&'a str> {
    match (without_guard(text), options.unescapes_formulas) {
        (None, _) | (_, Some(false)) => Ok(text),
        (Some(unguarded), Some(true)) => Ok(unguarded),
        (Some(_), None) => Err(malformed(
            line,
            format!(
                "the ' in `{}` may be the guard against formulas that scan writes; \
                 take it off with --unescape-formulas, or keep it with --unescape-formulas=false",
                excerpt(text)
            ),
        )),
    }
}
