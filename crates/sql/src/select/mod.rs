//! The list of a `SELECT`: columns that are kept, renamed, cast or computed on their way into a table.

mod input;
mod syntax;

use std::{collections::HashSet, fmt, sync::Arc};

use datafusion_sql::sqlparser::ast;
use orcsieve::{
    Error, Result,
    arrow::datatypes::{DataType, Field, Schema, SchemaRef},
    find_column,
    write::Input,
};

use self::{
    input::{Computed, Selected, Source},
    syntax::Item,
};
use crate::{SqlFilter, columns::Columns, error, plan::Planner, syntax::on_own_stack};

/// A parsed list such as `*, CAST(id AS int) AS code, date(ts) AS day`. Its expressions are those of a
/// [filter](SqlFilter), and `* EXCEPT (a, b)` is all the columns but those.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::arrow::array::{ArrayRef, RecordBatch, StringArray};
/// use orcsieve::write::{Job, Target};
///
/// let times: ArrayRef = Arc::new(StringArray::from(vec!["2024-01-31 13:00:00"]));
/// let rows = vec![RecordBatch::try_from_iter([("ts", times)])?];
/// let input = orcsieve_sql::SqlSelect::parse("*, date(ts) AS day")?.of(Box::new(rows))?;
///
/// let folder = tempfile::tempdir()?;
/// let report = Job::default().with_partition_columns(["day"]).run(&*input, Target::open(folder.path())?)?;
/// assert!(report.files[0].path.starts_with("day=2024-01-31/"));
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone)]
pub struct SqlSelect {
    items: Arc<[Item]>,
    /// Has the functions, the lists and the time of day.
    context: SqlFilter,
}

impl SqlSelect {
    /// Names and types are checked by [`of`](Self::of).
    pub fn parse(sql: &str) -> Result<Self> {
        Ok(Self { items: syntax::parse(sql)?.into(), context: SqlFilter::parse("true")? })
    }

    /// As [`SqlFilter::with_column_reader`].
    #[must_use]
    pub fn with_column_reader(
        self,
        reader: impl Fn(&str, &str) -> Result<orcsieve::arrow::array::ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { context: self.context.with_column_reader(reader), ..self }
    }

    /// The rows of `input` with these columns. A job refuses them for the table that they are read from.
    pub fn of<'a>(&self, input: Box<dyn Input + 'a>) -> Result<Box<dyn Input + 'a>> {
        let given = input.schema();
        let (fields, sources): (Vec<_>, _) = on_own_stack(0, || self.plan(&given))?.into_iter().unzip();
        let mut names = HashSet::new();
        if let Some(twice) = fields.iter().find(|field| !names.insert(field.name().to_lowercase())) {
            return Err(Error::invalid(format!(
                "two columns are called `{0}`; rename one, or leave the input's out with * EXCEPT ({0})",
                twice.name()
            )));
        }
        Ok(Box::new(Selected { input, schema: Arc::new(Schema::new(fields)), sources }))
    }

    /// The columns of `table` that this list takes from its input unchanged, under the input's names for
    /// them. Text is to be read with their types.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn passed_on(&self, table: &Schema) -> SchemaRef {
        let input_name = |name: &String| {
            let is_named = |item: &&Item| matches!(item, Item::Value { name: own, .. } if own.eq_ignore_ascii_case(name));
            let takes_it = |item: &Item| matches!(item, Item::All { except } if !except.iter().any(|left| left.eq_ignore_ascii_case(name)));
            match self.items.iter().find(is_named) {
                Some(Item::Value { syntax, .. }) => match &**syntax {
                    ast::Expr::Identifier(column) => Some(column.value.clone()),
                    _ => None,
                },
                _ => self.items.iter().any(takes_it).then(|| name.clone()),
            }
        };
        let fields = table.fields().iter();
        let fields =
            fields.filter_map(|field| Some(Field::clone(field).with_name(input_name(field.name())?)));
        // Of two types for one column the first counts, and only a string keeps what the other may need.
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|field| *field.data_type() != DataType::Utf8);
        Arc::new(Schema::new(fields))
    }

    fn plan(&self, given: &Schema) -> error::Result<Vec<(Field, Source)>> {
        let mut planner = Planner::new(&self.context, Columns::new(given));
        let mut columns = Vec::new();
        for item in &*self.items {
            match item {
                Item::All { except } => {
                    let left_out = except.iter().map(|name| find_column(given.fields(), name));
                    let left_out = left_out.collect::<Result<HashSet<_>>>()?;
                    let kept = (0..given.fields().len()).filter(|position| !left_out.contains(position));
                    columns
                        .extend(kept.map(|position| (given.field(position).clone(), Source::Kept(position))));
                }
                Item::Value { syntax, name } => {
                    let value = planner.value(syntax)?;
                    let path = value.try_as_col().and_then(|column| planner.columns().path_of(&column.name));
                    columns.push(match path.as_ref().map(|path| path.names()) {
                        // Its field may say more than its type, as that of a `varchar` does.
                        Some([column]) => {
                            let position = given.index_of(column)?;
                            (given.field(position).clone().with_name(name), Source::Kept(position))
                        }
                        _ => {
                            let computed = Computed::new(&value, planner.columns(), given)?;
                            (Field::new(name, computed.data_type()?, true), Source::Computed(computed))
                        }
                    });
                }
            }
        }
        Ok(columns)
    }
}

impl fmt::Debug for SqlSelect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlSelect").finish_non_exhaustive()
    }
}
