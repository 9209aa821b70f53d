//! Schemas in the type notation of ORC and Hive.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};

use super::{bounded_string, list_of, map_of, union_of};
use crate::{Error, Result, orc::format::MAX_TYPE_DEPTH};

/// Reads a schema as ORC writes it, `struct<id:bigint,tags:array<string>>`, or as a table's column
/// list, `id bigint, tags array<string>`. Unusual names go in backticks.
///
/// ```
/// let schema = orcsieve::parse_schema("id bigint, `unit price` decimal(12,2)")?;
/// assert_eq!(schema.field(1).name(), "unit price");
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub fn parse_schema(text: &str) -> Result<SchemaRef> {
    let (mut wrapped, mut listed) = (Parser { rest: text }, Parser { rest: text });
    let (fields, mut parser) = if wrapped.eat("struct") && wrapped.eat("<") {
        (wrapped.closed(|parser| parser.field(0))?, wrapped)
    } else {
        (listed.list(|parser| parser.field(0))?, listed)
    };
    if !parser.skip_space().is_empty() {
        return Err(parser.expected("a comma or the end"));
    }
    Ok(Arc::new(Schema::new(fields)))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn skip_space(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn expected(&mut self, what: &str) -> Error {
        let found: String = self.skip_space().chars().take_while(|&letter| letter != '\n').take(20).collect();
        let place = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };
        Error::invalid(format!("cannot read the schema: expected {what} at {place}"))
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self
            .skip_space()
            .split_at_checked(token.len())
            .filter(|(head, _)| head.eq_ignore_ascii_case(token));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn word(&mut self) -> &'a str {
        let end = self.skip_space().find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list, perhaps empty, and its `>`.
    fn closed(&mut self, item: impl FnMut(&mut Self) -> Result<Field>) -> Result<Vec<Field>> {
        let items = if self.skip_space().starts_with('>') { Vec::new() } else { self.list(item)? };
        self.require(">").map(|()| items)
    }

    /// Numbers in brackets, if there are any.
    fn arguments(&mut self) -> Result<Vec<u32>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        let numbers = self.list(|parser| parser.word().parse().map_err(|_| parser.expected("a number")))?;
        self.require(")").map(|()| numbers)
    }

    fn field(&mut self, depth: usize) -> Result<Field> {
        let mut parts = Vec::new();
        // A doubled backtick closes one quoted part and opens the next.
        while self.skip_space().starts_with('`') {
            let (part, rest) =
                self.rest[1..].split_once('`').ok_or_else(|| self.expected("a closing backtick"))?;
            parts.push(part);
            self.rest = rest;
        }
        if parts.is_empty() {
            parts.push(
                Some(self.word()).filter(|word| !word.is_empty()).ok_or_else(|| self.expected("a name"))?,
            );
        }
        self.eat(":");
        Ok(self.unnamed(depth)?.with_name(parts.join("`")))
    }

    fn unnamed(&mut self, depth: usize) -> Result<Field> {
        if depth >= MAX_TYPE_DEPTH {
            return Err(Error::limit(format!("types nest more than {MAX_TYPE_DEPTH} deep")));
        }
        let mut start = Parser { rest: self.rest };
        let name = self.word().to_lowercase();
        let data_type = match (name.as_str(), &self.arguments()?[..]) {
            ("boolean", []) => DataType::Boolean,
            ("tinyint" | "byte", []) => DataType::Int8,
            ("smallint" | "short", []) => DataType::Int16,
            ("int" | "integer", []) => DataType::Int32,
            ("bigint" | "long", []) => DataType::Int64,
            ("float" | "real", []) => DataType::Float32,
            ("double", []) => DataType::Float64,
            ("string" | "varchar", []) => DataType::Utf8,
            ("varchar" | "char", [length]) => return Ok(bounded_string(format!("{name}({length})"))),
            ("binary", []) => DataType::Binary,
            ("date", []) => DataType::Date32,
            ("timestamp", []) => {
                let instant = self.eat("with");
                if instant {
                    ["local", "time", "zone"].into_iter().try_for_each(|word| self.require(word))?;
                }
                DataType::Timestamp(TimeUnit::Nanosecond, instant.then(|| "UTC".into()))
            }
            ("decimal", numbers @ ([] | [_] | [_, _])) => {
                let (precision, scale) =
                    (numbers.first().map_or(38, |p| *p), numbers.get(1).map_or(0, |s| *s));
                match (u8::try_from(precision), i8::try_from(if numbers.is_empty() { 18 } else { scale })) {
                    (Ok(digits @ 1..=38), Ok(places)) if scale <= precision => {
                        DataType::Decimal128(digits, places)
                    }
                    _ => return Err(start.expected("a precision of 1 to 38 and a scale within it")),
                }
            }
            ("struct", []) if self.eat("<") => {
                DataType::Struct(self.closed(|parser| parser.field(depth + 1))?.into())
            }
            ("array" | "map" | "uniontype", []) if self.eat("<") => {
                let inner = self.closed(|parser| parser.unnamed(depth + 1))?;
                match (name.as_str(), &inner[..]) {
                    ("array", [item]) => list_of(item.clone()),
                    ("map", [key, value]) => map_of(key.clone(), value.clone()),
                    ("uniontype", [_, ..]) if inner.len() <= 128 => union_of(inner),
                    _ => return Err(start.expected("another number of inner types")),
                }
            }
            _ => return Err(start.expected("a type")),
        };
        Ok(Field::new("", data_type, true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_notations_give_one_schema() {
        let orc =
            parse_schema("struct<`a``b`:map<string,array<int>>,t:timestamp with local time zone>").unwrap();
        let list =
            parse_schema(" `a``b` MAP<STRING, ARRAY<INT>>,\n t TIMESTAMP WITH LOCAL TIME ZONE ").unwrap();
        assert_eq!(orc, list);
        assert_eq!(orc.field(0).name(), "a`b");
        assert_eq!(orc.field(1).data_type(), &DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())));
    }

    #[test]
    fn errors_say_where() {
        let message = |text| parse_schema(text).unwrap_err().to_string();
        assert_eq!(message("a int, b strng"), "cannot read the schema: expected a type at `strng`");
        assert_eq!(message("struct<a:int"), "cannot read the schema: expected `>` at the end");
        assert!(message(&format!("a {}", "array<".repeat(500))).contains("nest"));
    }
}
