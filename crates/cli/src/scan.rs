//! `orcsieve scan`.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use clap::Args;
use orcsieve::{
    Error, Result, ScanMetrics,
    arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef},
    find_column,
};
use orcsieve_sql::SqlFilter;
use serde_json::{Map, Value};

use crate::{
    input::{Input, ReadArguments, start_scan},
    names, note,
    output::Output,
    progress::Progress,
    rows::{Format, RowWriter},
    sizes::{bytes, count, counted, parse_bytes, percent},
};

/// With this much, a scan takes steps as large as it would without a cap.
const DEFAULT_MEMORY_BYTES_PER_THREAD: usize = 512 << 20;

#[derive(Args)]
pub struct Arguments {
    /// Files, folders, globs, or s3://, gs:// and az:// URLs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,

    /// Keep the rows for which this SQL expression is true
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: Option<String>,

    /// The columns to print; a.b is a field of a struct [default: all]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    select: Vec<String>,

    /// Stop after this many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// How to print the rows [default: by the extension of --output, else table]
    #[arg(long)]
    format: Option<Format>,

    /// Write the rows to this file in place of stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// In CSV, put ' before text that a spreadsheet would run as a formula [default: in a file, not in a pipe]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    escape_formulas: Option<bool>,

    /// Cap the scan's buffers; near the cap it does less at once [default: 512MiB a thread, at least 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory: Option<u64>,

    /// Write the scan's figures to this file as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,

    /// Show which part of the filter runs at which stage, and read no rows
    #[arg(long, conflicts_with_all = ["output", "stats"])]
    explain: bool,

    #[command(flatten)]
    read: ReadArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let started = Instant::now();
    let filter = arguments.filter.as_deref().map(SqlFilter::parse).transpose()?;
    let Input { table, mut options, columns_unknown } =
        arguments.read.open(&arguments.paths, filter.as_ref())?;
    let columns = arguments.columns(&table.schema());
    if !columns.is_empty() && !columns_unknown {
        options = options.with_columns(columns.iter().copied());
    }
    if let Some(limit) = arguments.limit {
        options = options.with_limit(limit);
    }
    let scan = start_scan(&table, &options.with_memory_bytes(arguments.memory_bytes()))?;
    if arguments.explain {
        let (files, pruned) =
            (table.files().len() as u64 - scan.index_use().files_pruned, table.folders_pruned());
        let found =
            format!("{} to scan, {} pruned", counted(files, "file"), counted(pruned, "partition folder"));
        return Output::stdout()?.finish_with(&format!("{found}\n{}", scan.explain()));
    }

    // Any quoted text in the filter may be the path of a list of values.
    let quoted = arguments.filter.iter().flat_map(|filter| filter.split(['\'', '"']).skip(1));
    let inputs = table.files().iter().map(|file| file.path()).chain(quoted);
    let output = Output::create(arguments.output.as_deref(), inputs.clone())?;
    let stats = arguments.stats.as_deref().map(|path| Output::create(Some(path), inputs)).transpose()?;
    if stats.as_ref().is_some_and(|stats| stats.collides_with(&output)) {
        return Err(Error::invalid("--output and --stats name the same file"));
    }

    let schema = if columns_unknown && !columns.is_empty() {
        untyped(&scan.schema(), &columns)
    } else {
        scan.schema()
    };
    let format = arguments.format.map_or_else(|| Format::for_path(arguments.output.as_deref()), Ok)?;
    let shares_terminal = output.is_terminal();
    let mut writer =
        RowWriter::new(format, schema, output, arguments.escape_formulas, arguments.read.threads())?;
    let monitor = scan.monitor();
    let has_index = filter.is_some() && !scan.index_use().notes.is_empty();
    let progress = Progress::start("Scanning", {
        let monitor = monitor.clone();
        move || {
            let metrics = monitor.metrics();
            (metrics.bytes_done, metrics.bytes_total)
        }
    });
    for batch in scan {
        let batch = batch?;
        if shares_terminal { progress.suspend(|| writer.write(&batch)) } else { writer.write(&batch) }?;
    }
    drop(progress);
    let escaped_cells = writer.escaped_cells();
    writer.finish()?;

    let (metrics, elapsed) = (monitor.metrics(), started.elapsed());
    if let Some(stats) = stats {
        let figures = metrics.named().into_iter().chain([("folders_pruned", table.folders_pruned())]);
        let mut figures: Map<_, _> = figures.map(|(name, value)| (name.to_owned(), value.into())).collect();
        figures.insert("seconds".to_owned(), elapsed.as_secs_f64().into());
        stats.finish_with(&format!("{:#}", Value::Object(figures)))?;
    }
    note(&summary(&metrics, table.folders_pruned(), elapsed));
    if has_index {
        note(&index_summary(&metrics));
    }
    arguments.read.note_pruned_tails(&table);
    if escaped_cells > 0 {
        note(&format!(
            "put ' before {} that a spreadsheet would run; --escape-formulas=false writes the exact text",
            counted(escaped_cells, "cell")
        ));
    }
    Ok(())
}

impl Arguments {
    fn memory_bytes(&self) -> usize {
        let default = self.read.threads().max(2) * DEFAULT_MEMORY_BYTES_PER_THREAD;
        self.memory.map_or(default, |size| size.try_into().unwrap_or(usize::MAX))
    }

    fn columns<'a>(&'a self, schema: &Schema) -> Vec<&'a str> {
        let known: HashSet<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let bare = |typed: &'a String| names::bare(typed, |name| known.contains(name));
        if self.select == ["*"] { Vec::new() } else { self.select.iter().map(bare).collect() }
    }
}

/// The selection of a table that has no file to take types from.
fn untyped(known: &Schema, columns: &[&str]) -> SchemaRef {
    let field = |name: &&str| match find_column(known.fields(), name) {
        Ok(position) => known.field(position).clone(),
        Err(_) => Field::new(*name, DataType::Null, true),
    };
    Arc::new(Schema::new(columns.iter().map(field).collect::<Fields>()))
}

fn index_summary(metrics: &ScanMetrics) -> String {
    let cost =
        format!("{} in {}", bytes(metrics.index_bytes_read), counted(metrics.index_requests, "request"));
    let why = if metrics.files_indexed < metrics.files_total { "; --explain says why" } else { "" };
    format!(
        "the index took {cost}, and answered for {} of {}{why}",
        count(metrics.files_indexed),
        counted(metrics.files_total, "file"),
    )
}

fn summary(metrics: &ScanMetrics, folders_pruned: u64, elapsed: Duration) -> String {
    // Where every file was pruned, only tails were read, for the table's columns.
    let share = match metrics.bytes_total {
        0 => String::new(),
        total => format!(" of {} ({})", bytes(total), percent(metrics.bytes_read, total)),
    };
    let mut text = format!(
        "{} of {} in {:.2} s; read {}{share} in {}",
        count(metrics.rows_out),
        counted(metrics.rows_total, "row"),
        elapsed.as_secs_f64(),
        bytes(metrics.bytes_read),
        counted(metrics.requests, "request"),
    );
    let of_all = |part: u64, whole: u64, noun: &str| {
        (part > 0).then(|| format!("{} of {}", count(part), counted(whole, noun)))
    };
    let folders = (folders_pruned > 0).then(|| counted(folders_pruned, "folder"));
    let files = |part| of_all(part, metrics.files_total, "file");
    // Those of files that were never opened are not in the total.
    let indexed_groups = Some(metrics.row_groups_pruned_by_index).filter(|groups| *groups > 0);
    let stripes = |part| of_all(part, metrics.stripes_total, "stripe");
    let groups = |part| of_all(part, metrics.row_groups_total, "row group");
    let stages = [
        ("partition values", vec![folders]),
        (
            "the index",
            vec![
                files(metrics.files_pruned_by_index),
                indexed_groups.map(|groups| counted(groups, "row group")),
            ],
        ),
        (
            "statistics",
            vec![
                files(metrics.files_pruned),
                stripes(metrics.stripes_pruned),
                groups(metrics.row_groups_pruned_by_statistics),
            ],
        ),
        ("bloom filters", vec![groups(metrics.row_groups_pruned_by_bloom)]),
        (
            "filter columns",
            vec![stripes(metrics.stripes_without_match), groups(metrics.row_groups_without_match)],
        ),
    ];
    for (stage, skipped) in stages {
        let skipped: Vec<_> = skipped.into_iter().flatten().collect();
        if !skipped.is_empty() {
            text += &format!("\nskipped by {stage}: {}", skipped.join(", "));
        }
    }
    text
}
