//! The types that the values of JSON objects call for.
//!
//! Arrow's inference cannot serve: it rounds long numbers to doubles, knows no times, and fails on a
//! null in a list of objects.

use std::collections::HashMap;

use orcsieve::{
    Result,
    arrow::datatypes::{DataType, Field},
};

use super::{Value, cells::Cells};
use crate::{
    Files,
    schema::TypedFields,
    text::{Evidence, Look, Number, Place, TypedColumn, look_of_number, time_look},
};

/// What the values at one place in the objects have been.
enum Shape {
    Null,
    Single(Singles),
    List { item: Box<Shape>, items: u64 },
    Object(Keys),
    Typed(Box<TypedColumn>),
}

/// Booleans, numbers and strings.
#[derive(Default)]
struct Singles {
    evidence: Box<Evidence>,
    has_booleans: bool,
    has_numbers: bool,
    has_strings: bool,
}

/// The keys of some objects, in the order of their first use.
#[derive(Default)]
pub struct Keys {
    shapes: Vec<(String, Shape)>,
    positions: HashMap<String, usize>,
    /// How many members the objects have had in all.
    members: u64,
}

/// A value that changes between a list, an object and a single value.
#[derive(Default)]
pub struct Clash {
    /// Its keys, outermost first.
    pub path: Vec<String>,
}

impl Singles {
    fn add(&mut self, value: &Value, place: Place) {
        let text = value.text();
        let look = match value {
            Value::Boolean(_) => {
                self.has_booleans = true;
                Look::Boolean
            }
            Value::Number(_) => {
                self.has_numbers = true;
                Number::parse(text).map_or(Look::Code, |number| look_of_number(&number))
            }
            // JSON has no numbers for these, so `scan` writes them as strings.
            _ if matches!(text, "NaN" | "Infinity" | "-Infinity") => {
                self.has_numbers = true;
                Look::Float
            }
            _ => {
                self.has_strings = true;
                time_look(text).unwrap_or(Look::Text)
            }
        };
        // Among times, an empty string is null.
        if !text.is_empty() {
            self.evidence.add(look, text, place);
        }
    }

    fn data_type(&self, path: &[&str], files: &Files) -> Result<DataType> {
        let is_text = self.has_strings || (self.has_booleans && self.has_numbers);
        if is_text && !self.evidence.is_mostly_times() {
            return Ok(DataType::Utf8);
        }
        self.evidence.data_type(path, files)
    }
}

impl Shape {
    fn add(&mut self, value: &Value, place: Place) -> Result<(), Clash> {
        if let Self::Null = self {
            *self = match value {
                Value::Null => Self::Null,
                Value::List(_) => Self::List { item: Box::new(Self::Null), items: 0 },
                Value::Object(_) => Self::Object(Keys::default()),
                _ => Self::Single(Singles::default()),
            };
        }
        match (self, value) {
            (_, Value::Null) => {}
            (Self::Typed(column), _) => column.add(value),
            (Self::Single(singles), Value::Boolean(_) | Value::Number(_) | Value::Text(_)) => {
                singles.add(value, place)
            }
            (Self::List { item, items }, Value::List(values)) => {
                *items += values.len() as u64;
                for value in values {
                    item.add(value, place)?;
                }
            }
            (Self::Object(keys), Value::Object(members)) => {
                for (key, value) in members {
                    keys.add(key, value, place, None)?;
                }
            }
            _ => return Err(Clash::default()),
        }
        Ok(())
    }

    fn field(&self, name: &str, path: &[&str], files: &Files) -> Result<Field> {
        let data_type = match self {
            Self::Typed(column) => return Ok(column.field(name)),
            Self::Null => DataType::Null,
            Self::Single(singles) => singles.data_type(path, files)?,
            Self::List { item, .. } => {
                DataType::List(item.field("item", &[path, &["item"]].concat(), files)?.into())
            }
            Self::Object(keys) => DataType::Struct(keys.fields(path, files)?.into()),
        };
        Ok(Field::new(name, data_type, true))
    }
}

impl Keys {
    /// Takes one member of an object. The keys of whole rows may be `typed`.
    pub fn add(
        &mut self,
        key: &str,
        value: &Value,
        place: Place,
        typed: Option<&TypedFields>,
    ) -> Result<(), Clash> {
        self.members += 1;
        let position = match self.positions.get(key) {
            Some(&position) => position,
            None => {
                let shape = match typed.and_then(|typed| typed.find(key)) {
                    Some(field) => Shape::Typed(Box::new(TypedColumn::new(field))),
                    None => Shape::Null,
                };
                self.positions.insert(key.to_owned(), self.shapes.len());
                self.shapes.push((key.to_owned(), shape));
                self.shapes.len() - 1
            }
        };
        self.shapes[position].1.add(value, place).map_err(|mut clash| {
            clash.path.insert(0, key.to_owned());
            clash
        })
    }

    /// Adds to `cells` those of these keys, which `rows` rows or list items have at `path`.
    pub fn add_cells<'a>(&'a self, rows: u64, path: &mut Vec<&'a str>, cells: &mut Cells) {
        let untyped = || self.shapes.iter().filter(|(_, shape)| !matches!(shape, Shape::Typed(_)));
        cells.add_objects(path, untyped().count() as u64, rows, self.members);
        for (key, shape) in untyped() {
            let (mut shape, mut rows) = (shape, rows);
            while let Shape::List { item, items } = shape {
                (shape, rows) = (item, *items);
            }
            if let Shape::Object(keys) = shape {
                path.push(key);
                keys.add_cells(rows, path, cells);
                path.pop();
            }
        }
    }

    /// A field for each key of the objects at `path`.
    pub fn fields(&self, path: &[&str], files: &Files) -> Result<Vec<Field>> {
        self.shapes
            .iter()
            .map(|(key, shape)| shape.field(key, &[path, &[key.as_str()]].concat(), files))
            .collect()
    }
}
