//! The file's type tree.

use std::collections::BTreeMap;

use super::proto::{self, TypeKind};
use crate::{Error, Result};

/// How deep types may nest. Readers recurse, and must fit in a host thread's stack.
pub(crate) const MAX_TYPE_DEPTH: usize = 100;

/// What goes before the key of a column's attribute in the metadata of its Arrow field.
pub(crate) const ATTRIBUTE_PREFIX: &str = "orc.attribute.";

/// How many columns a file may have, nested ones included. Each costs memory in every stripe.
const MAX_COLUMNS: usize = 100_000;

/// `types` counts the root too.
pub(crate) fn check_type_count(types: usize) -> Result<()> {
    if types > MAX_COLUMNS + 1 {
        return Err(Error::limit(format!("there are more than {MAX_COLUMNS} columns, nested ones included")));
    }
    Ok(())
}

/// One node of the type tree. Its place in the file's list is its column id.
#[derive(Debug)]
pub(crate) struct FileColumn {
    pub kind: TypeKind,
    pub children: Vec<usize>,
    /// For a struct, a name for each child.
    pub names: Vec<String>,
    pub max_length: u32,
    /// Zero in files from Hive 0.11, whose decimals had no declared precision or scale.
    pub precision: u8,
    pub scale: i8,
    pub encrypted: bool,
    /// What engines note about the type, such as `spark.sql.catalyst.type` and `iceberg.id`.
    pub attributes: BTreeMap<String, String>,
}

impl FileColumn {
    /// The message that it was parsed from.
    pub fn to_stored(&self) -> proto::Type {
        let pair = |(key, value): (&String, &String)| proto::StringPair {
            key: Some(key.clone()),
            value: Some(value.clone()),
        };
        proto::Type {
            kind: Some(self.kind.into()),
            subtypes: self.children.iter().filter_map(|&id| id.try_into().ok()).collect(),
            field_names: self.names.clone(),
            maximum_length: Some(self.max_length),
            precision: Some(self.precision.into()),
            scale: Some(self.scale.cast_unsigned().into()),
            attributes: self.attributes.iter().map(pair).collect(),
        }
    }
}

/// Checks that `types` is one tree in pre-order.
pub(super) fn parse_columns(types: Vec<proto::Type>) -> Result<Vec<FileColumn>> {
    check_type_count(types.len())?;
    let columns = types.into_iter().map(parse_column).collect::<Result<Vec<_>>>()?;
    let (mut next, mut stack) = (0, vec![(0, 0)]);
    while let Some((id, depth)) = stack.pop() {
        let column = columns.get(id).filter(|_| id == next);
        let column = column.ok_or_else(|| Error::corrupt("the footer's types do not form a tree"))?;
        if depth > MAX_TYPE_DEPTH {
            return Err(Error::limit(format!("types nest more than {MAX_TYPE_DEPTH} deep")));
        }
        stack.extend(column.children.iter().rev().map(|&child| (child, depth + 1)));
        next += 1;
    }
    Ok(columns)
}

fn parse_column(stored: proto::Type) -> Result<FileColumn> {
    let kind = TypeKind::try_from(stored.kind());
    let kind =
        kind.map_err(|_| Error::unsupported(format!("ORC type {} is not supported", stored.kind())))?;
    let allowed_children = match kind {
        TypeKind::List => 1..=1,
        TypeKind::Map => 2..=2,
        TypeKind::Struct => stored.field_names.len()..=stored.field_names.len(),
        TypeKind::Union => 1..=128,
        _ => 0..=0,
    };
    if !allowed_children.contains(&stored.subtypes.len()) {
        return Err(Error::corrupt(format!("a {kind:?} type has {} children", stored.subtypes.len())));
    }
    let (precision, scale) = match (u8::try_from(stored.precision()), i8::try_from(stored.scale())) {
        (Ok(precision @ 1..=38), Ok(scale)) if scale.cast_unsigned() <= precision => (precision, scale),
        _ if kind != TypeKind::Decimal || stored.precision() == 0 => (0, 0),
        _ => {
            return Err(Error::corrupt(format!(
                "decimal({},{}) is no type",
                stored.precision(),
                stored.scale()
            )));
        }
    };
    let children = stored.subtypes.iter().map(|&id| id as usize).collect();
    let max_length = stored.maximum_length();
    let attributes = stored.attributes.iter().map(|pair| (pair.key().into(), pair.value().into())).collect();
    Ok(FileColumn {
        kind,
        children,
        names: stored.field_names,
        max_length,
        precision,
        scale,
        encrypted: false,
        attributes,
    })
}
