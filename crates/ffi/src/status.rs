//! Status codes, error messages, and the guard that every export runs in.

use std::{
    ffi::{CString, c_char},
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use orcsieve::{Error, ErrorKind, Result};

use crate::arguments::required;

/// ORCSIEVE_OK or an ORCSIEVE_ERROR_ code. Later releases may add codes, and never reuse one.
pub type orcsieve_status = i32;

/// The call succeeded.
pub const ORCSIEVE_OK: orcsieve_status = 0;
/// A null pointer, a call out of order, or a wrong name, type or value.
pub const ORCSIEVE_ERROR_INVALID_ARGUMENT: orcsieve_status = 1;
/// A file, summary or plan is damaged.
pub const ORCSIEVE_ERROR_CORRUPT: orcsieve_status = 2;
/// The input is well formed, but needs a feature or a format version that this library lacks.
pub const ORCSIEVE_ERROR_UNSUPPORTED: orcsieve_status = 3;
/// The work is past a limit, such as the scan's memory cap.
pub const ORCSIEVE_ERROR_LIMIT_EXCEEDED: orcsieve_status = 4;
/// Storage or the read callback failed.
pub const ORCSIEVE_ERROR_IO: orcsieve_status = 5;
/// The scan was cancelled.
pub const ORCSIEVE_ERROR_CANCELLED: orcsieve_status = 6;
/// A fault in the library. Release the handles that the call was given.
pub const ORCSIEVE_ERROR_INTERNAL: orcsieve_status = 7;

/// Why a call failed. Shareable.
pub struct orcsieve_error {
    message: CString,
    file: Option<CString>,
    stripe: Option<usize>,
    column: Option<CString>,
}

impl orcsieve_error {
    fn new(error: &Error) -> Self {
        let place = error.place();
        let (file, column) = (place.file.as_deref().map(escaped), place.column.as_deref().map(escaped));
        Self { message: message_of(error), file, stripe: place.stripe, column }
    }
}

/// Where the caller wants the error, if anywhere. The header spells it `orcsieve_error **`.
pub type ErrorOut<'a> = Option<&'a mut MaybeUninit<*mut orcsieve_error>>;

/// One line of UTF-8 that names the cause, borrowed until `error` is released. Empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_error_message(error: Option<&orcsieve_error>) -> *const c_char {
    error.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// The path of the file in which the error arose, borrowed like the message; NULL if that is not known.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_error_file(error: Option<&orcsieve_error>) -> *const c_char {
    error.and_then(|error| error.file.as_ref()).map_or(ptr::null(), |file| file.as_ptr())
}

/// The number of the stripe in which the error arose, from 0; -1 if that is not known.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_error_stripe(error: Option<&orcsieve_error>) -> i64 {
    error.and_then(|error| error.stripe?.try_into().ok()).unwrap_or(-1)
}

/// The name of the column in which the error arose, borrowed like the message; NULL if that is not known.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_error_column(error: Option<&orcsieve_error>) -> *const c_char {
    error.and_then(|error| error.column.as_ref()).map_or(ptr::null(), |column| column.as_ptr())
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_error_release(error: Option<Box<orcsieve_error>>) {
    release(error);
}

fn status_of(error: &Error) -> orcsieve_status {
    match error.kind() {
        ErrorKind::InvalidArgument => ORCSIEVE_ERROR_INVALID_ARGUMENT,
        ErrorKind::Corrupt => ORCSIEVE_ERROR_CORRUPT,
        ErrorKind::Unsupported => ORCSIEVE_ERROR_UNSUPPORTED,
        ErrorKind::LimitExceeded => ORCSIEVE_ERROR_LIMIT_EXCEEDED,
        ErrorKind::Io => ORCSIEVE_ERROR_IO,
        ErrorKind::Cancelled => ORCSIEVE_ERROR_CANCELLED,
        _ => ORCSIEVE_ERROR_INTERNAL,
    }
}

pub(crate) fn message_of(error: &Error) -> CString {
    escaped(&error.to_string())
}

/// Names from a file may hold NULs, which would cut a C string short.
fn escaped(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs `work`, with a panic as an error.
pub(crate) fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}

/// Runs the body of an export.
pub(crate) fn guard(error: ErrorOut<'_>, work: impl FnOnce() -> Result<()>) -> orcsieve_status {
    let failure = catching(work).err();
    if let Some(error) = error {
        let handle = |failure| Box::into_raw(Box::new(orcsieve_error::new(failure)));
        error.write(failure.as_ref().map_or(ptr::null_mut(), handle));
    }
    failure.as_ref().map_or(ORCSIEVE_OK, status_of)
}

/// Runs the body of an export with a result, for which `out` gets `empty` if it fails.
pub(crate) fn give<T>(
    out: Option<&mut MaybeUninit<T>>,
    empty: T,
    error: ErrorOut<'_>,
    make: impl FnOnce() -> Result<T>,
) -> orcsieve_status {
    guard(error, || {
        let out = required(out, "out")?.write(empty);
        *out = make()?;
        Ok(())
    })
}

/// Runs the body of an export that makes a handle.
pub(crate) fn give_handle<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    error: ErrorOut<'_>,
    make: impl FnOnce() -> Result<T>,
) -> orcsieve_status {
    give(out, ptr::null_mut(), error, || Ok(Box::into_raw(Box::new(make()?))))
}

/// Runs the body of a release function, which has no way to report a panic.
pub(crate) fn release<T>(owned: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(owned)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(work: impl FnOnce() -> Result<()>) -> (orcsieve_status, String) {
        let mut error = MaybeUninit::uninit();
        let status = guard(Some(&mut error), work);
        // SAFETY: the guard wrote a boxed error, as `work` fails.
        let error = unsafe { Box::from_raw(error.assume_init()) };
        (status, error.message.into_string().unwrap())
    }

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(outcome(|| panic!("lost")), (ORCSIEVE_ERROR_INTERNAL, "internal error: lost".into()));
    }

    #[test]
    fn a_nul_does_not_cut_the_message() {
        let expected = (ORCSIEVE_ERROR_INVALID_ARGUMENT, "a\\0b".into());
        assert_eq!(outcome(|| Err(Error::invalid("a\0b"))), expected);
    }
}
