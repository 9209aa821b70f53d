//! A filter as core's predicate: native where it can be, and opaque where not.

use std::panic::{AssertUnwindSafe, catch_unwind};

use datafusion_sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use orcsieve::{Error, Predicate, arrow::array::BooleanArray};

use crate::{
    columns::Columns,
    condition::{Condition, join, join_implied},
    error::Result,
    evaluate::Program,
    plan::Planner,
    syntax::{label, operands, unwrapped},
};

/// The whole filter. Each conjunct stays in its place, so that it guards those after it, and an
/// opaque one follows whatever native predicate it implies.
pub(crate) fn whole(planner: &mut Planner, filter: &Expr) -> Result<Predicate> {
    let mut conjuncts = Vec::new();
    for conjunct in operands(filter, &BinaryOperator::And) {
        let condition = planner.condition(conjunct)?;
        let columns = planner.columns();
        if let Some(native) = condition.native(columns) {
            conjuncts.push(native);
        } else {
            conjuncts.extend(condition.implied(true, columns));
            conjuncts.push(opaque(label(conjunct), &condition, columns, None)?);
        }
    }
    Ok(join(false, conjuncts))
}

/// A predicate that is true wherever `filter` can come to `outcome`, from the parts that can be
/// planned. `None` if those rule out nothing.
pub(crate) fn partial(planner: &mut Planner, filter: &Expr, outcome: bool) -> Option<Predicate> {
    match unwrapped(filter) {
        Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
            let parts = operands(filter, op).into_iter().map(|part| partial(planner, part, outcome));
            join_implied((*op == BinaryOperator::Or) == outcome, parts)
        }
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => partial(planner, expr, !outcome),
        _ => {
            let condition = planner.condition(filter).ok()?;
            let columns = planner.columns();
            let predicate = condition.native(columns).or_else(|| {
                // A guard on another column may be what keeps the whole filter from failing.
                opaque(label(filter), &condition, columns, Some(outcome)).ok()
            })?;
            Some(if outcome { predicate } else { !predicate })
        }
    }
}

/// An opaque predicate that runs `condition`. If that fails, all rows come to `on_failure`, if any.
fn opaque(
    label: String,
    condition: &Condition,
    columns: &Columns,
    on_failure: Option<bool>,
) -> Result<Predicate> {
    let program = Program::new(condition, columns)?;
    let fields = program.schema().fields().iter();
    let paths: Vec<_> = fields.filter_map(|field| columns.path_of(field.name())).collect();
    Ok(Predicate::opaque(label.clone(), paths, move |arrays, rows| {
        let mask = catch_unwind(AssertUnwindSafe(|| program.run(arrays, rows).map_err(Error::from)));
        match (mask.unwrap_or_else(|payload| Err(Error::from_panic(&*payload))), on_failure) {
            (Err(_), Some(outcome)) => Ok(BooleanArray::from(vec![outcome; rows])),
            (mask, _) => mask.map_err(|error| error.at(&label)),
        }
    }))
}
