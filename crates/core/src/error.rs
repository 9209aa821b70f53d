//! The one error type of the library.

use std::{fmt, io};

use arrow::error::ArrowError;

use crate::SqlType;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Stored bytes break their format.
    Corrupt,
    /// The input is well formed but uses something that this library does not support.
    Unsupported,
    /// The caller asked for something that makes no sense, or made a call out of order.
    InvalidArgument,
    /// The input is past a stated limit.
    LimitExceeded,
    /// Storage failed. [`std::error::Error::source`] has the original error.
    Io,
    /// The caller cancelled the work.
    Cancelled,
    /// A fault in this library.
    Internal,
}

/// An error with a kind and a one-line message that names the cause and, when known, the place.
#[derive(Debug)]
pub struct Error(Box<Details>);

/// Where in a table an error arose, as far as that is known. The message says the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path or URL.
    pub file: Option<String>,
    /// The number of the stripe in its file, from 0.
    pub stripe: Option<usize>,
    /// The column's name; `a.b` for a nested one.
    pub column: Option<String>,
}

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Place,
    source: Option<io::Error>,
}

impl Error {
    /// An error of the given kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), place: Place::default(), source: None }))
    }

    /// An [`ErrorKind::InvalidArgument`] error.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn corrupt(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    pub(crate) fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn limit(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::LimitExceeded, message)
    }

    /// The [`ErrorKind::Internal`] error for a panic that `std::panic::catch_unwind` caught.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::new(ErrorKind::Internal, format!("internal error: {}", text.unwrap_or("unknown panic")))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file, stripe and column in which it arose.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// The same error with `path` as the file of its [place](Self::place). The message names the file once.
    #[must_use]
    pub fn in_file(mut self, path: &str) -> Self {
        self.0.place.file = Some(path.to_owned());
        if self.0.message.starts_with(&format!("{path}: ")) { self } else { self.at(path) }
    }

    pub(crate) fn in_stripe(mut self, number: usize) -> Self {
        self.0.place.stripe = Some(number);
        self.at(format_args!("stripe {number}"))
    }

    /// A column that the error names already lies inside this one.
    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.0.place.column = Some(match &self.0.place.column {
            Some(inner) => format!("{name}.{inner}"),
            None => name.to_owned(),
        });
        self.at(format_args!("column `{name}`"))
    }

    /// The same error with `place`, such as a flag or a step of the work, in front of its message.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// An error of the same kind, message and place, for one that is kept and reported again.
    pub(crate) fn duplicate(&self) -> Self {
        let Details { kind, message, place, source } = &*self.0;
        let source = source.as_ref().map(|source| io::Error::new(source.kind(), source.to_string()));
        Self(Box::new(Details { kind: *kind, message: message.clone(), place: place.clone(), source }))
    }

    /// The storage error behind an [`ErrorKind::Io`] error.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.source.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_ref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    fn from(source: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, &source);
        error.0.source = Some(source);
        error
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, source) => source.into(),
            ArrowError::ExternalError(source) => source.downcast().map_or_else(Self::invalid, |ours| *ours),
            ArrowError::OffsetOverflowError(_) => Self::limit(error),
            _ => Self::invalid(SqlType::in_message(&error.to_string())),
        }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        ArrowError::ExternalError(Box::new(error))
    }
}
