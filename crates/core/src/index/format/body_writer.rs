//! Writing sorted entries as blocks, followed by the pages that list them.

use std::io::Write;

use prost::Message;

use super::{
    Key, Place, Section,
    body::{MAX_BLOCK_ENTRIES, MAX_PAGE_BLOCKS, MAX_SECTION_PAGES, Roots},
    frame,
    messages::{self, Directory, Numbers},
};
use crate::{Error, Result};

/// A block of long keys ends early, so that one look-up never reads much.
const MAX_BLOCK_KEY_BYTES: usize = 48 << 10;

pub(in crate::index) struct BodyWriter<W> {
    pub(super) sink: W,
    pub(super) offset: u64,
    pub(super) roots: Roots,
}

impl<W: Write> BodyWriter<W> {
    pub fn new(sink: W) -> Self {
        Self { sink, offset: 0, roots: Roots::new() }
    }

    pub fn section<K: Key>(&mut self, section: Section) -> SectionWriter<'_, W, K> {
        SectionWriter {
            body: self,
            section,
            keys: Vec::new(),
            places: Vec::new(),
            key_bytes: 0,
            blocks: Children::new(),
            pages: Vec::new(),
        }
    }

    pub fn into_parts(self) -> (W, Roots) {
        (self.sink, self.roots)
    }

    /// Gives the frame's length.
    pub(super) fn write_frame(&mut self, content: Vec<u8>) -> Result<u64> {
        let frame = frame::seal(content, self.offset);
        self.sink.write_all(&frame)?;
        self.offset += frame.len() as u64;
        Ok(frame.len() as u64)
    }
}

/// What a directory will say of the frames written so far.
struct Children<K> {
    /// The first key of each, and then the last key of the last.
    keys: Vec<K>,
    lengths: Vec<u64>,
    entries: Vec<u64>,
}

impl<K: Key> Children<K> {
    fn new() -> Self {
        Self { keys: Vec::new(), lengths: Vec::new(), entries: Vec::new() }
    }

    fn push(&mut self, bounds: [K; 2], size_bytes: u64, entries: u64) {
        self.keys.truncate(self.lengths.len());
        self.keys.extend(bounds);
        self.lengths.push(size_bytes);
        self.entries.push(entries);
    }

    /// The last of the frames ends at `end`.
    fn directory(&self, end: u64) -> Result<Directory> {
        Ok(Directory {
            count: self.lengths.len() as u64,
            first_offset: end - self.lengths.iter().sum::<u64>(),
            keys: K::pack(&self.keys)?,
            lengths: Numbers::pack(&self.lengths)?,
            entries: Numbers::pack(&self.entries)?,
        })
    }
}

fn first_and_last<K: Key>(keys: &[K]) -> Option<[K; 2]> {
    Some([keys.first()?.clone(), keys.last()?.clone()])
}

/// A page waits for the end of its section. Pages then lie together, and few requests fetch many.
struct Page<K> {
    content: Vec<u8>,
    bounds: [K; 2],
    entries: u64,
}

pub(in crate::index) struct SectionWriter<'a, W, K> {
    body: &'a mut BodyWriter<W>,
    section: Section,
    /// The open block.
    keys: Vec<K>,
    places: Vec<u64>,
    key_bytes: usize,
    /// The blocks of the open page.
    blocks: Children<K>,
    pages: Vec<Page<K>>,
}

impl<W: Write, K: Key> SectionWriter<'_, W, K> {
    /// Keys must come in ascending order.
    #[inline]
    pub fn push(&mut self, key: K, place: Place) -> Result<()> {
        self.key_bytes += key.heap_bytes();
        self.keys.push(key);
        self.places.push(place.into());
        if self.keys.len() == MAX_BLOCK_ENTRIES || self.key_bytes >= MAX_BLOCK_KEY_BYTES {
            self.end_block()?;
        }
        Ok(())
    }

    /// A section without entries is left out.
    pub fn finish(mut self) -> Result<()> {
        self.end_block()?;
        self.end_page()?;
        if self.pages.len() > MAX_SECTION_PAGES {
            return Err(Error::limit("these files have more keys than one segment holds"));
        }
        let mut root = Children::new();
        for page in self.pages {
            root.push(page.bounds, self.body.write_frame(page.content)?, page.entries);
        }
        if !root.lengths.is_empty() {
            self.body.roots.insert(self.section, root.directory(self.body.offset)?);
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        let Some(bounds) = first_and_last(&self.keys) else { return Ok(()) };
        let count = self.keys.len() as u64;
        let block =
            messages::Block { count, keys: K::pack(&self.keys)?, places: Numbers::pack(&self.places)? };
        self.blocks.push(bounds, self.body.write_frame(block.encode_to_vec())?, count);
        self.keys.clear();
        self.places.clear();
        self.key_bytes = 0;
        if self.blocks.lengths.len() == MAX_PAGE_BLOCKS {
            self.end_page()?;
        }
        Ok(())
    }

    fn end_page(&mut self) -> Result<()> {
        let Some(bounds) = first_and_last(&self.blocks.keys) else { return Ok(()) };
        let content = self.blocks.directory(self.body.offset)?.encode_to_vec();
        self.pages.push(Page { content, bounds, entries: self.blocks.entries.iter().sum() });
        self.blocks = Children::new();
        Ok(())
    }
}
