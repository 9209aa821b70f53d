//! From paths, a filter and settings to a table that can be scanned any number of times.

use std::{
    collections::BTreeMap,
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use orcsieve::{
    Error, Result, Scan, ScanOptions, TableOptions,
    arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef},
    storage::{FileSystem, LocalFileSystem},
};
use orcsieve_cloud::{CloudFileSystem, is_url};
use orcsieve_inputs::read_column;
use orcsieve_sql::SqlFilter;
use pyo3::prelude::*;

use crate::{
    cursor::{Cursor, Monitor},
    error::Outcome,
    predicate::Predicate,
    process::PerProcess,
    rows::Rows,
    waiting::{interruptible, stoppable},
};

/// With this much, a scan takes steps as large as it would without a cap.
const MEMORY_BYTES_PER_THREAD: usize = 512 << 20;

/// Options by name, as text.
pub type Settings = BTreeMap<String, String>;

/// The local disk, and the object stores if a path is a URL.
pub fn file_system(paths: &[String], storage_options: &Settings) -> Arc<dyn FileSystem> {
    if paths.iter().any(|path| is_url(path)) {
        Arc::new(CloudFileSystem::from_options(storage_options))
    } else {
        Arc::new(LocalFileSystem::default())
    }
}

pub fn threads_or_cores(threads: Option<usize>) -> usize {
    threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

/// All that it takes to open a table.
pub struct Source {
    paths: Vec<String>,
    storage_options: Settings,
    options: ScanOptions,
    /// The working folder, if a path is relative to it.
    folder: Option<PathBuf>,
    sql: Vec<SqlFilter>,
    lists: Vec<orcsieve::Predicate>,
}

pub struct Opened {
    pub table: orcsieve::Table,
    options: ScanOptions,
    conditions: Vec<orcsieve::Predicate>,
    columns_unknown: bool,
}

impl Source {
    /// In another working folder, the paths could name another table.
    fn check_folder(&self) -> Result<()> {
        match &self.folder {
            Some(folder) if *folder != env::current_dir()? => Err(Error::invalid(
                "the working folder has changed since `scan`; scan again, or give an absolute path",
            )),
            _ => Ok(()),
        }
    }

    pub fn open(&self) -> Result<Opened> {
        self.check_folder()?;
        let mut options = TableOptions::default()
            .with_file_system(file_system(&self.paths, &self.storage_options))
            .with_scan_options(self.options.clone());
        if !self.sql.is_empty() || !self.lists.is_empty() {
            let (sql, lists) = (self.sql.clone(), self.lists.clone());
            options = options.with_partition_filter(move |columns| {
                let partial = sql.iter().map(|filter| filter.to_partial_predicate(columns));
                orcsieve::Predicate::and(lists.iter().cloned().chain(partial))
            });
        }
        let table = orcsieve::Table::open(&self.paths, &options)?;
        let columns_unknown = table.columns_unknown();
        let mut conditions = Vec::new();
        if !columns_unknown {
            conditions.clone_from(&self.lists);
            for filter in &self.sql {
                conditions.push(filter.to_predicate(&table.schema())?);
            }
        }
        Ok(Opened { table, options: self.options.clone(), conditions, columns_unknown })
    }
}

impl Opened {
    /// The settings and the filter, with `also` as one more condition.
    pub fn options(&self, also: Option<orcsieve::Predicate>) -> ScanOptions {
        let conditions: Vec<_> = self.conditions.iter().cloned().chain(also).collect();
        match conditions.is_empty() {
            true => self.options.clone(),
            false => self.options.clone().with_filter(orcsieve::Predicate::and(conditions)),
        }
    }

    fn select(&self, mut options: ScanOptions, selection: &Selection) -> ScanOptions {
        if let Some(columns) = selection.columns.clone().filter(|_| !self.columns_unknown) {
            options = options.with_columns(columns);
        }
        if let Some(columns) = selection.mask_columns.clone().filter(|_| !self.columns_unknown) {
            options = options.with_mask_columns(columns);
        }
        options
    }

    /// The columns of the result. Where there is no file to take types from, they have the type of nulls.
    fn schema(&self, scan: &Scan, selection: &Selection) -> SchemaRef {
        let Some(names) = selection.columns.as_ref().filter(|_| self.columns_unknown) else {
            return scan.schema();
        };
        Arc::new(Schema::new(
            names.iter().map(|name| Field::new(name, DataType::Null, true)).collect::<Fields>(),
        ))
    }
}

struct Selection {
    columns: Option<Vec<String>>,
    mask_columns: Option<Vec<String>>,
}

#[pyclass(frozen, module = "orcsieve._native")]
pub struct Table {
    pub source: Arc<Source>,
    opened: PerProcess<Arc<Opened>>,
}

impl Table {
    /// A forked process opens the table anew, with connections of its own.
    pub fn opened(&self) -> Outcome<Arc<Opened>> {
        self.source.check_folder()?;
        if let Some(opened) = self.opened.get() {
            return Ok(opened.clone());
        }
        let source = self.source.clone();
        interruptible(move || source.open().map(Arc::new))
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(
        paths: Vec<String>,
        storage_options: Settings,
        threads: Option<usize>,
        settings: Settings,
        sql: Vec<String>,
        lists: Vec<PyRef<'_, Predicate>>,
    ) -> Outcome<Self> {
        let lists = lists.iter().map(|list| list.0.clone()).collect();
        interruptible(move || {
            let threads = threads_or_cores(threads);
            let memory_bytes = threads.max(2).saturating_mul(MEMORY_BYTES_PER_THREAD);
            let mut options = ScanOptions::default().with_threads(threads).with_memory_bytes(memory_bytes);
            for (name, value) in &settings {
                options = options.with_setting(name, value)?;
            }
            let sql = sql
                .iter()
                .map(|text| Ok(SqlFilter::parse(text)?.with_column_reader(read_column)))
                .collect::<Result<_>>()?;
            let is_relative = |path: &String| !is_url(path) && Path::new(path).is_relative();
            let folder = paths.iter().any(is_relative).then(env::current_dir).transpose()?;
            let source = Arc::new(Source { paths, storage_options, options, folder, sql, lists });
            Ok(Self { opened: PerProcess::new(Arc::new(source.open()?)), source })
        })
    }

    /// No rows, in the columns of a scan. It checks their names and the lists, and reads nothing.
    fn empty(&self, columns: Option<Vec<String>>, mask_columns: Option<Vec<String>>) -> Outcome<Rows> {
        let (opened, selection) = (self.opened()?, Selection { columns, mask_columns });
        let mut options = opened.select(opened.options.clone(), &selection).with_threads(1);
        if !opened.columns_unknown {
            options = options.with_filter(orcsieve::Predicate::and(self.source.lists.clone()));
        }
        interruptible(move || {
            let scan = Scan::new(
                Arc::new(LocalFileSystem::default()),
                &opened.table.schema(),
                Vec::new(),
                &options,
            )?;
            Ok(Rows { schema: opened.schema(&scan, &selection), batches: Vec::new() })
        })
    }

    /// Starts a scan. `mask` holds the columns of a Python filter, and that filter.
    fn scan(
        &self,
        columns: Option<Vec<String>>,
        mask: Option<(Vec<String>, Py<PyAny>)>,
        also: Option<PyRef<'_, Predicate>>,
        limit: Option<u64>,
    ) -> Outcome<Cursor> {
        let (mask_columns, function) = mask.unzip();
        let (opened, selection) = (self.opened()?, Selection { columns, mask_columns });
        let mut options = opened.select(opened.options(also.map(|also| also.0.clone())), &selection);
        if let Some(limit) = limit {
            options = options.with_limit(limit);
        }
        let (schema, scan) = interruptible(move || {
            let scan = opened.table.scan(&options)?;
            Ok((opened.schema(&scan, &selection), scan))
        })?;
        Ok(Cursor::new(scan, schema, function)?)
    }

    /// The number of rows, the figures, and any warning of the index.
    fn count(&self, limit: Option<u64>) -> Outcome<(u64, Monitor, Option<String>)> {
        let opened = self.opened()?;
        stoppable(move |stop| {
            let mut options = opened.options(None).with_columns([""; 0]).with_stop(stop);
            if let Some(limit) = limit {
                options = options.with_limit(limit);
            }
            let scan = opened.table.scan(&options)?;
            let (monitor, warning) = (Monitor(scan.monitor()), scan.index_use().warning.clone());
            Ok((scan.count_rows()?, monitor, warning))
        })
    }

    fn explain(&self, columns: Option<Vec<String>>, mask_columns: Option<Vec<String>>) -> Outcome<String> {
        let opened = self.opened()?;
        let options = opened.select(opened.options(None), &Selection { columns, mask_columns });
        interruptible(move || Ok(opened.table.scan(&options)?.explain()))
    }

    fn has_files_in(&self, folder: PathBuf) -> Outcome<bool> {
        let Ok(folder) = folder.canonicalize() else { return Ok(false) };
        let opened = self.opened()?;
        let mut paths = opened.table.files().iter().map(|file| Path::new(file.entry().real_path()));
        Ok(paths.any(|path| path.starts_with(&folder)))
    }
}
