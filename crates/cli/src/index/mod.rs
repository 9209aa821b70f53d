//! `orcsieve index`.

mod summary;

use std::{cell::LazyCell, slice, sync::Arc, time::Instant};

use clap::Args;
use orcsieve::{
    Listing, OrcFile, Result, ScanOptions, TableOptions,
    index::{Index, IndexOptions, Monitor, Report},
    storage::FileSystem,
};

use crate::{
    input::{file_system, threads_or_cores},
    names, note,
    output::Output,
    progress::Progress,
    sizes::parse_bytes,
    text::printable,
};

#[derive(Args)]
pub struct Arguments {
    /// The table's folder, or its s3://, gs:// or az:// URL
    #[arg(value_name = "PATH")]
    path: String,

    /// Index these columns besides those that are indexed; a.b is a field of a struct
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    columns: Vec<String>,

    /// Show the indexed columns, the files that each covers and its size, and change nothing
    #[arg(long, conflicts_with_all = ["columns", "drop", "verify"])]
    status: bool,

    /// Print the status as JSON
    #[arg(long, requires = "status", conflicts_with_all = ["columns", "drop", "verify"])]
    json: bool,

    /// Delete the index of --columns, or without them all of it
    #[arg(long, conflicts_with = "verify")]
    drop: bool,

    /// Read all of the index, and build any damaged part again
    #[arg(long)]
    verify: bool,

    /// The memory for keys; the rest is spilled to the temporary folder [default: 512MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory: Option<u64>,

    /// Threads to work with [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file_system = file_system(slice::from_ref(&arguments.path));
    let index = Index::new(file_system.clone(), &arguments.path);
    if arguments.status {
        show_status(arguments, &index)
    } else if arguments.drop {
        remove(arguments, &index)
    } else {
        update(arguments, &index, &file_system)
    }
}

fn show_status(arguments: &Arguments, index: &Index) -> Result<()> {
    let status = {
        let _progress = Progress::start("Finding files", || (0, 0));
        index.status()?
    };
    let text = if arguments.json { summary::as_json(&status) } else { summary::of_status(&status) };
    Output::stdout()?.finish_with(&text)
}

fn remove(arguments: &Arguments, index: &Index) -> Result<()> {
    let columns = arguments
        .columns(|| Some(index.status().ok()?.columns.into_iter().map(|column| column.name).collect()));
    let existed = index.exists()?;
    if !existed {
        // A mistyped path must not look like a table whose keys are gone.
        index.status()?;
    }
    index.remove(&columns)?;
    note(&match (existed, columns.is_empty()) {
        (false, _) => "there is no index to drop".to_owned(),
        (true, true) => "dropped the index".to_owned(),
        (true, false) => format!("dropped the index of {}", printable(&columns.join(", "))),
    });
    Ok(())
}

fn update(arguments: &Arguments, index: &Index, file_system: &Arc<dyn FileSystem>) -> Result<()> {
    let started = Instant::now();
    let mut options = IndexOptions::default()
        .with_columns(arguments.columns(|| columns_of_last_file(file_system, &arguments.path)))
        .with_threads(threads_or_cores(arguments.threads))
        .with_verification(arguments.verify);
    if let Some(size) = arguments.memory {
        options = options.with_memory_bytes(size.try_into().unwrap_or(usize::MAX));
    }
    let report = run_update(index, options)?;
    note(&summary::of_update(&report, &index.status()?, started.elapsed()));
    Ok(())
}

/// Updates `index` behind a progress bar.
pub fn run_update(index: &Index, options: IndexOptions) -> Result<Report> {
    let monitor = Monitor::default();
    let options = options.with_monitor(monitor.clone());
    let _progress = Progress::start("Indexing", move || monitor.progress());
    index.update(&options)
}

/// The update reports whatever keeps this from knowing them.
fn columns_of_last_file(file_system: &Arc<dyn FileSystem>, path: &str) -> Option<Vec<String>> {
    let listing =
        Listing::open([path], &TableOptions::default().with_file_system(file_system.clone())).ok()?;
    let file = OrcFile::open(file_system.open(listing.files().last()?.entry()).ok()?).ok()?;
    Some(
        file.schema(&ScanOptions::default())
            .ok()?
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .collect(),
    )
}

impl Arguments {
    /// `known` is asked only if a name has spaces or quotes around it.
    fn columns(&self, known: impl FnOnce() -> Option<Vec<String>>) -> Vec<String> {
        let known = LazyCell::new(known);
        let is_column = |name: &str| known.iter().flatten().any(|known| known == name);
        self.columns.iter().map(|typed| names::bare(typed, is_column).to_owned()).collect()
    }
}
