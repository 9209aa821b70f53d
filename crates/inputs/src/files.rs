//! The files of an input, and their bytes.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use orcsieve::{
    Result, ScanOptions, SchemaMatch, Table, TableOptions,
    arrow::{array::RecordBatch, datatypes::FieldRef},
    storage::{Entry, FileSystem, ReadRange, Source},
};

use crate::{InputOptions, format::BATCH_BYTES};

/// The files under some paths, none of which has been read.
pub struct Files {
    listing: Table,
    file_system: Arc<dyn FileSystem>,
}

impl Files {
    /// Finds the files under `paths`, each a file, a folder or a glob, as [`Table::open`] does.
    pub fn list(paths: impl IntoIterator<Item = impl Into<String>>, options: &InputOptions) -> Result<Self> {
        // With a schema, a table only lists its files.
        let unread =
            ScanOptions::default().with_schema(Arc::new(options.typed_columns()), SchemaMatch::ByName);
        let file_system = Arc::clone(&options.file_system);
        let mut table_options =
            TableOptions::default().with_file_system(Arc::clone(&file_system)).with_scan_options(unread);
        if let Some(plan) = options.partition_filter.clone() {
            table_options = table_options.with_partition_filter(move |columns| plan(columns));
        }
        Ok(Self { listing: Table::open(paths, &table_options)?, file_system })
    }

    /// The path, size and version of each file.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.listing.files().iter().map(|file| file.entry())
    }

    /// How many files there are.
    pub fn len(&self) -> usize {
        self.listing.files().len()
    }

    /// Whether there is no file with any bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many folders the partition filter left out.
    pub fn folders_pruned(&self) -> u64 {
        self.listing.folders_pruned()
    }

    pub(crate) fn partition_columns(&self) -> &[FieldRef] {
        self.listing.partition_columns()
    }

    /// One row, with a file's value of each partition column.
    pub(crate) fn partition_values(&self, file: usize) -> Result<RecordBatch> {
        self.listing.files()[file].partition_values()
    }

    pub(crate) fn name(&self, file: usize) -> &str {
        self.listing.files()[file].path()
    }

    pub(crate) fn open(&self, file: usize) -> Result<Arc<dyn Source>> {
        self.file_system.open(self.listing.files()[file].entry())
    }

    /// Calls `visit` on each file, and adds up the rows that it returns.
    pub(crate) fn each(&self, mut visit: impl FnMut(usize, Arc<dyn Source>) -> Result<u64>) -> Result<u64> {
        let mut rows = 0;
        for file in 0..self.len() {
            rows += visit(file, self.open(file)?).map_err(|error| error.at(self.name(file)))?;
        }
        Ok(rows)
    }
}

pub struct SourceReader {
    pub source: Arc<dyn Source>,
    pub offset: u64,
}

impl Read for SourceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.source.size_bytes().saturating_sub(self.offset);
        let count = buffer.len().min(left.try_into().unwrap_or(usize::MAX));
        if count > 0 {
            self.source.read_ranges(&mut [ReadRange::new(self.offset, &mut buffer[..count])])?;
            self.offset += count as u64;
        }
        Ok(count)
    }
}

/// The bytes of `source` after any byte order mark.
pub fn text_of(source: Arc<dyn Source>) -> Result<Box<dyn BufRead + Send>> {
    let capacity = source.size_bytes().try_into().map_or(BATCH_BYTES, |size| BATCH_BYTES.min(size));
    let mut text = BufReader::with_capacity(capacity, SourceReader { source, offset: 0 });
    if text.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        text.consume(3);
    }
    Ok(Box::new(text))
}
