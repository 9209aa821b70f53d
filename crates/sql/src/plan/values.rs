//! Syntax that stands for a value. Names, constants, conditions and calls are planned here, and the
//! operators and special forms between them by DataFusion.

use std::ops::ControlFlow;

use datafusion_common::{
    DFSchema, DataFusionError,
    tree_node::{Transformed, TreeNode},
};
use datafusion_expr::{Case, Expr, lit};
use datafusion_sql::{
    planner::{ParserOptions, PlannerContext, SqlToRel},
    sqlparser::ast::{
        self, AccessExpr, CaseWhen, CastKind, Expr as Sql, Ident, Subscript, UnaryOperator, VisitMut,
        VisitorMut,
    },
};
use orcsieve::{
    Comparison, Value,
    arrow::datatypes::{DataType, Field, Schema, TimeUnit},
};

use super::{Operand, Planner, Term};
use crate::{
    condition::Condition,
    error::{Fault, Result, invalid},
    functions::Catalog,
    literal,
    syntax::{is_short, label, unwrapped},
};

/// The text of a number as it was written, with its sign.
pub(super) fn number_text(syntax: &Sql) -> Option<String> {
    let (sign, unsigned) = match unwrapped(syntax) {
        Sql::UnaryOp { op: UnaryOperator::Minus, expr } => ("-", &**expr),
        unsigned => ("", unsigned),
    };
    match unsigned {
        Sql::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) => {
            Some([sign, digits].concat())
        }
        _ => None,
    }
}

fn string_text(value: &ast::ValueWithSpan) -> Option<&str> {
    if let ast::Value::SingleQuotedString(text) = &value.value { Some(text) } else { None }
}

/// The constant, if `syntax` spells one out. DataFusion's timestamps cover only 1678 to 2261.
fn spelled_constant(syntax: &Sql) -> Result<Option<Value>> {
    if let Some(text) = number_text(syntax) {
        return literal::number(&text)
            .map(Some)
            .ok_or_else(|| invalid(format!("the number {text} is too large")));
    }
    let (data_type, text) = match syntax {
        Sql::Value(value) => return Ok(string_text(value).map(Value::from)),
        Sql::TypedString(typed) => (&typed.data_type, &typed.value),
        Sql::Cast {
            kind: CastKind::Cast | CastKind::DoubleColon,
            expr,
            data_type,
            format: None,
            array: false,
        } => {
            let Sql::Value(value) = &**expr else { return Ok(None) };
            (data_type, value)
        }
        _ => return Ok(None),
    };
    let Some(text) = string_text(text) else { return Ok(None) };
    let not_a = |kind| invalid(format!("{} is not a {kind}", Value::from(text)));
    match data_type {
        ast::DataType::Timestamp(None | Some(9), _) | ast::DataType::TimestampNtz(None) => {
            let nanos = literal::moment(text, None).as_ref().and_then(literal::nanos);
            Ok(Some(Value::Timestamp(nanos.ok_or_else(|| not_a("timestamp"))?)))
        }
        ast::DataType::Date => match literal::moment(text, None).ok_or_else(|| not_a("date"))? {
            date @ Value::Date(_) => Ok(Some(date)),
            _ => Ok(None),
        },
        _ => Ok(None),
    }
}

/// Plans the operands of one piece of syntax, and leaves a numbered name in the place of each.
struct Slots<'p, 'a> {
    planner: &'p mut Planner<'a>,
    root_seen: bool,
    values: Vec<Expr>,
}

impl VisitorMut for Slots<'_, '_> {
    type Break = Fault;

    fn pre_visit_expr(&mut self, syntax: &mut Sql) -> ControlFlow<Fault> {
        if std::mem::replace(&mut self.root_seen, true) {
            match self.planner.value(syntax) {
                Ok(value) => self.values.push(value),
                Err(fault) => return ControlFlow::Break(fault),
            }
            *syntax = Sql::Identifier(Ident::new((self.values.len() - 1).to_string()));
        }
        ControlFlow::Continue(())
    }
}

impl Planner<'_> {
    pub(super) fn operand<'s>(&mut self, syntax: &'s Sql) -> Result<Operand<'s>> {
        let term = match self.term(syntax)? {
            Term::Computed(expr) => match expr.as_literal().and_then(literal::from_scalar) {
                Some(value) => Term::Constant(value),
                None => Term::Computed(expr),
            },
            constant => constant,
        };
        Ok(Operand { syntax, term })
    }

    /// A typed expression, with its constant parts folded.
    pub(crate) fn value(&mut self, syntax: &Sql) -> Result<Expr> {
        // In arithmetic, 1e3 is a double; only a comparison takes it exactly.
        match number_text(syntax).filter(|text| text.contains(['e', 'E'])).map(|text| text.parse::<f64>()) {
            Some(Ok(double)) => Ok(lit(double)),
            _ => self.term(syntax)?.into_expr(),
        }
    }

    fn term(&mut self, syntax: &Sql) -> Result<Term> {
        match self.condition_by_form(syntax)? {
            Some(condition) => Ok(Term::Computed(Box::new(self.as_value(condition)?))),
            None => self.term_by_form(syntax),
        }
    }

    /// Plans syntax that is not a condition by its form.
    pub(super) fn term_by_form(&mut self, syntax: &Sql) -> Result<Term> {
        let syntax = unwrapped(syntax);
        if let Some(value) = spelled_constant(syntax)? {
            return Ok(Term::Constant(value));
        }
        let is_short = is_short(syntax);
        if is_short && let Some(expr) = self.planned.get(syntax) {
            return Ok(Term::Computed(Box::new(expr.clone())));
        }
        let expr = self.computed(syntax)?;
        if is_short {
            self.planned.insert(syntax.clone(), expr.clone());
        }
        Ok(Term::Computed(Box::new(expr)))
    }

    fn computed(&mut self, syntax: &Sql) -> Result<Expr> {
        Ok(match syntax {
            Sql::Identifier(name) => self.columns.resolve(std::slice::from_ref(name))?,
            Sql::CompoundIdentifier(names) => self.columns.resolve(names)?,
            Sql::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain)?,
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case_syntax(operand.as_deref(), conditions, else_result.as_deref())?
            }
            Sql::Function(function) => self.call(function)?,
            Sql::AtTimeZone { timestamp, time_zone } => {
                let (time, zone) =
                    (self.value(timestamp)?, self.constant_string(time_zone, "the time zone")?);
                self.written_cast(time, &DataType::Timestamp(TimeUnit::Nanosecond, Some(zone.into())), false)?
            }
            Sql::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), .. }) => {
                return Err(invalid(format!("a filter has no parameters; write a value in place of {name}")));
            }
            _ => self.by_datafusion(syntax)?,
        })
    }

    fn by_datafusion(&mut self, syntax: &Sql) -> Result<Expr> {
        let mut outline = syntax.clone();
        let mut slots = Slots { planner: self, root_seen: false, values: Vec::new() };
        if !matches!(syntax, Sql::Interval(_))
            && let ControlFlow::Break(fault) = outline.visit(&mut slots)
        {
            return Err(fault);
        }
        let values = slots.values;
        let field = |(slot, value): (usize, _)| Ok(Field::new(slot.to_string(), self.type_of(value)?, true));
        let schema = Schema::new(values.iter().enumerate().map(field).collect::<Result<Vec<_>>>()?);
        let options = ParserOptions::new().with_map_string_types_to_utf8view(false);
        let planned = SqlToRel::new_with_options(&Catalog, options)
            .sql_to_expr(outline, &DFSchema::try_from(schema)?, &mut PlannerContext::new())
            .map_err(|error| match error.find_root() {
                DataFusionError::NotImplemented(_) => {
                    invalid(format!("`{}` is not supported", label(syntax)))
                }
                _ => Fault::from(error).at(label(syntax)),
            })?;
        let filled = planned.transform_up(|node| {
            let slot = node.try_as_col().and_then(|column| values.get(column.name.parse::<usize>().ok()?));
            Ok(Transformed::yes(slot.cloned().map_or_else(|| self.typed(node), Ok)?))
        });
        Ok(filled.map_err(|error| Fault::from(error).at(label(syntax)))?.data)
    }

    fn case_syntax(
        &mut self,
        subject: Option<&Sql>,
        arms: &[CaseWhen],
        otherwise: Option<&Sql>,
    ) -> Result<Expr> {
        let subject = subject.map(|subject| self.operand(subject)).transpose()?;
        let mut branches = Vec::new();
        for arm in arms {
            let condition = match &subject {
                Some(subject) => {
                    let candidate = self.operand(&arm.condition)?;
                    self.compare(subject.clone(), Comparison::Equal, candidate)?
                }
                None => self.condition(&arm.condition)?,
            };
            branches.push((condition, self.value(&arm.result)?));
        }
        let otherwise = otherwise.map(|otherwise| self.value(otherwise)).transpose()?;
        self.case(branches, otherwise)
    }

    pub(super) fn case(&self, branches: Vec<(Condition, Expr)>, otherwise: Option<Expr>) -> Result<Expr> {
        let arm = |(condition, result)| Ok((Box::new(self.as_value(condition)?), Box::new(result)));
        let arms = branches.into_iter().map(arm).collect::<Result<_>>()?;
        self.typed(Expr::Case(Case::new(None, arms, otherwise.map(Box::new))))
    }

    /// `a.b[1].c`. The names before the first subscript are a path, so only that field is read.
    fn access(&mut self, root: &Sql, chain: &[AccessExpr]) -> Result<Expr> {
        let field = |step: &AccessExpr| match step {
            AccessExpr::Dot(Sql::Identifier(name)) => Some(name.clone()),
            _ => None,
        };
        let (mut value, rest) = match root {
            Sql::Identifier(column) => {
                let path: Vec<_> =
                    [column.clone()].into_iter().chain(chain.iter().map_while(field)).collect();
                (self.columns.resolve(&path)?, &chain[path.len() - 1..])
            }
            _ => (self.value(root)?, chain),
        };
        for step in rest {
            let key = match (step, field(step)) {
                (_, Some(name)) => lit(name.value),
                (AccessExpr::Subscript(Subscript::Index { index }), _) => self.value(index)?,
                _ => return Err(invalid(format!("`{step}` is not supported after `{}`", label(root)))),
            };
            value = self.element(value, key)?;
        }
        Ok(value)
    }
}
