//! Rows for a person at a terminal: no line is wider than it, and the types stand under the names.
//!
//! Columns that do not fit side by side go on in further panels below, as far as the screen has room.

use std::{io::Write, ops::Range};

use orcsieve::{
    Result, SqlType,
    arrow::{array::RecordBatch, datatypes::Schema},
};
use unicode_width::UnicodeWidthStr;

use super::table::{cells, push_line, push_rule};
use crate::{
    sizes::counted,
    text::{cut, printable, terminal_size},
};

/// A panel's names, types and rule, and the blank line or the note after it.
const PANEL_LINES: usize = 4;
/// For the count of the other rows, the summary and the prompt.
const CLOSING_LINES: usize = 6;
/// Where not all columns fit, a longer value is cut. Every number and time is shorter.
const CROWDED_WIDTH: usize = 41;
/// A longer type does not widen its column.
const TYPE_WIDTH: usize = 14;
const SEPARATOR_WIDTH: usize = 3;
/// Rows are printed in blocks of this many.
const BLOCK_ROWS: usize = 1000;

pub struct Screen {
    width: usize,
    height: usize,
    /// The user has named the columns, so all are shown, and as wide as the terminal allows.
    shows_all_columns: bool,
    names: Vec<String>,
    types: Vec<String>,
    is_number: Vec<bool>,
    held: Vec<Vec<String>>,
    has_printed: bool,
}

impl Screen {
    /// How many rows the terminal has room for.
    pub fn rows() -> u64 {
        terminal_size().1.saturating_sub(PANEL_LINES + CLOSING_LINES).max(5) as u64
    }

    pub fn new(schema: &Schema, shows_all_columns: bool) -> Self {
        let ((width, height), fields) = (terminal_size(), schema.fields().iter());
        Self {
            width,
            height,
            shows_all_columns,
            names: fields.clone().map(|field| printable(field.name()).into()).collect(),
            types: fields.clone().map(|field| printable(&SqlType::of_field(field)).into()).collect(),
            is_number: fields.map(|field| field.data_type().is_numeric()).collect(),
            held: Vec::new(),
            has_printed: false,
        }
    }

    pub fn write(&mut self, batch: &RecordBatch, out: &mut impl Write) -> Result<()> {
        cells(batch, |row| {
            self.held.push(row.iter().map(|cell| cut(cell, self.width).into()).collect());
            if self.held.len() == BLOCK_ROWS { self.print(out) } else { Ok(()) }
        })
    }

    /// Prints the rows held back.
    pub fn print(&mut self, out: &mut impl Write) -> Result<()> {
        if self.has_printed && self.held.is_empty() {
            return Ok(());
        }
        let widths = self.widths();
        let room = self.height.saturating_sub(CLOSING_LINES) / (self.held.len() + PANEL_LINES);
        let panels = match (self.shows_all_columns, self.held.is_empty()) {
            (true, _) => usize::MAX,
            (false, true) => 1,
            (false, false) => room.max(1),
        };
        let (mut text, mut shown) = (String::new(), 0);
        for _ in 0..panels {
            if shown == widths.len() {
                break;
            }
            if std::mem::replace(&mut self.has_printed, true) {
                text.push('\n');
            }
            let columns = shown..shown + self.fitting(&widths[shown..]);
            shown = columns.end;
            self.push_panel(columns, &widths, &mut text);
        }
        if shown < widths.len() {
            let (more, names) =
                (counted((widths.len() - shown) as u64, "more column"), self.names[shown..].join(", "));
            text += &cut(&format!("… {more} for --select: {names}"), self.width);
            text.push('\n');
        }
        self.held.clear();
        out.write_all(text.as_bytes())?;
        Ok(out.flush()?)
    }

    fn widths(&self) -> Vec<usize> {
        let natural = |column: usize| {
            let heading = self.names[column].width().max(self.types[column].width().min(TYPE_WIDTH));
            self.held.iter().map(|row| row[column].width()).fold(heading, usize::max).min(self.width)
        };
        let widths: Vec<_> = (0..self.names.len()).map(natural).collect();
        if self.shows_all_columns || self.fitting(&widths) == widths.len() {
            return widths;
        }
        widths.into_iter().map(|width| width.min(CROWDED_WIDTH)).collect()
    }

    /// How many of the first columns with these `widths` fit side by side. One always does.
    fn fitting(&self, widths: &[usize]) -> usize {
        let mut used = 0;
        for (count, width) in widths.iter().enumerate() {
            if used + width > self.width {
                return count;
            }
            used += width + SEPARATOR_WIDTH;
        }
        widths.len()
    }

    fn push_panel(&self, columns: Range<usize>, widths: &[usize], text: &mut String) {
        let (widths, is_number) = (&widths[columns.clone()], &self.is_number[columns.clone()]);
        let push = |row: &Vec<String>, text: &mut String| {
            let fitted =
                row[columns.clone()].iter().zip(widths).map(|(cell, width)| cut(cell, *width).into());
            push_line(&Vec::from_iter(fitted), widths, is_number, text);
        };
        push(&self.names, text);
        push(&self.types, text);
        push_rule(widths, text);
        self.held.iter().for_each(|row| push(row, text));
    }
}
