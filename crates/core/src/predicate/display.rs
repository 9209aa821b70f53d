//! Predicates as SQL-like text, for plans and messages.

use std::fmt;

use arrow::{
    datatypes::{Decimal128Type, DecimalType},
    temporal_conversions::{date32_to_datetime, timestamp_s_to_datetime},
};

use super::{
    bind::MAX_DEPTH,
    tree::{Comparison, Condition, Node, Predicate, Value},
};

/// Longer lists are shown by their length.
const MAX_SHOWN_VALUES: usize = 5;

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Decimal { unscaled, scale } => {
                f.write_str(&Decimal128Type::format_decimal(*unscaled, 38, *scale))
            }
            Self::String(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Binary(bytes) => {
                write!(f, "X'{}'", bytes.iter().map(|b| format!("{b:02X}")).collect::<String>())
            }
            Self::Date(days) => match date32_to_datetime(*days) {
                Some(time) => write!(f, "DATE '{}'", time.date()),
                None => write!(f, "day {days}"),
            },
            Self::Timestamp(nanos) => {
                let seconds = i64::try_from(nanos.div_euclid(1_000_000_000)).ok();
                match (seconds.and_then(timestamp_s_to_datetime), nanos.rem_euclid(1_000_000_000)) {
                    (Some(time), 0) => write!(f, "TIMESTAMP '{time}'"),
                    (Some(time), fraction) => write!(f, "TIMESTAMP '{time}.{fraction:09}'"),
                    (None, _) => write!(f, "nanosecond {nanos}"),
                }
            }
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::NullSafeEqual => "<=>",
        })
    }
}

fn joined(parts: impl IntoIterator<Item = impl fmt::Display>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Nested { predicate: self, depth: 0, element: None }.fmt(f)
    }
}

/// A predicate at some depth in another.
struct Nested<'a> {
    predicate: &'a Predicate,
    depth: usize,
    /// What to call its column, if it is the test of an element.
    element: Option<&'a str>,
}

impl fmt::Display for Nested<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inside = |predicate| Nested { predicate, depth: self.depth + 1, element: self.element };
        match &*self.predicate.0 {
            _ if self.depth > MAX_DEPTH => f.write_str("..."),
            Node::Constant(value) => value.map_or(Value::Null, Value::Boolean).fmt(f),
            Node::And(parts) => write!(f, "({})", joined(parts.iter().map(inside), " AND ")),
            Node::Or(parts) => write!(f, "({})", joined(parts.iter().map(inside), " OR ")),
            Node::Not(inner) => write!(f, "NOT {}", inside(inner)),
            Node::Labelled(label, _) | Node::Opaque { label, .. } => f.write_str(label),
            Node::Leaf(column, condition) => {
                self.leaf(f, &self.element.map_or_else(|| column.to_string(), String::from), condition)
            }
        }
    }
}

impl Nested<'_> {
    fn leaf(&self, f: &mut fmt::Formatter<'_>, column: &str, condition: &Condition) -> fmt::Result {
        match condition {
            Condition::Compare(comparison, value) => write!(f, "{column} {comparison} {value}"),
            Condition::InList(values) => write!(f, "{column} IN ({})", listed(values)),
            Condition::InArray(values) => write!(f, "{column} IN ({} values)", values.len()),
            Condition::Like(pattern) => write!(f, "{column} LIKE {}", Value::from(pattern.as_str())),
            Condition::Regex(pattern) => write!(f, "{column} ~ {}", Value::from(pattern.as_str())),
            Condition::IsNull => write!(f, "{column} IS NULL"),
            Condition::Element(key, predicate) => {
                let element = format!("{column}[{key}]");
                write!(f, "{}", Nested { predicate, depth: self.depth + 1, element: Some(&element) })
            }
            Condition::InAddressRanges(ranges) => match ranges.blocks() {
                blocks if blocks.len() > MAX_SHOWN_VALUES => {
                    write!(f, "IP_IN_CIDR({column}, {} ranges)", blocks.len())
                }
                blocks => {
                    write!(f, "IP_IN_CIDR({column}, {})", listed(&Vec::from_iter(blocks.map(Value::String))))
                }
            },
            Condition::ContainsAny(values) => write!(f, "{column} HAS ANY OF ({})", listed(values)),
        }
    }
}

fn listed(values: &[Value]) -> String {
    if values.len() <= MAX_SHOWN_VALUES { joined(values, ", ") } else { format!("{} values", values.len()) }
}

impl fmt::Debug for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
