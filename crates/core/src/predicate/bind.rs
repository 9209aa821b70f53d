//! Binds a [`Predicate`] to a schema: names become slots, and literals tests on the column's keys.

use std::{collections::HashMap, ops::Bound, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray},
    compute::cast,
    datatypes::{DataType, FieldRef, Fields},
};

use super::{
    ColumnPath, Comparison, Predicate, Value,
    domain::{Domain, key_for, values_of},
    pattern::Pattern,
    sets::{ByteSet, KeySet},
    tree::{Condition, MaskFn, Node},
};
use crate::{
    Error, Result,
    names::{self, Names},
    orc::reader::Slot,
};

/// How deep `AND`, `OR` and `NOT` may alternate. A chain of one operator counts once.
pub(super) const MAX_DEPTH: usize = 200;

/// A test on one column. All but `IsNull` are null for a null.
pub(crate) enum Test {
    IsNull,
    /// Both ends are included.
    Keys {
        min: i128,
        max: i128,
    },
    KeySet(KeySet),
    Bytes {
        min: Bound<Vec<u8>>,
        max: Bound<Vec<u8>>,
    },
    ByteSet(ByteSet),
    Pattern(Pattern),
}

pub(crate) struct Leaf {
    /// Unique within a scan.
    pub id: usize,
    pub slot: usize,
    pub test: Test,
}

pub(crate) enum Expr {
    Constant(Option<bool>),
    Leaf(Box<Leaf>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Opaque { slots: Vec<usize>, function: Arc<MaskFn> },
}

impl Expr {
    fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Expr)) {
        each(self);
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.visit(each)),
            Self::Not(inner) => inner.visit(each),
            _ => {}
        }
    }

    pub fn leaves(&self) -> Vec<&Leaf> {
        let mut leaves = Vec::new();
        self.visit(&mut |expr| {
            if let Self::Leaf(leaf) = expr {
                leaves.push(&**leaf);
            }
        });
        leaves
    }
}

/// One of the parts that a filter `AND`s together.
pub(crate) struct Conjunct {
    pub expr: Expr,
    pub stated: Predicate,
    /// Ascending.
    pub slots: Vec<usize>,
    pub opaque: bool,
}

pub(crate) struct Binder<'a> {
    fields: &'a Fields,
    case_sensitive: bool,
    /// Whether a test on an unknown column is unknown, rather than an error.
    partial: bool,
    pub slots: Vec<Slot>,
    slot_numbers: HashMap<Vec<usize>, usize>,
    top_names: Names<'a>,
    leaves: usize,
}

impl<'a> Binder<'a> {
    pub fn new(fields: &'a Fields, case_sensitive: bool) -> Self {
        Self {
            fields,
            case_sensitive,
            partial: false,
            slots: Vec::new(),
            slot_numbers: HashMap::new(),
            top_names: Names::of(fields),
            leaves: 0,
        }
    }

    pub(super) fn partial(fields: &'a Fields, case_sensitive: bool) -> Self {
        Self { partial: true, ..Self::new(fields, case_sensitive) }
    }

    pub fn slot(&mut self, column: &ColumnPath) -> Result<usize> {
        let positions = match (self.resolve(column.names().iter().map(String::as_str)), column.names()) {
            (Err(_), [dotted]) if dotted.contains('.') => self.resolve(dotted.split('.')),
            (resolved, _) => resolved,
        }?;
        Ok(self.slot_at(positions))
    }

    /// The slot of a position in the schema, followed by positions in structs.
    pub fn slot_at(&mut self, positions: Vec<usize>) -> usize {
        *self.slot_numbers.entry(positions).or_insert_with_key(|positions| {
            let mut path: Vec<FieldRef> = Vec::new();
            for &at in positions {
                let outer = path.last().and_then(|outer| members(outer));
                path.push(outer.unwrap_or(self.fields)[at].clone());
            }
            let name = path.iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(".");
            let field = path[path.len() - 1].as_ref().clone().with_name(name).with_nullable(true).into();
            self.slots.push(Slot { position: positions[0], path, field });
            self.slots.len() - 1
        })
    }

    fn resolve<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        let mut outer: Option<&FieldRef> = None;
        for name in names {
            let (fields, found) = match outer {
                None => (self.fields, self.top_names.find(name, self.case_sensitive)?),
                Some(outer) => {
                    let Some(fields) = members(outer) else {
                        let outer = outer.name();
                        return Err(Error::invalid(format!(
                            "`{outer}` is no struct, so has no field `{name}`"
                        )));
                    };
                    let field_names = fields.iter().map(|field| field.name().as_str());
                    (fields, names::find(field_names, name, self.case_sensitive)?)
                }
            };
            let position = found.ok_or_else(|| names::unknown(fields, name))?;
            positions.push(position);
            outer = Some(&fields[position]);
        }
        if positions.is_empty() {
            return Err(Error::invalid("a column's path is empty"));
        }
        Ok(positions)
    }

    /// The parts of the filter, in the order given.
    pub fn conjuncts(&mut self, filter: &Predicate) -> Result<Vec<Conjunct>> {
        chain(filter, true).into_iter().map(|stated| self.conjunct(stated)).collect()
    }

    fn conjunct(&mut self, stated: &Predicate) -> Result<Conjunct> {
        let expr = self.bind(stated, 0)?;
        let mut slots = Vec::new();
        let mut opaque = false;
        expr.visit(&mut |part| match part {
            Expr::Leaf(leaf) => slots.push(leaf.slot),
            Expr::Opaque { slots: arguments, .. } => {
                slots.extend(arguments);
                opaque = true;
            }
            _ => {}
        });
        slots.sort_unstable();
        slots.dedup();
        Ok(Conjunct { expr, stated: stated.clone(), slots, opaque })
    }

    pub(super) fn bind(&mut self, predicate: &Predicate, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(Error::limit(format!("the filter nests more than {MAX_DEPTH} deep")));
        }
        let mut parts = |and| {
            chain(predicate, and).into_iter().map(|part| self.bind(part, depth + 1)).collect::<Result<_>>()
        };
        let bound = match &*predicate.0 {
            Node::Constant(value) => return Ok(Expr::Constant(*value)),
            Node::And(_) => return parts(true).map(Expr::And),
            Node::Or(_) => return parts(false).map(Expr::Or),
            Node::Not(inner) => return Ok(Expr::Not(Box::new(self.bind(inner, depth + 1)?))),
            Node::Leaf(column, condition) => self.slot(column).and_then(|slot| {
                self.condition(slot, condition)
                    .map_err(|error| error.at(format_args!("the filter on `{column}`")))
            }),
            Node::Opaque { columns, function, .. } => {
                let slots = columns.iter().map(|column| self.slot(column)).collect::<Result<_>>();
                slots.map(|slots| Expr::Opaque { slots, function: function.clone() })
            }
        };
        match bound {
            Err(_) if self.partial => Ok(Expr::Opaque {
                slots: Vec::new(),
                function: Arc::new(|_, _| Err(Error::invalid("unknown"))),
            }),
            bound => bound,
        }
    }

    fn leaf(&mut self, slot: usize, test: Test) -> Expr {
        self.leaves += 1;
        Expr::Leaf(Box::new(Leaf { id: self.leaves, slot, test }))
    }

    fn condition(&mut self, slot: usize, condition: &Condition) -> Result<Expr> {
        let field = self.slots[slot].field.clone();
        let data_type = field.data_type();
        let not = |expr| Expr::Not(Box::new(expr));
        let is_text = matches!(data_type, DataType::Dictionary(_, values) if values.is_string())
            || data_type.is_string()
            || *data_type == DataType::Binary;
        let (test, has_null) = match condition {
            Condition::IsNull | Condition::Compare(Comparison::NullSafeEqual, Value::Null) => {
                (Test::IsNull, false)
            }
            Condition::Compare(_, Value::Null) => return Ok(Expr::Constant(None)),
            Condition::Compare(comparison, value) => {
                let range = self.leaf(slot, range(data_type, *comparison, value)?);
                return Ok(match comparison {
                    Comparison::NotEqual => not(range),
                    Comparison::NullSafeEqual => Expr::And(vec![not(self.leaf(slot, Test::IsNull)), range]),
                    _ => range,
                });
            }
            Condition::InList(values) => (set(data_type, values)?, values.contains(&Value::Null)),
            Condition::InArray(values) => (array_set(data_type, values)?, values.logical_null_count() > 0),
            Condition::Like(_) | Condition::Regex(_) if !is_text => {
                return Err(Error::invalid(format!("a pattern needs a string, not {data_type}")));
            }
            Condition::Like(pattern) => (Test::Pattern(Pattern::like(pattern)?), false),
            Condition::Regex(pattern) => (Test::Pattern(Pattern::regex(pattern)?), false),
        };
        let leaf = self.leaf(slot, test);
        Ok(if has_null { Expr::Or(vec![leaf, Expr::Constant(None)]) } else { leaf })
    }
}

fn members(field: &FieldRef) -> Option<&Fields> {
    if let DataType::Struct(fields) = field.data_type() { Some(fields) } else { None }
}

/// The operands of a chain of `AND`s, or of `OR`s, however it is bracketed.
fn chain(predicate: &Predicate, and: bool) -> Vec<&Predicate> {
    let (mut operands, mut stack) = (Vec::new(), vec![predicate]);
    while let Some(next) = stack.pop() {
        match (&*next.0, and) {
            (Node::And(parts), true) | (Node::Or(parts), false) => stack.extend(parts.iter().rev()),
            _ => operands.push(next),
        }
    }
    operands
}

fn mismatch(data_type: &DataType, value: &Value) -> Error {
    Error::invalid(format!("{data_type} cannot be compared with {value}"))
}

fn bytes_of<'v>(data_type: &DataType, value: &'v Value) -> Result<&'v [u8]> {
    match value {
        Value::String(text) => Ok(text.as_bytes()),
        Value::Binary(bytes) => Ok(bytes),
        _ => Err(mismatch(data_type, value)),
    }
}

/// The values for which `comparison` holds; for `<>`, those for which it does not.
fn range(data_type: &DataType, comparison: Comparison, value: &Value) -> Result<Test> {
    use {Bound::*, Comparison::*};
    let domain = Domain::of(data_type).ok_or_else(|| mismatch(data_type, value))?;
    if domain == Domain::Bytes {
        let bytes = bytes_of(data_type, value)?.to_vec();
        let (min, max) = match comparison {
            Equal | NotEqual | NullSafeEqual => (Included(bytes.clone()), Included(bytes)),
            Less => (Unbounded, Excluded(bytes)),
            LessOrEqual => (Unbounded, Included(bytes)),
            Greater => (Excluded(bytes), Unbounded),
            GreaterOrEqual => (Included(bytes), Unbounded),
        };
        return Ok(Test::Bytes { min, max });
    }
    let key = key_for(data_type, value).ok_or_else(|| mismatch(data_type, value))?;
    let (min, max) = match comparison {
        Equal | NotEqual | NullSafeEqual => (key.ceiling(), key.floor),
        Less => (i128::MIN, key.ceiling() - 1),
        LessOrEqual => (i128::MIN, key.floor),
        Greater => (key.floor + 1, i128::MAX),
        GreaterOrEqual => (key.ceiling(), i128::MAX),
    };
    Ok(Test::Keys { min, max })
}

fn set(data_type: &DataType, values: &[Value]) -> Result<Test> {
    let values = values.iter().filter(|value| **value != Value::Null);
    let domain =
        Domain::of(data_type).ok_or_else(|| Error::invalid(format!("IN cannot compare {data_type}")))?;
    if domain == Domain::Bytes {
        let values = values.map(|value| bytes_of(data_type, value)).collect::<Result<Vec<_>>>()?;
        return Ok(Test::ByteSet(ByteSet::new(BinaryArray::from_iter_values(values))));
    }
    let mut keys = Vec::new();
    for value in values {
        let key = key_for(data_type, value).ok_or_else(|| mismatch(data_type, value))?;
        keys.extend(key.exact.then_some(key.floor));
    }
    Ok(Test::KeySet(KeySet::new(keys)))
}

fn array_set(data_type: &DataType, values: &ArrayRef) -> Result<Test> {
    if Domain::of(data_type) == Some(Domain::Bytes) && Domain::of(values.data_type()) == Some(Domain::Bytes) {
        return Ok(Test::ByteSet(ByteSet::new(cast(values, &DataType::Binary)?.as_binary().clone())));
    }
    // Messages name the list's type, never one of its values.
    let mismatch =
        |_| Error::invalid(format!("{data_type} cannot be compared with a list of {}", values.data_type()));
    values_of(values).and_then(|values| set(data_type, &values)).map_err(mismatch)
}
