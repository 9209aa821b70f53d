//! Where a command's data goes: stdout, or a file that appears whole or not at all.

use std::{
    fmt,
    fs::{self, File, Metadata, OpenOptions, Permissions},
    io::{self, BufWriter, IsTerminal, Write},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use orcsieve::{Error, OrcFile, Result, storage::UNFINISHED_PREFIX};
use tempfile::TempPath;

use crate::signals::removed_on_signal;

pub fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout"].map(Path::new).contains(&path)
}

/// A buffered destination. A file keeps its old content until [`Output::finish`].
pub struct Output {
    file: BufWriter<File>,
    name: String,
    /// The hidden file that takes the data, and the path that it moves to.
    staged: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Stdout for no path and for `-`. Refuses to replace one of `inputs`, or any ORC file, which
    /// also covers the files of a table that a filter left unlisted.
    pub fn create(path: Option<&Path>, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let Some(path) = path.filter(|path| !is_stdout(path)) else {
            return Self::stdout();
        };
        let name = path.display().to_string();
        if orcsieve_cloud::is_url(&name) {
            return Err(Error::invalid("output goes to a local file or stdout, not to a URL").at(name));
        }
        let old = fs::metadata(path).ok();
        if let Some(old) = old.as_ref().filter(|old| old.is_file()) {
            let is_old = |input: Metadata| (input.dev(), input.ino()) == (old.dev(), old.ino());
            if inputs.into_iter().any(|input| fs::metadata(input).is_ok_and(is_old)) {
                return Err(Error::invalid("refusing to overwrite an input").at(name));
            }
            if old.len() > 0 && OrcFile::open_path(path).is_ok() {
                return Err(Error::invalid("refusing to overwrite an ORC file").at(name));
            }
        }
        let (file, staged) = open(path, old).map_err(|error| Error::from(error).at(&name))?;
        Ok(Self { file: BufWriter::new(file), name, staged })
    }

    /// Stdout, without the standard library's search for line ends.
    pub fn stdout() -> Result<Self> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        Ok(Self { file: BufWriter::new(file), name: "stdout".to_owned(), staged: None })
    }

    pub fn is_terminal(&self) -> bool {
        self.file.get_ref().is_terminal()
    }

    /// Whether the data lands in a regular file, be it through a redirected stdout.
    pub fn is_file(&self) -> bool {
        self.file.get_ref().metadata().is_ok_and(|metadata| metadata.is_file())
    }

    /// Whether both would end up as one file.
    pub fn collides_with(&self, other: &Self) -> bool {
        matches!((&self.staged, &other.staged), (Some((_, path)), Some((_, other_path))) if path == other_path)
    }

    /// Writes `text` and a line end, and finishes.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        writeln!(self, "{}", text.trim_end())?;
        self.finish()
    }

    /// Flushes, and moves a file into place.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Some((hidden, path)) = self.staged else { return Ok(()) };
        hidden.persist(path).map_err(|failure| Error::from(failure.error).at(self.name))
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), WriteError(format!("{}: {error}", self.name)))
    }
}

/// Marks an error as the output's, since a broken pipe on the way to an input is a real failure.
#[derive(Debug)]
struct WriteError(String);

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WriteError {}

/// Whether `error` only says that the reader of an [`Output`] has had enough, as `head` does.
pub fn reader_left(error: &Error) -> bool {
    let broken = error.io_error().filter(|error| error.kind() == io::ErrorKind::BrokenPipe);
    broken.and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<WriteError>())
}

fn open(path: &Path, old: Option<Metadata>) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let is_descriptor = ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|folder| path.starts_with(folder));
    if old.is_some() {
        // Moving a file into place would get round a write protection.
        let file = OpenOptions::new().append(true).open(path)?;
        if is_descriptor || !file.metadata()?.is_file() {
            return Ok((file, None));
        }
    }
    let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    let folder = folder.canonicalize()?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED_PREFIX).permissions(Permissions::from_mode(0o666));
    let hidden = removed_on_signal(|| builder.tempfile_in(&folder))?;
    if let Some(old) = old {
        hidden.as_file().set_permissions(old.permissions())?;
    }
    let (file, hidden) = hidden.into_parts();
    Ok((file, Some((hidden, folder.join(name)))))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| self.named(error))
    }
}
