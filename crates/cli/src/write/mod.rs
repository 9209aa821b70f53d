//! `orcsieve write`.

pub mod delete;
mod files;
mod summary;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use clap::{Args, ValueEnum};
use orcsieve::{
    Compression, Error, ErrorKind, Result, TimestampUnit, WriterOptions,
    arrow::datatypes::{Schema, SchemaRef},
    partition::PlanOptions,
    write::{self, Input, Job, Report, TableInput, Target},
};
use orcsieve_inputs::{FileInput, Files, Format, read_column, with_pipes};
use orcsieve_sql::{SqlFilter, SqlSelect};

use self::files::InputArguments;
use crate::{
    input::{ReadArguments, file_system, note_index_warning, parse_filter},
    note,
    progress::Progress,
    sizes::parse_bytes,
    text,
};

#[derive(Args)]
pub struct Arguments {
    /// ORC, Parquet, CSV or JSON, also as .gz or .zst: files, folders, globs, s3://, gs:// and az:// URLs, or - for stdin
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,

    /// The local folder of the table to write
    #[arg(long, value_name = "DIR")]
    output: PathBuf,

    /// The columns that name folders, outermost first [default: the table's]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    partition_by: Option<Vec<String>>,

    /// The columns to write, as after SELECT: "*, CAST(id AS int) AS code, date(ts) AS day" [default: all]
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    select: Option<String>,

    /// Make files of about this size [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    target_file_size: Option<u64>,

    /// In place of a size: cut the sorted rows into at most this many equal ranges
    #[arg(long, value_name = "N", conflicts_with = "target_file_size")]
    tasks: Option<usize>,

    /// Let a task be this much heavier than the mean, to make fewer files
    #[arg(long, value_name = "RATIO", default_value_t = PlanOptions::DEFAULT_TOLERANCE)]
    tolerance: f64,

    /// Write only the rows for which this SQL expression is true
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: Option<String>,

    /// The order within a partition; a column may be followed by desc, and nulls first or nulls last
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    sort_by: Vec<String>,

    /// The columns to write bloom filters for, or '' for none [default: the table's]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    bloom: Option<Vec<String>>,

    /// How often a bloom filter may admit an absent value [default: the table's, or 0.01]
    #[arg(long, value_name = "RATE", requires = "bloom")]
    bloom_fpp: Option<f64>,

    /// zstd, zlib, snappy, lz4, brotli or none [default: the table's, or zstd]
    #[arg(long, value_name = "CODEC")]
    compression: Option<Compression>,

    /// The codec's level [default: 3 for zstd, 5 for zlib and brotli]
    #[arg(long, value_name = "N")]
    compression_level: Option<i32>,

    /// What to do if the folder is not empty
    #[arg(long, default_value = "error")]
    mode: Mode,

    /// Read the input and say what would be written and removed, but change nothing
    #[arg(long)]
    dry_run: bool,

    /// A name for this job, which the table then takes only once, however often it is run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,

    /// The table is not bucketed, although Hive has named its files as it names buckets
    #[arg(long)]
    unbucketed: bool,

    /// The memory for rows; the rest is spilled to the output's disk [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory: Option<u64>,

    #[command(flatten)]
    input: InputArguments,

    #[command(flatten)]
    read: ReadArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Refuse
    Error,
    /// Add the new files beside the old
    Append,
    /// Replace the partitions that get rows; of the table itself as input, the files that are read
    OverwritePartitions,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let started = Instant::now();
    if arguments.read.timestamp_unit == Some(TimestampUnit::Exact) {
        return Err(Error::invalid(
            "--timestamp-unit exact would store timestamps as decimals; use us or ns",
        ));
    }
    let filter = parse_filter(arguments.filter.as_deref())?;
    let select = arguments.select.as_deref().map(SqlSelect::parse).transpose().map_err(in_select)?;
    let select = select.map(|select| select.with_column_reader(read_column));
    let given = arguments.read.schema()?.unwrap_or_else(|| Arc::new(Schema::empty()));
    let mut job = arguments.job(&given);
    // Before the input is listed, which may be this very folder.
    let target = if arguments.dry_run { None } else { Some(open_target(&arguments.output)?) };
    let input = {
        let _progress = Progress::start("Reading the input", || (0, 0));
        match (arguments.open(&mut job, given, filter.as_ref(), select.as_ref())?, select) {
            (input, Some(select)) if !input.schema().fields().is_empty() => {
                select.of(input).map_err(in_select)?
            }
            (input, _) => input,
        }
    };

    let monitor = job.monitor();
    let progress =
        Progress::start(if arguments.dry_run { "Reading" } else { "Writing" }, move || monitor.progress());
    let Some(target) = target else {
        let report = job.dry_run(&*input, &arguments.output)?;
        drop(progress);
        note(&summary::of_dry_run(&report));
        return Ok(());
    };
    let tell = |report: &Report| {
        drop(progress);
        note(&summary::of_run(report, started.elapsed()));
    };
    job.run_and_tell(&*input, target, tell).map(drop)
}

fn in_select(error: Error) -> Error {
    error.at("--select")
}

fn open_target(folder: &Path) -> Result<Target> {
    let target = Target::open(folder)?;
    if let Some(recovery) = target.recovery() {
        note(&text::printable(&recovery.to_string()));
    }
    Ok(target)
}

/// Runs `job` behind a progress bar.
pub fn run_job(job: &Job, input: &dyn Input, target: Target) -> Result<Report> {
    let monitor = job.monitor();
    let _progress = Progress::start("Writing", move || monitor.progress());
    job.run(input, target)
}

impl Arguments {
    fn memory_bytes(&self) -> usize {
        self.memory.map_or(Job::DEFAULT_MEMORY_BYTES, |size| size.try_into().unwrap_or(usize::MAX))
    }

    /// Only what the flags say, as the job takes the rest from the table.
    fn writer_options(&self) -> WriterOptions {
        let mut writer = WriterOptions::default();
        if let Some(codec) = self.compression {
            writer = writer.with_compression(codec);
        }
        if let Some(level) = self.compression_level {
            writer = writer.with_compression_level(level);
        }
        if let Some(columns) = &self.bloom {
            writer = writer
                .with_bloom_filters(columns.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
        }
        if let Some(rate) = self.bloom_fpp {
            writer = writer.with_bloom_false_positive_rate(rate);
        }
        writer
    }

    fn job(&self, given: &Schema) -> Job {
        let sized = self.tasks.map(Job::tasks).or(self.target_file_size.map(Job::target_file_bytes));
        let mut job = sized
            .unwrap_or_default()
            .with_sort_columns(&self.sort_by)
            .with_input_types(given.fields().iter().map(|field| field.name()))
            .with_rounding_allowed(self.input.allow_rounding)
            .with_tolerance(self.tolerance)
            .with_writer_options(self.writer_options())
            .with_memory_bytes(self.memory_bytes())
            .with_threads(self.read.threads())
            .with_mode(match self.mode {
                Mode::Error => write::Mode::Error,
                Mode::Append => write::Mode::Append,
                Mode::OverwritePartitions => write::Mode::OverwritePartitions,
            });
        if let Some(columns) = &self.partition_by {
            job = job.with_partition_columns(columns);
        }
        if let Some(id) = &self.run_id {
            job = job.with_run_id(id);
        }
        if self.unbucketed {
            job = job.with_unbucketed_target();
        }
        job
    }

    /// The rows to write. `given` has the columns of `--schema`.
    fn open(
        &self,
        job: &mut Job,
        given: SchemaRef,
        filter: Option<&SqlFilter>,
        select: Option<&SqlSelect>,
    ) -> Result<Box<dyn Input>> {
        let (paths, file_system) = with_pipes(&self.paths, file_system(&self.paths))?;
        let mut options = self.input.options().with_file_system(file_system.clone()).with_schema(given);
        if let Some(filter) = filter.cloned() {
            options = options.with_partition_filter(move |columns| filter.to_partial_predicate(columns));
        }
        let files = Files::list(&paths, &options)?;
        if files.is_empty() {
            if files.folders_pruned() > 0 {
                return Ok(Box::new(Vec::new()));
            }
            return Err(
                Error::new(ErrorKind::Unsupported, "nothing to write: it is empty").at(paths.join(", "))
            );
        }
        let format = options.format_of(&files)?;
        if format == Format::Orc {
            if self.input.allow_rounding && self.read.timestamp_unit.is_none() {
                return Err(Error::invalid(
                    "--allow-rounding is not for ORC input, but with --timestamp-unit",
                ));
            }
            let opened = self.read.open_on(file_system, &paths, filter)?;
            opened.table.refuse_absent_columns().map_err(|error| error.at("--schema"))?;
            let options = opened.options.with_memory_bytes(self.memory_bytes() / 4);
            let input = TableInput::new(opened.table, &options);
            note_index_warning(input.index_use());
            return Ok(Box::new(input));
        }
        let table = job.survey(&self.output, format != Format::Parquet)?;
        let options =
            options.with_table_schema(select.map_or(table.clone(), |select| select.passed_on(&table)));
        let mut input = FileInput::open(files, format, &options)?;
        if let Some(filter) = filter {
            let predicate = filter.to_predicate(&input.schema())?;
            input = input.with_filter(predicate);
        }
        Ok(Box::new(input))
    }
}
