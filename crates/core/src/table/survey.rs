//! Reading one file's tail while a table is opened, and what that costs.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use arrow::datatypes::Fields;

use super::{Entry, FileSystem, recorded};
use crate::{
    ErrorKind, OrcFile, Result,
    index::CoveredFile,
    orc::compression::Pool,
    storage::{FileEnd, Meter, Storage, concurrent::lock},
};

/// Enough for the footer of most files. A pruned file's stripe statistics are never needed.
const FIRST_FOOTER_GUESS_BYTES: u64 = 2 << 10;

/// A longer tail takes a second request, which costs less than a wrong guess of its size.
const MAX_GUESS_BYTES: u64 = 256 << 10;

/// What reading a file's tail showed, and cost.
pub(super) struct Survey {
    /// `None` if the tail is damaged.
    pub rows: Option<u64>,
    pub requests: u64,
    pub bytes_read: u64,
    /// Empty once it has been let go.
    pub end: FileEnd,
}

impl Survey {
    /// What the tail would have shown.
    pub fn from_index(file: &CoveredFile) -> (Self, Option<FileColumns>) {
        let columns =
            FileColumns { stored: file.outline.columns.clone(), recorded: file.outline.recorded.clone() };
        (Self { rows: Some(file.rows), requests: 0, bytes_read: 0, end: FileEnd::default() }, Some(columns))
    }
}

/// The columns that a file names.
pub(super) struct FileColumns {
    pub stored: Fields,
    /// The partition columns that it records.
    pub recorded: Fields,
}

/// The tails of a table's files are alike, so each is asked for with the size of the last one read.
pub(super) struct Surveyor<'a> {
    file_system: &'a dyn FileSystem,
    /// Only its stop signal is used.
    meter: &'a Meter,
    pool: Arc<Pool>,
    last_columns: Mutex<Fields>,
    /// For the last stripe's footer and all after it; 0 until a file has shown it.
    tail_guess_bytes: AtomicU64,
    footer_guess_bytes: AtomicU64,
}

impl<'a> Surveyor<'a> {
    pub fn new(file_system: &'a dyn FileSystem, meter: &'a Meter) -> Self {
        Self {
            file_system,
            meter,
            pool: Pool::new(Meter::new(None)),
            last_columns: Mutex::default(),
            tail_guess_bytes: 0.into(),
            footer_guess_bytes: FIRST_FOOTER_GUESS_BYTES.into(),
        }
    }

    /// Reads the tail of a file that will be scanned.
    pub fn survey(&self, entry: &Entry) -> Result<(Survey, Option<FileColumns>)> {
        let mut storage = self.open(entry)?;
        let learnt_bytes = self.tail_guess_bytes.load(Relaxed);
        // A very small file still comes whole.
        if learnt_bytes > 0
            && !storage.policy.on_demand
            && entry.size_bytes() > storage.policy.tail_guess_bytes
        {
            storage.policy.tail_guess_bytes = learnt_bytes;
        }
        let file = self.read_tail(&storage, entry)?;
        self.tail_guess_bytes.store(guess(file.size_bytes() - file.tail.last_footer_start()), Relaxed);
        Ok(self.surveyed(&storage.meter, Some(&file)))
    }

    /// Reads little more than the footer of a pruned file. One that is damaged or half written is no
    /// error here, as it gives no columns to any scan that succeeds.
    pub fn survey_pruned(&self, entry: &Entry) -> Result<(Survey, Option<FileColumns>)> {
        let mut storage = self.open(entry)?;
        if !storage.policy.on_demand {
            storage.policy.tail_guess_bytes = self.footer_guess_bytes.load(Relaxed);
        }
        let file = match self.read_tail(&storage, entry) {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                return Ok(self.surveyed(&storage.meter, None));
            }
            file => file?,
        };
        self.footer_guess_bytes.store(guess(file.size_bytes() - file.tail.footer_start()), Relaxed);
        Ok(self.surveyed(&storage.meter, Some(&file)))
    }

    fn open(&self, entry: &Entry) -> Result<Storage> {
        let source = self.file_system.open(entry).map_err(|error| error.in_file(entry.path()))?;
        Ok(Storage::new(source, self.meter.beside()))
    }

    fn read_tail(&self, storage: &Storage, entry: &Entry) -> Result<OrcFile> {
        let file = OrcFile::open_on(storage.clone(), &self.pool)?;
        file.refuse_acid().map_err(|error| error.in_file(entry.path()))?;
        Ok(file)
    }

    fn surveyed(&self, meter: &Meter, file: Option<&OrcFile>) -> (Survey, Option<FileColumns>) {
        let survey = Survey {
            rows: file.map(OrcFile::rows),
            requests: meter.requests.load(Relaxed),
            bytes_read: meter.bytes_read.load(Relaxed),
            end: file.map(|file| file.tail.end.clone()).unwrap_or_default(),
        };
        let columns = |file: &OrcFile| FileColumns {
            stored: self.shared(file.stored_schema.fields()),
            recorded: recorded::columns_in(&file.tail),
        };
        (survey, file.map(columns))
    }

    /// Files that have the same columns share one copy while they wait to be merged.
    fn shared(&self, columns: &Fields) -> Fields {
        let last = lock(&self.last_columns).clone();
        if last == *columns {
            return last;
        }
        *lock(&self.last_columns) = columns.clone();
        columns.clone()
    }
}

/// What to ask for of the next file, if this one took `needed_bytes`.
fn guess(needed_bytes: u64) -> u64 {
    let needed_bytes = needed_bytes.min(MAX_GUESS_BYTES);
    needed_bytes + needed_bytes / 4 + 256
}
