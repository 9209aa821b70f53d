//! A column of single values from their text. A value that its type cannot hold exactly is refused.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, BinaryBuilder, PrimitiveBuilder, StringArray},
    compute::cast,
    datatypes::*,
};

use super::{
    numbers::{Float, Number},
    times::{NANOSECONDS_A_DAY, is_leap_second, parse_time, places_of_a_second},
};
use crate::SqlType;

/// What becomes of a value with digits that its type has no room for.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Refused,
    Allowed,
}

/// A value that its column's type does not hold.
pub struct Misfit {
    pub row: usize,
    pub value: String,
    /// The rest of a sentence that starts with the value.
    pub problem: String,
}

impl Misfit {
    pub fn new(row: usize, value: &str, problem: impl Into<String>) -> Self {
        Self { row, value: excerpt(value), problem: problem.into() }
    }

    pub fn describe(&self, column: &str) -> String {
        format!("`{}` in column `{column}` {}", self.value, self.problem)
    }
}

/// As much of `value` as a message shows.
pub fn excerpt(value: &str) -> String {
    match value.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &value[..end]),
        None => value.to_owned(),
    }
}

enum Fault {
    OtherType,
    LeapSecond,
    NotHexadecimal,
    OutOfRange,
    LosesDigits,
}

impl Fault {
    fn problem(&self, data_type: &DataType) -> String {
        match (self, data_type) {
            (Self::OtherType, _) => format!("is no {}", SqlType(data_type)),
            (Self::LeapSecond, _) => "is a leap second, which no timestamp holds".into(),
            (Self::NotHexadecimal, _) => "is not bytes in hexadecimal, such as 00ff".into(),
            (Self::OutOfRange, DataType::Timestamp(TimeUnit::Nanosecond, _)) => {
                "is outside the years 1677 to 2262, which is as far as a column with nanoseconds reaches"
                    .into()
            }
            (Self::OutOfRange, _) => format!("is out of the range of {}", SqlType(data_type)),
            (Self::LosesDigits, _) => format!(
                "has digits that {} has no room for; give a type that has, or --allow-rounding",
                SqlType(data_type)
            ),
        }
    }
}

/// Whether the empty text is a value of this type. In every other it is null.
pub fn holds_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Binary)
}

/// Reads `texts` as values of `data_type`, which is not nested.
pub fn parse_column(
    texts: &[Option<&str>],
    data_type: &DataType,
    rounding: Rounding,
) -> Result<ArrayRef, Misfit> {
    let column = TextColumn { texts, data_type, rounding };
    match data_type {
        DataType::Utf8 => Ok(Arc::new(StringArray::from_iter(texts))),
        DataType::Binary => column.bytes(),
        DataType::Int8 => column.integers::<Int8Type>(),
        DataType::Int16 => column.integers::<Int16Type>(),
        DataType::Int32 => column.integers::<Int32Type>(),
        DataType::Int64 => column.integers::<Int64Type>(),
        DataType::Float32 => column.primitives::<Float32Type>(|text| column.float(text, f32::DIGITS)),
        DataType::Float64 => column.primitives::<Float64Type>(|text| column.float(text, f64::DIGITS)),
        &DataType::Decimal128(precision, scale) => column.primitives::<Decimal128Type>(|text| {
            let value = column.scaled(text, scale)?;
            let fits = Decimal128Type::is_valid_decimal_precision(value, precision);
            fits.then_some(value).ok_or(Fault::OutOfRange)
        }),
        DataType::Date32 => column.times::<Date32Type>(NANOSECONDS_A_DAY),
        DataType::Timestamp(TimeUnit::Second, _) => column.times::<TimestampSecondType>(1_000_000_000),
        DataType::Timestamp(TimeUnit::Millisecond, _) => column.times::<TimestampMillisecondType>(1_000_000),
        DataType::Timestamp(TimeUnit::Microsecond, _) => column.times::<TimestampMicrosecondType>(1_000),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => column.times::<TimestampNanosecondType>(1),
        _ => column.cast_by_arrow(),
    }
}

struct TextColumn<'a> {
    texts: &'a [Option<&'a str>],
    data_type: &'a DataType,
    rounding: Rounding,
}

impl TextColumn<'_> {
    fn misfit(&self, row: usize, fault: &Fault) -> Misfit {
        let text = self.texts.get(row).copied().flatten().unwrap_or_default();
        Misfit::new(row, text, fault.problem(self.data_type))
    }

    fn check_digits(&self, is_exact: bool) -> Result<(), Fault> {
        if is_exact || self.rounding == Rounding::Allowed { Ok(()) } else { Err(Fault::LosesDigits) }
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        parse: impl Fn(&str) -> Result<T::Native, Fault>,
    ) -> Result<ArrayRef, Misfit> {
        let mut values =
            PrimitiveBuilder::<T>::with_capacity(self.texts.len()).with_data_type(self.data_type.clone());
        for (row, text) in self.texts.iter().enumerate() {
            match text.map(str::trim_ascii) {
                None | Some("") => values.append_null(),
                Some(text) => values.append_value(parse(text).map_err(|fault| self.misfit(row, &fault))?),
            }
        }
        Ok(Arc::new(values.finish()))
    }

    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(&self) -> Result<ArrayRef, Misfit> {
        self.primitives::<T>(|text| {
            let value = match text.parse::<i64>() {
                Ok(plain) => plain.into(),
                Err(_) => self.scaled(text, 0)?,
            };
            value.try_into().map_err(|_| Fault::OutOfRange)
        })
    }

    fn scaled(&self, text: &str, scale: i8) -> Result<i128, Fault> {
        let scaled = Number::parse(text).ok_or(Fault::OtherType)?.scaled(scale).ok_or(Fault::OutOfRange)?;
        self.check_digits(scaled.is_exact)?;
        Ok(scaled.value)
    }

    fn float<F: Float>(&self, text: &str, sure_digits: u32) -> Result<F, Fault> {
        let float: F = text.parse().map_err(|_| Fault::OtherType)?;
        // `NaN` and `Infinity` have no digits.
        if let Some(number) = Number::parse(text) {
            if float.into().is_infinite() {
                return Err(Fault::OutOfRange);
            }
            self.check_digits(number.is_kept_by(float, sure_digits))?;
        }
        Ok(float)
    }

    fn times<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
        &self,
        unit_nanoseconds: i128,
    ) -> Result<ArrayRef, Misfit> {
        self.primitives::<T>(|text| {
            let nanoseconds = match parse_time(text) {
                Some(nanoseconds) => nanoseconds,
                None if is_leap_second(text) => return Err(Fault::LeapSecond),
                None => return Err(Fault::OtherType),
            };
            self.check_digits(nanoseconds % unit_nanoseconds == 0 && places_of_a_second(text) <= 9)?;
            nanoseconds.div_euclid(unit_nanoseconds).try_into().map_err(|_| Fault::OutOfRange)
        })
    }

    fn bytes(&self) -> Result<ArrayRef, Misfit> {
        let mut values = BinaryBuilder::new();
        for (row, text) in self.texts.iter().enumerate() {
            let bytes = text.map(hex::decode).transpose();
            values.append_option(bytes.map_err(|_| self.misfit(row, &Fault::NotHexadecimal))?);
        }
        Ok(Arc::new(values.finish()))
    }

    /// Booleans, and the types that ORC lacks.
    fn cast_by_arrow(&self) -> Result<ArrayRef, Misfit> {
        let is_value = |text: &&str| !text.is_empty() || holds_text(self.data_type);
        let texts: StringArray = self.texts.iter().map(|text| text.filter(is_value)).collect();
        let values = cast(&texts, self.data_type).map_err(|_| self.misfit(0, &Fault::OtherType))?;
        match (0..texts.len()).find(|&row| texts.is_valid(row) && values.is_null(row)) {
            Some(row) => Err(self.misfit(row, &Fault::OtherType)),
            None => Ok(values),
        }
    }
}
