//! Describing a file or a table.

use std::slice;

use orcsieve::{OrcFile, ScanOptions, Table, TableOptions};
use pyo3::prelude::*;

use crate::{
    error::Outcome,
    table::{Settings, file_system, threads_or_cores},
    waiting::interruptible,
};

/// The description as JSON.
#[pyfunction]
pub fn inspect(path: String, storage_options: Settings) -> Outcome<String> {
    interruptible(move || {
        let file_system = file_system(slice::from_ref(&path), &storage_options);
        if let Some(entry) = file_system.file(&path)? {
            let file = OrcFile::open(file_system.open(&entry)?)?;
            return Ok(file.describe()?.to_json(&file).to_string());
        }
        let scan = ScanOptions::default().with_threads(threads_or_cores(None));
        let options = TableOptions::default().with_file_system(file_system).with_scan_options(scan);
        Ok(Table::open([path], &options)?.describe()?.to_json().to_string())
    })
}
