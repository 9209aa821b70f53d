//! `orcsieve demo`: reading, looking up and writing, on small made-up tables, with measured figures.

mod index;
mod tables;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use clap::Args;
use orcsieve::{
    Error, ErrorKind, OrcWriter, Result, ScanMetrics, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::array::RecordBatch,
    partition::{Baseline, KeySpec, PlanOptions, Sampler},
    write::{Job, Mode, TableInput, Target},
};
use orcsieve_sql::SqlFilter;

use self::tables::{EVENT_ROWS, EVENT_TYPES, FLOW_ROWS, imsi, phone_number};
use crate::{
    output::Output,
    progress::Progress,
    sizes::{bytes, count, percent},
    text::grid,
    write::run_job,
};

/// Shows that the other names in a folder are the demo's own, which it may replace.
const MARKER: &str = ".orcsieve-demo";
const NAMES: [&str; 5] = ["flows.orc", "flows_indexed", "subscribers.txt", "events_raw.orc", "events"];

const TASKS: usize = 50;

/// A tenth of the usual size, as the table has a tenth of the rows of a usual file.
const ROW_GROUP_ROWS: usize = 1000;

#[derive(Args)]
pub struct Arguments {
    /// Keep the tables in this folder [default: a temporary one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let scratch = arguments.folder.is_none().then(tempfile::tempdir).transpose()?;
    let folder = arguments
        .folder
        .as_deref()
        .or(scratch.as_ref().map(|scratch| scratch.path()))
        .unwrap_or(Path::new(""));
    let text = folder.to_str().filter(|text| !text.is_empty() && !orcsieve_cloud::is_url(text));
    let text = text.ok_or_else(|| Error::invalid("the demo needs a local folder whose name is UTF-8"))?;
    let paths = NAMES.map(|name| format!("{}/{name}", text.trim_end_matches('/')));
    if let Some(path) = paths.iter().find(|path| Path::new(path).exists() && !folder.join(MARKER).exists()) {
        return Err(
            Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "the demo would replace this")).at(path)
        );
    }
    let marked = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(MARKER), ""));
    marked.map_err(|error| Error::from(error).at(text))?;

    let [flows, indexed_flows, subscribers, raw_events, events] = &paths;
    let mut out = Output::stdout()?;
    let queries = queries(subscribers)?;
    writeln!(out, "{}\n", read_demo(flows, &queries)?)?;
    out.flush()?;
    writeln!(out, "{}\n", index::show(indexed_flows, &queries[..2])?)?;
    out.flush()?;
    writeln!(out, "{}\n", write_demo(raw_events, events)?)?;
    out.finish_with(&match scratch {
        Some(_) => "Run `orcsieve demo DIR` to keep the tables and try your own filters.".into(),
        None => format!(
            "Try: orcsieve scan '{}' --where 'port = 9668' --select ip,port",
            flows.replace('\'', r"'\''")
        ),
    })
}

fn make(
    path: &str,
    rows: Range<i64>,
    generate: fn(&Range<i64>) -> Result<RecordBatch>,
    options: &WriterOptions,
) -> Result<Table> {
    let _progress = Progress::start("Making a table", || (0, 0));
    let write = || {
        let mut writer =
            OrcWriter::new(BufWriter::new(File::create(path)?), generate(&(0..0))?.schema(), options)?;
        let mut starts = rows.clone().step_by(10_000);
        starts.try_for_each(|start| writer.write(&generate(&(start..rows.end.min(start + 10_000)))?))?;
        writer.finish()
    };
    write().map_err(|error| error.at(path))?;
    Table::open([path], &TableOptions::default())
}

/// A filter on the flows.
struct Query {
    label: &'static str,
    filter: SqlFilter,
}

/// Also writes the list of `subscribers` that one of them names.
fn queries(subscribers: &str) -> Result<Vec<Query>> {
    let one_of =
        |value: fn(i64) -> i64, row, others| (0..others).map(move |n| value(n) + 1).chain([value(row)]);
    let list: String = one_of(imsi, 132_000, 9999).map(|imsi| format!("{imsi}\n")).collect();
    fs::write(subscribers, list).map_err(|error| Error::from(error).at(subscribers))?;
    let phones: Vec<_> = one_of(phone_number, 90_000, 19).map(|phone| phone.to_string()).collect();
    let queries = [
        ("ip LIKE '97.134.%'", None),
        ("phone_number IN (20 numbers)", Some(format!("phone_number IN ({})", phones.join(", ")))),
        (
            "imsi in a file of 10,000",
            Some(format!("VALUE_EXIST_IN_FILE(imsi, '{}')", subscribers.replace('\'', "''"))),
        ),
        ("port = 9668", None),
    ];
    let parse = |(label, sql): (_, Option<String>)| {
        Ok(Query { label, filter: SqlFilter::parse(sql.as_deref().unwrap_or(label))? })
    };
    queries.into_iter().map(parse).collect()
}

/// Reads all of `table`, and filters afterwards. Gives the bytes read, and the rows that each query keeps.
fn read_plainly(table: &Table, queries: &[Query]) -> Result<(u64, Vec<u64>)> {
    let filters = queries.iter().map(|query| query.filter.to_predicate(&table.schema()));
    let filters = filters.collect::<Result<Vec<_>>>()?;
    let scan = table.scan(&ScanOptions::default())?;
    let (monitor, mut kept) = (scan.monitor(), vec![0; filters.len()]);
    for batch in scan {
        let batch = batch?;
        for (filter, rows) in filters.iter().zip(&mut kept) {
            *rows += filter.evaluate(&batch)?.true_count() as u64;
        }
    }
    Ok((monitor.metrics().bytes_read, kept))
}

/// Runs `query`, which must give as many rows as the plain read.
fn measure(table: &Table, query: &Query, plain_rows: u64) -> Result<ScanMetrics> {
    let mut scan =
        table.scan(&ScanOptions::default().with_filter(query.filter.to_predicate(&table.schema())?))?;
    scan.try_for_each(|batch| batch.map(drop))?;
    let metrics = scan.monitor().metrics();
    if metrics.rows_out != plain_rows {
        return Err(Error::new(
            ErrorKind::Internal,
            format!("{} gave {} rows, not {plain_rows}", query.label, metrics.rows_out),
        ));
    }
    Ok(metrics)
}

fn read_demo(path: &str, queries: &[Query]) -> Result<String> {
    let options =
        WriterOptions::default().with_row_group_rows(ROW_GROUP_ROWS).with_bloom_filters(["phone_number"]);
    let table = make(path, 0..FLOW_ROWS, tables::flows, &options)?;
    let (plain_bytes, plain_rows) = read_plainly(&table, queries)?;
    let mut lines = Vec::new();
    for (query, plain_rows) in queries.iter().zip(plain_rows) {
        let metrics = measure(&table, query, plain_rows)?;
        let pruned = metrics.row_groups_pruned_by_statistics;
        lines.push([
            query.label.into(),
            count(metrics.rows_out),
            bytes(plain_bytes),
            percent(metrics.row_groups_total - pruned, metrics.row_groups_total),
            bytes(metrics.bytes_read),
            percent(metrics.bytes_read, plain_bytes),
        ]);
    }
    let header = [
        "SELECT * WHERE",
        "Rows",
        "Read, then\nfilter",
        "Kept by\nmin/max",
        "orcsieve\nread",
        "Of the\nfile",
    ];
    let (rows, columns) = (count(FLOW_ROWS.unsigned_abs()), table.schema().fields().len());
    Ok(format!("Read predicate first: {rows} flows of {columns} columns\n\n{}", grid(header, 1..6, lines)))
}

fn write_demo(raw_path: &str, folder: &str) -> Result<String> {
    let table = make(raw_path, 0..EVENT_ROWS, tables::events, &WriterOptions::default())?;
    let mut sampler = Sampler::new(KeySpec::parse(&table.schema(), &["event_name"], &[])?);
    table
        .scan(&ScanOptions::default().with_columns(["event_name"]))?
        .try_for_each(|batch| sampler.update(&batch?))?;
    let (keys, plan) = (sampler.finish(), PlanOptions::tasks(TASKS));

    let job = Job::tasks(TASKS).with_partition_columns(["event_name"]).with_mode(Mode::OverwritePartitions);
    let report = run_job(&job, &TableInput::new(table, &ScanOptions::default()), Target::open(folder)?)?;

    let line = |label: &str, files, heaviest: u64| {
        let ratio = heaviest as f64 * TASKS as f64 / keys.weight() as f64;
        [label.into(), count(files), count(heaviest), format!("{ratio:.2} ×")]
    };
    let baseline = |label, baseline: Baseline| line(label, baseline.files, baseline.heaviest);
    let lines = [
        baseline("No shuffle (from the counts)", keys.without_shuffle(&plan)?),
        baseline("Shuffle by key (from the counts)", keys.with_hash_shuffle(&plan)?),
        line("orcsieve write", report.files.len() as u64, report.task_rows().into_iter().max().unwrap_or(0)),
    ];
    Ok(format!(
        "Write balanced: {} events of {EVENT_TYPES} skewed types, in {TASKS} tasks\n\n{}",
        count(report.rows()),
        grid(["Partitioned by event_name", "Files", "Heaviest task", "Over the mean"], 1..4, lines)
    ))
}
