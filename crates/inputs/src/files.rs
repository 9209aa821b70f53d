//! The files of an input, and their bytes.

use std::{
    collections::HashSet,
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use orcsieve::{
    Listing, Result, ScanOptions, SchemaMatch, TableOptions,
    arrow::{
        array::RecordBatch,
        datatypes::{FieldRef, Schema},
    },
    storage::{Entry, ReadRange, Source},
};

use crate::{
    InputOptions,
    format::BATCH_BYTES,
    packed::{Text, unpacked},
};

/// The files under some paths, none of which has been read.
pub struct Files {
    listing: Listing,
}

impl Files {
    /// Finds the files under `paths`, each a file, a folder or a glob, as [`orcsieve::Table::open`] does.
    pub fn list(paths: impl IntoIterator<Item = impl Into<String>>, options: &InputOptions) -> Result<Self> {
        let mut table_options = unfiltered(options);
        if let Some(plan) = options.partition_filter.clone() {
            table_options = table_options.with_partition_filter(move |columns| plan(columns));
        }
        Ok(Self { listing: Listing::open(paths, &table_options)? })
    }

    /// These files and those that the partition filter left out, and the positions of these among them.
    pub(crate) fn with_pruned(self, options: &InputOptions) -> Result<(Self, Vec<usize>)> {
        if self.folders_pruned() == 0 {
            let positions = (0..self.len()).collect();
            return Ok((self, positions));
        }
        let all = Self { listing: Listing::open(self.listing.paths(), &unfiltered(options))? };
        let kept: HashSet<_> = self.entries().map(Entry::path).collect();
        let positions = (0..all.len()).filter(|&file| kept.contains(all.name(file))).collect();
        Ok((all, positions))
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
        self.listing.file_system().open(self.listing.files()[file].entry())
    }

    /// The bytes of a file, unpacked and after any byte order mark.
    pub(crate) fn open_text(&self, file: usize) -> Result<Text> {
        let source = self.open(file)?;
        let capacity = source.size_bytes().try_into().map_or(BATCH_BYTES, |size| BATCH_BYTES.min(size));
        let mut text = unpacked(BufReader::with_capacity(capacity, SourceReader { source, offset: 0 }))?;
        if text.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            text.consume(3);
        }
        Ok(text)
    }

    /// Calls `rows_of` on each file, and adds up what it returns. An error names its file.
    pub(crate) fn count_rows(&self, mut rows_of: impl FnMut(usize) -> Result<u64>) -> Result<u64> {
        let mut rows = 0;
        for file in 0..self.len() {
            rows += rows_of(file).map_err(|error| error.at(self.name(file)))?;
        }
        Ok(rows)
    }
}

/// Lists every folder, and gives their keys the types that `options` has for them.
fn unfiltered(options: &InputOptions) -> TableOptions {
    let schema = Arc::new(Schema::new(options.typed_columns()));
    TableOptions::default()
        .with_file_system(Arc::clone(&options.file_system))
        .with_scan_options(ScanOptions::default().with_schema(schema, SchemaMatch::ByName))
}

/// Reads a source in order, from an offset on.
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
