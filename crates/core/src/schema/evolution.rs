//! Which types can stand for which when a table's columns have changed over time.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};

use super::{children, with_children};
use crate::names::Names;

/// The digits before and after the point that hold every value of an integer or decimal type.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    Some(match data_type {
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Int64 => (19, 0),
        DataType::Decimal128(precision, scale) => {
            (i16::from(*precision) - i16::from(*scale), (*scale).into())
        }
        _ => return None,
    })
}

/// Whether every value of the primitive type `from` is one of `to`.
pub(crate) fn can_widen(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        _ if from == to => true,
        (Int8 | Int16, Float32) | (Int8 | Int16 | Int32 | Float32, Float64) => true,
        (Utf8, Binary) | (Date32, Timestamp(_, None)) => true,
        (Decimal128(..), Int8 | Int16 | Int32 | Int64) => false,
        _ => digits(from).zip(digits(to)).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1),
    }
}

/// The type that both widen to. Struct fields match by name, and those of either are kept.
pub(crate) fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let merge = |a: &FieldRef, b: &FieldRef| {
        let mut field = a.as_ref().clone().with_data_type(common_type(a.data_type(), b.data_type())?);
        // Strings of different bounds have none together.
        field.metadata_mut().retain(|key, value| b.metadata().get(key) == Some(value));
        Some(Arc::new(field))
    };
    match (a, b) {
        _ if can_widen(a, b) => Some(b.clone()),
        _ if can_widen(b, a) => Some(a.clone()),
        // The coarser unit was chosen because the finer one cannot reach its dates.
        (Timestamp(a_unit, zone), Timestamp(b_unit, b_zone)) if zone == b_zone => {
            Some(Timestamp(*a_unit.min(b_unit), zone.clone()))
        }
        (Struct(firsts), Struct(others)) => {
            let (mut fields, names) = (firsts.to_vec(), Names::of(firsts));
            for other in others {
                match names.find(other.name(), false).ok()? {
                    Some(at) => fields[at] = merge(&fields[at], other)?,
                    None => fields.push(other.clone()),
                }
            }
            Some(Struct(fields.into()))
        }
        (List(_), List(_)) | (Map(..), Map(..)) | (Union(..), Union(..)) => {
            let (firsts, others) = (children(a), children(b));
            let merged = firsts
                .iter()
                .zip(&others)
                .map(|(first, other)| merge(first, other))
                .collect::<Option<_>>()?;
            (firsts.len() == others.len()).then(|| with_children(a, merged))
        }
        _ if can_widen(a, &Float64) && can_widen(b, &Float64) => Some(Float64),
        _ => {
            let (a, b) = digits(a).zip(digits(b))?;
            let (whole, scale) = (a.0.max(b.0), a.1.max(b.1));
            Some(Decimal128(
                u8::try_from(whole + scale).ok().filter(|all| *all <= 38)?,
                scale.try_into().ok()?,
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_schema;

    fn common(a: &str, b: &str) -> Option<DataType> {
        common_type(&parsed(a), &parsed(b))
    }

    fn parsed(text: &str) -> DataType {
        parse_schema(&format!("x {text}")).unwrap().field(0).data_type().clone()
    }

    #[test]
    fn types_merge_only_without_loss() {
        for (a, b, both) in [
            ("int", "bigint", "bigint"),
            ("int", "float", "double"),
            ("array<varchar(3)>", "array<varchar(9)>", "array<string>"),
            ("decimal(5,3)", "int", "decimal(13,3)"),
            ("array<struct<a:int>>", "array<struct<b:date,A:bigint>>", "array<struct<a:bigint,b:date>>"),
        ] {
            assert_eq!(common(a, b), Some(parsed(both)), "{a} and {b}");
        }
        for (a, b) in [("bigint", "double"), ("int", "string"), ("decimal(38,0)", "decimal(3,1)")] {
            assert_eq!(common(a, b), None, "{a} and {b}");
        }
    }
}
