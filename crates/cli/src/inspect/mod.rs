//! `orcsieve inspect`.

mod file;
mod table;

use std::slice;

use clap::Args;
use orcsieve::{ColumnValues, OrcFile, Result, ScanOptions, Table, TableOptions};

use crate::{
    input::{file_system, threads_or_cores},
    output::Output,
    progress::Progress,
    sizes::count,
    text::{cut, printable},
};

/// A longer bound is cut, but for `--json`.
const BOUND_WIDTH: usize = 24;

#[derive(Args)]
pub struct Arguments {
    /// A file, or a table's folder or glob; also as an s3://, gs:// or az:// URL
    path: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { path, json }: &Arguments) -> Result<()> {
    let progress = Progress::start("Reading", || (0, 0));
    let file_system = file_system(slice::from_ref(path));
    let text = if let Some(entry) = file_system.file(path)? {
        let file = OrcFile::open(file_system.open(&entry)?)?;
        let layout = file.describe()?;
        if *json { format!("{:#}", layout.to_json(&file)) } else { file::as_text(&file, &layout) }
    } else {
        let scan = ScanOptions::default().with_threads(threads_or_cores(None));
        let options = TableOptions::default().with_file_system(file_system).with_scan_options(scan);
        let table = Table::open([path], &options)?.describe()?;
        if *json { format!("{:#}", table.to_json()) } else { table::as_text(path, &table) }
    };
    drop(progress);
    Output::stdout()?.finish_with(&text)
}

/// Names, each before its fact.
fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    Vec::from_iter(facts.into_iter().map(|(name, fact)| format!("{name:<12} {}", printable(&fact))))
        .join("\n")
}

/// The nulls, the least value and the greatest. What is unknown is blank.
fn value_cells(values: &ColumnValues) -> [String; 3] {
    let [min, max] =
        values.bounds_as_text().unwrap_or_default().map(|bound| cut(&printable(&bound), BOUND_WIDTH).into());
    [values.nulls.map(count).unwrap_or_default(), min, max]
}
