//! Schemas and batches, to and from the Arrow C data interface.

use orcsieve::{
    Result,
    arrow::{
        array::{Array, RecordBatch, StructArray},
        datatypes::Schema,
        ffi::{FFI_ArrowArray, FFI_ArrowSchema},
    },
    c_data,
};

use crate::arguments::required;

pub(crate) fn export_schema(schema: &Schema) -> Result<FFI_ArrowSchema> {
    Ok(schema.try_into()?)
}

/// The batch as a struct array that shares its buffers.
pub(crate) fn export_batch(batch: RecordBatch) -> FFI_ArrowArray {
    FFI_ArrowArray::new(&StructArray::from(batch).into_data())
}

pub(crate) fn import_schema(schema: Option<&FFI_ArrowSchema>) -> Result<Schema> {
    c_data::import_schema(required(schema, "schema")?)
}

/// A batch over the caller's buffers, which stay the caller's.
///
/// # Safety
/// `batch` holds what `schema` describes, and the result is dropped before the export returns.
pub(crate) unsafe fn borrow_batch(
    schema: Option<&FFI_ArrowSchema>,
    batch: Option<&FFI_ArrowArray>,
) -> Result<RecordBatch> {
    // SAFETY: the caller's promise.
    unsafe { c_data::borrow_batch(required(schema, "schema")?, required(batch, "batch")?) }
}
