//! What CSV and JSON share: reading values from their text, and choosing the types of columns.

mod evidence;
mod numbers;
mod times;
mod typed;
mod values;

use std::fmt::Display;

pub use evidence::{Evidence, Look, Place};
pub use numbers::Number;
use orcsieve::{Error, ErrorKind};
pub use times::time_look;
pub use typed::TypedColumn;
pub use values::{Misfit, Rounding, holds_text, parse_column};

/// Past this, a row is surely a quote or a line that never ends.
pub const MAX_ROW_BYTES: usize = 256 << 20;

/// A fault in the text of an input.
pub fn malformed(line: u64, cause: impl Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}

/// As much of `value` as a message shows.
pub fn excerpt(value: &str) -> String {
    match value.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &value[..end]),
        None => value.to_owned(),
    }
}
