//! Building a table's index.

use std::{ffi::c_char, sync::Arc};

use orcsieve::{
    index::{Index, IndexOptions},
    storage::LocalFileSystem,
};

use crate::{
    arguments::{text, texts},
    status::{ErrorOut, guard, orcsieve_status},
};

/// Builds or updates the index of the table in the local folder `path`, which orcsieve_table_scan then uses.
/// `columns` is a list of columns to index besides those that are already, or NULL. A file that cannot be read is
/// left for scans. With 0 for `threads` it takes one, and with 0 for `memory_bytes` 512 MB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_index_update(
    path: *const c_char,
    columns: *const *const c_char,
    threads: usize,
    memory_bytes: usize,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    guard(error, || {
        // SAFETY: the header's rules.
        let (path, columns) = unsafe { (text(path, "path")?, texts(columns, "columns")?) };
        let mut options =
            IndexOptions::default().with_columns(columns.unwrap_or_default()).with_threads(threads.max(1));
        if memory_bytes > 0 {
            options = options.with_memory_bytes(memory_bytes);
        }
        Index::new(Arc::new(LocalFileSystem::default()), path).update(&options).map(drop)
    })
}
