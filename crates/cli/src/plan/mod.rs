//! `orcsieve plan`.

mod counts;
mod report;

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use clap::{ArgGroup, ValueEnum};
use orcsieve::{
    Error, Result, SummaryOptions,
    arrow::datatypes::DataType,
    partition::{KeyColumn, KeySpec, Plan, PlanOptions, Sampler, Summary, Weight},
};

use crate::{
    input::{Input, ReadArguments, parse_filter},
    output::{Output, is_stdout},
    progress::Progress,
};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("input").args(["paths", "counts"]).required(true))]
pub struct Arguments {
    /// Files, folders, globs, or s3://, gs:// and az:// URLs
    #[arg(value_name = "PATH", requires = "by")]
    paths: Vec<String>,

    /// The key columns, each as "name [asc|desc] [nulls first|last]"
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    by: Vec<String>,

    /// Plan from a CSV of key columns and then a count column, with a header
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = ["by", "sort_by", "filter", "sample_rows", "schema"])]
    counts: Option<PathBuf>,

    /// The most tasks to cut the keys into, up to 100,000
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    tasks: usize,

    /// How much heavier than the mean a task may be, to make fewer files: 0.03 is 3%
    #[arg(long, value_name = "RATIO", default_value_t = PlanOptions::DEFAULT_TOLERANCE, allow_negative_numbers = true)]
    tolerance: f64,

    /// What to balance
    #[arg(long, default_value = "rows")]
    weight: Unit,

    /// Cut a hot key into ranges of these columns, in place of sharing it by row hash
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    sort_by: Vec<String>,

    /// Count only the rows for which this SQL expression is true
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: Option<String>,

    /// Sample this many rows of each file, in place of counting all
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample_rows: Option<u64>,

    /// Print every task and key as JSON
    #[arg(long)]
    json: bool,

    /// Also save the plan to this file, in the stored form that the library loads
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    read: ReadArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unit {
    Rows,
    Bytes,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let options = PlanOptions::tasks(arguments.tasks).with_tolerance(arguments.tolerance);
    options.validate()?;
    let weight = match arguments.weight {
        Unit::Rows => Weight::Rows,
        Unit::Bytes => Weight::Bytes,
    };
    let (saved, summary) = match &arguments.counts {
        Some(path) => (arguments.create_output([path.as_path()])?, counts::summarize(path, weight)?),
        None => {
            let filter = parse_filter(arguments.filter.as_deref())?;
            let input = arguments.read.open(&arguments.paths, filter.as_ref())?;
            let files = input.table.files().iter().map(|file| file.path().as_ref());
            (arguments.create_output(files)?, arguments.summarize(&input, weight)?)
        }
    };
    let plan = Plan::build(&summary, &options)?;
    if let Some(mut saved) = saved {
        saved.write_all(&plan.to_bytes())?;
        saved.finish()?;
    }
    let text =
        if arguments.json { plan.to_json() } else { report::render(&plan, &summary, &options, weight)? };
    Output::stdout()?.finish_with(&text)
}

impl Arguments {
    fn create_output<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Option<Output>> {
        let Some(path) = self.output.as_deref() else { return Ok(None) };
        if is_stdout(path) {
            return Err(Error::invalid("--output needs a file, because the description goes to stdout"));
        }
        Output::create(Some(path), inputs).map(Some)
    }

    fn summarize(&self, input: &Input, weight: Weight) -> Result<Summary> {
        if input.columns_unknown {
            let columns = self.by.iter().map(|name| KeyColumn::new(name, &DataType::Utf8));
            let spec = KeySpec::new(columns.collect::<Result<_>>()?, Vec::new())?;
            return Ok(Sampler::new(spec).with_weight(weight).finish());
        }
        let spec = KeySpec::parse(&input.table.schema(), &self.by, &self.sort_by)?;
        let done = Arc::new(AtomicU64::new(0));
        let mut options =
            SummaryOptions::default().with_weight(weight).with_tasks(self.tasks).with_progress({
                let done = done.clone();
                move |bytes| _ = done.fetch_add(bytes, Relaxed)
            });
        if let Some(rows) = self.sample_rows {
            options = options.with_sample_rows(rows);
        }
        let total = input.table.files().iter().map(|file| file.size_bytes()).sum();
        let _progress = Progress::start("Counting keys", move || (done.load(Relaxed), total));
        input.table.summarize(&spec, &input.options, &options)
    }
}
