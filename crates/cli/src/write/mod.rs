//! `orcsieve write`.

mod files;
mod overlap;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use clap::{ArgGroup, Args, ValueEnum};
use orcsieve::{
    Compression, Error, ErrorKind, Result, TimestampUnit, WriterOptions,
    arrow::datatypes::Schema,
    partition::PlanOptions,
    write::{self, Input, Job, Report, TableInput, Target},
};
use orcsieve_inputs::{FileInput, Files, Format};
use orcsieve_sql::SqlFilter;

use self::files::InputArguments;
use crate::{
    input::{ReadArguments, file_system},
    note,
    progress::Progress,
    sizes::{bytes, counted, parse_bytes},
};

#[derive(Args)]
#[command(group(ArgGroup::new("size").required(true).args(["tasks", "target_file_size"])))]
pub struct Arguments {
    /// ORC, Parquet, CSV or JSON lines: files, folders, globs, or s3://, gs:// and az:// URLs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,

    /// The local folder of the table to write
    #[arg(long, value_name = "DIR")]
    output: PathBuf,

    /// The columns that name folders, outermost first
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    partition_by: Vec<String>,

    /// Cut the sorted rows into at most this many ranges of equal size
    #[arg(long, value_name = "N")]
    tasks: Option<usize>,

    /// In place of --tasks: as many as make files of about this size
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    target_file_size: Option<u64>,

    /// Let a task be this much heavier than the mean, to make fewer files
    #[arg(long, value_name = "RATIO", default_value_t = PlanOptions::DEFAULT_TOLERANCE)]
    tolerance: f64,

    /// Write only the rows for which this SQL expression is true
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: Option<String>,

    /// The order within a partition; a column may be followed by desc, and nulls first or nulls last
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    sort_by: Vec<String>,

    /// The columns to write bloom filters for
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    bloom: Vec<String>,

    /// How often a bloom filter may admit an absent value [default: 0.01]
    #[arg(long, value_name = "RATE", requires = "bloom")]
    bloom_fpp: Option<f64>,

    /// zstd, zlib, snappy, lz4, brotli or none
    #[arg(long, value_name = "CODEC", default_value_t)]
    compression: Compression,

    /// The codec's level [default: 3 for zstd, 5 for zlib and brotli]
    #[arg(long, value_name = "N")]
    compression_level: Option<i32>,

    /// What to do if the folder is not empty
    #[arg(long, default_value = "error")]
    mode: Mode,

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
    /// Replace the partitions that get rows, and leave the others
    OverwritePartitions,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let started = Instant::now();
    if arguments.read.timestamp_unit == Some(TimestampUnit::Exact) {
        return Err(Error::invalid(
            "--timestamp-unit exact would store timestamps as decimals; use us or ns",
        ));
    }
    let filter = arguments.filter.as_deref().map(SqlFilter::parse).transpose()?;
    // Before the input is listed, which may be this very folder.
    let target = Target::open(&arguments.output)?;
    // Said at once, as the journal is gone: were this run killed too, nothing else would tell.
    if target.recovered() {
        note("first finished the commit of an earlier write, which had been interrupted");
    }
    let opened = {
        let _progress = Progress::start("Reading the input", || (0, 0));
        arguments.open(filter.as_ref())
    };
    let (input, identity) = opened?;
    let report = run_job(&arguments.job().with_identity(identity), &*input, target)?;
    if report.resumed {
        note("that write was this same job; finished that commit, and wrote nothing more");
    }
    note(&summary(&report, started.elapsed()));
    if arguments.filters_in_place() {
        note("partitions in which no row passed --where were not replaced, and keep all their rows");
    }
    Ok(())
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

    fn job(&self) -> Job {
        let bloom = self.bloom.iter().map(|name| name.trim());
        let mut writer =
            WriterOptions::default().with_compression(self.compression).with_bloom_filters(bloom);
        if let Some(level) = self.compression_level {
            writer = writer.with_compression_level(level);
        }
        if let Some(rate) = self.bloom_fpp {
            writer = writer.with_bloom_false_positive_rate(rate);
        }
        self.tasks
            .map_or_else(|| Job::target_file_bytes(self.target_file_size.unwrap_or(0)), Job::tasks)
            .with_partition_columns(&self.partition_by)
            .with_sort_columns(&self.sort_by)
            .with_tolerance(self.tolerance)
            .with_writer_options(writer)
            .with_memory_bytes(self.memory_bytes())
            .with_threads(self.read.threads())
            .with_mode(match self.mode {
                Mode::Error => write::Mode::Error,
                Mode::Append => write::Mode::Append,
                Mode::OverwritePartitions => write::Mode::OverwritePartitions,
            })
    }

    /// The rows to write, and what tells them from any others.
    fn open(&self, filter: Option<&SqlFilter>) -> Result<(Box<dyn Input>, String)> {
        let given = self.read.schema()?.unwrap_or_else(|| Arc::new(Schema::empty()));
        let mut options =
            self.input.options().with_file_system(file_system(&self.paths)).with_schema(Arc::clone(&given));
        if let Some(filter) = filter.cloned() {
            options = options.with_partition_filter(move |columns| filter.to_partial_predicate(columns));
        }
        let files = Files::list(&self.paths, &options)?;
        if files.is_empty() {
            if files.folders_pruned() > 0 {
                return Ok((Box::new(Vec::new()), String::new()));
            }
            return Err(
                Error::new(ErrorKind::Unsupported, "nothing to write: it is empty").at(self.paths.join(", "))
            );
        }
        self.refuse_output_within_input(&files)?;
        let format = self.input.format(&files)?;
        let reading = (&self.input, &self.filter, &given, self.read.timestamp_unit);
        let identity = format!("{:?}", (reading, self.versions(&files, format)));
        if format == Format::Orc {
            self.refuse_lossy_schema(&files, &given)?;
            let opened = self.read.open(&self.paths, filter)?;
            let options = opened.options.with_memory_bytes(self.memory_bytes() / 4);
            return Ok((Box::new(TableInput::new(opened.table, &options)), identity));
        }
        let mut input = FileInput::open(files, format, &options)?;
        if let Some(filter) = filter {
            let predicate = filter.to_predicate(&input.schema())?;
            input = input.with_filter(predicate);
        }
        Ok((Box::new(input), identity))
    }
}

fn summary(report: &Report, elapsed: Duration) -> String {
    let mut sizes: Vec<u64> = report.files.iter().map(|file| file.size_bytes).collect();
    sizes.sort_unstable();
    let folders = report.files.iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0));
    let folders = folders.collect::<std::collections::HashSet<_>>().len() as u64;
    let mut text = format!(
        "wrote {} as {}{}, {}, in {:.2} s",
        counted(report.rows(), "row"),
        counted(sizes.len() as u64, "file"),
        if folders == 0 { String::new() } else { format!(" in {}", counted(folders, "partition")) },
        bytes(sizes.iter().sum()),
        elapsed.as_secs_f64(),
    );
    if let [least, .., most] = sizes[..] {
        let tasks = report.task_rows();
        text += &format!(
            "\nfiles: {} to {}, median {}\nbalance: the heaviest of {} has {}, {:.3} × the mean",
            bytes(least),
            bytes(most),
            bytes(sizes[sizes.len() / 2]),
            counted(tasks.len() as u64, "task"),
            counted(tasks.iter().copied().max().unwrap_or(0), "row"),
            report.imbalance(),
        );
    }
    if report.replaced_files > 0 {
        text += &format!("\nreplaced {}", counted(report.replaced_files as u64, "file"));
    }
    if report.spilled_bytes > 0 {
        text += &format!("\nspilled {}; more --memory would avoid that", bytes(report.spilled_bytes));
    }
    text
}
