//! Finding a table's files, one level of folders at a time.
//!
//! Links are followed last, so that a file which has a path without one is found by that path.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, hash_map},
    mem,
    sync::Arc,
};

use super::{
    Entry, TableOptions,
    glob::Positions,
    hive::{self, PartitionName},
    lister::{Lister, Request},
    logs,
    lookout::Lookout,
    partitions::{Partition, PartitionId, Partitions},
    roots::{self, Root},
    surroundings::{folders_around, parent},
};
use crate::{Error, Result};

/// What a walk found.
#[derive(Default)]
pub(super) struct Tree {
    /// In the order of the paths, and by name within each.
    pub files: Vec<Found>,
    /// Those that were listed, parents first.
    pub folders: Vec<Entry>,
    /// Hidden entries, empty files, and further paths to what was found already.
    pub skipped: Vec<Entry>,
}

/// A file or a folder, and the way to it.
#[derive(Clone)]
pub(super) struct Found {
    pub entry: Entry,
    /// The `key=value` folders on the way, outermost first.
    pub names: Arc<[PartitionName]>,
    pub partition: PartitionId,
    /// There is a link on the way from the named path.
    pub is_linked: bool,
    root: usize,
}

/// What the walk has yet to look at.
struct Node {
    found: Found,
    positions: Positions,
    /// Its names go further than those of `found.partition`.
    starts_partition: bool,
}

pub(super) struct Walk<'a, 'w> {
    roots: &'w [Root<'w>],
    options: &'a TableOptions,
    lookout: &'w mut Lookout<'a>,
    lister: Lister<'a>,
    partitions: Partitions<'a>,
    tree: Tree,
    /// For each root, whether it has led to anything.
    exists: Vec<bool>,
    /// The first way to each folder, by its root, its place in the glob and its real path.
    entered: HashMap<(usize, Positions, String), Found>,
    links: Vec<Node>,
    leaves_pruned_unlisted: bool,
    unlisted: Vec<Node>,
}

impl<'a, 'w> Walk<'a, 'w> {
    pub fn new(roots: &'w [Root<'w>], options: &'a TableOptions, lookout: &'w mut Lookout<'a>) -> Self {
        // Where paths overlap, a file that is pruned under one could come in by another.
        let leaves_pruned_unlisted = options.scan.schema.is_some() && !roots::overlap(roots);
        Self {
            roots,
            options,
            lookout,
            lister: Lister::new(options),
            partitions: Partitions::new(options),
            tree: Tree::default(),
            exists: vec![false; roots.len()],
            entered: HashMap::new(),
            links: Vec::new(),
            leaves_pruned_unlisted,
            unlisted: Vec::new(),
        }
    }

    pub fn run(mut self) -> Result<(Tree, Partitions<'a>)> {
        self.watch_named_files()?;
        let starts = self.roots.iter().enumerate().map(|(number, root)| Node::at_root(number, root));
        self.descend_from(starts.collect())?;

        self.leaves_pruned_unlisted = false;
        if self.unlisted_folders_matter()? {
            let unlisted = mem::take(&mut self.unlisted);
            let inside = self.list(unlisted)?;
            self.descend(inside)?;
        }
        while !self.links.is_empty() {
            let mut links = mem::take(&mut self.links);
            links.sort_by_key(|link| Reverse(link.found.names.len()));
            self.descend_from(links)?;
        }

        if let Some(missing) = self.exists.iter().position(|exists| !exists) {
            return Err(self.roots[missing].not_found());
        }
        self.partitions.judge()?;
        self.tree.files.sort_by(|a, b| {
            a.root.cmp(&b.root).then_with(|| a.entry.path().split('/').cmp(b.entry.path().split('/')))
        });
        self.tree.keep_one_path_to_each_file()?;
        Ok((self.tree, self.partitions))
    }

    /// Several named files may be a shell's listing of half a commit. One alone is whole.
    fn watch_named_files(&mut self) -> Result<()> {
        let files = self.roots.iter().filter(|root| self.roots.len() > 1 && !root.start.is_folder());
        let folders: BTreeSet<_> = files.filter_map(|file| parent(file.start.real_path())).collect();
        for folder in folders {
            self.lookout.commits.add_unlisted(folders_around(&*self.options.file_system, folder)?);
        }
        Ok(())
    }

    /// Descends from `starts`, which the walk has not come to through the folders above them.
    fn descend_from(&mut self, starts: Vec<Node>) -> Result<()> {
        self.lookout
            .check_around(starts.iter().map(|node| &node.found.entry).filter(|entry| entry.is_folder()))?;
        self.descend(starts)
    }

    fn descend(&mut self, mut level: Vec<Node>) -> Result<()> {
        while !level.is_empty() {
            let mut folders = Vec::new();
            for node in level {
                folders.extend(self.visit(node)?);
            }
            if self.leaves_pruned_unlisted {
                self.partitions.judge()?;
                for pruned in
                    folders.extract_if(.., |node| self.partitions.is_ruled_out(node.found.partition))
                {
                    self.exists[pruned.found.root] = true;
                    self.unlisted.push(pruned);
                }
            }
            level = self.list(folders)?;
        }
        Ok(())
    }

    /// Takes in a file or a folder. Gives it back if it is a folder to list.
    fn visit(&mut self, mut node: Node) -> Result<Option<Node>> {
        if node.found.entry.is_folder() && !self.enter(&node)? {
            self.tree.skipped.push(node.found.entry);
            return Ok(None);
        }
        let found = &mut node.found;
        if node.starts_partition {
            let (entry, names) = (found.entry.clone(), found.names.clone());
            found.partition = self.partitions.add(Partition { entry, outer: found.partition, names })?;
        }
        if found.entry.is_folder() {
            return Ok(Some(node));
        }
        self.exists[found.root] = true;
        if found.entry.size_bytes() > 0 {
            self.tree.files.push(node.found);
        } else {
            self.tree.skipped.push(node.found.entry);
        }
        Ok(None)
    }

    /// Whether this is the first way to a folder. That ends any cycle of links.
    fn enter(&mut self, Node { found, positions, .. }: &Node) -> Result<bool> {
        match self.entered.entry((found.root, positions.clone(), found.entry.real_path().to_owned())) {
            hash_map::Entry::Occupied(first) => first.get().stand_for(found).map(|()| false),
            hash_map::Entry::Vacant(place) => {
                place.insert(found.clone());
                Ok(true)
            }
        }
    }

    /// The next level below `folders`, but for its links.
    fn list(&mut self, folders: Vec<Node>) -> Result<Vec<Node>> {
        let mut requests = Vec::new();
        for Node { found, positions, .. } in &folders {
            hive::refuse_acid(&found.entry)?;
            let may_skip_folders =
                self.options.scan.schema.is_some() && self.options.partition_filter.is_some();
            let is_wanted_whole = !may_skip_folders && self.roots[found.root].glob.is_matched(positions);
            requests.push(Request { folder: &found.entry, is_wanted_whole });
        }
        let listings = self.lister.list(&requests)?;
        let mut level = Vec::new();
        for (folder, listing) in folders.into_iter().zip(listings) {
            let Some(entries) = listing else { continue };
            for child in self.children(&folder, entries)? {
                if child.found.entry.is_link() { self.links.push(child) } else { level.push(child) }
            }
            self.tree.folders.push(folder.found.entry);
        }
        Ok(level)
    }

    /// Those of a folder's `entries` that its root's glob takes.
    fn children(&mut self, folder: &Node, entries: Vec<Entry>) -> Result<Vec<Node>> {
        let glob = &self.roots[folder.found.root].glob;
        self.exists[folder.found.root] |= glob.is_matched(&folder.positions);
        let steps: Vec<_> = entries.iter().map(|entry| glob.step(&folder.positions, entry)).collect();
        let mut taken = entries.iter().zip(&steps).filter(|(_, step)| step.is_some()).map(|(entry, _)| entry);

        if taken.clone().next().is_some()
            && let Some(log) = logs::find_among(&*self.options.file_system, &entries)?
        {
            return Err(log.refusal());
        }
        let has_more_to_list = taken.any(|entry| entry.is_folder() && !self.lister.has(entry));
        self.lookout.commits.add_listed(&folder.found.entry, &entries, has_more_to_list);

        let mut children = Vec::new();
        for (entry, step) in entries.into_iter().zip(steps) {
            match step {
                Some(positions) => children.push(folder.child(entry, positions)),
                None if hive::is_hidden(&entry) => self.tree.skipped.push(entry),
                None => {}
            }
        }
        Ok(children)
    }

    /// Whether the table's columns or rows could depend on what is inside the pruned folders.
    fn unlisted_folders_matter(&mut self) -> Result<bool> {
        self.partitions.judge()?;
        let partitions = &self.partitions;
        // A later value may have changed the type under which a folder was ruled out.
        let is_settled = |node: &Node| {
            partitions.is_ruled_out(node.found.partition)
                && !partitions.could_change_inside(node.found.partition)
        };
        // A schema that lacks one key may lack the next, which only a path to a file would show.
        let may_hide_keys = self.tree.files.is_empty() && !partitions.are_all_given();
        // A link may lead into a pruned folder.
        Ok(may_hide_keys || !self.links.is_empty() || !self.unlisted.iter().all(is_settled))
    }
}

impl Node {
    fn at_root(number: usize, root: &Root) -> Self {
        let (entry, names) = (root.start.clone(), root.names.as_slice().into());
        Self {
            found: Found { entry, names, partition: None, is_linked: false, root: number },
            positions: root.glob.start(),
            starts_partition: !root.names.is_empty(),
        }
    }

    fn child(&self, entry: Entry, positions: Positions) -> Self {
        let name = if entry.is_folder() { PartitionName::parse(entry.name()) } else { None };
        let starts_partition = name.is_some();
        let names = match name {
            Some(name) => self.found.names.iter().cloned().chain([name]).collect(),
            None => self.found.names.clone(),
        };
        let is_linked = self.found.is_linked || entry.is_link();
        Self { found: Found { entry, names, is_linked, ..self.found }, positions, starts_partition }
    }
}

impl Found {
    /// Of several ways to one file, the least counts: one without a link, then one with most values.
    fn rank(&self) -> (bool, Reverse<usize>) {
        (self.is_linked, Reverse(self.names.len()))
    }

    /// Fails if `other`, a way to the same place that is as direct, gives it other partition values.
    fn stand_for(&self, other: &Self) -> Result<()> {
        if self.is_linked != other.is_linked || other.names.iter().all(|name| self.names.contains(name)) {
            return Ok(());
        }
        let cause = format!("this is the same as {}, but with other partition values", self.entry.path());
        Err(Error::unsupported(cause).at(other.entry.path()))
    }
}

impl Tree {
    fn keep_one_path_to_each_file(&mut self) -> Result<()> {
        let mut best: HashMap<&str, usize> = HashMap::with_capacity(self.files.len());
        for (position, file) in self.files.iter().enumerate() {
            let chosen = best.entry(file.entry.real_path()).or_insert(position);
            if file.rank() < self.files[*chosen].rank() {
                *chosen = position;
            }
        }
        let mut counts = Vec::with_capacity(self.files.len());
        for (position, file) in self.files.iter().enumerate() {
            let chosen = best[file.entry.real_path()];
            self.files[chosen].stand_for(file)?;
            counts.push(chosen == position);
        }
        for (file, counts) in mem::take(&mut self.files).into_iter().zip(counts) {
            if counts { self.files.push(file) } else { self.skipped.push(file.entry) }
        }
        Ok(())
    }
}
