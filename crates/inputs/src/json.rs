//! JSON lines input: one object a line. All files are read once to settle the columns' types.
//!
//! Arrow decodes the rows. Its inference cannot serve: it rounds long integers to doubles, fails on a
//! null in a list of objects, and makes a list of values that its reader then refuses.

use std::{collections::HashMap, io::BufRead, sync::Arc};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        datatypes::{DataType, Field, FieldRef, Schema},
        error::ArrowError,
        json::ReaderBuilder,
    },
    storage::Source,
    write::Batches,
};
use serde_json::{Number, Value};

use crate::{
    files::{Files, text_of},
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    malformed,
};

pub struct JsonLines;

/// What the values at one place in the objects have been.
enum Shape {
    Null,
    Single(Single),
    List(Box<Shape>),
    Object(Keys),
    /// A column whose type is given, and whose values are not looked at.
    Given(Box<Field>),
}

#[derive(Clone, Copy, PartialEq)]
enum Single {
    Boolean,
    Integer,
    /// An integer that a double would round.
    LongInteger,
    Float,
    Text,
}

/// The keys of some objects, in the order of their first use.
#[derive(Default)]
struct Keys {
    shapes: Vec<(String, Shape)>,
    positions: HashMap<String, usize>,
}

/// The keys, innermost first, of a value that cannot share a column with earlier ones.
type Clash = Vec<String>;

impl Single {
    /// The parser makes a double of an integer past 64 bits, so only `line` shows what it was.
    fn of_number(number: &Number, line: &[u8]) -> Self {
        let double = number.as_f64().unwrap_or_default();
        let is_spelled_whole = || {
            let words = line.split(|byte| !b"0123456789.eE+-".contains(byte));
            let mut whole = words.filter(|word| word.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')));
            whole.any(|word| String::from_utf8_lossy(word).parse() == Ok(double))
        };
        match number.as_i64().map(i64::unsigned_abs) {
            Some(size) if size.leading_zeros() + size.trailing_zeros() + f64::MANTISSA_DIGITS < 64 => {
                Self::LongInteger
            }
            Some(_) => Self::Integer,
            None if double.abs() >= 2_f64.powi(63) && is_spelled_whole() => Self::Text,
            None => Self::Float,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer, wider @ (Self::LongInteger | Self::Float))
            | (wider @ (Self::LongInteger | Self::Float), Self::Integer) => wider,
            _ if self == other => self,
            _ => Self::Text,
        }
    }
}

impl Shape {
    fn add(&mut self, value: &Value, line: &[u8]) -> Result<(), Clash> {
        let single = match value {
            _ if matches!(self, Self::Given(_)) => return Ok(()),
            Value::Null => return Ok(()),
            Value::Bool(_) => Single::Boolean,
            Value::Number(number) => Single::of_number(number, line),
            Value::String(_) => Single::Text,
            Value::Array(items) => {
                let Self::List(shape) = self.or(|| Self::List(Box::new(Self::Null))) else {
                    return Err(Clash::new());
                };
                return items.iter().try_for_each(|item| shape.add(item, line));
            }
            Value::Object(object) => {
                let Self::Object(keys) = self.or(|| Self::Object(Keys::default())) else {
                    return Err(Clash::new());
                };
                return object.iter().try_for_each(|(key, value)| keys.add(key, value, line, &[]));
            }
        };
        let Self::Single(own) = self.or(|| Self::Single(single)) else { return Err(Clash::new()) };
        *own = own.and(single);
        Ok(())
    }

    /// This shape, which becomes `first` if there have only been nulls.
    fn or(&mut self, first: impl FnOnce() -> Self) -> &mut Self {
        if let Self::Null = self {
            *self = first();
        }
        self
    }

    fn field(&self, name: &str) -> Field {
        let data_type = match self {
            Self::Given(field) => return Field::clone(field).with_name(name),
            Self::Null => DataType::Null,
            Self::Single(Single::Boolean) => DataType::Boolean,
            Self::Single(Single::Integer | Single::LongInteger) => DataType::Int64,
            Self::Single(Single::Float) => DataType::Float64,
            Self::Single(Single::Text) => DataType::Utf8,
            Self::List(item) => DataType::List(item.field("item").into()),
            Self::Object(keys) => {
                DataType::Struct(keys.shapes.iter().map(|(key, own)| own.field(key)).collect())
            }
        };
        Field::new(name, data_type, true)
    }
}

impl Keys {
    fn add(&mut self, key: &str, value: &Value, line: &[u8], given: &[FieldRef]) -> Result<(), Clash> {
        let position = self.positions.get(key).copied().unwrap_or_else(|| {
            let given = given.iter().find(|own| own.name().eq_ignore_ascii_case(key));
            let shape = given.map_or(Shape::Null, |field| Shape::Given(Box::new(Field::clone(field))));
            self.positions.insert(key.into(), self.shapes.len());
            self.shapes.push((key.into(), shape));
            self.shapes.len() - 1
        });
        self.shapes[position].1.add(value, line).map_err(|inner| [inner, vec![key.into()]].concat())
    }
}

/// Adds a line's values to `columns`, unless their types are given. Returns whether it has a row.
fn survey(line: &[u8], columns: &mut Keys, given: &Schema) -> Result<bool, String> {
    let rule = "JSON lines are one whole object a line, in UTF-8";
    let object = match serde_json::from_slice(line) {
        Ok(Value::Object(object)) => object,
        _ if line.trim_ascii().is_empty() => return Ok(false),
        Ok(_) => return Err(format!("the value is no object; {rule}")),
        Err(error) => return Err(format!("{}; {rule}", error.to_string().replace("line 1 ", ""))),
    };
    for (key, value) in &object {
        columns.add(key, value, line, given.fields()).map_err(|mut keys| {
            keys.reverse();
            format!("`{}` changes between a list, an object and a single value", keys.join("."))
        })?;
    }
    Ok(true)
}

/// Arrow reports faults in the data as it does wrong calls.
fn bad_data(error: ArrowError) -> Error {
    match error {
        ArrowError::ExternalError(_) | ArrowError::IoError(..) => error.into(),
        _ => Error::new(ErrorKind::Corrupt, error),
    }
}

impl FormatReader for JsonLines {
    fn survey(&self, files: &Files, given: &Schema) -> Result<(Vec<Field>, u64)> {
        let mut columns = Keys::default();
        let rows = files.each(|_, source| {
            let lines = (1..).zip(text_of(source)?.split(b'\n'));
            lines
                .map(|(number, line)| {
                    survey(&line?, &mut columns, given)
                        .map(u64::from)
                        .map_err(|cause| malformed(number, cause))
                })
                .sum()
        })?;
        Ok((columns.shapes.iter().map(|(key, shape)| shape.field(key)).collect(), rows))
    }

    fn read(&self, source: Arc<dyn Source>, wanted: &Schema) -> Result<Batches<'static>> {
        let mut text = text_of(source)?;
        let start = text.fill_buf()?;
        let line_bytes = start.len() / start.split(|byte| *byte == b'\n').count();
        let builder = ReaderBuilder::new(Arc::new(wanted.clone())).with_coerce_primitive(true);
        let reader =
            builder.with_batch_size((BATCH_BYTES / line_bytes.max(1)).clamp(1, BATCH_ROWS)).build(text)?;
        Ok(Box::new(reader.map(|batch| batch.map_err(bad_data))))
    }
}
