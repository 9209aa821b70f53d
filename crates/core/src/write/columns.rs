//! The part that each input column plays in a job.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::{ArrayRef, RecordBatch},
    compute::concat_batches,
    datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef},
};

use super::{
    keys::fit_key,
    old_table::is_same_name,
    table_columns::{TableColumns, find},
};
use crate::{
    Error, Result, find_column,
    orc::writer,
    partition::KeySpec,
    table::{
        hive::{self, PartitionName},
        recorded,
    },
};

pub(super) struct Columns {
    /// The input's columns in the layouts that the writer takes, which also hold no hidden memory.
    pub schema: SchemaRef,
    pub key: KeySpec,
    /// The sort columns alone.
    pub order: KeySpec,
    partition: Vec<usize>,
    /// The partition columns whose types the table's files record.
    recorded: Fields,
    /// What the sample needs; any one column if there is no key, for the count of rows.
    pub sampled: Vec<usize>,
    pub all: Vec<usize>,
    /// What goes in the files.
    pub stored: Vec<usize>,
    pub stored_schema: SchemaRef,
}

impl Columns {
    /// A partition column goes in the files only if it is among those that the table's files store.
    pub(super) fn new(
        input: &Schema,
        partition_by: &[String],
        sort_by: &[String],
        table: &TableColumns,
    ) -> Result<Self> {
        let mut names = HashSet::new();
        let conformed = |field: &FieldRef| {
            let name = field.name();
            if !names.insert(name.clone()) {
                return Err(Error::unsupported(format!("the input has two columns called `{name}`")));
            }
            let layout =
                writer::layout_of(field).map_err(|error| error.at(format_args!("column `{name}`")))?;
            Ok(Field::clone(field).with_data_type(layout).with_nullable(true))
        };
        let schema = Arc::new(Schema::new(input.fields().iter().map(conformed).collect::<Result<Vec<_>>>()?));
        if schema.fields().is_empty() {
            return Err(Error::unsupported("the input has no columns"));
        }
        let key = KeySpec::parse(&schema, partition_by, sort_by)?;
        let positions = key.columns().iter().map(|column| find_column(schema.fields(), column.name()));
        let mut sampled = positions.collect::<Result<Vec<_>>>()?;
        let partition = sampled[..key.file_columns().len()].to_vec();
        sampled.sort_unstable();
        sampled.resize(sampled.len().max(1), 0);
        let mut partition_names = key.file_columns().iter().map(|column| column.name());
        if let Some(name) = partition_names.find(|name| name.is_empty() || name.starts_with('.')) {
            return Err(Error::invalid(format!(
                "readers would skip the folders of a partition column called `{name}`"
            )));
        }
        let all: Vec<usize> = (0..schema.fields().len()).collect();
        let is_stored = |column: &usize| {
            !partition.contains(column) || table.stored.find(schema.field(*column).name()).is_some()
        };
        let stored: Vec<usize> = all.iter().copied().filter(is_stored).collect();
        if stored.is_empty() {
            return Err(Error::invalid(
                "every column is a partition column, which leaves none for the files",
            ));
        }
        let order = KeySpec::new(Vec::new(), key.sort_columns().to_vec())?;
        let partition_fields = partition.iter().map(|column| Arc::clone(&schema.fields()[*column]));
        let to_record: Fields = partition_fields.filter(|field| table.records_type_of(field)).collect();
        Ok(Self {
            stored_schema: Arc::new(recorded::with_record(schema.project(&stored)?, &to_record)),
            schema,
            key,
            order,
            partition,
            recorded: table.typed_partition_columns.clone(),
            sampled,
            all,
            stored,
        })
    }

    /// One batch in the job's layouts from `batches`, which hold the given `columns` of the input.
    pub(super) fn conform(&self, batches: Vec<RecordBatch>, columns: &[usize]) -> Result<RecordBatch> {
        let schema = Arc::new(self.schema.project(columns)?);
        let conform = |batch: RecordBatch| {
            let arrays = columns.iter().zip(batch.columns()).map(|(column, array)| {
                let field = self.schema.field(*column);
                let array = writer::cast_strictly(array, field.data_type())
                    .map_err(|error| error.at(format_args!("column `{}`", field.name())))?;
                if self.partition.contains(column) { hive::merge_nulls(&array) } else { Ok(array) }
            });
            Ok(RecordBatch::try_new(Arc::clone(&schema), arrays.collect::<Result<_>>()?)?)
        };
        Ok(concat_batches(&schema, &batches.into_iter().map(conform).collect::<Result<Vec<_>>>()?)?)
    }

    /// The partition columns that the files do not store.
    pub(super) fn folder_only_names(&self) -> impl Iterator<Item = &str> {
        let in_folders = self.partition.iter().filter(|column| !self.stored.contains(column));
        in_folders.map(|column| self.schema.field(*column).name().as_str())
    }

    pub(super) fn partition_field(&self, key: &str) -> Option<&Field> {
        let mut fields = self.partition.iter().map(|column| self.schema.field(*column));
        fields.find(|field| is_same_name(field.name(), key))
    }

    /// The `name=value/` that the job gives a row of the input whose partition column `key` has `value`.
    pub(super) fn spell(&self, key: &str, value: &ArrayRef) -> Option<String> {
        let field = self.partition_field(key)?;
        level(field.name(), &fit_key(value, field).ok()?)
    }

    /// The job's `name=value/` for a folder that another writer may have spelled its way, as in
    /// `city=New%20York`. Values are equal where a reader takes them to be: `007` is not `7`.
    pub(super) fn respell(&self, name: &PartitionName) -> Option<String> {
        let field = self.partition_field(&name.key)?;
        let is_decimal = |field: &Field| matches!(field.data_type(), DataType::Decimal128(..));
        let data_type = match field.data_type() {
            // Decimals keep their folders when the column's scale grows.
            DataType::Decimal128(..) if find(&self.recorded, &name.key).is_some_and(is_decimal) => {
                field.data_type().clone()
            }
            DataType::Utf8 | DataType::Binary | DataType::Decimal128(..) => DataType::Utf8,
            _ => name.inferred_type().unwrap_or(DataType::Utf8),
        };
        let value = name.to_array(&data_type).or_else(|_| name.to_array(&DataType::Utf8));
        level(field.name(), &value.ok()?)
    }

    /// The folder of the rows whose partition columns are all null.
    pub(super) fn null_folder(&self) -> String {
        let keys = self.partition.iter().map(|column| hive::escape(self.schema.field(*column).name()));
        keys.map(|key| format!("{key}={}/", hive::NULL_VALUE)).collect()
    }

    /// The job's folder for the partition with `names`, if they are of its partition columns in their order.
    pub(super) fn respell_all(&self, names: &[PartitionName]) -> Option<String> {
        let keys = self.partition.iter().map(|column| self.schema.field(*column).name());
        let has_the_keys = names.len() == self.partition.len()
            && names.iter().zip(keys).all(|(name, key)| is_same_name(&name.key, key));
        names.iter().map(|name| self.respell(name)).collect::<Option<String>>().filter(|_| has_the_keys)
    }

    /// The folder of each of `rows` in a conformed batch of all columns. It is empty or ends in `/`.
    pub(super) fn folders(&self, batch: &RecordBatch, rows: &[usize]) -> Result<Vec<String>> {
        let mut paths = vec![String::new(); rows.len()];
        for &column in &self.partition {
            let name = self.schema.field(column).name();
            hive::append_level(name, batch.column(column), rows, &mut paths)
                .map_err(|error| error.at(format_args!("partition column `{name}`")))?;
        }
        Ok(paths)
    }
}

/// The `name=value/` of the one row of `value`.
fn level(name: &str, value: &ArrayRef) -> Option<String> {
    let mut path = String::new();
    hive::append_level(name, &hive::merge_nulls(value).ok()?, &[0], std::slice::from_mut(&mut path)).ok()?;
    Some(path)
}
