//! The types of the partition columns, as a write job records them in each file's user metadata. A
//! folder's name cannot tell the string `10001` from the number, or a decimal from a double.
//!
//! The value is a schema in ORC's notation, such as ``struct<`zip`:string,`price`:decimal(5,2)>``.

use arrow::datatypes::{DataType, Fields, Schema, TimeUnit};

use crate::{
    orc::format::{Tail, proto::UserMetadataItem},
    parse_schema,
    schema::common_type,
};

const KEY: &str = "orcsieve.partition.columns";

/// `stored` with the metadata that makes the writer record `partition_columns`.
pub(crate) fn with_record(mut stored: Schema, partition_columns: &Fields) -> Schema {
    let mut columns = Vec::new();
    for field in partition_columns {
        let name = field.name().replace('`', "``");
        columns.extend(type_text(field.data_type()).map(|text| format!("`{name}`:{text}")));
    }
    if !columns.is_empty() {
        stored.metadata.insert(KEY.to_owned(), format!("struct<{}>", columns.join(",")));
    }
    stored
}

fn type_text(data_type: &DataType) -> Option<String> {
    let name = match data_type {
        DataType::Boolean => "boolean",
        DataType::Int8 => "tinyint",
        DataType::Int16 => "smallint",
        DataType::Int32 => "int",
        DataType::Int64 => "bigint",
        DataType::Float32 => "float",
        DataType::Float64 => "double",
        DataType::Utf8 => "string",
        DataType::Binary => "binary",
        DataType::Date32 => "date",
        DataType::Timestamp(_, None) => "timestamp",
        DataType::Timestamp(_, Some(_)) => "timestamp with local time zone",
        DataType::Decimal128(precision, scale) => return Some(format!("decimal({precision},{scale})")),
        _ => return None,
    };
    Some(name.to_owned())
}

/// The record among a file's user metadata.
pub(crate) fn item_in(tail: &Tail) -> Option<&UserMetadataItem> {
    tail.user_metadata.iter().find(|item| item.name() == KEY)
}

/// The partition columns that a file records; none if another program wrote it.
pub(crate) fn columns_in(tail: &Tail) -> Fields {
    let text = item_in(tail).and_then(|item| str::from_utf8(item.value.as_deref()?).ok());
    text.and_then(|text| parse_schema(text).ok()).map(|schema| schema.fields().clone()).unwrap_or_default()
}

/// The types to try, in order, for a column that files record as `recorded`.
pub(crate) fn types_to_try(recorded: &[&DataType]) -> Vec<DataType> {
    let Some((first, others)) = recorded.split_first() else { return Vec::new() };
    let common = others.iter().try_fold(DataType::clone(first), |common, other| common_type(&common, other));
    match common {
        // Microseconds reach every year, and nanoseconds every digit.
        Some(DataType::Timestamp(_, zone)) => vec![
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
            DataType::Timestamp(TimeUnit::Nanosecond, zone),
        ],
        Some(common) => vec![common],
        None if recorded.contains(&&DataType::Utf8) => vec![DataType::Utf8],
        None => Vec::new(),
    }
}
