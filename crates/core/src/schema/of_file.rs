//! The Arrow schema of an ORC type tree.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use prost::Message;

use super::{ORC_TYPE_KEY, list_of, map_of, union_of};
use crate::orc::format::{
    ATTRIBUTE_PREFIX, Tail,
    proto::{ColumnStatistics, TypeKind},
};

/// The name of the one column of a file whose root is no struct.
const ROOT_NAME: &str = "value";

/// Hive's own type for a decimal that declares no precision.
const UNDECLARED_DECIMAL: DataType = DataType::Decimal128(38, 18);

/// The milliseconds that nanoseconds can hold, less two days for time zones.
const MAX_NANOSECOND_MILLIS: u64 = i64::MAX.unsigned_abs() / 1_000_000 - 2 * 86_400_000;

/// The names and ids of the top-level columns.
pub(crate) fn top_columns(tail: &Tail) -> Vec<(&str, usize)> {
    match tail.columns.first() {
        None => Vec::new(),
        Some(root) if root.kind == TypeKind::Struct => {
            root.names.iter().map(String::as_str).zip(root.children.iter().copied()).collect()
        }
        Some(_) => vec![(ROOT_NAME, 0)],
    }
}

pub(crate) fn file_schema(tail: &Tail) -> Schema {
    Schema::new(
        top_columns(tail).into_iter().map(|(name, id)| field(tail, id).with_name(name)).collect::<Vec<_>>(),
    )
}

fn field(tail: &Tail, id: usize) -> Field {
    let column = &tail.columns[id];
    let child = |at: usize| field(tail, column.children[at]);
    let data_type = match column.kind {
        TypeKind::Boolean => DataType::Boolean,
        TypeKind::Byte => DataType::Int8,
        TypeKind::Short => DataType::Int16,
        TypeKind::Int => DataType::Int32,
        TypeKind::Long => DataType::Int64,
        TypeKind::Float => DataType::Float32,
        TypeKind::Double => DataType::Float64,
        TypeKind::String | TypeKind::Varchar | TypeKind::Char => DataType::Utf8,
        TypeKind::Binary => DataType::Binary,
        TypeKind::Date => DataType::Date32,
        TypeKind::Decimal if column.precision == 0 => UNDECLARED_DECIMAL,
        TypeKind::Decimal => DataType::Decimal128(column.precision, column.scale),
        TypeKind::Timestamp => DataType::Timestamp(fitting_unit(tail, id), None),
        TypeKind::TimestampInstant => DataType::Timestamp(fitting_unit(tail, id), Some("UTC".into())),
        TypeKind::List => list_of(child(0)),
        TypeKind::Map => map_of(child(0), child(1)),
        TypeKind::Union => union_of((0..column.children.len()).map(child).collect()),
        TypeKind::Struct => DataType::Struct(
            column.names.iter().enumerate().map(|(at, name)| child(at).with_name(name)).collect(),
        ),
    };
    let mut metadata = HashMap::new();
    if matches!(column.kind, TypeKind::Varchar | TypeKind::Char) {
        metadata.insert(ORC_TYPE_KEY.to_owned(), type_text(tail, id));
    }
    for (key, value) in &column.attributes {
        metadata.insert(format!("{ATTRIBUTE_PREFIX}{key}"), value.clone());
    }
    Field::new("", data_type, true).with_metadata(metadata)
}

fn fitting_unit(tail: &Tail, id: usize) -> TimeUnit {
    if has_far_times(tail, id) { TimeUnit::Microsecond } else { TimeUnit::Nanosecond }
}

/// Whether a column's statistics show times that nanoseconds cannot reach.
pub(crate) fn has_far_times(tail: &Tail, id: usize) -> bool {
    let statistics = tail.statistics.get(id).and_then(|stored| ColumnStatistics::decode(stored.clone()).ok());
    let times = statistics.filter(|all| all.number_of_values() > 0).and_then(|all| all.timestamp_statistics);
    let millis = times.iter().flat_map(|t| [t.minimum, t.maximum, t.minimum_utc, t.maximum_utc]).flatten();
    millis.map(i64::unsigned_abs).max() > Some(MAX_NANOSECOND_MILLIS)
}

/// The type in ORC's own notation, such as `map<string,decimal(12,2)>`.
pub(crate) fn type_text(tail: &Tail, id: usize) -> String {
    let column = &tail.columns[id];
    let children = || column.children.iter().map(|&child| type_text(tail, child));
    let name = match column.kind {
        TypeKind::Boolean => "boolean",
        TypeKind::Byte => "tinyint",
        TypeKind::Short => "smallint",
        TypeKind::Int => "int",
        TypeKind::Long => "bigint",
        TypeKind::Float => "float",
        TypeKind::Double => "double",
        TypeKind::String => "string",
        TypeKind::Binary => "binary",
        TypeKind::Date => "date",
        TypeKind::Timestamp => "timestamp",
        TypeKind::TimestampInstant => "timestamp with local time zone",
        TypeKind::Decimal if column.precision == 0 => "decimal",
        TypeKind::Decimal => return format!("decimal({},{})", column.precision, column.scale),
        TypeKind::Varchar => return format!("varchar({})", column.max_length),
        TypeKind::Char => return format!("char({})", column.max_length),
        TypeKind::List => return format!("array<{}>", children().collect::<String>()),
        TypeKind::Map => return format!("map<{}>", children().collect::<Vec<_>>().join(",")),
        TypeKind::Union => return format!("uniontype<{}>", children().collect::<Vec<_>>().join(",")),
        TypeKind::Struct => {
            let fields =
                column.names.iter().zip(children()).map(|(name, text)| format!("{}:{text}", quoted(name)));
            return format!("struct<{}>", fields.collect::<Vec<_>>().join(","));
        }
    };
    name.to_owned()
}

pub(super) fn quoted(name: &str) -> String {
    let plain = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if plain { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}
