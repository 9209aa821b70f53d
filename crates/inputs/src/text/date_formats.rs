//! Dates and times in the caller's own formats, which are read by way of ISO 8601.

use std::borrow::Cow;

use orcsieve::{Error, Result, arrow::datatypes::DataType, time_format::TimeParser};

use super::{Number, excerpt};
use crate::{InputOptions, json::Value, schema::children};

pub struct DateFormats(Vec<TimeParser>);

fn holds_times(data_type: &DataType) -> bool {
    data_type.is_temporal() || children(data_type).iter().any(|child| holds_times(child.data_type()))
}

impl DateFormats {
    pub fn new(options: &InputOptions) -> Result<Self> {
        let has_typed_times = options.typed_columns().iter().any(|field| holds_times(field.data_type()));
        let parser = |format: &String| match TimeParser::new(format)? {
            parser if parser.reads_numbers() && !has_typed_times => Err(Error::invalid(format!(
                "any column of numbers could have the format '{format}'; name those that do, as in --schema 'day date'"
            ))),
            parser => Ok(parser),
        };
        let parsers = options.date_formats.iter().map(parser).collect::<Result<_>>();
        Ok(Self(parsers.map_err(|error| error.at("--date-format"))?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` in ISO 8601, if it has one of the formats. The error is its cause.
    pub fn read(&self, text: &str) -> Result<Option<String>, String> {
        let mut readings = self.0.iter().filter_map(|parser| parser.to_iso(text.trim_ascii()));
        let Some(first) = readings.next() else { return Ok(None) };
        match readings.find(|other| *other != first) {
            Some(other) => {
                Err(format!("`{}` is {first} by one --date-format, and {other} by another", excerpt(text)))
            }
            None => Ok(Some(first)),
        }
    }

    /// As [`read`](Self::read) in a column whose type is open, where a number stays a number.
    pub fn guess(&self, text: &str) -> Result<Option<String>, String> {
        if self.is_empty() || Number::parse(text).is_some() { Ok(None) } else { self.read(text) }
    }

    /// Rewrites every string in `value` that may be a time. It then serves only to choose types.
    pub fn guess_within(&self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::Text(text) => replace(self.guess(text)?, value),
            Value::List(items) => items.iter_mut().try_for_each(|item| self.guess_within(item))?,
            Value::Object(members) => {
                members.iter_mut().try_for_each(|(_, member)| self.guess_within(member))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Rewrites the parts of `value` that are times in `data_type`.
    pub fn read_within(&self, value: &mut Value, data_type: &DataType) -> Result<(), String> {
        match (&mut *value, data_type) {
            (Value::Text(text) | Value::Number(text), _) if data_type.is_temporal() => {
                replace(self.read(text)?, value)
            }
            (Value::List(items), DataType::List(item) | DataType::Map(item, _)) => {
                items.iter_mut().try_for_each(|value| self.read_within(value, item.data_type()))?;
            }
            (Value::Object(members), DataType::Struct(fields)) => {
                for (key, member) in members {
                    if let Some((_, field)) = fields.find(key) {
                        self.read_within(member, field.data_type())?;
                    }
                }
            }
            (Value::Object(members), DataType::Map(entries, _)) => {
                let [_, values] = children(entries.data_type())[..] else { return Ok(()) };
                members
                    .iter_mut()
                    .try_for_each(|(_, member)| self.read_within(member, values.data_type()))?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn replace(iso: Option<String>, value: &mut Value) {
    if let Some(iso) = iso {
        *value = Value::Text(Cow::Owned(iso));
    }
}
