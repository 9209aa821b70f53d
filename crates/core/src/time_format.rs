//! Formats of dates: Java's patterns and `strftime`'s, both as chrono's dialect of the latter.
//!
//! Not promised: it is public only for orcsieve's own crates.

use std::fmt;

use chrono::{
    NaiveDateTime, NaiveTime, ParseError, ParseResult, TimeDelta,
    format::{self, Item, Numeric, Pad, Parsed, StrftimeItems},
};

use crate::{Error, Result, Value};

/// The fields of Java's patterns.
const JAVA_FIELDS: [(&str, &str); 24] = [
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("M", "%-m"),
    ("dd", "%d"),
    ("d", "%-d"),
    ("EEEE", "%A"),
    ("EEE", "%a"),
    ("E", "%a"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("hh", "%I"),
    ("h", "%-I"),
    ("a", "%p"),
    ("mm", "%M"),
    ("m", "%-M"),
    ("ss", "%S"),
    ("s", "%-S"),
    ("SSS", "%3f"),
    ("SSSSSS", "%6f"),
    ("SSSSSSSSS", "%9f"),
    ("XXX", "%#z"),
];

/// Fields that mean one thing to `strftime`, and another to the `date_format` of MySQL and Trino.
const DISPUTED_FIELDS: [&str; 14] =
    ["%c", "%D", "%e", "%h", "%k", "%l", "%M", "%s", "%u", "%v", "%V", "%W", "%x", "%X"];

/// Otherwise it is a Java pattern.
pub fn is_strftime(format: &str) -> bool {
    format.contains('%')
}

fn unsupported(field: &str, format: &str) -> Error {
    let way_on =
        if field == "yy" { "; a format of strftime's, such as '%m/%d/%y', reads short years" } else { "" };
    Error::invalid(format!("`{field}` in the format {} is not supported{way_on}", Value::from(format)))
}

/// `format` as a list of chrono's fields and of the text between them.
fn pieces(format: &str, unsupported_in_java: &str) -> Result<Vec<String>> {
    if is_strftime(format) { strftime_pieces(format) } else { java_pieces(format, unsupported_in_java) }
}

fn java_pieces(format: &str, unsupported_field: &str) -> Result<Vec<String>> {
    let letters: Vec<char> = format.chars().collect();
    let mut pieces = Vec::new();
    let mut is_quoted = false;
    for run in letters.chunk_by(|a, b| a == b) {
        let text: String = run.iter().collect();
        if run[0] == '\'' {
            pieces.push("'".repeat(run.len() / 2));
            is_quoted ^= run.len() % 2 == 1;
        } else if is_quoted || !(run[0].is_ascii_alphabetic() || "[]".contains(run[0])) {
            pieces.push(text);
        } else {
            match JAVA_FIELDS.iter().find(|(java, _)| *java == text) {
                Some((_, field)) if text != unsupported_field => pieces.push(field.to_string()),
                _ => return Err(unsupported(&text, format)),
            }
        }
    }
    Ok(pieces)
}

fn strftime_pieces(format: &str) -> Result<Vec<String>> {
    let mut pieces = Vec::new();
    let mut rest = format;
    while let Some((text, after)) = rest.split_once('%') {
        // Flags and a width may come before the letter.
        let letter = after.find(|letter: char| letter.is_ascii_alphabetic() || "%+".contains(letter));
        let (field, after) = after.split_at(letter.map_or(after.len(), |letter| letter + 1));
        // To chrono alone, `%f` is nanoseconds.
        let field = if field == "f" { "%6f".into() } else { format!("%{field}") };
        // chrono skips the name of a zone, and has none to write.
        if field == "%Z" || StrftimeItems::new(&field).parse().is_err() {
            return Err(unsupported(&field, format));
        }
        pieces.extend([text.into(), field]);
        rest = after;
    }
    pieces.push(rest.into());
    Ok(pieces)
}

/// `format` as DataFusion's `to_char` takes it.
pub fn for_writing(format: &str) -> Result<String> {
    // Java writes a zero offset as `Z`.
    let pieces = pieces(format, "XXX")?;
    let mut last_field = "";
    for field in pieces.iter().filter(|piece| piece.starts_with('%')) {
        let is_minute = field == "%M" && last_field.ends_with(['H', 'I']);
        if is_strftime(format) && DISPUTED_FIELDS.contains(&field.as_str()) && !is_minute {
            return Err(Error::invalid(format!(
                "`{field}` in the format {} has one meaning in strftime and another in MySQL and Trino; write \
                 a pattern such as 'yyyy-MMMM-dd HH:mm', or call to_char for strftime's",
                Value::from(format)
            )));
        }
        last_field = field;
    }
    Ok(pieces.concat())
}

/// Reads timestamps in one format. A field that the format lacks is that of 1970-01-01 00:00:00.
#[derive(Clone)]
pub struct TimeParser {
    format: String,
    items: Vec<Item<'static>>,
    /// Whether the format is only numbers side by side, as `HHmm` is, so that their widths matter.
    is_packed: bool,
}

impl TimeParser {
    /// Refuses a format that is unsupported, or surely a mistake.
    pub fn new(format: &str) -> Result<Self> {
        // Java reads two digits as a year of another century.
        let mut translated = pieces(format, "yy")?.concat();
        for fraction in [".%3f", ".%6f", ".%9f"] {
            translated = translated.replace(fraction, "%.f");
        }
        let items = StrftimeItems::new(&translated).parse_to_owned().map_err(Error::invalid)?;
        let has = |wanted: Numeric| {
            items.iter().any(|item| matches!(item, Item::Numeric(field, _) if *field == wanted))
        };
        let has_text = |fields: &[&str]| fields.iter().any(|field| translated.contains(field));
        if has(Numeric::Hour12) && !has_text(&["%p", "%P", "%r"]) {
            return Err(Error::invalid(
                "`hh` in a format needs `a` for AM or PM; the hour of the day is `HH`",
            ));
        }
        let has_month = has(Numeric::Month) || has_text(&["%b", "%B", "%h", "%c", "%v"]);
        if (has(Numeric::Year) || has(Numeric::YearMod100)) && has(Numeric::Day) && !has_month {
            let format = Value::from(format);
            return Err(Error::invalid(format!(
                "the format {format} has a year and a day, but no month, `MM` or `%m`"
            )));
        }
        let is_packed =
            items.len() > 1 && items.iter().all(|item| matches!(item, Item::Numeric(_, Pad::Zero)));
        Ok(Self { format: format.into(), items, is_packed })
    }

    /// The microseconds since 1970, in UTC, of the time that `text` spells.
    pub fn micros(&self, text: &str) -> Result<i64> {
        let (time, fields) = self.read(text).map_err(|cause| {
            let (text, format) = (Value::from(text), Value::from(self.format.as_str()));
            Error::invalid(format!("{text} does not have the format {format}: {cause}"))
        })?;
        Ok(time.and_utc().timestamp_micros() - i64::from(fields.offset().unwrap_or(0)) * 1_000_000)
    }

    /// `text` in ISO 8601, if it has the format: a date, a time, or a time in UTC, as the format has it.
    pub fn to_iso(&self, text: &str) -> Option<String> {
        let (time, fields) = self.read(text).ok()?;
        Some(match fields.offset() {
            Some(seconds) => format!("{:?}Z", time.checked_sub_signed(TimeDelta::seconds(seconds.into()))?),
            None if fields.hour_mod_12().is_none()
                && time.time() == NaiveTime::MIN
                && fields.timestamp().is_none() =>
            {
                time.date().to_string()
            }
            None => format!("{time:?}"),
        })
    }

    /// Whether the texts of this format are plain numbers, as those of `yyyyMMdd` and `yyyy.MM` are.
    pub fn reads_numbers(&self) -> bool {
        match Vec::from_iter(self.items.iter().filter(|item| !matches!(item, Item::Numeric(..))))[..] {
            [] => true,
            [Item::OwnedLiteral(text)] => &**text == ".",
            _ => false,
        }
    }

    /// The time on the text's own clock, and the fields that the text has.
    fn read(&self, text: &str) -> Result<(NaiveDateTime, Parsed), Unfit> {
        let mut fields = Parsed::new();
        format::parse(&mut fields, text, self.items.iter()).map_err(Unfit::Unreadable)?;
        // chrono takes a number that is short of digits, so 19 would be a year, and 130 would be 13:00.
        if fields.year().is_some_and(|year| year < 1000 && !text.contains(&format!("{year:04}"))) {
            return Err(Unfit::ShortYear);
        }
        let time = completed(fields.clone(), fields.offset().unwrap_or(0)).map_err(Unfit::Unreadable)?;
        if self.is_packed && time.format_with_items(self.items.iter()).to_string() != text {
            return Err(Unfit::MissingDigit);
        }
        Ok((time, fields))
    }
}

/// Why a text does not have a format.
enum Unfit {
    Unreadable(ParseError),
    ShortYear,
    MissingDigit,
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => error.fmt(f),
            Self::ShortYear => f.write_str("a year has four digits"),
            Self::MissingDigit => f.write_str("a digit is missing"),
        }
    }
}

/// The time on the clock of `offset_seconds`.
fn completed(mut fields: Parsed, offset_seconds: i32) -> ParseResult<NaiveDateTime> {
    if fields.timestamp().is_some() {
        return fields.to_naive_datetime_with_offset(offset_seconds);
    }
    if fields.year().or(fields.year_mod_100()).or(fields.isoyear()).is_none() {
        fields.set_year(1970)?;
    }
    let counts_weeks = fields.isoweek().or(fields.week_from_mon()).or(fields.week_from_sun()).is_some();
    if fields.ordinal().is_none() && !counts_weeks {
        fields.set_month(fields.month().unwrap_or(1).into())?;
        fields.set_day(fields.day().unwrap_or(1).into())?;
    }
    if fields.hour_mod_12().is_none() {
        fields.set_hour(0)?;
    }
    fields.set_minute(fields.minute().unwrap_or(0).into())?;
    fields.to_naive_datetime_with_offset(offset_seconds)
}
