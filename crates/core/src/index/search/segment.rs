//! Searching one segment: a round of requests for pages, and one for blocks.

use arrow::{array::BooleanBufferBuilder, buffer::BooleanBuffer};

use super::keys::{Reading, SectionKeys};
use crate::{
    Error, Result,
    index::format::{Block, Body, Child, Key, Section},
    predicate::{Spans, Values},
};

/// The most that one search holds of a segment at once.
const ROUND_BYTES: u64 = 8 << 20;

/// With this many entries for each row group, scattered keys leave one group in twenty without a match.
const ENTRIES_THAT_FILL_A_GROUP: u64 = 3;

/// The row groups that hold one of `values`, as a bit for each. `None` if finding out would cost more than it saves
/// a scan that would otherwise read `scan_bytes`.
pub(super) fn search(
    body: &Body,
    row_groups: u32,
    reading: &Reading,
    values: &Values,
    scan_bytes: u64,
) -> Result<Option<BooleanBuffer>> {
    let (mut cost, mut numbers, mut texts) = (Cost::default(), Vec::new(), Vec::new());
    for section in body.sections() {
        match (reading.keys(values, section)?, section.has_number_keys()) {
            (SectionKeys::Numbers(spans), true) => {
                numbers.push(Wanted::find(body, section, spans, &mut cost)?)
            }
            (SectionKeys::Bytes(spans), false) => texts.push(Wanted::find(body, section, spans, &mut cost)?),
            _ => {}
        }
    }
    if !cost.is_worth_it(scan_bytes, row_groups) {
        return Ok(None);
    }
    let mut found = BooleanBufferBuilder::new(row_groups as usize);
    found.append_n(row_groups as usize, false);
    numbers.iter().try_for_each(|wanted| wanted.mark(body, &mut found))?;
    texts.iter().try_for_each(|wanted| wanted.mark(body, &mut found))?;
    Ok(Some(found.finish()))
}

/// What the directories show of a search before any block is read.
#[derive(Default)]
struct Cost {
    block_bytes: u64,
    /// The entries of blocks that hold nothing but wanted keys.
    sure_entries: u64,
}

impl Cost {
    /// A cheap search is always tried. A dear one must leave room to save, and not be known to match everywhere.
    fn is_worth_it(&self, scan_bytes: u64, row_groups: u32) -> bool {
        let matches_everywhere = self.sure_entries > ENTRIES_THAT_FILL_A_GROUP * u64::from(row_groups);
        self.block_bytes <= scan_bytes / 50 || self.block_bytes <= scan_bytes / 2 && !matches_everywhere
    }
}

/// Some keys of one section, and the blocks that may hold them.
struct Wanted<K> {
    spans: Spans<K>,
    blocks: Vec<Child<K>>,
}

impl<K: Key> Wanted<K> {
    fn find(body: &Body, section: Section, spans: Spans<K>, cost: &mut Cost) -> Result<Self> {
        let may_hold = |child: &Child<K>| !spans.overlapping(&child.low, &child.high).is_empty();
        let pages: Vec<_> = body.pages(section)?.into_iter().filter(may_hold).collect();
        let mut blocks = Vec::new();
        for pages in Child::rounds(&pages, ROUND_BYTES / 16) {
            blocks.extend(body.blocks(pages)?.into_iter().filter(may_hold));
        }
        for block in &blocks {
            cost.block_bytes += block.size_bytes();
            if spans.cover(&block.low, &block.high) {
                cost.sure_entries = cost.sure_entries.saturating_add(block.entries);
            }
        }
        Ok(Self { spans, blocks })
    }

    fn mark(&self, body: &Body, found: &mut BooleanBufferBuilder) -> Result<()> {
        for blocks in Child::rounds(&self.blocks, ROUND_BYTES) {
            for block in body.read(blocks)? {
                self.mark_in(&block?, found)?;
            }
        }
        Ok(())
    }

    fn mark_in(&self, Block { keys, places }: &Block<K>, found: &mut BooleanBufferBuilder) -> Result<()> {
        let (Some(low), Some(high)) = (keys.first(), keys.last()) else { return Ok(()) };
        for span in self.spans.overlapping(low, high) {
            let (start, end) = (
                keys.partition_point(|key| *key < span.start),
                keys.partition_point(|key| span.ends_after(key)),
            );
            for &place in &places[start..end] {
                if place as usize >= found.len() {
                    return Err(Error::corrupt("a key is in a row group that the segment lacks"));
                }
                found.set_bit(place as usize, true);
            }
        }
        Ok(())
    }
}
