//! Tables: many files in folders, read as one.

use std::{ffi::c_char, mem::MaybeUninit};

use orcsieve::{Error, Table, arrow::ffi::FFI_ArrowSchema};

use crate::{
    arguments::{required, texts},
    arrow::export_schema,
    file_system::{self, orcsieve_file_system},
    options::{self, Options, orcsieve_scan_options},
    scan::orcsieve_scan,
    status::{ErrorOut, give, give_handle, orcsieve_status, release},
    task::orcsieve_task,
};

/// The ORC files under some paths that may hold a row for some scan options, with one schema. It holds no file
/// open. Shareable.
pub struct orcsieve_table {
    table: Table,
    options: Options,
}

/// Lists the files under the list `paths`, each a file, a folder or a glob. Hive's key=value folders become
/// columns, and those that the filters of `options` rule out are left out. Unless `options` has a schema, the
/// files' tails are read and their columns merged. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_table_open(
    file_system: Option<&orcsieve_file_system>,
    paths: *const *const c_char,
    options: Option<&orcsieve_scan_options>,
    out: Option<&mut MaybeUninit<*mut orcsieve_table>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        // SAFETY: the header's rules.
        let paths = required(unsafe { texts(paths, "paths") }?, "paths")?;
        let options = options::resolve(options)?;
        let table =
            Table::open(paths, &options.for_table().with_file_system(file_system::resolve(file_system)))?;
        Ok(orcsieve_table { table, options })
    })
}

/// The files' columns and then the partition columns.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_table_schema(
    table: Option<&orcsieve_table>,
    out: Option<&mut MaybeUninit<FFI_ArrowSchema>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowSchema::empty(), error, || export_schema(&required(table, "table")?.table.schema()))
}

/// Starts a scan of the table's files in their order, with the options that it was opened with. It first
/// asks the table's index, if there is one and the setting index is not false.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_table_scan(
    table: Option<&orcsieve_table>,
    out: Option<&mut MaybeUninit<*mut orcsieve_scan>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        let orcsieve_table { table, options } = required(table, "table")?;
        table.scan(&options.bound_to(&table.schema())?).map(orcsieve_scan::new)
    })
}

/// The number of the table's files, each of which is one task.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_table_tasks(
    table: Option<&orcsieve_table>,
    out: Option<&mut MaybeUninit<usize>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, 0, error, || Ok(required(table, "table")?.table.files().len()))
}

/// The task of file `number`, from 0: all its rows, with its partition values. A task holds no filter.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_table_task(
    table: Option<&orcsieve_table>,
    number: usize,
    out: Option<&mut MaybeUninit<*mut orcsieve_task>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        let files = required(table, "table")?.table.files();
        let missing = || Error::invalid(format!("there is no task {number}: the table has {}", files.len()));
        orcsieve_task::new(files.get(number).ok_or_else(missing)?.task()?)
    })
}

/// Frees the handle. Its scans and tasks go on.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_table_release(table: Option<Box<orcsieve_table>>) {
    release(table);
}
