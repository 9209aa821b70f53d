//! The demo's look-ups in a table of many files, without and with an index.

use std::{fs, sync::Arc};

use orcsieve::{
    Error, Result, ScanOptions, Table, TableOptions, WriterOptions,
    index::{Index, IndexOptions},
    storage::LocalFileSystem,
};

use super::{
    Query, ROW_GROUP_ROWS, make, measure, read_plainly,
    tables::{FLOW_ROWS, narrow_flows},
};
use crate::{
    index::run_update,
    input::threads_or_cores,
    sizes::{bytes, count},
    text::grid,
};

const FILES: i64 = 50;
const COLUMNS: [&str; 2] = ["ip", "phone_number"];

/// `queries` are those of the flows that test [`COLUMNS`].
pub fn show(folder: &str, queries: &[Query]) -> Result<String> {
    fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder))?;
    let (writer, file_rows) =
        (WriterOptions::default().with_row_group_rows(ROW_GROUP_ROWS), FLOW_ROWS / FILES);
    for file in 0..FILES {
        make(
            &format!("{folder}/{file:02}.orc"),
            file * file_rows..(file + 1) * file_rows,
            narrow_flows,
            &writer,
        )?;
    }
    let index = Index::new(Arc::new(LocalFileSystem::default()), folder);
    run_update(&index, IndexOptions::default().with_columns(COLUMNS).with_threads(threads_or_cores(None)))?;
    let index_bytes = index.status()?.columns.iter().map(|column| column.size_bytes).sum();

    // A table keeps what it has read of its index, so each look-up opens its own.
    let open = |uses_index| {
        let options =
            TableOptions::default().with_scan_options(ScanOptions::default().with_index(uses_index));
        Table::open([folder], &options)
    };
    let unindexed = open(false)?;
    let (plain_bytes, plain_rows) = read_plainly(&unindexed, queries)?;
    let mut lines = Vec::new();
    for (query, rows) in queries.iter().zip(plain_rows) {
        let (without, with) = (measure(&unindexed, query, rows)?, measure(&open(true)?, query, rows)?);
        lines.push([
            query.label.into(),
            count(rows),
            bytes(plain_bytes),
            bytes(without.bytes_read),
            bytes(with.bytes_read),
            count(with.files_total - with.files_pruned_by_index),
        ]);
    }
    let header = [
        "SELECT * WHERE",
        "Rows",
        "Read, then\nfilter",
        "Predicate\nfirst",
        "With the\nindex",
        "Files\nopened",
    ];
    Ok(format!(
        "Look up in an index of {}: {} of those columns, in {FILES} files\n\n{}",
        bytes(index_bytes),
        unindexed.schema().fields().len(),
        grid(header, 1..6, lines)
    ))
}
