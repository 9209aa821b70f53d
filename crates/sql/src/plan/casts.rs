//! Casts. Arrow's casts of timestamps depend on the unit, which a filter's meaning must not.

use std::sync::Arc;

use datafusion_expr::{Cast, Expr, TryCast, lit};
use orcsieve::arrow::{
    array::{ArrayRef, AsArray, StringArray},
    compute::{can_cast_types, cast},
    datatypes::{DataType, Decimal128Type, Int64Type, TimeUnit},
};

use super::Planner;
use crate::{
    error::{Result, invalid},
    functions::{Kernel, strict_cast},
    literal::{self, EXACT_TIMESTAMP, nanos_per_tick, type_name},
};

pub(super) const NUMBER_AS_TIME: &str =
    "a number is not a point in time; use to_date(n, 'yyyyMMdd'), or CAST(n AS TIMESTAMP) for seconds";

/// Arrow's `2019-01-24T18:30:00.500` as SQL's `2019-01-24 18:30:00.5`.
fn as_in_sql(text: &str) -> String {
    let text = text.trim_end_matches('Z');
    if text.contains('.') { text.trim_end_matches('0') } else { text }.replace('T', " ")
}

impl Planner<'_> {
    /// A cast that fails where a value does not fit.
    pub(super) fn cast(&self, expr: Expr, to: &DataType) -> Result<Expr> {
        self.convert(expr, to, false)
    }

    fn convert(&self, expr: Expr, to: &DataType, lenient: bool) -> Result<Expr> {
        let from = self.type_of(&expr)?;
        if from == *to {
            return Ok(expr);
        }
        if !can_cast_types(&from, to) {
            return Err(invalid(format!("type {} cannot be cast to {}", type_name(&from), type_name(to))));
        }
        // Arrow divides a decimal by a power of ten, which can miss the nearest float or double.
        let constant = expr.as_literal().and_then(literal::from_scalar);
        let nearest = match to {
            DataType::Float32 => constant.and_then(|constant| constant.nearest_float()).map(lit),
            DataType::Float64 => constant.as_ref().and_then(literal::double).map(lit),
            _ => None,
        };
        Ok(self.folded(match nearest {
            Some(nearest) => nearest,
            None if matches!((&from, to), (DataType::Timestamp(..), DataType::Utf8)) => {
                let texts = |arrays: &[ArrayRef], _| {
                    let texts = strict_cast(&arrays[0], &DataType::Utf8)?;
                    let texts = texts.as_string::<i32>().iter().map(|text| text.map(as_in_sql));
                    Ok(Arc::new(StringArray::from_iter(texts)) as _)
                };
                Kernel::new("text", vec![from], DataType::Utf8, texts).call(vec![expr])
            }
            None if lenient => Expr::TryCast(TryCast::new(Box::new(expr), to.clone())),
            None => Expr::Cast(Cast::new(Box::new(expr), to.clone())),
        }))
    }

    /// `CAST`, or `TRY_CAST` if `lenient`. As in Spark, a timestamp's number is its seconds since
    /// 1970. DataFusion's `TIMESTAMP` is in nanoseconds, which do not reach the year 9999.
    pub(super) fn written_cast(&self, expr: Expr, to: &DataType, lenient: bool) -> Result<Expr> {
        use DataType::{Date32, Timestamp};
        let from = self.type_of(&expr)?;
        let (expr, to) = match (&from, to) {
            (Timestamp(unit, _), Timestamp(TimeUnit::Nanosecond, zone)) => {
                (expr, Timestamp(*unit, zone.clone()))
            }
            (_, Timestamp(TimeUnit::Nanosecond, zone)) if from == Date32 || from.is_string() => {
                (expr, Timestamp(TimeUnit::Microsecond, zone.clone()))
            }
            (_, Timestamp(_, zone)) if from.is_numeric() => {
                let micros = self.whole_steps(self.convert(expr, &EXACT_TIMESTAMP, lenient)?, 1_000);
                (
                    self.convert(micros, &DataType::Int64, lenient)?,
                    Timestamp(TimeUnit::Microsecond, zone.clone()),
                )
            }
            // Arrow would take 20190124 for a count of days.
            (_, Date32) if from.is_numeric() => return Err(invalid(NUMBER_AS_TIME)),
            (Timestamp(..), _) if to.is_integer() => {
                (self.whole_steps(self.exact_seconds(expr, &from), 1_000_000_000), to.clone())
            }
            (Timestamp(..), _) if to.is_numeric() => (self.exact_seconds(expr, &from), to.clone()),
            _ => (expr, to.clone()),
        };
        self.convert(expr, &to, lenient)
    }

    /// The number of steps in an [`EXACT_TIMESTAMP`], rounded down.
    fn whole_steps(&self, seconds: Expr, step_nanos: i128) -> Expr {
        const WHOLE: DataType = DataType::Decimal128(38, 0);
        let divide = move |arrays: &[ArrayRef], _| {
            let nanos = arrays[0].as_primitive::<Decimal128Type>();
            let steps = nanos.unary::<_, Decimal128Type>(|nanos| nanos.div_euclid(step_nanos));
            Ok(Arc::new(steps.with_data_type(WHOLE)) as _)
        };
        self.folded(Kernel::new("steps", vec![EXACT_TIMESTAMP], WHOLE, divide).call(vec![seconds]))
    }

    /// A date or a timestamp as [`EXACT_TIMESTAMP`]. Any other value stays as it is.
    pub(super) fn exact_seconds(&self, expr: Expr, data_type: &DataType) -> Expr {
        let Some(step) = nanos_per_tick(data_type) else { return expr };
        let convert = move |arrays: &[ArrayRef], _| {
            let ticks = cast(&arrays[0], &DataType::Int64)?;
            let nanos =
                ticks.as_primitive::<Int64Type>().unary::<_, Decimal128Type>(|n| i128::from(n) * step);
            Ok(Arc::new(nanos.with_data_type(EXACT_TIMESTAMP)) as _)
        };
        self.folded(
            Kernel::new("seconds", vec![data_type.clone()], EXACT_TIMESTAMP, convert).call(vec![expr]),
        )
    }
}
