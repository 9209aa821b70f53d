//! The part that each input column plays in a job.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::RecordBatch,
    compute::concat_batches,
    datatypes::{DataType, Field, FieldRef, Schema, SchemaRef},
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
    schema: SchemaRef,
    pub key: KeySpec,
    /// The sort columns alone.
    pub order: KeySpec,
    partition: Vec<usize>,
    /// What the sample needs; any one column if there is no key, for the count of rows.
    pub sampled: Vec<usize>,
    pub all: Vec<usize>,
    /// What goes in the files.
    pub stored: Vec<usize>,
    pub stored_schema: SchemaRef,
}

impl Columns {
    pub(super) fn new(input: &Schema, partition_by: &[String], sort_by: &[String]) -> Result<Self> {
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
        if let Some(name) =
            key.file_columns().iter().map(|own| own.name()).find(|own| own.is_empty() || own.starts_with('.'))
        {
            return Err(Error::invalid(format!(
                "readers would skip the folders of a partition column called `{name}`"
            )));
        }
        let all: Vec<usize> = (0..schema.fields().len()).collect();
        let stored: Vec<usize> = all.iter().copied().filter(|column| !partition.contains(column)).collect();
        if stored.is_empty() {
            return Err(Error::invalid(
                "every column is a partition column, which leaves none for the files",
            ));
        }
        let order = KeySpec::new(Vec::new(), key.sort_columns().to_vec())?;
        Ok(Self {
            stored_schema: Arc::new(recorded::with_record(
                schema.project(&stored)?,
                schema.project(&partition)?.fields(),
            )),
            schema,
            key,
            order,
            partition,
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

    /// The job's own `name=value/` for a folder at `depth` that another writer may have spelled its
    /// way, as in `city=New%20York`. Values are equal where a reader takes them to be: `007` is not `7`.
    pub(super) fn respell(&self, depth: usize, folder: &str) -> Option<String> {
        let (name, field) = (PartitionName::parse(folder)?, self.schema.field(*self.partition.get(depth)?));
        let keeps_digits =
            matches!(field.data_type(), DataType::Utf8 | DataType::Binary | DataType::Decimal128(..));
        let data_type = name.inferred_type().filter(|_| !keeps_digits);
        let value = hive::merge_nulls(&name.to_array(&data_type.unwrap_or(DataType::Utf8)).ok()?).ok()?;
        let mut path = String::new();
        hive::append_level(&name.key, &value, &[0], std::slice::from_mut(&mut path)).ok()?;
        Some(path)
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
