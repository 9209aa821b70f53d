//! `LIKE`, `ILIKE` and regular expressions.

use datafusion_expr::{Expr, Like, lit};
use datafusion_sql::sqlparser::ast::{Expr as Sql, ValueWithSpan};
use orcsieve::{Value, arrow::datatypes::DataType};

use super::Planner;
use crate::{
    condition::{Condition, Test},
    error::{Result, invalid},
    literal::type_name,
    syntax::label,
};

/// A part of a `LIKE` pattern.
#[derive(Clone, Copy)]
enum Piece {
    AnyText,
    AnyCharacter,
    Exactly(char),
}

fn pieces(pattern: &str, escape: Option<char>) -> Result<Vec<Piece>> {
    let (mut characters, mut pieces) = (pattern.chars(), Vec::new());
    while let Some(character) = characters.next() {
        pieces.push(match character {
            _ if Some(character) == escape => Piece::Exactly(characters.next().ok_or_else(|| {
                invalid(format!("the pattern {} ends with its escape character", Value::from(pattern)))
            })?),
            '%' => Piece::AnyText,
            '_' => Piece::AnyCharacter,
            _ => Piece::Exactly(character),
        });
    }
    Ok(pieces)
}

fn as_like(pieces: impl IntoIterator<Item = Piece>) -> Test {
    let text = pieces.into_iter().map(|piece| match piece {
        Piece::AnyText => "%".into(),
        Piece::AnyCharacter => "_".into(),
        Piece::Exactly(special @ ('%' | '_' | '\\')) => format!("\\{special}"),
        Piece::Exactly(plain) => plain.into(),
    });
    Test::Like(text.collect())
}

fn as_regex_in_any_case(pieces: &[Piece]) -> Test {
    // An open end is left without its anchor, so that the search can look for the text alone.
    let (start, pieces) = if let [Piece::AnyText, rest @ ..] = pieces { ("", rest) } else { ("^", pieces) };
    let (end, pieces) = if let [rest @ .., Piece::AnyText] = pieces { ("", rest) } else { ("$", pieces) };
    let text = pieces.iter().map(|piece| match piece {
        Piece::AnyText => ".*".into(),
        Piece::AnyCharacter => ".".into(),
        Piece::Exactly(character) => regex_syntax::escape(&character.to_string()),
    });
    Test::Regex(format!("(?is){start}{}{end}", text.collect::<String>()))
}

fn similar_as_regex(pattern: &str, escape: Option<char>) -> String {
    let (mut characters, mut regex, mut in_class) = (pattern.chars(), String::new(), false);
    while let Some(character) = characters.next() {
        match character {
            _ if Some(character) == escape => {
                regex_syntax::escape_into(&characters.next().unwrap_or(character).to_string(), &mut regex);
            }
            '%' if !in_class => regex.push_str(".*"),
            '_' if !in_class => regex.push('.'),
            '.' | '^' | '$' | '\\' if !in_class => regex.extend(['\\', character]),
            _ => {
                in_class = character == '[' || in_class && character != ']';
                regex.push(character);
            }
        }
    }
    format!("(?s)^(?:{regex})$")
}

fn escape_character(clause: Option<&ValueWithSpan>) -> Result<Option<char>> {
    let Some(clause) = clause else { return Ok(Some('\\')) };
    match clause.value.clone().into_string() {
        Some(text) if text.chars().count() <= 1 => Ok(text.chars().next()),
        _ => Err(invalid(format!("ESCAPE takes one character, not {clause}"))),
    }
}

fn check_syntax(regex: &str) -> Result<()> {
    let Err(error) = regex_syntax::parse(regex) else { return Ok(()) };
    let message = error.to_string();
    let cause = message.rsplit("error: ").next().unwrap_or_default();
    Err(invalid(format!("bad regular expression {}: {cause}", Value::from(regex))))
}

/// Also refuses `\\d` and its like, which is how Spark spells `\d` and would silently match nothing.
pub(super) fn check_regex(regex: &str) -> Result<()> {
    let letters: Vec<_> = regex.chars().collect();
    let doubled =
        letters.windows(3).find(|three| three[..2] == ['\\'; 2] && "dDsSwWb.|([".contains(three[2]));
    match doubled {
        Some([.., letter]) => Err(invalid(format!(
            r"a backslash in text needs no escape: write \{letter} for \\{letter} in {}, or \x5c to match a backslash",
            Value::from(regex)
        ))),
        _ => check_syntax(regex),
    }
}

/// The text of a constant string.
pub(super) fn constant_text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

impl Planner<'_> {
    /// A value as a string. Numbers and dates are matched by their text, as in Spark.
    fn text(&mut self, syntax: &Sql) -> Result<Expr> {
        let value = self.value(syntax)?;
        let data_type = self.type_of(&value)?;
        if data_type.is_nested() {
            return Err(invalid(format!(
                "`{}` has type {}, not string",
                label(syntax),
                type_name(&data_type)
            )));
        }
        self.cast(value, &DataType::Utf8)
    }

    pub(super) fn like(
        &mut self,
        subject: &Sql,
        pattern: &Sql,
        escape: Option<&ValueWithSpan>,
        any_case: bool,
    ) -> Result<Condition> {
        let (subject, pattern, escape) =
            (self.text(subject)?, self.text(pattern)?, escape_character(escape)?);
        match constant_text(&pattern) {
            Some(pattern) if any_case => self.test(subject, as_regex_in_any_case(&pieces(pattern, escape)?)),
            Some(pattern) => self.test(subject, as_like(pieces(pattern, escape)?)),
            None if escape == Some('\\') => {
                self.holds(Expr::Like(Like::new(false, Box::new(subject), Box::new(pattern), None, any_case)))
            }
            None => Err(invalid("ESCAPE needs a constant pattern")),
        }
    }

    /// `starts_with`, `ends_with` or `contains`.
    pub(super) fn has_part(&mut self, name: &str, subject: &Sql, part: &Sql) -> Result<Condition> {
        let (subject, part) = (self.text(subject)?, self.text(part)?);
        let Some(text) = constant_text(&part) else {
            return self.holds(self.built_in(name, vec![subject, part])?);
        };
        let before = (name != "starts_with").then_some(Piece::AnyText);
        let after = (name != "ends_with").then_some(Piece::AnyText);
        self.test(subject, as_like(before.into_iter().chain(text.chars().map(Piece::Exactly)).chain(after)))
    }

    pub(super) fn regex(&mut self, subject: &Sql, pattern: &Sql, flags: &str) -> Result<Condition> {
        let (subject, pattern) = (self.text(subject)?, self.text(pattern)?);
        let Some(text) = constant_text(&pattern) else {
            let arguments = [subject, pattern].into_iter().chain((!flags.is_empty()).then(|| lit(flags)));
            return self.holds(self.built_in("regexp_like", arguments.collect())?);
        };
        let regex = if flags.is_empty() { text.into() } else { format!("(?{flags}){text}") };
        check_regex(&regex)?;
        self.test(subject, Test::Regex(regex))
    }

    /// `SIMILAR TO`, which DataFusion would take for a plain regular expression.
    pub(super) fn similar(
        &mut self,
        subject: &Sql,
        pattern: &Sql,
        escape: Option<&ValueWithSpan>,
    ) -> Result<Condition> {
        let (subject, pattern) = (self.text(subject)?, self.constant_string(pattern, "the pattern")?);
        let regex = similar_as_regex(&pattern, escape_character(escape)?);
        check_syntax(&regex)?;
        self.test(subject, Test::Regex(regex))
    }
}
