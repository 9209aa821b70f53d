//! Which files a table has, and in which partitions. No file is opened, so they may be of any format.

use std::{fmt, sync::Arc};

use arrow::{array::RecordBatch, datatypes::Fields};

use super::{
    Entry, FileSystem, TableOptions, commits,
    glob::Glob,
    hive::PartitionName,
    lookout::Lookout,
    partitions::{self, Partitions, Values},
    roots::Root,
    walk::{Found, Tree, Walk},
};
use crate::{
    Result,
    storage::{Meter, concurrent},
};

/// A table is listed again when a commit ends meanwhile, up to this many times in all.
const MAX_WALKS: usize = 4;

/// The paths to list.
pub(super) struct Scope<'a> {
    paths: Vec<String>,
    /// The table that they are parts of, if its folders above them give partition values.
    table_folder: Option<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn whole(paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), table_folder: None }
    }

    pub fn part(folder: &'a str, part: &str) -> Self {
        Self { paths: vec![part.to_owned()], table_folder: (part != folder).then_some(folder) }
    }

    /// The files as they were at some time between two commits, and what `study` makes of them.
    ///
    /// `study` starts before it is known that no commit came between. If one did, its meter is cancelled
    /// and its result dropped.
    pub fn find<'o, T>(
        &self,
        options: &'o TableOptions,
        study: impl Fn(&Tree, &Partitions, &Meter) -> Result<T>,
    ) -> Result<(Tree, Partitions<'o>, T)> {
        let (roots, mut lookout) = self.resolve(options)?;
        let mut walks = 0;
        loop {
            // A commit can also be why the walk fails.
            let walked = Walk::new(&roots, options, &mut lookout).run();
            walks += 1;
            let (change, outcome) = lookout.commits.take_change_during(|meter| {
                let (tree, partitions) = walked?;
                let studied = study(&tree, &partitions, meter)?;
                Ok((tree, partitions, studied))
            });
            match change {
                Ok(None) => return outcome,
                Ok(Some(_)) if walks < MAX_WALKS => {}
                Ok(Some(folder)) => {
                    return Err(commits::busy("writes kept changing the table while it was listed", &folder));
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Finds where each path starts. On slow storage, the checks around a likely folder are made meanwhile.
    fn resolve<'o>(&self, options: &'o TableOptions) -> Result<(Vec<Root<'_>>, Lookout<'o>)> {
        let file_system = &*options.file_system;
        let resolve = |path| Root::resolve(file_system, path, self.table_folder);
        let resolve_all =
            || concurrent::map(options.concurrency(), self.paths.iter().map(String::as_str), resolve);
        let Some(path) = self.likely_folder().filter(|_| file_system.concurrency() > 1) else {
            return Ok((resolve_all()?, Lookout::new(options)));
        };
        let look_ahead = || {
            let mut lookout = Lookout::new(options);
            lookout.check_around([&Entry::folder(path).with_real_path(file_system.real_path(path)?)])?;
            Ok(lookout)
        };
        let (lookout, roots) = concurrent::both(file_system.concurrency(), look_ahead, resolve_all);
        let roots = roots?;
        // A check that failed fails again in the walk, unless the path is a file, which needs none.
        let lookout = lookout.ok().filter(|_| roots.iter().all(|root| root.start.is_folder()));
        Ok((roots, lookout.unwrap_or_else(|| Lookout::new(options))))
    }

    /// The only path, if it has no wildcard and its name no extension.
    fn likely_folder(&self) -> Option<&str> {
        let [path] = &self.paths[..] else { return None };
        (!Glob::has_wildcard(path) && !Entry::folder(path).name().contains('.')).then_some(path)
    }
}

/// The files under some paths, by the rules of [`Table::open`](super::Table::open).
///
/// Not promised: it is public only for orcsieve's own crates.
#[derive(Clone)]
pub struct Listing {
    paths: Vec<String>,
    file_system: Arc<dyn FileSystem>,
    partition_columns: Fields,
    files: Vec<ListedFile>,
    pruned_files: Vec<ListedFile>,
    folders: Vec<Entry>,
    skipped: Vec<Entry>,
    folders_pruned: u64,
}

impl Listing {
    /// Lists `paths`, each a file, a folder or a glob. Partition keys take their types from the
    /// schema of `options`, or else from how their values are spelled.
    pub fn open(paths: impl IntoIterator<Item = impl Into<String>>, options: &TableOptions) -> Result<Self> {
        let scope = Scope::whole(paths);
        let (tree, partitions, ()) = scope.find(options, |_, _, _| Ok(()))?;
        Ok(Self::new(scope, tree, &partitions, options))
    }

    pub(super) fn new(scope: Scope, tree: Tree, partitions: &Partitions, options: &TableOptions) -> Self {
        let partition_columns = partitions.fields();
        let listed = |found: Found| ListedFile {
            values: partitions.values(found.partition),
            columns: partition_columns.clone(),
            found,
        };
        let (pruned_files, files) = tree
            .files
            .into_iter()
            .map(listed)
            .partition(|file| partitions.is_ruled_out(file.found.partition));
        Self {
            paths: scope.paths,
            file_system: options.file_system.clone(),
            partition_columns,
            files,
            pruned_files,
            folders: tree.folders,
            skipped: tree.skipped,
            folders_pruned: partitions.folders_pruned(),
        }
    }

    /// The paths as the caller named them.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The files that the partition filter keeps: in the order of the paths, and by name under each.
    pub fn files(&self) -> &[ListedFile] {
        &self.files
    }

    /// The files that the filter rules out. Under a given schema, their folders may be left unlisted.
    pub fn pruned_files(&self) -> &[ListedFile] {
        &self.pruned_files
    }

    /// The folders that were listed, parents first.
    pub fn folders(&self) -> &[Entry] {
        &self.folders
    }

    /// What else those folders hold: hidden files and folders, empty files, and further paths to a
    /// file or folder that counts already.
    pub fn skipped(&self) -> &[Entry] {
        &self.skipped
    }

    /// The columns that come from the names of folders. The filter does not change their types.
    pub fn partition_columns(&self) -> &Fields {
        &self.partition_columns
    }

    /// How many folders the partition filter left out.
    pub fn folders_pruned(&self) -> u64 {
        self.folders_pruned
    }

    /// Where the files are opened.
    pub fn file_system(&self) -> &Arc<dyn FileSystem> {
        &self.file_system
    }
}

impl fmt::Debug for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("files", &self.files.len()).finish_non_exhaustive()
    }
}

/// One file of a [`Listing`].
#[derive(Clone)]
pub struct ListedFile {
    found: Found,
    columns: Fields,
    pub(super) values: Values,
}

impl ListedFile {
    /// The file as its [`FileSystem`] listed it.
    pub fn entry(&self) -> &Entry {
        &self.found.entry
    }

    /// The path or URL.
    pub fn path(&self) -> &str {
        self.entry().path()
    }

    /// The name that all paths to this file share.
    pub fn real_path(&self) -> &str {
        self.entry().real_path()
    }

    /// Whether there is a link on the way to it from the path that was named.
    pub fn is_linked(&self) -> bool {
        self.found.is_linked
    }

    /// The `key=value` folders on its path, outermost first.
    pub fn partition_names(&self) -> &[PartitionName] {
        &self.found.names
    }

    /// One row with the partition columns that those folders give a value.
    pub fn partition_values(&self) -> Result<RecordBatch> {
        partitions::row(&self.columns, &self.values)
    }
}

impl fmt::Debug for ListedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ListedFile").field(&self.path()).finish()
    }
}
