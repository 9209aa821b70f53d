//! Core's errors as the exceptions of `orcsieve/errors.py`.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

use orcsieve::{Error, ErrorKind, arrow::error::ArrowError};
use pyo3::prelude::*;

pub type Outcome<T> = Result<T, Failure>;

/// Why a call failed. It can be made without the GIL.
pub enum Failure {
    Ours(Error),
    /// The caller's function or a signal's handler raised this.
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Ours(error.into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Ours(error.into())
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Ours(error) => Python::attach(|py| exception(py, &error).unwrap_or_else(|other| other)),
            Failure::Python(error) => error,
        }
    }
}

fn exception(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let class = match (error.kind(), error.io_error().map(io::Error::kind)) {
        (ErrorKind::Corrupt, _) => "CorruptError",
        (ErrorKind::Unsupported, _) => "UnsupportedError",
        (ErrorKind::InvalidArgument, _) => "InvalidArgumentError",
        (ErrorKind::LimitExceeded, _) => "LimitExceededError",
        (ErrorKind::Io, Some(io::ErrorKind::NotFound)) => "NotFoundError",
        (ErrorKind::Io, _) => "StorageError",
        _ => "InternalError",
    };
    let exception = py.import("orcsieve.errors")?.call_method1(class, (error.to_string(),))?;
    let place = error.place();
    exception.setattr("file", &place.file)?;
    exception.setattr("stripe", place.stripe)?;
    exception.setattr("column", &place.column)?;
    Ok(PyErr::from_value(exception))
}

/// Runs `work`, and makes an error of a panic in it.
pub fn catching<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic).into()))
}
