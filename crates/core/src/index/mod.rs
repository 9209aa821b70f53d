//! An exact, sorted index from the keys of some columns to the files and row groups that hold them.
//!
//! It lives in the folder `_orcsieve` of a table, whose files stay untouched. A [`Table`](crate::Table) uses it
//! unasked. It only narrows file tasks: the whole filter still runs, and a file that is new or may have changed
//! is scanned.
//!
//! ```
//! # use std::sync::Arc;
//! # use orcsieve::{arrow::array::{ArrayRef, Int64Array, RecordBatch}, write::{Job, Target}};
//! # let days: ArrayRef = Arc::new(Int64Array::from_iter_values((0..900).map(|n| n % 3)));
//! # let callers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..900));
//! # let rows = vec![RecordBatch::try_from_iter([("day", days), ("caller", callers)])?];
//! # let scratch = tempfile::tempdir()?;
//! # Job::tasks(1).with_partition_columns(["day"]).run(&rows, Target::open(scratch.path())?)?;
//! # let folder = scratch.path().display().to_string();
//! use orcsieve::index::{Index, IndexOptions};
//! use orcsieve::storage::LocalFileSystem;
//! use orcsieve::{Comparison, Predicate, ScanOptions, Table, TableOptions};
//!
//! // `folder` holds three files, one for each day.
//! let index = Index::new(Arc::new(LocalFileSystem::default()), &folder);
//! index.update(&IndexOptions::default().with_columns(["caller"]))?;
//!
//! let options = ScanOptions::default().with_filter(Predicate::compare("caller", Comparison::Equal, 500));
//! let scan = Table::open([folder], &TableOptions::default())?.scan(&options)?;
//! assert_eq!(scan.index_use().files_pruned, 2);
//! assert_eq!(scan.collect::<Result<Vec<_>, _>>()?[0].num_rows(), 1);
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod build;
mod catalog;
mod columns;
mod format;
mod names;
mod nearby;
mod options;
mod report;
mod search;
mod tidy;
mod update;

use std::{fmt, sync::Arc};

use arrow::datatypes::Schema;
pub(crate) use format::CoveredFile;
pub(crate) use names::FOLDER;
pub(crate) use nearby::Indexes;
pub use options::{IndexOptions, Monitor};
pub use report::{ColumnStatus, Report, SkippedFile, Status};

use self::{catalog::Catalog, update::Update};
pub use crate::scan::IndexUse;
use crate::{
    Error, FileTask, Listing, Result, ScanOptions, TableOptions,
    storage::{Entry, FileSystem},
};

/// The index of the table in one folder, whether or not it exists yet. Any number of processes may use and update
/// it at once, and any of them may be killed.
#[derive(Clone)]
pub struct Index {
    file_system: Arc<dyn FileSystem>,
    path: String,
}

/// The files that the index of one column does not cover.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pending {
    /// The column's name.
    pub column: String,
    /// In the table's order.
    pub files: Vec<Entry>,
}

impl Index {
    /// `path` is the table's folder. Nothing is read yet.
    pub fn new(file_system: Arc<dyn FileSystem>, path: impl Into<String>) -> Self {
        Self { file_system, path: path.into() }
    }

    /// Reads the files that are new or have changed, takes out the keys of those that are gone, builds damaged
    /// parts again and merges segments.
    ///
    /// A file that cannot be read is [skipped](Report::skipped). These are errors: a new column that no file has
    /// or whose type cannot be indexed, no column at all, and a segment of a later format.
    pub fn update(&self, options: &IndexOptions) -> Result<Report> {
        Update::new(self, options)?.run()
    }

    /// Whether the table has an index.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.catalog()?.columns().next().is_some())
    }

    /// The names of the indexed columns. It costs one listing, so a planner can ask before it looks at any file.
    pub fn columns(&self) -> Result<Vec<String>> {
        let catalog = Catalog::list(self.file_system.clone(), &self.path)?;
        Ok(catalog.columns().map(|column| column.name.clone()).collect())
    }

    /// The indexed columns, what each covers and its size.
    pub fn status(&self) -> Result<Status> {
        let (catalog, listing) = self.look()?;
        Ok(Status::of(&catalog, &update::entries(&listing).cloned().collect::<Vec<_>>()))
    }

    /// Deletes the index of `columns`, or with none all of it. A column that is not indexed is an error.
    pub fn remove(&self, columns: &[String]) -> Result<()> {
        let catalog = self.catalog()?;
        let indexed = |name| {
            let unknown = || Error::invalid(format!("the column `{name}` is not indexed")).at(&self.path);
            catalog.column(name).ok_or_else(unknown)
        };
        let removed: Vec<_> = match columns {
            [] => catalog.columns().collect(),
            _ => columns.iter().map(String::as_str).map(indexed).collect::<Result<_>>()?,
        };
        for file in removed.iter().flat_map(|column| &column.entries).chain(&catalog.unfinished) {
            self.file_system.delete(file.path())?;
        }
        if self.file_system.list(&catalog.folder())?.is_some_and(|left| left.is_empty()) {
            self.file_system.delete(&catalog.folder())?;
        }
        Ok(())
    }

    /// For a planner that lists files itself: leaves in each task only the row groups that can match the filter of
    /// `options`. Drop the tasks that then [are empty](FileTask::is_empty).
    ///
    /// A task is narrowed only if its path starts with the table's, and its file has the [tag](Entry::with_tag) or
    /// [time](Entry::with_change_time) that was indexed. Only a filter that does not fit `schema` is an error.
    pub fn narrow(&self, schema: &Schema, tasks: &mut [FileTask], options: &ScanOptions) -> Result<IndexUse> {
        let indexes = Indexes::of_folders(&self.file_system, [self.path.clone()]);
        crate::scan::narrow_tasks(schema, tasks, options, &|filter, tasks| indexes.narrow(filter, tasks))
    }

    /// The first of three steps that spread an [`update`](Self::update) over a cluster: the files to
    /// [`add`](Self::add) for each column. Afterwards [`tidy`](Self::tidy) each column.
    pub fn pending(&self, options: &IndexOptions) -> Result<Vec<Pending>> {
        Ok(Update::new(self, options)?.pending()?.1)
    }

    /// Indexes `column` of the files at `paths`, as they are now. One that is gone is passed over. Until the column
    /// is [tidied](Self::tidy), the new segments may be private to their owner.
    pub fn add(&self, column: &str, paths: &[String], options: &IndexOptions) -> Result<Report> {
        let Update { mut report, .. } = Update::new(self, options)?;
        names::check_column(column)?;
        let find = |path: &String| self.file_system.file(path);
        let files = crate::storage::concurrent::map(self.file_system.concurrency(), paths, find)?;
        let files: Vec<_> = files.iter().flatten().collect();
        options.monitor.expect(files.iter().map(|file| file.size_bytes()).sum());
        build::add(&self.catalog()?, column, &files, options, &mut report)?;
        Ok(report)
    }

    /// Takes the keys of files that are gone out of the index of `column`, and merges its segments.
    pub fn tidy(&self, column: &str, options: &IndexOptions) -> Result<Report> {
        let mut update = Update::new(self, options)?;
        update.tidy(Some(column))?;
        Ok(update.report)
    }

    /// Deletes each segment that may hold keys of a file which is gone or has changed. It is the last resort where
    /// an update fails: it lists nothing, and writes nothing.
    pub(crate) fn delete_outdated(&self) -> Result<()> {
        let catalog = self.catalog()?;
        let is_current = |file: &CoveredFile| {
            let now = self.file_system.file(&catalog.full_path(file));
            now.is_ok_and(|now| now.is_some_and(|now| file.stamp.matches(&now)))
        };
        let mut doubtful: Vec<_> = catalog.unfinished.iter().collect();
        for segments in catalog.columns().map(|column| catalog.segments(column)) {
            doubtful.extend(segments.unreadable.iter().map(|(entry, _)| entry));
            let outdated = segments.whole.iter().filter(|segment| !segment.files.iter().all(is_current));
            doubtful.extend(outdated.map(|segment| &segment.entry));
        }
        doubtful.iter().try_for_each(|file| self.file_system.delete(file.path()))
    }

    fn catalog(&self) -> Result<Catalog> {
        if self.file_system.file(&self.path)?.is_some() {
            return Err(
                Error::invalid("an index belongs to a table's folder, and this is a file").at(&self.path)
            );
        }
        Catalog::list(self.file_system.clone(), &self.path)
    }

    /// The segments and then the files. In that order, a file that a segment has and the listing lacks is gone, and
    /// not newer than the listing.
    fn look(&self) -> Result<(Catalog, Listing)> {
        let catalog = self.catalog()?;
        let listing =
            Listing::open([&self.path], &TableOptions::default().with_file_system(self.file_system.clone()))?;
        let is_the_folder =
            |folder: &Entry| folder.path().trim_end_matches('/') == self.path.trim_end_matches('/');
        if !listing.folders().first().is_some_and(is_the_folder) {
            return Err(
                Error::invalid("an index belongs to one folder, which no pattern can name").at(&self.path)
            );
        }
        Ok((catalog, listing))
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Index").field(&self.path).finish()
    }
}
