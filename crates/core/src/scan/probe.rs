//! Runs the filter on its own columns, conjunct by conjunct, each only where rows are still alive.

use std::collections::{HashMap, HashSet};

use arrow::{
    array::{Array, ArrayRef},
    datatypes::DataType,
};

use super::{
    block::{Block, alive, wanted},
    fetch,
    file_scan::StripeJob,
};
use crate::{
    Error, ErrorKind, Result,
    orc::{
        format::{ColumnStreams, Stripe},
        reader::{Cursor, CursorSource, Origin, read_dictionary},
    },
    predicate::{DictionaryResults, Leaf, Test, Truth, true_rows},
    storage::Reservation,
};

/// A dictionary is tested entry by entry unless it has this many entries for each live row.
const MAX_ENTRIES_PER_ROW: usize = 4;

/// Each thread that shares a stripe decompresses one chunk that another does too.
const MIN_BLOCKS_PER_THREAD: usize = 2;

pub(super) struct Probe<'a> {
    job: &'a StripeJob,
    stripe: &'a Stripe,
    blocks: Vec<Block>,
    /// The slots that every block has values for.
    read: HashSet<usize>,
    /// By slot.
    dictionaries: HashMap<usize, ArrayRef>,
    dictionary_memory: Vec<Reservation>,
}

/// One pass over the live rows.
struct Pass<'a> {
    slots: &'a [usize],
    /// `None` only reads.
    conjunct: Option<usize>,
    results: DictionaryResults,
    /// Those of `slots` that nothing after this pass needs.
    finished: Vec<usize>,
    /// Once this many rows have passed, the rest can be dropped unread.
    enough_rows: u64,
}

impl<'a> Probe<'a> {
    /// The blocks with a match. They keep the values of the filter's columns that are also wanted,
    /// and of the columns for the caller's mask.
    pub fn run(job: &'a StripeJob, stripe: &'a Stripe, blocks: Vec<Block>) -> Result<Vec<Block>> {
        let query = &job.file.query;
        let (read, dictionaries, dictionary_memory) = (HashSet::new(), HashMap::new(), Vec::new());
        let mut probe = Self { job, stripe, blocks, read, dictionaries, dictionary_memory };
        let mask_slots = query.mask.as_ref().map_or(&[][..], |mask| &mask.slots);
        let wanted: HashSet<_> = query.output.slots.iter().chain(mask_slots).copied().collect();
        let order = probe.order();
        let mut last_uses = HashMap::new();
        for (at, &conjunct) in order.iter().enumerate() {
            last_uses.extend(query.conjuncts[conjunct].slots.iter().map(|&slot| (slot, at)));
        }
        if !order.is_empty() {
            query.counters.rows_probed.add(probe.alive());
        }
        for (at, &conjunct) in order.iter().enumerate() {
            let slots = &query.conjuncts[conjunct].slots;
            let Some(results) = probe.test_dictionaries(conjunct)? else { return Ok(Vec::new()) };
            let is_finished = |slot: &usize| !wanted.contains(slot) && last_uses[slot] == at;
            let finished = slots.iter().copied().filter(is_finished).collect();
            let is_last = at + 1 == order.len() && query.mask.is_none();
            let enough_rows = query.options.limit.filter(|_| is_last).unwrap_or(u64::MAX);
            probe.pass(&Pass { slots, conjunct: Some(conjunct), results, finished, enough_rows })?;
        }
        if query.mask.is_some() {
            probe.pass(&Pass {
                slots: mask_slots,
                conjunct: None,
                results: HashMap::new(),
                finished: Vec::new(),
                enough_rows: u64::MAX,
            })?;
        }
        Ok(probe.blocks)
    }

    fn alive(&self) -> usize {
        alive(&self.blocks)
    }

    /// Native conjuncts by their bytes for each row that they have dropped so far, and then the
    /// opaque ones as given, since each may guard the next.
    fn order(&self) -> Vec<usize> {
        let (file, query) = (&self.job.file, &self.job.file.query);
        let cost = |at: usize| {
            let (conjunct, record) = (&query.conjuncts[at], &query.records[at]);
            if conjunct.opaque {
                return f64::INFINITY;
            }
            let columns = conjunct.slots.iter().flat_map(|&slot| file.shapes[slot].columns());
            let bytes: u64 = columns.map(|column| self.stripe.data_bytes(column)).sum();
            let passing = (record.rows_out.get() as f64 + 0.5) / (record.rows_in.get() as f64 + 1.0);
            bytes as f64 / (1.0 - passing).max(1e-3)
        };
        let mut order: Vec<_> = self.job.conjuncts.iter().map(|&at| (cost(at), at)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.into_iter().map(|(_, at)| at).collect()
    }

    /// Runs the conjunct's leaves on their columns' dictionaries; `None` if that leaves no match.
    fn test_dictionaries(&mut self, conjunct: usize) -> Result<Option<DictionaryResults>> {
        let (file, stripe, alive) = (&*self.job.file, self.stripe, self.alive());
        if alive == 0 {
            return Ok(None);
        }
        let mut leaves = file.query.conjuncts[conjunct].expr.leaves();
        leaves.retain(|leaf| !matches!(leaf.test, Test::IsNull));
        let worth_loading = |slot: usize| {
            let Origin::Stored { column, .. } = file.shapes[slot].leaf().origin else { return None };
            let is_new = !self.read.contains(&slot) && !self.dictionaries.contains_key(&slot);
            let is_string =
                matches!(file.shapes[slot].leaf().field.data_type(), DataType::Utf8 | DataType::Binary);
            (is_new && is_string && stripe.dictionary_size(column)? <= alive * MAX_ENTRIES_PER_ROW)
                .then_some((slot, column))
        };
        let loads: HashMap<_, _> = leaves.iter().filter_map(|leaf| worth_loading(leaf.slot)).collect();
        let dictionary = |&column| ColumnStreams::empty().with_dictionaries(stripe, &[column], usize::MAX);
        let mut streams: Vec<_> = loads.values().map(dictionary).collect();
        ColumnStreams::fetch_ahead(stripe, &mut streams, file.query.fetch_bytes())?;
        let load = |((&slot, &column), streams): ((&usize, &usize), _)| {
            Ok((slot, read_dictionary(stripe, &streams, file.shapes[slot].leaf(), column)?))
        };
        for (slot, entries) in file.query.each(loads.iter().zip(streams).collect(), load)? {
            self.dictionary_memory.push(stripe.storage.meter.reserve(entries.get_buffer_memory_size())?);
            self.dictionaries.insert(slot, entries);
        }

        let tests = leaves.iter().filter_map(|&leaf| Some((leaf, self.dictionaries.get(&leaf.slot)?)));
        let test = |(leaf, entries): (&Leaf, &ArrayRef)| {
            Ok((leaf.id, leaf.test.run(entries)?.values().iter().collect()))
        };
        let results: DictionaryResults = file.query.each(tests.collect(), test)?.into_iter().collect();
        let mut judge = |leaf: &Leaf| match results.get(&leaf.id) {
            Some(all) => Truth {
                may_be_true: all.contains(&true),
                may_be_false: all.contains(&false),
                may_be_null: true,
            },
            None => Truth::UNKNOWN,
        };
        let may_match = file.truth(conjunct, &mut judge).may_be_true;
        if !may_match {
            file.query.records[conjunct].rows_in.add(alive);
        }
        Ok(may_match.then_some(results))
    }

    fn pass(&mut self, pass: &Pass) -> Result<()> {
        if self.blocks.is_empty() {
            return Ok(());
        }
        let (file, stripe, dictionaries) = (&*self.job.file, self.stripe, &self.dictionaries);
        let new: Vec<_> = pass.slots.iter().copied().filter(|&slot| self.read.insert(slot)).collect();
        let shared = self.job.last_wave && self.blocks.len() > MIN_BLOCKS_PER_THREAD;
        if shared {
            stripe.fetch_row_indexes(new.iter().flat_map(|&slot| file.shapes[slot].columns()))?;
        }
        let streams = fetch::streams(file, stripe, &new, &wanted(stripe, &self.blocks), |slot| {
            dictionaries.contains_key(&slot)
        })?;
        let threads = if shared && streams.iter().all(|column| column.seekable) {
            file.query.options.threads
        } else {
            1
        };
        let part_blocks = self.blocks.len().div_ceil(threads).max(MIN_BLOCKS_PER_THREAD);
        let mut parts = Vec::new();
        for blocks in self.blocks.chunks_mut(part_blocks) {
            let mut cursors = Vec::new();
            for (slot, streams) in new.iter().zip(&streams) {
                let source =
                    CursorSource { shape: &file.shapes[*slot], streams, entries: dictionaries.get(slot) };
                cursors.push(Cursor::new(stripe, source)?);
            }
            parts.push((blocks, cursors));
        }
        drop(streams);

        file.query.each(parts, |(blocks, mut cursors)| {
            let mut passed = 0;
            for block in blocks {
                if passed >= pass.enough_rows {
                    block.take_survivors()?;
                    continue;
                }
                stripe.storage.meter.check_cancelled()?;
                for (&slot, cursor) in new.iter().zip(&mut cursors) {
                    cursor.read(block.rows.clone(), block.picks.as_deref())?;
                    block.keep(slot, cursor.finish()?);
                }
                pass.filter(self.job, block)?;
                passed += block.alive() as u64;
            }
            Ok(())
        })?;
        self.blocks.retain(|block| block.alive() > 0);
        for slot in &pass.finished {
            self.read.remove(slot);
        }
        Ok(())
    }
}

impl Pass<'_> {
    fn filter(&self, job: &StripeJob, block: &mut Block) -> Result<()> {
        let (query, rows) = (&job.file.query, block.alive());
        let Some(conjunct) = self.conjunct else {
            return block.book_memory();
        };
        let column = |slot| {
            block
                .values(slot)
                .cloned()
                .ok_or_else(|| Error::new(ErrorKind::Internal, "a filter column was not read"))
        };
        let mask = query.conjuncts[conjunct].expr.evaluate(rows, &column, &self.results)?;
        self.finished.iter().for_each(|&slot| block.release(slot));
        block.narrow(true_rows(&mask))?;
        query.records[conjunct].rows_in.add(rows);
        query.records[conjunct].rows_out.add(block.alive());
        Ok(())
    }
}
