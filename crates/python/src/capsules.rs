//! The Arrow PyCapsule interface, in both directions.

use std::{
    ffi::{CStr, c_int},
    io, ptr,
};

use orcsieve::{
    Error, Result,
    arrow::{
        array::{Array, ArrayData, ArrayRef, RecordBatch, RecordBatchReader, make_array, new_empty_array},
        compute::concat,
        datatypes::{DataType, Schema},
        ffi::{FFI_ArrowArray, FFI_ArrowSchema},
        ffi_stream::FFI_ArrowArrayStream,
    },
    c_data,
};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyCapsule};

use crate::error::{Outcome, catching};

pub type Capsule<'py> = Bound<'py, PyCapsule>;

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

// A consumer moves the value out of its capsule and leaves a released one, which drops as nothing.
pub fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> Outcome<Capsule<'py>> {
    Ok(PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema)?, SCHEMA)?)
}

pub fn export_array<'py>(py: Python<'py>, array: &dyn Array) -> Outcome<(Capsule<'py>, Capsule<'py>)> {
    let schema = PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(array.data_type())?, SCHEMA)?;
    Ok((schema, PyCapsule::new_with_value(py, FFI_ArrowArray::new(&array.to_data()), ARRAY)?))
}

pub fn export_stream(
    py: Python<'_>,
    reader: impl RecordBatchReader + Send + 'static,
) -> Outcome<Capsule<'_>> {
    Ok(PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)?)
}

/// Moves the value out of a capsule, and leaves `released` in its place.
///
/// # Safety
/// A capsule called `name` holds a `T`.
unsafe fn take<T>(capsule: &Capsule<'_>, name: &CStr, released: T) -> PyResult<T> {
    let value = capsule.pointer_checked(Some(name))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { ptr::replace(value.cast().as_ptr(), released) })
}

/// Whether [`Import::new`] takes `object`.
pub fn is_arrow(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.hasattr("__arrow_c_stream__")? || object.hasattr("__arrow_c_array__")?)
}

/// The arrays of a Python object that is an Arrow stream, or one Arrow array.
pub struct Import {
    schema: FFI_ArrowSchema,
    arrays: Arrays,
}

enum Arrays {
    One(FFI_ArrowArray),
    Stream(FFI_ArrowArrayStream),
}

impl Import {
    pub fn new(object: &Bound<'_, PyAny>) -> Outcome<Self> {
        if !is_arrow(object)? {
            let kind = object.get_type().name()?;
            let cause = format!("expected Arrow data, such as a pyarrow table or a polars frame, not {kind}");
            return Err(PyTypeError::new_err(cause).into());
        }
        if !object.hasattr("__arrow_c_stream__")? {
            let (schema, array) =
                object.call_method0("__arrow_c_array__")?.extract::<(Capsule, Capsule)>()?;
            // SAFETY: the interface gives each name to one type.
            let (schema, array) = unsafe {
                (
                    take(&schema, SCHEMA, FFI_ArrowSchema::empty())?,
                    take(&array, ARRAY, FFI_ArrowArray::empty())?,
                )
            };
            if schema.release.is_none() || array.is_released() {
                return Err(Error::invalid("the Arrow array has been taken already").into());
            }
            return Ok(Self { schema, arrays: Arrays::One(array) });
        }
        let capsule = object.call_method0("__arrow_c_stream__")?.cast_into().map_err(PyErr::from)?;
        // SAFETY: the interface gives each name to one type.
        let mut stream = unsafe { take(&capsule, STREAM, FFI_ArrowArrayStream::empty()) }?;
        let mut schema = FFI_ArrowSchema::empty();
        object.py().detach(|| call(stream.get_schema, &mut stream, &mut schema))?;
        Ok(Self { schema, arrays: Arrays::Stream(stream) })
    }

    /// The columns, if the arrays are batches of rows.
    pub fn schema(&self) -> Result<Schema> {
        if self.schema.format() != "+s" {
            return Err(Error::invalid("expected a table of columns, not a single column"));
        }
        c_data::import_schema(&self.schema)
    }

    /// The next array as rows of `schema`. The producer, whose threads may need the GIL, runs without it.
    pub fn next_batch(&mut self, py: Python<'_>, schema: &Schema) -> Outcome<Option<RecordBatch>> {
        let next = || self.next()?.map(|data| c_data::into_batch(schema, data)).transpose();
        let batch = py.detach(|| catching(next));
        // A producer that was interrupted may fail for that, and the signal is then the better cause.
        py.check_signals()?;
        Ok(batch?)
    }

    /// All the arrays as one.
    pub fn into_array(mut self, py: Python<'_>) -> Result<ArrayRef> {
        py.detach(move || {
            catching(|| {
                let mut arrays = Vec::new();
                while let Some(data) = self.next()? {
                    arrays.push(make_array(data));
                }
                if arrays.is_empty() {
                    return Ok(new_empty_array(&DataType::try_from(&self.schema)?));
                }
                Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
            })
        })
    }

    fn next(&mut self) -> Result<Option<ArrayData>> {
        let mut array = FFI_ArrowArray::empty();
        match &mut self.arrays {
            Arrays::One(only) => std::mem::swap(only, &mut array),
            Arrays::Stream(stream) => call(stream.get_next, stream, &mut array)?,
        }
        // SAFETY: the interface promises that the array is of this schema.
        (!array.is_released()).then(|| unsafe { c_data::import_array(&self.schema, array) }).transpose()
    }
}

type StreamFunction<T> = unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int;

fn call<T>(
    function: Option<StreamFunction<T>>,
    stream: &mut FFI_ArrowArrayStream,
    out: &mut T,
) -> Result<()> {
    let (Some(function), Some(get_last_error), Some(_)) = (function, stream.get_last_error, stream.release)
    else {
        return Err(Error::invalid("the Arrow stream has been taken already"));
    };
    // SAFETY: the stream is live, and its message is null or text that lasts until the next call.
    let cause = unsafe {
        let code = function(stream, out);
        if code == 0 {
            return Ok(());
        }
        match get_last_error(stream) {
            message if message.is_null() => io::Error::from_raw_os_error(code).to_string(),
            message => CStr::from_ptr(message).to_string_lossy().into_owned(),
        }
    };
    Err(Error::from(io::Error::other(cause)).at("reading the Arrow stream"))
}
