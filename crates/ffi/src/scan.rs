//! Running scans, step by step.

use std::{
    ffi::{CString, c_char},
    mem::MaybeUninit,
    sync::{Arc, Mutex, MutexGuard},
};

use orcsieve::{
    Error, Result, Scan, ScanMonitor, Step,
    arrow::{
        array::BooleanArray,
        buffer::BooleanBuffer,
        ffi::{FFI_ArrowArray, FFI_ArrowSchema},
    },
};

use crate::{
    arguments::{Mutable, items, required, text, unshared},
    arrow::{export_batch, export_schema},
    file::orcsieve_file,
    options::{orcsieve_scan_options, resolve},
    status::{ErrorOut, give, give_handle, guard, orcsieve_status, release},
};

/// There are no more rows, and `out` is marked released.
pub const ORCSIEVE_STEP_DONE: i32 = 0;
/// `out` is a batch of the result, with at least one row.
pub const ORCSIEVE_STEP_BATCH: i32 = 1;
/// `out` is a batch of the mask columns. Answer it with orcsieve_scan_submit_mask.
pub const ORCSIEVE_STEP_PROBE: i32 = 2;

/// A running scan, whose rows come in file order. Exclusive, together with its stream; but any thread
/// may call orcsieve_scan_cancel and orcsieve_scan_metric at any time until the handle is released.
pub struct orcsieve_scan {
    pub(crate) running: Arc<Mutex<Running>>,
    monitor: ScanMonitor,
    warning: Option<CString>,
}

impl orcsieve_scan {
    pub(crate) fn new(scan: Scan) -> Self {
        let monitor = scan.monitor();
        let warning =
            scan.index_use().warning.as_ref().and_then(|text| CString::new(text.replace('\0', "")).ok());
        Self { running: Arc::new(Mutex::new(Running { scan, has_stream: false })), monitor, warning }
    }
}

/// What a scan's handle shares with its stream.
pub(crate) struct Running {
    pub scan: Scan,
    pub has_stream: bool,
}

fn lock(scan: Option<&orcsieve_scan>) -> Result<MutexGuard<'_, Running>> {
    unshared(required(scan, "scan")?.running.try_lock())
}

/// The scan, for a call that takes rows from it.
pub(crate) fn drive(scan: Option<&orcsieve_scan>) -> Result<MutexGuard<'_, Running>> {
    let running = lock(scan)?;
    if running.has_stream {
        return Err(Error::invalid("the scan's rows already go to a stream"));
    }
    Ok(running)
}

pub(crate) fn mask_of(keep: &[u8]) -> BooleanArray {
    BooleanBuffer::collect_bool(keep.len(), |row| keep[row] != 0).into()
}

/// Starts a scan, which reads nothing until it is asked for rows. `options` may be NULL. Unknown columns
/// and ill-typed filters fail here.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_open(
    file: Option<&orcsieve_file>,
    options: Option<&orcsieve_scan_options>,
    out: Option<&mut MaybeUninit<*mut orcsieve_scan>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        let (file, options) = (&required(file, "file")?.0, resolve(options)?);
        file.scan(&options.bound_to(&*file.schema(&options.scan)?)?).map(orcsieve_scan::new)
    })
}

/// The schema of the result's batches.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_schema(
    scan: Option<&orcsieve_scan>,
    out: Option<&mut MaybeUninit<FFI_ArrowSchema>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowSchema::empty(), error, || export_schema(&lock(scan)?.scan.schema()))
}

/// The schema of probes. It fails if the scan has no mask columns.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_probe_schema(
    scan: Option<&orcsieve_scan>,
    out: Option<&mut MaybeUninit<FFI_ArrowSchema>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowSchema::empty(), error, || {
        let schema = lock(scan)?.scan.probe_schema();
        export_schema(&*schema.ok_or_else(|| Error::invalid("the scan has no mask columns"))?)
    })
}

/// Works until there is a batch, a probe or the end, and puts the ORCSIEVE_STEP_ constant for it in
/// `step`. A scan that has failed keeps failing.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_step(
    scan: Option<&Mutable<orcsieve_scan>>,
    step: Option<&mut MaybeUninit<i32>>,
    out: Option<&mut MaybeUninit<FFI_ArrowArray>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowArray::empty(), error, || {
        let step = required(step, "step")?.write(ORCSIEVE_STEP_DONE);
        let array;
        (*step, array) = match drive(scan)?.scan.step()? {
            Step::Batch(batch) => (ORCSIEVE_STEP_BATCH, export_batch(batch)),
            Step::Probe(probe) => (ORCSIEVE_STEP_PROBE, export_batch(probe)),
            _ => (ORCSIEVE_STEP_DONE, FFI_ArrowArray::empty()),
        };
        Ok(array)
    })
}

/// Answers the last probe with one byte for each of its rows: 0 drops the row. A wrong number of rows is
/// an error that leaves the probe open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_submit_mask(
    scan: Option<&Mutable<orcsieve_scan>>,
    keep: *const u8,
    rows: usize,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    // SAFETY: the header's rules.
    guard(error, || drive(scan)?.scan.submit_mask(&mask_of(unsafe { items(keep, rows, "keep") }?)))
}

/// Where to resume, after a failure too: every row before row `row` of task number `task` has been returned or
/// ruled out, and no later one has been returned. A scan of one file is one task.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_reached(
    scan: Option<&orcsieve_scan>,
    task: Option<&mut MaybeUninit<usize>>,
    row: Option<&mut MaybeUninit<u64>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(row, 0, error, || {
        let task = required(task, "task")?.write(0);
        let reached = lock(scan)?.scan.reached();
        *task = reached.task;
        Ok(reached.row)
    })
}

/// Makes the scan fail with ORCSIEVE_ERROR_CANCELLED before its next read or batch. It does not wait,
/// and may be repeated.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_cancel(
    scan: Option<&Mutable<orcsieve_scan>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    guard(error, || required(scan, "scan").map(|scan| scan.monitor.cancel()))
}

/// One figure of the scan so far, such as rows_out, bytes_read, bytes_done, bytes_total, requests or
/// peak_memory_bytes. The error for an unknown name lists them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_metric(
    scan: Option<&orcsieve_scan>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<u64>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, 0, error, || {
        // SAFETY: the header's rules.
        let name = unsafe { text(name, "name") }?;
        let metrics = required(scan, "scan")?.monitor.metrics().named();
        metrics.iter().find(|(known, _)| *known == name).map(|(_, value)| *value).ok_or_else(|| {
            let known: Vec<_> = metrics.iter().map(|(known, _)| *known).collect();
            Error::invalid(format!("unknown metric `{name}`; there are {}", known.join(", ")))
        })
    })
}

/// NULL, or why a part of the table's index was passed over. The scan gives the same rows, and reads more. The text
/// is borrowed until the handle is released.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_warning(scan: Option<&orcsieve_scan>) -> *const c_char {
    scan.and_then(|scan| scan.warning.as_ref()).map_or(std::ptr::null(), |text| text.as_ptr())
}

/// Frees the handle, and stops the scan unless its stream lives on. Its batches stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_release(scan: Option<Box<orcsieve_scan>>) {
    release(scan);
}
