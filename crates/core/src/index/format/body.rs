//! Reading the sorted entries of a segment, or of a spilled run: roots, pages and blocks.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{
    Key, Place, Section, frame,
    messages::{self, Directory},
};
use crate::{
    Error, Result,
    sizes::{length, to_usize},
    storage::Storage,
};

pub(super) const MAX_BLOCK_ENTRIES: usize = 4096;
pub(super) const MAX_PAGE_BLOCKS: usize = 256;
pub(super) const MAX_SECTION_PAGES: usize = 1 << 18;

/// No block or page that is within the other limits comes near this.
const MAX_FRAME_BYTES: u64 = 4 << 20;

/// The directory of each section's pages.
pub(in crate::index) type Roots = BTreeMap<Section, Directory>;

/// Open storage, and where its entries are.
pub(in crate::index) struct Body {
    pub storage: Storage,
    pub roots: Arc<Roots>,
}

/// A page or a block, as the directory above it shows it.
pub(in crate::index) struct Child<K> {
    pub frame: Range<u64>,
    /// Its keys lie between these two, which are included.
    pub low: K,
    pub high: K,
    pub entries: u64,
}

/// Entries in the order of their keys.
pub(in crate::index) struct Block<K> {
    pub keys: Vec<K>,
    pub places: Vec<Place>,
}

impl Body {
    pub fn sections(&self) -> impl Iterator<Item = Section> {
        self.roots.keys().copied()
    }

    pub fn pages<K: Key>(&self, section: Section) -> Result<Vec<Child<K>>> {
        self.roots.get(&section).map_or(Ok(Vec::new()), |root| self.children(root, MAX_SECTION_PAGES))
    }

    /// The blocks of `pages`, by one call to storage.
    pub fn blocks<K: Key>(&self, pages: &[Child<K>]) -> Result<Vec<Child<K>>> {
        let mut blocks = Vec::new();
        for (page, stored) in pages.iter().zip(self.fetch(pages)?) {
            blocks.extend(self.children(&frame::parse(&stored, page.frame.start)?, MAX_PAGE_BLOCKS)?);
        }
        Ok(blocks)
    }

    /// Fetches `blocks` by one call to storage, and unpacks each when it is asked for.
    pub fn read<K: Key>(
        &self,
        blocks: &[Child<K>],
    ) -> Result<impl Iterator<Item = Result<Block<K>>> + use<K>> {
        let offsets: Vec<_> = blocks.iter().map(|block| block.frame.start).collect();
        let frames = self.fetch(blocks)?.into_iter().zip(offsets);
        Ok(frames.map(|(stored, offset)| Block::unpack(&frame::parse(&stored, offset)?)))
    }

    fn fetch<K>(&self, children: &[Child<K>]) -> Result<Vec<bytes::Bytes>> {
        self.storage.fetch(&children.iter().map(|child| child.frame.clone()).collect::<Vec<_>>())
    }

    fn children<K: Key>(&self, directory: &Directory, max_count: usize) -> Result<Vec<Child<K>>> {
        let count = checked_count(directory.count, max_count)?;
        let keys = K::unpack(&directory.keys, count + 1)?;
        let sizes = directory.lengths.unpack(count)?.into_iter().zip(directory.entries.unpack(count)?);
        let (mut children, mut start) = (Vec::with_capacity(count), directory.first_offset);
        for (bounds, (size_bytes, entries)) in keys.windows(2).zip(sizes) {
            let frame = start..start.saturating_add(size_bytes);
            if frame.end > self.storage.source.size_bytes() || !(1..=MAX_FRAME_BYTES).contains(&size_bytes) {
                return Err(Error::corrupt("a directory names a part that the segment cannot hold"));
            }
            start = frame.end;
            children.push(Child { frame, low: bounds[0].clone(), high: bounds[1].clone(), entries });
        }
        Ok(children)
    }
}

impl<K> Child<K> {
    pub fn size_bytes(&self) -> u64 {
        length(&self.frame)
    }

    /// Cuts `children` into rounds of at most `max_bytes`, or of one child.
    pub fn rounds(children: &[Self], max_bytes: u64) -> Vec<&[Self]> {
        let (mut rounds, mut start, mut round_bytes) = (Vec::new(), 0, 0);
        for (at, child) in children.iter().enumerate() {
            if round_bytes + child.size_bytes() > max_bytes && at > start {
                rounds.push(&children[start..at]);
                (start, round_bytes) = (at, 0);
            }
            round_bytes += child.size_bytes();
        }
        rounds.extend(Some(&children[start..]).filter(|last| !last.is_empty()));
        rounds
    }
}

impl<K: Key> Block<K> {
    fn unpack(stored: &messages::Block) -> Result<Self> {
        let count = checked_count(stored.count, MAX_BLOCK_ENTRIES)?;
        // Whoever uses a place checks it against the segment's row groups.
        let places =
            stored.places.unpack(count)?.into_iter().map(|place| place.try_into().unwrap_or(Place::MAX));
        Ok(Self { keys: K::unpack(&stored.keys, count)?, places: places.collect() })
    }
}

fn checked_count(count: u64, max_count: usize) -> Result<usize> {
    let checked = Some(to_usize(count)).filter(|count| (1..=max_count).contains(count));
    checked.ok_or_else(|| Error::corrupt(format!("a part counts {count} items")))
}
