//! `orcsieve scan`.

mod summary;

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Instant};

use clap::Args;
use orcsieve::{
    Error, Result, Scan, ScanMetrics, ScanOptions, Table,
    arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef},
    find_column,
};

use crate::{
    input::{Input, ReadArguments, parse_filter, start_scan},
    names, note,
    output::Output,
    progress::Progress,
    rows::{Format, RowWriter, Screen},
    sizes::{counted, parse_bytes},
    text::{cut, terminal_size},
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

    /// With --limit, the first rows in this order; a column may be followed by desc, and nulls first or nulls last
    #[arg(long, value_name = "COL,...", value_delimiter = ',', requires = "limit")]
    order_by: Vec<String>,

    /// Print only how many rows match
    #[arg(long, conflicts_with_all = ["select", "order_by", "file_column", "format", "output"])]
    count: bool,

    /// Add a last column of this name, with the path of each row's file
    #[arg(long, value_name = "NAME")]
    file_column: Option<String>,

    /// How to print the rows [default: by the extension of --output; in a terminal, what fits; else table]
    #[arg(long)]
    format: Option<Format>,

    /// Write the rows to this file in place of stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// In CSV and TSV, put ' before text that a spreadsheet would run as a formula [default: in a file, not in a pipe]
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
    let format = arguments.format()?;
    let filter = parse_filter(arguments.filter.as_deref())?;
    let input = arguments.read.open(&arguments.paths, filter.as_ref())?;
    let (table, options) = (&input.table, arguments.scan_options(&input));
    if arguments.explain {
        return explain(table, &options);
    }

    // Any quoted text in the filter may be the path of a list of values.
    let quoted = arguments.filter.iter().flat_map(|filter| filter.split(['\'', '"']).skip(1));
    let inputs = table.files().iter().map(|file| file.path()).chain(quoted);
    let output = Output::create(arguments.output.as_deref(), inputs.clone())?;
    let stats = arguments.stats.as_deref().map(|path| Output::create(Some(path), inputs)).transpose()?;
    if stats.as_ref().is_some_and(|stats| stats.collides_with(&output)) {
        return Err(Error::invalid("--output and --stats name the same file"));
    }

    let is_for_screen = arguments.format.is_none() && format == Format::Table && output.is_terminal();
    let screenful = (is_for_screen && arguments.limit.is_none() && !arguments.count).then(Screen::rows);
    let scan =
        start_scan(table, &screenful.map_or(options.clone(), |rows| options.clone().with_limit(rows)))?;
    let (monitor, has_index) = (scan.monitor(), filter.is_some() && !scan.index_use().notes.is_empty());
    let opening = monitor.metrics();
    let escaped_cells = if arguments.count {
        output.finish_with(&count(scan)?.to_string())?;
        0
    } else {
        let (schema, shares_terminal) = (arguments.printed_schema(&input, &scan), output.is_terminal());
        let writer = match is_for_screen {
            true => RowWriter::Screen(Screen::new(&schema, !arguments.columns(&schema).is_empty()), output),
            false => {
                RowWriter::new(format, schema, output, arguments.escape_formulas, arguments.read.threads())?
            }
        };
        print(scan, writer, shares_terminal)?
    };
    let mut metrics = monitor.metrics();
    if screenful == Some(metrics.rows_out) {
        metrics = count_the_rest(table, options, &opening, &metrics)?;
    }

    let elapsed = started.elapsed();
    if let Some(stats) = stats {
        stats.finish_with(&summary::as_json(&metrics, table.folders_pruned(), elapsed))?;
    }
    note(&summary::of_scan(&metrics, table.folders_pruned(), elapsed));
    if has_index {
        note(&summary::of_index(&metrics));
    }
    arguments.read.note_pruned_tails(table);
    if escaped_cells > 0 {
        note(&format!(
            "put ' before {} that a spreadsheet would run; --escape-formulas=false writes the exact text",
            counted(escaped_cells, "cell")
        ));
    }
    Ok(())
}

fn explain(table: &Table, options: &ScanOptions) -> Result<()> {
    let scan = start_scan(table, options)?;
    let (files, pruned) =
        (table.files().len() as u64 - scan.index_use().files_pruned, table.folders_pruned());
    let found = format!("{} to scan, {} pruned", counted(files, "file"), counted(pruned, "partition folder"));
    Output::stdout()?.finish_with(&format!("{found}\n{}", scan.explain()))
}

fn progress(label: &'static str, scan: &Scan) -> Progress {
    let monitor = scan.monitor();
    Progress::start(label, move || {
        let metrics = monitor.metrics();
        (metrics.bytes_done, metrics.bytes_total)
    })
}

fn count(scan: Scan) -> Result<u64> {
    let _progress = progress("Counting", &scan);
    scan.count_rows()
}

/// Returns how many cells it escaped.
fn print(scan: Scan, mut writer: RowWriter, shares_terminal: bool) -> Result<u64> {
    let progress = progress("Scanning", &scan);
    for batch in scan {
        let batch = batch?;
        if shares_terminal { progress.suspend(|| writer.write(&batch)) } else { writer.write(&batch) }?;
    }
    drop(progress);
    let escaped_cells = writer.escaped_cells();
    writer.finish().map(|()| escaped_cells)
}

/// Says how many rows follow a screenful. Its scan's figures were `opening` at the start, and `shown` at
/// the end. Returns those of the whole work.
fn count_the_rest(
    table: &Table,
    options: ScanOptions,
    opening: &ScanMetrics,
    shown: &ScanMetrics,
) -> Result<ScanMetrics> {
    let scan = table.scan(&options.with_columns([""; 0]))?;
    let monitor = scan.monitor();
    let more = count(scan)?.saturating_sub(shown.rows_out);
    if more > 0 {
        let line = format!("… {}; --limit N shows more, and --format table all", counted(more, "more row"));
        Output::stdout()?.finish_with(&cut(&line, terminal_size().0))?;
    }
    // Both scans count the tails that opening the table read once. Each has searched the index.
    let mut metrics = monitor.metrics();
    metrics.bytes_read += shown.bytes_read - opening.bytes_read + shown.index_bytes_read;
    metrics.requests += shown.requests - opening.requests + shown.index_requests;
    metrics.index_bytes_read += shown.index_bytes_read;
    metrics.index_requests += shown.index_requests;
    Ok(metrics)
}

impl Arguments {
    fn format(&self) -> Result<Format> {
        let format = Format::choose(self.format, self.output.as_deref())?;
        if self.escape_formulas == Some(true) && !matches!(format, Format::Csv | Format::Tsv) {
            return Err(Error::invalid("--escape-formulas needs --format csv or tsv"));
        }
        Ok(format)
    }

    fn scan_options(&self, input: &Input) -> ScanOptions {
        let schema = input.table.schema();
        let mut options = input.options.clone().with_memory_bytes(self.memory_bytes());
        let columns = self.columns(&schema);
        if self.count || (!columns.is_empty() && !input.columns_unknown) {
            options = options.with_columns(columns);
        }
        if !input.columns_unknown {
            options = options.with_order(&self.order_by);
        }
        if let Some(limit) = self.limit {
            options = options.with_limit(limit);
        }
        if let Some(name) = &self.file_column {
            options = options.with_file_column(name);
        }
        options
    }

    fn printed_schema(&self, input: &Input, scan: &Scan) -> SchemaRef {
        let mut columns = self.columns(&input.table.schema());
        if !input.columns_unknown || columns.is_empty() {
            return scan.schema();
        }
        columns.extend(self.file_column.as_deref());
        untyped(&scan.schema(), &columns)
    }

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
