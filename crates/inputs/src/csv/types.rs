//! Deciding a CSV column's type from all its values, and refusing to guess where that could be wrong.

use std::sync::LazyLock;

use orcsieve::{
    Result,
    arrow::{
        array::timezone::Tz,
        compute::kernels::cast_utils::{Parser, string_to_datetime},
        datatypes::{DataType, Date32Type, TimeUnit},
    },
};
use regex::RegexSet;

use super::records::malformed;

/// What a value looks like.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Look {
    Boolean,
    Integer,
    Float,
    Date,
    Timestamp,
    Instant,
    /// Digits that a number would not keep: a leading zero or plus, or too many.
    Code,
    LocalNumber,
    LocalDate,
    Text,
}

const LOOKS: usize = Look::Text as usize + 1;

/// Numbers with separators, other signs or units, and then dates in any order but ISO 8601's.
static LOCAL_FORMS: LazyLock<RegexSet> = LazyLock::new(|| {
    let number = r"(\d{1,3}([,.'\s]\d{3})+|\d+)([.,]\d+)?";
    let time = r"([ T]\d{1,2}:\d\d.*)?";
    let month = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    RegexSet::new([
        format!(r"^[-−(]?(\p{{Sc}}\s?)?{number}([-)]|\s?[%\p{{Sc}}]|\s\p{{L}}{{1,3}})?$"),
        format!(r"^(\d\d?/\d\d?/\d\d|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d{{4}}[-/.]\d\d?[-/.]\d\d?){time}$"),
        format!(r"^(\d\d?[- ]{month}|{month} \d\d?,?)[- ]\d{{2,4}}{time}$"),
    ])
    .unwrap_or_default()
});

/// Whether `value` stands for null in a column that is not text.
pub fn is_null_word(value: &str) -> bool {
    ["null", "na", "n/a", "#n/a", "\\n"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

fn number_look(value: &str) -> Option<Look> {
    let digits = value.strip_prefix(['-', '+']).unwrap_or(value);
    let padded = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        let plain = !padded && !value.starts_with('+') && value.parse::<i64>().is_ok();
        return Some(if plain { Look::Integer } else { Look::Code });
    }
    let overflows =
        value.parse::<f64>().ok()?.is_infinite() && digits.starts_with(|first: char| first.is_ascii_digit());
    // A double holds 15 digits. Amounts have a long whole part; measurements only a long fraction.
    let is_long = digits.bytes().take_while(u8::is_ascii_digit).count() > 15 && !digits.ends_with(".0");
    Some(if padded || overflows || is_long { Look::Code } else { Look::Float })
}

fn time_look(value: &str) -> Option<Look> {
    static UTC: LazyLock<Option<Tz>> = LazyLock::new(|| "+00:00".parse().ok());
    match value.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _] => Date32Type::parse(value).map(|_| Look::Date),
        [_, _, _, _, b'-', _, _, b'-', _, _, _, time @ ..] => {
            string_to_datetime(UTC.as_ref()?, value).ok()?;
            let zoned = time.iter().any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
            Some(if zoned { Look::Instant } else { Look::Timestamp })
        }
        _ => None,
    }
}

/// Whether a column's name reads as a number, date or time, as a value would.
pub fn is_value(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && number_look(name).or_else(|| time_look(name)).is_some()
}

/// `1.234`, which is over a thousand where the comma is the decimal mark.
fn may_be_thousands(value: &str) -> bool {
    let parts = value.trim_start_matches('-').split_once('.');
    parts.is_some_and(|(whole, rest)| {
        matches!(whole.as_bytes(), [b'1'..=b'9', more @ ..] if more.len() < 3)
            && rest.len() == 3
            && rest.bytes().all(|byte| byte.is_ascii_digit())
    })
}

struct Example {
    file: usize,
    line: u64,
    value: String,
}

/// What the values of one column have looked like.
#[derive(Default)]
pub struct Evidence {
    counts: [u64; LOOKS],
    first: [Option<Example>; LOOKS],
    needs_nanoseconds: bool,
    /// Some integer has more digits than a double keeps.
    needs_integer: bool,
    /// Some number shows that the point is a decimal mark.
    has_decimal_point: bool,
}

impl Evidence {
    /// Spreadsheets use the `delimiter` `;` where the comma is the decimal mark.
    pub fn add(&mut self, value: &str, delimiter: u8, file: usize, line: u64) {
        if value.is_empty() || is_null_word(value) {
            return;
        }
        let is_boolean = value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false");
        let look =
            is_boolean.then_some(Look::Boolean).or_else(|| number_look(value)).or_else(|| time_look(value));
        let look = look.unwrap_or_else(|| {
            // The patterns are slow, and a column that is mostly text is text whatever they say.
            let is_text = 2 * self.count(&[Look::Text]) > self.counts.iter().sum();
            match (!is_text).then(|| LOCAL_FORMS.matches(value).into_iter().next()).flatten() {
                Some(0) => Look::LocalNumber,
                Some(_) => Look::LocalDate,
                None => Look::Text,
            }
        });
        if let (Look::Timestamp | Look::Instant, Some((_, fraction))) = (look, value.split_once('.')) {
            self.needs_nanoseconds |=
                fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0');
        }
        self.needs_integer |= look == Look::Integer
            && value.len() > 15
            && value.parse::<f64>().is_ok_and(|rounded| format!("{rounded:.0}") != value);
        self.has_decimal_point |= look == Look::Float && !(delimiter == b';' && may_be_thousands(value));
        self.counts[look as usize] += 1;
        self.first[look as usize].get_or_insert_with(|| Example {
            file,
            line,
            value: value.chars().take(40).collect(),
        });
    }

    fn count(&self, looks: &[Look]) -> u64 {
        looks.iter().map(|look| self.counts[*look as usize]).sum()
    }

    /// Nanoseconds only where they are needed, since they reach no further than 2262.
    pub fn time_unit(&self) -> TimeUnit {
        if self.needs_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
    }

    /// The type of the column `name`. `file_names` are for the error.
    pub fn data_type(&self, name: &str, file_names: &[&str]) -> Result<DataType> {
        use Look::*;
        let total: u64 = self.counts.iter().sum();
        let unit = self.time_unit();
        let candidates: [(&[Look], DataType); 6] = [
            (&[Boolean], DataType::Boolean),
            (&[Integer], DataType::Int64),
            (&[Integer, Float], DataType::Float64),
            (&[Date], DataType::Date32),
            (&[Date, Timestamp], DataType::Timestamp(unit, None)),
            (&[Instant], DataType::Timestamp(unit, Some("UTC".into()))),
        ];
        if total == 0 || self.count(&[Code]) > 0 || (self.needs_integer && self.count(&[Float]) > 0) {
            return Ok(DataType::Utf8);
        }
        if let Some((_, data_type)) = candidates.into_iter().find(|(looks, _)| self.count(looks) == total) {
            let Some(Example { file, line, value }) =
                self.first[Float as usize].as_ref().filter(|_| !self.has_decimal_point)
            else {
                return Ok(data_type);
            };
            let cause = format!(
                "the point in `{value}` in column `{name}` may separate thousands; \
                 remove it, or if it is a decimal point give --schema '`{name}` double'"
            );
            return Err(malformed(*line, cause).at(file_names[*file]));
        }
        let families: [(&[Look], &[Look], &str); 4] = [
            (&[Integer, Float], &[LocalNumber], "a plain number such as -1234.5"),
            (&[Date, Timestamp], &[LocalDate], "a date such as 2024-01-31 or 2024-01-31 13:00:00"),
            (&[Instant], &[], "a time with an offset, as most of the column is"),
            (&[Boolean], &[], "true or false, as most of the column is"),
        ];
        let usual = families
            .into_iter()
            .find(|(plain, local, _)| 2 * (self.count(plain) + self.count(local)) > total);
        let Some((plain, _, expected)) = usual else { return Ok(DataType::Utf8) };
        let odd =
            self.first.iter().enumerate().filter(|(look, _)| plain.iter().all(|own| *own as usize != *look));
        let first_odd =
            odd.filter_map(|(_, first)| first.as_ref()).min_by_key(|first| (first.file, first.line));
        let Some(Example { file, line, value }) = first_odd else { return Ok(DataType::Utf8) };
        let cause = format!(
            "`{value}` in column `{name}` is not {expected}; correct it, or keep the column as text with --schema '`{name}` string'"
        );
        Err(malformed(*line, cause).at(file_names[*file]))
    }
}
