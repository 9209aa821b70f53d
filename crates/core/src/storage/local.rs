//! Local files, by positioned reads. A memory map would turn a truncated file into a crash of the
//! host process.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path, time::SystemTime};

use super::{IoPolicy, ReadRange, Source};
use crate::{Error, Result};

/// An open file on a local disk. Reads fail once it has been written to, and go on if it is only
/// renamed or deleted.
#[derive(Debug)]
pub struct LocalFile {
    file: File,
    name: String,
    size_bytes: u64,
    modified: Option<SystemTime>,
}

impl LocalFile {
    /// Opens `path` for reading. The error names the path.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        // Opening a named pipe would wait for its writer.
        if path.as_ref().metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Error::invalid("not a regular file").at(name));
        }
        let opened = File::open(path).and_then(|file| Self::of(file, name.clone()));
        opened.map_err(|error| Error::from(error).at(&name))
    }

    /// A file that is open already, and that nothing writes to any more.
    pub(crate) fn of(file: File, name: String) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { file, name, size_bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

impl Source for LocalFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let read =
            ranges.iter_mut().try_for_each(|range| self.file.read_exact_at(range.buffer, range.offset));
        // Afterwards, because a write sets the time before its bytes can be read.
        let now = self.file.metadata()?;
        if now.len() != self.size_bytes || now.modified().ok() != self.modified {
            return Err(io::Error::other("the file changed during the scan"));
        }
        read
    }

    fn io_policy(&self) -> IoPolicy {
        IoPolicy::local()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_named_pipe_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert!(LocalFile::open(pipe).unwrap_err().to_string().ends_with("pipe: not a regular file"));
    }

    #[test]
    fn a_file_that_is_written_over_fails_and_one_that_is_renamed_over_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let (path, other) = (folder.path().join("file"), folder.path().join("other"));
        let open_old = || {
            fs::write(&path, "old").unwrap();
            File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            LocalFile::open(&path).unwrap()
        };
        let read = |file: LocalFile| {
            let mut bytes = [0; 3];
            file.read_ranges(&mut [ReadRange::new(0, &mut bytes)]).map(|()| bytes)
        };
        for content in ["new", "", "longer"] {
            let file = open_old();
            fs::write(&path, content).unwrap();
            assert_eq!(read(file).unwrap_err().to_string(), "the file changed during the scan");
        }
        let file = open_old();
        fs::write(&other, "new").unwrap();
        fs::rename(&other, &path).unwrap();
        assert_eq!(&read(file).unwrap(), b"old");
    }
}
