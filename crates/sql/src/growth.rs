//! Bounds the memory of an expression whose value can be far larger than its columns.
//!
//! Before a function such as `repeat` runs, what it would add to its arguments is taken from an
//! allowance. If that runs out, the expression is tried on fewer rows. Only one row is ever refused.

use std::{
    cell::Cell,
    fmt::Display,
    hash::{Hash, Hasher},
    sync::Arc,
};

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};
use orcsieve::{
    Error, ErrorKind,
    arrow::{
        array::{AsArray, BooleanArray, RecordBatch},
        compute::concat,
        datatypes::{DataType, FieldRef, Schema},
    },
};

use crate::{
    error::{Fault, Result},
    sizes::{self, Arguments, Estimate, Size},
};

/// What may be added to several rows at once.
const SLICE_BYTES: usize = 16 << 20;
/// What may be added to one row.
const ROW_BYTES: usize = 256 << 20;
/// What may be added to a constant while the filter is planned. A larger one is computed as it is needed.
pub(crate) const CONSTANT_BYTES: usize = 1 << 20;
/// A null of a fixed-size type takes its whole size.
const MAX_FIXED_VALUES: usize = 1024;

#[derive(Clone, Copy)]
struct Allowance {
    bytes_left: usize,
    has_run_out: bool,
}

thread_local! {
    /// That of the expression that this thread is evaluating. DataFusion hands a function no such state.
    static ALLOWANCE: Cell<Allowance> = const { Cell::new(Allowance { bytes_left: 0, has_run_out: false }) };
}

/// The outcome of `work`, whose functions may add `bytes`, and whether they asked for more.
pub(crate) fn with_allowance<T>(bytes: usize, work: impl FnOnce() -> T) -> (T, bool) {
    let outer = ALLOWANCE.replace(Allowance { bytes_left: bytes, has_run_out: false });
    let outcome = work();
    (outcome, ALLOWANCE.replace(outer).has_run_out)
}

/// Takes `bytes` from the allowance, for `spender` as an error would name it.
fn spend(spender: impl Display, bytes: usize) -> Result<()> {
    let left = ALLOWANCE.get().bytes_left.checked_sub(bytes);
    ALLOWANCE.set(Allowance { bytes_left: left.unwrap_or(0), has_run_out: left.is_none() });
    match left {
        Some(_) => Ok(()),
        None => Err(limit(format!("{spender} could make one row grow by more than {} MiB", ROW_BYTES >> 20))),
    }
}

fn limit(message: String) -> Fault {
    Error::new(ErrorKind::LimitExceeded, message).into()
}

/// The copies that an expression can make with no growing function: of each constant for each row,
/// and of a column each time that it is named again.
pub(crate) struct Copies {
    constant_bytes: usize,
    /// For each column of the schema.
    repeats: Vec<usize>,
}

impl Copies {
    pub(crate) fn of(expr: &Expr, schema: &Schema) -> Result<Self> {
        let (mut constant_bytes, mut uses) = (0, vec![0_usize; schema.fields().len()]);
        expr.apply(|node| {
            match node {
                Expr::Literal(value, _) => constant_bytes += Size::of(&value.to_array()?, 0..1).bytes,
                Expr::Column(column) => uses[schema.index_of(&column.name)?] += 1,
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self { constant_bytes, repeats: uses.iter().map(|uses| uses.saturating_sub(1)).collect() })
    }

    fn bytes(&self, rows: &RecordBatch) -> usize {
        let count = rows.num_rows();
        let columns = rows.columns().iter().zip(&self.repeats);
        let repeated = columns.map(|(column, repeats)| repeats * Size::of(column, 0..count).bytes);
        self.constant_bytes * count + repeated.sum::<usize>()
    }

    /// Takes the copies for `rows` from the allowance.
    pub(crate) fn allow(&self, rows: &RecordBatch) -> Result<()> {
        spend("constants and repeated columns", self.bytes(rows))
    }

    /// `test` of all the rows of `batch`, on as many at a time as the allowance has room for.
    pub(crate) fn in_slices(
        &self,
        batch: &RecordBatch,
        test: impl Fn(&RecordBatch) -> Result<BooleanArray>,
    ) -> Result<BooleanArray> {
        let masks = in_slices(batch.clone(), |slice| self.allow(slice).and_then(|()| test(slice)));
        joined(&masks.collect::<Result<Vec<_>>>()?)
    }
}

/// `work` on each slice of `batch`. A slice has as many rows as the allowance has room for.
pub(crate) fn in_slices<T>(
    batch: RecordBatch,
    work: impl Fn(&RecordBatch) -> Result<T>,
) -> impl Iterator<Item = Result<T>> {
    let (mut first, mut slice_rows) = (0, batch.num_rows());
    std::iter::from_fn(move || {
        while first < batch.num_rows() {
            let rows = slice_rows.min(batch.num_rows() - first);
            let allowed = if rows == 1 { ROW_BYTES } else { SLICE_BYTES };
            match with_allowance(allowed, || work(&batch.slice(first, rows))) {
                (_, true) if rows > 1 => slice_rows = rows / 2,
                (outcome, _) => {
                    first += rows;
                    return Some(outcome);
                }
            }
        }
        None
    })
}

fn joined(masks: &[BooleanArray]) -> Result<BooleanArray> {
    if masks.is_empty() {
        return Ok(BooleanArray::new_null(0));
    }
    Ok(concat(&masks.iter().map(|mask| mask as _).collect::<Vec<_>>())?.as_boolean().clone())
}

/// Refuses a cast to a type of which even a null is large.
pub(crate) fn check_cast(to: &DataType) -> Result<()> {
    match sizes::fixed_values(to) {
        ..=MAX_FIXED_VALUES => Ok(()),
        _ => Err(limit(format!(
            "a cast is to a type with a fixed size of more than {MAX_FIXED_VALUES} values"
        ))),
    }
}

/// DataFusion's `function`, made to ask for its memory first if its value can grow.
pub(crate) fn guarded(function: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    match sizes::estimate(function.name()) {
        Some(estimate) => Arc::new(ScalarUDF::new_from_impl(Guarded { function, estimate })),
        None => function,
    }
}

#[derive(Debug)]
struct Guarded {
    function: Arc<ScalarUDF>,
    estimate: Estimate,
}

impl PartialEq for Guarded {
    fn eq(&self, other: &Self) -> bool {
        self.function == other.function
    }
}

impl Eq for Guarded {}

impl Hash for Guarded {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.hash(state);
    }
}

impl ScalarUDFImpl for Guarded {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> datafusion_common::Result<Vec<DataType>> {
        self.function.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> datafusion_common::Result<DataType> {
        self.function.return_type(types)
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> datafusion_common::Result<FieldRef> {
        self.function.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        let arrays = call.args.iter().map(|argument| match argument {
            ColumnarValue::Array(array) => Ok(array.clone()),
            ColumnarValue::Scalar(value) => value.to_array(),
        });
        let arrays = arrays.collect::<datafusion_common::Result<Vec<_>>>()?;
        let added =
            (0..call.number_rows).filter_map(|row| (self.estimate)(&Arguments { arrays: &arrays, row }));
        spend(format_args!("`{}`", self.name()), added.fold(0, usize::saturating_add))?;
        self.function.invoke_with_args(call)
    }
}
