//! Checking the names of columns that are to be indexed.

use arrow::datatypes::Fields;

use super::{build::options_for, catalog::Catalog, format::Outline, names};
use crate::{Error, ErrorKind, Listing, OrcFile, Result};

/// The columns that are indexed, and then those of `wanted` that are not yet, as the files spell them.
pub(super) fn with_new(catalog: &Catalog, listing: &Listing, wanted: &[String]) -> Result<Vec<String>> {
    let mut columns: Vec<_> = catalog.columns().map(|column| column.name.clone()).collect();
    for name in wanted {
        if !columns.iter().any(|known| known.to_lowercase() == name.to_lowercase()) {
            names::check_column(name)?;
            columns.push(spelling(listing, name)?);
        }
    }
    Ok(columns)
}

/// Opens files, the last first, until one has the column.
fn spelling(listing: &Listing, name: &str) -> Result<String> {
    if crate::find_column(listing.partition_columns(), name).is_ok() {
        return Err(Error::invalid(format!(
            "`{name}` is a partition column, and its folders already do what an index would"
        )));
    }
    let (mut seen, mut first_fault) = (None::<Fields>, None);
    for file in listing.files().iter().rev() {
        let opened = listing.file_system().open(file.entry()).and_then(OrcFile::open);
        let outline = match opened.and_then(|file| Outline::of(&file)) {
            Err(error) if error.kind() == ErrorKind::Io => return Err(error),
            Err(error) => {
                first_fault.get_or_insert(error);
                continue;
            }
            Ok(outline) => outline,
        };
        if let Some(stored) = outline.find(name)? {
            options_for(&outline, name)?;
            return Ok(stored.names.join("."));
        }
        seen.get_or_insert(outline.columns);
    }
    match (seen, first_fault) {
        (Some(columns), _) => Err(crate::names::unknown(&columns, name)),
        (None, Some(fault)) => Err(fault),
        (None, None) => Err(Error::invalid(format!("the table has no files, so it has no column `{name}`"))),
    }
}
