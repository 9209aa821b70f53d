//! SQL filters for orcsieve: the text of a `WHERE` clause in, a [`Predicate`] out.
//!
//! Tests of a column against constants become native leaves, which prune by statistics and run on
//! dictionaries. Everything else is planned with DataFusion and runs on the rows that survive.
//!
//! ```
//! use orcsieve::arrow::datatypes::{DataType, Field, Schema};
//! use orcsieve_sql::SqlFilter;
//!
//! let schema = Schema::new(vec![
//!     Field::new("host", DataType::Utf8, true),
//!     Field::new("port", DataType::Int32, true),
//! ]);
//! let predicate = SqlFilter::parse("PORT = 400 + 43 AND length(host) > 9")?.to_predicate(&schema)?;
//! assert_eq!(predicate.to_string(), "(port = 443 AND length(host) > 9)");
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod columns;
mod condition;
mod delete;
mod error;
mod evaluate;
mod functions;
mod growth;
mod lists;
mod literal;
mod lower;
mod plan;
mod select;
mod sizes;
mod syntax;

use std::{collections::HashMap, fmt, sync::Arc, time::SystemTime};

use datafusion_sql::sqlparser::ast;
use orcsieve::{
    Predicate, Result,
    arrow::{
        array::ArrayRef,
        datatypes::{DataType, Schema},
    },
};

pub use crate::select::SqlSelect;
use crate::{columns::Columns, functions::Kernel, lists::Lists, plan::Planner};

/// A parsed filter, which can be planned against any number of schemas.
///
/// It means the same for as long as it lives: `now()` is the moment of parsing, and each list file
/// is read once, when first needed. Clones are cheap and share the lists.
#[derive(Clone)]
pub struct SqlFilter {
    syntax: Arc<ast::Expr>,
    /// The caller's functions, by their names in lower case.
    functions: HashMap<String, Kernel>,
    lists: Arc<Lists>,
    now: SystemTime,
}

impl SqlFilter {
    /// Parses one boolean expression. Names and types are checked when it is planned.
    ///
    /// Bad syntax and subqueries are [`InvalidArgument`](orcsieve::ErrorKind::InvalidArgument)
    /// errors, and nesting past 128 levels is [`LimitExceeded`](orcsieve::ErrorKind::LimitExceeded).
    pub fn parse(sql: &str) -> Result<Self> {
        let syntax = Arc::new(syntax::parse(sql)?);
        Ok(Self { syntax, functions: HashMap::new(), lists: Arc::default(), now: SystemTime::now() })
    }

    /// Lets the filter call `function` as `name`, in any letter case, in place of any built-in
    /// function of that name.
    ///
    /// It gets one array for each of `argument_types`, cast to that type and with its nulls, and
    /// returns an array of `return_type` and the same length. Each result must depend on its row's
    /// values alone, as equal rows may be asked about only once. It runs on
    /// the scan's threads, and its errors keep their kind.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// use orcsieve::arrow::{
    ///     array::{AsArray, BooleanArray, Int32Array, RecordBatch},
    ///     datatypes::{DataType, Int64Type},
    /// };
    /// use orcsieve_sql::SqlFilter;
    ///
    /// let filter = SqlFilter::parse("is_even(port)")?;
    /// let filter = filter.with_function("is_even", [DataType::Int64], DataType::Boolean, |arguments| {
    ///     let numbers = arguments[0].as_primitive::<Int64Type>();
    ///     Ok(Arc::new(BooleanArray::from_unary(numbers, |number| number % 2 == 0)))
    /// });
    /// let batch = RecordBatch::try_from_iter([("port", Arc::new(Int32Array::from(vec![80, 443])) as _)])?;
    /// let mask = filter.to_predicate(&batch.schema())?.evaluate(&batch)?;
    /// assert_eq!(mask, BooleanArray::from(vec![true, false]));
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    #[must_use]
    pub fn with_function(
        mut self,
        name: &str,
        argument_types: impl IntoIterator<Item = DataType>,
        return_type: DataType,
        function: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let argument_types = argument_types.into_iter().collect();
        let kernel = Kernel::new(name, argument_types, return_type, move |arrays, _| Ok(function(arrays)?));
        self.functions.insert(name.to_lowercase(), kernel);
        self
    }

    /// Takes list files from `reader`, by the path that the filter names, and not from the local disk.
    ///
    /// It is asked for a path until it has given it once, on a thread of the planner's own.
    ///
    /// ```
    /// let filter = orcsieve_sql::SqlFilter::parse("VALUE_EXIST_IN_FILE(port, 'web-ports')")?
    ///     .with_list_reader(|_path| Ok(b"80\n443\n".to_vec()));
    /// # use std::sync::Arc;
    /// # use orcsieve::arrow::array::{BooleanArray, Int32Array, RecordBatch};
    /// let batch = RecordBatch::try_from_iter([("port", Arc::new(Int32Array::from(vec![22, 443])) as _)])?;
    /// let mask = filter.to_predicate(&batch.schema())?.evaluate(&batch)?;
    /// assert_eq!(mask, BooleanArray::from(vec![false, true]));
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    #[must_use]
    pub fn with_list_reader(self, reader: impl Fn(&str) -> Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { lists: Arc::new(self.lists.read_by(Arc::new(reader))), ..self }
    }

    /// Lets a list be one column of a file, as in `VALUE_EXIST_IN_FILE(id, 'people.csv', 'id')`. `reader`
    /// gets the path and the column's name, and gives its values; `orcsieve_inputs::read_column` is one.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::arrow::array::{BooleanArray, Int32Array, RecordBatch};
    /// let filter = orcsieve_sql::SqlFilter::parse("VALUE_EXIST_IN_FILE(port, 'services', 'port')")?
    ///     .with_column_reader(|_path, _column| Ok(Arc::new(Int32Array::from(vec![80, 443]))));
    /// let batch = RecordBatch::try_from_iter([("port", Arc::new(Int32Array::from(vec![22, 443])) as _)])?;
    /// let mask = filter.to_predicate(&batch.schema())?.evaluate(&batch)?;
    /// assert_eq!(mask, BooleanArray::from(vec![false, true]));
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    #[must_use]
    pub fn with_column_reader(
        self,
        reader: impl Fn(&str, &str) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { lists: Arc::new(self.lists.with_columns_by(Arc::new(reader))), ..self }
    }

    /// The filter as a predicate over the columns of `schema`.
    ///
    /// A list file that cannot be read is an [`Io`](orcsieve::ErrorKind::Io) error. A wrong name,
    /// type or value is [`InvalidArgument`](orcsieve::ErrorKind::InvalidArgument).
    pub fn to_predicate(&self, schema: &Schema) -> Result<Predicate> {
        Ok(syntax::on_own_stack(0, || {
            lower::whole(&mut Planner::new(self, Columns::new(schema)), &self.syntax)
        })?)
    }

    /// A predicate over the columns of `schema` that is true wherever the filter can be, whatever
    /// other columns there are. It serves to prune partition folders before any file is opened.
    ///
    /// A part of the filter that cannot be planned against `schema`, or that fails on the values it
    /// is given, rules out nothing.
    ///
    /// ```
    /// let filter = orcsieve_sql::SqlFilter::parse("month = 1 AND ip LIKE '97.134.%'")?;
    /// let partition_columns = orcsieve::parse_schema("month bigint")?;
    /// assert_eq!(filter.to_partial_predicate(&partition_columns).to_string(), "month = 1");
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn to_partial_predicate(&self, schema: &Schema) -> Predicate {
        let plan =
            || Ok(lower::partial(&mut Planner::new(self, Columns::partial(schema)), &self.syntax, true));
        syntax::on_own_stack(0, plan).ok().flatten().unwrap_or_else(|| Predicate::constant(Some(true)))
    }
}

impl fmt::Debug for SqlFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = syntax::on_own_stack(0, || Ok(syntax::label(&self.syntax))).map_err(|_| fmt::Error)?;
        f.debug_tuple("SqlFilter").field(&label).finish()
    }
}
