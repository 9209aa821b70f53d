//! Computing the columns of a list, as the input of a write job.

use std::{collections::BTreeSet, iter};

use datafusion_common::DFSchema;
use datafusion_expr::Expr;
use datafusion_physical_expr::PhysicalExprRef;
use orcsieve::{
    ColumnPath,
    arrow::{
        array::{Array, ArrayRef, AsArray, RecordBatch},
        compute::{is_null, nullif},
        datatypes::{DataType, Schema, SchemaRef},
    },
    storage::Entry,
    write::{Batches, Input},
};

use crate::{
    columns::Columns,
    error::{Result, invalid},
    evaluate::{batch, physical},
    growth::{Copies, in_slices},
};

/// Where a column of the list comes from.
pub(super) enum Source {
    /// The input's column at this position.
    Kept(usize),
    Computed(Computed),
}

pub(super) struct Computed {
    expr: PhysicalExprRef,
    copies: Copies,
    /// The columns and fields that it uses.
    schema: SchemaRef,
    /// For each of those, its column's position in the input, and its path from there.
    operands: Vec<(usize, ColumnPath)>,
}

impl Computed {
    pub(super) fn new(value: &Expr, columns: &Columns, input: &Schema) -> Result<Self> {
        let schema = columns.schema_of([value]);
        let paths = schema.fields().iter().filter_map(|field| columns.path_of(field.name()));
        let operands =
            paths.map(|path| Ok((input.index_of(&path.names()[0])?, path))).collect::<Result<_>>()?;
        let expr = physical(value, &DFSchema::try_from(schema.clone())?)?;
        Ok(Self { expr, copies: Copies::of(value, &schema)?, schema, operands })
    }

    pub(super) fn data_type(&self) -> Result<DataType> {
        Ok(self.expr.data_type(&self.schema)?)
    }

    fn compute(&self, column_at: impl Fn(usize) -> ArrayRef, rows: usize) -> Result<ArrayRef> {
        let operands = self.operands.iter().map(|(position, path)| field_of(column_at(*position), path));
        let operands = batch(&self.schema, &operands.collect::<Result<Vec<_>>>()?, rows)?;
        self.copies.allow(&operands)?;
        Ok(self.expr.evaluate(&operands)?.into_array(rows)?)
    }
}

/// The values at `path`, which starts at `column`. They are null where a struct around them is.
fn field_of(column: ArrayRef, path: &ColumnPath) -> Result<ArrayRef> {
    path.names()[1..].iter().try_fold(column, |whole, name| {
        let field = whole.as_struct_opt().and_then(|fields| fields.column_by_name(name));
        let field = field.ok_or_else(|| invalid(format!("the input has no field `{path}`")))?;
        Ok(if whole.null_count() == 0 { field.clone() } else { nullif(field, &is_null(&whole)?)? })
    })
}

pub(super) struct Selected<'a> {
    pub input: Box<dyn Input + 'a>,
    pub schema: SchemaRef,
    /// One for each column of the schema.
    pub sources: Vec<Source>,
}

impl Selected<'_> {
    /// The input's columns that `columns` come from. Any one gives the number of rows.
    fn needed_for(&self, columns: &[usize]) -> Vec<usize> {
        let mut needed = BTreeSet::new();
        for column in columns {
            match &self.sources[*column] {
                Source::Kept(position) => needed.extend([*position]),
                Source::Computed(computed) => needed.extend(computed.operands.iter().map(|(at, _)| *at)),
            }
        }
        if needed.is_empty() { vec![0] } else { Vec::from_iter(needed) }
    }

    /// `columns` of the list, from `rows` that have the input's columns `read`.
    fn select(&self, rows: &RecordBatch, read: &[usize], columns: &[usize]) -> Result<RecordBatch> {
        let column_at = |position: usize| rows.column(read.partition_point(|at| *at < position)).clone();
        let values = |&column: &usize| match &self.sources[column] {
            Source::Kept(position) => Ok(column_at(*position)),
            Source::Computed(computed) => computed
                .compute(column_at, rows.num_rows())
                .map_err(|fault| fault.at(format_args!("column `{}`", self.schema.field(column).name()))),
        };
        let arrays = columns.iter().map(values).collect::<Result<Vec<_>>>()?;
        batch(&self.schema.project(columns)?.into(), &arrays, rows.num_rows())
    }
}

impl Input for Selected<'_> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.input.parts()
    }

    fn read(&self, part: usize, columns: &[usize]) -> orcsieve::Result<Batches<'_>> {
        let (read, columns) = (self.needed_for(columns), columns.to_vec());
        Ok(Box::new(self.input.read(part, &read)?.flat_map(move |rows| -> Batches<'_> {
            let (read, columns) = (read.clone(), columns.clone());
            match rows {
                Ok(rows) => Box::new(
                    in_slices(rows, move |slice| self.select(slice, &read, &columns)).map(|rows| Ok(rows?)),
                ),
                Err(error) => Box::new(iter::once(Err(error))),
            }
        })))
    }

    fn rows(&self) -> Option<u64> {
        self.input.rows()
    }

    fn source_files(&self) -> Vec<Entry> {
        self.input.source_files()
    }
}
