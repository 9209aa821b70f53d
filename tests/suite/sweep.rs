//! Filters generated from a file's own values, on each column and struct field. Arrow's comparison
//! kernels give the right answers, so the reader's own evaluation plays no part in them.

use std::sync::Arc;

use orcsieve::{
    ColumnPath, Comparison, Predicate, Value,
    arrow::{
        array::{Array, ArrayRef, AsArray, BooleanArray, Scalar, StructArray, UInt64Array},
        compute::{cast, filter_record_batch, is_null, kernels::cmp, not, or_kleene, partition, sort, take},
        datatypes::{DataType, Decimal128Type, FieldRef, Float64Type, Int64Type, TimeUnit},
    },
    storage::IoPolicy,
};

use crate::sample::{Sample, assert_none};

const COMPARISONS: [Comparison; 7] = {
    use Comparison::*;
    [Equal, Less, GreaterOrEqual, NullSafeEqual, Greater, LessOrEqual, NotEqual]
};
/// Literals are chosen among this many rows, evenly spaced.
const CANDIDATE_ROWS: usize = 3001;
/// In a longer file a filtered scan returns only the filter's column and the next.
const MAX_ROWS_FOR_ALL_COLUMNS: usize = 10_000;

/// Checks a full scan, then about `filters_per_column` filters on each column. Returns the faults.
pub fn sweep(sample: &Sample, filters_per_column: usize) -> Vec<String> {
    if let Err(fault) = sample.check(&sample.options, &sample.expected) {
        return vec![fault];
    }
    let (mut faults, mut turn) = (Vec::new(), 0);
    let schema = sample.expected.schema();
    for (path, _, column) in fields(&[], &sample.expected.clone().into()) {
        let mut selected: Vec<_> = (0..schema.fields().len()).collect();
        if column.len() > MAX_ROWS_FOR_ALL_COLUMNS {
            let filtered = schema.index_of(&path.names()[0]).unwrap();
            selected.retain(|&at| at == filtered || at == (filtered + 1) % schema.fields().len());
        }
        let narrowed = sample.expected.project(&selected).unwrap();
        let names = narrowed.schema_ref().fields().iter().map(|field| ColumnPath::new([field.name()]));
        let options = sample.options.clone().with_columns(names);
        for (filter, mask) in filters(&path, &column, filters_per_column, turn) {
            turn += 1;
            let policy = if turn % 3 == 0 { IoPolicy::remote() } else { IoPolicy::local() };
            let options = options.clone().with_filter(filter.clone()).with_io_policy(policy);
            let expected = filter_record_batch(&narrowed, &mask).unwrap();
            let fault = sample.check(&options, &expected).err();
            faults.extend(fault.map(|fault| format!("{fault} where {:.200}", filter.to_string())));
        }
    }
    faults
}

/// Checks `column = value` for the `count` values in the middle of its range. Returns the faults.
pub fn look_up_values(sample: &Sample, name: &str, count: usize) -> Vec<String> {
    let column = comparable(&sample.expected[name]);
    let literals = distinct_values(&column);
    let faults = literals[(literals.len() - count) / 2..][..count].iter().filter_map(|(value, scalar)| {
        let filter = Predicate::compare(name, Comparison::Equal, value.clone());
        let expected = sample.rows_where(&cmp::eq(&column, scalar).unwrap());
        let fault = sample.check(&sample.options.clone().with_filter(filter.clone()), &expected).err()?;
        Some(format!("{fault} where {filter}"))
    });
    faults.collect()
}

/// Every column and every field reached through structs, with its values.
pub fn fields(parent: &[String], columns: &StructArray) -> Vec<(ColumnPath, FieldRef, ArrayRef)> {
    let mut found = Vec::new();
    for (field, column) in columns.fields().iter().zip(columns.columns()) {
        let path = [parent, &[field.name().clone()]].concat();
        found.extend(column.as_struct_opt().map_or(Vec::new(), |inner| fields(&path, inner)));
        found.push((ColumnPath::new(path), field.clone(), column.clone()));
    }
    found
}

/// Filters with their masks. `turn` varies which comparison meets which literal.
fn filters(
    path: &ColumnPath,
    column: &ArrayRef,
    count: usize,
    turn: usize,
) -> Vec<(Predicate, BooleanArray)> {
    let negated = |(filter, mask): (Predicate, BooleanArray)| (!filter, not(&mask).unwrap());
    let nulls = (Predicate::is_null(path.clone()), is_null(column).unwrap());
    let mut made = vec![nulls.clone()];
    if count > 2 {
        made.push(negated(nulls));
    }
    if column.data_type().is_nested() {
        return made;
    }
    let column = comparable(column);
    let literals = distinct_values(&column);
    let test = |comparison, at: usize| {
        let (value, scalar) = &literals[at];
        let kernel = match comparison {
            Comparison::Equal => cmp::eq,
            Comparison::NotEqual => cmp::neq,
            Comparison::Less => cmp::lt,
            Comparison::LessOrEqual => cmp::lt_eq,
            Comparison::Greater => cmp::gt,
            Comparison::GreaterOrEqual => cmp::gt_eq,
            _ => cmp::not_distinct,
        };
        (Predicate::compare(path.clone(), comparison, value.clone()), kernel(&column, scalar).unwrap())
    };
    let count = count.min(literals.len() * COMPARISONS.len());
    for step in 0..count {
        // From the least value to the greatest; with enough filters, each value meets each comparison.
        let at = if step + 1 == count { literals.len() - 1 } else { step * literals.len() / count };
        let case = test(COMPARISONS[(turn + step) % COMPARISONS.len()], at);
        made.push(if step % 5 == 3 { negated(case) } else { case });
    }
    if count > 2 {
        let ends = [literals.len() / 2, literals.len() - 1];
        let [middle, last] = ends.map(|at| test(Comparison::Equal, at).1);
        let list = Predicate::in_list(path.clone(), ends.map(|at| literals[at].0.clone()));
        made.push((list, or_kleene(&middle, &last).unwrap()));
    }
    made
}

/// Arrow orders floats by their bits. With one zero and one NaN, that is SQL's order.
fn comparable(column: &ArrayRef) -> ArrayRef {
    if !column.data_type().is_floating() {
        return column.clone();
    }
    let doubles = cast(column, &DataType::Float64).unwrap();
    let doubles = doubles.as_primitive::<Float64Type>();
    Arc::new(doubles.unary::<_, Float64Type>(|value| if value.is_nan() { f64::NAN } else { value + 0.0 }))
}

fn distinct_values(column: &ArrayRef) -> Vec<(Value, Scalar<ArrayRef>)> {
    let rows = (0..column.len() as u64).step_by(column.len().div_ceil(CANDIDATE_ROWS).max(1));
    let sorted = sort(&take(column, &UInt64Array::from_iter_values(rows), None).unwrap(), None).unwrap();
    let runs = partition(std::slice::from_ref(&sorted)).unwrap().ranges();
    let values = runs.into_iter().map(|run| sorted.slice(run.start, 1)).filter(|one| one.is_valid(0));
    values.map(|one| (value_of(&one), Scalar::new(one))).collect()
}

fn value_of(one: &ArrayRef) -> Value {
    let integer = || cast(one, &DataType::Int64).unwrap().as_primitive::<Int64Type>().value(0);
    match one.data_type() {
        DataType::Boolean => one.as_boolean().value(0).into(),
        DataType::Float64 => one.as_primitive::<Float64Type>().value(0).into(),
        DataType::Utf8 => one.as_string::<i32>().value(0).into(),
        DataType::Binary => Value::Binary(one.as_binary::<i32>().value(0).to_vec()),
        &DataType::Decimal128(_, scale) => {
            Value::Decimal { unscaled: one.as_primitive::<Decimal128Type>().value(0), scale }
        }
        DataType::Date32 => Value::Date(integer().try_into().unwrap()),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Value::Timestamp(integer().into()),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Value::Timestamp(i128::from(integer()) * 1000),
        _ => integer().into(),
    }
}

/// Fails unless every sample passes [`sweep`].
#[track_caller]
pub fn sweep_all<'a>(samples: impl IntoIterator<Item = &'a Sample>, filters_per_column: usize) {
    assert_none(samples.into_iter().flat_map(|sample| sweep(sample, filters_per_column)));
}
