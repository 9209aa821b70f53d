//! Arrow schemas: of a file, as text, and of files whose columns have changed.

mod evolution;
mod field_ids;
mod of_file;
mod sql_names;
mod text;

use std::{str::FromStr, sync::Arc};

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit, UnionFields, UnionMode};
pub(crate) use evolution::{can_widen, common_type};
pub(crate) use field_ids::FieldIds;
pub(crate) use of_file::{file_schema, has_far_times, top_columns, type_text};
pub use sql_names::SqlType;
pub use text::parse_schema;

use crate::{Error, Result};

/// The field metadata that keeps a `varchar(n)` or `char(n)` type, which Arrow lacks.
pub(crate) const ORC_TYPE_KEY: &str = "orc.type";

/// Seconds to nine places: the type of [`TimestampUnit::Exact`].
pub(crate) const EXACT_TIMESTAMP: DataType = DataType::Decimal128(38, 9);

/// The Arrow type of timestamps. ORC holds nanoseconds for any year, and no Arrow timestamp does:
/// nanoseconds in 64 bits reach only from 1677 to 2262.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimestampUnit {
    /// Nanoseconds, or microseconds for a column whose statistics leave their range. A value that
    /// does not fit exactly is an error.
    #[default]
    Auto,
    /// Seconds, rounded down.
    Second,
    /// Milliseconds, rounded down.
    Millisecond,
    /// Microseconds, rounded down.
    Microsecond,
    /// Nanoseconds. A value outside their range is an error.
    Nanosecond,
    /// Seconds since 1970 as `Decimal128(38, 9)`, which holds every value.
    Exact,
}

/// Reads `auto`, `s`, `ms`, `us`, `ns` or `exact`.
impl FromStr for TimestampUnit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "auto" => Self::Auto,
            "s" => Self::Second,
            "ms" => Self::Millisecond,
            "us" => Self::Microsecond,
            "ns" => Self::Nanosecond,
            "exact" => Self::Exact,
            _ => {
                return Err(Error::invalid(format!(
                    "unknown timestamp unit `{name}`; use auto, s, ms, us, ns or exact"
                )));
            }
        })
    }
}

/// How a given schema's top-level columns find those of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaMatch {
    /// By name, except in files whose columns are all called `_col0`, `_col1` and so on.
    #[default]
    ByName,
    /// By position.
    ByPosition,
    /// By Iceberg's field ids, and so are the fields of structs. Each field of the schema that is read needs its
    /// id in the metadata `orc.attribute.iceberg.id`, as a file's schema has it, or `PARQUET:field_id`.
    ByFieldId,
}

impl SchemaMatch {
    const ALL: [Self; 3] = [Self::ByName, Self::ByPosition, Self::ByFieldId];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ByName => "name",
            Self::ByPosition => "position",
            Self::ByFieldId => "field_id",
        }
    }
}

/// Reads `name`, `position` or `field_id`.
impl FromStr for SchemaMatch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|choice| choice.name().eq_ignore_ascii_case(name));
        let choices = Self::ALL.map(Self::name).join(" or ");
        found.ok_or_else(|| Error::invalid(format!("`{}` is not {choices}", name.escape_debug())))
    }
}

/// `field` with its timestamps in `unit`, and those without a zone placed in `zone`.
pub(crate) fn with_timestamps(field: &FieldRef, unit: TimestampUnit, zone: Option<&Arc<str>>) -> FieldRef {
    let nested = |child: &FieldRef| with_timestamps(child, unit, zone);
    let data_type = match field.data_type() {
        DataType::Timestamp(own_unit, own_zone) => {
            let in_unit = |unit| DataType::Timestamp(unit, own_zone.as_ref().or(zone).cloned());
            match unit {
                TimestampUnit::Auto => in_unit(*own_unit),
                TimestampUnit::Second => in_unit(TimeUnit::Second),
                TimestampUnit::Millisecond => in_unit(TimeUnit::Millisecond),
                TimestampUnit::Microsecond => in_unit(TimeUnit::Microsecond),
                TimestampUnit::Nanosecond => in_unit(TimeUnit::Nanosecond),
                TimestampUnit::Exact => EXACT_TIMESTAMP,
            }
        }
        other if other.is_nested() => with_children(other, children(other).iter().map(nested).collect()),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// The fields that are ORC columns of their own: a map's key and value, not its entries.
pub(crate) fn children(data_type: &DataType) -> Vec<FieldRef> {
    match data_type {
        DataType::Struct(fields) => fields.to_vec(),
        DataType::List(item) => vec![item.clone()],
        DataType::Map(entries, _) => children(entries.data_type()),
        DataType::Union(variants, _) => variants.iter().map(|(_, field)| field.clone()).collect(),
        _ => Vec::new(),
    }
}

/// `data_type` around other [`children`].
pub(crate) fn with_children(data_type: &DataType, children: Vec<FieldRef>) -> DataType {
    match (data_type, &children[..]) {
        (DataType::Struct(_), _) => DataType::Struct(children.into()),
        (DataType::List(_), [item]) => DataType::List(item.clone()),
        (DataType::Map(entries, sorted), _) => DataType::Map(
            entries.as_ref().clone().with_data_type(DataType::Struct(children.into())).into(),
            *sorted,
        ),
        (DataType::Union(_, mode), _) => DataType::Union((0..=i8::MAX).zip(children).collect(), *mode),
        _ => data_type.clone(),
    }
}

fn list_of(item: Field) -> DataType {
    DataType::List(item.with_name("item").into())
}

fn map_of(key: Field, value: Field) -> DataType {
    let pair = Fields::from(vec![key.with_name("key").with_nullable(false), value.with_name("value")]);
    DataType::Map(Field::new_struct("entries", pair, false).into(), false)
}

fn union_of(variants: Vec<Field>) -> DataType {
    let named = |(tag, field): (i8, Field)| (tag, Arc::new(field.with_name(format!("_union_{tag}"))));
    DataType::Union((0..=i8::MAX).zip(variants).map(named).collect::<UnionFields>(), UnionMode::Sparse)
}

fn bounded_string(type_text: String) -> Field {
    Field::new("", DataType::Utf8, true).with_metadata([(ORC_TYPE_KEY.to_owned(), type_text)].into())
}
