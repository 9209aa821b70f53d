//! Finds the columns that a scan reads in one file, or among its task's constants.

use std::collections::BTreeMap;

use arrow::{
    array::ArrayRef,
    datatypes::{Fields, Schema},
};

use super::{FileTask, ScanOptions, query::Query};
use crate::{
    Error, OrcFile, Result, SchemaMatch,
    names::{self, Names},
    orc::reader::{Shape, ShapeOptions, Slot},
    schema::{FieldIds, top_columns},
};

/// One shape for each of the query's slots.
pub(super) fn shapes(query: &Query, task: &FileTask, file: &OrcFile) -> Result<Vec<Shape>> {
    let (fields, ids) = (file.stored_schema.fields(), top_columns(&file.tail));
    let mapping = Mapping::new(&query.schema, &query.options, task, fields)?;
    let by_field_id = matches!(mapping.rule, Rule::FieldId(_));
    let options = ShapeOptions { by_field_id, ..query.shape_options.clone() };
    let shape = |slot: &Slot| match mapping.find(slot)? {
        TopColumn::Constant(_) if slot.path.len() > 1 => {
            let error = Error::unsupported("a field of a constant struct cannot be read by itself");
            Err(error.in_column(slot.field.name()))
        }
        TopColumn::Constant(value) => Ok(Shape::constant(&slot.field, value)),
        TopColumn::Stored(at) => {
            Shape::new(&file.tail, &slot.path, Some((ids[at].1, fields[at].data_type())), &options)
        }
        TopColumn::Missing => Shape::new(&file.tail, &slot.path, None, &options),
    };
    query.slots.iter().map(shape).collect()
}

/// Where one task has the top-level column of a slot.
pub(crate) enum TopColumn {
    Constant(ArrayRef),
    /// At this position among the file's columns.
    Stored(usize),
    Missing,
}

enum Rule {
    Name,
    Position,
    FieldId(FieldIds),
}

/// How the columns of a scan's schema find those of one task.
pub(crate) struct Mapping<'a> {
    rule: Rule,
    case_sensitive: bool,
    /// By position in the schema.
    constants: BTreeMap<usize, ArrayRef>,
    /// The file's top-level columns.
    columns: &'a Fields,
    in_file: Names<'a>,
    in_schema: Names<'a>,
}

impl<'a> Mapping<'a> {
    pub fn new(
        schema: &'a Schema,
        options: &ScanOptions,
        task: &FileTask,
        columns: &'a Fields,
    ) -> Result<Self> {
        let (in_schema, case_sensitive) = (Names::of(schema.fields()), options.case_sensitive);
        let rule = match task.schema_match(options) {
            SchemaMatch::ByFieldId => Rule::FieldId(FieldIds::of(columns)?),
            SchemaMatch::ByName if !lacks_names(schema, columns) => Rule::Name,
            SchemaMatch::ByName | SchemaMatch::ByPosition => Rule::Position,
        };
        let constants = constants(schema, case_sensitive, task, &in_schema)?;
        Ok(Self { rule, case_sensitive, constants, columns, in_file: Names::of(columns), in_schema })
    }

    pub fn find(&self, slot: &Slot) -> Result<TopColumn> {
        if let Some(value) = self.constants.get(&slot.position) {
            return Ok(TopColumn::Constant(value.clone()));
        }
        let found = match &self.rule {
            Rule::Name => self.find_by_name(slot)?,
            Rule::Position => self.find_by_position(slot),
            Rule::FieldId(ids) => ids.find(&slot.path[0])?,
        };
        Ok(found.map_or(TopColumn::Missing, TopColumn::Stored))
    }

    fn find_by_position(&self, slot: &Slot) -> Option<usize> {
        let at = slot.position - self.constants.range(..slot.position).count();
        (at < self.columns.len()).then_some(at)
    }

    fn find_by_name(&self, slot: &Slot) -> Result<Option<usize>> {
        let name = slot.path[0].name();
        if self.columns.get(slot.position).is_some_and(|stored| stored.name() == name) {
            return Ok(Some(slot.position));
        }
        let found = self.in_file.find(name, self.case_sensitive)?;
        // A column whose name is exactly another's in the schema is that other column.
        let is_ours = |stored_name: &str| stored_name == name || self.in_schema.exact(stored_name).is_none();
        Ok(found.filter(|&at| is_ours(self.columns[at].name())))
    }
}

/// Whether the file has only Hive's placeholders where the schema has names.
fn lacks_names(schema: &Schema, columns: &Fields) -> bool {
    columns.iter().all(|column| names::is_placeholder(column.name()))
        && !schema.fields().iter().any(|field| names::is_placeholder(field.name()))
}

fn constants(
    schema: &Schema,
    case_sensitive: bool,
    task: &FileTask,
    in_schema: &Names,
) -> Result<BTreeMap<usize, ArrayRef>> {
    let mut constants = BTreeMap::new();
    let Some(row) = task.constants() else { return Ok(constants) };
    for (field, value) in row.schema().fields().iter().zip(row.columns()) {
        let Some(position) = in_schema.find(field.name(), case_sensitive)? else {
            return Err(
                Error::invalid("the task has a constant that the schema lacks").in_column(field.name())
            );
        };
        let (given, wanted) = (value.data_type(), schema.field(position).data_type());
        if given != wanted {
            let error =
                Error::invalid(format!("the task's constant is {given}, and the schema has {wanted}"));
            return Err(error.in_column(field.name()));
        }
        constants.insert(position, value.clone());
    }
    Ok(constants)
}
