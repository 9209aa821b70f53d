//! Comparisons and `IN`. Against a constant they are core's tests; between two values that vary,
//! both sides are brought to a type that loses nothing.

use datafusion_expr::{Expr, Operator, binary_expr};
use datafusion_sql::sqlparser::ast::Expr as Sql;
use orcsieve::{Comparison, Value, arrow::datatypes::DataType};

use super::{Operand, Planner, Term, types::decimal_digits};
use crate::{
    condition::{Condition, Test},
    error::{Fault, Result, invalid},
    literal::{self, EXACT_TIMESTAMP, nanos_per_tick, type_name},
    syntax::{label, unwrapped},
};

pub(super) fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        symmetric => symmetric,
    }
}

fn operator(comparison: Comparison) -> Operator {
    match comparison {
        Comparison::Equal => Operator::Eq,
        Comparison::NotEqual => Operator::NotEq,
        Comparison::Less => Operator::Lt,
        Comparison::LessOrEqual => Operator::LtEq,
        Comparison::Greater => Operator::Gt,
        Comparison::GreaterOrEqual => Operator::GtEq,
        _ => Operator::IsNotDistinctFrom,
    }
}

/// Whether a cast keeps every value as it is, so that a test can look through it.
pub(super) fn is_lossless(from: &DataType, to: &DataType) -> bool {
    use DataType::{Date32, Decimal128, Float32, Float64, Int8, Int16, Int32, Timestamp};
    match (from, to) {
        (Int8 | Int16 | Int32 | Float32, Float64) | (Date32, Timestamp(_, None)) => true,
        _ if from.is_signed_integer() && to.is_signed_integer() => {
            from.primitive_width() <= to.primitive_width()
        }
        (_, Decimal128(..)) if testable_type(from).as_ref() == Some(from) => decimal_digits(from)
            .zip(decimal_digits(to))
            .is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1),
        _ => false,
    }
}

/// Whether a constant of `test` would change in meeting a `float`, as the double 0.1 does.
fn would_round_to_float(test: &Test) -> bool {
    let is_rounded = |value: &Value| match (value, value.nearest_float()) {
        (Value::Float(double), Some(float)) => !double.is_nan() && *double != f64::from(float),
        _ => false,
    };
    match test {
        Test::Compare(_, value) => is_rounded(value),
        Test::InList(values) => values.iter().any(is_rounded),
        _ => false,
    }
}

/// The type in which core can test values of `data_type`, if there is one.
fn testable_type(data_type: &DataType) -> Option<DataType> {
    use DataType as T;
    match data_type {
        T::Boolean | T::Float32 | T::Float64 | T::Decimal128(..) | T::Date32 | T::Timestamp(..) => {
            Some(data_type.clone())
        }
        T::Int8 | T::Int16 | T::Int32 | T::Int64 => Some(data_type.clone()),
        T::UInt8 | T::UInt16 | T::UInt32 => Some(T::Int64),
        T::UInt64 => Some(T::Decimal128(20, 0)),
        T::Utf8 | T::LargeUtf8 | T::Utf8View => Some(T::Utf8),
        T::Binary | T::LargeBinary | T::BinaryView => Some(T::Binary),
        T::Dictionary(_, values) => testable_type(values),
        _ => None,
    }
}

/// An operand that core can test against constants.
pub(super) struct Subject<'a> {
    syntax: &'a Sql,
    pub(super) expr: Expr,
    pub(super) data_type: DataType,
}

impl Subject<'_> {
    /// A constant in the subject's type. `None` if it is the subject that must be cast, as a string
    /// must that is compared with a date.
    fn coerce(&self, syntax: &Sql, value: &Value) -> Result<Option<Value>> {
        if let Some(coerced) = literal::coerce(value.clone(), &self.data_type) {
            return Ok(Some(coerced));
        }
        if self.data_type == DataType::Utf8 {
            return Ok(None);
        }
        let (name, kind, constant) = (label(self.syntax), type_name(&self.data_type), label(syntax));
        match self.data_type {
            DataType::Date32 | DataType::Timestamp(..) => Err(invalid(format!(
                "`{name}` has type {kind}, and {constant} is not a {kind}; write it as '2019-01-24' or \
                 '2019-01-24 18:30:00'"
            ))),
            _ => {
                Err(invalid(format!("`{name}` has type {kind}, and {constant} is not a value of that type")))
            }
        }
    }
}

impl Planner<'_> {
    /// `expr` in a type that core tests, if it has one.
    pub(super) fn subject<'a>(&self, syntax: &'a Sql, expr: &Expr) -> Result<Option<Subject<'a>>> {
        let Some(data_type) = testable_type(&self.type_of(expr)?) else { return Ok(None) };
        Ok(Some(Subject { syntax, expr: self.cast(expr.clone(), &data_type)?, data_type }))
    }

    fn subject_of<'a>(&self, operand: &Operand<'a>) -> Result<Option<Subject<'a>>> {
        match &operand.term {
            Term::Computed(expr) => self.subject(operand.syntax, expr),
            Term::Constant(_) => Ok(None),
        }
    }

    /// A test against coerced constants, of what is under any casts that change no value.
    fn test_uncast(&self, mut expr: Expr, test: Test) -> Result<Condition> {
        while let Expr::Cast(cast) = &expr
            && let uncast_type = self.type_of(&cast.expr)?
            && is_lossless(&uncast_type, cast.field.data_type())
            && (uncast_type != DataType::Float32 || !would_round_to_float(&test))
        {
            expr = (*cast.expr).clone();
        }
        if let (Expr::Cast(cast), &Test::Compare(comparison, Value::Date(day))) = (&expr, &test)
            && *cast.field.data_type() == DataType::Date32
            && let DataType::Timestamp(_, zone) = self.type_of(&cast.expr)?
            && matches!(zone.as_deref(), None | Some("UTC"))
            && comparison != Comparison::NullSafeEqual
        {
            return self.on_day(&cast.expr, comparison, day);
        }
        self.test(expr, test)
    }

    /// A comparison of a timestamp's date with `day`, as bounds on the timestamp itself.
    fn on_day(&self, time: &Expr, comparison: Comparison, day: i32) -> Result<Condition> {
        use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let bound = |comparison, day| self.test(time.clone(), Test::Compare(comparison, Value::Date(day)));
        let next_day = day.saturating_add(1);
        match comparison {
            Less | GreaterOrEqual => bound(comparison, day),
            LessOrEqual => bound(Less, next_day),
            Greater => bound(GreaterOrEqual, next_day),
            _ => {
                let within = Condition::all(vec![bound(GreaterOrEqual, day)?, bound(Less, next_day)?]);
                Ok(within.negated_if(comparison == NotEqual))
            }
        }
    }

    pub(super) fn compare_syntax(
        &mut self,
        left: &Sql,
        comparison: Comparison,
        right: &Sql,
    ) -> Result<Condition> {
        let (Sql::Tuple(lefts), Sql::Tuple(rights)) = (unwrapped(left), unwrapped(right)) else {
            let (left, right) = (self.operand(left)?, self.operand(right)?);
            return self.compare(left, comparison, right);
        };
        if lefts.len() != rights.len() || mirrored(comparison) != comparison {
            let rule = "rows can only be tested for equality, with rows of the same length";
            return Err(invalid(format!("cannot compare {} with {}: {rule}", label(left), label(right))));
        }
        let parts =
            lefts.iter().zip(rights).map(|(left, right)| self.compare_syntax(left, comparison, right));
        let parts = parts.collect::<Result<_>>()?;
        Ok(if comparison == Comparison::NotEqual { Condition::any(parts) } else { Condition::all(parts) })
    }

    pub(super) fn compare(&self, left: Operand, comparison: Comparison, right: Operand) -> Result<Condition> {
        if matches!((&left.term, &right.term), (Term::Constant(_), Term::Computed(_))) {
            return self.compare(right, mirrored(comparison), left);
        }
        if let Term::Constant(value) = &right.term
            && let Some(subject) = self.subject_of(&left)?
        {
            if let Some(value) = subject.coerce(right.syntax, value)? {
                return self.test_uncast(subject.expr, Test::Compare(comparison, value));
            }
            if literal::double(value).is_some() {
                return self.compare_numeral(subject.expr, comparison, right.syntax, value);
            }
        }
        let (left_expr, right_expr) = (left.term.into_expr()?, right.term.into_expr()?);
        let types = [self.type_of(&left_expr)?, self.type_of(&right_expr)?];
        let mismatch = |_: Fault| {
            let [first, second] = types.each_ref().map(type_name);
            let (left, right) = (label(left.syntax), label(right.syntax));
            invalid(format!("cannot compare `{left}`, of type {first}, with `{right}`, of type {second}"))
        };
        let (left_expr, right_expr) = self.comparable(left_expr, right_expr, &types).map_err(mismatch)?;
        self.holds(self.typed(binary_expr(left_expr, operator(comparison), right_expr)).map_err(mismatch)?)
    }

    /// Both sides in one type, where DataFusion's own choice could round or overflow.
    fn comparable(&self, left: Expr, right: Expr, types: &[DataType; 2]) -> Result<(Expr, Expr)> {
        let [left_type, right_type] = types;
        let is_time = |data_type: &DataType| nanos_per_tick(data_type).is_some();
        if types.iter().any(DataType::is_floating) && types.iter().all(DataType::is_numeric) {
            return Ok((self.canonical_double(left)?, self.canonical_double(right)?));
        }
        if left_type == right_type {
            return Ok((left, right));
        }
        if types.iter().all(|data_type| is_time(data_type) || *data_type == EXACT_TIMESTAMP) {
            return Ok((self.exact_seconds(left, left_type), self.exact_seconds(right, right_type)));
        }
        if types.iter().any(DataType::is_string)
            && let Some(time) = types.iter().find(|data_type| is_time(data_type))
        {
            return Ok((self.cast(left, time)?, self.cast(right, time)?));
        }
        if types.iter().any(is_time) && types.iter().any(DataType::is_numeric) {
            return Err(invalid("a number is not a point in time"));
        }
        match decimal_digits(left_type).zip(decimal_digits(right_type)) {
            Some((first, second)) if first.0.max(second.0) + first.1.max(second.1) > 38 => {
                let wide = DataType::Decimal256(76, first.1.max(second.1));
                Ok((self.cast(left, &wide)?, self.cast(right, &wide)?))
            }
            _ => Ok((left, right)),
        }
    }

    pub(super) fn in_list(&mut self, syntax: &Sql, list: &[Sql]) -> Result<Condition> {
        if matches!(unwrapped(syntax), Sql::Tuple(_)) {
            let parts = list.iter().map(|item| self.compare_syntax(syntax, Comparison::Equal, item));
            return Ok(Condition::any(parts.collect::<Result<_>>()?));
        }
        let operand = self.operand(syntax)?;
        let subject = self.subject_of(&operand)?;
        let (mut values, mut parts) = (Vec::with_capacity(list.len()), Vec::new());
        for item in list {
            let item = self.operand(item)?;
            if let (Some(subject), Term::Constant(value)) = (&subject, &item.term)
                && let Some(value) = subject.coerce(item.syntax, value)?
            {
                values.push(value);
            } else {
                parts.push(self.compare(operand.clone(), Comparison::Equal, item)?);
            }
        }
        if let Some(subject) = subject.filter(|_| !values.is_empty()) {
            parts.insert(0, self.test_uncast(subject.expr, Test::InList(values))?);
        }
        Ok(Condition::any(parts))
    }
}
