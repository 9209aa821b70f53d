//! Reading one file's tail while a table is opened, and what that costs.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::Bytes;

use super::{Entry, FileSystem};
use crate::{
    ErrorKind, OrcFile, Result,
    storage::{IoPolicy, Meter, ReadRange, Source},
};

/// Enough for the footer of most files. A pruned file's stripe statistics are never needed.
const FIRST_FOOTER_GUESS_BYTES: u64 = 2 << 10;

/// What reading a file's tail showed, and cost.
pub(super) struct Survey {
    /// `None` if the tail is damaged.
    pub rows: Option<u64>,
    pub requests: u64,
    pub bytes_read: u64,
    /// The file without its source, so that it holds no handle. `None` once it has been let go.
    pub tail: Option<OrcFile>,
}

pub(super) struct Surveyor<'a> {
    file_system: &'a dyn FileSystem,
    /// Grows to the footers of this table, so that each takes one request.
    footer_guess_bytes: AtomicU64,
}

impl<'a> Surveyor<'a> {
    pub fn new(file_system: &'a dyn FileSystem) -> Self {
        Self { file_system, footer_guess_bytes: FIRST_FOOTER_GUESS_BYTES.into() }
    }

    /// Reads the tail of a file that will be scanned.
    pub fn survey(&self, entry: &Entry) -> Result<Survey> {
        let source = self.open(entry, u64::MAX)?;
        let file = read_tail(&source, entry)?;
        Ok(source.survey(Some(file)))
    }

    /// Reads little more than the footer of a pruned file. One that is damaged or half written is no
    /// error here, as it gives no columns to any scan that succeeds.
    pub fn survey_pruned(&self, entry: &Entry) -> Result<Survey> {
        let source = self.open(entry, self.footer_guess_bytes.load(Relaxed))?;
        let survey = match read_tail(&source, entry) {
            Err(error) if error.kind() == ErrorKind::Corrupt => return Ok(source.survey(None)),
            file => source.survey(Some(file?)),
        };
        if survey.requests > 1 {
            self.footer_guess_bytes.fetch_max(survey.bytes_read + survey.bytes_read / 4, Relaxed);
        }
        Ok(survey)
    }

    fn open(&self, entry: &Entry, max_guess_bytes: u64) -> Result<Arc<Counted>> {
        let source = self.file_system.open(entry).map_err(|error| error.in_file(entry.path()))?;
        let mut policy = source.io_policy();
        policy.tail_guess_bytes = policy.tail_guess_bytes.min(max_guess_bytes);
        Ok(Arc::new(Counted { source, policy, meter: Meter::default() }))
    }
}

fn read_tail(source: &Arc<Counted>, entry: &Entry) -> Result<OrcFile> {
    let file = OrcFile::open(source.clone())?;
    file.refuse_acid().map_err(|error| error.in_file(entry.path()))?;
    Ok(file.with_source(Arc::new(Bytes::new())))
}

/// A source under another policy, whose reads are counted even if the file cannot be opened.
struct Counted {
    source: Arc<dyn Source>,
    policy: IoPolicy,
    meter: Meter,
}

impl Counted {
    fn survey(&self, tail: Option<OrcFile>) -> Survey {
        Survey {
            rows: tail.as_ref().map(OrcFile::rows),
            requests: self.meter.requests.load(Relaxed),
            bytes_read: self.meter.bytes_read.load(Relaxed),
            tail,
        }
    }
}

impl Source for Counted {
    fn name(&self) -> &str {
        self.source.name()
    }

    fn size_bytes(&self) -> u64 {
        self.source.size_bytes()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let bytes = ranges.iter().map(|range| range.buffer.len() as u64).sum();
        self.meter.count_reads(ranges.len() as u64, bytes);
        self.source.read_ranges(ranges)
    }

    fn io_policy(&self) -> IoPolicy {
        self.policy
    }
}
