//! The errors of DataFusion and Arrow, as one line of [`orcsieve::Error`].

use std::fmt::Display;

use datafusion_common::DataFusionError;
use orcsieve::{Error, SqlType, arrow::error::ArrowError};

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// An [`Error`] that `?` can make from a DataFusion error, and carry through DataFusion unchanged.
#[derive(Debug)]
pub(crate) struct Fault(Error);

impl Fault {
    /// The same error with `place` in front of its message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self(self.0.at(place))
    }
}

/// An `InvalidArgument` error. Line breaks, which quoted SQL can hold, become spaces.
pub(crate) fn invalid(message: impl Display) -> Fault {
    Fault(Error::invalid(message.to_string().replace(['\r', '\n'], " ")))
}

/// The cause in a library's message, without its lists of candidates and its advice to report a bug.
fn cause(message: &str) -> Fault {
    let line = message.lines().next().unwrap_or_default();
    let ends = [" You might need to add", " No function matches the given"];
    let end = ends.iter().filter_map(|end| line.find(end)).min().unwrap_or(line.len());
    let noise = ["Error during planning: ", "Execution error: ", "Internal error: "];
    let line = noise.iter().fold(line[..end].to_owned(), |line, noise| line.replace(noise, ""));
    invalid(SqlType::in_message(line.trim_end_matches(['.', ' '])))
}

impl From<DataFusionError> for Fault {
    fn from(error: DataFusionError) -> Self {
        match error {
            DataFusionError::External(source) => source.downcast().map_or_else(invalid, |ours| Self(*ours)),
            DataFusionError::ArrowError(source, _) => (*source).into(),
            DataFusionError::Context(_, source) | DataFusionError::Diagnostic(_, source) => (*source).into(),
            _ => cause(&error.message()),
        }
    }
}

impl From<ArrowError> for Fault {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::DivideByZero => invalid("division by zero"),
            ArrowError::CastError(message)
            | ArrowError::ComputeError(message)
            | ArrowError::InvalidArgumentError(message)
            | ArrowError::ParseError(message) => cause(&message),
            _ => Self(error.into()),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}

impl From<Fault> for DataFusionError {
    fn from(fault: Fault) -> Self {
        Self::External(Box::new(fault.0))
    }
}
