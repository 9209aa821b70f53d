//! Tables that a write job made or is changing. The command's tests cover layouts and schemas.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod commits;
mod description;
mod partition_types;

use std::path::Path;

use orcsieve::{
    Result, ScanOptions, Table, TableOptions,
    arrow::{array::RecordBatch, compute::concat_batches},
    write::{Job, Mode, Target},
};

/// Writes `rows` to the table in `folder`, partitioned by `k`.
fn write(rows: &RecordBatch, folder: &Path, mode: Mode) -> Result<()> {
    let job = Job::tasks(1).with_partition_columns(["k"]).with_mode(mode);
    job.run(&vec![rows.clone()], Target::open(folder)?).map(drop)
}

fn read(path: &Path, options: &TableOptions) -> Result<RecordBatch> {
    let table = Table::open(path.to_str(), options)?;
    let batches = table.scan(&ScanOptions::default())?.collect::<Result<Vec<_>>>()?;
    Ok(concat_batches(&table.schema(), &batches)?)
}
