//! `get_json_object`: one part of a JSON text.

use std::{borrow::Cow, sync::Arc};

use datafusion_expr::Expr;
use json_event_parser::{JsonEvent, SliceJsonParser, WriterJsonSerializer};
use orcsieve::{
    Value,
    arrow::{
        array::{ArrayRef, AsArray, StringArray},
        datatypes::DataType,
    },
};
use regex::{Captures, Regex};

use crate::{
    error::{Result, invalid},
    functions::Kernel,
    plan::{Planner, patterns::constant_text},
};

/// One step of a path.
enum Step {
    Key(String),
    /// From 0.
    Item(usize),
}

/// Reads `$`, and then any of `.key`, `['key']` and `[0]`.
fn parse_path(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix("['") {
            quoted.split_once("']").map(|(key, after)| (Step::Key(key.into()), after))?
        } else if let Some(subscript) = rest.strip_prefix('[') {
            let (number, after) = subscript.split_once(']')?;
            (Step::Item(number.parse().ok()?), after)
        } else {
            let named = rest.strip_prefix('.')?;
            let (key, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            (Step::Key(key.into()), after)
        };
        if matches!(&step, Step::Key(key) if key.is_empty() || key == "*") {
            return None;
        }
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// Its methods give `None` where the text is not JSON, or lacks what is sought.
struct Reader<'a>(SliceJsonParser<'a>);

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<JsonEvent<'a>> {
        self.0.next()?.ok()
    }

    /// Gives `visit` each event of the value that starts with `first`.
    fn walk(
        &mut self,
        first: JsonEvent<'a>,
        mut visit: impl FnMut(JsonEvent<'a>) -> Option<()>,
    ) -> Option<()> {
        let (mut event, mut depth) = (first, 0_usize);
        loop {
            match event {
                JsonEvent::StartArray | JsonEvent::StartObject => depth += 1,
                JsonEvent::EndArray | JsonEvent::EndObject => depth = depth.checked_sub(1)?,
                _ => {}
            }
            visit(event)?;
            if depth == 0 {
                return Some(());
            }
            event = self.next()?;
        }
    }

    fn skip_value(&mut self) -> Option<()> {
        let first = self.next()?;
        self.walk(first, |_| Some(()))
    }

    /// Moves to just before the part that `step` names of the next value.
    fn enter(&mut self, step: &Step) -> Option<()> {
        match (self.next()?, step) {
            (JsonEvent::StartArray, Step::Item(number)) => (0..*number).try_for_each(|_| self.skip_value()),
            (JsonEvent::StartObject, Step::Key(wanted)) => loop {
                match self.next()? {
                    JsonEvent::ObjectKey(key) if key == *wanted => return Some(()),
                    JsonEvent::ObjectKey(_) => self.skip_value()?,
                    _ => return None,
                }
            },
            _ => None,
        }
    }
}

/// Logs have strings with a raw tab, or with an emoji that was cut in half. Spark reads those, and the parser does not.
struct Mender {
    string: Regex,
    flaw: Regex,
}

impl Mender {
    fn new() -> Result<Self> {
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        let flaw = format!(r"(?i){pair}|(?<half>\\ud[89a-f][0-9a-f]{{2}})|(?<control>[\x00-\x1f])|\\.");
        Ok(Self {
            string: Regex::new(r#""(?:[^"\\]|\\.)*""#).map_err(invalid)?,
            flaw: Regex::new(&flaw).map_err(invalid)?,
        })
    }

    fn mend<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if !self.flaw.is_match(json) {
            return json.into();
        }
        let escape = |flaw: &Captures| match (flaw.name("half"), flaw.name("control")) {
            (Some(_), _) => r"\ufffd".to_owned(),
            (_, Some(control)) => format!(r"\u{:04x}", control.as_str().as_bytes()[0]),
            _ => flaw[0].to_owned(),
        };
        self.string
            .replace_all(json, |string: &Captures| self.flaw.replace_all(&string[0], escape).into_owned())
    }
}

/// A string without its quotes, and any other value but null as compact JSON.
fn extract(text: &str, path: &[Step]) -> Option<String> {
    let mut reader = Reader(SliceJsonParser::new(text.as_bytes()));
    path.iter().try_for_each(|step| reader.enter(step))?;
    let found = match reader.next()? {
        JsonEvent::Null => return None,
        JsonEvent::String(text) => text.into_owned(),
        first => {
            let mut writer = WriterJsonSerializer::new(Vec::new());
            reader.walk(first, |event| writer.serialize_event(event).ok())?;
            String::from_utf8(writer.finish().ok()?).ok()?
        }
    };
    reader.0.all(|event| event.is_ok()).then_some(found)
}

impl Planner<'_> {
    pub(super) fn json_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        let ("get_json_object", [text, path]) = (name, arguments) else { return Ok(None) };
        let path = constant_text(path).ok_or_else(|| invalid("a JSON path must be a constant string"))?;
        let steps = parse_path(path).ok_or_else(|| {
            invalid(format!(
                "{} is not a JSON path such as '$.items[0].name', without `*`",
                Value::from(path)
            ))
        })?;
        let mender = Mender::new()?;
        let body = move |arrays: &[ArrayRef], _| {
            let parts = arrays[0].as_string::<i32>().iter().map(|text| extract(&mender.mend(text?), &steps));
            Ok(Arc::new(StringArray::from_iter(parts)) as _)
        };
        let kernel = Kernel::new(name, vec![DataType::Utf8], DataType::Utf8, body);
        Ok(Some(self.folded(kernel.call(vec![self.as_text(text)?]))))
    }
}
