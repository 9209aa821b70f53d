//! A planned filter: logic over tests, each of one operand against constants.

use std::{collections::HashMap, sync::Arc};

use datafusion_expr::Expr;
use orcsieve::{AddressRanges, ColumnPath, Comparison, Predicate, Value, arrow::array::ArrayRef};

use crate::{columns::Columns, functions::Kernel};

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

/// What is asked of an operand. All are core's leaves, whether the operand is a column
/// or is computed, so that a test means the same either way.
pub(crate) enum Test {
    Compare(Comparison, Value),
    InList(Vec<Value>),
    InArray(ArrayRef),
    Like(String),
    Regex(String),
    IsNull,
    ContainsAny(Vec<Value>),
    InRanges(Arc<AddressRanges>),
}

impl Test {
    pub(crate) fn on(&self, column: ColumnPath) -> Predicate {
        match self {
            Self::Compare(comparison, value) => Predicate::compare(column, *comparison, value.clone()),
            Self::InList(values) => Predicate::in_list(column, values.iter().cloned()),
            Self::InArray(values) => Predicate::in_array(column, values.clone()),
            Self::Like(pattern) => Predicate::like(column, pattern),
            Self::Regex(pattern) => Predicate::regex(column, pattern),
            Self::IsNull => Predicate::is_null(column),
            Self::ContainsAny(values) => Predicate::contains_any(column, values.clone()),
            Self::InRanges(ranges) => Predicate::in_address_ranges(column, ranges.clone()),
        }
    }

    /// Makes this the test for what either it or `other` accepts, if both look for values in the same way.
    fn absorb(&mut self, other: &mut Self) -> bool {
        match (&mut *self, &mut *other) {
            (Self::ContainsAny(values), Self::ContainsAny(more))
            | (Self::InList(values), Self::InList(more)) => {
                values.append(more);
            }
            (Self::InList(values), Self::Compare(Comparison::Equal, value)) => values.push(value.clone()),
            (
                Self::Compare(Comparison::Equal, value),
                Self::InList(_) | Self::Compare(Comparison::Equal, _),
            ) => {
                *self = Self::InList(vec![value.clone()]);
                return self.absorb(other);
            }
            _ => return false,
        }
        true
    }
}

/// Puts each of `parts` that only tests one computed operand with the first that does, so that the
/// operand is computed once. It is still computed for no row that the parts before that one decide.
pub(crate) fn by_operand<T>(parts: Vec<T>, condition: impl Fn(&T) -> &Condition) -> Vec<Vec<T>> {
    let mut firsts = HashMap::new();
    let first_of = |(at, part)| match condition(part).sole_operand() {
        Some(operand) if operand.try_as_col().is_none() => *firsts.entry(operand).or_insert(at),
        _ => at,
    };
    let places: Vec<usize> = parts.iter().enumerate().map(first_of).collect();
    let mut groups: Vec<Vec<T>> = parts.iter().map(|_| Vec::new()).collect();
    for (part, place) in parts.into_iter().zip(places) {
        groups[place].push(part);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// Where core finds the column that has this name in expressions.
pub(crate) type PathOf<'a> = &'a dyn Fn(&str) -> Option<ColumnPath>;

/// What `test` makes of a column, applied to `operand` if that is a column or an element of one.
fn on_stored(operand: &Expr, path_of: PathOf, test: &dyn Fn(ColumnPath) -> Predicate) -> Option<Predicate> {
    match Kernel::as_element(operand) {
        Some((whole, key)) => on_stored(whole, path_of, &|column| {
            Predicate::element(column, key.clone(), test(Predicate::ELEMENT.into()))
        }),
        None => path_of(&operand.try_as_col()?.name).map(test),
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
            (Self::Test(operand, kept), Self::Test(other, next)) => operand == other && kept.absorb(next),
            _ => false,
        });
        Self::junction(true, parts)
    }

    fn junction(any: bool, parts: Vec<Self>) -> Self {
        let joined = |mut parts: Vec<Self>| match parts.len() {
            1 => parts.swap_remove(0),
            _ => Self::Junction { any, parts },
        };
        joined(by_operand(parts, |part| part).into_iter().map(joined).collect())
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

    /// The operand of all its parts, if they have the same one.
    pub(crate) fn sole_operand(&self) -> Option<&Expr> {
        match self {
            Self::Constant(_) => None,
            Self::Junction { parts, .. } => {
                let (first, rest) = parts.split_first()?;
                first
                    .sole_operand()
                    .filter(|&operand| rest.iter().all(|part| part.sole_operand() == Some(operand)))
            }
            Self::Not(inner) => inner.sole_operand(),
            Self::Test(operand, _) => Some(operand),
        }
    }

    /// The same logic and tests, with `column` in place of every operand.
    pub(crate) fn on(&self, column: &ColumnPath) -> Predicate {
        match self {
            Self::Constant(value) => Predicate::constant(*value),
            Self::Junction { any, parts } => join(*any, parts.iter().map(|part| part.on(column)).collect()),
            Self::Not(inner) => !inner.on(column),
            Self::Test(_, test) => test.on(column.clone()),
        }
    }

    /// The same condition in core's leaves, if its sole operand is a column or an element of one.
    pub(crate) fn on_stored(&self, path_of: PathOf) -> Option<Predicate> {
        on_stored(self.sole_operand()?, path_of, &|column| self.on(&column))
    }

    /// The same condition in core's leaves alone, if it can be put so.
    pub(crate) fn native(&self, columns: &Columns) -> Option<Predicate> {
        self.on_stored(&|name| columns.path_of(name)).or_else(|| match self {
            Self::Constant(value) => Some(Predicate::constant(*value)),
            Self::Junction { any, parts } => {
                Some(join(*any, parts.iter().map(|part| part.native(columns)).collect::<Option<_>>()?))
            }
            Self::Not(inner) => Some(!inner.native(columns)?),
            Self::Test(..) => None,
        })
    }

    /// A predicate of core's leaves that is true wherever this condition comes to `outcome`.
    pub(crate) fn implied(&self, outcome: bool, columns: &Columns) -> Option<Predicate> {
        match self {
            Self::Junction { any, parts } => {
                join_implied(*any == outcome, parts.iter().map(|part| part.implied(outcome, columns)))
            }
            Self::Not(inner) => inner.implied(!outcome, columns),
            _ => self.native(columns).map(|native| if outcome { native } else { !native }),
        }
    }
}
