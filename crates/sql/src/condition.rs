//! A planned filter: logic over tests, each of one operand against constants.

use std::sync::Arc;

use datafusion_expr::Expr;
use orcsieve::{
    AddressRanges, ColumnPath, Comparison, Predicate, Value,
    arrow::{array::ArrayRef, datatypes::DataType},
};

use crate::columns::Columns;

pub(crate) enum Condition {
    Constant(Option<bool>),
    /// The `OR` of the parts if `any`, and otherwise their `AND`. They are in written order.
    Junction {
        any: bool,
        parts: Vec<Condition>,
    },
    Not(Box<Condition>),
    Test(Box<Expr>, Test),
}

/// What is asked of an operand. All but the last are core's leaves, whether the operand is a column
/// or is computed, so that a test means the same either way.
pub(crate) enum Test {
    Compare(Comparison, Value),
    InList(Vec<Value>),
    InArray(ArrayRef),
    Like(String),
    Regex(String),
    IsNull,
    InRanges(Arc<AddressRanges>),
}

impl Test {
    pub(crate) fn on(&self, column: ColumnPath) -> Option<Predicate> {
        Some(match self {
            Self::Compare(comparison, value) => Predicate::compare(column, *comparison, value.clone()),
            Self::InList(values) => Predicate::in_list(column, values.iter().cloned()),
            Self::InArray(values) => Predicate::in_array(column, values.clone()),
            Self::Like(pattern) => Predicate::like(column, pattern),
            Self::Regex(pattern) => Predicate::regex(column, pattern),
            Self::IsNull => Predicate::is_null(column),
            Self::InRanges(_) => return None,
        })
    }

    /// The values that an `=` or an `IN` accepts, taken out of it.
    fn take_values(&mut self) -> Vec<Value> {
        match std::mem::replace(self, Self::IsNull) {
            Self::Compare(_, value) => vec![value],
            Self::InList(values) => values,
            _ => Vec::new(),
        }
    }

    fn is_equality(&self) -> bool {
        matches!(self, Self::Compare(Comparison::Equal, _) | Self::InList(_))
    }
}

/// `OR` of `parts` if `any`, and otherwise `AND`.
pub(crate) fn join(any: bool, mut parts: Vec<Predicate>) -> Predicate {
    match parts.len() {
        1 => parts.swap_remove(0),
        _ if any => Predicate::or(parts),
        _ => Predicate::and(parts),
    }
}

/// What follows from knowing that any (or else all) of some parts hold, given what follows from
/// each. `None` is "nothing".
pub(crate) fn join_implied(any: bool, parts: impl Iterator<Item = Option<Predicate>>) -> Option<Predicate> {
    let known: Vec<_> = if any { parts.collect::<Option<_>>()? } else { parts.flatten().collect() };
    (any || !known.is_empty()).then(|| join(any, known))
}

impl Condition {
    pub(crate) fn all(parts: Vec<Self>) -> Self {
        Self::junction(false, parts)
    }

    /// Neighbouring equalities on one operand become one `IN`, which is one look-up a row.
    pub(crate) fn any(mut parts: Vec<Self>) -> Self {
        parts.dedup_by(|next, kept| match (kept, next) {
            (Self::Test(operand, kept), Self::Test(other, next))
                if kept.is_equality() && next.is_equality() && operand == other =>
            {
                let mut values = kept.take_values();
                values.append(&mut next.take_values());
                *kept = Test::InList(values);
                true
            }
            _ => false,
        });
        Self::junction(true, parts)
    }

    fn junction(any: bool, mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::Junction { any, parts } }
    }

    pub(crate) fn negated_if(self, negate: bool) -> Self {
        match self {
            _ if !negate => self,
            Self::Constant(value) => Self::Constant(value.map(|value| !value)),
            Self::Not(inner) => *inner,
            _ => Self::Not(Box::new(self)),
        }
    }

    /// The operands of all its tests.
    pub(crate) fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Junction { parts, .. } => parts.iter().flat_map(Self::operands).collect(),
            Self::Not(inner) => inner.operands(),
            Self::Test(operand, _) => vec![operand],
        }
    }

    /// The same condition in core's leaves alone, if it can be put so.
    pub(crate) fn native(&self, columns: &Columns) -> Option<Predicate> {
        match self {
            Self::Constant(value) => Some(Predicate::constant(*value)),
            Self::Junction { any, parts } => {
                Some(join(*any, parts.iter().map(|part| part.native(columns)).collect::<Option<_>>()?))
            }
            Self::Not(inner) => Some(!inner.native(columns)?),
            Self::Test(operand, test) => test.on(columns.path(operand)?),
        }
    }

    /// A predicate of core's leaves that is true wherever this condition comes to `outcome`.
    pub(crate) fn implied(&self, outcome: bool, columns: &Columns) -> Option<Predicate> {
        match self {
            Self::Junction { any, parts } => {
                join_implied(*any == outcome, parts.iter().map(|part| part.implied(outcome, columns)))
            }
            Self::Not(inner) => inner.implied(!outcome, columns),
            Self::Test(operand, Test::InRanges(ranges)) => {
                let is_text = columns.type_of(operand).is_ok_and(|data_type| data_type == DataType::Utf8);
                let column = columns.path(operand).filter(|_| outcome && is_text)?;
                let likes = ranges
                    .like_patterns()?
                    .into_iter()
                    .map(|pattern| Predicate::like(column.clone(), pattern));
                Some(join(true, likes.collect()))
            }
            _ => self.native(columns).map(|native| if outcome { native } else { !native }),
        }
    }
}
