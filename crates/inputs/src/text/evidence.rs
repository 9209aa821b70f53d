//! Choosing a column's type from all its values, and refusing to guess where that could be wrong.

use orcsieve::{
    Error, Result,
    arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType},
};

use self::Look::*;
use super::{Number, excerpt, is_leap_second, malformed, places_of_a_second, times::unit_for};
use crate::Files;

/// What a value looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    Boolean,
    Integer,
    /// An integer that a double would round.
    LongInteger,
    /// A fraction that a double prints back.
    Float,
    /// A double with more digits than it needs, or else a long decimal.
    LongDouble,
    /// A fraction that a double would round.
    LongFraction,
    /// `1.234` where the comma may be the decimal mark.
    MaybeThousands,
    Date,
    Timestamp,
    /// A time with an offset.
    Instant,
    /// Digits that a number would not keep: a leading zero or plus, or too many.
    Code,
    /// A number with separators, a currency or a unit.
    LocalNumber,
    /// A date in another form than ISO 8601's.
    LocalDate,
    /// A word such as `NA`, which some programs write for null.
    NullWord,
    Text,
}

const LOOKS: usize = Text as usize + 1;
const FRACTIONS: &[Look] = &[Float, LongDouble, LongFraction, MaybeThousands];
const NUMBERS: &[Look] = &[Integer, LongInteger, Float, LongDouble, LongFraction, MaybeThousands];
const TIMES: &[Look] = &[Date, Timestamp, Instant, LocalDate];

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: usize,
    pub line: u64,
}

struct Example {
    look: Look,
    place: Place,
    value: String,
}

/// What the values of one column have looked like.
#[derive(Default)]
pub struct Evidence {
    counts: [u64; LOOKS],
    /// The first value of each look, in the order of the input.
    examples: Vec<Example>,
    places_of_a_second: usize,
    digits_before_point: i64,
    digits_after_point: i64,
    /// There is a `NaN` or an infinity, which no decimal holds.
    has_named_float: bool,
}

/// Why a column has no sure type.
enum Doubt<'a> {
    /// Most values are what the text describes, and this one is not.
    Stray(&'a Example, &'static str),
    /// A time with an offset, and a date or time without.
    MixedOffsets(&'a Example, &'a Example),
    Thousands(&'a Example),
    TooManyDigits(&'a Example),
}

impl Evidence {
    pub fn add(&mut self, look: Look, value: &str, place: Place) {
        if self.counts[look as usize] == 0 {
            self.examples.push(Example { look, place, value: excerpt(value) });
        }
        self.counts[look as usize] += 1;
        if matches!(look, Timestamp | Instant) {
            self.places_of_a_second = self.places_of_a_second.max(places_of_a_second(value));
        } else if NUMBERS.contains(&look) {
            self.add_digits(value);
        }
    }

    /// Adds `value` if it is a short, plain integer and not the first. Most cells of most files are, and
    /// this takes a fraction of the time that finding their look does.
    pub fn add_if_integer(&mut self, value: &str) -> bool {
        let digits = value.strip_prefix('-').unwrap_or(value).as_bytes();
        let is_plain = match digits {
            [b'0'] => true,
            [b'1'..=b'9', rest @ ..] => rest.len() < 15 && rest.iter().all(u8::is_ascii_digit),
            _ => false,
        };
        if !is_plain || self.counts[Integer as usize] == 0 {
            return false;
        }
        self.counts[Integer as usize] += 1;
        self.digits_before_point =
            self.digits_before_point.max(digits.len() as i64 - i64::from(digits == b"0"));
        true
    }

    fn add_digits(&mut self, value: &str) {
        let Some(number) = Number::parse(value) else {
            self.has_named_float = true;
            return;
        };
        let (before, after) = number.decimal_digits();
        self.digits_before_point = self.digits_before_point.max(before);
        self.digits_after_point = self.digits_after_point.max(after);
    }

    fn count(&self, looks: &[Look]) -> u64 {
        looks.iter().map(|look| self.counts[*look as usize]).sum()
    }

    fn has(&self, looks: &[Look]) -> bool {
        self.count(looks) > 0
    }

    /// How many values there are, apart from the words that may mean null.
    fn values(&self) -> u64 {
        self.counts.iter().sum::<u64>() - self.count(&[NullWord])
    }

    pub fn is_mostly_text(&self) -> bool {
        2 * self.count(&[Text]) > self.values()
    }

    pub fn is_mostly_times(&self) -> bool {
        2 * self.count(TIMES) > self.values()
    }

    /// The type of the values at `path`: a column's name, and then any keys within it.
    pub fn data_type(&self, path: &[&str], files: &Files) -> Result<DataType> {
        self.choose().map_err(|doubt| doubt.into_error(path, files))
    }

    fn choose(&self) -> Result<DataType, Doubt<'_>> {
        if self.has(&[Code]) || (self.has(&[LongInteger]) && self.has(FRACTIONS)) {
            Ok(DataType::Utf8)
        } else if 2 * (self.count(NUMBERS) + self.count(&[LocalNumber])) > self.values() {
            self.expect_only(NUMBERS, "a plain number such as -1234.5")?;
            self.number_type()
        } else if self.is_mostly_times() {
            self.time_type()
        } else if 2 * self.count(&[Boolean]) > self.values() {
            self.expect_only(&[Boolean], "true or false, as most of the column is")?;
            Ok(DataType::Boolean)
        } else {
            Ok(DataType::Utf8)
        }
    }

    fn expect_only(&self, looks: &[Look], description: &'static str) -> Result<(), Doubt<'_>> {
        match self.examples.iter().find(|example| !looks.contains(&example.look)) {
            Some(stray) => Err(Doubt::Stray(stray, description)),
            None => Ok(()),
        }
    }

    fn example(&self, look: Look) -> Option<&Example> {
        self.examples.iter().find(|example| example.look == look)
    }

    fn number_type(&self) -> Result<DataType, Doubt<'_>> {
        if !self.has(FRACTIONS) {
            return Ok(DataType::Int64);
        }
        if let Some(example) = self.example(MaybeThousands)
            && self.count(FRACTIONS) == self.count(&[MaybeThousands])
        {
            return Err(Doubt::Thousands(example));
        }
        if self.has(&[LongDouble, LongFraction])
            && let Some(decimal) = self.decimal_type()
        {
            return Ok(decimal);
        }
        match self.example(LongFraction) {
            Some(example) => Err(Doubt::TooManyDigits(example)),
            None => Ok(DataType::Float64),
        }
    }

    /// The widest decimal with the places of all the numbers, if it holds them.
    fn decimal_type(&self) -> Option<DataType> {
        let digits = self.digits_before_point + self.digits_after_point;
        if self.has_named_float || digits > DECIMAL128_MAX_PRECISION.into() {
            return None;
        }
        Some(DataType::Decimal128(DECIMAL128_MAX_PRECISION, self.digits_after_point.try_into().ok()?))
    }

    fn time_type(&self) -> Result<DataType, Doubt<'_>> {
        self.expect_only(&[Date, Timestamp, Instant], "a date such as 2024-01-31 or 2024-01-31 13:00:00")?;
        if let Some(with_offset) = self.example(Instant)
            && let Some(without) = self.example(Timestamp).or(self.example(Date))
        {
            return Err(Doubt::MixedOffsets(with_offset, without));
        }
        if !self.has(&[Timestamp, Instant]) {
            return Ok(DataType::Date32);
        }
        Ok(DataType::Timestamp(unit_for(self.places_of_a_second), None))
    }
}

impl Doubt<'_> {
    fn into_error(self, path: &[&str], files: &Files) -> Error {
        let (Self::Stray(example, _)
        | Self::MixedOffsets(example, _)
        | Self::Thousands(example)
        | Self::TooManyDigits(example)) = self;
        let subject = format!("`{}` in column `{}`", example.value, path.join("."));
        let schema = |type_name: &str| match path {
            [name] => format!("--schema '`{name}` {type_name}'"),
            _ => format!("a --schema that makes it a {type_name}"),
        };
        let cause = match self {
            Self::Stray(_, expected) if example.look == NullWord => format!(
                "{subject} is not {expected}; if it means null give --null '{}', or keep the column as text with {}",
                example.value,
                schema("string")
            ),
            Self::Stray(..) if is_leap_second(&example.value) => format!(
                "{subject} is a leap second, which no timestamp holds; correct it, or keep the column as text with {}",
                schema("string")
            ),
            Self::Stray(_, expected) if example.look == LocalDate => format!(
                "{subject} is not {expected}; give its own form, as in --date-format dd/MM/yyyy or M/d/yyyy, correct it, or keep the column as text with {}",
                schema("string")
            ),
            Self::MixedOffsets(_, without) => format!(
                "{subject} has an offset from UTC, but `{}` has none and could be in any zone; \
                 give all an offset, or take those without one as UTC with {}",
                without.value,
                schema("timestamp")
            ),
            Self::Stray(_, expected) => {
                format!(
                    "{subject} is not {expected}; correct it, or keep the column as text with {}",
                    schema("string")
                )
            }
            Self::Thousands(_) => format!(
                "the point in {subject} may separate thousands; remove it, or if it is a decimal point give {}",
                schema("double")
            ),
            Self::TooManyDigits(_) => format!(
                "{subject} has more digits than a double keeps, and no decimal holds the whole column; \
                 give {}, or {} with --allow-rounding",
                schema("string"),
                schema("double")
            ),
        };
        malformed(example.place.line, cause).at(files.name(example.place.file))
    }
}
