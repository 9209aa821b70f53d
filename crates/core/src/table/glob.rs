//! Globs, matched one folder level at a time so that the walk can prune between levels.

use glob::Pattern;

use super::{Entry, hive};
use crate::{Error, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The parts of a path from the first that has a wildcard. With no parts it matches everything.
#[derive(Debug, Default)]
pub(super) struct Glob(Vec<Pattern>);

/// The parts of a [`Glob`] that the next name may match; `**` makes for more than one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Positions(Vec<usize>);

impl Glob {
    pub fn has_wildcard(path: &str) -> bool {
        path.contains(WILDCARDS)
    }

    /// The folder where matching starts, and the glob below it.
    pub fn parse(path: &str) -> Result<(&str, Self)> {
        let literal = path.split(WILDCARDS).next().unwrap_or_default();
        let (folder, rest) = path.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let parts = rest.split('/').filter(|part| !matches!(*part, "" | ".")).map(Pattern::new);
        let parts = parts.collect::<Result<_, _>>();
        let parts = parts.map_err(|error| Error::invalid(format!("bad glob: {}", error.msg)).at(path))?;
        Ok((if folder.is_empty() { "." } else { folder }, Self(parts)))
    }

    pub fn start(&self) -> Positions {
        self.closed(vec![0])
    }

    /// Whether the whole glob has matched, so that everything from here down belongs to the table.
    pub fn is_matched(&self, positions: &Positions) -> bool {
        positions.0.contains(&self.0.len())
    }

    /// The positions inside `entry`, or `None` if the entry is left out. A hidden name is matched
    /// only by a part that spells out its first character.
    pub fn step(&self, positions: &Positions, entry: &Entry) -> Option<Positions> {
        let hidden = hive::is_hidden(entry);
        let next = positions.0.iter().filter_map(|&position| match self.0.get(position) {
            Some(part) if part.as_str() != "**" => {
                let visible = !hidden || part.as_str().starts_with(['.', '_']);
                (visible && part.matches(entry.name())).then_some(position + 1)
            }
            Some(_) if !entry.is_folder() => None,
            _ => (!hidden).then_some(position),
        });
        let next = self.closed(next.collect());
        let wanted = if entry.is_folder() { !next.0.is_empty() } else { self.is_matched(&next) };
        wanted.then_some(next)
    }

    /// Adds the positions that `**` reaches by matching no folder.
    fn closed(&self, mut positions: Vec<usize>) -> Positions {
        for (position, part) in self.0.iter().enumerate() {
            if part.as_str() == "**" && positions.contains(&position) {
                positions.push(position + 1);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        Positions(positions)
    }
}
