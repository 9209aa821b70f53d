//! Building, describing and dropping a table's index.

use std::slice;

use orcsieve::index::{ColumnStatus, Index, IndexOptions, Monitor};
use pyo3::prelude::*;

use crate::{
    error::Outcome,
    table::{Settings, file_system, threads_or_cores},
    waiting::{Running, interruptible},
};

fn open(path: String, storage_options: &Settings) -> Index {
    Index::new(file_system(slice::from_ref(&path), storage_options), path)
}

/// Returns why each file that it skipped could not be indexed.
#[pyfunction]
pub fn update_index(
    py: Python<'_>,
    path: String,
    storage_options: Settings,
    columns: Vec<String>,
    verify: bool,
    threads: Option<usize>,
    memory_bytes: Option<usize>,
) -> Outcome<Vec<String>> {
    let (index, monitor) = (open(path, &storage_options), Monitor::default());
    let mut options = IndexOptions::default()
        .with_columns(columns)
        .with_verification(verify)
        .with_threads(threads_or_cores(threads))
        .with_monitor(monitor.clone());
    if let Some(memory_bytes) = memory_bytes {
        options = options.with_memory_bytes(memory_bytes);
    }
    let report = Running::start(move || index.update(&options))?.wait_or_cancel(py, || monitor.cancel())?;
    Ok(report.skipped.iter().map(|file| file.cause.to_string()).collect())
}

/// The fields of `orcsieve.IndexedColumn`.
#[derive(IntoPyObject)]
pub struct IndexedColumn {
    name: String,
    files_covered: u64,
    rows_covered: u64,
    files_outdated: u64,
    segments: u64,
    size_bytes: u64,
    faults: Vec<String>,
}

/// The table's files, their size and the indexed columns.
#[pyfunction]
pub fn index_status(path: String, storage_options: Settings) -> Outcome<(u64, u64, Vec<IndexedColumn>)> {
    let status = interruptible(move || open(path, &storage_options).status())?;
    let column = |column: ColumnStatus| IndexedColumn {
        name: column.name,
        files_covered: column.files_covered,
        rows_covered: column.rows_covered,
        files_outdated: column.files_outdated,
        segments: column.segments,
        size_bytes: column.size_bytes,
        faults: column.faults,
    };
    Ok((status.files, status.size_bytes, status.columns.into_iter().map(column).collect()))
}

#[pyfunction]
pub fn drop_index(
    py: Python<'_>,
    path: String,
    storage_options: Settings,
    columns: Vec<String>,
) -> Outcome<()> {
    let remove = move || {
        let index = open(path, &storage_options);
        if !index.exists()? {
            // A mistyped path must not look like a table whose keys are gone.
            index.status()?;
        }
        index.remove(&columns)
    };
    Running::start(remove)?.wait_or_cancel(py, || ())
}
