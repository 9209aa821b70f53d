//! The local disk as a store whose tags come from the content, so that a checked-out index covers its files.

use std::{fs, sync::Arc};

use orcsieve::{
    Result,
    storage::{Entry, FileSystem, LocalFileSystem, Source, Upload},
};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
pub struct Tagged(LocalFileSystem);

fn tagged(entry: Entry) -> Entry {
    let Ok(content) = fs::read(entry.path()) else { return entry };
    Entry::file(entry.path(), entry.size_bytes()).with_tag(format!("{:016x}", xxh3_64(&content)))
}

impl FileSystem for Tagged {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        Ok(self.0.file(path)?.map(tagged))
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        Ok(self.0.list(folder)?.map(|entries| entries.into_iter().map(tagged).collect()))
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        self.0.open(file)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        self.0.create(path)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.0.delete(path)
    }
}
