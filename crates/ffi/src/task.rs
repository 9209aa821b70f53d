//! File tasks, and scans of them.

use std::{ffi::c_char, mem::MaybeUninit, ptr, sync::RwLock};

use orcsieve::{
    Error, FileTask, Result, Scan,
    arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema},
};

use crate::{
    arguments::{Mutable, items, required, text, unshared},
    arrow::{borrow_batch, import_schema},
    bytes::{give_bytes, orcsieve_bytes},
    file_system::{self, EntryText, orcsieve_entry, orcsieve_file_system},
    options::{self, orcsieve_scan_options},
    scan::orcsieve_scan,
    status::{ErrorOut, give, give_handle, guard, orcsieve_status, release},
};

/// One file for a scan to read, and which of its rows. Rows are numbered from 0 at the start of the file.
/// Exclusive while it is being changed, and otherwise shareable. A call that fails changes nothing.
pub struct orcsieve_task {
    task: RwLock<FileTask>,
    file: EntryText,
}

impl orcsieve_task {
    pub(crate) fn new(task: FileTask) -> Result<Self> {
        Ok(Self { file: EntryText::of(task.file())?, task: task.into() })
    }
}

fn copy_of(task: Option<&orcsieve_task>) -> Result<FileTask> {
    Ok(unshared(required(task, "task")?.task.try_read())?.clone())
}

fn change(
    task: Option<&orcsieve_task>,
    error: ErrorOut<'_>,
    changed: impl FnOnce(FileTask) -> Result<FileTask>,
) -> orcsieve_status {
    guard(error, || {
        let mut task = unshared(required(task, "task")?.task.try_write())?;
        *task = changed(task.clone())?;
        Ok(())
    })
}

/// Makes a task for every row of `file`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_create(
    file: Option<&orcsieve_entry>,
    out: Option<&mut MaybeUninit<*mut orcsieve_task>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        // SAFETY: the header's rules.
        let file = unsafe { required(file, "file")?.to_entry() }?;
        if file.is_folder() {
            return Err(Error::invalid("a task reads a file, not a folder").in_file(file.path()));
        }
        orcsieve_task::new(FileTask::new(file))
    })
}

/// The task's file. Its strings are borrowed until the task is released.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_task_file(
    task: Option<&orcsieve_task>,
    out: Option<&mut MaybeUninit<orcsieve_entry>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    let empty = orcsieve_entry { path: ptr::null(), version: ptr::null(), size_bytes: 0, is_folder: false };
    give(out, empty, error, || Ok(required(task, "task")?.file.for_host()))
}

/// Reads only the stripes that start at or after byte `start` and before `end`, so that ranges which tile a file
/// give each row once.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_task_set_split(
    task: Option<&Mutable<orcsieve_task>>,
    start: u64,
    end: u64,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(task, error, |task| Ok(task.with_split(start..end)))
}

/// Gives some columns one value in all rows, such as a partition's. `row` is a batch of one row, and the scan's
/// schema must have its columns, with the same types.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_set_constants(
    task: Option<&Mutable<orcsieve_task>>,
    schema: Option<&FFI_ArrowSchema>,
    row: Option<&FFI_ArrowArray>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(task, error, |task| {
        // SAFETY: the header's rules. The task that is kept is a copy, which shares no buffer with `row`.
        let borrowing = task.with_constants(unsafe { borrow_batch(schema, row) }?)?;
        FileTask::from_bytes(&borrowing.to_bytes()?)
    })
}

/// How the scan's columns find the file's: "name", "position" or "field_id". By default it is the scan's
/// setting schema_match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_set_schema_match(
    task: Option<&Mutable<orcsieve_task>>,
    by: *const c_char,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    // SAFETY: the header's rules.
    change(task, error, |task| Ok(task.with_schema_match(unsafe { text(by, "by") }?.parse()?)))
}

/// Reads only these row groups. They are numbered from 0 through the whole file, and a stripe without a row
/// index is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_set_row_groups(
    task: Option<&Mutable<orcsieve_task>>,
    row_groups: *const u64,
    count: usize,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(task, error, |task| {
        // SAFETY: the header's rules.
        Ok(task.with_row_groups(unsafe { items(row_groups, count, "row_groups") }?.iter().copied()))
    })
}

/// Leaves out these rows, such as deleted ones. No filter or mask sees them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_set_rows_left_out(
    task: Option<&Mutable<orcsieve_task>>,
    rows: *const u64,
    count: usize,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(task, error, |task| {
        // SAFETY: the header's rules.
        Ok(task.with_rows_left_out(unsafe { items(rows, count, "rows") }?.iter().copied()))
    })
}

/// Leaves out the rows before `row`, to resume where orcsieve_scan_reached says.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_task_set_first_row(
    task: Option<&Mutable<orcsieve_task>>,
    row: u64,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(task, error, |task| Ok(task.with_first_row(row)))
}

/// The task as bytes, to send to another process of the same release.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_task_serialize(
    task: Option<&orcsieve_task>,
    out: Option<&mut MaybeUninit<orcsieve_bytes>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_bytes(out, error, || copy_of(task)?.to_bytes())
}

/// Reads what orcsieve_task_serialize gave, in any language.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_task_deserialize(
    data: *const u8,
    size: usize,
    out: Option<&mut MaybeUninit<*mut orcsieve_task>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        // SAFETY: the header's rules.
        orcsieve_task::new(FileTask::from_bytes(unsafe { items(data, size, "data") }?)?)
    })
}

/// Frees a task. Its scans go on.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_task_release(task: Option<Box<orcsieve_task>>) {
    release(task);
}

/// Starts a scan of `count` tasks in their order, with filters and columns bound to `schema`. A column that a
/// file lacks is null, a narrower one is widened, and any other difference of type fails the scan. `options` may
/// be NULL, and so may `schema` if `options` has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_open_tasks(
    file_system: Option<&orcsieve_file_system>,
    schema: Option<&FFI_ArrowSchema>,
    tasks: *const *mut orcsieve_task,
    count: usize,
    options: Option<&orcsieve_scan_options>,
    out: Option<&mut MaybeUninit<*mut orcsieve_scan>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        let options = options::resolve(options)?;
        let schema = match options.scan.given_schema() {
            Some(given) if schema.is_none() => given,
            _ => import_schema(schema)?.into(),
        };
        // SAFETY: the header's rules.
        let tasks = unsafe { items(tasks, count, "tasks")?.iter().map(|task| copy_of(task.as_ref())) };
        let tasks = tasks.collect::<Result<_>>()?;
        let options = options.bound_to(&schema)?;
        Scan::new(file_system::resolve(file_system), &schema, tasks, &options).map(orcsieve_scan::new)
    })
}
