//! The paths that the caller named: where the walk starts under each, and in which partition.

use std::{collections::HashSet, io};

use super::{Entry, FileSystem, glob::Glob, hive::PartitionName, surroundings::ancestors};
use crate::{Error, Result};

pub(super) struct Root<'a> {
    pub path: &'a str,
    pub start: Entry,
    pub glob: Glob,
    /// The `key=value` folders that `start` is or lies in, outermost first.
    pub names: Vec<PartitionName>,
}

impl<'a> Root<'a> {
    /// With `table_folder`, the path has the partition values that a walk from there would give it.
    pub fn resolve(file_system: &dyn FileSystem, path: &'a str, table_folder: Option<&str>) -> Result<Self> {
        let (mut start, glob) = start_of(file_system, path)?;
        if start.is_folder() {
            let real_path = file_system.real_path(start.path())?;
            start = start.with_real_path(real_path);
        }
        let names = match table_folder {
            Some(folder) => names_from(folder, &start)?,
            None => names_in_path(&start),
        };
        Ok(Self { path, start, glob, names })
    }

    pub fn not_found(&self) -> Error {
        let cause = if Glob::has_wildcard(self.path) { "nothing matches" } else { "no such file or folder" };
        Error::from(io::Error::new(io::ErrorKind::NotFound, cause)).at(self.path)
    }
}

/// Whether one of `roots` starts in or below another.
pub(super) fn overlap(roots: &[Root]) -> bool {
    let starts: HashSet<_> = roots.iter().map(|root| root.start.real_path().trim_end_matches('/')).collect();
    let lies_in_another = |start: &&str| ancestors(start).skip(1).any(|folder| starts.contains(folder));
    starts.len() < roots.len() || starts.iter().any(lies_in_another)
}

/// A path that exists is taken as it is, even with wildcards in its name.
fn start_of(file_system: &dyn FileSystem, path: &str) -> Result<(Entry, Glob)> {
    if Glob::has_wildcard(path) {
        if let Ok(Some(file)) = file_system.file(path) {
            return Ok((file, Glob::default()));
        }
        if !matches!(file_system.list(path), Ok(Some(_))) {
            return Glob::parse(path).map(|(folder, glob)| (Entry::folder(folder), glob));
        }
    }
    Ok((file_system.file(path)?.unwrap_or_else(|| Entry::folder(path)), Glob::default()))
}

/// The unbroken run of `key=value` folders that a named path ends in, or that a named file is in.
fn names_in_path(start: &Entry) -> Vec<PartitionName> {
    let parts = start.path().rsplit('/').filter(|part| !matches!(*part, "" | "."));
    let mut names: Vec<_> =
        parts.skip(usize::from(!start.is_folder())).map_while(PartitionName::parse).collect();
    names.reverse();
    names
}

/// The `key=value` folders that a walk from `table_folder` would meet on its way to `start`.
fn names_from(table_folder: &str, start: &Entry) -> Result<Vec<PartitionName>> {
    let below = start.path().strip_prefix(table_folder.trim_end_matches('/'));
    let below = below.filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let below = below.ok_or_else(|| Error::invalid(format!("not inside {table_folder}")).at(start.path()))?;
    let folders = below.rsplit_once('/').filter(|_| !start.is_folder()).map_or(below, |(folders, _)| folders);
    let mut names = names_in_path(&Entry::folder(table_folder));
    names.extend(folders.split('/').filter_map(PartitionName::parse));
    Ok(names)
}
