//! A job's steps in order: plan, shuffle, stage and commit.

use std::{
    cmp::Reverse,
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io::{BufWriter, Seek},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use super::{
    Job, Report,
    commit::Commit,
    indexes,
    journal::{Journal, NewFile},
    partitions::refuse_second_names,
    permissions,
    places::{Places, at},
    plan::plan,
    prepare::{Prepared, Work},
    replace::Division,
    retry::Receipt,
    shuffle::{FileRows, Shuffled},
    sort::Sorter,
    style::TableAccess,
};
use crate::{Error, OrcWriter, Result, storage::concurrent};

/// Does `work`. Also gives the path of its receipt, if it has one.
pub(super) fn write(job: &Job, work: Work, places: &Places) -> Result<(Report, Option<PathBuf>)> {
    let (journal, mut report) = match work {
        Work::Done(receipt) => {
            let mut report = resumed(&receipt);
            indexes::update(job, &places.target, &receipt.journal, &mut report)?;
            return Ok((report, Some(receipt.path)));
        }
        Work::Nothing(attempt) => {
            places.create_staging(None)?;
            let mut journal = Journal::default();
            attempt.sign(&mut journal, 0);
            let report = journal.report();
            (journal, report)
        }
        Work::Write(prepared) => prepared.stage(places)?,
    };
    Commit { journal: &journal, places }.run()?;
    indexes::update(job, &places.target, &journal, &mut report)?;
    Ok((report, journal.receipt_name().map(|name| places.target.join(name))))
}

/// What [`write`] would report, but for the files' sizes.
pub(super) fn rehearse(work: Work) -> Result<Report> {
    match work {
        Work::Done(receipt) => Ok(resumed(&receipt)),
        Work::Nothing(_) => Ok(Journal::default().report()),
        Work::Write(prepared) => {
            let (_, journal) = prepared.route(None)?;
            Ok(prepared.report(&journal, 0))
        }
    }
}

fn resumed(receipt: &Receipt) -> Report {
    Report { resumed: true, ..receipt.journal.report() }
}

impl Prepared<'_> {
    /// Reads the input. Gives its rows by file, and a journal with those files in the same order.
    fn route(&self, spill_folder: Option<&Path>) -> Result<(Shuffled, Journal)> {
        let plan = plan(self)?;
        let mut shuffled =
            Shuffled::new(&self.input, &self.columns, &plan, &self.budget, spill_folder, &self.job.monitor)?;
        let written: HashSet<&str> = shuffled.files.iter().map(|file| file.folder.as_str()).collect();
        for rule in &self.key_rules {
            rule.check(&written)?;
        }
        let division = self.replaced_files(&written)?;
        refuse_second_names(&self.table, written.iter().map(|partition| self.partitions.home(partition)))?;
        if shuffled.files.is_empty() {
            shuffled.files.extend(self.file_to_keep_the_columns(&division)?);
        }

        let job_id = RandomState::new().hash_one(SystemTime::now());
        let new_file = |file: &FileRows| {
            let (folder, task, codec) =
                (self.partitions.home(&file.folder), file.task, self.writer.compression);
            let path = format!("{folder}part-{task:05}-{job_id:016x}.{codec}.orc");
            NewFile { path, task, rows: file.rows, size_bytes: 0 }
        };
        let mut journal =
            Journal { files: shuffled.files.iter().map(new_file).collect(), ..Journal::default() };
        self.record_replaced(&division.replaced, &shuffled.part_rows, &mut journal)?;
        self.attempt.sign(&mut journal, job_id);
        Ok((shuffled, journal))
    }

    /// A file without rows, where the table's columns would otherwise go with the last of its rows, or
    /// a new table would have none.
    fn file_to_keep_the_columns(&self, division: &Division) -> Result<Option<FileRows>> {
        if self.is_new_table {
            return Ok(Some(FileRows::empty(&self.columns.null_folder())));
        }
        let Some(partition) = division.replaced.iter().find_map(|file| self.partitions.of(file)) else {
            return Ok(None);
        };
        let staying_columns = self.table.columns_of(division.staying.iter().copied())?;
        let are_kept = staying_columns == self.table.columns_of(self.table.files.iter())?;
        Ok((!are_kept).then(|| FileRows::empty(partition)))
    }

    /// Writes every new file under the staging folder.
    fn stage(&self, places: &Places) -> Result<(Journal, Report)> {
        let access = TableAccess::new(&self.table, &self.partitions);
        places.create_staging(access.staging_mode)?;
        let (shuffled, mut journal) = self.route(Some(&places.staging))?;
        journal.folder_mode = access.folder_mode;

        let mut largest_first: Vec<_> = journal.files.iter_mut().enumerate().collect();
        largest_first.sort_by_key(|(_, file)| Reverse(file.rows));
        let spilled_by_sorts = concurrent::map(self.budget.threads, largest_first, |(number, file)| {
            let (path, rows) = (places.staged(number), &shuffled.files[number]);
            let sink =
                BufWriter::with_capacity(1 << 16, permissions::create_file(&path, access.of(&rows.folder))?);
            let named = |error: Error| error.at(places.target.join(&file.path).display());
            let stripe_bytes = self.writer.stripe_bytes.min(self.budget.stripe_bytes);
            let options = self.writer.clone().with_stripe_bytes(stripe_bytes);
            let mut writer = OrcWriter::new(sink, Arc::clone(&self.columns.stored_schema), &options)?;
            let mut emit = |batch| {
                writer.write(&batch).map_err(named)?;
                self.job.monitor.advance(batch.num_rows())
            };
            let mut batches = shuffled.batches(rows);
            let spilled_bytes = if self.columns.order.columns().is_empty() {
                batches.try_for_each(|batch| emit(batch?.0))?;
                0
            } else {
                self.sorter(places).sort(batches, &mut emit)?
            };
            file.size_bytes = at(&path, writer.finish().map_err(named)?.stream_position())?;
            Ok(spilled_bytes)
        })?;
        let report = self.report(&journal, shuffled.spilled_bytes() + spilled_by_sorts.iter().sum::<u64>());
        Ok((journal, report))
    }

    fn sorter<'a>(&'a self, places: &'a Places) -> Sorter<'a> {
        Sorter {
            order: &self.columns.order,
            memory_bytes: self.budget.sort_bytes,
            spill_folder: &places.staging,
        }
    }

    fn report(&self, journal: &Journal, spilled_bytes: u64) -> Report {
        Report { added_columns: self.input.added_columns.clone(), spilled_bytes, ..journal.report() }
    }
}
