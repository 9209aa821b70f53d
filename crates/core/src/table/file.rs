//! One file of a table, which is open only while it is read.

use std::{fmt, slice, sync::Arc};

use arrow::{array::RecordBatch, datatypes::SchemaRef};

use super::{
    Entry, TableOptions,
    partitions::{self, Values},
    survey::Survey,
};
use crate::{
    FileTask, OrcFile, Result, Scan, ScanOptions, TimestampUnit,
    index::{IndexUse, Indexes},
    orc::compression::Pool,
    scan::Narrow,
    storage::{Meter, Storage},
};

/// What a table's files have in common.
pub(super) struct Shared {
    pub options: TableOptions,
    pub schema: SchemaRef,
    /// How many columns of the schema come before the partition columns.
    pub stored_columns: usize,
    pub indexes: Indexes,
}

impl Shared {
    /// `options` with the settings that the table was opened with.
    pub fn with_fixed_settings(&self, options: &ScanOptions) -> ScanOptions {
        let fixed = &self.options.scan;
        ScanOptions {
            schema: fixed.schema.clone(),
            schema_match: fixed.schema_match,
            case_sensitive: fixed.case_sensitive,
            timestamp_unit: fixed.timestamp_unit,
            time_zone: fixed.time_zone.clone(),
            uses_index: fixed.uses_index && options.uses_index,
            ..options.clone()
        }
    }

    /// There is a task for each of `files`.
    pub fn scan(
        &self,
        files: &[TableFile],
        tasks: Vec<FileTask>,
        options: &ScanOptions,
        narrow: Narrow,
    ) -> Result<Scan> {
        let (with_tails, pool) = (files.to_vec(), Pool::new(Meter::new(None)));
        let open =
            Arc::new(move |number: usize, _: &FileTask, meter| with_tails[number].open_with(meter, &pool));
        let scan = Scan::narrowed(self.schema.clone(), tasks, open, options, narrow)?;
        for survey in files.iter().filter_map(|file| file.0.survey.as_ref()) {
            scan.count_reads(survey.requests, survey.bytes_read);
        }
        Ok(scan)
    }
}

/// One file of a [`Table`](super::Table). Clones are cheap.
#[derive(Clone)]
pub struct TableFile(Arc<Details>);

struct Details {
    shared: Arc<Shared>,
    entry: Entry,
    values: Values,
    survey: Option<Survey>,
}

impl TableFile {
    pub(super) fn new(shared: Arc<Shared>, entry: Entry, values: Values, survey: Option<Survey>) -> Self {
        Self(Arc::new(Details { shared, entry, values, survey }))
    }

    /// The path or URL.
    pub fn path(&self) -> &str {
        self.0.entry.path()
    }

    /// The length of the file.
    pub fn size_bytes(&self) -> u64 {
        self.0.entry.size_bytes()
    }

    /// The file as its [`FileSystem`] listed it.
    pub fn entry(&self) -> &Entry {
        &self.0.entry
    }

    /// One row with the partition columns that the folders on its path give a value.
    pub fn partition_values(&self) -> Result<RecordBatch> {
        let Shared { schema, stored_columns, .. } = &*self.0.shared;
        partitions::row(&schema.fields()[*stored_columns..], &self.0.values)
    }

    /// The rows in the file. In a table with a given schema, each call reads the file's tail.
    pub fn rows(&self) -> Result<u64> {
        match self.0.survey.as_ref().and_then(|survey| survey.rows) {
            Some(rows) => Ok(rows),
            None => Ok(self.open()?.rows()),
        }
    }

    /// The whole file with its partition values, for a [`Scan::new`] with the table's schema.
    pub fn task(&self) -> Result<FileTask> {
        let task = FileTask::new(self.0.entry.clone());
        task.with_schema_match(self.0.shared.options.scan.schema_match)
            .with_constants(self.partition_values()?)
    }

    /// Scans this file alone, with the table's schema and without its index. The figures include what opening the table
    /// read of this file. A scan of the table adds those of all its files, and the tails of pruned ones.
    pub fn scan(&self, options: &ScanOptions) -> Result<Scan> {
        self.scan_task(self.task()?, options)
    }

    /// Scans `task`, which is this file's and may have been narrowed.
    pub(crate) fn scan_task(&self, task: FileTask, options: &ScanOptions) -> Result<Scan> {
        self.scan_alone(task, &self.0.shared.with_fixed_settings(options))
    }

    /// As [`scan_task`](Self::scan_task) for a rewrite, but a time that its unit would round is an error.
    pub(crate) fn scan_without_rounding(&self, task: FileTask, options: &ScanOptions) -> Result<Scan> {
        // The schema has the units already, so this only says that times may not be rounded to them.
        self.scan_alone(
            task,
            &self.0.shared.with_fixed_settings(options).with_timestamp_unit(TimestampUnit::Auto),
        )
    }

    /// Asking the index would take as long for each file as for all.
    fn scan_alone(&self, task: FileTask, options: &ScanOptions) -> Result<Scan> {
        self.0.shared.scan(slice::from_ref(self), vec![task], options, &|_, _| IndexUse::default())
    }

    pub(crate) fn open(&self) -> Result<OrcFile> {
        self.open_with(Meter::new(None), &Pool::new(Meter::new(None)))
    }

    fn open_with(&self, meter: Arc<Meter>, pool: &Pool) -> Result<OrcFile> {
        let source = self.0.shared.options.file_system.open(&self.0.entry)?;
        let end = self.0.survey.as_ref().map(|survey| survey.end.clone()).unwrap_or_default();
        OrcFile::open_on(Storage { end, ..Storage::new(source, meter) }, pool)
    }
}

impl fmt::Debug for TableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableFile").field(&self.path()).finish()
    }
}
