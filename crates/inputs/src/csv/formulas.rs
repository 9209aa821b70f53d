//! Text that a spreadsheet would run, and the `'` that stops it.

use crate::text::Number;

/// Whether a CSV cell needs a `'` before it to stay text in a spreadsheet. A plain signed number does
/// not. A formula that has such marks already gets one more, so that taking one off undoes the guard.
pub fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    // Some spreadsheets trim a cell first, and some take the full-width signs of East Asian scripts.
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    text.starts_with(['\t', '\r']) || (is_formula && Number::parse(text.trim_ascii()).is_none())
}

/// The text behind the `'`, if `cell` is what the guard makes of some text.
pub fn without_guard(cell: &str) -> Option<&str> {
    cell.strip_prefix('\'').filter(|text| needs_guard(text))
}
