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
    pub typed_partition_columns: Fields,
    /// Those of them whose types readers take from the folders' names.
    spelled_partition_columns: Fields,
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
            spelled_partition_columns: table.spelled_partition_columns.clone(),
            has_files: table.orc_files().next().is_some(),
            outer_names: outer_partitions(folder).into_iter().map(|outer| outer.name).collect(),
            input_types: job.input_types.clone(),
            writer_zone: None,
        })
    }

    /// The types that files of another format are best read with. Unless they hold text, a partition
    /// column that is or may be text keeps their type, which shows that its values have no spelling.
    pub(super) fn for_reading(&self, is_text: bool) -> Schema {
        let mut keys = self.typed_partition_columns.to_vec();
        if is_text {
            keys.extend(self.spelled_partition_columns.iter().cloned());
            let outer_texts =
                self.outer_names.iter().filter(|name| name.inferred_type() == Some(DataType::Utf8));
            keys.extend(outer_texts.map(|name| Field::new(&name.key, DataType::Utf8, true).into()));
        }
        // Text may have either form of these.
        let stored = self.stored.iter().filter(|column| !holds_times_as_integers(column));
        let only_in_folders = keys.iter().filter(|key| find(&self.stored, key.name()).is_none());
        let is_text_key =
            |column: &Field| *column.data_type() == DataType::Utf8 && self.is_key(column.name());
        let columns = stored.chain(only_in_folders).filter(|column| is_text || !is_text_key(column));
        Schema::new(columns.cloned().collect::<Fields>())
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

    /// Fails if the input lacks one of the table's partition columns.
    pub(super) fn refuse_missing_keys(&self, given: &Fields) -> Result<()> {
        match self.partition_columns.iter().find(|key| find(given, key.name()).is_none()) {
            None => Ok(()),
            Some(key) => Err(Error::invalid(format!(
                "the table is partitioned by `{}`, and the input lacks that column",
                key.name()
            ))),
        }
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        find(&self.partition_columns, name).is_some()
    }

    /// Whether `given` must fit a type that only the names of folders show.
    pub(super) fn takes_spelled_type(&self, given: &Field) -> bool {
        let column = find(&self.spelled_partition_columns, given.name());
        column.is_some_and(|column| *column.data_type() != DataType::Utf8) && !self.keeps_input_type(given)
    }

    pub(super) fn is_outer(&self, name: &str) -> bool {
        self.outer_names.iter().any(|outer| is_same_name(&outer.key, name))
    }

    fn keeps_input_type(&self, field: &Field) -> bool {
        self.input_types.iter().any(|name| is_same_name(name, field.name()))
    }

    /// For each stored column, the one of `given` that fills it.
    pub(super) fn sources_of_stored(&self, given: &Fields) -> Result<Vec<Option<usize>>> {
        let is_in_folders = |name: &str| self.is_outer(name) || self.is_key(name);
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
        let typed = find(&self.typed_partition_columns, given.name())
            .or_else(|| find(&self.spelled_partition_columns, given.name()));
        let field = match typed {
            Some(typed) if !self.keeps_input_type(given) => fitted_field(typed, given, None)?,
            _ => given.clone(),
        };
        Ok(Some(field.with_name(column.name())))
    }
}

pub(super) fn find<'a>(fields: &'a Fields, name: &str) -> Option<&'a Field> {
    fields.iter().map(AsRef::as_ref).find(|field| is_same_name(field.name(), name))
}
