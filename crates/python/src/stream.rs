//! A scan as an Arrow stream, which another library calls on any thread, with the GIL or without.

use std::io;

use orcsieve::arrow::{
    array::{RecordBatch, RecordBatchReader},
    datatypes::SchemaRef,
    error::ArrowError,
};
use pyo3::{ffi, prelude::*};

use crate::{cursor::Reader, error::Failure, waiting::is_python_thread};

pub struct Stream(pub Reader);

/// Holds the GIL, on a thread that Python knows.
///
/// PyO3 takes the GIL to be held for as long as a call of ours is on the thread's stack. But that call may have
/// gone into a library that let go of the GIL and now reads a stream, as in writing a DuckDB query of a scan.
struct Gil(ffi::PyGILState_STATE);

impl Gil {
    fn hold() -> Option<Self> {
        // SAFETY: Python is running, as it knows this thread.
        is_python_thread().then(|| Self(unsafe { ffi::PyGILState_Ensure() }))
    }
}

impl Drop for Gil {
    fn drop(&mut self) {
        // SAFETY: it undoes `hold`, on the same thread.
        unsafe { ffi::PyGILState_Release(self.0) };
    }
}

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let gil = Gil::hold();
        self.0.read(gil.is_none()).map_err(as_text).transpose()
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(filter) = self.0.filter.take() {
            let _gil = Gil::hold();
            drop(filter);
        }
    }
}

/// A stream's errors are only text.
fn as_text(failure: Failure) -> ArrowError {
    let text = match failure {
        Failure::Ours(error) => error.to_string(),
        Failure::Python(error) => Python::try_attach(|_| error.to_string()).unwrap_or_default(),
    };
    // Arrow's exporter panics at a zero byte.
    ArrowError::IoError(text.replace('\0', "\\0"), io::ErrorKind::Other.into())
}
