//! Arrow columns from JSON values, in the forms that `orcsieve scan` prints.
//!
//! Arrow's own reader cannot serve: it knows neither unions nor a map as a list of entries, and it
//! drops the digits and the keys that a type has no room for.

use std::{collections::HashMap, sync::Arc};

use orcsieve::{
    SqlType,
    arrow::{
        array::{ArrayRef, ListArray, MapArray, NullArray, StructArray, UnionArray},
        buffer::{NullBuffer, OffsetBuffer},
        datatypes::{ArrowNativeType, DataType, FieldRef, Fields, UnionFields, UnionMode},
        error::ArrowError,
    },
};

use super::value::{NULL, Value};
use crate::text::{Misfit, Rounding, parse_column};

/// Reads `values` as a column of `data_type`.
pub fn column(values: &[&Value], data_type: &DataType, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    match data_type {
        DataType::Null => Ok(Arc::new(NullArray::new(values.len()))),
        DataType::List(item) => lists(values, item, rounding),
        DataType::Map(entries, is_sorted) => maps(values, entries, *is_sorted, rounding),
        DataType::Struct(fields) => structs(values, fields, rounding),
        DataType::Union(variants, UnionMode::Sparse) => unions(values, variants, rounding),
        _ => singles(values, data_type, rounding),
    }
}

/// What to do with a key that no field is named after.
#[derive(PartialEq)]
pub enum OtherKeys {
    Ignore,
    Refuse,
}

/// For each of `fields`, its value in each of `objects`.
pub fn members<'a>(
    objects: &[&'a Value<'a>],
    fields: &Fields,
    other_keys: OtherKeys,
) -> Result<Vec<Vec<&'a Value<'a>>>, Misfit> {
    let positions: HashMap<&str, usize> = fields.iter().map(|field| field.name().as_str()).zip(0..).collect();
    let mut columns: Vec<Vec<&Value>> = vec![vec![&NULL; objects.len()]; fields.len()];
    for (row, object) in objects.iter().enumerate() {
        let members = match object {
            Value::Null => continue,
            Value::Object(members) => members,
            other => return Err(Misfit::new(row, other.text(), "is no object")),
        };
        for (key, value) in members {
            let Some(&position) = positions.get(key.as_ref()) else {
                if other_keys == OtherKeys::Refuse && *value != Value::Null {
                    return Err(Misfit::new(row, key, "is a key that the column's type has no field for"));
                }
                continue;
            };
            let earlier = std::mem::replace(&mut columns[position][row], value);
            if *earlier != Value::Null && earlier != value {
                return Err(Misfit::new(row, key, "is a key that one object has twice"));
            }
        }
    }
    Ok(columns)
}

fn singles(values: &[&Value], data_type: &DataType, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    // A number could count any unit of time, and its digits would pass for hexadecimal.
    let needs_string = data_type.is_temporal() || *data_type == DataType::Binary;
    let mut texts = Vec::with_capacity(values.len());
    for (row, value) in values.iter().enumerate() {
        texts.push(match value {
            Value::Null => None,
            Value::Text(_) => Some(value.text()),
            Value::Number(_) | Value::Boolean(_) if !needs_string => Some(value.text()),
            _ => return Err(Misfit::new(row, value.text(), format!("is no {}", SqlType(data_type)))),
        });
    }
    parse_column(&texts, data_type, rounding)
}

fn structs(values: &[&Value], fields: &Fields, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    let mut columns = Vec::with_capacity(fields.len());
    for (field, values) in fields.iter().zip(members(values, fields, OtherKeys::Refuse)?) {
        columns.push(column(&values, field.data_type(), rounding)?);
    }
    let structs = StructArray::try_new_with_length(fields.clone(), columns, nulls(values), values.len());
    Ok(Arc::new(structs.map_err(invalid)?))
}

fn lists(values: &[&Value], item: &FieldRef, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    let (mut items, mut lengths) = (Vec::new(), Vec::with_capacity(values.len()));
    for (row, value) in values.iter().enumerate() {
        let list = match value {
            Value::Null => &[][..],
            Value::List(list) => list,
            other => return Err(Misfit::new(row, other.text(), "is no list")),
        };
        items.extend(list);
        lengths.push(list.len());
    }
    let offsets = OffsetBuffer::from_lengths(lengths);
    let items = column(&items, item.data_type(), rounding).map_err(|misfit| in_list(misfit, &offsets))?;
    Ok(Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, nulls(values)).map_err(invalid)?))
}

/// A map is an object, or a list of objects with a `key` and a `value`.
fn maps(
    maps: &[&Value],
    entries: &FieldRef,
    is_sorted: bool,
    rounding: Rounding,
) -> Result<ArrayRef, Misfit> {
    let (mut keys, mut values, mut lengths) = (Vec::new(), Vec::new(), Vec::with_capacity(maps.len()));
    for (row, map) in maps.iter().enumerate() {
        let pairs = pairs_of(map).map_err(|problem| Misfit::new(row, map.text(), problem))?;
        lengths.push(pairs.len());
        for (key, value) in pairs {
            keys.push(key);
            values.push(value);
        }
    }
    let DataType::Struct(fields) = entries.data_type() else {
        return Err(Misfit::new(0, "{…}", "has a map type without entries"));
    };
    let offsets = OffsetBuffer::from_lengths(lengths);
    let mut columns = Vec::new();
    for (field, values) in fields.iter().zip([keys.iter().map(Key::value).collect(), values]) {
        columns
            .push(column(&values, field.data_type(), rounding).map_err(|misfit| in_list(misfit, &offsets))?);
    }
    if let Some(entry) = (0..keys.len()).find(|&entry| columns[0].is_null(entry)) {
        let misfit = Misfit::new(entry, keys[entry].value().text(), "is a null key, which no map can have");
        return Err(in_list(misfit, &offsets));
    }
    let pairs = StructArray::try_new(fields.clone(), columns, None).map_err(invalid)?;
    Ok(Arc::new(
        MapArray::try_new(Arc::clone(entries), offsets, pairs, nulls(maps), is_sorted).map_err(invalid)?,
    ))
}

/// The key of a map's entry.
enum Key<'a> {
    OfObject(Value<'a>),
    OfEntry(&'a Value<'a>),
}

impl<'a> Key<'a> {
    fn value(&self) -> &Value<'a> {
        match self {
            Self::OfObject(key) => key,
            Self::OfEntry(key) => key,
        }
    }
}

fn pairs_of<'a>(map: &'a Value<'a>) -> Result<Vec<(Key<'a>, &'a Value<'a>)>, &'static str> {
    match map {
        Value::Null => Ok(Vec::new()),
        Value::Object(members) => {
            Ok(members.iter().map(|(key, value)| (Key::OfObject(Value::Text(key.clone())), value)).collect())
        }
        Value::List(entries) if entries.iter().all(|entry| has_only(entry, ["key", "value"])) => Ok(entries
            .iter()
            .map(|entry| (Key::OfEntry(entry.member("key")), entry.member("value")))
            .collect()),
        _ => Err(r#"is no map: write an object, or a list such as [{"key":1,"value":"a"}]"#),
    }
}

/// A null union is a null of its first variant.
fn unions(unions: &[&Value], variants: &UnionFields, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    let type_ids: Vec<i8> = variants.iter().map(|(type_id, _)| type_id).collect();
    let mut values: Vec<Vec<&Value>> = vec![vec![&NULL; unions.len()]; variants.len()];
    let mut chosen = Vec::with_capacity(unions.len());
    for (row, union) in unions.iter().enumerate() {
        let tag = match union {
            Value::Null => Some(0),
            _ => union.tag().filter(|_| has_only(union, ["tag", "value"])),
        };
        let Some(tag) = tag.filter(|tag| *tag < variants.len()) else {
            return Err(Misfit::new(
                row,
                union.text(),
                r#"is no value of the union, such as {"tag":0,"value":1}"#,
            ));
        };
        values[tag][row] = union.member("value");
        chosen.push(type_ids[tag]);
    }
    let mut columns = Vec::with_capacity(variants.len());
    for ((_, variant), values) in variants.iter().zip(values) {
        columns.push(column(&values, variant.data_type(), rounding)?);
    }
    Ok(Arc::new(UnionArray::try_new(variants.clone(), chosen.into(), None, columns).map_err(invalid)?))
}

/// Whether `value` is an object with no other keys than these.
fn has_only(value: &Value, keys: [&str; 2]) -> bool {
    matches!(value, Value::Object(members) if members.iter().all(|(key, _)| keys.contains(&key.as_ref())))
}

fn nulls(values: &[&Value]) -> Option<NullBuffer> {
    Some(values.iter().map(|value| **value != Value::Null).collect())
}

/// The misfit of an item, at the row of its list.
fn in_list(misfit: Misfit, offsets: &OffsetBuffer<i32>) -> Misfit {
    let row = offsets[1..].partition_point(|end| end.as_usize() <= misfit.row);
    Misfit { row, ..misfit }
}

/// Arrow refuses a null in a field that a library caller's schema says has none.
fn invalid(error: ArrowError) -> Misfit {
    Misfit::new(0, "…", format!("or in a later line does not fit its type: {error}"))
}
