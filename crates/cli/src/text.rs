//! Text for a terminal.

use std::{borrow::Cow, ops::Range};

use comfy_table::{CellAlignment, Table, presets};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The columns and lines of the terminal that stdout is.
pub fn terminal_size() -> (usize, usize) {
    let (lines, columns) = console::Term::stdout().size();
    (columns.into(), lines.into())
}

/// `text` with its control characters escaped, so that it stays on its line and cannot drive the
/// terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// `text`, or if that is wider than `width`, its start and `…`.
pub fn cut(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let mut start = String::new();
    for letter in text.chars() {
        used += letter.width().unwrap_or(0);
        if used >= width {
            break;
        }
        start.push(letter);
    }
    // Some sequences, such as an emoji's, are wider than their letters.
    while !start.is_empty() && start.width() >= width {
        start.pop();
    }
    (start + "…").into()
}

/// Aligned columns of [`printable`] cells, with those at the positions `numbers` to the right.
pub fn grid<const N: usize>(
    header: [&str; N],
    numbers: Range<usize>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())));
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numbers.contains(&position) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
