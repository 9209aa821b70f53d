//! Reading one column of one file, a row group at a time.

use std::sync::Arc;

use arrow::{
    array::ArrayRef,
    datatypes::{DataType, Field, Schema},
};

use super::entries::type_to_read;
use crate::{
    ColumnPath, Error, OrcFile, Result, ScanOptions, SchemaMatch,
    index::format::Outline,
    sizes::{length, to_usize},
};

/// Batches of one row group, at the usual stride.
const BATCH_ROWS: usize = 10_000;

/// The scan that gives `column` as it is indexed. `None` if the file lacks it, so that it has no keys.
pub(in crate::index) fn options_for(outline: &Outline, column: &str) -> Result<Option<ScanOptions>> {
    let Some(stored) = outline.find(column)? else { return Ok(None) };
    let mut data_type = type_to_read(stored.data_type).map_err(|error| error.in_column(column))?;
    for name in stored.names[1..].iter().rev() {
        data_type = DataType::Struct(vec![Field::new(*name, data_type, true)].into());
    }
    let schema = Schema::new(vec![Field::new(stored.names[0], data_type, true)]);
    let options = ScanOptions::default().with_schema(Arc::new(schema), SchemaMatch::ByName);
    Ok(Some(options.with_columns([ColumnPath::new(stored.names)]).with_batch_rows(BATCH_ROWS)))
}

/// Calls `add` with some values and the number of their row group, until all have come. Gives the bytes read.
pub(super) fn read_groups(
    file: &OrcFile,
    options: &ScanOptions,
    mut add: impl FnMut(&ArrayRef, u32) -> Result<()>,
) -> Result<u64> {
    let scan = file.scan(options)?;
    let monitor = scan.monitor();
    let mut groups = (0..).zip(file.tail.row_groups().map(|rows| to_usize(length(&rows))));
    let (mut group, mut rows_left) = (0, 0);
    for batch in scan {
        let mut values = batch?.column(0).clone();
        while !values.is_empty() {
            if rows_left == 0 {
                let surplus = || Error::corrupt("it has more rows than its footer says");
                (group, rows_left) = groups.next().ok_or_else(surplus)?;
            }
            let rows = rows_left.min(values.len());
            add(&values.slice(0, rows), group)?;
            values = values.slice(rows, values.len() - rows);
            rows_left -= rows;
        }
    }
    Ok(monitor.metrics().bytes_read)
}
