//! Running a condition that core cannot run alone. DataFusion computes the operands and core tests
//! them; a part of an `AND` or `OR` that could fail sees only the rows that are still undecided.

use std::sync::Arc;

use datafusion_common::{
    DFSchema, ScalarValue,
    tree_node::{Transformed, TreeNode},
};
use datafusion_expr::{
    Expr, execution_props::ExecutionProps, physical_planning_context::PhysicalPlanningContext,
};
use datafusion_physical_expr::{
    PhysicalExpr, PhysicalExprRef, create_physical_expr,
    expressions::{BinaryExpr, Column, InListExpr},
};
use orcsieve::{
    Comparison, Value,
    arrow::{
        array::{
            Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt64Array,
            new_null_array,
        },
        buffer::{BooleanBuffer, NullBuffer},
        compute::{
            and_kleene, cast, concat, filter, filter_record_batch, is_not_null, is_null, not, or_kleene, take,
        },
        datatypes::{DataType, Field, Float64Type, Schema, SchemaRef},
    },
};

use crate::{
    columns::Columns,
    condition::{Condition, Test},
    error::{Result, invalid},
    functions, literal,
};

/// Core builds a list's set anew for each batch that it is handed; longer lists keep a set here.
const MAX_SHORT_LIST: usize = 32;
/// The name of the one column in a batch that is tested.
const OPERAND: &str = "operand";

type Step = Box<dyn Fn(&RecordBatch) -> Result<BooleanArray> + Send + Sync>;
type Check = Box<dyn Fn(ArrayRef) -> Result<BooleanArray> + Send + Sync>;

/// A condition, ready to run on the columns that it uses.
pub(crate) struct Program {
    schema: SchemaRef,
    step: Step,
}

impl Program {
    pub(crate) fn new(condition: &Condition, columns: &Columns) -> Result<Self> {
        let schema = columns.schema_of(condition.operands());
        let step = compile(condition, &DFSchema::try_from(schema.clone())?)?;
        Ok(Self { schema, step })
    }

    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Runs on one array for each field of the schema.
    pub(crate) fn run(&self, arrays: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        // Each file of a table can give a timestamp column a unit of its own.
        let fields = arrays.iter().zip(self.schema.fields());
        let arrays = fields.map(|(array, field)| functions::strict_cast(array, field.data_type()));
        (self.step)(&batch(self.schema.clone(), arrays.collect::<Result<_>>()?, rows)?)
    }
}

fn batch(schema: SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, arrays, &options)?)
}

/// The value of an expression that has no columns.
pub(crate) fn constant(expr: &Expr) -> Result<ScalarValue> {
    let one_row = batch(Arc::new(Schema::empty()), Vec::new(), 1)?;
    let value = physical(expr, &DFSchema::empty())?.evaluate(&one_row)?.into_array(1)?;
    Ok(ScalarValue::try_from_array(&value, 0)?)
}

fn physical(expr: &Expr, schema: &DFSchema) -> Result<PhysicalExprRef> {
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

fn compile(condition: &Condition, schema: &DFSchema) -> Result<Step> {
    Ok(match condition {
        &Condition::Constant(value) => Box::new(move |batch| Ok(vec![value; batch.num_rows()].into())),
        Condition::Not(inner) => {
            let inner = compile(inner, schema)?;
            Box::new(move |batch| Ok(not(&inner(batch)?)?))
        }
        Condition::Junction { decisive, parts } => {
            let can_fail = |part: &Condition| part.operands().iter().any(|expr| expr.try_as_col().is_none());
            let parts = parts.iter().map(|part| Ok((compile(part, schema)?, can_fail(part))));
            let (decisive, parts) = (*decisive, parts.collect::<Result<Vec<_>>>()?);
            Box::new(move |batch| junction(decisive, &parts, batch))
        }
        Condition::Test(operand, test) => {
            let operand = physical(operand, schema)?;
            let check = check(test, &operand.data_type(schema.as_arrow())?)?;
            Box::new(move |batch| check(operand.evaluate(batch)?.into_array(batch.num_rows())?))
        }
    })
}

fn junction(decisive: bool, parts: &[(Step, bool)], batch: &RecordBatch) -> Result<BooleanArray> {
    let mut outcome = BooleanArray::from(vec![!decisive; batch.num_rows()]);
    for (step, can_fail) in parts {
        let open = if decisive { !outcome.values() } else { outcome.values().clone() };
        let open = outcome.nulls().map_or(open.clone(), |nulls| &open | &!nulls.inner());
        let next = match open.count_set_bits() {
            0 => break,
            count if *can_fail && count < batch.num_rows() => on_rows(step, batch, open)?,
            _ => step(batch)?,
        };
        outcome = if decisive { or_kleene(&outcome, &next)? } else { and_kleene(&outcome, &next)? };
    }
    Ok(outcome)
}

/// Runs `step` on some of the rows. The others come out null.
fn on_rows(step: &Step, batch: &RecordBatch, rows: BooleanBuffer) -> Result<BooleanArray> {
    let mask = step(&filter_record_batch(batch, &BooleanArray::from(rows.clone()))?)?;
    let ranks = rows.iter().scan(0, |rank, chosen| Some(std::mem::replace(rank, *rank + u64::from(chosen))));
    let ranks = UInt64Array::new(ranks.collect(), Some(NullBuffer::new(rows)));
    Ok(take(&mask, &ranks, None)?.as_boolean().clone())
}

fn alone(values: ArrayRef) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter_with_nullable([(OPERAND, values, true)])?)
}

fn check(test: &Test, data_type: &DataType) -> Result<Check> {
    Ok(match test {
        Test::Compare(Comparison::Equal, Value::Boolean(true)) => {
            Box::new(|values| Ok(values.as_boolean().clone()))
        }
        Test::IsNull => Box::new(|values| Ok(is_null(&values)?)),
        Test::InRanges(ranges) => {
            let ranges = ranges.clone();
            Box::new(move |values| Ok(ranges.test(&values)?))
        }
        Test::InArray(members) if members.len() > MAX_SHORT_LIST => membership(members.clone())?,
        Test::InList(values) if values.len() > MAX_SHORT_LIST => {
            let all = literal::array(values.iter().cloned(), data_type)?;
            let possible = filter(&all, &is_not_null(&all)?)?;
            let null = new_null_array(all.data_type(), values.contains(&Value::Null).into());
            membership(concat(&[&possible, &null])?)?
        }
        _ => {
            let predicate = test.on(OPERAND.into()).ok_or_else(|| invalid("this test has no native form"))?;
            Box::new(move |values| Ok(predicate.evaluate(&alone(values)?)?))
        }
    })
}

/// `IN`, for `members` as [`literal::array`] gives them.
fn membership(members: ArrayRef) -> Result<Check> {
    if members.is_empty() {
        return Ok(Box::new(|values| {
            Ok(BooleanArray::new(BooleanBuffer::new_unset(values.len()), values.logical_nulls()))
        }));
    }
    let schema = Schema::new(vec![Field::new(OPERAND, members.data_type().clone(), true)]);
    let set = InListExpr::try_new_from_array(Arc::new(Column::new(OPERAND, 0)), members, false, &schema)?;
    Ok(Box::new(move |values| {
        let rows = values.len();
        let values = if values.data_type().is_floating() { canonical_doubles(&values)? } else { values };
        Ok(set.evaluate(&alone(values)?)?.into_array(rows)?.as_boolean().clone())
    }))
}

/// Numbers as doubles that Arrow's total order compares as Spark does.
pub(crate) fn canonical_doubles(values: &ArrayRef) -> Result<ArrayRef> {
    let doubles = cast(values, &DataType::Float64)?;
    Ok(Arc::new(doubles.as_primitive::<Float64Type>().unary::<_, Float64Type>(literal::canonical)))
}
