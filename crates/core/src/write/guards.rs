//! The tables that a job must not write into, whatever it writes.

use std::{fs, io, path::Path};

use arrow::datatypes::Fields;

use super::{
    journal::RECEIPT_PREFIX,
    old_table::{OldFile, OldTable, is_same_name, merge_columns},
    places::{TEMPORARY, if_present, refusal},
};
use crate::{
    Error, Result, index,
    storage::LocalFileSystem,
    table::{hive, logs},
};

/// New files would be missing from the log, and replaced ones from the disk.
pub(super) fn refuse_table_with_log(folder: &Path) -> Result<()> {
    let Some(log) = logs::find(&LocalFileSystem, &folder.to_string_lossy())? else { return Ok(()) };
    let cause = format!(
        "the {} log in {} says which files here count; write through an engine that keeps it",
        log.kind, log.folder
    );
    Err(Error::unsupported(cause).at(folder.display()))
}

pub(super) fn refuse_unless_empty(folder: &Path) -> Result<()> {
    let entries = if_present(folder, fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>))?;
    let is_ours = |name: &str| [TEMPORARY, index::FOLDER].contains(&name) || name.starts_with(RECEIPT_PREFIX);
    if entries.iter().flatten().all(|entry| is_ours(&entry.file_name().to_string_lossy())) {
        return Ok(());
    }
    let cause = "the output folder is not empty; choose another, or the mode append or overwrite-partitions";
    Err(refusal(io::ErrorKind::DirectoryNotEmpty, cause, folder))
}

/// Engines find a key's rows by the number in a file's name, and so would miss those of a job's files.
/// Only the metastore knows which tables are bucketed, so the names must do.
pub(super) fn refuse_buckets(table: &OldTable, is_known_unbucketed: bool) -> Result<()> {
    if let Some(file) = table.orc_files().find(|file| hive::is_bucket_file(file.name())) {
        let cause =
            "the table is bucketed, and engines would miss the rows of any other file; write through one";
        return Err(Error::unsupported(cause).at(file.entry.path()));
    }
    // A bucketed table has no file without a number, and one bucket cannot misplace a row.
    let numbers: Option<Vec<u32>> = table.orc_files().map(|file| hive_task(file.name())).collect();
    let past_first = table.orc_files().zip(numbers.unwrap_or_default()).find(|(_, number)| *number > 0);
    match past_first {
        Some((file, _)) if !is_known_unbucketed => {
            let cause = "Hive gives this name to a bucket, but also to a task's file; if the table is not \
                         `CLUSTERED BY` anything, say so with --unbucketed (`Job::with_unbucketed_target`)";
            Err(Error::unsupported(cause).at(file.entry.path()))
        }
        _ => Ok(()),
    }
}

/// The number of the bucket or task in a name such as `000003_0` or `000003_0_copy_1`.
fn hive_task(name: &str) -> Option<u32> {
    let (number, attempt) = name.split_once('_')?;
    let is_hives = number.len() == 6 && attempt.starts_with(|letter: char| letter.is_ascii_digit());
    number.parse().ok().filter(|_| is_hives)
}

/// Mixed layouts would leave a table that no engine reads.
pub(super) fn refuse_other_layout(table: &OldTable, partition_by: &[String]) -> Result<()> {
    let Some(columns) = &table.partition_columns else { return Ok(()) };
    let keys: Vec<&str> = columns.iter().map(|column| column.name().as_str()).collect();
    if are_same_names(&keys, partition_by) {
        return Ok(());
    }
    let cause = format!(
        "the table here is not partitioned by ({}) but by ({})",
        partition_by.join(", "),
        keys.join(", ")
    );
    Err(refusal(io::ErrorKind::AlreadyExists, cause, &table.folder))
}

/// Fails unless the files that `stay` and new ones with `new_columns` make one table.
pub(super) fn check_against_staying_files(
    table: &OldTable,
    stay: &[&OldFile],
    new_columns: &Fields,
) -> Result<()> {
    let partition_by: Vec<String> =
        table.partition_columns.iter().flatten().map(|column| column.name().clone()).collect();
    for file in stay {
        let keys: Vec<&str> = file.names.iter().map(|name| name.key.as_str()).collect();
        if !are_same_names(&keys, &partition_by) {
            let cause = format!(
                "unlike the rest of the table, this is not partitioned by ({}); compact the table first",
                partition_by.join(", ")
            );
            return Err(refusal(io::ErrorKind::AlreadyExists, cause, file.entry.path()));
        }
    }
    let old_columns = table.columns_of(stay.iter().copied())?;
    merge_columns([(old_columns, "the table"), (new_columns.clone(), "the new files")])
        .map(drop)
        .map_err(|error| error.at(table.folder.display()))
}

fn are_same_names(keys: &[&str], names: &[String]) -> bool {
    keys.len() == names.len() && keys.iter().zip(names).all(|(key, name)| is_same_name(key, name))
}
