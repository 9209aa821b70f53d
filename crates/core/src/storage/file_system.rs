//! Where a table's files are found: the [`FileSystem`] trait.

use std::{io::Write, sync::Arc, time::SystemTime};

use super::Source;
use crate::{Error, Result};

/// Folders and files, named by paths whose parts are separated by `/`. Errors name the path.
///
/// A table also asks for the markers of logs and commits in the folders above it. For a path that
/// is out of bounds, give `None` or an I/O error of the kind `PermissionDenied`.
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
/// use orcsieve::storage::{Entry, FileSystem, LocalFileSystem, Source};
/// use orcsieve::{Result, Table, TableOptions};
///
/// /// The local disk without one partition.
/// struct WithoutSouth(LocalFileSystem);
///
/// impl FileSystem for WithoutSouth {
///     fn file(&self, path: &str) -> Result<Option<Entry>> {
///         self.0.file(path)
///     }
///
///     fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
///         let is_shown = |entry: &Entry| !entry.path().ends_with("region=south");
///         Ok(self.0.list(folder)?.map(|entries| entries.into_iter().filter(is_shown).collect()))
///     }
///
///     fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
///         self.0.open(file)
///     }
/// }
///
/// let options = TableOptions::default().with_file_system(Arc::new(WithoutSouth(LocalFileSystem::default())));
/// assert_eq!(Table::open([folder], &options)?.files().len(), 1);
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub trait FileSystem: Send + Sync {
    /// The file at `path`, or `None` if a folder or nothing is there.
    fn file(&self, path: &str) -> Result<Option<Entry>>;

    /// What is directly inside `folder`, in any order, or `None` if there is no such folder. An
    /// entry's path is the folder's with the entry's name joined on.
    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>>;

    /// Opens a file that [`file`](Self::file) or [`list`](Self::list) gave. If it has changed
    /// since then, this call or a later read must fail.
    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>>;

    /// How many calls are worth having in flight whatever the number of cores. Above 1, a table
    /// calls from that many threads of its own.
    fn concurrency(&self) -> usize {
        1
    }

    /// The one name of `folder`, which need not exist, where links or relative paths give it several.
    fn real_path(&self, folder: &str) -> Result<String> {
        Ok(folder.to_owned())
    }

    /// The files at any depth below `folder`, in any order, where that is cheaper than listing folder
    /// by folder. With `None`, the default, a table calls [`list`](Self::list).
    fn list_below(&self, _folder: &str) -> Result<Option<Vec<Entry>>> {
        Ok(None)
    }

    /// Begins a file at `path`, where nothing is yet, and makes its folder if need be. Only an
    /// [index](crate::index) is written this way. Where files have owners, no one else may read it at first.
    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        Err(Error::unsupported("this file system cannot write").at(path))
    }

    /// Lets those read the file at `path`, which [`create`](Self::create) made, who can read all of `files`, and no
    /// one else. The default does nothing, which suits a store whose policy goes by folders.
    fn share_like(&self, _path: &str, _files: &[&Entry]) -> Result<()> {
        Ok(())
    }

    /// Deletes a file or an empty folder. If nothing is there, that is no error.
    fn delete(&self, path: &str) -> Result<()> {
        Err(Error::unsupported("this file system cannot write").at(path))
    }
}

/// A file being written, which appears whole or not at all. Dropping it leaves nothing behind.
///
/// Where it must have a name meanwhile, that starts with [`UNFINISHED_PREFIX`](super::UNFINISHED_PREFIX).
pub trait Upload: Write + Send {
    /// Makes the file durable, and gives it its name.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// A file or a folder of a [`FileSystem`].
#[derive(Clone, Debug, Eq)]
pub struct Entry {
    path: String,
    size_bytes: Option<u64>,
    version: Option<String>,
    tag: Option<String>,
    change_time: Option<SystemTime>,
    real_path: Option<String>,
    is_link: bool,
}

/// Entries are equal in path, size and version, whether or not they know their real path.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.size_bytes == other.size_bytes && self.version == other.version
    }
}

impl Entry {
    /// A file of that length.
    pub fn file(path: impl Into<String>, size_bytes: u64) -> Self {
        Self { size_bytes: Some(size_bytes), ..Self::folder(path) }
    }

    /// A folder.
    pub fn folder(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            size_bytes: None,
            version: None,
            tag: None,
            change_time: None,
            real_path: None,
            is_link: false,
        }
    }

    /// Attaches whatever lets the file system tell later that the file has changed, such as an ETag.
    #[must_use]
    pub fn with_version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Attaches text that is sure to differ once the content does, and that every client of the store spells alike,
    /// such as an ETag without its quotes. An [index](crate::index) covers only files with a tag or a change time.
    #[must_use]
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }

    /// Attaches the time at which the store itself last saw the file change. It stands in for a missing tag.
    #[must_use]
    pub fn with_change_time(self, change_time: SystemTime) -> Self {
        Self { change_time: Some(change_time), ..self }
    }

    /// Attaches the name that all paths to this file or folder share, so that a table counts it once.
    #[must_use]
    pub fn with_real_path(self, real_path: impl Into<String>) -> Self {
        Self { real_path: Some(real_path.into()), ..self }
    }

    /// Marks this as a symbolic link to what has that real path.
    #[must_use]
    pub fn with_link_target(self, real_path: impl Into<String>) -> Self {
        Self { is_link: true, ..self.with_real_path(real_path) }
    }

    /// The real path that was attached, or else the path. On the local disk it is absolute, and
    /// goes through no link.
    pub fn real_path(&self) -> &str {
        self.real_path.as_deref().unwrap_or(&self.path)
    }

    /// Whether a folder lists this as a symbolic link.
    pub fn is_link(&self) -> bool {
        self.is_link
    }

    /// The whole path or URL.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether this is a folder.
    pub fn is_folder(&self) -> bool {
        self.size_bytes.is_none()
    }

    /// The length of a file; 0 for a folder.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes.unwrap_or(0)
    }

    /// What [`with_version`](Self::with_version) attached.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// What [`with_tag`](Self::with_tag) attached.
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    /// What [`with_change_time`](Self::with_change_time) attached.
    pub fn change_time(&self) -> Option<SystemTime> {
        self.change_time
    }

    /// Whether `now` is this file unchanged. Without a version, only the size can tell.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn is_unchanged_in(&self, now: &Self) -> bool {
        self.size_bytes == now.size_bytes && (self.version.is_none() || self.version == now.version)
    }

    pub(crate) fn name(&self) -> &str {
        self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
}
