//! Binds a [`Predicate`] to a schema: names become slots, and literals tests on the column's keys.

use std::{borrow::Borrow, collections::HashMap, ops::Bound, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray},
    compute::cast,
    datatypes::{DataType, Field, FieldRef, Fields, Int64Type},
};

use super::{
    AddressRanges, ColumnPath, Comparison, Predicate, Subscript, Value,
    domain::{Domain, key_for, values_of},
    function::Function,
    merge::Part,
    pattern::Pattern,
    pattern_set::PatternSet,
    sets::{ByteSet, KeySet, KeySetBuilder},
    tree::{Condition, Node},
    tuples::TupleSet,
};
use crate::{
    Error, Result, SqlType,
    names::{self, Names},
    orc::reader::Slot,
};

/// How deep `AND`, `OR` and `NOT` may alternate. A chain of one operator counts once.
pub(super) const MAX_DEPTH: usize = 200;

/// A test on one column. All but `IsNull` and `Element` are null for a null.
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
    Patterns(PatternSet),
    /// The column holds addresses as text, or else as bytes.
    Addresses {
        ranges: Arc<AddressRanges>,
        is_text: bool,
    },
    /// An expression whose only slot is an element of each map or array.
    Element(Subscript, Box<Expr>),
    /// Whether some element of an array passes.
    AnyElement(Box<Test>),
}

pub(crate) struct Leaf {
    /// Unique within a scan.
    pub id: usize,
    pub slot: usize,
    pub test: Test,
}

impl Leaf {
    /// The id of a leaf that is in no conjunct, and only puts a question to the statistics.
    pub(super) const UNLISTED: usize = 0;
}

pub(crate) enum Expr {
    Constant(Option<bool>),
    Leaf(Box<Leaf>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Tuples(Box<TupleSet>),
    Opaque(Function),
}

impl Expr {
    pub(super) fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Expr)) {
        each(self);
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.visit(each)),
            Self::Not(inner) => inner.visit(each),
            Self::Tuples(tuples) => tuples.sets.visit(each),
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

impl Conjunct {
    fn new(expr: Expr, stated: Predicate) -> Self {
        let mut slots = Vec::new();
        let mut opaque = false;
        expr.visit(&mut |part| match part {
            Expr::Leaf(leaf) => slots.push(leaf.slot),
            Expr::Opaque(function) => {
                slots.extend(&function.slots);
                opaque = true;
            }
            _ => {}
        });
        slots.sort_unstable();
        slots.dedup();
        Self { expr, stated, slots, opaque }
    }
}

pub(crate) struct Binder<'a> {
    fields: &'a Fields,
    case_sensitive: bool,
    /// Whether a test on an unknown column is unknown, rather than an error.
    partial: bool,
    pub slots: Vec<Slot>,
    slot_numbers: HashMap<Vec<usize>, usize>,
    top_names: Names<'a>,
    /// By the positions that lead to a struct.
    member_names: HashMap<Vec<usize>, Names<'a>>,
    /// The last id of a leaf or a function.
    last_id: usize,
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
            member_names: HashMap::new(),
            last_id: Leaf::UNLISTED,
        }
    }

    pub(super) fn partial(fields: &'a Fields, case_sensitive: bool) -> Self {
        Self { partial: true, ..Self::new(fields, case_sensitive) }
    }

    pub fn slot(&mut self, column: &ColumnPath) -> Result<usize> {
        let is_column = |name| matches!(self.top_names.find(name, self.case_sensitive), Ok(Some(_)));
        let positions = match column.names() {
            [dotted] if dotted.contains('.') && !is_column(dotted) => self.resolve(dotted.split('.')),
            names => self.resolve(names.iter().map(String::as_str)),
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

    fn resolve<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        let mut outer: Option<&'a FieldRef> = None;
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
                    let names =
                        self.member_names.entry(positions.clone()).or_insert_with(|| Names::of(fields));
                    (fields, names.find(name, self.case_sensitive)?)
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

    /// The parts of the filter, in the order given. Some that are alike may have become one.
    pub fn conjuncts(&mut self, filter: &Predicate) -> Result<Vec<Conjunct>> {
        let stated = chain(filter, true);
        let conjunct = |Part { expr, sources }| match sources[..] {
            [only] => Conjunct::new(expr, stated[only].clone()),
            _ => Conjunct::new(expr, Predicate::and(sources.iter().map(|&at| stated[at].clone()))),
        };
        Ok(self.operands(&stated, true, 0)?.into_iter().map(conjunct).collect())
    }

    /// Binds the operands of an `AND`, or else of an `OR`.
    fn operands(&mut self, operands: &[&Predicate], and: bool, depth: usize) -> Result<Vec<Part>> {
        let bound = operands.iter().map(|operand| self.bind(operand, depth)).collect::<Result<_>>()?;
        self.merge(bound, and)
    }

    pub(super) fn bind(&mut self, predicate: &Predicate, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(Error::limit(format!("the filter nests more than {MAX_DEPTH} deep")));
        }
        let mut parts = |and| {
            let parts = self.operands(&chain(predicate, and), and, depth + 1);
            parts.map(|parts| parts.into_iter().map(|part| part.expr).collect())
        };
        let bound = match &*predicate.0 {
            Node::Constant(value) => return Ok(Expr::Constant(*value)),
            Node::And(_) => return parts(true).map(Expr::And),
            Node::Or(_) => return parts(false).map(Expr::Or),
            Node::Not(inner) => return Ok(Expr::Not(Box::new(self.bind(inner, depth + 1)?))),
            Node::Labelled(_, inner) => return self.bind(inner, depth + 1),
            Node::Leaf(column, condition) => self.slot(column).and_then(|slot| {
                self.condition(slot, condition, depth)
                    .map_err(|error| error.at(format_args!("the filter on `{column}`")))
            }),
            Node::Opaque { columns, function, .. } => {
                let slots = columns.iter().map(|column| self.slot(column)).collect::<Result<_>>();
                slots
                    .map(|slots| Expr::Opaque(Function { id: self.next_id(), slots, body: function.clone() }))
            }
        };
        match bound {
            Err(_) if self.partial => Ok(Expr::Opaque(Function {
                id: self.next_id(),
                slots: Vec::new(),
                body: Arc::new(|_, _| Err(Error::invalid("unknown"))),
            })),
            bound => bound,
        }
    }

    fn next_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn leaf(&mut self, slot: usize, test: Test) -> Expr {
        Expr::Leaf(Box::new(Leaf { id: self.next_id(), slot, test }))
    }

    fn condition(&mut self, slot: usize, condition: &Condition, depth: usize) -> Result<Expr> {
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
                return Err(Error::invalid(format!("a pattern needs a string, not {}", SqlType(data_type))));
            }
            Condition::Like(pattern) => (Test::Pattern(Pattern::like(pattern)?), false),
            Condition::Regex(pattern) => (Test::Pattern(Pattern::regex(pattern)?), false),
            Condition::InAddressRanges(_) if !is_text => {
                return Err(Error::invalid(format!(
                    "an IP address is a string or binary, not {}",
                    SqlType(data_type)
                )));
            }
            Condition::InAddressRanges(ranges) => {
                return self.addresses(slot, ranges, *data_type != DataType::Binary);
            }
            Condition::Element(key, test) => (element_test(data_type, key, test, depth)?, false),
            Condition::ContainsAny(values) => {
                let DataType::List(element) = data_type else {
                    return Err(Error::invalid(format!("{} is no array", SqlType(data_type))));
                };
                (Test::AnyElement(Box::new(set(element.data_type(), values)?)), false)
            }
        };
        let leaf = self.leaf(slot, test);
        Ok(if has_null { Expr::Or(vec![leaf, Expr::Constant(None)]) } else { leaf })
    }

    /// A few prefixes go first where the ranges have them: statistics know those, and they spare the parsing.
    fn addresses(&mut self, slot: usize, ranges: &Arc<AddressRanges>, is_text: bool) -> Result<Expr> {
        let exact = self.leaf(slot, Test::Addresses { ranges: ranges.clone(), is_text });
        let Some(prefixes) = ranges.like_patterns().filter(|_| is_text) else { return Ok(exact) };
        let prefixes = prefixes.iter().map(|prefix| Pattern::like(prefix)).collect::<Result<_>>()?;
        Ok(Expr::And(vec![self.leaf(slot, Test::Patterns(PatternSet::new(prefixes)?)), exact]))
    }
}

fn element_test(whole: &DataType, key: &Value, test: &Predicate, depth: usize) -> Result<Test> {
    let subscript = Subscript::new(whole, key)?;
    let fields = Fields::from(vec![Field::new(Predicate::ELEMENT, subscript.element_type().clone(), true)]);
    let test = Binder::new(&fields, true).bind(test, depth + 1)?;
    Ok(Test::Element(subscript, Box::new(test)))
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
    Error::invalid(format!("{} cannot be compared with {value}", SqlType(data_type)))
}

fn bytes_of<'v>(data_type: &DataType, value: &'v Value) -> Result<&'v [u8]> {
    match value {
        Value::String(text) => Ok(text.as_bytes()),
        Value::Binary(bytes) => Ok(bytes),
        _ => Err(mismatch(data_type, value)),
    }
}

/// The values for which `comparison` holds; for `<>`, those for which it does not.
pub(super) fn range(data_type: &DataType, comparison: Comparison, value: &Value) -> Result<Test> {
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
    let domain = Domain::of(data_type)
        .ok_or_else(|| Error::invalid(format!("IN cannot compare {}", SqlType(data_type))))?;
    if domain == Domain::Bytes {
        let values = values.map(|value| bytes_of(data_type, value)).collect::<Result<Vec<_>>>()?;
        return Ok(Test::ByteSet(ByteSet::new(BinaryArray::from_iter_values(values))));
    }
    key_set(data_type, values)
}

fn key_set(data_type: &DataType, values: impl Iterator<Item = impl Borrow<Value>>) -> Result<Test> {
    let mut keys = KeySetBuilder::default();
    for value in values {
        let key = key_for(data_type, value.borrow()).ok_or_else(|| mismatch(data_type, value.borrow()))?;
        if key.exact {
            keys.push(key.floor);
        }
    }
    Ok(Test::KeySet(keys.finish()))
}

fn array_set(data_type: &DataType, values: &ArrayRef) -> Result<Test> {
    if Domain::of(data_type) == Some(Domain::Bytes) && Domain::of(values.data_type()) == Some(Domain::Bytes) {
        return Ok(Test::ByteSet(ByteSet::new(cast(values, &DataType::Binary)?.as_binary().clone())));
    }
    if Domain::of(data_type) == Some(Domain::Exact { scale: 0 })
        && let Some(integers) = values.as_primitive_opt::<Int64Type>()
        && integers.null_count() == 0
    {
        return Ok(Test::KeySet(KeySet::of_integers(integers.values())));
    }
    // Messages name the list's type, never one of its values.
    let mismatch = |_| {
        Error::invalid(format!(
            "{} cannot be compared with a list of {}",
            SqlType(data_type),
            SqlType(values.data_type())
        ))
    };
    let mut values = values_of(values).map_err(mismatch)?.peekable();
    // A list without values suits any column that `IN` does.
    if values.peek().is_none() { set(data_type, &[]) } else { key_set(data_type, values) }.map_err(mismatch)
}
