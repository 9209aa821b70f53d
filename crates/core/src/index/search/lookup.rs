//! The part of a filter that sorted keys can answer.

use std::collections::{BTreeMap, BTreeSet};

use crate::predicate::{Conjunct, Expr, Values};

/// Each search takes its own round trips. A filter with more is reduced to one for each column.
const MAX_SEARCHES: usize = 16;

/// A condition that every matching row meets.
pub(super) enum Lookup {
    /// The slot has one of these values.
    Search(usize, Values),
    All(Vec<Lookup>),
    Any(Vec<Lookup>),
}

impl Lookup {
    /// `None` if the slots that `is_indexed` rule nothing out.
    pub fn of(conjuncts: &[Conjunct], is_indexed: &dyn Fn(usize) -> bool) -> Option<Self> {
        let whole = |is_wanted: &dyn Fn(usize) -> bool| {
            Self::all(conjuncts.iter().map(|conjunct| Self::of_expr(&conjunct.expr, true, is_wanted)))
        };
        let lookup = whole(is_indexed)?;
        let slots = lookup.slots();
        if slots.len() <= MAX_SEARCHES {
            return Some(lookup);
        }
        let by_column = BTreeSet::from_iter(slots).into_iter().map(|only| whole(&|slot| slot == only));
        // Each column that a long `OR` names once is a search that cannot be spared.
        Self::all(by_column).or(Some(lookup).filter(|lookup| lookup.slots().len() <= 4 * MAX_SEARCHES))
    }

    /// The slot of each search.
    pub fn slots(&self) -> Vec<usize> {
        match self {
            Self::Search(slot, _) => vec![*slot],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::slots).collect(),
        }
    }

    /// What holds wherever `expr` comes to `outcome`.
    fn of_expr(expr: &Expr, outcome: bool, is_indexed: &dyn Fn(usize) -> bool) -> Option<Self> {
        let of_part = |part| Self::of_expr(part, outcome, is_indexed);
        match (expr, outcome) {
            (Expr::Constant(value), _) => (*value != Some(outcome)).then_some(Self::Any(Vec::new())),
            (Expr::Leaf(leaf), true) if is_indexed(leaf.slot) => {
                Some(Self::Search(leaf.slot, leaf.test.values()?))
            }
            (Expr::Not(inner), _) => Self::of_expr(inner, !outcome, is_indexed),
            (Expr::And(parts), true) | (Expr::Or(parts), false) => Self::all(parts.iter().map(of_part)),
            (Expr::Or(parts), true) | (Expr::And(parts), false) => Self::any(parts.iter().map(of_part)),
            (Expr::Tuples(tuples), true) => of_part(&tuples.sets),
            _ => None,
        }
    }

    /// Searches of one column become one, so that `BETWEEN` reads what lies between its bounds.
    fn all(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let (by_slot, mut others) = Self::split(parts.flatten(), true);
        for (slot, values) in by_slot {
            others.extend(
                values.into_iter().reduce(Values::intersect).map(|values| Self::Search(slot, values)),
            );
        }
        if others.len() <= 1 { others.pop() } else { Some(Self::All(others)) }
    }

    fn any(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let (by_slot, mut others) = Self::split(parts.collect::<Option<Vec<_>>>()?.into_iter(), false);
        others.extend(by_slot.into_iter().map(|(slot, values)| Self::Search(slot, Values::union(values))));
        if others.len() == 1 { others.pop() } else { Some(Self::Any(others)) }
    }

    /// The searches among the operands of an `AND`, or else of an `OR`, by slot; and the other operands.
    fn split(parts: impl Iterator<Item = Self>, and: bool) -> (BTreeMap<usize, Vec<Values>>, Vec<Self>) {
        let (mut by_slot, mut others) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut parts: Vec<_> = parts.collect();
        while let Some(part) = parts.pop() {
            match (part, and) {
                (Self::Search(slot, values), _) => by_slot.entry(slot).or_default().push(values),
                (Self::All(inner), true) | (Self::Any(inner), false) => parts.extend(inner),
                (other, _) => others.push(other),
            }
        }
        (by_slot, others)
    }
}
