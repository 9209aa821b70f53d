//! Finding columns, and walking nested types.

use std::{collections::HashMap, sync::Arc};

use orcsieve::arrow::datatypes::{DataType, Field, FieldRef};

/// The positions of some names. A name is found as it is spelled, or else in any letter case.
#[derive(Default)]
pub struct Names {
    exact: HashMap<String, usize>,
    lower_case: HashMap<String, usize>,
}

impl Names {
    pub fn of(fields: &[FieldRef]) -> Self {
        let mut names = Self::default();
        for (position, field) in fields.iter().enumerate() {
            names.add(field.name(), position);
        }
        names
    }

    pub fn add(&mut self, name: &str, position: usize) {
        self.exact.entry(name.to_owned()).or_insert(position);
        self.lower_case.entry(name.to_ascii_lowercase()).or_insert(position);
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).or_else(|| self.lower_case.get(&name.to_ascii_lowercase())).copied()
    }
}

/// The columns whose types are given, by name.
pub struct TypedFields {
    fields: Vec<FieldRef>,
    names: Names,
}

impl TypedFields {
    pub fn new(fields: &[FieldRef]) -> Self {
        Self { fields: fields.to_vec(), names: Names::of(fields) }
    }

    pub fn find(&self, name: &str) -> Option<&Field> {
        self.names.find(name).map(|position| &*self.fields[position])
    }
}

/// The fields directly within a type.
pub fn children(data_type: &DataType) -> Vec<&Field> {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(Arc::as_ref).collect(),
        DataType::Union(variants, _) => variants.iter().map(|(_, variant)| variant.as_ref()).collect(),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => {
            vec![item]
        }
        _ => Vec::new(),
    }
}

/// How many types without children there are in `field`.
pub fn count_leaves(field: &Field) -> usize {
    children(field.data_type()).into_iter().map(count_leaves).sum::<usize>().max(1)
}

/// The most [leaves](count_leaves) that an item of any list or map in `field` has; 0 without one.
pub fn most_leaves_of_an_item(field: &Field) -> usize {
    match field.data_type() {
        DataType::Struct(_) | DataType::Union(..) => {
            children(field.data_type()).into_iter().map(most_leaves_of_an_item).max().unwrap_or(0)
        }
        other => children(other).into_iter().map(count_leaves).sum(),
    }
}

/// `field` with `change` applied, in order, to each type in it that has no children.
pub fn map_leaves(field: &Field, change: &mut dyn FnMut(&DataType) -> DataType) -> Field {
    let mut inner = |child: &FieldRef| Arc::new(map_leaves(child, change));
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        DataType::Union(variants, mode) => {
            DataType::Union(variants.iter().map(|(tag, variant)| (tag, inner(variant))).collect(), *mode)
        }
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(inner(item), *size),
        DataType::Map(entries, sorted) => DataType::Map(inner(entries), *sorted),
        leaf => change(leaf),
    };
    field.clone().with_data_type(data_type)
}
