//! Gives each row its task.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use hashbrown::HashMap;

use super::groups::Groups;
use super::hash::{chain, mix, row_hashes};
use super::key;
use super::plan::{Layout, Plan};
use crate::{Error, Result};

/// Maps rows to task numbers, from 0 to one less than [`Plan::tasks`].
///
/// A greater key never gets a lower task, whether or not the plan has seen it. The rows of a key that
/// several tasks share are divided by a hash of their content and of the source, so a row's task does
/// not depend on the order or the batching of rows.
#[derive(Clone, Debug)]
pub struct Router {
    plan: Plan,
    source: u64,
    index: Arc<Index>,
}

impl Router {
    /// A router for source 0. For another source of the same plan, cloning one is cheaper.
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.clone(), source: 0, index: Arc::new(Index::new(&plan.0)) }
    }

    /// Sets where the rows come from, so that identical rows of different sources spread over a hot
    /// key's tasks. Use a number that a retry keeps, such as that of the input split.
    #[must_use]
    pub fn with_source(self, source: u64) -> Self {
        Self { source, ..self }
    }

    /// The task of each row, by the [`row_hashes`] of all the batch's columns.
    ///
    /// Key columns are found by name; it fails if one is missing or of another type than the plan's.
    pub fn route(&self, batch: &RecordBatch) -> Result<Vec<u32>> {
        let hashes = if self.index.shares_keys { row_hashes(batch)? } else { vec![0; batch.num_rows()] };
        self.route_hashed(batch, &hashes)
    }

    /// Like [`route`](Self::route), with the caller's own hash of each row, so that the batch needs
    /// only the key columns. The hashes are mixed again, so they need not use all 64 bits.
    #[expect(clippy::cast_possible_truncation, reason = "task numbers are below MAX_TASKS")]
    pub fn route_hashed(&self, batch: &RecordBatch, hashes: &[u64]) -> Result<Vec<u32>> {
        if hashes.len() != batch.num_rows() {
            let (hashes, rows) = (hashes.len(), batch.num_rows());
            return Err(Error::invalid(format!("{hashes} hashes were given for {rows} rows")));
        }
        let layout = &*self.plan.0;
        let (file_columns, sort_columns) = layout.spec.bind(batch)?;
        let groups = Groups::new(&file_columns, batch.num_rows());
        let mut key = Vec::new();
        // A task's number is the count of bounds at or below its rows. For each file key, these are
        // the bounds that only the rest of the row can decide, and the key's length.
        let open_bounds = |row: &usize| {
            key.clear();
            key::encode(layout.spec.file_columns(), &file_columns, *row, &mut key);
            let known = self.index.bounds_of_key.get(key.as_slice()).cloned();
            (known.unwrap_or_else(|| layout.bound_keys.starting_with(&key)), key.len())
        };
        let open: Vec<_> = groups.first_rows.iter().map(open_bounds).collect();
        let source = mix(self.source);
        let mut tasks = groups.of_row;
        // Each row's group gives way to its task.
        let rows = tasks
            .iter_mut()
            .zip(hashes)
            .map(|(task, hash)| (&open[*task as usize], chain(source, *hash), task));

        if sort_columns.is_empty() {
            rows.for_each(|((bounds, _), hash, task)| *task = self.index.task(layout, bounds, hash) as u32);
            return Ok(tasks);
        }
        for (row, ((bounds, file_key_len), hash, task)) in rows.enumerate() {
            key.clear();
            if !bounds.is_empty() {
                key::encode(layout.spec.sort_columns(), &sort_columns, row, &mut key);
            }
            *task = key::first_failing(bounds.clone(), |bound| {
                (&layout.bound_keys.get(bound)[*file_key_len..], layout.bound_hashes[bound]) <= (&key, hash)
            }) as u32;
        }
        Ok(tasks)
    }
}

/// Shortcuts to what binary searches of a plan's bounds would find.
#[derive(Debug)]
struct Index {
    shares_keys: bool,
    /// The bounds that start with each file key that the plan lists.
    bounds_of_key: HashMap<Box<[u8]>, Range<usize>>,
    /// From `Index::first_slot` of a key's first bound: a slot for the keys between it and the key before,
    /// then the key's hashes in equal slots.
    slots: Vec<Slot>,
}

/// A range of hashes, which seldom holds a bound and very seldom several.
#[derive(Clone, Copy, Debug)]
struct Slot {
    first_task: u32,
    /// The last hash that goes to the first task.
    last_hash: u64,
    crowded: bool,
}

impl Index {
    const SLOTS_A_BOUND: usize = 4;

    #[expect(clippy::cast_possible_truncation, reason = "task numbers are below MAX_TASKS")]
    fn new(layout: &Layout) -> Self {
        let (keys, hashes) = (&layout.bound_keys, &layout.bound_hashes);
        let whole = |task| Slot { first_task: task as u32, last_hash: u64::MAX, crowded: false };
        let (mut slots, mut start) = (Vec::new(), 0);
        loop {
            slots.resize(Self::first_slot(start) + 1, whole(start));
            if start == keys.len() {
                break;
            }
            let bounds =
                start..key::first_failing(start..keys.len(), |bound| keys.get(bound) == keys.get(start));
            let below = |slot| {
                key::first_failing(bounds.clone(), |at| {
                    hashes[at] == 0 || Self::slot(&bounds, hashes[at]) < slot
                })
            };
            slots.extend((Self::slot(&bounds, 0)..=Self::slot(&bounds, u64::MAX)).map(|slot| match &hashes
                [below(slot)..below(slot + 1)]
            {
                [] => whole(below(slot)),
                [hash, more @ ..] => {
                    Slot { last_hash: hash - 1, crowded: !more.is_empty(), ..whole(below(slot)) }
                }
            }));
            start = bounds.end;
        }
        Self {
            shares_keys: hashes.iter().any(|hash| *hash > 0),
            bounds_of_key: layout.keys.iter().map(|key| (key.into(), keys.starting_with(key))).collect(),
            slots,
        }
    }

    fn first_slot(bound: usize) -> usize {
        bound * (Self::SLOTS_A_BOUND + 1)
    }

    #[inline]
    fn slot(bounds: &Range<usize>, hash: u64) -> usize {
        let slots = (bounds.end - bounds.start) * Self::SLOTS_A_BOUND;
        let hashed_slot = usize::try_from((u128::from(hash) * slots as u128) >> u64::BITS).unwrap_or(0);
        Self::first_slot(bounds.start) + usize::from(slots > 0) + hashed_slot
    }

    /// The task of a row whose whole key is that of `bounds`.
    #[inline]
    fn task(&self, layout: &Layout, bounds: &Range<usize>, hash: u64) -> usize {
        let slot = self.slots[Self::slot(bounds, hash)];
        if slot.crowded {
            return key::first_failing(bounds.clone(), |bound| layout.bound_hashes[bound] <= hash);
        }
        slot.first_task as usize + usize::from(hash > slot.last_hash)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::partition::{KeySpec, PlanOptions, Sampler};

    #[test]
    fn slots_lead_to_the_task_that_a_search_finds() {
        let mut random = StdRng::seed_from_u64(1);
        let summary = Sampler::new(KeySpec::new(Vec::new(), Vec::new()).unwrap()).finish();
        let mut layout = Arc::into_inner(Plan::build(&summary, &PlanOptions::tasks(1)).unwrap().0).unwrap();
        for (key, bounds) in [(1, 1), (3, 40), (4, 3)] {
            let mut hashes: Vec<_> =
                (0..bounds).map(|_| random.random::<u64>() >> random.random_range(0..9)).collect();
            hashes.sort_unstable();
            hashes.iter().for_each(|_| layout.bound_keys.push(&[key]));
            layout.bound_hashes.extend(hashes);
        }
        let index = Index::new(&layout);
        for bounds in (0..6).map(|key| layout.bound_keys.starting_with(&[key])) {
            for hash in layout.bound_hashes.iter().flat_map(|hash| [0, hash - 1, *hash, hash + 1, u64::MAX]) {
                let passed = layout.bound_hashes[bounds.clone()].partition_point(|bound| *bound <= hash);
                assert_eq!(index.task(&layout, &bounds, hash), bounds.start + passed);
            }
        }
    }
}
