//! What the index's folder and files are called.

use std::{
    hash::{BuildHasher, RandomState},
    time::SystemTime,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Error, Result};

/// Spark, Hive and Trino pass over a name that starts with an underscore.
pub(crate) const FOLDER: &str = "_orcsieve";

const SEGMENT_ENDING: &str = ".keys";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

/// With the rest of a segment's name, this stays within the 255 bytes that file systems allow.
const MAX_COLUMN_BYTES: usize = 200;

/// Escapes start with `-`, since clients of object stores disagree about `%`.
fn escape(column: &str) -> String {
    utf8_percent_encode(column, ESCAPED).to_string().replace('%', "-")
}

pub(super) fn check_column(column: &str) -> Result<()> {
    if column.is_empty() || escape(column).len() > MAX_COLUMN_BYTES {
        return Err(Error::invalid(format!("the name `{column}` is empty, or too long to index")));
    }
    Ok(())
}

/// A name that no other segment has had. The first word keeps Hadoop from hiding a column such as `_col0`.
pub(super) fn new_segment(column: &str) -> String {
    let id = RandomState::new().hash_one(SystemTime::now());
    format!("of.{}.{id:016x}{SEGMENT_ENDING}", escape(column))
}

/// The column of the segment called `name`, if that is a segment's name.
pub(super) fn column_of(name: &str) -> Option<String> {
    let (escaped, _id) = name.strip_prefix("of.")?.strip_suffix(SEGMENT_ENDING)?.split_once('.')?;
    Some(percent_decode_str(&escaped.replace('-', "%")).decode_utf8().ok()?.into_owned())
}

/// Whether `name` is that of a file which is still being written, or whose writer was killed.
pub(super) fn is_unfinished(name: &str) -> bool {
    name.starts_with(crate::storage::UNFINISHED_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_column_makes_a_plain_name() {
        for column in ["caller", "_col0", "a.b", "../x y=%2F-é"] {
            let name = new_segment(column);
            assert!(
                name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)),
                "{name}"
            );
            assert_eq!(column_of(&name).as_deref(), Some(column));
        }
    }
}
