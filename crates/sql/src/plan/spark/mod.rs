//! Functions of Spark and Hive that DataFusion lacks, or has under the same name with another meaning.

mod dates;
mod digests;
mod json;
mod text;

use std::sync::Arc;

use datafusion_expr::{Expr, Operator, binary_expr};
use orcsieve::arrow::{
    array::{ArrayRef, AsArray},
    compute::try_binary,
    datatypes::{DataType, Float64Type, Int64Type},
    error::ArrowError,
};

use super::Planner;
use crate::{
    error::{Result, invalid},
    functions::Kernel,
    literal::type_name,
};

/// The functions that DataFusion lacks, with their arguments.
pub(super) const ADDED: [(&str, &str); 28] = [
    ("add_months", "date, months"),
    ("date", "value"),
    ("date_add", "date, days"),
    ("date_sub", "date, days"),
    ("datediff", "end, start"),
    ("day", "date"),
    ("dayofmonth", "date"),
    ("dayofweek", "date"),
    ("dayofyear", "date"),
    ("from_utc_timestamp", "timestamp, 'zone'"),
    ("get_json_object", "text, 'path'"),
    ("hour", "timestamp"),
    ("last_day", "date"),
    ("locate", "part, text"),
    ("md5", "text"),
    ("minute", "timestamp"),
    ("mod", "dividend, divisor"),
    ("month", "date"),
    ("pmod", "dividend, divisor"),
    ("quarter", "date"),
    ("regexp_extract", "text, 'pattern'[, group]"),
    ("second", "timestamp"),
    ("sha2", "text, bits"),
    ("split", "text, 'pattern'[, limit]"),
    ("unix_timestamp", "[time[, 'format']]"),
    ("weekday", "date"),
    ("weekofyear", "date"),
    ("year", "date"),
];

impl Planner<'_> {
    /// The call, unless DataFusion's function of this name means the same with these arguments.
    pub(super) fn spark_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        for family in
            [Self::date_call, Self::text_call, Self::number_call, Self::digest_call, Self::json_call]
        {
            if let Some(call) = family(self, name, arguments)? {
                return Ok(Some(call));
            }
        }
        Ok(None)
    }

    fn number_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        Ok(Some(match (name, arguments) {
            ("mod", [dividend, divisor]) => {
                self.typed(binary_expr(dividend.clone(), Operator::Modulo, divisor.clone()))?
            }
            ("pmod", [dividend, divisor]) => {
                let arguments = vec![self.integer(name, dividend)?, self.integer(name, divisor)?];
                self.folded(
                    Kernel::new(name, vec![DataType::Int64; 2], DataType::Int64, pmod).call(arguments),
                )
            }
            ("ln" | "log", [number]) => self.logarithm(number, f64::ln)?,
            ("log10", [number]) => self.logarithm(number, f64::log10)?,
            ("log2", [number]) => self.logarithm(number, f64::log2)?,
            _ => return Ok(None),
        }))
    }

    /// Null at zero and below, where NaN would be greater than every number.
    fn logarithm(&self, number: &Expr, function: fn(f64) -> f64) -> Result<Expr> {
        let body = move |arrays: &[ArrayRef], _| {
            let defined = |number: f64| (number > 0.0 || number.is_nan()).then(|| function(number));
            Ok(Arc::new(arrays[0].as_primitive::<Float64Type>().unary_opt::<_, Float64Type>(defined)) as _)
        };
        let number = self.written_cast(number.clone(), &DataType::Float64, false)?;
        Ok(self
            .folded(Kernel::new("log", vec![DataType::Float64], DataType::Float64, body).call(vec![number])))
    }

    /// An argument of the function `name` that must be a whole number, as a `bigint`.
    fn integer(&self, name: &str, value: &Expr) -> Result<Expr> {
        match self.type_of(value)? {
            given if given.is_integer() || given.is_string() || given.is_null() => {
                self.cast(value.clone(), &DataType::Int64)
            }
            other => Err(invalid(format!("`{name}` needs an integer, not a {}", type_name(&other)))),
        }
    }
}

fn pmod(arrays: &[ArrayRef], _: usize) -> Result<ArrayRef> {
    let [dividends, divisors] = [0, 1].map(|side| arrays[side].as_primitive::<Int64Type>());
    let remainder = |dividend: i64, divisor: i64| match divisor {
        0 => Err(ArrowError::DivideByZero),
        1.. => Ok(dividend.rem_euclid(divisor)),
        _ => Ok(dividend.wrapping_rem(divisor)),
    };
    Ok(Arc::new(try_binary::<_, _, _, Int64Type>(dividends, divisors, remainder)?))
}
