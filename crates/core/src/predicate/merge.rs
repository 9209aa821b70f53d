//! Makes one test of many like parts of an `OR`, and of their negations in an `AND`.

use std::collections::BTreeMap;

use super::{
    Binder, Expr, Leaf, Test,
    pattern_set::PatternSet,
    tuples::{Member, TupleSet},
};
use crate::Result;

/// Fewer values or patterns are tested sooner one by one.
const MIN_TESTS: usize = 4;

/// Fewer tuples stay apart, since a bloom filter can then rule out each by any of its values.
const MIN_TUPLES: usize = 16;

/// An operand of a chain, after merging.
pub(super) struct Part {
    pub expr: Expr,
    /// The positions of the operands that it stands for, ascending.
    pub sources: Vec<usize>,
}

/// What operands must have in common to be merged: their form, and their slots.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Patterns(usize),
    Values(usize),
    Tuples(Vec<usize>),
}

impl Kind {
    /// The kind of the `AND` of `leaves`, which are in the order of their slots.
    fn of(leaves: &[&Leaf]) -> Option<Self> {
        let are_equalities = leaves.iter().all(|leaf| Member::of(&leaf.test).is_some());
        match leaves {
            [Leaf { slot, test: Test::Pattern(_), .. }] => Some(Self::Patterns(*slot)),
            [leaf] if are_equalities => Some(Self::Values(leaf.slot)),
            [_, _, ..] if are_equalities => Some(Self::Tuples(leaves.iter().map(|leaf| leaf.slot).collect())),
            _ => None,
        }
    }

    fn min_operands(&self) -> usize {
        if matches!(self, Self::Tuples(_)) { MIN_TUPLES } else { MIN_TESTS }
    }
}

/// The leaves whose `AND` is `expr`, or is its negation if `negated`, in the order of their slots.
fn anded_leaves(expr: &Expr, negated: bool) -> Option<Vec<&Leaf>> {
    match (expr, negated) {
        (Expr::Leaf(leaf), false) => Some(vec![leaf]),
        (Expr::Not(inner), _) => anded_leaves(inner, !negated),
        (Expr::And(parts), false) | (Expr::Or(parts), true) => {
            let mut leaves = Vec::new();
            for part in parts {
                leaves.extend(anded_leaves(part, negated)?);
            }
            leaves.sort_by_key(|leaf| leaf.slot);
            Some(leaves)
        }
        _ => None,
    }
}

impl Binder<'_> {
    /// The operands of an `AND`, or else of an `OR`. A merged test takes the place of its first operand,
    /// so a function among the others sees no row that it would not have seen.
    pub(super) fn merge(&mut self, operands: Vec<Expr>, and: bool) -> Result<Vec<Part>> {
        let mut kinds: BTreeMap<Kind, Vec<usize>> = BTreeMap::new();
        for (at, operand) in operands.iter().enumerate() {
            if let Some(kind) = anded_leaves(operand, and).and_then(|leaves| Kind::of(&leaves)) {
                kinds.entry(kind).or_default().push(at);
            }
        }
        kinds.retain(|kind, sources| sources.len() >= kind.min_operands());

        let alone = |(at, expr)| Some(Part { expr, sources: vec![at] });
        let mut parts: Vec<_> = operands.into_iter().enumerate().map(alone).collect();
        for (kind, sources) in kinds {
            let taken: Vec<_> = sources.iter().filter_map(|&at| parts[at].take()).collect();
            let alternatives: Vec<_> =
                taken.iter().filter_map(|part| anded_leaves(&part.expr, and)).collect();
            let any = self.any_of(kind, &alternatives)?;
            let first = sources[0];
            parts[first] = Some(Part { expr: if and { Expr::Not(Box::new(any)) } else { any }, sources });
        }
        Ok(parts.into_iter().flatten().collect())
    }

    /// The `OR` of `alternatives`, each the `AND` of its leaves.
    fn any_of(&mut self, kind: Kind, alternatives: &[Vec<&Leaf>]) -> Result<Expr> {
        let column = |at: usize| alternatives.iter().map(move |leaves| &leaves[at].test);
        let members = |at: usize| column(at).filter_map(Member::of).collect::<Vec<_>>();
        Ok(match kind {
            Kind::Patterns(slot) => {
                let patterns = column(0).filter_map(|test| match test {
                    Test::Pattern(pattern) => Some(pattern.clone()),
                    _ => None,
                });
                self.leaf(slot, Test::Patterns(PatternSet::new(patterns.collect())?))
            }
            Kind::Values(slot) => self.leaf(slot, Member::set(&members(0))),
            Kind::Tuples(slots) => {
                let columns: Vec<_> = (0..slots.len()).map(members).collect();
                let sets =
                    slots.iter().zip(&columns).map(|(&slot, values)| self.leaf(slot, Member::set(values)));
                Expr::Tuples(Box::new(TupleSet::new(Expr::And(sets.collect()), &slots, &columns)))
            }
        })
    }
}
