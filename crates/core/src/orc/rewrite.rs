//! Reading files and writing their rows again, so that every reader sees what it saw before.
//!
//! Readers make different things of one stored time: Spark an instant, Trino and pyarrow a wall clock
//! time, and only some of them heed the calendar. So a rewrite keeps the stored numbers, with their
//! zone and calendar. Where the files differ in those, it takes one of each, and refuses any value
//! that would then read differently.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use prost::Message;

use super::{
    format::{
        Tail,
        proto::{ColumnStatistics, TypeKind},
    },
    reader::Slot,
    time::{Calendar, GREGORIAN_START_DAY, SECONDS_PER_DAY, TimeBasis},
    trust,
};
use crate::{Error, OrcFile, Result, ScanOptions, TimestampUnit, WriterOptions, schema::with_timestamps};

/// The zone and calendar in which the rows of some files are written again.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub(crate) basis: Arc<TimeBasis>,
    wall_clock_columns: Vec<String>,
}

/// What a [`Rewrite`] needs to know of one file. It is small, so the file need not stay open.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct StoredTimes {
    file_name: String,
    /// Each stripe's zone and rows; none if the file has no `timestamp` column.
    stripes: Vec<(Option<String>, u64)>,
    /// `None` if the statistics show that no value depends on it.
    calendar: Option<Calendar>,
}

impl OrcFile {
    /// Reads every stripe's footer if the file has a `timestamp` column, and otherwise nothing.
    #[doc(hidden)]
    pub fn stored_times(&self) -> Result<StoredTimes> {
        let tail = &self.tail;
        let mut stripes = Vec::new();
        if tail.columns.iter().any(|column| column.kind == TypeKind::Timestamp) {
            for stripe in self.stripes() {
                let stripe = stripe?;
                stripes.push((stripe.writer_time_zone, stripe.rows as u64));
            }
        }
        let has_old_days = (0..tail.columns.len()).any(|column| may_have_old_days(tail, column));
        let calendar = has_old_days.then_some(tail.calendar);
        Ok(StoredTimes { file_name: self.name().to_owned(), stripes, calendar })
    }
}

/// Whether `column` may hold a day that the two calendars name differently.
fn may_have_old_days(tail: &Tail, column: usize) -> bool {
    if !matches!(tail.columns[column].kind, TypeKind::Date | TypeKind::Timestamp | TypeKind::TimestampInstant)
    {
        return false;
    }
    let stored = tail.statistics.get(column).filter(|_| trust::merged_statistics(tail));
    let Some(statistics) = stored.and_then(|stored| ColumnStatistics::decode(stored.clone()).ok()) else {
        return tail.rows > 0;
    };
    let first_date = statistics.date_statistics.as_ref().and_then(|dates| dates.minimum);
    let first_millis = statistics.timestamp_statistics.as_ref().and_then(|times| times.minimum_utc);
    match first_date.map(i64::from).or(first_millis.map(|millis| millis / (SECONDS_PER_DAY * 1000))) {
        Some(first_day) => first_day <= GREGORIAN_START_DAY + 2,
        // Without a row index, Java counts neither values nor nulls.
        None => {
            let has_counted = tail.row_index_stride > 0 || statistics.has_null();
            tail.rows > 0 && !(has_counted && statistics.number_of_values() == 0)
        }
    }
}

impl Rewrite {
    /// Fails if some of `files` name their zone and others do not.
    pub fn of(files: &[StoredTimes]) -> Result<Self> {
        let calendar = files.iter().find_map(|file| file.calendar).unwrap_or(Calendar::Proleptic);
        Ok(Self {
            basis: Arc::new(TimeBasis::new(common_zone(files)?, calendar)?),
            wall_clock_columns: Vec::new(),
        })
    }

    /// Leaves these top-level columns as wall clock times, as those that name folders must be.
    #[must_use]
    pub fn with_wall_clock_columns(self, wall_clock_columns: Vec<String>) -> Self {
        Self { wall_clock_columns, ..self }
    }

    /// The files' `schema` as it is between the scan and the writer. If the clocks of the zone change,
    /// `timestamp` columns are instants in it.
    pub fn schema(&self, schema: &Schema) -> SchemaRef {
        let fields: Fields = schema.fields().iter().map(|field| self.carried(field.name(), field)).collect();
        Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
    }

    /// `field`, which is or lies in the top-level `column`, as it is between the scan and the writer.
    fn carried(&self, column: &str, field: &FieldRef) -> FieldRef {
        let is_wall_clock = self.wall_clock_columns.iter().any(|name| name == column);
        let zone = self.basis.arrow_zone().filter(|_| !is_wall_clock).map(Arc::from);
        with_timestamps(field, TimestampUnit::Auto, zone.as_ref())
    }

    /// Where an output column is not the one in `slots[slot]`, adds a slot for it. Returns the output's.
    pub(crate) fn output_slot(&self, slots: &mut Vec<Slot>, slot: usize) -> usize {
        let Slot { position, path, field } = &slots[slot];
        let carried = |field| self.carried(path[0].name(), field);
        let output =
            Slot { position: *position, path: path.iter().map(carried).collect(), field: carried(field) };
        if output.field == *field {
            return slot;
        }
        slots.push(output);
        slots.len() - 1
    }

    /// `options` for reading the files. Such a scan returns columns as [`schema`](Self::schema) has
    /// them, while its filter still sees wall clock times. It fails at a value that a rewrite would alter.
    pub fn scan_options(&self, mut options: ScanOptions) -> ScanOptions {
        options.rewrite = Some(self.clone());
        options
    }

    /// `options` for writing what that scan returns.
    pub fn writer_options(&self, mut options: WriterOptions) -> WriterOptions {
        options.time_basis = TimeBasis::clone(&self.basis);
        options
    }
}

/// A zone whose clocks change comes first, since no other can tell its repeated hour apart. Then
/// comes the one with the most rows.
fn common_zone(files: &[StoredTimes]) -> Result<Option<String>> {
    let mut named: Vec<(TimeBasis, u64)> = Vec::new();
    let (mut file_with_zone, mut file_without_zone) = (None, None);
    for file in files {
        for (name, rows) in file.stripes.iter().filter(|(_, rows)| *rows > 0) {
            if name.is_none() {
                file_without_zone = Some(&file.file_name);
                continue;
            }
            file_with_zone = Some(&file.file_name);
            match named.iter_mut().find(|(basis, _)| basis.zone_name == *name) {
                Some((_, total_rows)) => *total_rows += rows,
                None => {
                    let basis = TimeBasis::new(name.clone(), Calendar::Proleptic);
                    named.push((basis.map_err(|error| error.in_file(&file.file_name))?, *rows));
                }
            }
        }
    }
    match (file_with_zone, file_without_zone) {
        (Some(with), Some(without)) => Err(Error::unsupported(format!(
            "{with} names the time zone of its timestamps and {without} does not, so readers would see other \
             times if they were rewritten together"
        ))),
        (None, Some(_)) => Ok(None),
        _ => {
            let best = named.into_iter().max_by_key(|(basis, rows)| (basis.zone.changes(), *rows));
            Ok(best.map(|(basis, _)| basis).unwrap_or_default().zone_name)
        }
    }
}
