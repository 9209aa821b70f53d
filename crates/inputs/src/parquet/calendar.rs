//! Spark's older files count days before October 1582 in the Julian calendar. Such a date keeps its
//! year, month and day here, as it does in Spark.

use std::slice;

use orcsieve::{
    Calendar, Result,
    arrow::{
        array::{Array, ArrayData, AsArray, RecordBatch, StructArray, make_array},
        compute::cast,
        datatypes::{DataType, Int64Type, TimeUnit},
    },
};
use parquet::{
    arrow::ProjectionMask,
    basic::{LogicalType, Type},
    file::metadata::FileMetaData,
    schema::types::ColumnDescriptor,
};

/// For each leaf column that `mask` takes, whether its dates and times are in the hybrid calendar.
pub fn hybrid_leaves(metadata: &FileMetaData, mask: &ProjectionMask) -> Vec<bool> {
    let entry = |key: &str| metadata.key_value_metadata()?.iter().find(|entry| entry.key == key);
    let spark_version = entry("org.apache.spark.version").and_then(|entry| entry.value.as_deref());
    let mut leaves = Vec::new();
    for (position, leaf) in metadata.schema_descr().columns().iter().enumerate() {
        let (proleptic_from, legacy_key) = match leaf.physical_type() {
            Type::INT96 => ("3.1.0", "org.apache.spark.legacyINT96"),
            _ => ("3.0.0", "org.apache.spark.legacyDateTime"),
        };
        // Spark compares versions as text too, and never rebases its timestamp without a zone.
        let is_legacy =
            spark_version.is_some_and(|version| version < proleptic_from || entry(legacy_key).is_some());
        let is_local_time = leaf.physical_type() == Type::INT64 && !is_instant(leaf);
        if mask.leaf_included(position) {
            leaves.push(is_legacy && !is_local_time);
        }
    }
    leaves
}

fn is_instant(leaf: &ColumnDescriptor) -> bool {
    match leaf.logical_type_ref() {
        Some(LogicalType::Timestamp(timestamp)) => timestamp.is_adjusted_to_u_t_c,
        _ => true,
    }
}

/// `batch` with its `hybrid_leaves` in the proleptic Gregorian calendar.
pub fn to_proleptic(batch: RecordBatch, hybrid_leaves: &[bool]) -> Result<RecordBatch> {
    if !hybrid_leaves.contains(&true) {
        return Ok(batch);
    }
    let rows = shift_leaves(StructArray::from(batch).into_data(), &mut hybrid_leaves.iter())?;
    Ok(StructArray::from(rows).into())
}

fn shift_leaves(data: ArrayData, is_hybrid: &mut slice::Iter<bool>) -> Result<ArrayData> {
    if data.child_data().is_empty() {
        return if is_hybrid.next() == Some(&true) { shift(data) } else { Ok(data) };
    }
    let children = data.child_data().iter().map(|child| shift_leaves(child.clone(), is_hybrid));
    let children = children.collect::<Result<_>>()?;
    Ok(data.into_builder().child_data(children).build()?)
}

fn shift(data: ArrayData) -> Result<ArrayData> {
    let units_a_day: i64 = match data.data_type() {
        DataType::Date32 => 1,
        DataType::Timestamp(TimeUnit::Millisecond, _) => 86_400_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 86_400_000_000,
        // Nanoseconds do not reach back so far.
        _ => return Ok(data),
    };
    let values = make_array(data);
    let shifted =
        cast(&values, &DataType::Int64)?.as_primitive::<Int64Type>().unary::<_, Int64Type>(|value| {
            value.saturating_add(Calendar::Hybrid.shift_days(value.div_euclid(units_a_day)) * units_a_day)
        });
    Ok(cast(&shifted, values.data_type())?.to_data())
}
