//! The functions that a filter can call: DataFusion's, and closures over Arrow arrays.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, LazyLock},
};

use datafusion_common::{TableReference, config::ConfigOptions, plan_err};
use datafusion_expr::{
    AggregateUDF, ColumnarValue, Expr, HigherOrderUDF, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, TableSource, Volatility, WindowUDF,
    planner::{ContextProvider, ExprPlanner},
};
use datafusion_functions::{core, datetime, math, regex, string, unicode};
use orcsieve::{
    Value,
    arrow::{
        array::ArrayRef,
        compute::{CastOptions, cast_with_options},
        datatypes::DataType,
    },
};

use crate::error::{Fault, Result, invalid};

pub(crate) static OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);

/// Each family is built when a look-up first gets as far as it.
static FAMILIES: [LazyLock<Vec<Arc<ScalarUDF>>>; 7] = [
    LazyLock::new(string::functions),
    LazyLock::new(unicode::functions),
    LazyLock::new(core::functions),
    LazyLock::new(math::functions),
    LazyLock::new(datetime::functions),
    LazyLock::new(regex::functions),
    LazyLock::new(datafusion_functions_nested::all_default_nested_functions),
];

const AGGREGATES: [&str; 12] = [
    "any_value",
    "array_agg",
    "avg",
    "collect_list",
    "collect_set",
    "count",
    "max",
    "median",
    "min",
    "stddev",
    "sum",
    "variance",
];

/// DataFusion's name for what Spark calls `name`.
pub(crate) fn usual_name(name: &str) -> &str {
    match name {
        "array" => "make_array",
        "ceiling" => "ceil",
        "endswith" => "ends_with",
        "lcase" => "lower",
        "len" => "length",
        "rand" => "random",
        "regexp" | "rlike" => "regexp_like",
        "sign" => "signum",
        "size" => "cardinality",
        "startswith" => "starts_with",
        "ucase" => "upper",
        other => other,
    }
}

fn names(function: &ScalarUDF) -> impl Iterator<Item = &str> {
    [function.name()].into_iter().chain(function.aliases().iter().map(String::as_str))
}

pub(crate) fn all() -> impl Iterator<Item = &'static Arc<ScalarUDF>> {
    FAMILIES.iter().flat_map(|family| family.iter())
}

/// DataFusion's function of this lower-case name.
pub(crate) fn built_in(name: &str) -> Option<Arc<ScalarUDF>> {
    all().find(|function| names(function).any(|candidate| candidate == name)).cloned()
}

/// The error for a name that is neither DataFusion's nor among `others`.
pub(crate) fn unknown<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Fault {
    if AGGREGATES.contains(&name) {
        return invalid(format!("`{name}` is an aggregate function, and a filter sees one row at a time"));
    }
    let known =
        others.chain(all().flat_map(|function| names(function)).map(|candidate| -> &'a str { candidate }));
    match known.map(|candidate| (strsim::damerau_levenshtein(candidate, name), candidate)).min() {
        Some((distance, candidate)) if distance <= name.len().div_ceil(4) => {
            invalid(format!("unknown function `{name}`; did you mean `{candidate}`?"))
        }
        _ => invalid(format!("unknown function `{name}`")),
    }
}

/// A cast that fails where a value does not fit.
pub(crate) fn strict_cast(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    if array.data_type() == data_type {
        return Ok(array.clone());
    }
    Ok(cast_with_options(array, data_type, &CastOptions { safe: false, ..CastOptions::default() })?)
}

type Body = dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync;

/// A closure as a DataFusion function. It gets an array for each argument, and the number of rows.
#[derive(Clone)]
pub(crate) struct Kernel {
    name: String,
    argument_types: Vec<DataType>,
    return_type: DataType,
    signature: Signature,
    body: Arc<Body>,
    /// If it gives an element of its one argument, the key of that.
    key: Option<Value>,
}

impl Kernel {
    pub(crate) fn new(
        name: &str,
        argument_types: Vec<DataType>,
        return_type: DataType,
        body: impl Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let signature = match argument_types.len() {
            0 => Signature::nullary(Volatility::Immutable),
            count => Signature::any(count, Volatility::Immutable),
        };
        Self { name: name.into(), argument_types, return_type, signature, body: Arc::new(body), key: None }
    }

    pub(crate) fn with_key(self, key: Value) -> Self {
        Self { key: Some(key), ..self }
    }

    /// The map or array, and the key, if `expr` is an element at a constant key.
    pub(crate) fn as_element(expr: &Expr) -> Option<(&Expr, &Value)> {
        let Expr::ScalarFunction(call) = expr else { return None };
        Some((call.args.first()?, call.func.inner().downcast_ref::<Self>()?.key.as_ref()?))
    }

    pub(crate) fn argument_types(&self) -> &[DataType] {
        &self.argument_types
    }

    /// A call with `arguments`, which have the argument types already.
    pub(crate) fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.body, &other.body)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.return_type.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        let rows = call.number_rows;
        let arrays = call.args.into_iter().map(|argument| argument.into_array(rows));
        let result = (self.body)(&arrays.collect::<datafusion_common::Result<Vec<_>>>()?, rows)?;
        if result.len() != rows || *result.data_type() != self.return_type {
            let (name, wanted, count, found) =
                (&self.name, &self.return_type, result.len(), result.data_type());
            return plan_err!(
                "`{name}` must return {rows} values of type {wanted}, not {count} of type {found}"
            );
        }
        Ok(ColumnarValue::Array(result))
    }
}

/// What DataFusion's planner may look up: scalar functions, and the syntax that stands for some.
pub(crate) struct Catalog;

static SYNTAX: LazyLock<[Arc<dyn ExprPlanner>; 4]> = LazyLock::new(|| {
    [
        Arc::new(core::planner::CoreFunctionPlanner::default()),
        Arc::new(datetime::planner::DatetimeFunctionPlanner),
        Arc::new(unicode::planner::UnicodeFunctionPlanner),
        Arc::new(datafusion_functions_nested::planner::NestedFunctionPlanner),
    ]
});

impl ContextProvider for Catalog {
    fn get_table_source(&self, name: TableReference) -> datafusion_common::Result<Arc<dyn TableSource>> {
        plan_err!("a filter cannot read the table {name}")
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &*SYNTAX
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        built_in(name)
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, _: &str) -> Option<Arc<AggregateUDF>> {
        None
    }

    fn get_window_meta(&self, _: &str) -> Option<Arc<WindowUDF>> {
        None
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &OPTIONS
    }

    fn udf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udwf_names(&self) -> Vec<String> {
        Vec::new()
    }
}
