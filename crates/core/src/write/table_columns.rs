//! The columns that a job takes from the table in its target, and how the input's are matched to them.

use std::path::Path;

use arrow::datatypes::{DataType, Field, Fields, Schema};

use super::{
    Job, Mode,
    attributes::{holds_times_as_integers, with_attributes_of},
    fit::{check_added_names, fitted_field, sources_by_name},
    old_table::{OldTable, is_same_name},
    target::outer_partitions,
};
use crate::{Error, Result, names::is_placeholder, table::hive::PartitionName};

pub(super) struct TableColumns {
    /// Those that the table's files store; none if the input's are taken as they are.
    pub stored: Fields,
    /// As their folders' names spell them.
    partition_columns: Fields,
    /// Those of them whose types the files record.
    typed_partition_columns: Fields,
    has_files: bool,
    /// The `key=value` folders that the target itself is or lies in.
    pub outer_names: Vec<PartitionName>,
    /// The columns that keep the type which the input has.
    pub input_types: Vec<String>,
    /// The zone in which the input's plain timestamps come as instants.
    pub writer_zone: Option<String>,
}

impl TableColumns {
    pub(super) fn new(job: &Job, table: &OldTable, folder: &Path, is_in_place: bool) -> Result<Self> {
        let partition_columns = table.partition_columns.clone().unwrap_or_default();
        // Other rows in place of a whole table are a new table, with columns of its own.
        let is_new_table =
            job.mode == Mode::OverwritePartitions && !is_in_place && partition_columns.is_empty();
        Ok(Self {
            stored: if is_new_table { Fields::empty() } else { table.columns_of(table.files.iter())? },
            partition_columns,
            typed_partition_columns: table.typed_partition_columns.clone(),
            has_files: table.orc_files().next().is_some(),
            outer_names: outer_partitions(folder).into_iter().map(|outer| outer.name).collect(),
            input_types: job.input_types.clone(),
            writer_zone: None,
        })
    }

    /// The types that text is best read with.
    pub(super) fn for_reading_text(&self) -> Schema {
        let typed_partitions =
            self.typed_partition_columns.iter().filter(|column| find(&self.stored, column.name()).is_none());
        // Text may have either form of these.
        let stored = self.stored.iter().filter(|column| !holds_times_as_integers(column));
        Schema::new(stored.chain(typed_partitions).cloned().collect::<Fields>())
    }

    /// The job's partition columns, or else the table's.
    pub(super) fn partition_by(&self, job: &Job) -> Result<Vec<String>> {
        let of_table = || self.partition_columns.iter().map(|column| column.name().clone()).collect();
        let names: Vec<String> = job.partition_by.clone().unwrap_or_else(of_table);
        match names.iter().find(|name| self.is_outer(name)) {
            None => Ok(names),
            Some(name) => Err(Error::invalid(format!(
                "the output is inside a `{name}=` folder already; write to the folder of the whole table"
            ))),
        }
    }

    /// Whether new files record the type of this partition column. Readers would apply it to the whole
    /// table, which another writer may have given another.
    pub(super) fn records_type_of(&self, column: &Field) -> bool {
        !self.has_files
            || self.keeps_input_type(column)
            || find(&self.typed_partition_columns, column.name()).is_some()
    }

    pub(super) fn is_outer(&self, name: &str) -> bool {
        self.outer_names.iter().any(|outer| is_same_name(&outer.key, name))
    }

    fn keeps_input_type(&self, field: &Field) -> bool {
        self.input_types.iter().any(|name| is_same_name(name, field.name()))
    }

    /// For each stored column, the one of `given` that fills it.
    pub(super) fn sources_of_stored(&self, given: &Fields) -> Result<Vec<Option<usize>>> {
        let is_in_folders = |name: &str| self.is_outer(name) || find(&self.partition_columns, name).is_some();
        let in_files: Vec<usize> = (0..given.len()).filter(|at| !is_in_folders(given[*at].name())).collect();
        let table_has_names = self.stored.iter().any(|field| !is_placeholder(field.name()));
        let input_has_names = in_files.iter().any(|at| !is_placeholder(given[*at].name()));
        if self.stored.is_empty() || table_has_names == input_has_names {
            let sources = sources_by_name(&self.stored, given)?;
            if let Some(first) = self.stored.first().filter(|_| sources.iter().all(Option::is_none)) {
                let cause = format!("the input has none of the table's columns, such as `{}`", first.name());
                return Err(Error::unsupported(cause));
            }
            check_added_names(&self.stored, given, &sources)?;
            return Ok(sources);
        }
        // Old Hive's `_col0` is matched by position. Only its own files are known to lack just the last.
        if input_has_names && in_files.len() < self.stored.len() {
            return Err(Error::unsupported(format!(
                "the table's columns have no names, so the input needs all {} of them in their order, and has {}",
                self.stored.len(),
                in_files.len()
            )));
        }
        Ok((0..self.stored.len()).map(|position| in_files.get(position).copied()).collect())
    }

    pub(super) fn stored_field(&self, stored: &Field, given: &Field) -> Result<Field> {
        let name = if is_placeholder(stored.name()) { given.name() } else { stored.name() };
        let field = if self.keeps_input_type(given) {
            with_attributes_of(given, stored)
        } else {
            fitted_field(stored, given, self.writer_zone.as_deref())
        };
        Ok(field.map_err(|error| error.at(format_args!("column `{name}`")))?.with_name(name))
    }

    /// What `given` is written as, if it is one of the table's partition columns.
    pub(super) fn partition_field(&self, given: &Field) -> Result<Option<Field>> {
        let Some(column) = find(&self.partition_columns, given.name()) else { return Ok(None) };
        let field = match find(&self.typed_partition_columns, given.name()) {
            _ if self.keeps_input_type(given) => given.clone(),
            Some(typed) => fitted_field(typed, given, None)?,
            // Folders' names alone have no type to fit, but `day=1.0` beside `day=1` would be a second folder.
            None if column.data_type().is_integer() && given.data_type().is_floating() => {
                given.clone().with_data_type(DataType::Int64)
            }
            None => given.clone(),
        };
        Ok(Some(field.with_name(column.name())))
    }
}

fn find<'a>(fields: &'a Fields, name: &str) -> Option<&'a Field> {
    fields.iter().map(AsRef::as_ref).find(|field| is_same_name(field.name(), name))
}
