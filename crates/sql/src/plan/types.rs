//! Coercion and constant folding, one node at a time. The rules are DataFusion's, except where those
//! would lose digits or surprise a user of Spark.

use std::sync::Arc;

use datafusion_common::{
    DFSchema, ScalarValue,
    tree_node::{TreeNode, TreeNodeRecursion},
};
use datafusion_expr::{
    BinaryExpr, Case, Expr, ExprSchemable, Operator, binary_expr,
    expr::ScalarFunction,
    lit,
    simplify::{ExprSimplifyResult, SimplifyContext},
    type_coercion::{
        binary::BinaryTypeCoercer, functions::fields_with_udf, other::get_coerce_type_for_case_expression,
    },
};
use orcsieve::{
    Error, ErrorKind,
    arrow::{
        array::{ArrayRef, AsArray},
        compute::try_binary,
        datatypes::{DataType, Float64Type, TimeUnit},
        error::ArrowError,
    },
};

use super::{Planner, floats::compares_or_chooses};
use crate::{
    error::{Result, invalid},
    evaluate,
    functions::{self, Kernel},
    growth,
    literal::{self, type_name},
};

/// DataFusion's functions that cannot run until they are rewritten as other expressions.
const REWRITTEN: [&str; 10] = [
    "arrow_cast",
    "arrow_try_cast",
    "cast_to_type",
    "coalesce",
    "current_date",
    "current_time",
    "now",
    "nvl",
    "nvl2",
    "try_cast_to_type",
];
/// Rewriting `coalesce` repeats its arguments, so the size doubles with each one nested in the first.
const MAX_REWRITTEN_NODES: usize = 20_000;

/// The digits before and after the point that hold any value of an integer or decimal type.
pub(super) fn decimal_digits(data_type: &DataType) -> Option<(i8, i8)> {
    match *data_type {
        DataType::Int8 | DataType::UInt8 => Some((3, 0)),
        DataType::Int16 | DataType::UInt16 => Some((5, 0)),
        DataType::Int32 | DataType::UInt32 => Some((10, 0)),
        DataType::Int64 | DataType::UInt64 => Some((20, 0)),
        DataType::Decimal128(precision, scale) => Some((precision.cast_signed() - scale, scale)),
        _ => None,
    }
}

fn has_time_of_day(interval: &Expr) -> bool {
    matches!(interval.as_literal(), Some(ScalarValue::IntervalMonthDayNano(Some(length))) if length.nanoseconds != 0)
}

impl Planner<'_> {
    /// Casts the operands of `expr`, which are typed already, to what it needs, and folds it.
    pub(super) fn typed(&self, expr: Expr) -> Result<Expr> {
        let expr = match expr {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => self.binary(*left, op, *right)?,
            Expr::Negative(operand) if self.type_of(&operand)?.is_integer() => {
                self.binary(lit(0_i64), Operator::Minus, *operand)?
            }
            Expr::Cast(cast) => return self.written_cast(*cast.expr, cast.field.data_type(), false),
            Expr::TryCast(cast) => return self.written_cast(*cast.expr, cast.field.data_type(), true),
            Expr::Case(case) => self.typed_case(case)?,
            Expr::ScalarFunction(call) => match self.spark_call(call.name(), &call.args)? {
                Some(call) => return Ok(call),
                None => self.typed_call(call)?,
            },
            other => other,
        };
        Ok(self.folded(expr))
    }

    /// The value of `expr` if its operands are constants. One that fails stays as it is, since it
    /// may be in a branch that no row takes.
    pub(super) fn folded(&self, expr: Expr) -> Expr {
        let varies = |child: &Expr| match child {
            Expr::Literal(..) => Ok(TreeNodeRecursion::Continue),
            _ => Ok(TreeNodeRecursion::Stop),
        };
        let has_constant_operands = matches!(expr.apply_children(varies), Ok(TreeNodeRecursion::Continue));
        if matches!(expr, Expr::Column(_) | Expr::Literal(..)) || !has_constant_operands {
            return expr;
        }
        evaluate::constant(&expr).map_or(expr, lit)
    }

    /// Gives the dates, timestamps and strings among alternatives the type of the finest timestamp
    /// or date there. DataFusion would choose nanoseconds, or refuse the strings.
    fn let_times_win(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        let types = exprs.iter().map(|expr| self.type_of(expr)).collect::<Result<Vec<_>>>()?;
        let steps =
            types.iter().filter_map(|data_type| Some((literal::nanos_per_tick(data_type)?, data_type)));
        let Some((_, finest)) = steps.min_by_key(|(step, _)| *step) else { return Ok(exprs) };
        let convert =
            |(expr, data_type): (Expr, &DataType)| match data_type.is_temporal() || data_type.is_string() {
                true => self.cast(expr, finest),
                false => Ok(expr),
            };
        exprs.into_iter().zip(&types).map(convert).collect()
    }

    fn binary(&self, left: Expr, op: Operator, right: Expr) -> Result<Expr> {
        use DataType::{Date32, Float64, Int32, Int64};
        use Operator::{Divide, IntegerDivide, Minus, Plus};
        let types = [self.type_of(&left)?, self.type_of(&right)?];
        let [left_type, right_type] = &types;
        let are_numbers = types.iter().all(DataType::is_numeric);
        let has_float = types.iter().any(DataType::is_floating);
        let (left_type, op, right_type) = match op {
            Divide if are_numbers && !has_float => return self.quotient(left, right),
            IntegerDivide if types.iter().all(DataType::is_integer) => (Int64, Divide, Int64),
            IntegerDivide => return Err(invalid("DIV takes two integers")),
            _ if types.iter().all(DataType::is_integer) => (Int64, op, Int64),
            _ if are_numbers && has_float && (left_type != right_type || op == Divide) => {
                (Float64, op, Float64)
            }
            Plus if left_type.is_integer() && *right_type == Date32 => return self.binary(right, op, left),
            Plus | Minus if *left_type == Date32 && right_type.is_integer() => {
                let days = self.typed(binary_expr(self.cast(left, &Int32)?, op, right))?;
                return self.cast(self.cast(days, &Int32)?, &Date32);
            }
            Plus if has_time_of_day(&left) && *right_type == Date32 => return self.binary(right, op, left),
            // Arrow would drop what is less than a day.
            Plus | Minus if *left_type == Date32 && has_time_of_day(&right) => {
                let midnight = self.cast(left, &DataType::Timestamp(TimeUnit::Microsecond, None))?;
                return self.binary(midnight, op, right);
            }
            _ => {
                let (left, right) =
                    BinaryTypeCoercer::new(left_type, &op, right_type).get_input_types().map_err(|_| {
                        invalid(format!(
                            "{op} cannot join types {} and {}",
                            type_name(left_type),
                            type_name(right_type)
                        ))
                    })?;
                (left, op, right)
            }
        };
        Ok(binary_expr(self.cast(left, &left_type)?, op, self.cast(right, &right_type)?))
    }

    /// `/` of integers or decimals: a double, as 7 / 2 is 3.5 in Spark, and an error for a zero divisor.
    fn quotient(&self, dividend: Expr, divisor: Expr) -> Result<Expr> {
        let nonzero = |arrays: &[ArrayRef], _| {
            let [dividends, divisors] = [0, 1].map(|side| arrays[side].as_primitive::<Float64Type>());
            let divide = |a, b| if b == 0.0 { Err(ArrowError::DivideByZero) } else { Ok(a / b) };
            Ok(Arc::new(try_binary::<_, _, _, Float64Type>(dividends, divisors, divide)?) as _)
        };
        let arguments =
            vec![self.cast(dividend, &DataType::Float64)?, self.cast(divisor, &DataType::Float64)?];
        Ok(Kernel::new("divide", vec![DataType::Float64; 2], DataType::Float64, nonzero).call(arguments))
    }

    fn typed_case(&self, case: Case) -> Result<Expr> {
        let (conditions, results): (Vec<_>, Vec<_>) = case.when_then_expr.into_iter().unzip();
        let results = results.into_iter().chain(case.else_expr).map(|expr| *expr).collect();
        let results = self.let_floats_win(self.constants_as_floats(results)?)?;
        let results = self.let_times_win(results)?;
        let types = results.iter().map(|result| self.type_of(result)).collect::<Result<Vec<_>>>()?;
        let common = get_coerce_type_for_case_expression(&types, None).ok_or_else(|| {
            invalid(format!("the branches of a CASE have no common type: {}", listed(&types)))
        })?;
        let results = results.into_iter().map(|result| self.cast(result, &common).map(Box::new));
        let mut results = results.collect::<Result<Vec<_>>>()?.into_iter();
        let arms = conditions.into_iter().zip(results.by_ref()).collect();
        Ok(Expr::Case(Case::new(case.expr, arms, results.next())))
    }

    pub(super) fn typed_call(&self, ScalarFunction { func, args }: ScalarFunction) -> Result<Expr> {
        let mut arguments = args;
        if compares_or_chooses(func.name()) {
            arguments = self.constants_as_floats(arguments)?;
        }
        arguments = self.let_floats_win(arguments)?;
        if matches!(func.name(), "coalesce" | "greatest" | "least" | "nullif" | "nvl") {
            arguments = self.let_times_win(arguments)?;
        }
        if matches!(func.name(), "greatest" | "least" | "nullif") {
            arguments = arguments.into_iter().map(|expr| self.canonical(expr)).collect::<Result<_>>()?;
        }
        let fields = arguments.iter().map(|argument| Ok(argument.to_field(&self.columns)?.1));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let wanted = fields_with_udf(&fields, &*func).map_err(|_| {
            let types: Vec<_> = fields.iter().map(|field| field.data_type().clone()).collect();
            invalid(format!("`{}` cannot be called with ({})", func.name(), listed(&types)))
        })?;
        let arguments =
            arguments.into_iter().zip(wanted).map(|(expr, field)| self.cast(expr, field.data_type()));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        if !REWRITTEN.contains(&func.name()) {
            return Ok(growth::guarded(func).call(arguments));
        }
        let context = SimplifyContext::builder()
            .with_schema(Arc::new(DFSchema::try_from(self.columns.schema_of(&arguments))?))
            .with_config_options(functions::OPTIONS.clone())
            .with_query_execution_start_time(Some(self.filter.now.into()));
        let rewritten = match func.simplify(arguments, &context.build())? {
            ExprSimplifyResult::Simplified(expr) => expr,
            ExprSimplifyResult::Original(arguments) => func.call(arguments),
        };
        let mut nodes = 0;
        rewritten.apply(|_| {
            nodes += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        if nodes > MAX_REWRITTEN_NODES {
            let message = format!("`{}` is nested too deeply; give one call all the values", func.name());
            return Err(Error::new(ErrorKind::LimitExceeded, message).into());
        }
        Ok(rewritten)
    }
}

fn listed(types: &[DataType]) -> String {
    types.iter().map(type_name).collect::<Vec<_>>().join(", ")
}
