//! From paths, URLs and flags to a table and the options to scan it with.

use std::{num::NonZeroUsize, sync::Arc, thread};

use clap::{Args, ValueEnum};
use orcsieve::{
    Error, Result, Scan, ScanOptions, SchemaMatch, Table, TableOptions, TimestampUnit,
    arrow::datatypes::SchemaRef,
    index::IndexUse,
    parse_schema,
    storage::{FileSystem, IoPolicy, LocalFileSystem},
};
use orcsieve_cloud::{CloudFileSystem, is_url};
use orcsieve_inputs::read_column;
use orcsieve_sql::SqlFilter;

use crate::{note, progress::Progress, sizes, text::printable};

/// The flags of every command that reads a table.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadArguments {
    /// Threads to work with [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The table's columns, such as "id bigint, name string", in place of merging those of its files
    #[arg(long, value_name = "COLUMNS")]
    schema: Option<String>,

    /// The unit of timestamps: auto, s, ms, us, ns, or exact for decimal seconds [default: auto]
    #[arg(long, value_name = "UNIT")]
    pub timestamp_unit: Option<TimestampUnit>,

    /// Leave the table's index alone, and read as if it had none
    #[arg(long)]
    no_index: bool,

    /// How to ask for bytes [default: remote for URLs and with --max-gap or --max-waste, else local]
    #[arg(long, value_name = "POLICY")]
    io: Option<Io>,

    /// Join two reads into one request across a gap of at most this size [default: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = sizes::parse_bytes)]
    max_gap: Option<u64>,

    /// Let gaps add this share to the bytes: 0 for the fewest bytes, inf for the fewest requests [default: 0.1]
    #[arg(long, value_name = "RATIO", value_parser = parse_ratio)]
    max_waste: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Io {
    /// Many small reads, for the fewest bytes
    Local,
    /// Whole compression chunks, many at once, for storage with latency
    Remote,
}

fn parse_ratio(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ratio| *ratio >= 0.0).ok_or("expected a number that is 0 or more")
}

/// What `--threads` says, or its default.
pub fn threads_or_cores(threads: Option<u16>) -> usize {
    threads.map_or_else(|| thread::available_parallelism().map_or(1, NonZeroUsize::get), usize::from)
}

/// Starts a scan, and says so if a part of the table's index could not be read.
pub fn start_scan(table: &Table, options: &ScanOptions) -> Result<Scan> {
    let scan = {
        let _progress = Progress::start("Searching the index", || (0, 0));
        table.scan(options)?
    };
    note_index_warning(scan.index_use());
    Ok(scan)
}

pub fn note_index_warning(used: &IndexUse) {
    if let Some(warning) = &used.warning {
        note(&format!("warning: {}", printable(warning)));
    }
}

/// The filter of `--where`.
pub fn parse_filter(sql: Option<&str>) -> Result<Option<SqlFilter>> {
    sql.map(|sql| Ok(SqlFilter::parse(sql)?.with_column_reader(read_column))).transpose()
}

/// The local disk, and the object stores if a path is a URL.
pub fn file_system(paths: &[String]) -> Arc<dyn FileSystem> {
    if !paths.iter().any(|path| is_url(path)) {
        return Arc::new(LocalFileSystem::default());
    }
    use_small_pages();
    Arc::new(CloudFileSystem::from_env())
}

/// The allocator asks for huge pages, which makes each of the many threads that wait for an object store
/// hold 4 MB that it never touches.
fn use_small_pages() {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes numbers only. If the kernel refuses it, nothing changes.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64);
    }
}

/// Finds the files under `paths`, leaving out the partitions that `filter` rules out.
fn open_table(
    paths: &[String],
    file_system: Arc<dyn FileSystem>,
    filter: Option<&SqlFilter>,
    scan: ScanOptions,
) -> Result<Table> {
    let mut options = TableOptions::default().with_file_system(file_system).with_scan_options(scan);
    if let Some(filter) = filter.cloned() {
        options = options.with_partition_filter(move |columns| filter.to_partial_predicate(columns));
    }
    Table::open(paths, &options)
}

/// An open table.
pub struct Input {
    pub table: Table,
    /// Holds the filter, the threads and the I/O policy.
    pub options: ScanOptions,
    pub columns_unknown: bool,
}

impl ReadArguments {
    pub fn threads(&self) -> usize {
        threads_or_cores(self.threads)
    }

    /// Opens the table under `paths`, and plans `filter` against its columns.
    pub fn open(&self, paths: &[String], filter: Option<&SqlFilter>) -> Result<Input> {
        self.open_on(file_system(paths), paths, filter)
    }

    pub fn open_on(
        &self,
        file_system: Arc<dyn FileSystem>,
        paths: &[String],
        filter: Option<&SqlFilter>,
    ) -> Result<Input> {
        let mut options = self.scan_options()?;
        let table = {
            let _progress = Progress::start("Finding files", || (0, 0));
            open_table(paths, file_system, filter, options.clone())?
        };
        let columns_unknown = table.columns_unknown();
        if let Some(filter) = filter.filter(|_| !columns_unknown) {
            options = options.with_filter(filter.to_predicate(&table.schema())?);
        }
        Ok(Input { table, options, columns_unknown })
    }

    /// Says why a scan of `table` read from files that its filter had ruled out, if it did.
    pub fn note_pruned_tails(&self, table: &Table) {
        let files = table.pruned_tails_read();
        if self.schema.is_none() && files > 0 {
            let files = sizes::counted(files, "skipped file");
            note(&format!("the table's columns took the tail of {files} too; --schema saves that"));
        }
    }

    pub fn schema(&self) -> Result<Option<SchemaRef>> {
        self.schema.as_deref().map(parse_schema).transpose().map_err(|error| error.at("--schema"))
    }

    pub fn scan_options(&self) -> Result<ScanOptions> {
        let mut options = ScanOptions::default().with_threads(self.threads()).with_index(!self.no_index);
        if let Some(schema) = self.schema()? {
            options = options.with_schema(schema, SchemaMatch::ByName);
        }
        if let Some(unit) = self.timestamp_unit {
            options = options.with_timestamp_unit(unit);
        }
        let tuned = self.max_gap.is_some() || self.max_waste.is_some();
        let mut policy = match self.io {
            Some(Io::Local) if tuned => {
                return Err(Error::invalid("--max-gap and --max-waste have no effect with --io local"));
            }
            Some(Io::Local) => IoPolicy::local(),
            None if !tuned => return Ok(options),
            _ => IoPolicy::remote(),
        };
        if let Some(max_gap_bytes) = self.max_gap {
            policy = policy.with_max_gap_bytes(max_gap_bytes);
        }
        if let Some(ratio) = self.max_waste {
            policy = policy.with_max_waste_ratio(ratio);
        }
        Ok(options.with_io_policy(policy))
    }
}
