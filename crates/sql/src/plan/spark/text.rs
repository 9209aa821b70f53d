//! Strings. A number or a date stands for its text, as a partition's value often must.

use std::{iter, sync::Arc};

use datafusion_expr::{Expr, lit};
use orcsieve::{
    Value,
    arrow::{
        array::{ArrayRef, AsArray, ListBuilder, StringArray, StringBuilder},
        compute::kernels::concat_elements::concat_elements_utf8_many,
        datatypes::{DataType, Int64Type},
    },
};
use regex::{Match, Regex};

use crate::{
    error::{Result, invalid},
    functions::Kernel,
    literal,
    plan::{
        Planner,
        patterns::{check_regex, constant_text},
    },
};

/// DataFusion's functions whose first argument is a string, and which would refuse a number or a date.
const ON_TEXT: [&str; 13] = [
    "char_length",
    "character_length",
    "instr",
    "left",
    "length",
    "lower",
    "lpad",
    "replace",
    "right",
    "rpad",
    "split_part",
    "substring_index",
    "upper",
];

/// Counts characters from 1, or from the end if `start` is negative; 0 is 1.
fn substring(text: &str, start: i64, length: i64) -> &str {
    let first = match start {
        ..0 => start + text.chars().count() as i64,
        _ => (start - 1).max(0),
    };
    let offset = |position: i64| {
        let position = usize::try_from(position.max(0)).unwrap_or(usize::MAX);
        text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset)
    };
    &text[offset(first)..offset(first.saturating_add(length.max(0)))]
}

fn substrings(arrays: &[ArrayRef], _: usize) -> Result<ArrayRef> {
    let [starts, lengths] = [1, 2].map(|at| arrays[at].as_primitive::<Int64Type>());
    let rows = arrays[0].as_string::<i32>().iter().zip(starts).zip(lengths);
    let parts = rows.map(|((text, start), length)| Some(substring(text?, start?, length?)));
    Ok(Arc::new(StringArray::from_iter(parts)))
}

/// The parts of `text` between the matches of `separator`, at most `limit` of them. As in Spark, an empty
/// match at the start makes no part, nor does the empty pattern at the end.
fn split<'a>(text: &'a str, separator: &Regex, limit: usize) -> Vec<&'a str> {
    let makes_part =
        |found: &Match| found.end() > 0 && !(separator.as_str().is_empty() && found.end() == text.len());
    // Unlike `find_iter`, Java takes an empty match that directly follows another match.
    let matches = iter::successors(separator.find(text), |last| {
        let step = if last.is_empty() { text[last.end()..].chars().next()?.len_utf8() } else { 0 };
        separator.find_at(text, last.end() + step)
    });
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in matches.filter(makes_part).take(limit - 1) {
        parts.push(&text[start..found.start()]);
        start = found.end();
    }
    parts.push(&text[start..]);
    parts
}

impl Planner<'_> {
    pub(super) fn text_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        Ok(Some(match (name, arguments) {
            ("substr" | "substring", [text, start, length @ ..]) if length.len() < 2 => {
                let length = length.first().map_or(Ok(lit(i64::MAX)), |length| self.integer(name, length))?;
                let arguments = vec![self.as_text(text)?, self.integer(name, start)?, length];
                let types = vec![DataType::Utf8, DataType::Int64, DataType::Int64];
                self.folded(Kernel::new(name, types, DataType::Utf8, substrings).call(arguments))
            }
            ("concat", [first, rest @ ..]) if !self.type_of(first)?.is_nested() => {
                let parts = rest.iter().map(|part| self.as_text(part)).collect::<Result<Vec<_>>>()?;
                let arguments = [vec![self.as_text(first)?], parts].concat();
                let types = vec![DataType::Utf8; arguments.len()];
                self.folded(Kernel::new(name, types, DataType::Utf8, concatenated).call(arguments))
            }
            ("locate" | "position", [part, text]) => {
                self.built_in("strpos", vec![self.as_text(text)?, self.as_text(part)?])?
            }
            ("regexp_extract", [text, pattern]) => self.extracted(text, pattern, &lit(1_i64))?,
            ("regexp_extract", [text, pattern, group]) => self.extracted(text, pattern, group)?,
            ("split", [text, pattern]) => self.split(text, pattern, &lit(0_i64))?,
            ("split", [text, pattern, limit]) => self.split(text, pattern, limit)?,
            ("regexp_replace", [text, pattern, replacement]) => {
                constant_text(pattern).map(check_regex).transpose()?;
                // Rust would take `$1x` for the group called `1x`.
                let braced = constant_text(replacement).map(|text| {
                    lit((0..10).fold(text.to_owned(), |text, n| {
                        text.replace(&format!("${n}"), &format!("${{{n}}}"))
                    }))
                });
                let replacement = braced.unwrap_or_else(|| replacement.clone());
                self.built_in(name, vec![self.as_text(text)?, pattern.clone(), replacement, lit("g")])?
            }
            (_, [text, rest @ ..]) if ON_TEXT.contains(&name) => {
                self.built_in(name, [&[self.as_text(text)?], rest].concat())?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn as_text(&self, value: &Expr) -> Result<Expr> {
        match self.type_of(value)? {
            nested if nested.is_nested() => Err(invalid(format!(
                "expected a string, not a value of type {}",
                literal::type_name(&nested)
            ))),
            _ => self.cast(value.clone(), &DataType::Utf8),
        }
    }

    /// A limit that is not above 0 is none.
    fn split(&self, text: &Expr, pattern: &Expr, limit: &Expr) -> Result<Expr> {
        let (Some(pattern), Some(Value::Integer(limit))) =
            (constant_text(pattern), limit.as_literal().and_then(literal::from_scalar))
        else {
            return Err(invalid("`split` needs a constant pattern and limit"));
        };
        check_regex(pattern)?;
        let separator = Regex::new(pattern).map_err(invalid)?;
        let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let body = move |arrays: &[ArrayRef], _| {
            let mut lists = ListBuilder::new(StringBuilder::new());
            for text in arrays[0].as_string::<i32>() {
                lists.append_option(text.map(|text| split(text, &separator, limit).into_iter().map(Some)));
            }
            Ok(Arc::new(lists.finish()) as _)
        };
        let kernel =
            Kernel::new("split", vec![DataType::Utf8], DataType::new_list(DataType::Utf8, true), body);
        Ok(self.folded(kernel.call(vec![self.as_text(text)?])))
    }

    /// A group of the first match; empty if there is none.
    fn extracted(&self, text: &Expr, pattern: &Expr, group: &Expr) -> Result<Expr> {
        let (Some(pattern), Some(Value::Integer(group))) =
            (constant_text(pattern), group.as_literal().and_then(literal::from_scalar))
        else {
            return Err(invalid("`regexp_extract` needs a constant pattern and group"));
        };
        check_regex(pattern)?;
        let regex = Regex::new(pattern).map_err(invalid)?;
        let Some(group) = usize::try_from(group).ok().filter(|group| *group < regex.captures_len()) else {
            return Err(invalid(format!(
                "{} has no group {group}; 0 is the whole match",
                Value::from(pattern)
            )));
        };
        let body = move |arrays: &[ArrayRef], _| {
            let mut groups = regex.capture_locations();
            let parts = arrays[0].as_string::<i32>().iter().map(|text| {
                let found = regex.captures_read(&mut groups, text?).and_then(|_| groups.get(group));
                found.map_or(Some(""), |(start, end)| text?.get(start..end))
            });
            Ok(Arc::new(StringArray::from_iter(parts)) as _)
        };
        let kernel = Kernel::new("regexp_extract", vec![DataType::Utf8], DataType::Utf8, body);
        Ok(self.folded(kernel.call(vec![self.as_text(text)?])))
    }
}

/// Null if any part is.
fn concatenated(arrays: &[ArrayRef], _: usize) -> Result<ArrayRef> {
    let parts: Vec<_> = arrays.iter().map(|array| array.as_string::<i32>()).collect();
    Ok(Arc::new(concat_elements_utf8_many(&parts)?))
}
