//! The one guard around every native method, which turns errors and panics into exceptions.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

use jni::{Env, EnvUnowned, errors::JniError, objects::JClass};
use orcsieve::{Error, ErrorKind, arrow::error::ArrowError};

use crate::{host, wire::Writer};

/// Core's error, under a name that JNI's can convert to.
pub struct Fault(pub Error);

pub type Result<T> = std::result::Result<T, Fault>;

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

impl From<ArrowError> for Fault {
    fn from(error: ArrowError) -> Self {
        Self(error.into())
    }
}

impl From<jni::errors::Error> for Fault {
    fn from(error: jni::errors::Error) -> Self {
        match error {
            jni::errors::Error::JniCall(JniError::NoMemory) => {
                Self(io::Error::from(io::ErrorKind::OutOfMemory).into())
            }
            _ => internal(format!("JNI: {error}")),
        }
    }
}

/// The Java classes and this library disagree.
pub fn internal(message: impl std::fmt::Display) -> Fault {
    Fault(Error::new(ErrorKind::Internal, format!("internal error: {message}")))
}

pub fn invalid(message: impl std::fmt::Display) -> Fault {
    Fault(Error::invalid(message))
}

/// Runs `work`. After a failure Java ignores the value, and an exception that is already pending,
/// such as that of a storage, stays as it is.
pub fn guard<'local, T: Default>(
    mut unowned: EnvUnowned<'local>,
    class: &JClass<'local>,
    work: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    let mut value = T::default();
    let _ = unowned.with_env(|env| {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(env)));
        match outcome.unwrap_or_else(|payload| Err(Fault(Error::from_panic(&*payload)))) {
            Ok(result) => value = result,
            Err(Fault(error)) => {
                if !env.exception_check() && io_kind(&error) != Some(io::ErrorKind::OutOfMemory) {
                    // It gives an error whether it has thrown or has had no room to.
                    let _ = host::throw(env, class, &describe(&error));
                }
                host::throw_out_of_memory_unless_pending(env);
            }
        }
        Ok::<_, Fault>(())
    });
    value
}

/// The message for `Native.failure`. Each part of the place is a list of none or one.
fn describe(error: &Error) -> Writer {
    let (place, mut message) = (error.place(), Writer::default());
    message
        .text(kind_name(error))
        .text(&error.to_string())
        .list(place.file.as_slice(), |to, file| to.text(file))
        .list(place.stripe.as_slice(), |to, stripe| to.number(*stripe as u64))
        .list(place.column.as_slice(), |to, column| to.text(column));
    message
}

fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    error.io_error().map(io::Error::kind)
}

fn kind_name(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::Corrupt => "CORRUPT",
        ErrorKind::Unsupported => "UNSUPPORTED",
        ErrorKind::InvalidArgument => "INVALID_ARGUMENT",
        ErrorKind::LimitExceeded => "LIMIT_EXCEEDED",
        ErrorKind::Cancelled => "CANCELLED",
        ErrorKind::Io if io_kind(error) == Some(io::ErrorKind::NotFound) => "NOT_FOUND",
        ErrorKind::Io => "IO",
        _ => "INTERNAL",
    }
}

/// Exports each function as the method of `io.orcsieve.Native` with its name, inside [`guard`].
macro_rules! natives {
    ($(fn $name:ident($env:tt, $class:tt $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_io_orcsieve_Native_", stringify!($name)))]
        extern "system" fn $name<'local>(
            unowned: jni::EnvUnowned<'local>,
            class: jni::objects::JClass<'local>,
            $($argument: $type),*
        ) -> $result {
            $crate::guard::guard(unowned, &class, |$env| {
                let $class = &class;
                $body
            })
        }
    )*};
}
pub(crate) use natives;
