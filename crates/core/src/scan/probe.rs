//! Runs the filter on its own columns, conjunct by conjunct, each only where rows are still alive.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use arrow::{
    array::{Array, ArrayRef},
    datatypes::DataType,
};

use super::{
    block::{Block, alive, kept_by_all, wanted},
    fetch,
    file_scan::StripeJob,
    pace::{Attempt, Pace},
};
use crate::{
    Error, ErrorKind, Result,
    orc::{
        format::{ColumnStreams, Stripe},
        reader::{Allowance, Cursor, CursorSource, Origin, read_dictionary},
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
    /// By slot.
    dictionaries: HashMap<usize, ArrayRef>,
    /// The slots whose dictionaries have been loaded, or have found no room.
    tried_dictionaries: HashSet<usize>,
    dictionary_memory: Vec<Reservation>,
    dictionary_allowance: Arc<Allowance>,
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
        // These dictionaries stay to the end, beside kept values and those that later passes look up.
        let dictionary_allowance = Allowance::new(Pace::default().dictionary_bytes(query) / 2);
        let mut probe = Self {
            job,
            stripe,
            blocks,
            dictionaries: HashMap::new(),
            tried_dictionaries: HashSet::new(),
            dictionary_memory: Vec::new(),
            dictionary_allowance,
        };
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
                results: DictionaryResults::default(),
                finished: Vec::new(),
                enough_rows: u64::MAX,
            })?;
        }
        let dictionary_memory = probe.dictionary_memory.into();
        probe.blocks.iter_mut().for_each(|block| block.hold_dictionaries(&dictionary_memory));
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
        let unread = leaves.iter().map(|leaf| leaf.slot).filter(|&slot| !kept_by_all(&self.blocks, slot));
        let loads: HashMap<_, _> =
            unread.filter_map(|slot| Some((slot, self.worth_loading(slot, alive)?))).collect();
        let dictionary = |&column| ColumnStreams::empty().with_dictionaries(stripe, &[column], usize::MAX);
        let mut streams: Vec<_> = loads.values().map(dictionary).collect();
        ColumnStreams::fetch_ahead(stripe, &mut streams, file.query.fetch_bytes())?;
        self.load_dictionaries(loads.keys().copied().zip(&streams), alive)?;
        drop(streams);

        let tests = leaves.iter().filter_map(|&leaf| Some((leaf, self.dictionaries.get(&leaf.slot)?)));
        let test = |(leaf, entries): (&Leaf, &ArrayRef)| {
            Ok((leaf.id, leaf.test.run(entries)?.values().iter().collect()))
        };
        let results: HashMap<usize, Vec<bool>> =
            file.query.each(tests.collect(), test)?.into_iter().collect();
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
        Ok(may_match.then(|| DictionaryResults::new(&file.query.conjuncts[conjunct].expr, results)))
    }

    /// The file's column for `slot`, if it has a dictionary that is yet to be tried and pays for `alive` rows.
    fn worth_loading(&self, slot: usize, alive: usize) -> Option<usize> {
        let shape = self.job.file.shapes[slot].leaf();
        let Origin::Stored { column, .. } = shape.origin else { return None };
        let is_string = matches!(shape.field.data_type(), DataType::Utf8 | DataType::Binary);
        let is_small = self.stripe.dictionary_size(column)? <= alive * MAX_ENTRIES_PER_ROW;
        (is_string && is_small && !self.tried_dictionaries.contains(&slot)).then_some(column)
    }

    /// Loads those dictionaries of some slots that are worth it. Their rows are then read as keys.
    fn load_dictionaries<'s>(
        &mut self,
        slots: impl Iterator<Item = (usize, &'s ColumnStreams)>,
        alive: usize,
    ) -> Result<()> {
        let (file, stripe) = (&*self.job.file, self.stripe);
        let loads: Vec<_> = slots
            .filter_map(|(slot, streams)| Some((slot, self.worth_loading(slot, alive)?, streams)))
            .collect();
        self.tried_dictionaries.extend(loads.iter().map(|(slot, ..)| slot));
        let load = |(slot, column, streams): (usize, usize, &ColumnStreams)| {
            let shape = file.shapes[slot].leaf();
            Ok((slot, read_dictionary(stripe, streams, shape, column, &self.dictionary_allowance)?))
        };
        for (slot, entries) in file.query.each(loads, load)? {
            let Some(entries) = entries else { continue };
            self.dictionary_memory.push(stripe.storage.meter.reserve(entries.get_buffer_memory_size())?);
            self.dictionaries.insert(slot, entries);
        }
        Ok(())
    }

    fn pass(&mut self, pass: &Pass) -> Result<()> {
        let (mut waiting, mut pace) = (std::mem::take(&mut self.blocks), Pace::default());
        while !waiting.is_empty() {
            let (mut is_done, mut allowances) = (vec![false; waiting.len()], Vec::new());
            let outcome = self.try_pass(pass, &pace, &mut waiting, &mut is_done, &mut allowances);
            let mut is_done = is_done.into_iter();
            self.blocks.extend(waiting.extract_if(.., |_| is_done.next() == Some(true)));
            match outcome {
                Ok(()) => {}
                Err(Failure::Filtering(error)) => return Err(error),
                Err(Failure::Reading(error)) => {
                    self.blocks.iter_mut().for_each(Block::shed);
                    let (file, stripe) = (&*self.job.file, self.stripe);
                    let attempt = Attempt { file, stripe, slots: pass.slots, allowances: &allowances };
                    pace.slow_down(error, &attempt, &mut waiting)?;
                }
            }
        }
        self.blocks.retain(|block| block.alive() > 0);
        self.blocks.sort_by_key(|block| block.rows.start);
        // A slot is read for all blocks or for none.
        for &slot in pass.slots {
            if !kept_by_all(&self.blocks, slot) {
                self.blocks.iter_mut().for_each(|block| block.release(slot));
            }
        }
        self.blocks.iter_mut().try_for_each(Block::book_memory)
    }

    /// Sets `is_done` for each of `blocks` that it has dealt with, and adds the allowances of its readers to `allowances`.
    fn try_pass(
        &mut self,
        pass: &Pass,
        pace: &Pace,
        blocks: &mut [Block],
        is_done: &mut [bool],
        allowances: &mut Vec<Arc<Allowance>>,
    ) -> Result<(), Failure> {
        let (file, stripe) = (&*self.job.file, self.stripe);
        let new: Vec<_> = pass.slots.iter().copied().filter(|&slot| !kept_by_all(blocks, slot)).collect();
        let (part_blocks, readers) = self.open(&new, blocks, pace).map_err(Failure::Reading)?;
        allowances.extend(readers.iter().map(|reader| reader.allowance.clone()));
        let parts = blocks.chunks_mut(part_blocks).zip(is_done.chunks_mut(part_blocks)).zip(readers);
        let failures = file.query.each(parts.collect(), |((blocks, is_done), mut reader)| {
            let (mut passed, mut is_enough) = (0, false);
            for (block, is_done) in blocks.iter_mut().zip(is_done) {
                stripe.storage.meter.check_cancelled()?;
                if !is_enough {
                    reader.allowance.allow_values(pace.value_bytes(&file.query));
                    if let Err(error) = reader.read(&new, block) {
                        return Ok(Some(error));
                    }
                    pass.filter(self.job, block)?;
                    passed += block.alive() as u64;
                    // Once there is no room to keep values, only reading them is in vain.
                    let is_shed = new.iter().any(|&slot| block.values(slot).is_none());
                    is_enough = if pass.conjunct.is_some() { passed >= pass.enough_rows } else { is_shed };
                } else if pass.conjunct.is_some() {
                    block.take_survivors();
                }
                *is_done = true;
            }
            Ok(None)
        });
        let failure = failures.map_err(Failure::Filtering)?.into_iter().flatten().next();
        failure.map_or(Ok(()), |error| Err(Failure::Reading(error)))
    }

    /// How many of `blocks` each thread takes, and its reader of `slots`.
    fn open(&mut self, slots: &[usize], blocks: &[Block], pace: &Pace) -> Result<(usize, Vec<PartReader>)> {
        let (file, stripe) = (&*self.job.file, self.stripe);
        let shared = self.job.last_wave && blocks.len() > MIN_BLOCKS_PER_THREAD && pace.is_full();
        if shared {
            stripe.fetch_row_indexes(slots.iter().flat_map(|&slot| file.shapes[slot].columns()))?;
        }
        let streams = fetch::streams(file, stripe, slots, &wanted(stripe, blocks), |slot| {
            self.dictionaries.contains_key(&slot)
        })?;
        // A dictionary that cannot drop the stripe, such as a function's, has come with its keys.
        if pace.is_full() {
            self.load_dictionaries(slots.iter().copied().zip(&streams), alive(blocks))?;
        }
        let dictionaries = &self.dictionaries;
        let threads = if shared && streams.iter().all(|column| column.seekable) {
            file.query.options.threads
        } else {
            1
        };
        let part_blocks = blocks.len().div_ceil(threads).max(MIN_BLOCKS_PER_THREAD);
        let loaded_bytes = dictionaries.values().map(Array::get_buffer_memory_size).sum();
        let mut readers = Vec::new();
        for _ in blocks.chunks(part_blocks) {
            let allowance = Allowance::new(pace.dictionary_bytes(&file.query).saturating_sub(loaded_bytes));
            let mut cursors = Vec::new();
            for (slot, streams) in slots.iter().zip(&streams) {
                let (shape, entries) = (&file.shapes[*slot], dictionaries.get(slot));
                cursors.push(Cursor::new(
                    stripe,
                    CursorSource { shape, streams, entries, allowance: &allowance },
                )?);
            }
            readers.push(PartReader { cursors, allowance });
        }
        Ok((part_blocks, readers))
    }
}

/// Why a pass has stopped early.
enum Failure {
    /// A slower pace may help.
    Reading(Error),
    Filtering(Error),
}

/// Reads one thread's blocks.
struct PartReader {
    cursors: Vec<Cursor>,
    allowance: Arc<Allowance>,
}

impl PartReader {
    /// `slots` has one for each cursor.
    fn read(&mut self, slots: &[usize], block: &mut Block) -> Result<()> {
        for (&slot, cursor) in slots.iter().zip(&mut self.cursors) {
            cursor.read(block.rows.clone(), block.picks().as_deref())?;
            block.keep(slot, cursor.finish()?);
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
