//! Tables in which a log, and not the listing, says which files count. Their folders also hold files
//! that were replaced or never committed.

use super::{
    Entry, FileSystem,
    surroundings::{folders_around, if_visible, join},
};
use crate::{Error, Result, storage::concurrent};

const ICEBERG_LOG: &str = "metadata";

/// The folder that holds each kind of table's log, directly inside the table's own.
const LOGS: [(&str, &str); 4] = [
    ("_spark_metadata", "Spark streaming"),
    (ICEBERG_LOG, "Iceberg"),
    (".hoodie", "Hudi"),
    ("_delta_log", "Delta"),
];

/// The log of a table.
#[derive(Debug)]
pub(crate) struct Log {
    /// The folder that holds the log.
    pub folder: String,
    /// Whose format it is, such as `Iceberg`.
    pub kind: &'static str,
}

impl Log {
    /// The error for reading the table's folder, or one inside it.
    pub(super) fn refusal(&self) -> Error {
        Error::unsupported(format!(
            "this {} log says which of the files beside it count, and orcsieve does not follow it; \
             read the table through an engine that does, or name files one by one",
            self.kind
        ))
        .at(&self.folder)
    }
}

/// The log of the table that `folder` is or lies inside. `folder` need not exist.
pub(crate) fn find(file_system: &dyn FileSystem, folder: &str) -> Result<Option<Log>> {
    find_in_any(file_system, &folders_around(file_system, folder)?)
}

/// A log directly inside one of `folders`.
pub(super) fn find_in_any<'a>(
    file_system: &dyn FileSystem,
    folders: impl IntoIterator<Item = &'a String>,
) -> Result<Option<Log>> {
    let mut candidates = Vec::new();
    for folder in folders {
        candidates.extend(LOGS.map(|(name, _)| Entry::folder(join(folder, name))));
    }
    let look = |candidate: Entry| {
        let entries = if_visible(file_system.list(candidate.path()))?;
        Ok(entries.and_then(|entries| recognise(&candidate, &entries)))
    };
    Ok(concurrent::map(file_system.concurrency(), candidates, look)?.into_iter().flatten().next())
}

/// A log among the `entries` of a folder that has been listed.
pub(super) fn find_among(file_system: &dyn FileSystem, entries: &[Entry]) -> Result<Option<Log>> {
    for entry in entries.iter().filter(|entry| entry.is_folder()) {
        let inside = match entry.name() {
            ICEBERG_LOG => if_visible(file_system.list(entry.path()))?.unwrap_or_default(),
            _ => Vec::new(),
        };
        if let Some(log) = recognise(entry, &inside) {
            return Ok(Some(log));
        }
    }
    Ok(None)
}

/// The log that `folder` is. Only Iceberg's has so common a name that its `entries` must show it.
fn recognise(folder: &Entry, entries: &[Entry]) -> Option<Log> {
    let (name, kind) = LOGS.into_iter().find(|(name, _)| *name == folder.name())?;
    let is_log = name != ICEBERG_LOG || entries.iter().any(|entry| is_iceberg_metadata(entry.name()));
    is_log.then(|| Log { folder: folder.path().to_owned(), kind })
}

/// `v3.metadata.json`, or under a catalog `00003-<uuid>.metadata.json`. A compressed one has `.gz`
/// before that ending or, in old tables, after it.
fn is_iceberg_metadata(name: &str) -> bool {
    let has_version = name.strip_prefix('v').unwrap_or(name).starts_with(|c: char| c.is_ascii_digit());
    has_version && (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz"))
}
