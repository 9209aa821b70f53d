//! How a wanted column is found in one file.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, new_null_array},
    datatypes::{DataType, FieldRef, Fields, UnionMode},
};

use crate::{
    Error, Result, SqlType,
    names::Names,
    orc::{
        format::{Tail, proto::TypeKind},
        time::TimeBasis,
    },
    schema::{EXACT_TIMESTAMP, FieldIds, can_widen, children, type_text},
};

/// A column or struct field that a scan reads, in terms of the scan's schema.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    /// The top-level column's position in the schema.
    pub position: usize,
    /// The fields from that column down to the one wanted.
    pub path: Vec<FieldRef>,
    /// The wanted field under its full dotted name.
    pub field: FieldRef,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ShapeOptions {
    pub case_sensitive: bool,
    /// Whether the fields of structs match by id, and not by name.
    pub by_field_id: bool,
    /// Whether a timestamp that its unit would round is an error.
    pub lossless_timestamps: bool,
    /// The zone of `timestamp` columns that are read as exact seconds, which have none of their own.
    pub time_zone: Option<Arc<str>>,
    /// Whether every writer's times are read by Apache ORC's rule, and a null map key is an error.
    pub like_apache_orc: bool,
    /// How the rows will be stored, if they are read to be written again. A value that this would
    /// alter is an error.
    pub rewrite: Option<Arc<TimeBasis>>,
}

#[derive(Debug)]
pub(crate) struct Shape {
    pub field: FieldRef,
    pub origin: Origin,
    pub options: ShapeOptions,
}

#[derive(Debug)]
pub(crate) enum Origin {
    /// An array of the one value that all rows have: a partition's, or null for a missing column.
    Constant(ArrayRef),
    /// Decoded as `decoded`, and cast if that is not the field's type.
    Stored { column: usize, decoded: DataType, children: Vec<Shape> },
    /// One field of the struct in `column`.
    Member { column: usize, child: Box<Shape> },
}

impl Shape {
    pub fn constant(field: &FieldRef, value: ArrayRef) -> Self {
        Self { field: field.clone(), origin: Origin::Constant(value), options: ShapeOptions::default() }
    }

    /// The shape of the last of `path`, whose first is `column` in the file. `stored` is that
    /// column's own type.
    pub fn new(
        tail: &Tail,
        path: &[FieldRef],
        stored: Option<(usize, &DataType)>,
        options: &ShapeOptions,
    ) -> Result<Self> {
        let (field, wanted) = (&path[0], &path[path.len() - 1]);
        let Some((column, stored)) = stored else {
            return Ok(Self::constant(wanted, new_null_array(wanted.data_type(), 1)));
        };
        let origin = origin(tail, path, column, stored, options);
        let origin = origin.map_err(|error| error.in_column(field.name()))?;
        Ok(Self { field: field.clone(), origin, options: options.clone() })
    }

    /// The ids of the file's columns that are read, ascending.
    pub fn columns(&self) -> Vec<usize> {
        let mut ids = Vec::new();
        let mut stack = vec![self];
        while let Some(shape) = stack.pop() {
            match &shape.origin {
                Origin::Constant(_) => {}
                Origin::Stored { column, children, .. } => {
                    ids.push(*column);
                    stack.extend(children);
                }
                Origin::Member { column, child } => {
                    ids.push(*column);
                    stack.push(child);
                }
            }
        }
        ids.sort_unstable();
        ids
    }

    /// The shape of the values, inside any structs that they are members of.
    pub fn leaf(&self) -> &Self {
        match &self.origin {
            Origin::Member { child, .. } => child.leaf(),
            _ => self,
        }
    }

    /// The file's column that holds the values.
    pub fn leaf_column(&self) -> Option<usize> {
        match self.leaf().origin {
            Origin::Stored { column, .. } => Some(column),
            _ => None,
        }
    }
}

/// For each of `wanted`, its position among a stored struct's `members`.
fn find_members(members: &Fields, wanted: &[FieldRef], options: &ShapeOptions) -> Result<Vec<Option<usize>>> {
    if options.by_field_id {
        let ids = FieldIds::of(members)?;
        return wanted.iter().map(|field| ids.find(field)).collect();
    }
    let names = Names::of(members);
    let find = |(position, field): (usize, &FieldRef)| match members.get(position) {
        Some(same) if same.name() == field.name() => Ok(Some(position)),
        _ => names.find(field.name(), options.case_sensitive),
    };
    wanted.iter().enumerate().map(find).collect()
}

fn origin(
    tail: &Tail,
    path: &[FieldRef],
    column: usize,
    stored: &DataType,
    options: &ShapeOptions,
) -> Result<Origin> {
    let in_file = &tail.columns[column];
    if in_file.encrypted {
        return Err(Error::unsupported(
            "it is encrypted, and the file holds only masked values in the clear",
        ));
    }
    let (wanted, stored_children) = (path[0].data_type(), children(stored));
    let child = |path: &[FieldRef], at: Option<usize>| {
        Shape::new(tail, path, at.map(|at| (in_file.children[at], stored_children[at].data_type())), options)
    };
    let wanted_children = if path.len() > 1 { Vec::new() } else { children(wanted) };
    let each = wanted_children.iter().map(std::slice::from_ref).enumerate();
    let (decoded, children) = match (stored, wanted) {
        (DataType::Struct(members), DataType::Struct(_)) if path.len() > 1 => {
            let at = find_members(members, &path[1..2], options)?[0];
            return Ok(Origin::Member { column, child: Box::new(child(&path[1..], at)?) });
        }
        (DataType::Struct(members), DataType::Struct(_)) => {
            let found = find_members(members, &wanted_children, options)?;
            (wanted, each.map(|(position, field)| child(field, found[position])).collect())
        }
        (DataType::List(_), DataType::List(_))
        | (DataType::Map(..), DataType::Map(_, false))
        | (DataType::Union(..), DataType::Union(_, UnionMode::Sparse))
            if wanted_children.len() == stored_children.len() =>
        {
            (wanted, each.map(|(at, field)| child(field, Some(at))).collect())
        }
        (DataType::Timestamp(..), DataType::Timestamp(..) | &EXACT_TIMESTAMP)
        | (DataType::Utf8, DataType::Binary) => (wanted, Ok(Vec::new())),
        (DataType::Decimal128(..), DataType::Decimal128(1..=38, 0..))
            if in_file.kind == TypeKind::Decimal && in_file.precision == 0 =>
        {
            (wanted, Ok(Vec::new()))
        }
        _ if !stored.is_nested() && can_widen(stored, wanted) => (stored, Ok(Vec::new())),
        _ => {
            return Err(Error::unsupported(format!(
                "it is {} in this file, which cannot be read as {}",
                type_text(tail, column),
                SqlType(wanted)
            )));
        }
    };
    Ok(Origin::Stored { column, decoded: decoded.clone(), children: children? })
}
