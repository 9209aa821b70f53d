//! Dates and times. A string stands for the date or timestamp that it spells.

use std::sync::Arc;

use datafusion_expr::{Expr, Operator, binary_expr, lit};
use orcsieve::{
    arrow::{
        array::{ArrayRef, AsArray, TimestampMicrosecondArray, new_empty_array},
        datatypes::{DataType, IntervalUnit, TimeUnit},
    },
    time_format::{self, TimeParser},
    write::local_times,
};

use crate::{
    error::{Result, invalid},
    evaluate,
    functions::Kernel,
    plan::{Planner, casts::NUMBER_AS_TIME, patterns::constant_text},
};

const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

fn format_text(format: &Expr) -> Result<&str> {
    constant_text(format).ok_or_else(|| invalid("a date's format must be a constant string"))
}

impl Planner<'_> {
    pub(super) fn date_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        use Operator::{Minus, Plus};
        let shifted = |left, op, right| self.typed(binary_expr(left, op, right));
        Ok(Some(match (name, arguments) {
            ("year" | "quarter" | "month" | "day" | "hour" | "minute" | "second", [time]) => {
                self.part(name, time)?
            }
            ("dayofmonth", [time]) => self.part("day", time)?,
            ("dayofyear", [time]) => self.part("doy", time)?,
            ("weekofyear", [time]) => self.part("week", time)?,
            ("dayofweek", [time]) => shifted(self.part("dow", time)?, Plus, lit(1_i64))?,
            ("weekday", [time]) => shifted(self.part("isodow", time)?, Minus, lit(1_i64))?,
            ("date_part" | "datepart", [field, time]) => self.extracted_field(field, time)?,
            ("date" | "to_date", [time]) => self.date(time)?,
            ("date_add", [time, days]) => shifted(self.date(time)?, Plus, self.integer(name, days)?)?,
            ("date_sub", [time, days]) => shifted(self.date(time)?, Minus, self.integer(name, days)?)?,
            ("datediff", [end, start]) => {
                let day = |time| self.cast(self.date(time)?, &DataType::Int32);
                shifted(day(end)?, Minus, day(start)?)?
            }
            ("add_months", [time, months]) => {
                self.months_later(self.date(time)?, self.integer(name, months)?)?
            }
            ("last_day", [time]) => {
                shifted(self.months_later(self.first_day("month", time)?, lit(1))?, Minus, lit(1_i64))?
            }
            ("trunc", [time, unit]) => match constant_text(unit).map(str::to_lowercase).as_deref() {
                Some("year" | "yyyy" | "yy") => self.first_day("year", time)?,
                Some("month" | "mon" | "mm") => self.first_day("month", time)?,
                Some(unit @ ("quarter" | "week")) => self.first_day(unit, time)?,
                _ => return Ok(None),
            },
            ("unix_timestamp", []) => {
                self.written_cast(self.built_in("now", Vec::new())?, &DataType::Int64, false)?
            }
            ("unix_timestamp", [time]) => {
                self.written_cast(self.timestamp(time)?, &DataType::Int64, false)?
            }
            ("unix_timestamp", [time, format]) => {
                self.written_cast(self.parsed(time, format)?, &DataType::Int64, false)?
            }
            ("to_date", [text, format]) => self.date(&self.parsed(text, format)?)?,
            ("to_timestamp", [text]) if self.type_of(text)?.is_string() => self.timestamp(text)?,
            ("to_timestamp", [text, format]) => self.parsed(text, format)?,
            ("from_unixtime", [seconds, format @ ..]) if format.len() < 2 => {
                let seconds = self.written_cast(seconds.clone(), &DataType::Int64, false)?;
                let time = self.built_in(name, vec![seconds])?;
                match format {
                    [format] => self.formatted(&time, format)?,
                    _ => time,
                }
            }
            ("from_utc_timestamp", [time, zone]) => self.on_clocks_of(time, zone)?,
            ("to_char", [_, format]) if constant_text(format).is_some_and(time_format::is_strftime) => {
                return Ok(None);
            }
            ("date_format" | "to_char", [time, format]) => self.formatted(time, format)?,
            _ => return Ok(None),
        }))
    }

    fn date(&self, time: &Expr) -> Result<Expr> {
        self.written_cast(time.clone(), &DataType::Date32, false)
    }

    fn timestamp(&self, time: &Expr) -> Result<Expr> {
        match self.type_of(time)? {
            DataType::Timestamp(..) => Ok(time.clone()),
            number if number.is_numeric() => Err(invalid(NUMBER_AS_TIME)),
            _ => self.cast(time.clone(), &TIMESTAMP),
        }
    }

    fn part(&self, part: &str, time: &Expr) -> Result<Expr> {
        self.built_in("date_part", vec![lit(part), self.timestamp(time)?])
    }

    /// `EXTRACT`, whose fields are DataFusion's.
    fn extracted_field(&self, field: &Expr, time: &Expr) -> Result<Expr> {
        let field =
            constant_text(field).ok_or_else(|| invalid("a date's field must be a constant string"))?;
        let field = field.trim_matches(['\'', '"']).to_lowercase();
        match field.as_str() {
            "dayofweek" => {
                return self.typed(binary_expr(self.part("dow", time)?, Operator::Plus, lit(1_i64)));
            }
            "dow" => {
                return Err(invalid(
                    "engines differ on the numbers of `dow`; write dayofweek(x) for Sunday = 1, or \
                     EXTRACT(ISODOW FROM x) for Monday = 1",
                ));
            }
            _ => {}
        }
        // DataFusion would not look at the field until it met a row.
        if evaluate::constant(&self.part(&field, &lit("1970-01-01"))?).is_err() {
            return Err(invalid(format!("`{field}` is not a field of a date or a timestamp")));
        }
        if self.type_of(time)?.is_temporal() {
            self.built_in("date_part", vec![lit(field), time.clone()])
        } else {
            self.part(&field, time)
        }
    }

    /// Counts days, since DataFusion's `date_trunc` works in nanoseconds, which end in 2262.
    fn first_day(&self, unit: &str, time: &Expr) -> Result<Expr> {
        let apply = |left, op, right| self.typed(binary_expr(left, op, right));
        let before = |part| apply(self.part(part, time)?, Operator::Minus, lit(1_i64));
        let days = before(match unit {
            "year" => "doy",
            "week" => "isodow",
            _ => "day",
        })?;
        let first = apply(self.date(time)?, Operator::Minus, days)?;
        if unit != "quarter" {
            return Ok(first);
        }
        let months = apply(before("month")?, Operator::Modulo, lit(3_i64))?;
        self.months_later(first, apply(lit(0_i64), Operator::Minus, months)?)
    }

    fn months_later(&self, date: Expr, months: Expr) -> Result<Expr> {
        let months =
            self.cast(self.cast(months, &DataType::Int32)?, &DataType::Interval(IntervalUnit::YearMonth))?;
        Ok(self.folded(binary_expr(date, Operator::Plus, months)))
    }

    /// What the clocks of `zone` showed at a time in UTC.
    fn on_clocks_of(&self, time: &Expr, zone: &Expr) -> Result<Expr> {
        let zone = constant_text(zone).ok_or_else(|| invalid("a time zone must be a constant string"))?;
        let (time, zone) = (self.timestamp(time)?, zone.to_owned());
        let given = self.type_of(&time)?;
        let DataType::Timestamp(unit, _) = given else { return Err(invalid(NUMBER_AS_TIME)) };
        local_times(&new_empty_array(&given), unit, &zone).map_err(invalid)?;
        let body = move |arrays: &[ArrayRef], _| Ok(local_times(&arrays[0], unit, &zone)?);
        let kernel = Kernel::new("from_utc_timestamp", vec![given], DataType::Timestamp(unit, None), body);
        Ok(self.folded(kernel.call(vec![time])))
    }

    fn formatted(&self, time: &Expr, format: &Expr) -> Result<Expr> {
        let format = time_format::for_writing(format_text(format)?)?;
        self.built_in("to_char", vec![self.timestamp(time)?, lit(format)])
    }

    /// The timestamp that a text spells in a format. A date or timestamp is itself.
    fn parsed(&self, text: &Expr, format: &Expr) -> Result<Expr> {
        if self.type_of(text)?.is_temporal() {
            return self.timestamp(text);
        }
        let parser = TimeParser::new(format_text(format)?)?;
        let body = move |arrays: &[ArrayRef], _| {
            let texts = arrays[0].as_string::<i32>().iter();
            let micros = texts.map(|text| text.map(|text| parser.micros(text)).transpose());
            Ok(Arc::new(micros.collect::<orcsieve::Result<TimestampMicrosecondArray>>()?) as _)
        };
        let kernel = Kernel::new("to_timestamp", vec![DataType::Utf8], TIMESTAMP, body);
        Ok(self.folded(kernel.call(vec![self.as_text(text)?])))
    }
}
