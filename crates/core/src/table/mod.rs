//! Tables: many files in folders, read as one.

mod advice;
mod commits;
mod describe;
mod file;
mod glob;
pub(crate) mod hive;
mod lister;
mod listing;
pub(crate) mod logs;
mod lookout;
pub(crate) mod merge;
mod partitions;
pub(crate) mod recorded;
mod roots;
mod surroundings;
mod survey;
mod tails;
#[cfg(test)]
mod tests;
mod walk;

use std::{fmt, sync::Arc};

pub use advice::TableWarning;
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
pub use describe::{FileSize, PartitionDescription, TableColumnDescription, TableDescription};
pub use file::TableFile;
pub use listing::{ListedFile, Listing};

use self::{file::Shared, listing::Scope, tails::Tails};
use crate::{
    FileTask, Predicate, Result, Scan, ScanOptions,
    index::{IndexUse, Indexes},
    scan::narrow_tasks,
    storage::{Entry, FileSystem, LocalFileSystem},
};

type PartitionFilter = dyn Fn(&Schema) -> Predicate + Send + Sync;

/// How to find a table's files and its columns.
#[derive(Clone)]
pub struct TableOptions {
    file_system: Arc<dyn FileSystem>,
    scan: ScanOptions,
    partition_filter: Option<Arc<PartitionFilter>>,
    tail_cache_bytes: usize,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self {
            file_system: Arc::new(LocalFileSystem),
            scan: ScanOptions::default(),
            partition_filter: None,
            tail_cache_bytes: 128 << 20,
        }
    }
}

impl TableOptions {
    /// Where the paths are looked up; by default on the local disk.
    #[must_use]
    pub fn with_file_system(self, file_system: Arc<dyn FileSystem>) -> Self {
        Self { file_system, ..self }
    }

    /// Takes the settings that decide the table's columns: a given schema, the timestamp unit, the
    /// time zone, case sensitivity and whether to use the index. They then hold for every scan of the table. Tails are read
    /// with these options' threads.
    #[must_use]
    pub fn with_scan_options(self, scan: ScanOptions) -> Self {
        Self { scan, ..self }
    }

    /// Leaves out the files of partition folders in which the predicate cannot be true. `plan` gets
    /// the partition columns, and may be called again as more are found. Tests of other columns rule
    /// nothing out. The rows of the remaining files are not filtered: give the scan the filter too.
    ///
    /// The filter never changes the table's columns or their types. So those folders go unlisted,
    /// and their files unopened, only under a given schema.
    #[must_use]
    pub fn with_partition_filter(self, plan: impl Fn(&Schema) -> Predicate + Send + Sync + 'static) -> Self {
        Self { partition_filter: Some(Arc::new(plan)), ..self }
    }

    fn concurrency(&self) -> usize {
        self.file_system.concurrency().max(self.scan.threads)
    }
}

impl fmt::Debug for TableOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableOptions").field("scan", &self.scan).finish_non_exhaustive()
    }
}

/// The ORC files under some paths, with one schema. It holds no file open.
///
/// ```
/// # use std::sync::Arc;
/// # use orcsieve::{arrow::array::{ArrayRef, RecordBatch, StringArray}, write::{Job, Target}};
/// # let regions: ArrayRef = Arc::new(StringArray::from(vec!["north", "north", "south"]));
/// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1", "97.134.0.2"]));
/// # let rows = vec![RecordBatch::try_from_iter([("region", regions), ("ip", addresses)])?];
/// # let scratch = tempfile::tempdir()?;
/// # Job::tasks(1).with_partition_columns(["region"]).run(&rows, Target::open(scratch.path())?)?;
/// # let folder = scratch.path().display().to_string();
/// use orcsieve::{Comparison, Predicate, ScanOptions, Table, TableOptions};
///
/// // `folder` holds `region=north/` and `region=south/`.
/// let filter = Predicate::and([
///     Predicate::compare("region", Comparison::Equal, "north"),
///     Predicate::like("ip", "97.134.%"),
/// ]);
/// let options = ScanOptions::default().with_filter(filter.clone());
/// let table = Table::open([folder], &TableOptions::default().with_partition_filter(move |_| filter.clone()))?;
/// assert_eq!(table.folders_pruned(), 1);
///
/// let batches = table.scan(&options)?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(batches[0].num_rows(), 1);
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone)]
pub struct Table {
    shared: Arc<Shared>,
    listing: Arc<Listing>,
    files: Vec<TableFile>,
    pruned_reads: Reads,
}

/// What the tails of the pruned files cost.
#[derive(Clone, Copy, Default)]
struct Reads {
    tails: u64,
    requests: u64,
    bytes: u64,
}

impl Table {
    /// Finds the files under `paths`, each a file, a folder or a glob, and unless a schema is given
    /// reads their tails and merges their columns.
    ///
    /// Hive's `key=value` folders become columns. Hidden and empty files are skipped, and a file that
    /// several paths or links reach counts once. These are errors: a path that finds nothing, a file
    /// that is not ORC, columns that cannot be merged, an ACID table, a table whose log says which files
    /// count, and one that a commit has half changed.
    pub fn open(paths: impl IntoIterator<Item = impl Into<String>>, options: &TableOptions) -> Result<Self> {
        Self::open_scope(Scope::whole(paths), options)
    }

    /// Opens only `part`, a file or folder inside `folder`, with the partition values that it has there.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn open_part(folder: &str, part: &str, options: &TableOptions) -> Result<Self> {
        Self::open_scope(Scope::part(folder, part), options)
    }

    fn open_scope(scope: Scope, options: &TableOptions) -> Result<Self> {
        let (tree, mut partitions, (tails, indexes)) = scope.find(options, |tree, partitions, meter| {
            let files = tree.files.iter().map(|found| &found.entry);
            let indexes = Indexes::around(&options.file_system, files, &tree.folders, &tree.skipped);
            let tails = match &options.scan.schema {
                Some(given) => Tails::unread(given, partitions)?,
                None => Tails::read(&tree.files, partitions, &indexes, options, meter)?,
            };
            Ok((tails, indexes))
        })?;
        partitions.take_recorded_types(&tails.records)?;
        let stored_columns = tails.columns.len();
        let stored = options.scan.retimed(&Schema::new(tails.columns));
        let schema = Arc::new(Schema::new([&stored.fields()[..], &partitions.fields()].concat()));
        let shared = Arc::new(Shared { options: options.clone(), schema, stored_columns, indexes });

        let (mut surveys, mut pruned_reads) = (Vec::new(), Reads::default());
        for (file, survey) in tree.files.iter().zip(tails.surveys) {
            if !partitions.is_ruled_out(file.partition) {
                surveys.push(survey);
            } else {
                pruned_reads.tails += u64::from(survey.requests > 0);
                pruned_reads.requests += survey.requests;
                pruned_reads.bytes += survey.bytes_read;
            }
        }
        let listing = Arc::new(Listing::new(scope, tree, &partitions, options));
        let mut surveys = surveys.into_iter();
        let file = |listed: &ListedFile| {
            TableFile::new(shared.clone(), listed.entry().clone(), listed.values.clone(), surveys.next())
        };
        let files = listing.files().iter().map(file).collect();
        Ok(Self { shared, listing, files, pruned_reads })
    }

    /// How the files were found. Its files are the table's, in the same order.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// The settings that decided the table's columns.
    pub(crate) fn opened_with(&self) -> &ScanOptions {
        &self.shared.options.scan
    }

    /// The files' columns and then the partition columns.
    pub fn schema(&self) -> SchemaRef {
        self.shared.schema.clone()
    }

    /// The last columns of the schema, which come from the names of folders.
    pub fn partition_columns(&self) -> &[FieldRef] {
        &self.shared.schema.fields()[self.shared.stored_columns..]
    }

    /// In the order of the paths, and by name under each.
    pub fn files(&self) -> &[TableFile] {
        &self.files
    }

    /// A task for each file, in their order, for a [`Scan::new`] with the table's schema.
    pub fn tasks(&self) -> Result<Vec<FileTask>> {
        self.files.iter().map(TableFile::task).collect()
    }

    /// The tasks of the files that the table's [index](crate::index) does not rule out for the filter of `options`,
    /// each with only the row groups that can match. Without an index they are all the [`tasks`](Self::tasks).
    pub fn matching_tasks(&self, options: &ScanOptions) -> Result<(Vec<FileTask>, IndexUse)> {
        let (mut tasks, used) = self.narrowed_tasks(options)?;
        tasks.retain(|task| !task.is_empty());
        Ok((tasks, used))
    }

    /// As [`matching_tasks`](Self::matching_tasks), but with a task for each file.
    pub(crate) fn narrowed_tasks(&self, options: &ScanOptions) -> Result<(Vec<FileTask>, IndexUse)> {
        let (mut tasks, options) = (self.tasks()?, self.shared.with_fixed_settings(options));
        let Shared { schema, indexes, .. } = &*self.shared;
        let used =
            narrow_tasks(schema, &mut tasks, &options, &|filter, tasks| indexes.narrow(filter, tasks))?;
        Ok((tasks, used))
    }

    /// How many folders the partition filter left out.
    pub fn folders_pruned(&self) -> u64 {
        self.listing.folders_pruned()
    }

    /// How many of the files that it left out were opened all the same, for their columns.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn pruned_tails_read(&self) -> u64 {
        self.pruned_reads.tails
    }

    /// Scans the files in their order, after asking the index. The figures include what opening the table read.
    pub fn scan(&self, options: &ScanOptions) -> Result<Scan> {
        let scan = self.shared.scan(
            &self.files,
            self.tasks()?,
            &self.shared.with_fixed_settings(options),
            &|filter, tasks| self.shared.indexes.narrow(filter, tasks),
        )?;
        scan.count_reads(self.pruned_reads.requests, self.pruned_reads.bytes);
        Ok(scan)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = f.debug_struct("Table");
        table.field("schema", &self.shared.schema).field("files", &self.files.len()).finish_non_exhaustive()
    }
}
