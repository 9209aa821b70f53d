//! The columns and struct fields that a filter names. DataFusion sees only these, each as a column.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use datafusion_common::{Column, DataFusionError, ExprSchema};
use datafusion_expr::{Expr, ExprSchemable};
use datafusion_sql::sqlparser::ast::Ident;
use orcsieve::{
    ColumnPath,
    arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef},
    find_column,
};

use crate::{
    error::{Result, invalid},
    literal::type_name,
};

#[derive(Debug)]
pub(crate) struct Columns {
    fields: Fields,
    /// The positions of `fields` by their names in lower case, so that a wide table is not searched.
    alike: HashMap<String, Vec<usize>>,
    /// By the name that each has in expressions, which is also the name of its field here.
    named: HashMap<String, (ColumnPath, FieldRef)>,
    /// Whether a path is spelled as in the filter, and not as in the schema.
    keeps_spelling: bool,
}

impl Columns {
    pub(crate) fn new(schema: &Schema) -> Self {
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (at, field) in schema.fields().iter().enumerate() {
            alike.entry(field.name().to_lowercase()).or_default().push(at);
        }
        Self { fields: schema.fields().clone(), alike, named: HashMap::new(), keeps_spelling: false }
    }

    /// For only some of a table's columns. `Day` may then be `day`, or another column that is not
    /// here, and whoever binds the predicate knows which.
    pub(crate) fn partial(schema: &Schema) -> Self {
        Self { keeps_spelling: true, ..Self::new(schema) }
    }

    /// The column that `a` or `a.b` names.
    pub(crate) fn resolve(&mut self, parts: &[Ident]) -> Result<Expr> {
        let (names, data_type) = self.walk(parts).or_else(|error| {
            let dotted = parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
            self.walk(&[Ident::new(dotted)]).map_err(|_| error)
        })?;
        let quoted = |name: &String| match name.contains(['.', '`']) {
            true => Ident::with_quote('`', name).to_string(),
            false => name.clone(),
        };
        let name = names.iter().map(quoted).collect::<Vec<_>>().join(".");
        let field = Arc::new(Field::new(&name, data_type, true));
        self.named.insert(name.clone(), (ColumnPath::new(names), field));
        Ok(Expr::Column(Column::new_unqualified(name)))
    }

    fn walk(&self, parts: &[Ident]) -> Result<(Vec<String>, DataType)> {
        let mut names: Vec<String> = Vec::new();
        let mut data_type = DataType::Struct(self.fields.clone());
        for part in parts {
            let DataType::Struct(fields) = data_type else {
                let (path, kind) = (names.join("."), type_name(&data_type));
                return Err(invalid(format!(
                    "`{path}` has type {kind}, so it has no field `{}`",
                    part.value
                )));
            };
            let alike = self.alike.get(&part.value.to_lowercase());
            let position = match alike.map(Vec::as_slice) {
                Some(&[only]) if names.is_empty() => Ok(only),
                _ => find_column(&fields, &part.value),
            };
            let position = position.map_err(|error| match parts {
                [Ident { quote_style: Some('"'), value, .. }] => invalid(format!(
                    "{error} (double quotes name a column; put text in single quotes: '{value}')"
                )),
                [Ident { quote_style: None, value, .. }]
                    if alike.is_none() && !error.to_string().ends_with('?') =>
                {
                    invalid(format!("{error}; if it is text, write '{value}'"))
                }
                _ if names.is_empty() => invalid(error),
                _ => invalid(error.at(format!("in `{}`", names.join(".")))),
            })?;
            names.push(if self.keeps_spelling { &part.value } else { fields[position].name() }.clone());
            data_type = fields[position].data_type().clone();
        }
        Ok((names, data_type))
    }

    /// Where core finds the column that has this name in expressions.
    pub(crate) fn path_of(&self, name: &str) -> Option<ColumnPath> {
        self.named.get(name).map(|(path, _)| path.clone())
    }

    pub(crate) fn type_of(&self, expr: &Expr) -> Result<DataType> {
        Ok(expr.get_type(self)?)
    }

    /// The columns that `exprs` use.
    pub(crate) fn schema_of<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> SchemaRef {
        let names: BTreeSet<_> =
            exprs.into_iter().flat_map(Expr::column_refs).map(|column| &column.name).collect();
        let fields =
            names.into_iter().filter_map(|name| self.named.get(name)).map(|(_, field)| field.clone());
        Arc::new(Schema::new(fields.collect::<Fields>()))
    }
}

impl ExprSchema for Columns {
    fn field_from_column(&self, column: &Column) -> datafusion_common::Result<&FieldRef> {
        let found = self.named.get(&column.name).map(|(_, field)| field);
        found.ok_or_else(|| DataFusionError::Plan(format!("unknown column `{column}`")))
    }
}
