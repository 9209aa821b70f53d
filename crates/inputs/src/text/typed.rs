//! A column whose type is given. Its values still choose the unit of each timestamp in it.

use orcsieve::arrow::datatypes::{DataType, Field, TimeUnit};

use super::{places_of_a_second, times::unit_for};
use crate::{
    json::Value,
    schema::{children, map_leaves},
};

pub struct TypedColumn {
    field: Field,
    children: Vec<TypedColumn>,
    has_timestamps: bool,
    places_of_a_second: usize,
}

impl TypedColumn {
    pub fn new(field: &Field) -> Self {
        let children: Vec<_> = children(field.data_type()).into_iter().map(Self::new).collect();
        let has_timestamps = matches!(field.data_type(), DataType::Timestamp(..))
            || children.iter().any(|child| child.has_timestamps);
        Self { field: field.clone(), children, has_timestamps, places_of_a_second: 0 }
    }

    /// Takes a cell of a CSV file, in which a nested value is JSON. Reading the rows reports a bad one.
    pub fn add_text(&mut self, text: &str) {
        if !self.has_timestamps {
            return;
        }
        if self.children.is_empty() {
            self.places_of_a_second = self.places_of_a_second.max(places_of_a_second(text));
        } else if let Ok(value) = Value::parse(text.as_bytes()) {
            self.add(&value);
        }
    }

    pub fn add(&mut self, value: &Value) {
        if !self.has_timestamps {
            return;
        }
        match (self.field.data_type(), value) {
            (DataType::Timestamp(..), Value::Text(text)) => self.add_text(text),
            (DataType::List(_) | DataType::Map(..), Value::List(items)) => {
                for item in items {
                    self.children[0].add(item);
                }
            }
            (DataType::Map(..), Value::Object(members)) => {
                let [keys, values] = &mut self.children[0].children[..] else { return };
                for (key, value) in members {
                    keys.add_text(key);
                    values.add(value);
                }
            }
            (DataType::Struct(_), Value::Object(_)) => {
                for child in self.children.iter_mut().filter(|child| child.has_timestamps) {
                    child.add(value.member(child.field.name()));
                }
            }
            (DataType::Union(..), Value::Object(_)) => {
                if let Some(variant) = value.tag().and_then(|tag| self.children.get_mut(tag)) {
                    variant.add(value.member("value"));
                }
            }
            _ => {}
        }
    }

    /// The given field, with the `name` that the input has for it.
    pub fn field(&self, name: &str) -> Field {
        let mut units = self.timestamp_units().into_iter();
        let field = map_leaves(&self.field, &mut |leaf| match leaf {
            DataType::Timestamp(unit, zone) => {
                DataType::Timestamp(units.next().unwrap_or(*unit), zone.clone())
            }
            other => other.clone(),
        });
        field.with_name(name)
    }

    fn timestamp_units(&self) -> Vec<TimeUnit> {
        match self.field.data_type() {
            DataType::Timestamp(..) => vec![unit_for(self.places_of_a_second)],
            _ => self.children.iter().flat_map(Self::timestamp_units).collect(),
        }
    }
}
