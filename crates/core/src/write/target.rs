//! The output folder: who may write to it, and what it already holds.

use std::{
    collections::BTreeSet,
    fmt,
    fs::{self, DirEntry, File, TryLockError},
    io::{self, Read},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::MetadataExt,
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;

use super::{
    columns::Columns,
    journal::{Journal, Places, at, if_present},
};
use crate::{
    Error, OrcFile, OrcWriter, Result, WriterOptions, names, partition::KeyColumn, schema::common_type,
    table::hive,
};

/// What a job does about files that are already in its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Refuses a target that is not empty.
    #[default]
    Error,
    /// Adds its files beside them.
    Append,
    /// Replaces the partitions that it has rows for, and leaves the others.
    OverwritePartitions,
}

/// A local folder, locked against other writers for as long as this lives.
///
/// Dropping it removes whatever was staged but not committed, and the folder too if it was made for
/// this and is still empty.
pub struct Target {
    pub(super) places: Places,
    pub(super) recovered: Option<Journal>,
    /// The folders that were made for it, innermost first.
    created: Vec<PathBuf>,
    _lock: File,
}

fn refusal(kind: io::ErrorKind, cause: impl Into<String>, place: &Path) -> Error {
    Error::from(io::Error::new(kind, cause.into())).at(place.display())
}

impl Target {
    /// Creates `folder` if need be, locks it, finishes any commit that was interrupted and clears away
    /// anything else that an earlier job staged. Open it before an input that lies inside it.
    ///
    /// A URL is an [`InvalidArgument`](crate::ErrorKind::InvalidArgument). A folder that another writer
    /// holds is an [`Io`](crate::ErrorKind::Io) error of the kind `ResourceBusy`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let name = folder.to_string_lossy();
        if name.is_empty() || name.split_once(":/").is_some_and(|(scheme, _)| !scheme.contains('/')) {
            return Err(Error::invalid(format!(
                "the output must be a local folder, not `{name}`; on a cluster, write through Spark"
            )));
        }
        let missing = folder.ancestors().take_while(|own| !own.as_os_str().is_empty() && !own.exists());
        let created = missing.map(Path::to_owned).collect();
        if folder.exists() && !folder.is_dir() {
            return Err(refusal(io::ErrorKind::NotADirectory, "the output is a file, not a folder", folder));
        }
        at(folder, fs::create_dir_all(folder))?;
        // The system drops the lock however the process ends, so none is ever stale.
        let lock = at(folder, File::open(folder))?;
        let busy = || refusal(io::ErrorKind::ResourceBusy, "another write to this folder is running", folder);
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => busy(),
            TryLockError::Error(error) => Error::from(error).at(format_args!("locking {name}")),
        })?;
        // A writer that failed may have removed the folder since it was opened.
        if at(folder, lock.metadata())?.ino() != at(folder, fs::metadata(folder))?.ino() {
            return Err(busy());
        }
        let places = Places::new(folder);
        let recovered = Journal::load(&places)?;
        match &recovered {
            Some(journal) => {
                journal.resume(&places).map_err(|error| error.at("finishing an earlier write"))?
            }
            None => places.clear_staging()?,
        }
        Ok(Self { places, recovered, created, _lock: lock })
    }

    /// Whether opening it finished the commit of an earlier job.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn recovered(&self) -> bool {
        self.recovered.is_some()
    }

    /// Fails unless a job with these partition columns may write here.
    pub(super) fn admit(&self, mode: Mode, partition_columns: &[KeyColumn]) -> Result<()> {
        let mut folder = self.places.target.clone();
        if mode == Mode::Error {
            if entries(&folder)?.iter().all(|entry| entry.file_name() == "_temporary") {
                return Ok(());
            }
            let cause =
                "the output folder is not empty; choose another, or the mode append or overwrite-partitions";
            return Err(refusal(io::ErrorKind::DirectoryNotEmpty, cause, &folder));
        }
        // Mixed layouts would leave a table that no engine reads. One path down shows the layout.
        let mut expected = partition_columns.iter().map(|column| hive::escape(column.name()));
        loop {
            let (entries, expected) = (entries(&folder)?, expected.next());
            let mut inner = None;
            for entry in entries.iter().filter(|entry| !is_hidden(entry)) {
                let (name, path) = (entry.file_name(), entry.path());
                let key =
                    name.to_str().filter(|_| path.is_dir()).and_then(|name| Some(name.split_once('=')?.0));
                if key != expected.as_deref() && (key.is_some() || (path.is_file() && is_orc(&path)?)) {
                    let names: Vec<_> = partition_columns.iter().map(KeyColumn::name).collect();
                    let cause = format!("the table here is not partitioned by ({})", names.join(", "));
                    return Err(refusal(io::ErrorKind::AlreadyExists, cause, &path));
                }
                inner = key.map(|_| path).or(inner);
            }
            let Some(inner) = inner else { return Ok(()) };
            folder = inner;
        }
    }

    /// Fails if readers could not merge the job's files with those that stay. One of them stands for all.
    pub(super) fn admit_columns(&self, columns: &Columns, replaced: &[Vec<u8>]) -> Result<()> {
        let replaced: BTreeSet<&[u8]> = replaced.iter().map(Vec::as_slice).collect();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in entries(&self.places.target.join(&folder))?.iter().filter(|own| !is_hidden(own)) {
                let (name, path) = (folder.join(entry.file_name()), entry.path());
                if at(&path, entry.file_type())?.is_dir() {
                    folders.push(name);
                } else if path.is_file() && !replaced.contains(name.as_os_str().as_bytes()) {
                    match start_of(&path)?.as_slice() {
                        b"PAR1" => {
                            return Err(refusal(
                                io::ErrorKind::AlreadyExists,
                                "the table here is Parquet",
                                &path,
                            ));
                        }
                        [b'O', b'R', b'C', ..] => return check_types(columns, &path),
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// The folders that hold `partitions` now, however their names are spelled.
    fn folders_of(&self, partitions: &BTreeSet<&str>, columns: &Columns) -> Result<Vec<PathBuf>> {
        let (mut found, mut open) = (Vec::new(), vec![(PathBuf::new(), String::new())]);
        while let Some((folder, spelled)) = open.pop() {
            if partitions.contains(spelled.as_str()) {
                found.push(folder);
                continue;
            }
            for entry in entries(&self.places.target.join(&folder))? {
                let (name, depth) = (entry.file_name(), folder.components().count());
                let Some(level) = name.to_str().and_then(|name| columns.respell(depth, name)) else {
                    continue;
                };
                let inner = format!("{spelled}{level}");
                let next = partitions.range(inner.as_str()..).next();
                if next.is_some_and(|own| own.starts_with(&inner)) && entry.path().is_dir() {
                    open.push((folder.join(name), inner));
                }
            }
        }
        Ok(found)
    }

    /// The paths within the target of the files in `partitions`, and of Hadoop's checksums for them.
    pub(super) fn files_in(&self, partitions: &BTreeSet<&str>, columns: &Columns) -> Result<Vec<Vec<u8>>> {
        let (mut files, mut folders) = (Vec::new(), self.folders_of(partitions, columns)?);
        while let Some(folder) = folders.pop() {
            for entry in entries(&self.places.target.join(&folder))? {
                let (name, path) = (entry.file_name(), entry.path());
                let is_checksum = name.as_bytes().starts_with(b".") && name.as_bytes().ends_with(b".crc");
                if is_hidden(&entry) && !is_checksum {
                    continue;
                }
                // Hive makes these for the branches of a union. Any other folder may be another table.
                if name.as_bytes().starts_with(b"HIVE_UNION_SUBDIR_")
                    && at(&path, entry.file_type())?.is_dir()
                {
                    folders.push(folder.join(name));
                } else if is_checksum || (path.is_file() && is_orc(&path)?) {
                    files.push(folder.join(name).into_os_string().into_vec());
                } else {
                    let cause = "refusing to overwrite a partition that holds this, which is not an ORC file";
                    return Err(refusal(io::ErrorKind::AlreadyExists, cause, &path));
                }
            }
        }
        Ok(files)
    }
}

fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    Ok(if_present(folder, fs::read_dir(folder).and_then(Iterator::collect))?.unwrap_or_default())
}

fn is_hidden(entry: &DirEntry) -> bool {
    match entry.file_name().as_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b"."),
    }
}

fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    at(path, File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)))?;
    Ok(start)
}

/// Hive leaves files of no bytes for empty buckets.
fn is_orc(path: &Path) -> Result<bool> {
    start_of(path).map(|start| start.is_empty() || start.starts_with(b"ORC"))
}

fn check_types(columns: &Columns, existing: &Path) -> Result<()> {
    // A file without rows shows the types that readers will see.
    let empty = OrcWriter::new(Vec::new(), Arc::clone(&columns.stored_schema), &WriterOptions::default())?;
    let new = OrcFile::open(Arc::new(Bytes::from(empty.finish()?)))?.own_schema;
    let old = OrcFile::open_path(existing)?.own_schema;
    for field in new.fields() {
        let (name, old_names) = (field.name(), old.fields().iter().map(|own| own.name().as_str()));
        let Some(position) = names::find(old_names, name, false)? else { continue };
        let (old, new) = (old.field(position).data_type(), field.data_type());
        if common_type(old, new).is_none() {
            let cause = format!(
                "column `{name}` is {old} here but {new} in the input, and no type holds both; \
                 give the input the table's schema"
            );
            return Err(Error::unsupported(cause).at(existing.display()));
        }
    }
    Ok(())
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.places.target).finish()
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if matches!(self.places.journal().try_exists(), Ok(false)) && self.places.clear_staging().is_ok() {
            let _ = self.created.iter().try_for_each(fs::remove_dir);
        }
    }
}
