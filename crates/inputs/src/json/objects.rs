//! Cutting a file into the texts of its rows: its lines, or the items of the array that it is.

use std::io::{BufRead, Read};

use orcsieve::Result;

use super::Value;
use crate::{
    packed::Text,
    text::{MAX_ROW_BYTES, malformed},
};

pub const RULE: &str = "JSON must be one whole object a line, or one array of objects, in UTF-8";

/// The text of one row.
pub struct Object {
    /// Where it starts.
    pub line: u64,
    pub bytes: Vec<u8>,
}

impl Object {
    pub fn parse(&self) -> Result<Value<'_>> {
        Value::parse(&self.bytes).map_err(|cause| malformed(self.line, format!("{cause}; {RULE}")))
    }
}

pub struct Objects {
    text: Text,
    /// The line of the next byte.
    line: u64,
    form: Form,
}

enum Form {
    Lines,
    /// An item comes next.
    Array,
    Ended,
}

impl Objects {
    pub fn open(text: Text) -> Result<Self> {
        let mut objects = Self { text, line: 1, form: Form::Lines };
        if objects.skip_space()? == Some(b'[') {
            objects.text.consume(1);
            objects.form = Form::Array;
            if objects.skip_space()? == Some(b']') {
                objects.end_item()?;
            }
        }
        Ok(objects)
    }

    pub fn next_object(&mut self) -> Result<Option<Object>> {
        match self.form {
            Form::Lines => self.next_line(),
            Form::Array => self.next_item().map(Some),
            Form::Ended => Ok(None),
        }
    }

    /// Gives the byte that follows.
    fn skip_space(&mut self) -> Result<Option<u8>> {
        loop {
            match self.text.fill_buf()?.first().copied() {
                Some(space) if space.is_ascii_whitespace() => self.line += u64::from(space == b'\n'),
                other => return Ok(other),
            }
            self.text.consume(1);
        }
    }

    fn next_line(&mut self) -> Result<Option<Object>> {
        loop {
            let mut object = Object { line: self.line, bytes: Vec::new() };
            if (&mut self.text).take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut object.bytes)? == 0 {
                return Ok(None);
            }
            self.line += 1;
            if object.bytes.len() > MAX_ROW_BYTES {
                return Err(malformed(object.line, format!("the line is over 256 MiB; {RULE}")));
            }
            if !object.bytes.trim_ascii().is_empty() {
                return Ok(Some(object));
            }
        }
    }

    fn next_item(&mut self) -> Result<Object> {
        self.skip_space()?;
        let (mut object, mut nesting) = (Object { line: self.line, bytes: Vec::new() }, Nesting::default());
        loop {
            let buffer = self.text.fill_buf()?;
            if buffer.is_empty() {
                return Err(malformed(object.line, "the array is not closed; is the file cut short?"));
            }
            let end = buffer.iter().position(|&byte| nesting.ends_at(byte));
            let size_bytes = end.unwrap_or(buffer.len());
            object.bytes.extend(&buffer[..size_bytes]);
            self.text.consume(size_bytes);
            if object.bytes.len() > MAX_ROW_BYTES {
                return Err(malformed(
                    object.line,
                    "the item is over 256 MiB; is a quote or a bracket left open?",
                ));
            }
            if end.is_some() {
                self.line += memchr::memchr_iter(b'\n', &object.bytes).count() as u64;
                return self.end_item().map(|()| object);
            }
        }
    }

    /// Takes the `,` or `]` that comes next.
    fn end_item(&mut self) -> Result<()> {
        let is_last = self.skip_space()? == Some(b']');
        self.text.consume(1);
        if is_last {
            self.form = Form::Ended;
            if self.skip_space()?.is_some() {
                return Err(malformed(self.line, format!("more follows the array; {RULE}")));
            }
        }
        Ok(())
    }
}

/// Follows an item's brackets and strings, to find its end. The parser then checks it.
#[derive(Default)]
struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Whether `byte` is the `,` or `]` after the item.
    fn ends_at(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b',' | b']' if self.depth == 0 => return true,
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        false
    }
}
