//! Running a condition that has computed operands. DataFusion computes each operand; core tests it,
//! and runs the logic between the tests, so that an operand sees only the rows that are undecided.

use std::sync::Arc;

use datafusion_common::{
    DFSchema, ScalarValue,
    tree_node::{Transformed, TreeNode},
};
use datafusion_expr::{
    Expr, execution_props::ExecutionProps, physical_planning_context::PhysicalPlanningContext,
};
use datafusion_physical_expr::{PhysicalExprRef, create_physical_expr, expressions::BinaryExpr};
use orcsieve::{
    Comparison, Matcher, Predicate, Value,
    arrow::{
        array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions},
        compute::is_null,
        datatypes::{DataType, Field, Schema, SchemaRef},
    },
};

use crate::{
    columns::Columns,
    condition::{Condition, Test, join},
    error::{Result, invalid},
    functions,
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
        let matcher = Matcher::new(&predicate(condition, columns)?, &schema)?;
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
fn batch(schema: &SchemaRef, arrays: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
    let columns = arrays.iter().zip(schema.fields());
    let columns = columns.map(|(array, field)| functions::strict_cast(array, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &options)?)
}

/// The value of an expression that has no columns.
pub(crate) fn constant(expr: &Expr) -> Result<ScalarValue> {
    let one_row = batch(&Arc::new(Schema::empty()), &[], 1)?;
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

/// `condition` over columns that have their names in expressions.
fn predicate(condition: &Condition, columns: &Columns) -> Result<Predicate> {
    match condition {
        Condition::Constant(value) => Ok(Predicate::constant(*value)),
        Condition::Not(inner) => Ok(!predicate(inner, columns)?),
        Condition::Junction { any, parts } => {
            let parts = parts.iter().map(|part| predicate(part, columns)).collect::<Result<_>>()?;
            Ok(join(*any, parts))
        }
        Condition::Test(operand, test) => {
            match operand.try_as_col().and_then(|column| test.on(column.name.as_str().into())) {
                Some(leaf) => Ok(leaf),
                None => computed(operand, test, columns),
            }
        }
    }
}

/// An opaque predicate that computes `operand` and then tests it.
fn computed(operand: &Expr, test: &Test, columns: &Columns) -> Result<Predicate> {
    let schema = columns.schema_of([operand]);
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let operand = physical(operand, &DFSchema::try_from(schema.clone())?)?;
    let check = check(test, operand.data_type(&schema)?)?;
    let run = move |arrays: &[ArrayRef], rows| -> Result<BooleanArray> {
        let values = operand.evaluate(&batch(&schema, arrays, rows)?)?.into_array(rows)?;
        check(values)
    };
    Ok(Predicate::opaque(OPERAND, names, move |arrays, rows| Ok(run(arrays, rows)?)))
}

pub(crate) type Check = Box<dyn Fn(ArrayRef) -> Result<BooleanArray> + Send + Sync>;

/// `test` as a function of an operand's values, which have `data_type`.
pub(crate) fn check(test: &Test, data_type: DataType) -> Result<Check> {
    Ok(match test {
        Test::Compare(Comparison::Equal, Value::Boolean(true)) => {
            Box::new(|values| Ok(values.as_boolean().clone()))
        }
        Test::IsNull => Box::new(|values| Ok(is_null(&values)?)),
        Test::InRanges(ranges) => {
            let ranges = ranges.clone();
            Box::new(move |values| Ok(ranges.test(&values)?))
        }
        _ => {
            let leaf = test.on(OPERAND.into()).ok_or_else(|| invalid("this test has no native form"))?;
            let schema = Arc::new(Schema::new(vec![Field::new(OPERAND, data_type, true)]));
            let matcher = Matcher::new(&leaf, &schema)?;
            Box::new(move |values| {
                let rows = values.len();
                Ok(matcher.evaluate(&batch(&schema, &[values], rows)?)?)
            })
        }
    })
}
