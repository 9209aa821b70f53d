//! Running a condition that has computed operands. DataFusion computes each operand; core tests it,
//! and runs the logic between the tests, so that an operand sees only the rows that are undecided.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use datafusion_common::{
    DFSchema, ScalarValue,
    tree_node::{Transformed, TreeNode, TreeNodeRecursion},
};
use datafusion_expr::{
    Cast, Expr, TryCast, execution_props::ExecutionProps, physical_planning_context::PhysicalPlanningContext,
};
use datafusion_physical_expr::{PhysicalExprRef, create_physical_expr, expressions::BinaryExpr};
use orcsieve::{
    Comparison, Error, Matcher, Predicate, Value,
    arrow::{
        array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions},
        compute::is_null,
        datatypes::{DataType, Field, Schema, SchemaRef},
    },
};

use crate::{
    columns::Columns,
    condition::{Condition, PathOf, Test, join},
    error::Result,
    functions,
    growth::{self, CONSTANT_BYTES, Copies},
};

/// The name of a computed operand, as the one column of the batch that core tests.
const OPERAND: &str = "operand";

/// A condition, ready to run on the columns that it uses.
pub(crate) struct Program {
    schema: SchemaRef,
    matcher: Matcher,
}

impl Program {
    pub(crate) fn new(condition: &Condition, columns: &Columns) -> Result<Self> {
        let schema = columns.schema_of(condition.operands());
        let lowering = Lowering { columns, path_of: &|name| Some(name.into()), label: None };
        let matcher = Matcher::new(&lowering.predicate(condition)?, &schema)?;
        Ok(Self { schema, matcher })
    }

    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Runs on one array for each field of the schema.
    pub(crate) fn run(&self, arrays: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        Ok(self.matcher.evaluate(&batch(&self.schema, arrays, rows)?)?)
    }
}

/// The arrays are cast, since each file of a table can give a timestamp column a unit of its own.
pub(crate) fn batch(schema: &SchemaRef, arrays: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
    let columns = arrays.iter().zip(schema.fields());
    let columns = columns.map(|(array, field)| functions::strict_cast(array, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &options)?)
}

/// The value of an expression that has no columns.
pub(crate) fn constant(expr: &Expr) -> Result<ScalarValue> {
    let one_row = batch(&Arc::new(Schema::empty()), &[], 1)?;
    let expr = physical(expr, &DFSchema::empty())?;
    let (value, _) = growth::with_allowance(CONSTANT_BYTES, || expr.evaluate(&one_row));
    Ok(ScalarValue::try_from_array(&value?.into_array(1)?, 0)?)
}

pub(crate) fn physical(expr: &Expr, schema: &DFSchema) -> Result<PhysicalExprRef> {
    expr.apply(|node| {
        if let Expr::Cast(Cast { field, .. }) | Expr::TryCast(TryCast { field, .. }) = node {
            growth::check_cast(field.data_type())?;
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let mut properties = ExecutionProps::new();
    properties.config_options = Some(functions::OPTIONS.clone());
    let wrapping = create_physical_expr(expr, schema, &properties, &PhysicalPlanningContext::default())?;
    let checked = wrapping.transform_up(|node| {
        Ok(match node.downcast_ref::<BinaryExpr>() {
            Some(binary) => Transformed::yes(Arc::new(binary.clone().with_fail_on_overflow(true)) as _),
            None => Transformed::no(node),
        })
    })?;
    Ok(checked.data)
}

/// Makes core's predicate of a condition, with an opaque one for each operand that is computed.
pub(crate) struct Lowering<'a> {
    pub(crate) columns: &'a Columns,
    pub(crate) path_of: PathOf<'a>,
    /// What errors start with. A condition inside a value has none, and leaves panics to the outermost.
    pub(crate) label: Option<Arc<str>>,
}

impl Lowering<'_> {
    pub(crate) fn predicate(&self, condition: &Condition) -> Result<Predicate> {
        if let Some(native) = condition.on_stored(self.path_of) {
            return Ok(native);
        }
        match condition {
            Condition::Constant(value) => Ok(Predicate::constant(*value)),
            Condition::Not(inner) => Ok(!self.predicate(inner)?),
            Condition::Test(operand, test) => self.computed(operand, |data_type| check(test, data_type)),
            Condition::Junction { any, parts } => match condition.sole_operand() {
                Some(operand) => {
                    self.computed(operand, |data_type| matching(&condition.on(&OPERAND.into()), data_type))
                }
                None => Ok(join(*any, parts.iter().map(|part| self.predicate(part)).collect::<Result<_>>()?)),
            },
        }
    }

    /// An opaque predicate that computes `operand`, and then runs the check for its type.
    fn computed(&self, operand: &Expr, check: impl FnOnce(DataType) -> Result<Check>) -> Result<Predicate> {
        let schema = self.columns.schema_of([operand]);
        let paths: Vec<_> = schema.fields().iter().filter_map(|field| (self.path_of)(field.name())).collect();
        let copies = Copies::of(operand, &schema)?;
        let operand = physical(operand, &DFSchema::try_from(schema.clone())?)?;
        let check = check(operand.data_type(&schema)?)?;
        let run = move |arrays: &[ArrayRef], rows| {
            let test = |slice: &RecordBatch| check(operand.evaluate(slice)?.into_array(slice.num_rows())?);
            copies.in_slices(&batch(&schema, arrays, rows)?, test)
        };
        Ok(match self.label.clone() {
            Some(label) => Predicate::opaque(OPERAND, paths, move |arrays, rows| {
                without_panic(|| run(arrays, rows)).map_err(|error| error.at(&label))
            }),
            None => {
                Predicate::opaque(OPERAND, paths, move |arrays, rows| run(arrays, rows).map_err(Error::from))
            }
        })
    }
}

/// Makes an error of a panic in a function.
pub(crate) fn without_panic(run: impl FnOnce() -> Result<BooleanArray>) -> orcsieve::Result<BooleanArray> {
    Ok(catch_unwind(AssertUnwindSafe(run)).map_err(|payload| Error::from_panic(&*payload))??)
}

pub(crate) type Check = Box<dyn Fn(ArrayRef) -> Result<BooleanArray> + Send + Sync>;

/// `test` as a function of an operand's values, which have `data_type`.
pub(crate) fn check(test: &Test, data_type: DataType) -> Result<Check> {
    Ok(match test {
        Test::Compare(Comparison::Equal, Value::Boolean(true)) => {
            Box::new(|values| Ok(values.as_boolean().clone()))
        }
        Test::IsNull => Box::new(|values| Ok(is_null(&values)?)),
        _ => matching(&test.on(OPERAND.into()), data_type)?,
    })
}

/// A native predicate on [`OPERAND`] as a function of its values.
fn matching(predicate: &Predicate, data_type: DataType) -> Result<Check> {
    let schema = Arc::new(Schema::new(vec![Field::new(OPERAND, data_type, true)]));
    let matcher = Matcher::new(predicate, &schema)?;
    Ok(Box::new(move |values| {
        let rows = values.len();
        Ok(matcher.evaluate(&batch(&schema, &[values], rows)?)?)
    }))
}
