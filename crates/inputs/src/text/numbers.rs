//! What a number looks like.

use super::{Look, Number};

/// The narrowest kind of number that keeps the digits.
pub fn look_of_number(number: &Number) -> Look {
    let double = || number.text.parse::<f64>().unwrap_or(f64::INFINITY);
    if number.fraction.is_none() && number.exponent.is_none() {
        return match number.text.parse::<i64>() {
            Err(_) => Look::Code,
            Ok(_) if number.is_short(f64::DIGITS) || format!("{:.0}", double()) == number.text => {
                Look::Integer
            }
            Ok(_) => Look::LongInteger,
        };
    }
    if number.is_short(f64::DIGITS) {
        return Look::Float;
    }
    match double() {
        double if double.is_infinite() => Look::Code,
        double if number.is_shortest_form_of(double) => Look::Float,
        double if !number.is_long_form_of(double) => Look::LongFraction,
        // Nobody writes an amount with an exponent.
        _ if number.exponent.is_some() => Look::Float,
        _ => Look::LongDouble,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_looks_like_the_narrowest_type_that_keeps_its_digits() {
        let cases = [
            ("-12", Look::Integer),
            ("9007199254740992", Look::Integer),
            ("9007199254740993", Look::LongInteger),
            ("9223372036854775808", Look::Code),
            ("0.30000000000000004", Look::Float),
            ("1.50000000000000000000", Look::Float),
            ("5e-324", Look::Float),
            ("1.000000000000000056e-01", Look::Float),
            ("0.10000000000000001", Look::LongDouble),
            ("99999999999999.9999", Look::LongFraction),
            ("1e-400", Look::LongFraction),
            ("1e400", Look::Code),
        ];
        for (text, look) in cases {
            assert_eq!(look_of_number(&Number::parse(text).unwrap()), look, "{text}");
        }
        for text in ["", "-", ".", "e5", "1e", "1.2.3", "1 ", "--1", "0x1"] {
            assert!(Number::parse(text).is_none(), "{text}");
        }
    }
}
