//! Merging sorted bodies into one, a few blocks of each at a time.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, binary_heap::PeekMut},
    io::Write,
    iter::Zip,
    vec,
};

use crate::{
    Error, Result,
    index::format::{Block, Body, BodyWriter, Child, Key, Place, Section},
};

/// How much of one body is fetched at once: where requests are free, and where they are not.
const NEAR_ROUND_BYTES: u64 = 64 << 10;
const FAR_ROUND_BYTES: u64 = 1 << 20;

/// `new_place` gets the number of a body and a place in it, and gives `None` for an entry to leave out.
pub(super) fn merge(
    bodies: &[Body],
    new_place: impl Fn(usize, Place) -> Result<Option<Place>>,
    output: &mut BodyWriter<impl Write>,
) -> Result<()> {
    for section in BTreeSet::from_iter(bodies.iter().flat_map(Body::sections)) {
        match section.has_number_keys() {
            true => merge_section::<u64>(bodies, section, &new_place, output)?,
            false => merge_section::<Vec<u8>>(bodies, section, &new_place, output)?,
        }
    }
    Ok(())
}

fn merge_section<K: Key>(
    bodies: &[Body],
    section: Section,
    new_place: &impl Fn(usize, Place) -> Result<Option<Place>>,
    output: &mut BodyWriter<impl Write>,
) -> Result<()> {
    let (mut cursors, mut heads) = (Vec::new(), BinaryHeap::new());
    for (number, body) in bodies.iter().enumerate() {
        let mut cursor = Cursor::<K>::new(body, section)?;
        heads.extend(cursor.next()?.map(|(key, place)| Reverse((key, number, place))));
        cursors.push(cursor);
    }
    let mut writer = output.section(section);
    while let Some(mut head) = heads.peek_mut() {
        let number = head.0.1;
        let Reverse((key, _, place)) = match cursors[number].next()? {
            Some((key, place)) => std::mem::replace(&mut *head, Reverse((key, number, place))),
            None => PeekMut::pop(head),
        };
        if let Some(place) = new_place(number, place)? {
            writer.push(key, place)?;
        }
    }
    writer.finish()
}

/// The entries of one section of one body, in order.
struct Cursor<'a, K> {
    body: &'a Body,
    /// Those not begun yet, last first.
    pages: Vec<Child<K>>,
    blocks: Vec<Child<K>>,
    fetched: Box<dyn Iterator<Item = Result<Block<K>>>>,
    entries: Zip<vec::IntoIter<K>, vec::IntoIter<Place>>,
    last_key: Option<K>,
}

impl<'a, K: Key> Cursor<'a, K> {
    fn new(body: &'a Body, section: Section) -> Result<Self> {
        let mut pages = body.pages(section).map_err(|error| error.in_file(body.storage.source.name()))?;
        pages.reverse();
        let (fetched, entries) = (Box::new(std::iter::empty()), Vec::new().into_iter().zip(Vec::new()));
        Ok(Self { body, pages, blocks: Vec::new(), fetched, entries, last_key: None })
    }

    #[inline]
    fn next(&mut self) -> Result<Option<(K, Place)>> {
        match self.entries.next() {
            None => {
                self.next_from_new_block().map_err(|error| error.in_file(self.body.storage.source.name()))
            }
            entry => Ok(entry),
        }
    }

    fn next_from_new_block(&mut self) -> Result<Option<(K, Place)>> {
        loop {
            if let Some(Block { keys, places }) = self.fetched.next().transpose()? {
                if keys.first() < self.last_key.as_ref() {
                    return Err(Error::corrupt("blocks are out of order"));
                }
                self.last_key = keys.last().cloned();
                self.entries = keys.into_iter().zip(places);
                return Ok(self.entries.next());
            }
            if self.blocks.is_empty() {
                let Some(page) = self.pages.pop() else { return Ok(None) };
                self.blocks = self.body.blocks(&[page])?;
            }
            let round_bytes =
                if self.body.storage.policy.on_demand { NEAR_ROUND_BYTES } else { FAR_ROUND_BYTES };
            let count = Child::rounds(&self.blocks, round_bytes).first().map_or(0, |round| round.len());
            self.fetched = Box::new(self.body.read(&self.blocks[..count])?);
            self.blocks.drain(..count);
        }
    }
}

/// Reads all of a segment's `body`, and fails if any of it is damaged.
pub(in crate::index) fn check(body: Body, row_groups: u32) -> Result<()> {
    let name = body.storage.source.name().to_owned();
    let check_place = |_, place| match place < row_groups {
        true => Ok(None),
        false => Err(lacking_place(&name)),
    };
    merge(&[body], check_place, &mut BodyWriter::new(std::io::sink()))
}

pub(super) fn lacking_place(segment: &str) -> Error {
    Error::corrupt("a key is in a row group that the segment lacks").in_file(segment)
}
