//! `orcsieve delete`.

use std::path::Path;

use clap::Args;
use orcsieve::{
    Result,
    write::{Job, Mode},
};
use orcsieve_inputs::read_column;
use orcsieve_sql::SqlFilter;

use super::{open_target, summary};
use crate::{input::ReadArguments, note, progress::Progress};

#[derive(Args)]
pub struct Arguments {
    /// The local folder of the table
    #[arg(value_name = "DIR")]
    folder: String,

    /// Delete the rows for which this SQL expression is true
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: String,

    /// Say how many rows would go, but change nothing
    #[arg(long)]
    dry_run: bool,

    /// The table is not bucketed, although Hive has named its files as it names buckets
    #[arg(long)]
    unbucketed: bool,

    #[command(flatten)]
    read: ReadArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let filter = SqlFilter::parse(&arguments.filter)?.with_column_reader(read_column);
    let options = arguments.read.scan_options()?.with_memory_bytes(Job::DEFAULT_MEMORY_BYTES / 4);
    let mut job = Job::default().with_mode(Mode::OverwritePartitions).with_threads(arguments.read.threads());
    if arguments.unbucketed {
        job = job.with_unbucketed_target();
    }
    let folder = Path::new(&arguments.folder);
    let target = (!arguments.dry_run).then(|| open_target(folder)).transpose()?;
    let input = filter.rows_to_keep(&arguments.folder, &options)?;
    let monitor = job.monitor();
    let progress = Progress::start("Deleting", move || monitor.progress());
    let report = match target {
        Some(target) => job.run(&input, target)?,
        None => job.dry_run(&input, folder)?,
    };
    drop(progress);
    note(&summary::of_delete(&report, arguments.dry_run));
    Ok(())
}
