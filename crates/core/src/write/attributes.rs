//! Column attributes, which are part of a column's type for the engine that wrote them.
//!
//! Spark stores a `timestamp_ntz` or an interval as an integer, and says so in an attribute.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};

use super::fit::sources_by_name;
use crate::{
    Error, Result,
    orc::format::ATTRIBUTE_PREFIX,
    schema::{children, with_children},
};

const SPARK_TYPE: &str = "spark.sql.catalyst.type";

/// The type other than a number that Spark takes the integers of `field` for.
fn spark_meaning(field: &Field) -> Option<&str> {
    let name = field.metadata().get(&format!("{ATTRIBUTE_PREFIX}{SPARK_TYPE}"))?;
    let is_time = name == "timestamp_ntz" || name.starts_with("interval");
    (is_time && field.data_type().is_integer()).then_some(name)
}

/// Whether `field` holds wall clock times as microseconds since 1970.
pub(super) fn holds_times_as_integers(field: &Field) -> bool {
    spark_meaning(field) == Some("timestamp_ntz") && *field.data_type() == DataType::Int64
}

/// Fails if the integers of `from` would mean something else in `to`. Plain ones take any meaning.
pub(super) fn check_meaning(from: &Field, to: &Field) -> Result<()> {
    match (spark_meaning(from), spark_meaning(to)) {
        (Some(meaning), other) if other != Some(meaning) => {
            let other = other.map_or_else(|| to.data_type().to_string(), str::to_owned);
            Err(Error::unsupported(format!("Spark's {meaning} would become {other}")))
        }
        _ => Ok(()),
    }
}

/// `field` with the attributes that it lacks and `other` has, at any depth. A number whose type
/// differs gets none, and must then mean nothing more to Spark.
pub(super) fn with_attributes_of(field: &Field, other: &Field) -> Result<Field> {
    let (inner, other_inner) = (children(field.data_type()), children(other.data_type()));
    let mut field = field.clone();
    if !inner.is_empty() {
        let sources = match (field.data_type(), other.data_type()) {
            (DataType::Struct(fields), DataType::Struct(others)) => sources_by_name(fields, others)?,
            _ => {
                (0..inner.len()).map(|position| (position < other_inner.len()).then_some(position)).collect()
            }
        };
        let mut children = Vec::new();
        for (child, source) in inner.into_iter().zip(sources) {
            children.push(match source {
                Some(source) => Arc::new(with_attributes_of(&child, &other_inner[source])?),
                None => child,
            });
        }
        field.set_data_type(with_children(field.data_type(), children));
    }
    let is_alike = match (field.data_type(), other.data_type()) {
        (DataType::Timestamp(..), DataType::Timestamp(..)) => true,
        (this, that) => this == that || (this.is_nested() && that.is_nested()),
    };
    for (key, value) in
        other.metadata().iter().filter(|(key, _)| is_alike && key.starts_with(ATTRIBUTE_PREFIX))
    {
        field.metadata_mut().entry(key.clone()).or_insert_with(|| value.clone());
    }
    check_meaning(other, &field).map_err(|error| error.at(format_args!("`{}`", field.name())))?;
    Ok(field)
}
