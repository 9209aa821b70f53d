//! Refusing objects whose keys are data, such as ids.
//!
//! Each key becomes a column, with a cell in every row. With a new key in each line, the cells grow with
//! the square of the input.

use orcsieve::{Error, ErrorKind, Result};

/// Input is refused if it is past all three.
const MAX_KEYS: u64 = 1000;
const MAX_CELLS: u64 = 10_000_000;
const MAX_CELLS_PER_VALUE: u64 = 100;

/// The cells of the columns that keys would become.
#[derive(Default)]
pub struct Cells {
    keys: u64,
    cells: u64,
    values: u64,
    /// The objects with the most different keys, and how many those are.
    widest_path: Vec<String>,
    widest_keys: u64,
}

impl Cells {
    /// The objects at `path` lie in `rows` rows or list items, and have `values` under `keys` different keys.
    pub fn add_objects(&mut self, path: &[&str], keys: u64, rows: u64, values: u64) {
        self.keys += keys;
        self.cells = self.cells.saturating_add(keys.saturating_mul(rows));
        self.values += values;
        if keys > self.widest_keys {
            (self.widest_path, self.widest_keys) = (path.iter().map(ToString::to_string).collect(), keys);
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.keys <= MAX_KEYS || self.cells <= MAX_CELLS || self.cells / MAX_CELLS_PER_VALUE <= self.values
        {
            return Ok(());
        }
        let (place, advice) = match self.widest_path.as_slice() {
            [] => (
                "the lines have".to_owned(),
                "move them into an object, and give that a map type with --schema".to_owned(),
            ),
            [column] => (
                format!("`{column}` has"),
                format!("read them as a map, as in --schema '{column} map<string,string>'"),
            ),
            path @ [column, ..] => (
                format!("`{}` has", path.join(".")),
                format!("give `{column}` a type with --schema that has a map in this place"),
            ),
        };
        Err(Error::new(
            ErrorKind::LimitExceeded,
            format!(
                "{place} {} different keys so far, and each would be a column; over {MAX_KEYS} columns must \
                 have a value in one cell of {MAX_CELLS_PER_VALUE}. If the keys are data, {advice}",
                self.widest_keys
            ),
        ))
    }
}
