//! Standard input and other pipes. A job reads its input more than once, so each is first copied to a
//! temporary file that has no name.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{FileExt, FileTypeExt},
    sync::Arc,
};

use orcsieve::{
    Error, Result,
    storage::{Entry, FileSystem, IoPolicy, ReadRange, Source},
};

/// What `-` stands for.
const STDIN: &str = "/dev/stdin";

/// Reads each of `paths` that is `-` or a pipe to its end. Gives the paths to list, and a file system that
/// has those copies besides the files of `others`.
pub fn with_pipes(
    paths: &[String],
    others: Arc<dyn FileSystem>,
) -> Result<(Vec<String>, Arc<dyn FileSystem>)> {
    let paths: Vec<String> = paths.iter().map(|path| if path == "-" { STDIN } else { path }.into()).collect();
    let mut copies = HashMap::new();
    for path in &paths {
        let is_pipe = fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo());
        if copies.contains_key(path) || !(is_pipe || path == STDIN) {
            continue;
        }
        let copy = match path.as_str() {
            STDIN => PipeCopy::of(path, io::stdin()),
            _ => File::open(path).and_then(|pipe| PipeCopy::of(path, pipe)),
        };
        let copy = copy.map_err(|error| Error::from(error).at(format_args!("copying {path} to TMPDIR")))?;
        copies.insert(path.clone(), Arc::new(copy));
    }
    Ok((paths, if copies.is_empty() { others } else { Arc::new(WithPipes { copies, others }) }))
}

/// Whether `path` is a pipe's, such as a shell makes, and so says nothing of its format.
pub(crate) fn is_unnamed(path: &str) -> bool {
    path == STDIN || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/")
}

struct PipeCopy {
    name: String,
    file: File,
    size_bytes: u64,
}

impl PipeCopy {
    fn of(name: &str, mut pipe: impl Read) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        let size_bytes = io::copy(&mut pipe, &mut file)?;
        Ok(Self { name: name.to_owned(), file, size_bytes })
    }
}

impl Source for PipeCopy {
    fn name(&self) -> &str {
        &self.name
    }

    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        ranges.iter_mut().try_for_each(|range| self.file.read_exact_at(range.buffer, range.offset))
    }

    fn io_policy(&self) -> IoPolicy {
        IoPolicy::local()
    }
}

struct WithPipes {
    copies: HashMap<String, Arc<PipeCopy>>,
    others: Arc<dyn FileSystem>,
}

impl FileSystem for WithPipes {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        match self.copies.get(path) {
            Some(copy) => Ok(Some(Entry::file(path, copy.size_bytes))),
            None => self.others.file(path),
        }
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        self.others.list(folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        match self.copies.get(file.path()) {
            Some(copy) => Ok(copy.clone()),
            None => self.others.open(file),
        }
    }

    fn concurrency(&self) -> usize {
        self.others.concurrency()
    }

    fn real_path(&self, folder: &str) -> Result<String> {
        self.others.real_path(folder)
    }

    fn list_below(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        self.others.list_below(folder)
    }
}
