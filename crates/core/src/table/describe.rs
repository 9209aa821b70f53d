//! What a table is made of, from its listing and its files' tails.

use std::{collections::BTreeMap, sync::Mutex};

use arrow::datatypes::FieldRef;
use serde_json::{Value, json};

use super::{Table, TableFile, advice, hive};
use crate::{
    ColumnValues, Error, OrcFile, Result, SqlType, TableWarning,
    orc::{column_values::ValueTally, reader::Slot},
    scan::{Mapping, TopColumn},
    schema::{top_columns, type_text},
    storage::concurrent::{self, lock},
};

/// A table's partitions, files and columns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableDescription {
    /// The rows of all the files.
    pub rows: u64,
    /// The size of all the files.
    pub size_bytes: u64,
    /// In the order of their names. A table without partitions has one, whose name is empty.
    pub partitions: Vec<PartitionDescription>,
    /// In the order of the table's schema.
    pub columns: Vec<TableColumnDescription>,
    /// What makes the table slower or harder to use than it need be.
    pub warnings: Vec<TableWarning>,
}

/// The files that have the same `key=value` folders.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PartitionDescription {
    /// Such as `year=2024/month=1`.
    pub name: String,
    /// The rows of its files.
    pub rows: u64,
    /// The size of its files.
    pub size_bytes: u64,
    /// In the table's order.
    pub files: Vec<FileSize>,
}

/// One file of a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileSize {
    /// Its path or URL.
    pub path: String,
    /// Its rows.
    pub rows: u64,
    /// Its length.
    pub size_bytes: u64,
}

/// One column of a table, over all its files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableColumnDescription {
    /// Its name.
    pub name: String,
    /// The table's type for it, in ORC's notation.
    pub type_name: String,
    /// Whether the names of folders give it.
    pub is_partition: bool,
    /// Its nulls and bounds.
    pub values: ColumnValues,
    /// How many files lack it.
    pub missing_files: u64,
    /// Each type that files store it with, and in how many files.
    pub stored_types: BTreeMap<String, u64>,
}

struct ColumnTally {
    values: ValueTally,
    missing_files: u64,
    stored_types: BTreeMap<String, u64>,
}

impl ColumnTally {
    fn new(field: &FieldRef) -> Self {
        Self { values: ValueTally::new(field), missing_files: 0, stored_types: BTreeMap::new() }
    }

    fn add(&mut self, file: &OrcFile, ids: &[(&str, usize)], column: TopColumn) {
        match column {
            TopColumn::Constant(value) => self.values.add_constant(value, file.rows()),
            TopColumn::Stored(at) => {
                let (_, id) = ids[at];
                self.values.add_stored(file, id, file.stored_schema.field(at).data_type());
                *self.stored_types.entry(type_text(&file.tail, id)).or_default() += 1;
            }
            TopColumn::Missing => {
                self.values.add_nulls(Some(file.rows()));
                self.missing_files += u64::from(file.rows() > 0);
            }
        }
    }
}

impl Table {
    /// Reads every file's tail, and no rows.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::{arrow::array::{ArrayRef, RecordBatch, StringArray}, write::{Job, Target}};
    /// # let regions: ArrayRef = Arc::new(StringArray::from(vec!["north", "north", "south"]));
    /// # let addresses: ArrayRef = Arc::new(StringArray::from(vec![Some("97.134.0.1"), Some("10.0.0.1"), None]));
    /// # let rows = vec![RecordBatch::try_from_iter([("region", regions), ("ip", addresses)])?];
    /// # let scratch = tempfile::tempdir()?;
    /// # Job::default().with_partition_columns(["region"]).run(&rows, Target::open(scratch.path())?)?;
    /// # let folder = scratch.path().display().to_string();
    /// let table = orcsieve::Table::open([folder], &orcsieve::TableOptions::default())?.describe()?;
    /// assert_eq!((table.partitions[0].name.as_str(), table.partitions[0].rows), ("region=north", 2));
    /// assert_eq!(table.columns[0].values.nulls, Some(1));
    /// assert_eq!(table.columns[0].values.bounds_as_text().unwrap(), ["10.0.0.1", "97.134.0.1"]);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn describe(&self) -> Result<TableDescription> {
        let schema = self.schema();
        let tallies = Mutex::new(Vec::from_iter(schema.fields().iter().map(ColumnTally::new)));
        let file_rows = concurrent::map(self.shared.options.concurrency(), &self.files, |listed| {
            let (file, columns) = self.find_columns_in(listed)?;
            let ids = top_columns(&file.tail);
            for (tally, column) in lock(&tallies).iter_mut().zip(columns) {
                tally.add(&file, &ids, column);
            }
            Ok(file.rows())
        })?;
        let tallies = std::mem::take(&mut *lock(&tallies));
        let describe =
            |(position, (field, tally)): (usize, (&FieldRef, ColumnTally))| TableColumnDescription {
                name: field.name().clone(),
                type_name: SqlType::of_field(field),
                is_partition: position >= self.shared.stored_columns,
                values: tally.values.finish(),
                missing_files: tally.missing_files,
                stored_types: tally.stored_types,
            };
        let columns: Vec<_> = schema.fields().iter().zip(tallies).enumerate().map(describe).collect();
        let partitions = self.partitions(&file_rows);
        Ok(TableDescription {
            rows: file_rows.iter().copied().fold(0, u64::saturating_add),
            size_bytes: self.files.iter().map(TableFile::size_bytes).sum(),
            warnings: advice::warnings(&partitions, &columns),
            partitions,
            columns,
        })
    }

    /// Whether it has no rows, and neither a file nor a schema gives columns, so that no name can be checked.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn columns_unknown(&self) -> bool {
        self.opened_with().schema.is_none()
            && self.schema().fields().len() == self.partition_columns().len()
            && self.listing.pruned_files().is_empty()
            && self.files.iter().all(|file| file.rows().is_ok_and(|rows| rows == 0))
    }

    /// Fails if the schema that the table was opened with names a column that none of its files has, pruned
    /// ones included. It reads tails until all are found.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn refuse_absent_columns(&self) -> Result<()> {
        let mut absent = Vec::from_iter(0..self.shared.stored_columns);
        if self.opened_with().schema.is_none() || self.files.is_empty() {
            return Ok(());
        }
        for listed in &self.files {
            let (_, columns) = self.find_columns_in(listed)?;
            absent.retain(|&position| matches!(columns[position], TopColumn::Missing));
            if absent.is_empty() {
                return Ok(());
            }
        }
        if self.folders_pruned() > 0 {
            let unfiltered = super::TableOptions { partition_filter: None, ..self.shared.options.clone() };
            return Self::open(self.listing.paths(), &unfiltered)?.refuse_absent_columns();
        }
        let name = self.shared.schema.field(absent[0]).name();
        let unknown = crate::names::unknown(self.files[0].open()?.stored_schema.fields(), name);
        Err(Error::invalid(format!("no input file has this: {unknown}")))
    }

    /// Opens a file, and finds each of the table's columns in it.
    fn find_columns_in(&self, listed: &TableFile) -> Result<(OrcFile, Vec<TopColumn>)> {
        let (file, schema) = (listed.open()?, self.schema());
        let find_all = || {
            let mapping =
                Mapping::new(&schema, self.opened_with(), &listed.task()?, file.stored_schema.fields())?;
            let find = |(position, field): (usize, &FieldRef)| {
                mapping.find(&Slot { position, path: vec![field.clone()], field: field.clone() })
            };
            schema.fields().iter().enumerate().map(find).collect::<Result<_>>()
        };
        let columns = find_all().map_err(|error| error.in_file(listed.path()))?;
        Ok((file, columns))
    }

    fn partitions(&self, file_rows: &[u64]) -> Vec<PartitionDescription> {
        let mut partitions = BTreeMap::<String, PartitionDescription>::new();
        for (listed, &rows) in self.listing.files().iter().zip(file_rows) {
            let names = listed.partition_names().iter();
            let names = names
                .map(|name| format!("{}={}", name.key, name.value.as_deref().unwrap_or(hive::NULL_VALUE)));
            let partition = partitions.entry(Vec::from_iter(names).join("/")).or_default();
            let size_bytes = listed.entry().size_bytes();
            partition.rows = partition.rows.saturating_add(rows);
            partition.size_bytes += size_bytes;
            partition.files.push(FileSize { path: listed.path().to_owned(), rows, size_bytes });
        }
        partitions.into_iter().map(|(name, partition)| PartitionDescription { name, ..partition }).collect()
    }
}

impl TableDescription {
    /// The files of all the partitions.
    pub fn files(&self) -> impl Iterator<Item = &FileSize> {
        self.partitions.iter().flat_map(|partition| &partition.files)
    }

    /// As `orcsieve inspect --json` prints it.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn to_json(&self) -> Value {
        let files = self.partitions.iter().flat_map(|partition| {
            partition.files.iter().map(|file| {
                json!({"path": file.path, "partition": partition.name, "rows": file.rows, "bytes": file.size_bytes})
            })
        });
        let partitions =
            self.partitions.iter().filter(|_| self.columns.iter().any(|column| column.is_partition));
        let partitions = partitions.map(|partition| {
            let PartitionDescription { name, rows, size_bytes, files } = partition;
            json!({"name": name, "files": files.len(), "rows": rows, "bytes": size_bytes})
        });
        let columns = self.columns.iter().map(|column| {
            column.values.add_to_json(json!({
                "name": column.name,
                "type": column.type_name,
                "partition": column.is_partition,
                "missing_files": column.missing_files,
                "stored_types": column.stored_types,
            }))
        });
        let warnings =
            self.warnings.iter().map(|warning| json!({"kind": warning.kind, "message": warning.message}));
        json!({
            "rows": self.rows,
            "bytes": self.size_bytes,
            "columns": columns.collect::<Value>(),
            "partitions": partitions.collect::<Value>(),
            "files": files.collect::<Value>(),
            "warnings": warnings.collect::<Value>(),
        })
    }
}
