//! Telling a retry from a new job, so that no rows are added twice and none is dropped unseen.
//!
//! When a commit is done, its journal becomes a *receipt* in the target. The job removes that as its
//! very last step, so a receipt that is still there is of a job whose caller never heard of its success.
//! A job with the same rows is then its retry. Once the receipt is gone, the same rows are a new append.
//! The receipt of a job with a run id is never removed.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use arrow::array::RecordBatch;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{
    Input,
    columns::Columns,
    journal::{Journal, RECEIPT_PREFIX},
    places::{if_present, refusal},
};
use crate::{
    ColumnPath, Error, ErrorKind, Result, ScanOptions, SchemaMatch, Table, TableOptions,
    partition::row_hashes, storage::Entry,
};

/// How the name of a receipt that is kept starts.
const RUN_PREFIX: &str = "_orcsieve-run-";

/// What the caller has said a job is.
#[derive(Clone, Debug, Default)]
pub(super) enum Name {
    #[default]
    Unnamed,
    Identity(Vec<u8>),
    Run(String),
}

/// One try at a job, by what a later try can know it.
pub(super) struct Attempt {
    /// Equal for tries that are sure to have the same rows.
    key: Option<Vec<u8>>,
    /// A hash of each file whose rows it adds.
    sources: Vec<u64>,
    /// A hash of the path alone of each, which stays the same when the file is edited.
    source_paths: Vec<u64>,
    name: Name,
    /// Running it a second time would add rows again, and not just replace them.
    adds_rows: bool,
}

/// What a commit left.
pub(super) struct Receipt {
    pub path: PathBuf,
    pub journal: Journal,
}

impl Attempt {
    /// `is_whole` says that the job takes every row of `sources`. A filter may mean something else
    /// by the next try, as one with a list file or `now()` does.
    pub(super) fn new(name: &Name, sources: &[Entry], is_whole: bool, adds_rows: bool) -> Self {
        let hash = |file: &Entry| {
            let (path, version) = (file.real_path(), file.version().unwrap_or_default());
            xxh3_64(format!("{path}\0{}\0{version}", file.size_bytes()).as_bytes())
        };
        let mut hashes: Vec<u64> = sources.iter().map(hash).collect();
        hashes.sort_unstable();
        let has_versions = !sources.is_empty() && sources.iter().all(|file| file.version().is_some());
        let key = match name {
            Name::Run(id) => Some([b"run ", id.as_bytes()].concat()),
            Name::Identity(identity) => Some([&[u8::from(adds_rows)], &identity[..]].concat()),
            Name::Unnamed if is_whole && has_versions => {
                Some(hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect())
            }
            Name::Unnamed => None,
        };
        let key = key.map(|key| xxh3_128(&key).to_le_bytes().into());
        let source_paths = sources.iter().map(|file| xxh3_64(file.real_path().as_bytes())).collect();
        Self { key, sources: hashes, source_paths, name: name.clone(), adds_rows }
    }

    fn leaves_receipt(&self) -> bool {
        self.adds_rows || !matches!(self.name, Name::Unnamed)
    }

    /// `job_id` is what the job's files have in their names.
    fn receipt_name(&self, job_id: u64) -> String {
        let prefix = if matches!(self.name, Name::Run(_)) { RUN_PREFIX } else { RECEIPT_PREFIX };
        format!("{prefix}{:016x}", self.key.as_deref().map_or(job_id, xxh3_64))
    }

    /// Puts in `journal` what a retry needs.
    pub(super) fn sign(&self, journal: &mut Journal, job_id: u64) {
        journal.job.clone_from(&self.key);
        journal.sources.clone_from(&self.sources);
        journal.source_paths.clone_from(&self.source_paths);
        journal.receipt = Some(if self.leaves_receipt() { self.receipt_name(job_id) } else { String::new() });
    }

    /// The receipt of an earlier try that committed this job's rows. It is an error if an unfinished
    /// job may have committed only some of them.
    pub(super) fn find_receipt(
        &self,
        target: &Path,
        input: &dyn Input,
        columns: &Columns,
    ) -> Result<Option<Receipt>> {
        if let Some(receipt) = self.receipt_of_run(target)? {
            return Ok(Some(receipt));
        }
        let mut receipts = pending_receipts(target)?;
        let is_ours = |receipt: &Receipt| self.has_key_of(receipt) && receipt.has_its_files(target);
        if let Some(position) = receipts.iter().position(is_ours).filter(|_| self.leaves_receipt()) {
            return Ok(Some(receipts.swap_remove(position)));
        }
        if !self.adds_rows || receipts.is_empty() {
            return Ok(None);
        }

        // A caller's name for a job settles it, but the key of a job of 0.1.0 cannot be made again.
        let may_be_ours = |receipt: &Receipt| {
            let goes_by_rows = matches!(self.name, Name::Unnamed) || receipt.journal.receipt.is_none();
            goes_by_rows && input.rows().is_none_or(|rows| rows == receipt.rows())
        };
        let digest =
            receipts.iter().any(may_be_ours).then(|| Digest::of_input(input, columns)).transpose()?;
        let has_as_many_rows = |receipt: &Receipt| {
            may_be_ours(receipt) && digest.is_some_and(|ours| ours.rows == receipt.rows())
        };
        for (position, receipt) in receipts.iter().enumerate() {
            if has_as_many_rows(receipt)
                && receipt.has_its_files(target)
                && Digest::of_files(target, &receipt.journal, columns)? == digest
            {
                return Ok(Some(receipts.swap_remove(position)));
            }
        }

        for receipt in &receipts {
            if !receipt.has_its_files(target) && (self.has_key_of(receipt) || has_as_many_rows(receipt)) {
                return Err(receipt.doubt(
                    "what seem to be this job's rows, in files that have since gone; \
                     to add the rows all the same, delete this receipt",
                ));
            }
            if receipt.rows() > 0 && self.shares_a_source_with(&receipt.journal) {
                return Err(receipt.doubt(&format!(
                    "rows of this job's input files, as they were then. Those rows ({}) are in the table, in {}. \
                     Take them out of the input or the table, or they will be there twice; then delete this \
                     receipt and run the job again",
                    receipt.rows(),
                    receipt.file_pattern()
                )));
            }
        }
        Ok(None)
    }

    fn has_key_of(&self, receipt: &Receipt) -> bool {
        self.key.is_some() && receipt.journal.job == self.key
    }

    fn receipt_of_run(&self, target: &Path) -> Result<Option<Receipt>> {
        let Name::Run(id) = &self.name else { return Ok(None) };
        let path = target.join(self.receipt_name(0));
        match Journal::load(&path)? {
            Some(journal) if journal.sources != self.sources => {
                let cause =
                    format!("the run `{id}` was committed from other input files; a new job needs a new id");
                Err(refusal(io::ErrorKind::AlreadyExists, cause, &path))
            }
            journal => Ok(journal.map(|journal| Receipt { path, journal })),
        }
    }

    fn shares_a_source_with(&self, journal: &Journal) -> bool {
        let theirs: HashSet<&u64> = journal.sources.iter().chain(&journal.source_paths).collect();
        self.sources.iter().chain(&self.source_paths).any(|source| theirs.contains(source))
    }
}

impl Receipt {
    fn rows(&self) -> u64 {
        self.journal.files.iter().map(|file| file.rows).sum()
    }

    fn has_its_files(&self, target: &Path) -> bool {
        self.journal.new_paths().all(|path| target.join(path).exists())
    }

    /// The names of its files, which end in their job's id.
    fn file_pattern(&self) -> String {
        let ending = self.journal.files.first().and_then(|file| file.path.rsplit('-').next());
        format!("the files called part-*-{}", ending.unwrap_or("*"))
    }

    fn doubt(&self, what: &str) -> Error {
        let cause = format!("an interrupted job committed {what}");
        refusal(io::ErrorKind::AlreadyExists, cause, &self.path)
    }
}

/// Whether the receipt at `path` goes once the caller has heard of its job's success.
pub(super) fn is_pending(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(RECEIPT_PREFIX))
}

fn pending_receipts(target: &Path) -> Result<Vec<Receipt>> {
    let entries = if_present(target, fs::read_dir(target).and_then(Iterator::collect::<io::Result<Vec<_>>>))?;
    let mut receipts = Vec::new();
    for path in entries.iter().flatten().map(|entry| entry.path()).filter(|path| is_pending(path)) {
        receipts.extend(Journal::load(&path)?.map(|journal| Receipt { path, journal }));
    }
    Ok(receipts)
}

/// Equal for the same rows in any order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digest {
    rows: u64,
    hash_sum: u64,
}

impl Digest {
    fn of_input(input: &dyn Input, columns: &Columns) -> Result<Self> {
        let mut digest = Self::default();
        for part in 0..input.parts() {
            for batch in input.read(part, &columns.all)? {
                digest.add(batch?, columns)?;
            }
        }
        Ok(digest)
    }

    /// `None` if the journal's new files cannot be read as `columns`.
    fn of_files(target: &Path, journal: &Journal, columns: &Columns) -> Result<Option<Self>> {
        let read = || -> Result<Self> {
            let mut digest = Self::default();
            let as_input =
                ScanOptions::default().with_schema(Arc::clone(&columns.schema), SchemaMatch::ByName);
            let names = columns.schema.fields().iter().map(|field| ColumnPath::new([field.name()]));
            let scan = ScanOptions::default().with_columns(names);
            let paths = journal.new_paths().map(|path| target.join(path).to_string_lossy().into_owned());
            for batch in
                Table::open(paths, &TableOptions::default().with_scan_options(as_input))?.scan(&scan)?
            {
                digest.add(batch?, columns)?;
            }
            Ok(digest)
        };
        match read() {
            Err(error) if error.kind() != ErrorKind::Io => Ok(None),
            digest => digest.map(Some),
        }
    }

    fn add(&mut self, batch: RecordBatch, columns: &Columns) -> Result<()> {
        let hashes = row_hashes(&columns.conform(vec![batch], &columns.all)?)?;
        self.rows += hashes.len() as u64;
        self.hash_sum = hashes.into_iter().fold(self.hash_sum, u64::wrapping_add);
        Ok(())
    }
}
