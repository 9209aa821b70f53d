//! Aligned columns for people, printed as the rows come.

use std::{
    io::Write,
    iter,
    time::{Duration, Instant},
};

use orcsieve::{
    Result,
    arrow::{array::RecordBatch, datatypes::Schema},
};
use unicode_width::UnicodeWidthStr;

use super::values;
use crate::text::printable;

/// Rows are printed in blocks of this many. Columns widen between blocks and never narrow.
const BLOCK_ROWS: usize = 1000;
/// A longer value is printed whole, but does not widen its column for the other rows.
const MAX_WIDTH: usize = 60;
/// How long a person waits for a block to fill before rows are shown as they are found.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct TextTable {
    header: Option<Vec<String>>,
    widths: Vec<usize>,
    is_number: Vec<bool>,
    held: Vec<Vec<String>>,
    impatient_from: Option<Instant>,
}

impl TextTable {
    pub fn new(schema: &Schema, interactive: bool) -> Self {
        let header: Vec<_> =
            schema.fields().iter().map(|field| printable(field.name()).into_owned()).collect();
        Self {
            widths: header.iter().map(|name| name.width()).collect(),
            header: Some(header).filter(|header| !header.is_empty()),
            is_number: schema.fields().iter().map(|field| field.data_type().is_numeric()).collect(),
            held: Vec::new(),
            impatient_from: interactive.then(|| Instant::now() + PATIENCE),
        }
    }

    pub fn write(&mut self, batch: &RecordBatch, out: &mut impl Write) -> Result<()> {
        cells(batch, |row| {
            for (cell, width) in row.iter().zip(&mut self.widths) {
                *width = cell.width().min(MAX_WIDTH).max(*width);
            }
            self.held.push(row);
            if self.held.len() == BLOCK_ROWS { self.print(out) } else { Ok(()) }
        })?;
        if self.impatient_from.is_some_and(|from| Instant::now() >= from) {
            self.print(out)?;
        }
        Ok(())
    }

    /// Prints the rows held back, after the header if that has not been printed.
    pub fn print(&mut self, out: &mut impl Write) -> Result<()> {
        let mut text = String::new();
        if let Some(header) = self.header.take() {
            push_line(&header, &self.widths, &self.is_number, &mut text);
            push_rule(&self.widths, &mut text);
        }
        for cells in std::mem::take(&mut self.held) {
            push_line(&cells, &self.widths, &self.is_number, &mut text);
        }
        out.write_all(text.as_bytes())?;
        Ok(out.flush()?)
    }
}

/// Gives `take` the printable text of each row's values.
pub fn cells(batch: &RecordBatch, mut take: impl FnMut(Vec<String>) -> Result<()>) -> Result<()> {
    let columns = batch.columns().iter().map(|array| Ok((values::null_test(array), values::text(array)?)));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut value = String::new();
    for row in 0..batch.num_rows() {
        let mut cells = Vec::with_capacity(columns.len());
        for (is_null, text) in &columns {
            value.clear();
            if is_null(row) {
                value.push_str("NULL");
            } else {
                text(row, &mut value)?;
            }
            cells.push(printable(&value).into_owned());
        }
        take(cells)?;
    }
    Ok(())
}

pub fn push_line(cells: &[String], widths: &[usize], is_number: &[bool], text: &mut String) {
    for (position, cell) in cells.iter().enumerate() {
        let padding = widths[position].saturating_sub(cell.width());
        let (before, after) = match is_number[position] {
            true => (padding, 0),
            false => (0, if position + 1 < cells.len() { padding } else { 0 }),
        };
        text.push_str(if position > 0 { " | " } else { "" });
        text.extend(iter::repeat_n(' ', before));
        text.push_str(cell);
        text.extend(iter::repeat_n(' ', after));
    }
    text.push('\n');
}

pub fn push_rule(widths: &[usize], text: &mut String) {
    *text += &Vec::from_iter(widths.iter().map(|width| "-".repeat(*width))).join("-+-");
    text.push('\n');
}
