//! What a filter can give on rows that we have not read.

use super::{
    Expr, Summary, Test,
    bytewise::{is_above, is_below},
    statistics::Bounds::{Bytes, Keys},
};

/// Which of its three results an expression may have on some rows. Doubt sets a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Truth {
    pub may_be_true: bool,
    pub may_be_false: bool,
    pub may_be_null: bool,
}

impl Truth {
    pub const UNKNOWN: Self = Self { may_be_true: true, may_be_false: true, may_be_null: true };

    pub fn of(value: Option<bool>) -> Self {
        Self {
            may_be_true: value == Some(true),
            may_be_false: value == Some(false),
            may_be_null: value.is_none(),
        }
    }

    pub fn is_always_true(self) -> bool {
        self == Self::of(Some(true))
    }

    fn not(self) -> Self {
        Self { may_be_true: self.may_be_false, may_be_false: self.may_be_true, ..self }
    }

    fn and(self, other: Self) -> Self {
        let null_beside = |a: Self, b: Self| a.may_be_null && (b.may_be_true || b.may_be_null);
        Self {
            may_be_true: self.may_be_true && other.may_be_true,
            may_be_false: self.may_be_false || other.may_be_false,
            may_be_null: null_beside(self, other) || null_beside(other, self),
        }
    }
}

impl Expr {
    /// `judge` is asked about each leaf, set of tuples and opaque function.
    pub(super) fn truth(&self, judge: &mut dyn FnMut(&Expr) -> Truth) -> Truth {
        let all = Truth::of(Some(true));
        match self {
            Self::Constant(value) => Truth::of(*value),
            Self::Not(inner) => inner.truth(judge).not(),
            Self::And(parts) => parts.iter().fold(all, |all, part| all.and(part.truth(judge))),
            Self::Or(parts) => parts.iter().fold(all, |none, part| none.and(part.truth(judge).not())).not(),
            Self::Leaf(_) | Self::Tuples(_) | Self::Opaque(_) => judge(self),
        }
    }
}

impl Test {
    /// Whether bounds can settle it. Other tests are not worth fetching statistics for.
    pub fn uses_statistics(&self) -> bool {
        match self {
            Self::Pattern(pattern) => !pattern.prefix().is_empty(),
            Self::Patterns(set) => set.patterns.iter().any(|pattern| !pattern.prefix().is_empty()),
            Self::Element(..) | Self::AnyElement(_) | Self::Addresses { .. } => false,
            _ => true,
        }
    }

    pub fn truth(&self, summary: &Summary) -> Truth {
        if let Self::IsNull = self {
            return Truth {
                may_be_true: summary.may_have_null,
                may_be_false: summary.may_have_value,
                may_be_null: false,
            };
        }
        if let Self::Element(..) | Self::AnyElement(_) = self {
            return Truth::UNKNOWN;
        }
        // Whether some value within the bounds passes, and whether all do.
        let (some, all) = match (self, &summary.bounds) {
            (Self::Keys { min, max }, Some(Keys(low, high))) => {
                (min.max(low) <= max.min(high), min <= low && high <= max)
            }
            (Self::Keys { min, max }, _) => (min <= max, false),
            (Self::KeySet(set), Some(Keys(low, high))) => {
                let members = set.count_between(*low, *high);
                (members > 0, high.abs_diff(*low) < members as u128)
            }
            (Self::Bytes { min, max }, Some(Bytes(low, high))) => {
                (is_above(high, min) && is_below(low, max), is_above(low, min) && is_below(high, max))
            }
            (Self::ByteSet(set), Some(Bytes(low, high))) => {
                (set.any_between(low, high), low == high && set.contains(low))
            }
            (Self::Pattern(pattern), Some(Bytes(low, high))) => {
                (pattern.may_match_some(low, high), pattern.matches_all(low, high))
            }
            (Self::Patterns(set), Some(Bytes(low, high))) => (
                set.patterns.iter().any(|pattern| pattern.may_match_some(low, high)),
                set.patterns.iter().any(|pattern| pattern.matches_all(low, high)),
            ),
            _ => (true, false),
        };
        Truth {
            may_be_true: summary.may_have_value && some,
            may_be_false: summary.may_have_value && !all,
            may_be_null: summary.may_have_null,
        }
    }
}
