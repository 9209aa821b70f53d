//! The indexes that may cover a table's files. Each is listed when it is first needed.

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, OnceLock},
};

use super::{CoveredFile, IndexUse, catalog::Catalog, names, search::passed_over};
use crate::{
    FileTask, Result,
    scan::BoundFilter,
    storage::{Entry, FileSystem},
    table::hive::PartitionName,
};

/// Each folder above a named path takes a request. Files that are named from more are not of one table.
const MAX_UNLISTED_FOLDERS: usize = 8;

pub(crate) struct Indexes {
    file_system: Arc<dyn FileSystem>,
    folders: Vec<TableFolder>,
}

struct TableFolder {
    path: String,
    /// Whether the table's listing showed an index in it.
    is_seen: bool,
    catalog: OnceLock<Result<Catalog>>,
}

impl Indexes {
    pub(super) fn of_folders(
        file_system: &Arc<dyn FileSystem>,
        paths: impl IntoIterator<Item = String>,
    ) -> Self {
        let folder = |path| TableFolder { path, is_seen: false, catalog: OnceLock::new() };
        Self { file_system: file_system.clone(), folders: paths.into_iter().map(folder).collect() }
    }

    /// Those among the `hidden` entries of the `listed` folders, and those that the tables of `files` may have where
    /// only a partition or a file was named.
    pub fn around<'a>(
        file_system: &Arc<dyn FileSystem>,
        files: impl Iterator<Item = &'a Entry>,
        listed: &[Entry],
        hidden: &[Entry],
    ) -> Self {
        let listed: HashSet<_> = listed.iter().map(|folder| folder.path().trim_end_matches('/')).collect();
        let unlisted: BTreeSet<_> =
            files.map(|file| table_folder(file.path())).filter(|folder| !listed.contains(folder)).collect();
        let unlisted = Some(unlisted).filter(|unlisted| unlisted.len() <= MAX_UNLISTED_FOLDERS);
        let mut indexes = Self::of_folders(file_system, unlisted.into_iter().flatten().map(str::to_owned));
        for index in hidden.iter().filter(|entry| entry.is_folder() && entry.name() == names::FOLDER) {
            let path = parent(index.path()).to_owned();
            indexes.folders.push(TableFolder { path, is_seen: true, catalog: OnceLock::new() });
        }
        indexes
    }

    /// What an index says of each of `files`. Only those that a listing has shown are asked, since looking for
    /// another would hold up the tails.
    pub fn describe(&self, files: &[&Entry]) -> Vec<Option<&CoveredFile>> {
        let mut described = vec![None; files.len()];
        for folder in self.folders.iter().filter(|folder| folder.is_seen) {
            let Ok(catalog) = self.catalog(folder) else { continue };
            for (known, found) in described.iter_mut().zip(catalog.describe(files)) {
                *known = known.or(found);
            }
        }
        described
    }

    pub fn narrow(&self, filter: BoundFilter, tasks: &mut [FileTask]) -> IndexUse {
        let mut used = IndexUse::default();
        let can_be_looked_up = filter.conjuncts.iter().any(|conjunct| !conjunct.expr.leaves().is_empty());
        let is_asked = |folder: &&TableFolder| can_be_looked_up || folder.catalog.get().is_some();
        for folder in self.folders.iter().filter(|folder| filter.options.uses_index && is_asked(folder)) {
            match self.catalog(folder) {
                Ok(catalog) => used.add(catalog.narrow(filter, tasks)),
                Err(error) if folder.is_seen => used.add(passed_over(error)),
                // Nothing says that there is an index, and not every host lets a table look around.
                Err(_) => {}
            }
        }
        used
    }

    fn catalog<'a>(&self, folder: &'a TableFolder) -> &'a Result<Catalog> {
        folder.catalog.get_or_init(|| Catalog::list(self.file_system.clone(), &folder.path))
    }
}

/// The folder above a file and its `key=value` folders.
fn table_folder(file: &str) -> &str {
    let mut folder = parent(file);
    while folder.rsplit('/').next().is_some_and(|name| PartitionName::parse(name).is_some()) {
        folder = parent(folder);
    }
    folder
}

/// It is empty for the working directory.
fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder.trim_end_matches('/'),
        None => "",
    }
}
