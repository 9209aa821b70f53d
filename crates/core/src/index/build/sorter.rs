//! Sorting more entries than memory holds, by way of runs in temporary files.

use std::{fs::File, io::BufWriter, mem, sync::Arc};

use arrow::array::ArrayRef;

use super::{entries::Entries, merge::merge};
use crate::{
    Error, Result,
    index::format::{Body, BodyWriter, Place},
    storage::{LocalFile, Meter, Storage},
};

/// Each run holds a file open, and a block in memory while it is merged.
const MAX_RUNS: usize = 24;

pub(super) struct Sorter {
    entries: Entries,
    memory_bytes: usize,
    runs: Vec<Body>,
    spills: usize,
    /// Only its stop signal is used.
    meter: Arc<Meter>,
}

impl Sorter {
    pub fn new(memory_bytes: usize, meter: Arc<Meter>) -> Self {
        Self { entries: Entries::default(), memory_bytes, runs: Vec::new(), spills: 0, meter }
    }

    /// Adds the values of one row group.
    pub fn add(&mut self, values: &ArrayRef, place: Place) -> Result<()> {
        self.entries.add(values, place)?;
        if self.entries.size_bytes() > self.memory_bytes {
            self.spill()?;
        }
        Ok(())
    }

    /// Whether it should get no more files, since it would soon have to merge its runs again and again.
    pub fn is_full(&self) -> bool {
        self.spills >= MAX_RUNS / 2
    }

    pub fn into_runs(mut self) -> Result<Vec<Body>> {
        self.spill()?;
        Ok(self.runs)
    }

    fn spill(&mut self) -> Result<()> {
        let entries = mem::take(&mut self.entries);
        self.runs.push(self.write_run(|run| entries.write_sorted(run))?);
        self.spills += 1;
        if self.runs.len() == MAX_RUNS {
            let runs = mem::take(&mut self.runs);
            self.runs.push(self.write_run(|run| merge(&runs, |_, place| Ok(Some(place)), run))?);
        }
        Ok(())
    }

    /// The file has no name, so no key stays on the disk after a kill.
    fn write_run(&self, write: impl FnOnce(&mut BodyWriter<BufWriter<File>>) -> Result<()>) -> Result<Body> {
        let spill = || {
            let mut run = BodyWriter::new(BufWriter::with_capacity(1 << 16, tempfile::tempfile()?));
            write(&mut run)?;
            let (sink, roots) = run.into_parts();
            let file =
                LocalFile::of(sink.into_inner().map_err(|error| error.into_error())?, "a run".to_owned())?;
            Ok(Body { storage: Storage::new(Arc::new(file), self.meter.beside()), roots: Arc::new(roots) })
        };
        spill()
            .map_err(|error: Error| error.at(format!("sorting keys in {}", std::env::temp_dir().display())))
    }
}
