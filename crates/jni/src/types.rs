//! Arrow types as `io.orcsieve.Type` writes and reads them.

use std::{collections::HashMap, sync::Arc};

use jni::objects::JByteArray;
use orcsieve::{
    arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit, UnionMode},
    parse_schema,
};

use crate::{
    guard::{Result, internal, invalid, natives},
    wire::{Reader, Writer},
};

/// The field metadata in which core keeps `varchar(n)` and `char(n)`.
const ORC_TYPE_KEY: &str = "orc.type";

/// The start of the metadata keys in which core keeps a column's attributes.
const ATTRIBUTE_PREFIX: &str = "orc.attribute.";

const PLAIN: [(&str, DataType); 9] = [
    ("BOOLEAN", DataType::Boolean),
    ("TINYINT", DataType::Int8),
    ("SMALLINT", DataType::Int16),
    ("INT", DataType::Int32),
    ("BIGINT", DataType::Int64),
    ("FLOAT", DataType::Float32),
    ("DOUBLE", DataType::Float64),
    ("BINARY", DataType::Binary),
    ("DATE", DataType::Date32),
];

const UNITS: [(&str, TimeUnit); 4] = [
    ("SECONDS", TimeUnit::Second),
    ("MILLISECONDS", TimeUnit::Millisecond),
    ("MICROSECONDS", TimeUnit::Microsecond),
    ("NANOSECONDS", TimeUnit::Nanosecond),
];

natives! {
    fn schemaParse(env, _, message: JByteArray<'local>) -> JByteArray<'local> {
        let mut input = Reader::new(env, &message)?;
        let (schema, unit) = (parse_schema(&input.text()?)?, read_unit(&mut input)?);
        let mut output = Writer::default();
        write_type(&mut output, &Field::new_struct("", schema.fields().clone(), false), Some(unit))?;
        output.to_java(env)
    }
}

pub fn write_schema(output: &mut Writer, schema: &Schema) -> Result<()> {
    write_type(output, &Field::new_struct("", schema.fields().clone(), false), None)
}

fn name_of<T: PartialEq + std::fmt::Debug>(names: &[(&'static str, T)], value: &T) -> Result<&'static str> {
    let found = names.iter().find(|(_, known)| known == value);
    found.map(|(name, _)| *name).ok_or_else(|| internal(format!("Java has no name for {value:?}")))
}

fn named<T: Clone>(names: &[(&str, T)], name: &str) -> Option<T> {
    names.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
}

fn attributes(field: &Field) -> Vec<(&str, &String)> {
    let metadata = field.metadata().iter();
    metadata.filter_map(|(key, value)| Some((key.strip_prefix(ATTRIBUTE_PREFIX)?, value))).collect()
}

/// Writes timestamps as in `unit`, if there is one.
fn write_type(output: &mut Writer, field: &Field, unit: Option<TimeUnit>) -> Result<()> {
    match field.data_type() {
        DataType::Decimal128(precision, scale) => output.text("DECIMAL").number(*precision).number(*scale),
        DataType::Timestamp(field_unit, zone) => {
            let unit = name_of(&UNITS, &unit.unwrap_or(*field_unit))?;
            output.text("TIMESTAMP").text(unit).text(zone.as_deref().unwrap_or(""))
        }
        DataType::Utf8 => {
            output.text("STRING").text(field.metadata().get(ORC_TYPE_KEY).map_or("", |text| text))
        }
        DataType::List(_) => output.text("ARRAY"),
        DataType::Map(..) => output.text("MAP"),
        DataType::Struct(_) => output.text("STRUCT"),
        DataType::Union(..) => output.text("UNION"),
        plain => output.text(name_of(&PLAIN, plain)?),
    };
    output.list(&attributes(field), |to, (name, value)| to.text(name).text(value));
    let children = children(field.data_type());
    output.number(children.len());
    children.iter().try_for_each(|child| write_type(output.text(child.name()), child, unit))
}

pub fn children(data_type: &DataType) -> Vec<&FieldRef> {
    match data_type {
        DataType::List(item) => vec![item],
        DataType::Map(entries, _) => children(entries.data_type()),
        DataType::Struct(fields) => fields.iter().collect(),
        DataType::Union(variants, _) => variants.iter().map(|(_, variant)| variant).collect(),
        _ => Vec::new(),
    }
}

pub fn read_schema(input: &mut Reader) -> Result<SchemaRef> {
    read_fields(input, false)
}

/// A file's schema as an engine has the values: strings as bytes, and timestamps as instants.
pub fn read_stored_schema(input: &mut Reader) -> Result<SchemaRef> {
    read_fields(input, true)
}

fn read_fields(input: &mut Reader, as_in_engine: bool) -> Result<SchemaRef> {
    match read_field(input, String::new(), as_in_engine)?.data_type() {
        DataType::Struct(fields) => Ok(Arc::new(Schema::new(fields.clone()))),
        _ => Err(internal("a schema that is no struct")),
    }
}

fn read_unit(input: &mut Reader) -> Result<TimeUnit> {
    let name = input.text()?;
    named(&UNITS, &name).ok_or_else(|| invalid(format!("timestamps cannot be in {name}")))
}

fn read_field(input: &mut Reader, name: String, as_in_engine: bool) -> Result<Field> {
    let (kind, mut metadata) = (input.text()?, HashMap::new());
    let scalar = match kind.as_str() {
        "DECIMAL" => Some(DataType::Decimal128(input.number()?, input.number()?)),
        "TIMESTAMP" => {
            let (unit, zone) = (read_unit(input)?, input.text()?);
            let zone = if as_in_engine { "UTC".to_owned() } else { zone };
            Some(DataType::Timestamp(unit, (!zone.is_empty()).then(|| zone.into())))
        }
        "STRING" if as_in_engine => {
            input.text()?;
            metadata.insert(ORC_TYPE_KEY.to_owned(), "string".to_owned());
            Some(DataType::Binary)
        }
        "STRING" => {
            let bounded = input.text()?;
            metadata.extend((!bounded.is_empty()).then(|| (ORC_TYPE_KEY.to_owned(), bounded)));
            Some(DataType::Utf8)
        }
        other => named(&PLAIN, other),
    };
    for (name, value) in input.settings()? {
        metadata.insert(format!("{ATTRIBUTE_PREFIX}{name}"), value);
    }
    let children = input.list(|input| input.text().and_then(|name| read_field(input, name, as_in_engine)))?;
    let data_type = match (scalar, kind.as_str(), &children[..]) {
        (Some(scalar), ..) => scalar,
        (_, "ARRAY", [item]) => DataType::List(item.clone().into()),
        (_, "MAP", [key, value]) => {
            let pair = Fields::from(vec![key.clone().with_nullable(false), value.clone()]);
            DataType::Map(Field::new_struct("entries", pair, false).into(), false)
        }
        (_, "STRUCT", _) => DataType::Struct(children.into()),
        (_, "UNION", _) => DataType::Union(
            (0..=i8::MAX).zip(children.into_iter().map(Arc::new)).collect(),
            UnionMode::Sparse,
        ),
        _ => return Err(internal(format!("unknown type {kind}"))),
    };
    Ok(Field::new(name, data_type, true).with_metadata(metadata))
}
