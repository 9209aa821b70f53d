//! From a syntax tree to a [`Condition`] over typed DataFusion expressions.
//!
//! Conditions and values nest in each other. Every condition, at any depth, is planned here and not
//! by DataFusion, so that comparisons and guards work alike everywhere. No optimiser runs: the only
//! rewrites are casts and the folding of constants, and neither reorders anything.

mod calls;
mod casts;
mod comparisons;
mod conditions;
mod elements;
mod floats;
mod numerals;
mod patterns;
mod spark;
mod types;
mod values;

use std::collections::HashMap;

use datafusion_expr::{Expr, lit};
use datafusion_sql::sqlparser::ast;
use orcsieve::{Value, arrow::datatypes::DataType};

use crate::{
    SqlFilter,
    columns::Columns,
    condition::{Condition, Test},
    error::Result,
    evaluate::Program,
    literal,
};

pub(crate) struct Planner<'a> {
    filter: &'a SqlFilter,
    columns: Columns,
    /// Values that are written alike are planned once, so that their tests have equal operands.
    planned: HashMap<ast::Expr, Expr>,
}

/// One side of a comparison.
#[derive(Clone)]
struct Operand<'a> {
    syntax: &'a ast::Expr,
    term: Term,
}

/// Constants stay in core's form, which loses no digit of a number or a timestamp.
#[derive(Clone)]
enum Term {
    Constant(Value),
    Computed(Box<Expr>),
}

impl Term {
    fn into_expr(self) -> Result<Expr> {
        match self {
            Self::Constant(value) => Ok(lit(literal::to_scalar(value)?)),
            Self::Computed(expr) => Ok(*expr),
        }
    }
}

impl<'a> Planner<'a> {
    pub(crate) fn new(filter: &'a SqlFilter, columns: Columns) -> Self {
        Self { filter, columns, planned: HashMap::new() }
    }

    pub(crate) fn columns(&self) -> &Columns {
        &self.columns
    }

    fn type_of(&self, expr: &Expr) -> Result<DataType> {
        self.columns.type_of(expr)
    }

    /// `test` of `operand`; its outcome, if the operand has no columns.
    fn test(&self, operand: Expr, test: Test) -> Result<Condition> {
        let varies = operand.any_column_refs();
        let condition = Condition::Test(Box::new(operand), test);
        if varies {
            return Ok(condition);
        }
        let outcome = Program::new(&condition, &self.columns)?.run(&[], 1)?;
        Ok(Condition::Constant(outcome.iter().next().flatten()))
    }
}
