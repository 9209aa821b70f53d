//! What a cell of a CSV file looks like.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{Evidence, Look, Number, look_of_number, time_look};

/// A number with separators, another sign, a currency or a unit.
static LOCAL_NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let number = r"(\d{1,3}([,.'\s]\d{3})+|\d+)([.,]\d+)?";
    Regex::new(&format!(r"^[-−(]?(\p{{Sc}}\s?)?{number}([-)]|\s?[%\p{{Sc}}]|\s\p{{L}}{{1,3}})?$")).ok()
});

/// A date in any order but ISO 8601's, or with the name of its month.
static LOCAL_DATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let in_digits = r"\d\d?/\d\d?/\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?";
    let month = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    let in_words = format!(r"(\d\d?[- ]{month}|{month} \d\d?,?)[- ]\d{{2,4}}");
    Regex::new(&format!(r"^({in_digits}|{in_words})([ T]\d{{1,2}}:\d\d.*)?$")).ok()
});

const NULL_WORDS: [&str; 5] = ["NULL", "NA", "N/A", "#N/A", "\\N"];

/// The look of `cell`, in a file with this `delimiter` and a column that has shown `evidence`.
pub fn look_of(cell: &str, delimiter: u8, evidence: &Evidence) -> Look {
    let is_any_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    let matches = |pattern: &Option<Regex>| pattern.as_ref().is_some_and(|pattern| pattern.is_match(cell));
    if let Some(number) = Number::parse(cell) {
        number_look(cell, &number, delimiter)
    } else if let Some(look) = time_look(cell) {
        look
    } else if is_any_of(&["true", "false"]) {
        Look::Boolean
    } else if is_any_of(&NULL_WORDS) {
        Look::NullWord
    } else if cell.parse::<f64>().is_ok() {
        // `NaN` or an infinity.
        Look::Float
    } else if evidence.is_mostly_text() {
        // The patterns are slow, and such a column is text whatever they say.
        Look::Text
    } else if matches(&LOCAL_NUMBER) {
        Look::LocalNumber
    } else if matches(&LOCAL_DATE) {
        Look::LocalDate
    } else {
        Look::Text
    }
}

fn number_look(cell: &str, number: &Number, delimiter: u8) -> Look {
    let (whole, look) = (number.whole, look_of_number(number));
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    let is_integer = matches!(look, Look::Integer | Look::LongInteger);
    let is_long_with_fraction = whole.len() > 15 && !is_integer && !cell.ends_with(".0");
    if is_padded || is_long_with_fraction || (is_integer && cell.starts_with('+')) {
        return Look::Code;
    }
    // Spreadsheets separate cells with `;` where the comma is the decimal mark.
    let has_group = number.fraction.is_some_and(|fraction| fraction.len() == 3) && !cell.contains(['e', 'E']);
    if delimiter == b';' && has_group && matches!(whole.len(), 1..=3) && whole != "0" {
        return Look::MaybeThousands;
    }
    look
}

/// Whether a column's name reads as a number, date or time, as a value would.
pub fn is_value(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && (Number::parse(name).is_some() || time_look(name).is_some())
}

/// Whether a row's first value marks it as the sum of the others.
pub fn is_total_label(cell: &str) -> bool {
    let label = cell.trim_end_matches(':');
    ["total", "totals", "grand total"].iter().any(|total| total.eq_ignore_ascii_case(label))
}
