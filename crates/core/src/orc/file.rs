//! An open ORC file.

use std::{
    fmt,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use arrow::datatypes::SchemaRef;

use crate::{
    Error, FileTask, Result, Scan, ScanOptions,
    orc::{
        compression::Pool,
        format::{Stripe, Tail},
    },
    schema::file_schema,
    storage::{Entry, LocalFile, Meter, Source, Storage},
};

/// The columns of Hive's transactional files, whose rows other files may delete.
const ACID_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// An ORC file whose tail has been read. Clones share the tail, so keeping one is a cache across
/// scans and splits.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::{OrcFile, OrcWriter, Predicate, ScanOptions, WriterOptions};
/// use orcsieve::arrow::array::{ArrayRef, RecordBatch, StringArray};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flows.orc");
/// let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1"]));
/// let rows = RecordBatch::try_from_iter([("ip", addresses)])?;
/// let mut writer = OrcWriter::new(std::fs::File::create(&path)?, rows.schema(), &WriterOptions::default())?;
/// writer.write(&rows)?;
/// writer.finish()?;
///
/// let options = ScanOptions::default().with_filter(Predicate::like("ip", "97.134.%"));
/// let batches = OrcFile::open_path(&path)?.scan(&options)?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(batches[0].columns(), rows.slice(0, 1).columns());
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone)]
pub struct OrcFile {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) tail: Arc<Tail>,
    pub(crate) stored_schema: SchemaRef,
    tail_reads: Arc<Meter>,
}

impl OrcFile {
    /// Reads the tail. A file of zero bytes has no columns and no rows.
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        Self::open_on(Storage::new(source, Meter::new(None)), &Pool::new(Meter::new(None)))
    }

    /// Reads what `storage` does not hold of the tail. Its meter must be the file's own.
    /// Files that share a `pool` are spared a compression block and a decoder each.
    pub(crate) fn open_on(storage: Storage, pool: &Pool) -> Result<Self> {
        let tail = Tail::read(&storage, pool).map_err(|e| e.in_file(storage.source.name()))?;
        let stored_schema = Arc::new(file_schema(&tail));
        Ok(Self { source: storage.source, tail: Arc::new(tail), stored_schema, tail_reads: storage.meter })
    }

    /// Opens a local file.
    pub fn open_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(Arc::new(LocalFile::open(path)?))
    }

    /// The path or URL.
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// The length of the file.
    pub fn size_bytes(&self) -> u64 {
        self.source.size_bytes()
    }

    /// The rows in the file.
    pub fn rows(&self) -> u64 {
        self.tail.rows
    }

    /// What opening the file read. Every scan of it counts this in its figures.
    pub(crate) fn tail_bytes_read(&self) -> u64 {
        self.tail_reads.bytes_read.load(Relaxed)
    }

    pub(crate) fn tail_requests(&self) -> u64 {
        self.tail_reads.requests.load(Relaxed)
    }

    /// The stripes in order, each with its footer read when it is reached.
    pub(crate) fn stripes(&self) -> impl Iterator<Item = Result<Stripe>> {
        let storage =
            Storage { end: self.tail.end.clone(), ..Storage::new(self.source.clone(), Meter::new(None)) };
        let pool = Pool::new(storage.meter.clone());
        (0..self.tail.stripes.len()).map(move |number| {
            Stripe::read(self.tail.clone(), number, storage.clone(), pool.clone())
                .map_err(|error| error.in_stripe(number).in_file(self.name()))
        })
    }

    pub(crate) fn refuse_acid(&self) -> Result<()> {
        let names = self.stored_schema.fields().iter().map(|field| field.name());
        if names.len() == ACID_COLUMNS.len()
            && names.zip(ACID_COLUMNS).all(|(a, b)| a.eq_ignore_ascii_case(b))
        {
            return Err(Error::unsupported(
                "it is part of a Hive ACID table, whose deletes and updates orcsieve does not apply",
            ));
        }
        Ok(())
    }

    /// The schema that a scan with `options` binds its filter and columns to: the given one or the
    /// file's own, with the timestamps asked for.
    pub fn schema(&self, options: &ScanOptions) -> Result<SchemaRef> {
        Ok(options.retimed(options.schema.as_ref().unwrap_or(&self.stored_schema)))
    }

    /// Starts a scan, which reads nothing until it is asked for rows. Unknown names and ill-typed
    /// filters fail here. The files of Hive ACID tables, and encrypted columns, fail at the first step.
    pub fn scan(&self, options: &ScanOptions) -> Result<Scan> {
        self.scan_task(self.whole_task(), options)
    }

    /// Scans only these row groups, as [`FileTask::with_row_groups`] names them.
    pub fn scan_row_groups(&self, row_groups: &[u64], options: &ScanOptions) -> Result<Scan> {
        self.scan_task(self.whole_task().with_row_groups(row_groups.iter().copied()), options)
    }

    fn whole_task(&self) -> FileTask {
        FileTask::new(Entry::file(self.name(), self.size_bytes()))
    }

    fn scan_task(&self, task: FileTask, options: &ScanOptions) -> Result<Scan> {
        let file = self.clone();
        Scan::over(self.schema(options)?, vec![task], Arc::new(move |_, _, _| Ok(file.clone())), options)
    }
}

impl fmt::Debug for OrcFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrcFile")
            .field("name", &self.name())
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}
