//! A JSON value whose numbers keep their text. serde_json would round the long ones to doubles.

use std::borrow::Cow;

use json_event_parser::{JsonEvent, JsonSyntaxError, SliceJsonParser};

/// Values are read by recursion, so their depth has a limit.
const MAX_DEPTH: usize = 200;

#[derive(PartialEq)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Object(Vec<(Cow<'a, str>, Value<'a>)>),
}

pub static NULL: Value<'static> = Value::Null;

impl<'a> Value<'a> {
    /// Reads `text`, which is one whole value. The error is its cause.
    pub fn parse(text: &'a [u8]) -> Result<Self, String> {
        let mut events = SliceJsonParser::new(text);
        let first = next_event(&mut events)?;
        let value = read_value(first, &mut events, 0)?;
        match events.next() {
            Some(Err(error)) => Err(describe(&error)),
            _ => Ok(value),
        }
    }

    /// The value of an object's `key`, or null.
    pub fn member(&self, key: &str) -> &Self {
        let Self::Object(members) = self else { return &NULL };
        members.iter().rfind(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }

    /// The variant of a union, which is written as `{"tag":1,"value":"a"}`.
    pub fn tag(&self) -> Option<usize> {
        let Self::Number(tag) = self.member("tag") else { return None };
        tag.parse().ok()
    }

    /// A single value as text, and an outline of any other.
    pub fn text(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean(true) => "true",
            Self::Boolean(false) => "false",
            Self::Number(text) | Self::Text(text) => text,
            Self::List(_) => "[…]",
            Self::Object(_) => "{…}",
        }
    }
}

fn describe(error: &JsonSyntaxError) -> String {
    format!("bad JSON at byte {}: {}", error.location().start.offset + 1, error.message())
}

fn next_event<'a>(events: &mut SliceJsonParser<'a>) -> Result<JsonEvent<'a>, String> {
    events.next().ok_or("bad JSON: it ends too soon")?.map_err(|error| describe(&error))
}

/// The value that starts with the event `first`.
fn read_value<'a>(
    first: JsonEvent<'a>,
    events: &mut SliceJsonParser<'a>,
    depth: usize,
) -> Result<Value<'a>, String> {
    if depth > MAX_DEPTH {
        return Err(format!("values nest more than {MAX_DEPTH} deep"));
    }
    match first {
        JsonEvent::Null => Ok(Value::Null),
        JsonEvent::Boolean(value) => Ok(Value::Boolean(value)),
        JsonEvent::Number(text) => Ok(Value::Number(text)),
        JsonEvent::String(text) => Ok(Value::Text(text)),
        JsonEvent::StartArray => {
            let mut items = Vec::new();
            loop {
                match next_event(events)? {
                    JsonEvent::EndArray => return Ok(Value::List(items)),
                    first => items.push(read_value(first, events, depth + 1)?),
                }
            }
        }
        JsonEvent::StartObject => {
            let mut members = Vec::new();
            while let JsonEvent::ObjectKey(key) = next_event(events)? {
                let first = next_event(events)?;
                members.push((key, read_value(first, events, depth + 1)?));
            }
            Ok(Value::Object(members))
        }
        _ => Err("bad JSON: a value is missing".into()),
    }
}
