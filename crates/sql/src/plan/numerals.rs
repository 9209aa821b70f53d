//! Strings compared with numbers, as `month = 1` is in a table whose folders say `month=01`.

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use datafusion_expr::Expr;
use datafusion_sql::sqlparser::ast::{BinaryOperator::Minus, Expr as Sql};
use orcsieve::{
    Comparison, Value,
    arrow::{
        array::{ArrayRef, AsArray, Decimal128Array, StringArray},
        datatypes::DataType,
    },
};

use super::{Planner, comparisons::mirrored, values::number_text};
use crate::{
    condition::{Condition, Test},
    error::{Result, invalid},
    functions::Kernel,
    literal,
    syntax::{label, unwrapped},
};

/// Holds any `bigint`, and 18 places.
const NUMBER: DataType = DataType::Decimal128(38, 18);

/// There is one of it, so that the tests of an `IN` have equal operands and become one look-up.
static RESPELL: LazyLock<Kernel> = LazyLock::new(|| {
    Kernel::new("numeral", vec![DataType::Utf8], DataType::Utf8, |arrays, _| {
        let texts = arrays[0].as_string::<i32>().iter();
        Ok(Arc::new(StringArray::from_iter(texts.map(|text| text.map(respelled)))))
    })
});

/// The one spelling of the number that `text` spells. Other text stays as it is.
fn respelled(text: &str) -> Cow<'_, str> {
    if !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.into();
    }
    literal::number(text.trim()).map_or(text.into(), |number| spelling(&number).into())
}

fn spelling(number: &Value) -> String {
    match *number {
        Value::Decimal { unscaled, scale } if scale > 0 && unscaled % 10 == 0 => {
            spelling(&Value::Decimal { unscaled: unscaled / 10, scale: scale - 1 })
        }
        Value::Decimal { unscaled, scale: 0 } => unscaled.to_string(),
        Value::Decimal { unscaled, scale } => format!("{unscaled}e{}", -i32::from(scale)),
        Value::Float(number) => {
            let exact =
                literal::number(&format!("{number:e}")).filter(|exact| !matches!(exact, Value::Float(_)));
            exact.map_or(number.to_string(), |exact| spelling(&exact))
        }
        _ => number.to_string(),
    }
}

/// Arrow's cast would round, and take an empty string for zero.
fn numbers(arrays: &[ArrayRef], _: usize) -> Result<ArrayRef> {
    let number = |text: &str| {
        let ticks = literal::number(text.trim()).and_then(|number| literal::ticks(&number, &NUMBER));
        ticks.ok_or_else(|| {
            let text = Value::from(text);
            invalid(format!(
                "{text} is not a number of up to 20 digits and 18 places; compare it with text in quotes"
            ))
        })
    };
    let numbers = arrays[0].as_string::<i32>().iter().map(|text| text.map(number).transpose());
    Ok(Arc::new(numbers.collect::<Result<Decimal128Array>>()?.with_data_type(NUMBER)))
}

impl Planner<'_> {
    /// Text that is no number equals none, and cannot be put in order with one.
    pub(super) fn compare_numeral(
        &self,
        text: Expr,
        comparison: Comparison,
        syntax: &Sql,
        number: &Value,
    ) -> Result<Condition> {
        if let Sql::BinaryOp { left, op: Minus, .. } = unwrapped(syntax)
            && let Sql::BinaryOp { left: year, op: Minus, .. } = &**left
            && number_text(year).is_some()
        {
            return Err(invalid(format!("{} is a subtraction; write a date as '2019-01-24'", label(syntax))));
        }
        if mirrored(comparison) == comparison {
            let number = number_text(syntax).map_or_else(|| spelling(number), |text| respelled(&text).into());
            return self.test(RESPELL.clone().call(vec![text]), Test::Compare(comparison, number.into()));
        }
        let numbers = Kernel::new("number", vec![DataType::Utf8], NUMBER, numbers).call(vec![text]);
        self.test(numbers, Test::Compare(comparison, number.clone()))
    }
}
