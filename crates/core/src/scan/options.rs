//! What a scan should read, and with what means.

use std::{
    ops::Range,
    sync::{Arc, atomic::AtomicBool},
};

use arrow::datatypes::{Schema, SchemaRef};

use crate::{
    ColumnPath, Predicate, SchemaMatch, TimestampUnit, orc::time::Zone, schema::with_timestamps,
    storage::IoPolicy,
};

/// The settings of a scan. The default reads every row and column on the calling thread.
#[derive(Clone, Debug)]
pub struct ScanOptions {
    pub(crate) filter: Option<Predicate>,
    pub(crate) columns: Option<Vec<ColumnPath>>,
    pub(crate) mask_columns: Option<Vec<ColumnPath>>,
    pub(crate) file_column: Option<String>,
    pub(crate) position_column: Option<String>,
    pub(crate) schema: Option<SchemaRef>,
    pub(crate) schema_match: SchemaMatch,
    pub(crate) case_sensitive: bool,
    pub(crate) timestamp_unit: TimestampUnit,
    pub(crate) time_zone: Option<Arc<str>>,
    pub(crate) rewrite: Option<crate::Rewrite>,
    /// For a host that stands in for Apache ORC's reader, and must not read a file otherwise.
    pub(crate) like_apache_orc: bool,
    pub(crate) uses_index: bool,
    pub(crate) batch_rows: usize,
    pub(crate) limit: Option<u64>,
    pub(crate) order: Vec<String>,
    pub(crate) threads: usize,
    pub(crate) io_policy: Option<IoPolicy>,
    pub(crate) max_gap_bytes: Option<u64>,
    pub(crate) max_waste_ratio: Option<f64>,
    pub(crate) memory_bytes: Option<usize>,
    /// What this scan and others have between them. One row may take it all.
    pub(crate) shared_memory_bytes: usize,
    pub(crate) split: Option<Range<u64>>,
    pub(crate) stop: Option<Arc<AtomicBool>>,
}

impl Default for ScanOptions {
    fn default() -> Self {
        Self {
            filter: None,
            columns: None,
            mask_columns: None,
            file_column: None,
            position_column: None,
            schema: None,
            schema_match: SchemaMatch::ByName,
            case_sensitive: false,
            timestamp_unit: TimestampUnit::Auto,
            time_zone: None,
            rewrite: None,
            like_apache_orc: false,
            uses_index: true,
            batch_rows: 16_384,
            limit: None,
            order: Vec::new(),
            threads: 1,
            io_policy: None,
            max_gap_bytes: None,
            max_waste_ratio: None,
            memory_bytes: None,
            shared_memory_bytes: 0,
            split: None,
            stop: None,
        }
    }
}

fn paths(columns: impl IntoIterator<Item = impl Into<ColumnPath>>) -> Option<Vec<ColumnPath>> {
    Some(columns.into_iter().map(Into::into).collect())
}

impl ScanOptions {
    /// Keeps only the rows for which `filter` is true.
    #[must_use]
    pub fn with_filter(self, filter: Predicate) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Returns these columns, in this order. A struct's field comes as a column of its own, called
    /// `a.b`. With none, batches only count rows.
    #[must_use]
    pub fn with_columns(self, columns: impl IntoIterator<Item = impl Into<ColumnPath>>) -> Self {
        Self { columns: paths(columns), ..self }
    }

    /// Lets the caller filter too: [`Scan::step`](crate::Scan::step) offers these columns of the
    /// rows that passed the filter, before any others are fetched.
    #[must_use]
    pub fn with_mask_columns(self, columns: impl IntoIterator<Item = impl Into<ColumnPath>>) -> Self {
        Self { mask_columns: paths(columns), ..self }
    }

    /// Adds a column of this name to the result, after the others, with the path of each row's file. Filters
    /// do not see it.
    #[must_use]
    pub fn with_file_column(self, name: impl Into<String>) -> Self {
        Self { file_column: Some(name.into()), ..self }
    }

    /// Adds a last column of this name to the result, with each row's number in its file, from 0, as an
    /// `Int64`. Filters do not see it.
    #[must_use]
    pub fn with_position_column(self, name: impl Into<String>) -> Self {
        Self { position_column: Some(name.into()), ..self }
    }

    /// Reads files as `schema`. A column that a file lacks is null, a narrower one is widened, and
    /// any other difference of type is an error.
    #[must_use]
    pub fn with_schema(self, schema: SchemaRef, schema_match: SchemaMatch) -> Self {
        Self { schema: Some(schema), schema_match, ..self }
    }

    /// By default a name that has no exact match may differ in letter case, if that is unambiguous.
    #[must_use]
    pub fn with_case_sensitive(self, case_sensitive: bool) -> Self {
        Self { case_sensitive, ..self }
    }

    /// The type of all timestamps, unless it is [`TimestampUnit::Auto`] also of a given schema's.
    #[must_use]
    pub fn with_timestamp_unit(self, timestamp_unit: TimestampUnit) -> Self {
        Self { timestamp_unit, ..self }
    }

    /// ORC's `timestamp` is what a wall clock showed, and by default comes without a zone. This
    /// takes the clock to have been in the zone `name`, as Spark and Hive do with the JVM's, and
    /// gives instants.
    #[must_use]
    pub fn with_time_zone(self, name: impl AsRef<str>) -> Self {
        Self { time_zone: Some(Zone::arrow_name(name.as_ref()).into()), ..self }
    }

    /// Whether a [`Table`](crate::Table) uses its [index](crate::index); by default it does. The rows are the same
    /// either way.
    #[must_use]
    pub fn with_index(self, uses_index: bool) -> Self {
        Self { uses_index, ..self }
    }

    /// The most rows in a batch; 16,384 by default. Very wide rows come in smaller batches.
    #[must_use]
    pub fn with_batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    /// Stops reading after this many rows have been returned.
    #[must_use]
    pub fn with_limit(self, limit: u64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Returns the first rows in this order, as many as the [limit](Self::with_limit), which it needs. Each
    /// column is written `name [asc|desc] [nulls first|nulls last]`; nulls come first when ascending, and
    /// rows that tie keep their order.
    ///
    /// Only these columns are read of all the rows that pass the filter, and the others only of the winners.
    /// Those must fit the memory cap. Such a scan cannot be [resumed](crate::Scan::reached).
    #[must_use]
    pub fn with_order(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { order: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// With one, the default, all work and all reads happen on the calling thread. With more, that
    /// many threads of the scan's own decode, a bounded way ahead of the caller.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Overrides each source's own policy.
    #[must_use]
    pub fn with_io_policy(self, io_policy: IoPolicy) -> Self {
        Self { io_policy: Some(io_policy), ..self }
    }

    /// Caps the memory for fetched bytes, decompressed chunks, dictionaries and filter columns.
    /// Near it the scan does less at once, and sets a dictionary that does not fit aside in a temporary
    /// file. Returned batches are the caller's and do not count, but none is over half the cap unless it
    /// is one row. A row larger than the cap is an error.
    #[must_use]
    pub fn with_memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes: Some(memory_bytes), ..self }
    }

    /// Reads only the stripes that start in this byte range, so that ranges which tile a file
    /// return each row once.
    #[must_use]
    pub fn with_split(self, split: Range<u64>) -> Self {
        Self { split: Some(split), ..self }
    }

    /// Cancels every scan of these options once `stop` is set, such as those that a job starts by itself.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    #[must_use]
    pub fn with_stop(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// The schema of [`with_schema`](Self::with_schema), with the timestamps that these options ask for.
    pub fn given_schema(&self) -> Option<SchemaRef> {
        self.schema.as_ref().map(|schema| self.retimed(schema))
    }

    /// The policy for a source whose own is `of_source`.
    pub(crate) fn io_policy_over(&self, of_source: IoPolicy) -> IoPolicy {
        let policy = self.io_policy.unwrap_or(of_source);
        policy
            .with_max_gap_bytes(self.max_gap_bytes.unwrap_or(policy.max_gap_bytes))
            .with_max_waste_ratio(self.max_waste_ratio.unwrap_or(policy.max_waste_ratio))
    }

    /// `schema` with the timestamps that these options ask for.
    pub(crate) fn retimed(&self, schema: &Schema) -> SchemaRef {
        let retimed = |field| with_timestamps(field, self.timestamp_unit, self.time_zone.as_ref());
        Arc::new(Schema::new(schema.fields().iter().map(retimed).collect::<Vec<_>>()))
    }
}
