//! Numbers as they are written, and which types keep all their digits.
//!
//! Arrow's parser of decimals cannot serve: it drops the places that a type has no room for.

use std::{fmt::LowerExp, str::FromStr};

/// A number such as `-12`, `+.5` or `1.50e-3`, in its parts.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub text: &'a str,
    is_negative: bool,
    /// The digits before the point.
    pub whole: &'a str,
    /// The digits after the point, if there is one.
    pub fraction: Option<&'a str>,
    pub exponent: Option<i64>,
}

/// A number as 0.`digits` × 10^`point`, with no zero at either end of the digits. Zero has none.
#[derive(PartialEq)]
struct Significant {
    digits: String,
    point: i64,
}

/// A number as a multiple of a decimal's last place.
pub struct Scaled {
    /// Rounded half away from zero.
    pub value: i128,
    pub is_exact: bool,
}

impl<'a> Number<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, mut rest) = split_digits(unsigned);
        let mut fraction = None;
        if let Some(after_point) = rest.strip_prefix('.') {
            let (digits, after_digits) = split_digits(after_point);
            (fraction, rest) = (Some(digits), after_digits);
        }
        if whole.is_empty() && fraction.is_none_or(str::is_empty) {
            return None;
        }
        let exponent = match rest {
            "" => None,
            _ => Some(rest.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
        };
        Some(Self { text, is_negative: text.starts_with('-'), whole, fraction, exponent })
    }

    /// How many digits a decimal needs before its point, and how many after it.
    pub fn decimal_digits(&self) -> (i64, i64) {
        let exponent = self.exponent.unwrap_or(0);
        let before = self.whole.trim_start_matches('0').len() as i64 + exponent;
        let after = self.fraction.unwrap_or_default().len() as i64 - exponent;
        (before.max(0), after.max(0))
    }

    /// The number times 10^`scale`, unless that is past 128 bits.
    pub fn scaled(&self, scale: i8) -> Option<Scaled> {
        let Significant { digits, point } = self.significant();
        if digits.is_empty() {
            return Some(Scaled { value: 0, is_exact: true });
        }
        let Ok(kept_digits) = usize::try_from(point + i64::from(scale)) else {
            return Some(Scaled { value: 0, is_exact: false });
        };
        let digit_at = |position: usize| digits.as_bytes().get(position).map_or(0, |digit| digit - b'0');
        let mut size: i128 = 0;
        for position in 0..kept_digits {
            size = size.checked_mul(10)?.checked_add(digit_at(position).into())?;
        }
        if digit_at(kept_digits) >= 5 {
            size = size.checked_add(1)?;
        }
        Some(Scaled {
            value: if self.is_negative { -size } else { size },
            is_exact: digits.len() <= kept_digits,
        })
    }

    /// Whether `float`, the nearest to this number, has all its digits. Its type holds any `sure_digits`.
    pub fn is_kept_by(&self, float: impl Float, sure_digits: u32) -> bool {
        self.is_short(sure_digits) || self.is_shortest_form_of(float) || self.is_long_form_of(float)
    }

    /// Whether it is written with at most `digits`, and no exponent.
    pub fn is_short(&self, digits: u32) -> bool {
        let written = self.whole.len() + self.fraction.unwrap_or_default().len();
        self.exponent.is_none() && written <= digits as usize
    }

    /// Whether this is what `float` prints as.
    pub fn is_shortest_form_of(&self, float: impl Float) -> bool {
        self.has_digits_of(ryu::Buffer::new().format(float))
    }

    /// Whether this is `float` with more digits than it needs, as `0.10000000000000001` is 0.1.
    pub fn is_long_form_of(&self, float: impl Float) -> bool {
        // No double has more digits, and formatting panics at a huge precision.
        const MAX_DIGITS: usize = 767;
        let places = self.significant().digits.len().clamp(1, MAX_DIGITS) - 1;
        self.has_digits_of(&format!("{float:.places$e}"))
    }

    fn has_digits_of(&self, text: &str) -> bool {
        text == self.text
            || Number::parse(text).is_some_and(|other| other.significant() == self.significant())
    }

    fn significant(&self) -> Significant {
        let written = [self.whole, self.fraction.unwrap_or_default()].concat();
        let leading_zeros = written.len() - written.trim_start_matches('0').len();
        let digits = written.trim_matches('0').to_owned();
        let point = self.whole.len() as i64 - leading_zeros as i64 + self.exponent.unwrap_or(0);
        Significant { point: if digits.is_empty() { 0 } else { point }, digits }
    }
}

/// `f32` or `f64`.
pub trait Float: ryu::Float + LowerExp + FromStr + Into<f64> {}

impl Float for f32 {}
impl Float for f64 {}

/// The digits that `text` starts with, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_says_whether_it_rounded() {
        let scaled =
            |text, scale| Number::parse(text).unwrap().scaled(scale).map(|at| (at.value, at.is_exact));
        assert_eq!(scaled("-1.2500", 2), Some((-125, true)));
        assert_eq!(scaled("-1.255", 2), Some((-126, false)));
        assert_eq!(scaled("0.005", 2), Some((1, false)));
        assert_eq!(scaled("0.0009", 2), Some((0, false)));
        assert_eq!(scaled("1.5E3", 0), Some((1500, true)));
        assert_eq!(scaled("0e2000000000", 0), Some((0, true)));
        assert_eq!(scaled("1e2000000000", 0), None);
    }
}
