//! Which ORC type stores an Arrow type.

use std::sync::Arc;

use arrow::{
    array::ArrayRef,
    compute::{CastOptions, cast_with_options},
    datatypes::{DataType, Field, FieldRef},
};

use crate::{
    Error, Result, SqlType,
    orc::format::{
        ATTRIBUTE_PREFIX,
        proto::{self, TypeKind},
    },
    schema::ORC_TYPE_KEY,
};

/// The Arrow type that the writer turns `field` into before it encodes it.
pub(crate) fn layout_of(field: &Field) -> Result<DataType> {
    OrcType::of(field).map(|orc_type| orc_type.layout)
}

/// Fails where a plain cast would give a null.
pub(crate) fn cast_strictly(array: &ArrayRef, layout: &DataType) -> Result<ArrayRef> {
    if array.data_type() == layout {
        return Ok(Arc::clone(array));
    }
    Ok(cast_with_options(array, layout, &CastOptions { safe: false, ..Default::default() })?)
}

/// One node of a file's type tree.
pub(super) struct OrcType {
    pub kind: TypeKind,
    /// The one Arrow layout that the column's encoder takes; others are cast to it.
    pub layout: DataType,
    pub children: Vec<FieldRef>,
    /// The length in characters of a `char` or `varchar`.
    pub length: Option<u32>,
    /// In the order of their keys.
    attributes: Vec<proto::StringPair>,
}

impl OrcType {
    pub(super) fn of(field: &Field) -> Result<Self> {
        let mut orc_type = Self::of_type(field.data_type())?;
        let declared =
            field.metadata().get(ORC_TYPE_KEY).and_then(|text| text.strip_suffix(')')?.split_once('('));
        if let (TypeKind::String, Some((name @ ("char" | "varchar"), length))) = (orc_type.kind, declared) {
            orc_type.kind = if name == "char" { TypeKind::Char } else { TypeKind::Varchar };
            let invalid = |_| Error::invalid(format!("`{length}` is not a length for {name}"));
            orc_type.length = Some(length.parse().map_err(invalid)?);
        }
        // An engine's strings come as binaries, since they need not be UTF-8.
        if orc_type.kind == TypeKind::Binary
            && field.metadata().get(ORC_TYPE_KEY).is_some_and(|name| name == "string")
        {
            orc_type.kind = TypeKind::String;
        }
        for (key, value) in field.metadata() {
            if let Some(key) = key.strip_prefix(ATTRIBUTE_PREFIX) {
                orc_type
                    .attributes
                    .push(proto::StringPair { key: Some(key.into()), value: Some(value.clone()) });
            }
        }
        orc_type.attributes.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(orc_type)
    }

    fn of_type(data_type: &DataType) -> Result<Self> {
        use DataType::*;
        let leaf = |kind, layout| {
            Ok(Self { kind, layout, children: Vec::new(), length: None, attributes: Vec::new() })
        };
        let nested = |kind, layout, children| {
            Ok(Self { kind, layout, children, length: None, attributes: Vec::new() })
        };
        match data_type {
            Boolean => leaf(TypeKind::Boolean, Boolean),
            Int8 => leaf(TypeKind::Byte, Int8),
            Int16 | UInt8 => leaf(TypeKind::Short, Int16),
            Int32 | UInt16 => leaf(TypeKind::Int, Int32),
            Int64 | UInt32 => leaf(TypeKind::Long, Int64),
            UInt64 => leaf(TypeKind::Decimal, Decimal128(20, 0)),
            Float16 | Float32 => leaf(TypeKind::Float, Float32),
            Float64 => leaf(TypeKind::Double, Float64),
            Null | Utf8 | LargeUtf8 | Utf8View => leaf(TypeKind::String, Utf8),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => leaf(TypeKind::Binary, Binary),
            Date32 | Date64 => leaf(TypeKind::Date, Date32),
            Timestamp(_, None) => leaf(TypeKind::Timestamp, data_type.clone()),
            Timestamp(_, Some(_)) => leaf(TypeKind::TimestampInstant, data_type.clone()),
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale) => {
                let digits = precision.saturating_add(scale.min(&0).unsigned_abs());
                if digits > 38 || i16::from(*scale) > digits.into() {
                    return Err(Error::unsupported(format!(
                        "ORC's 38 digits cannot hold {}",
                        SqlType(data_type)
                    )));
                }
                leaf(TypeKind::Decimal, Decimal128(digits, *scale.max(&0)))
            }
            List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
                nested(TypeKind::List, List(Arc::clone(item)), vec![Arc::clone(item)])
            }
            Map(entries, _) => nested(TypeKind::Map, data_type.clone(), Self::of(entries)?.children),
            Struct(fields) => nested(TypeKind::Struct, data_type.clone(), fields.to_vec()),
            Union(fields, _) => nested(
                TypeKind::Union,
                data_type.clone(),
                fields.iter().map(|(_, field)| Arc::clone(field)).collect(),
            ),
            Dictionary(_, values) => Self::of_type(values),
            RunEndEncoded(_, values) => Self::of_type(values.data_type()),
            Time32(_) | Time64(_) | Duration(_) | Interval(_) => Err(Error::unsupported(format!(
                "ORC has no type for {}; cast it to a number or a string",
                SqlType(data_type)
            ))),
        }
    }

    /// The footer's entry, given the column ids of the children.
    pub(super) fn to_proto(&self, subtypes: Vec<u32>) -> proto::Type {
        let (precision, scale) = match self.layout {
            DataType::Decimal128(precision, scale) => {
                (Some(precision.into()), Some(scale.unsigned_abs().into()))
            }
            _ => (None, None),
        };
        let named = self.children.iter().filter(|_| self.kind == TypeKind::Struct);
        proto::Type {
            kind: Some(self.kind.into()),
            subtypes,
            field_names: named.map(|field| field.name().clone()).collect(),
            maximum_length: self.length,
            precision,
            scale,
            attributes: self.attributes.clone(),
        }
    }
}
