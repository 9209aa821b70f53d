//! Bringing an index up to date: repair, add, tidy. Another builder, or a writer, may be at work meanwhile.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use super::{
    Index, IndexOptions, Pending, Report,
    build::{self, publish},
    catalog::{Catalog, Column},
    columns,
    tidy::{has_gone_files, tidy},
};
use crate::{Error, ErrorKind, Listing, Result, storage::Entry};

/// How often work is begun again because a segment was damaged, or another builder took it away.
const MAX_ATTEMPTS: usize = 8;

/// An unfinished file that has not grown for so long is taken for a killed builder's.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(super) struct Update<'a> {
    pub index: &'a Index,
    pub options: &'a IndexOptions,
    pub report: Report,
}

impl<'a> Update<'a> {
    pub fn new(index: &'a Index, options: &'a IndexOptions) -> Result<Self> {
        options.check()?;
        Ok(Self { index, options, report: Report::default() })
    }

    pub fn run(mut self) -> Result<Report> {
        let mut attempts = 1..MAX_ATTEMPTS;
        loop {
            let added = self.add_pending();
            let damaged = self.report.damage.len();
            // The keys of files that are gone must go, even if new files could not be read.
            let tidied = self.tidy(None);
            match added.and(tidied) {
                Ok(()) if self.report.damage.len() > damaged && attempts.next().is_some() => {}
                Ok(()) => return Ok(self.report),
                Err(error) if is_taken_away(&error) && attempts.next().is_some() => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn add_pending(&mut self) -> Result<()> {
        let (catalog, all_pending) = self.pending()?;
        let all_files = all_pending.iter().flat_map(|pending| &pending.files);
        self.options.monitor.expect(all_files.map(Entry::size_bytes).sum());
        self.report.skipped.clear();
        for Pending { column, files } in &all_pending {
            build::add(&catalog, column, &Vec::from_iter(files), self.options, &mut self.report)?;
        }
        Ok(())
    }

    /// Deletes what is damaged, makes sure that each column has a segment, and finds the files that none covers.
    pub fn pending(&mut self) -> Result<(Catalog, Vec<Pending>)> {
        let (catalog, listing) = self.index.look()?;
        let names = columns::with_new(&catalog, &listing, &self.options.columns)?;
        if names.is_empty() {
            return Err(
                Error::invalid("it has no index yet, so name the columns to index").at(&self.index.path)
            );
        }
        let mut all_pending = Vec::new();
        for name in names {
            let column = catalog.column(&name);
            let damage =
                column.map(|column| self.find_damage(&catalog, column)).transpose()?.unwrap_or_default();
            // An empty segment keeps the column's name through a kill.
            if column.is_none_or(|column| column.entries.len() == damage.len()) {
                publish(&catalog, &name, Vec::new())?;
            }
            let is_covered = |file: &&Entry| {
                let Some(column) = column else { return false };
                let segment =
                    catalog.covering(column, file).map(|(number, _)| &catalog.segments(column).whole[number]);
                segment.is_some_and(|segment| !damage.contains_key(segment.entry.path()))
            };
            let files = entries(&listing).filter(|file| !is_covered(file)).cloned().collect();
            all_pending.push(Pending { column: name, files });
            for (path, error) in damage {
                catalog.file_system.delete(&path)?;
                self.report.damage.push(error);
            }
        }
        Ok((catalog, all_pending))
    }

    /// The damaged segments of `column`, by path. Any other reason why one cannot be read is an error.
    fn find_damage(&self, catalog: &Catalog, column: &Column) -> Result<HashMap<String, Error>> {
        let (file_system, meter) = (&*catalog.file_system, self.options.monitor.meter().beside());
        let segments = catalog.segments(column);
        let mut faults: Vec<_> =
            segments.unreadable.iter().map(|(entry, error)| (entry, error.duplicate())).collect();
        for segment in segments.whole.iter().filter(|_| self.options.verifies) {
            let checked =
                segment.body(file_system, &meter).and_then(|body| build::check(body, segment.row_groups));
            faults.extend(checked.err().map(|error| (&segment.entry, error)));
        }
        let damage = |(entry, error): (&Entry, Error)| match error.kind() {
            ErrorKind::Corrupt => Ok((entry.path().to_owned(), error)),
            _ => Err(error),
        };
        faults.into_iter().map(damage).collect()
    }

    /// Tidies `only` that column, or all, until a fresh look at the table finds nothing to do. So a segment that
    /// was published while a writer removed rows does not keep their keys.
    pub fn tidy(&mut self, only: Option<&str>) -> Result<()> {
        let mut failures = 1..MAX_ATTEMPTS;
        for _ in 0..4 * MAX_ATTEMPTS {
            let (catalog, listing) = self.index.look()?;
            let files: Vec<_> = entries(&listing).cloned().collect();
            let is_wanted =
                |column: &&Column| only.is_none_or(|name| column.name.to_lowercase() == name.to_lowercase());
            let columns: Vec<_> = catalog.columns().filter(is_wanted).collect();
            match self.tidy_once(&catalog, &columns, &files) {
                Ok(true) => {}
                Ok(false) => return share(&catalog, &columns, &files),
                Err(error) if error.kind() == ErrorKind::Corrupt => self.delete_damaged(&catalog, error)?,
                Err(error)
                    if error.kind() == ErrorKind::Io
                        && failures.next().is_some()
                        && was_changed(&catalog) => {}
                Err(error) => return Err(error),
            }
        }
        Err(Error::new(ErrorKind::Io, "other programs kept changing the table or its index")
            .at(&self.index.path))
    }

    fn tidy_once(&mut self, catalog: &Catalog, columns: &[&Column], files: &[Entry]) -> Result<bool> {
        // A file that is under way may hold keys that must go. Its builder, if it lives, begins again.
        let removes_keys = columns.iter().any(|column| has_gone_files(catalog, column, files));
        let is_abandoned =
            |file: &Entry| file.change_time().is_some_and(|time| time < SystemTime::now() - ABANDONED_AFTER);
        for file in catalog.unfinished.iter().filter(|file| removes_keys || is_abandoned(file)) {
            catalog.file_system.delete(file.path())?;
        }
        let mut changed = false;
        for column in columns {
            changed |= tidy(catalog, column, files, self.options, &mut self.report)?;
        }
        match columns.iter().flat_map(|column| column.known_faults()).next() {
            Some(fault) => Err(fault.duplicate()),
            None => Ok(changed),
        }
    }

    /// Deletes the segment that `error` is about.
    fn delete_damaged(&mut self, catalog: &Catalog, error: Error) -> Result<()> {
        let is_named = |entry: &Entry| error.place().file.as_deref() == Some(entry.path());
        let Some(column) = catalog.columns().find(|column| column.entries.iter().any(is_named)) else {
            return Err(error);
        };
        publish(catalog, &column.name, Vec::new())?;
        column
            .entries
            .iter()
            .filter(|entry| is_named(entry))
            .try_for_each(|entry| catalog.file_system.delete(entry.path()))?;
        self.report.damage.push(error);
        Ok(())
    }
}

pub(super) fn entries(listing: &Listing) -> impl Iterator<Item = &Entry> {
    listing.files().iter().map(|file| file.entry())
}

fn was_changed(catalog: &Catalog) -> bool {
    catalog.list_again().is_ok_and(|now| catalog.differs_from(&now))
}

/// Whether a segment or an unfinished file was gone when it was needed.
fn is_taken_away(error: &Error) -> bool {
    error.io_error().is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound)
        && error.place().file.as_deref().is_some_and(|path| path.contains(super::names::FOLDER))
}

/// Lets those read each segment who can read all of its files.
fn share(catalog: &Catalog, columns: &[&Column], files: &[Entry]) -> Result<()> {
    for column in columns {
        let segments = &catalog.segments(column).whole;
        let mut by_segment = vec![Vec::new(); segments.len()];
        for file in files {
            if let Some((segment, _)) = catalog.covering(column, file) {
                by_segment[segment].push(file);
            }
        }
        for (segment, files) in segments.iter().zip(by_segment) {
            catalog.file_system.share_like(segment.entry.path(), &files)?;
        }
    }
    Ok(())
}
