//! A filter as core's predicate: native where it can be, and opaque where not.

use datafusion_sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use orcsieve::{Predicate, arrow::array::BooleanArray};

use crate::{
    columns::Columns,
    condition::{Condition, by_operand, join, join_implied},
    error::Result,
    evaluate::{Lowering, Program, without_panic},
    plan::Planner,
    syntax::{label, label_of_all, operands, unwrapped},
};

/// The whole filter. No conjunct moves later, so that it guards those after it, and an
/// opaque one follows whatever native predicate it implies.
pub(crate) fn whole(planner: &mut Planner, filter: &Expr) -> Result<Predicate> {
    let planned =
        operands(filter, &BinaryOperator::And).into_iter().map(|part| Ok((part, planner.condition(part)?)));
    let planned = planned.collect::<Result<Vec<_>>>()?;
    let columns = planner.columns();
    let mut conjuncts = Vec::new();
    for group in by_operand(planned, |(_, condition)| condition) {
        let (syntax, conditions): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let condition = Condition::all(conditions);
        if let Some(native) = condition.native(columns) {
            conjuncts.push(native);
        } else {
            let label = label_of_all(&syntax);
            let lowering = Lowering {
                columns,
                path_of: &|name| columns.path_of(name),
                label: Some(label.as_str().into()),
            };
            conjuncts.extend(condition.implied(true, columns));
            conjuncts.push(lowering.predicate(&condition)?.labelled(label));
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
                lenient(label(filter), &condition, columns, outcome).ok()
            })?;
            Some(if outcome { predicate } else { !predicate })
        }
    }
}

/// An opaque predicate that runs `condition`. If that fails, all rows come to `on_failure`.
fn lenient(label: String, condition: &Condition, columns: &Columns, on_failure: bool) -> Result<Predicate> {
    let program = Program::new(condition, columns)?;
    let fields = program.schema().fields().iter();
    let paths: Vec<_> = fields.filter_map(|field| columns.path_of(field.name())).collect();
    Ok(Predicate::opaque(label, paths, move |arrays, rows| {
        Ok(without_panic(|| program.run(arrays, rows))
            .unwrap_or_else(|_| BooleanArray::from(vec![on_failure; rows])))
    }))
}
