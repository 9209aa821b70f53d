//! A scan as an Arrow C stream. Arrow's own exporter lets panics through and has no code for a cancel.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    mem::MaybeUninit,
    ptr,
    sync::{Arc, Mutex},
};

use orcsieve::{
    Error, ErrorKind, Result, Step,
    arrow::{
        array::{BooleanArray, RecordBatch},
        ffi::{FFI_ArrowArray, FFI_ArrowSchema},
        ffi_stream::FFI_ArrowArrayStream,
    },
};

use crate::{
    arguments::{Mutable, required, unshared},
    arrow::{export_batch, export_schema},
    callback::{Context, call_host},
    scan::{Running, drive, mask_of, orcsieve_scan},
    status::{ErrorOut, catching, give, message_of, orcsieve_status, release},
};

/// Sets `keep[row]`, which starts as 0, to 1 for each row of `probe` to keep. It is a callback (see
/// above), and runs on the thread that calls the stream's get_next. The probe and its schema are
/// borrowed for the call.
pub type orcsieve_mask_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        schema: *const FFI_ArrowSchema,
        probe: *const FFI_ArrowArray,
        keep: *mut u8,
        message: *mut *const c_char,
    ) -> c_int,
>;

/// A stream's private data.
struct Stream {
    running: Arc<Mutex<Running>>,
    mask: orcsieve_mask_callback,
    context: Context,
    /// The code and message of the first failure, which every later call repeats.
    failure: Option<(c_int, CString)>,
}

impl Stream {
    fn schema(&self) -> Result<FFI_ArrowSchema> {
        export_schema(&unshared(self.running.try_lock())?.scan.schema())
    }

    fn next(&self) -> Result<FFI_ArrowArray> {
        let scan = &mut unshared(self.running.try_lock())?.scan;
        loop {
            match scan.step()? {
                Step::Probe(probe) => scan.submit_mask(&self.ask_host(probe)?)?,
                Step::Batch(batch) => return Ok(export_batch(batch)),
                _ => return Ok(FFI_ArrowArray::empty()),
            }
        }
    }

    fn ask_host(&self, probe: RecordBatch) -> Result<BooleanArray> {
        let mask = required(self.mask, "mask")?;
        let mut keep = vec![0; probe.num_rows()];
        let (schema, probe) = (export_schema(&probe.schema())?, export_batch(probe));
        // SAFETY: `keep` has a byte for each row, and the callback keeps the header's rules.
        unsafe { call_host(|message| mask(self.context.0, &schema, &probe, keep.as_mut_ptr(), message)) }
            .map_err(|error| Error::from(error).at("the mask callback"))?;
        Ok(mask_of(&keep))
    }
}

fn errno_of(error: &Error) -> c_int {
    match error.kind() {
        ErrorKind::InvalidArgument => libc::EINVAL,
        ErrorKind::Corrupt => libc::EBADMSG,
        ErrorKind::Unsupported => libc::ENOSYS,
        ErrorKind::LimitExceeded => libc::ENOMEM,
        ErrorKind::Io => libc::EIO,
        ErrorKind::Cancelled => libc::ECANCELED,
        _ => libc::ENOTRECOVERABLE,
    }
}

/// # Safety
/// `stream` is null or came from [`orcsieve_scan_stream`], and no other call is using it.
unsafe fn private<'a>(stream: *mut FFI_ArrowArrayStream) -> Option<&'a mut Stream> {
    // SAFETY: the caller's promise. Releasing a stream sets its private data to null.
    unsafe { stream.as_ref()?.private_data.cast::<Stream>().as_mut() }
}

/// Runs the body of one of a stream's functions.
///
/// # Safety
/// As for [`private`], and `out` is null or writable.
unsafe fn answer<T>(stream: *mut FFI_ArrowArrayStream, out: *mut T, make: fn(&Stream) -> Result<T>) -> c_int {
    // SAFETY: the caller's promise.
    let (Some(stream), Some(out)) = (unsafe { (private(stream), out.cast::<MaybeUninit<T>>().as_mut()) })
    else {
        return libc::EINVAL;
    };
    if stream.failure.is_none() {
        let made = catching(|| make(stream)).map(|made| out.write(made));
        stream.failure = made.err().map(|error| (errno_of(&error), message_of(&error)));
    }
    stream.failure.as_ref().map_or(0, |(code, _)| *code)
}

unsafe extern "C" fn get_schema(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the rules of the Arrow C stream interface.
    unsafe { answer(stream, out, Stream::schema) }
}

unsafe extern "C" fn get_next(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowArray) -> c_int {
    // SAFETY: the rules of the Arrow C stream interface.
    unsafe { answer(stream, out, Stream::next) }
}

unsafe extern "C" fn get_last_error(stream: *mut FFI_ArrowArrayStream) -> *const c_char {
    // SAFETY: the rules of the Arrow C stream interface.
    let failure = unsafe { private(stream) }.and_then(|stream| stream.failure.as_ref());
    failure.map_or(ptr::null(), |(_, message)| message.as_ptr())
}

unsafe extern "C" fn release_stream(stream: *mut FFI_ArrowArrayStream) {
    // SAFETY: the rules of the Arrow C stream interface; the private data came from a box.
    unsafe {
        if let Some(state) = private(stream) {
            ((*stream).release, (*stream).private_data) = (None, ptr::null_mut());
            release(Box::from_raw(state));
        }
    }
}

/// Hands the scan's remaining rows to an Arrow stream, once. The handle then serves only to cancel, and
/// for schemas and metrics; it and the stream may be released in either order.
///
/// A scan with mask columns needs `mask`, whose `context` must last until the stream is released. For
/// any other scan `mask` must be NULL.
///
/// The stream's functions return errno values: EINVAL, EBADMSG (corrupt), ENOSYS (unsupported), ENOMEM
/// (limit exceeded), EIO (storage or a callback), ECANCELED, or ENOTRECOVERABLE (internal).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_stream(
    scan: Option<&Mutable<orcsieve_scan>>,
    mask: orcsieve_mask_callback,
    context: *mut c_void,
    out: Option<&mut MaybeUninit<FFI_ArrowArrayStream>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowArrayStream::empty(), error, || {
        let mut state = drive(scan)?;
        match (state.scan.probe_schema(), mask) {
            (Some(_), None) => return Err(Error::invalid("a scan with mask columns needs a mask callback")),
            (None, Some(_)) => return Err(Error::invalid("a mask callback needs a scan with mask columns")),
            _ => state.has_stream = true,
        }
        let running = required(scan, "scan")?.running.clone();
        let stream = Stream { running, mask, context: Context(context), failure: None };
        Ok(FFI_ArrowArrayStream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(get_last_error),
            release: Some(release_stream),
            private_data: Box::into_raw(Box::new(stream)).cast(),
        })
    })
}
