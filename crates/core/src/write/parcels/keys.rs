//! An engine's key columns as a sampler and a router take them.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, StringArray},
    compute::{cast, nullif},
    datatypes::{DataType, SchemaRef},
};

use crate::{Error, Result};

/// `columns` with the names and types of `key_schema`, whose first `partition_keys` name partitions.
pub fn as_keys(columns: &RecordBatch, key_schema: &SchemaRef, partition_keys: usize) -> Result<RecordBatch> {
    let mut keys = Vec::new();
    for (column, field) in columns.columns().iter().zip(key_schema.fields()) {
        keys.push(match field.data_type() {
            DataType::Utf8 => as_text(column, keys.len() < partition_keys)?,
            other => cast(column, other)?,
        });
    }
    let options = RecordBatchOptions::new().with_row_count(Some(columns.num_rows()));
    Ok(RecordBatch::try_new_with_options(key_schema.clone(), keys, &options)?)
}

/// Bytes that are not UTF-8 count as U+FFFD. In a partition's name, the empty string is null.
fn as_text(strings: &ArrayRef, names_partition: bool) -> Result<ArrayRef> {
    let bytes = strings.as_binary_opt::<i32>().ok_or_else(|| Error::invalid("a key is not a string"))?;
    let texts = StringArray::try_from_binary(bytes.clone())
        .unwrap_or_else(|_| bytes.iter().map(|text| text.map(String::from_utf8_lossy)).collect());
    if names_partition && texts.offsets().lengths().any(|length| length == 0) {
        return Ok(nullif(&texts, &BooleanArray::from_unary(&texts, str::is_empty))?);
    }
    Ok(Arc::new(texts))
}
