//! Finds the columns that a scan reads in one file, or among its task's constants.

use std::collections::BTreeMap;

use arrow::array::ArrayRef;

use super::{FileTask, query::Query};
use crate::{
    Error, OrcFile, Result, SchemaMatch,
    names::{self, Names},
    orc::reader::{Shape, ShapeOptions, Slot},
    schema::{FieldIds, top_columns},
};

/// One shape for each of the query's slots.
pub(super) fn shapes(query: &Query, task: &FileTask, file: &OrcFile) -> Result<Vec<Shape>> {
    let columns = top_columns(&file.tail);
    let in_schema = Names::of(query.schema.fields());
    let rule = match task.schema_match().unwrap_or(query.options.schema_match) {
        SchemaMatch::ByFieldId => Rule::FieldId(FieldIds::of(file.stored_schema.fields())?),
        SchemaMatch::ByName if !lacks_names(query, &columns) => Rule::Name,
        SchemaMatch::ByName | SchemaMatch::ByPosition => Rule::Position,
    };
    let mapping = Mapping {
        query,
        file,
        options: ShapeOptions {
            by_field_id: matches!(rule, Rule::FieldId(_)),
            ..query.shape_options.clone()
        },
        rule,
        constants: constants(query, task, &in_schema)?,
        in_file: Names::new(columns.iter().map(|(name, _)| *name)),
        in_schema,
        columns,
    };
    query.slots.iter().map(|slot| mapping.shape(slot)).collect()
}

enum Rule {
    Name,
    Position,
    FieldId(FieldIds),
}

struct Mapping<'a> {
    query: &'a Query,
    file: &'a OrcFile,
    rule: Rule,
    options: ShapeOptions,
    /// By position in the schema.
    constants: BTreeMap<usize, ArrayRef>,
    /// The names and ids of the file's top-level columns.
    columns: Vec<(&'a str, usize)>,
    in_file: Names<'a>,
    in_schema: Names<'a>,
}

impl Mapping<'_> {
    fn shape(&self, slot: &Slot) -> Result<Shape> {
        if let Some(value) = self.constants.get(&slot.position) {
            if slot.path.len() > 1 {
                let error = Error::unsupported("a field of a constant struct cannot be read by itself");
                return Err(error.in_column(slot.field.name()));
            }
            return Ok(Shape::constant(&slot.field, value.clone()));
        }
        let found = match &self.rule {
            Rule::Name => self.find_by_name(slot)?,
            Rule::Position => self.find_by_position(slot),
            Rule::FieldId(ids) => ids.find(&slot.path[0])?,
        };
        let stored = found.map(|at| (self.columns[at].1, self.file.stored_schema.field(at).data_type()));
        Shape::new(&self.file.tail, &slot.path, stored, &self.options)
    }

    fn find_by_position(&self, slot: &Slot) -> Option<usize> {
        let at = slot.position - self.constants.range(..slot.position).count();
        (at < self.columns.len()).then_some(at)
    }

    fn find_by_name(&self, slot: &Slot) -> Result<Option<usize>> {
        let name = slot.path[0].name();
        if self.columns.get(slot.position).is_some_and(|(stored_name, _)| stored_name == name) {
            return Ok(Some(slot.position));
        }
        let found = self.in_file.find(name, self.query.options.case_sensitive)?;
        // A column whose name is exactly another's in the schema is that other column.
        let is_ours = |stored_name: &str| stored_name == name || self.in_schema.exact(stored_name).is_none();
        Ok(found.filter(|&at| is_ours(self.columns[at].0)))
    }
}

/// Whether the file has only Hive's placeholders where the schema has names.
fn lacks_names(query: &Query, columns: &[(&str, usize)]) -> bool {
    columns.iter().all(|(name, _)| names::is_placeholder(name))
        && !query.schema.fields().iter().any(|field| names::is_placeholder(field.name()))
}

fn constants(query: &Query, task: &FileTask, in_schema: &Names) -> Result<BTreeMap<usize, ArrayRef>> {
    let mut constants = BTreeMap::new();
    let Some(row) = task.constants() else { return Ok(constants) };
    for (field, value) in row.schema().fields().iter().zip(row.columns()) {
        let Some(position) = in_schema.find(field.name(), query.options.case_sensitive)? else {
            return Err(
                Error::invalid("the task has a constant that the schema lacks").in_column(field.name())
            );
        };
        let (given, wanted) = (value.data_type(), query.schema.field(position).data_type());
        if given != wanted {
            let error =
                Error::invalid(format!("the task's constant is {given}, and the schema has {wanted}"));
            return Err(error.in_column(field.name()));
        }
        constants.insert(position, value.clone());
    }
    Ok(constants)
}
