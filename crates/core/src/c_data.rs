//! Schemas and batches that a host lends through the Arrow C data interface.
//!
//! Not promised: it is public only for orcsieve's bindings.

use std::ptr;

use arrow::{
    array::{ArrayData, RecordBatch, RecordBatchOptions, StructArray},
    datatypes::{DataType, FieldRef, Fields, Schema, UnionMode},
    ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type},
};

use crate::{Error, Result};

/// The columns of a struct schema.
pub fn import_schema(schema: &FFI_ArrowSchema) -> Result<Schema> {
    if schema.release.is_none() {
        return Err(Error::invalid("`schema` has been released"));
    }
    match DataType::try_from(&without_binary_metadata(schema)?)? {
        DataType::Struct(fields) => Ok(Schema::new(fields)),
        other => Err(Error::invalid(format!("`schema` must be a struct of columns, not {other}"))),
    }
}

/// Metadata may hold any bytes, but Arrow's import refuses a schema where they are not UTF-8.
fn without_binary_metadata(schema: &FFI_ArrowSchema) -> Result<FFI_ArrowSchema> {
    let children = schema.children().map(without_binary_metadata).collect::<Result<_>>()?;
    let dictionary = schema.dictionary().map(without_binary_metadata).transpose()?;
    let mut copy = FFI_ArrowSchema::try_new(schema.format(), children, dictionary)?;
    copy.flags = schema.flags;
    Ok(copy.with_name(schema.name().unwrap_or(""))?.with_metadata(schema.metadata().unwrap_or_default())?)
}

/// A batch over the caller's buffers, which stay the caller's.
///
/// # Safety
/// `batch` holds what `schema` describes, and the result is dropped before the caller changes or frees them.
pub unsafe fn borrow_batch(schema: &FFI_ArrowSchema, batch: &FFI_ArrowArray) -> Result<RecordBatch> {
    let columns = import_schema(schema)?;
    if batch.is_released() {
        return Err(Error::invalid("`batch` has been released"));
    }
    check_shape(schema, batch)?;
    let view = FFI_ArrowArray { release: None, private_data: ptr::null_mut(), ..*batch };
    // SAFETY: the caller's promise. The view has no release function, so dropping it frees nothing.
    into_batch(&columns, unsafe { import_data(DataType::Struct(columns.fields.clone()), view) }?)
}

/// An array of any type, which releases `array` once nothing uses its buffers.
///
/// # Safety
/// `array` holds what `schema` describes, and neither has been released.
pub unsafe fn import_array(schema: &FFI_ArrowSchema, mut array: FFI_ArrowArray) -> Result<ArrayData> {
    let data_type = DataType::try_from(&without_binary_metadata(schema)?)?;
    check_shape(schema, &array)?;
    // SAFETY: the caller's promise, and the shape is checked.
    unsafe {
        hide_buffers_of_nulls(schema, &mut array);
        import_data(data_type, array)
    }
}

/// polars gives an array of the null type a buffer, for which Arrow's import refuses it.
///
/// # Safety
/// `array` is live, and has as many children as `schema`, at every depth.
unsafe fn hide_buffers_of_nulls(schema: &FFI_ArrowSchema, array: &mut FFI_ArrowArray) {
    if schema.format() == "n" {
        array.n_buffers = 0;
    }
    for (at, field) in schema.children().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { hide_buffers_of_nulls(field, &mut **array.children.add(at)) };
    }
}

/// # Safety
/// `array` holds values of `data_type`.
unsafe fn import_data(data_type: DataType, array: FFI_ArrowArray) -> Result<ArrayData> {
    // SAFETY: the caller's promise. What `window` gives is validated next.
    let data = unsafe {
        let data = from_ffi_and_data_type(array, data_type)?;
        window(&data, 0, data.len())?
    };
    data.validate()?;
    Ok(data)
}

/// The rows of `data`, which is a struct array of `columns`.
pub fn into_batch(columns: &Schema, data: ArrayData) -> Result<RecordBatch> {
    if data.null_count() > 0 {
        return Err(Error::invalid("`batch` has null rows; only its columns may have nulls"));
    }
    // Flags are optional, so a column without the nullable one may still have nulls.
    let nullable = |field: &FieldRef| field.as_ref().clone().with_nullable(true);
    let columns = Schema::new(columns.fields.iter().map(nullable).collect::<Fields>());
    let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
    Ok(RecordBatch::try_new_with_options(columns.into(), StructArray::from(data).into_parts().1, &options)?)
}

/// `rows` rows of `data` from `first_row`, with each parent's offset moved down into its children.
/// Arrow's own slicing applies an offset twice to a struct inside another array, and its validation
/// refuses an empty slice of strings.
///
/// # Safety
/// The result is as valid as `data`, and must be validated before it is used.
unsafe fn window(data: &ArrayData, first_row: usize, rows: usize) -> Result<ArrayData> {
    let (end, length) = (first_row.saturating_add(rows), data.len());
    if end > length {
        return Err(Error::invalid(format!("`batch` needs {end} rows of a child of length {length}")));
    }
    if rows == 0 {
        return Ok(ArrayData::new_empty(data.data_type()));
    }
    let offset = data.offset() + first_row;
    let child_rows_per_row = match data.data_type() {
        DataType::Struct(_) | DataType::Union(_, UnionMode::Sparse) => Some(1),
        DataType::FixedSizeList(_, size) => usize::try_from(*size).ok(),
        _ => None,
    };
    let builder = ArrayData::builder(data.data_type().clone()).len(rows);
    let builder = match child_rows_per_row {
        // Of these only a union has a buffer, with a byte for each row.
        Some(_) => builder.buffers(data.buffers().iter().map(|tags| tags.slice(offset)).collect()),
        None => builder.buffers(data.buffers().to_vec()).offset(offset),
    };
    let nulls = data.nulls().map(|nulls| nulls.slice(first_row, rows));
    // SAFETY: the caller's promise.
    unsafe {
        let children = data.child_data().iter().map(|child| match child_rows_per_row {
            Some(each) => window(child, offset.saturating_mul(each), rows.saturating_mul(each)),
            None => window(child, 0, child.len()),
        });
        Ok(builder.nulls(nulls).child_data(children.collect::<Result<_>>()?).build_unchecked())
    }
}

/// Refuses an array of another schema where that shows, and where Arrow's import would panic.
fn check_shape(schema: &FFI_ArrowSchema, array: &FFI_ArrowArray) -> Result<()> {
    let (expected, found) = (schema.n_children, array.n_children);
    if expected != found {
        return Err(Error::invalid(format!(
            "`batch` has {found} child arrays where `schema` has {expected}"
        )));
    }
    if array.length < 0 || array.offset < 0 {
        return Err(Error::invalid("`batch` has a negative length or offset"));
    }
    schema.children().enumerate().try_for_each(|(at, field)| check_shape(field, array.child(at)))
}
