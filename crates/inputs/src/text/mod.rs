//! What CSV and JSON share: choosing the types of columns from their text.

mod date_formats;
mod evidence;
mod numbers;
mod times;
mod typed;

use std::fmt::Display;

pub use date_formats::DateFormats;
pub use evidence::{Evidence, Look, Place};
pub use numbers::look_of_number;
pub use orcsieve::write::fit::{
    Misfit, Number, Rounding, excerpt, holds_text, is_leap_second, parse_column, places_of_a_second,
};
use orcsieve::{Error, ErrorKind};
pub use times::time_look;
pub use typed::TypedColumn;

/// Past this, a row is surely a quote or a line that never ends.
pub const MAX_ROW_BYTES: usize = 256 << 20;

/// A fault in the text of an input.
pub fn malformed(line: u64, cause: impl Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}
