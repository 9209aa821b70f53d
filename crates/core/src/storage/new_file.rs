//! A local file that appears whole or not at all.

use std::{
    fs::Permissions,
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::Upload;
use crate::{Error, Result};

/// What the name of a file starts with while it is written. Tables skip it, and an index's builder deletes one
/// that was abandoned.
pub const UNFINISHED_PREFIX: &str = ".orcsieve-";

/// A buffered sink for an [`OrcWriter`](crate::OrcWriter). It writes under a hidden name, which a table's
/// listing skips, and dropping it before [`commit`](Self::commit) removes what was written.
///
/// ```
/// # use std::sync::Arc;
/// # use orcsieve::arrow::array::{ArrayRef, Int64Array, RecordBatch};
/// # let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..5));
/// # let rows = RecordBatch::try_from_iter([("id", ids)])?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ids.orc");
/// use orcsieve::{OrcWriter, WriterOptions, storage::NewFile};
///
/// let mut writer = OrcWriter::new(NewFile::create(&path)?, rows.schema(), &WriterOptions::default())?;
/// writer.write(&rows)?;
/// assert!(!path.exists());
/// writer.finish()?.commit()?;
/// assert!(NewFile::create(&path).is_err());
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Debug)]
pub struct NewFile {
    path: PathBuf,
    hidden: BufWriter<NamedTempFile>,
}

impl NewFile {
    /// Fails if something is at `path` already, or its folder is missing.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        // The umask narrows the mode, as for any new file.
        Self::with_mode(path.as_ref(), 0o666)
    }

    pub(super) fn with_mode(path: &Path, mode: u32) -> Result<Self> {
        let create = || {
            if path.symlink_metadata().is_ok() {
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, "it exists already"));
            }
            let absolute = std::path::absolute(path)?;
            let folder = absolute.parent().unwrap_or(&absolute);
            let permissions = Permissions::from_mode(mode);
            let hidden = tempfile::Builder::new()
                .prefix(UNFINISHED_PREFIX)
                .permissions(permissions)
                .tempfile_in(folder)?;
            Ok(Self { path: absolute, hidden: BufWriter::new(hidden) })
        };
        create().map_err(|error| Error::from(error).in_file(&path.to_string_lossy()))
    }

    /// Syncs the file and gives it its name. It fails, and replaces nothing, if that has been taken meanwhile.
    pub fn commit(self) -> Result<()> {
        let commit = || -> io::Result<()> {
            let hidden = self.hidden.into_inner()?;
            hidden.as_file().sync_all()?;
            hidden.persist_noclobber(&self.path)?;
            Ok(())
        };
        commit().map_err(|error| Error::from(error).in_file(&self.path.to_string_lossy()))
    }
}

impl Upload for NewFile {
    fn commit(self: Box<Self>) -> Result<()> {
        NewFile::commit(*self)
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hidden.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hidden.flush()
    }
}
