//! The partitions that a table has already, by the job's own spelling of their folders.
//!
//! Another writer may have named a folder its way, as in `city=New%20York`. A metastore knows the
//! partition by that name, so new files go there too.

use std::{
    collections::{HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    columns::Columns,
    old_table::{OldFile, OldTable, partition_names},
};
use crate::{Error, Result};

pub(super) struct OldPartitions {
    /// The partition of each folder that has a value for every partition column.
    by_folder: HashMap<String, String>,
    /// The folder that takes a partition's new files.
    homes: HashMap<String, String>,
}

impl OldPartitions {
    pub(super) fn new(table: &OldTable, columns: &Columns) -> Self {
        let mut files_in = HashMap::<&str, usize>::new();
        for file in table.orc_files() {
            *files_in.entry(file.folder()).or_default() += 1;
        }
        let (mut by_folder, mut homes) = (HashMap::new(), HashMap::<String, String>::new());
        for folder in &table.folders {
            let names = partition_names(folder);
            let Some(partition) = columns.respell_all(&names) else { continue };
            by_folder.insert(folder.clone(), partition.clone());
            // Readers differ on whether `key=` is null.
            let is_home = names.len() == folder.matches('/').count()
                && names.iter().all(|name| name.value.as_deref() != Some(""));
            let rank = |folder: &str| (files_in.contains_key(folder), folder == partition);
            if is_home && homes.get(&partition).is_none_or(|other| rank(folder) > rank(other)) {
                homes.insert(partition, folder.clone());
            }
        }
        Self { by_folder, homes }
    }

    /// `None` for a file that lacks a partition folder.
    pub(super) fn of(&self, file: &OldFile) -> Option<&str> {
        self.by_folder.get(file.folder()).map(String::as_str)
    }

    /// The folder for the new files of `partition`.
    pub(super) fn home<'a>(&'a self, partition: &'a str) -> &'a str {
        self.homes.get(partition).map_or(partition, String::as_str)
    }
}

/// Fails if one of `folders` is another name for one of the table's, where its rows would get other values.
pub(super) fn refuse_second_names<'a>(
    table: &OldTable,
    folders: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let identity = |folder: &Path| {
        let metadata = fs::metadata(table.folder.join(folder)).ok()?;
        Some((metadata.dev(), metadata.ino()))
    };
    let listed: HashSet<&Path> = table.folders.iter().map(Path::new).collect();
    let unlisted =
        folders.flat_map(|folder| Path::new(folder).ancestors()).filter(|folder| !listed.contains(folder));
    let existing: HashMap<_, PathBuf> =
        unlisted.filter_map(|folder| Some((identity(folder)?, folder.into()))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    for folder in listed {
        if let Some(second) = identity(folder).and_then(|identity| existing.get(&identity)) {
            return Err(same_folder(&table.folder.join(second), &table.folder.join(folder)));
        }
    }
    Ok(())
}

pub(super) fn same_folder(folder: &Path, other: &Path) -> Error {
    let cause = format!(
        "this is the same folder as {}, through a link or a disk that ignores letter case",
        other.display()
    );
    Error::unsupported(cause).at(folder.display())
}
