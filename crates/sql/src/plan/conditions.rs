//! Boolean syntax as conditions.

use std::sync::Arc;

use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{Expr, lit};
use datafusion_sql::sqlparser::ast::{self, BinaryOperator as Op, Expr as Sql, UnaryOperator};
use orcsieve::{
    Comparison, Value,
    arrow::{array::ArrayRef, datatypes::DataType},
};

use super::{Operand, Planner, Term};
use crate::{
    condition::{Condition, Test},
    error::{Result, invalid},
    evaluate::{self, Program},
    functions::Kernel,
    literal::type_name,
    syntax::{label, operands, unwrapped},
};

fn comparison(op: &Op) -> Option<Comparison> {
    Some(match op {
        Op::Eq => Comparison::Equal,
        Op::NotEq => Comparison::NotEqual,
        Op::Lt => Comparison::Less,
        Op::LtEq => Comparison::LessOrEqual,
        Op::Gt => Comparison::Greater,
        Op::GtEq => Comparison::GreaterOrEqual,
        Op::Spaceship => Comparison::NullSafeEqual,
        _ => return None,
    })
}

impl Planner<'_> {
    /// Plans an expression that must be boolean.
    pub(crate) fn condition(&mut self, syntax: &ast::Expr) -> Result<Condition> {
        if let Some(condition) = self.condition_by_form(syntax)? {
            return Ok(condition);
        }
        let value = self.term_by_form(syntax)?.into_expr()?;
        match self.type_of(&value)? {
            DataType::Boolean => self.holds(value),
            DataType::Null => Ok(Condition::Constant(None)),
            other => Err(invalid(format!(
                "`{}` is not a condition: it has type {}, not boolean",
                label(syntax),
                type_name(&other)
            ))),
        }
    }

    /// The condition that a boolean value is true.
    pub(super) fn holds(&self, value: Expr) -> Result<Condition> {
        match self.as_search(&value) {
            Some((array, sought)) => self.test(array, Test::ContainsAny(vec![sought])),
            None => self.test(value, Test::Compare(Comparison::Equal, Value::Boolean(true))),
        }
    }

    /// A condition as a boolean value, such as `CASE` takes. A lone test needs no [`Program`], which
    /// saves stack where conditions and values nest deeply.
    pub(super) fn as_value(&self, condition: Condition) -> Result<Expr> {
        match condition {
            Condition::Constant(value) => Ok(lit(ScalarValue::Boolean(value))),
            Condition::Not(inner) => Ok(Expr::Not(Box::new(self.as_value(*inner)?))),
            Condition::Test(operand, test) => {
                let data_type = self.type_of(&operand)?;
                let check = evaluate::check(&test, data_type.clone())?;
                let run = move |arrays: &[ArrayRef], _| Ok(Arc::new(check(arrays[0].clone())?) as _);
                Ok(Kernel::new("test", vec![data_type], DataType::Boolean, run).call(vec![*operand]))
            }
            Condition::Junction { .. } => self.junction_as_value(condition),
        }
    }

    fn junction_as_value(&self, condition: Condition) -> Result<Expr> {
        let program = Program::new(&condition, &self.columns)?;
        let fields = program.schema().fields().clone();
        let types = fields.iter().map(|field| field.data_type().clone()).collect();
        let run = move |arrays: &[_], rows| Ok(Arc::new(program.run(arrays, rows)?) as _);
        let arguments = fields.iter().map(|field| Column::new_unqualified(field.name()).into()).collect();
        Ok(self.folded(Kernel::new("condition", types, DataType::Boolean, run).call(arguments)))
    }

    /// The condition, if `syntax` is one by its form alone, as `a = 1` is and `a` is not.
    pub(super) fn condition_by_form(&mut self, syntax: &Sql) -> Result<Option<Condition>> {
        let syntax = unwrapped(syntax);
        let (condition, negated) = match syntax {
            Sql::BinaryOp { op: op @ (Op::And | Op::Or), .. } => {
                let parts = operands(syntax, op).into_iter().map(|part| self.condition(part));
                let parts = parts.collect::<Result<_>>()?;
                (if *op == Op::Or { Condition::any(parts) } else { Condition::all(parts) }, false)
            }
            Sql::UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => {
                (self.condition(expr)?, true)
            }
            Sql::BinaryOp { left, op: op @ (Op::PGRegexMatch | Op::PGRegexNotMatch), right } => {
                (self.regex(left, right, "")?, *op == Op::PGRegexNotMatch)
            }
            Sql::BinaryOp { left, op: op @ (Op::PGRegexIMatch | Op::PGRegexNotIMatch), right } => {
                (self.regex(left, right, "i")?, *op == Op::PGRegexNotIMatch)
            }
            Sql::BinaryOp { left, op, right } => match comparison(op) {
                Some(comparison) => (self.compare_syntax(left, comparison, right)?, false),
                None => return Ok(None),
            },
            Sql::IsDistinctFrom(left, right) | Sql::IsNotDistinctFrom(left, right) => {
                let same = self.compare_syntax(left, Comparison::NullSafeEqual, right)?;
                (same, matches!(syntax, Sql::IsDistinctFrom(..)))
            }
            Sql::IsNull(expr) | Sql::IsUnknown(expr) => (self.is_null(expr)?, false),
            Sql::IsNotNull(expr) | Sql::IsNotUnknown(expr) => (self.is_null(expr)?, true),
            Sql::IsTrue(expr) => (self.is(expr, true)?, false),
            Sql::IsNotTrue(expr) => (self.is(expr, true)?, true),
            Sql::IsFalse(expr) => (self.is(expr, false)?, false),
            Sql::IsNotFalse(expr) => (self.is(expr, false)?, true),
            Sql::Between { expr, negated, low, high } => (self.between(expr, low, high)?, *negated),
            Sql::InList { expr, list, negated } => (self.in_list(expr, list)?, *negated),
            Sql::Like { negated, any, expr, pattern, escape_char }
            | Sql::ILike { negated, any, expr, pattern, escape_char } => {
                let patterns = match &**pattern {
                    Sql::Tuple(patterns) if *any => patterns.as_slice(),
                    pattern => std::slice::from_ref(pattern),
                };
                let (escape, any_case) = (escape_char.as_ref(), matches!(syntax, Sql::ILike { .. }));
                let like = |pattern| Ok(self.like(expr, pattern, escape, any_case)?.negated_if(*negated));
                (Condition::any(patterns.iter().map(like).collect::<Result<_>>()?), false)
            }
            Sql::SimilarTo { negated, expr, pattern, escape_char } => {
                (self.similar(expr, pattern, escape_char.as_ref())?, *negated)
            }
            Sql::RLike { negated, expr, pattern, .. } => (self.regex(expr, pattern, "")?, *negated),
            Sql::Function(function) => return self.condition_by_call(function),
            _ => return Ok(None),
        };
        Ok(Some(condition.negated_if(negated)))
    }

    pub(super) fn is_null(&mut self, syntax: &Sql) -> Result<Condition> {
        let value = self.value(syntax)?;
        self.test(value, Test::IsNull)
    }

    fn is(&mut self, syntax: &Sql, truth: bool) -> Result<Condition> {
        let truth = Operand { syntax, term: Term::Constant(Value::Boolean(truth)) };
        let operand = self.operand(syntax)?;
        self.compare(operand, Comparison::NullSafeEqual, truth)
    }

    fn between(&mut self, syntax: &Sql, low: &Sql, high: &Sql) -> Result<Condition> {
        let (operand, low, high) = (self.operand(syntax)?, self.operand(low)?, self.operand(high)?);
        let above = self.compare(operand.clone(), Comparison::GreaterOrEqual, low)?;
        Ok(Condition::all(vec![above, self.compare(operand, Comparison::LessOrEqual, high)?]))
    }
}
