//! A stable sort of one file's rows, in memory if they fit and otherwise by merging spilled runs.
//!
//! It compares the partitioner's own key bytes, so it cannot disagree with the plan or the router.

use std::{mem, path::Path, vec};

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::{concat_batches, interleave_record_batch, take_record_batch},
};

use super::{
    sizes::pieces,
    spill::{Segment, Spill},
};
use crate::{
    Result,
    partition::{KeySpec, SortKeys},
};

/// The most runs that are merged at once.
const FAN_IN: usize = 32;

/// A row's share of the keys and of the list that is sorted.
const KEY_BYTES: usize = 40;

/// The bytes of a key that fit beside a row number in one 128-bit integer.
const PREFIX_BYTES: usize = 12;

type Emit<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

pub(super) struct Sorter<'a> {
    pub order: &'a KeySpec,
    pub memory_bytes: usize,
    pub spill_folder: &'a Path,
}

impl Sorter<'_> {
    /// Gives the rows of `batches`, which come with their sizes, to `emit` in order. Returns the bytes
    /// that it spilled.
    pub(super) fn sort(
        &self,
        batches: impl Iterator<Item = Result<(RecordBatch, usize)>>,
        emit: Emit,
    ) -> Result<u64> {
        let mut batches = batches.peekable();
        let (mut spill, mut runs, mut step_rows) = (None, Vec::new(), usize::MAX);
        while batches.peek().is_some() {
            let (mut run, mut rows, mut bytes) = (Vec::new(), 0, 0);
            while bytes < self.memory_bytes {
                let Some((batch, size_bytes)) = batches.next().transpose()? else { break };
                rows += batch.num_rows();
                bytes += size_bytes + KEY_BYTES * batch.num_rows();
                run.push(batch);
            }
            // One step of every run fits the memory when they are merged.
            step_rows = step_rows.min((self.memory_bytes / FAN_IN / bytes.div_ceil(rows)).max(1));
            let spill = match &spill {
                None if batches.peek().is_none() => return self.sort_run(run, step_rows, emit).map(|()| 0),
                None => spill.insert(Spill::create(self.spill_folder)?),
                Some(spill) => spill,
            };
            runs.push(self.spill_run(spill, |emit| self.sort_run(run, step_rows, emit))?);
        }
        let Some(spill) = spill else { return Ok(0) };
        while runs.len() > FAN_IN {
            let merge =
                |runs: &mut [_]| self.spill_run(&spill, |emit| self.merge(&spill, runs, step_rows, emit));
            runs = runs.chunks_mut(FAN_IN).map(merge).collect::<Result<_>>()?;
        }
        self.merge(&spill, &mut runs, step_rows, emit)?;
        Ok(spill.size_bytes())
    }

    fn sort_run(&self, run: Vec<RecordBatch>, step_rows: usize, emit: Emit) -> Result<()> {
        let rows = concat_batches(run[0].schema_ref(), &run)?;
        drop(run);
        let order = UInt32Array::from(sorted_order(&self.order.sort_keys(&rows)?));
        for start in (0..order.len()).step_by(step_rows) {
            emit(take_record_batch(&rows, &order.slice(start, step_rows.min(order.len() - start)))?)?;
        }
        Ok(())
    }

    fn merge(&self, spill: &Spill, runs: &mut [Vec<Segment>], step_rows: usize, emit: Emit) -> Result<()> {
        let open = |mut segments: vec::IntoIter<Segment>| -> Result<Option<Cursor>> {
            let Some(segment) = segments.next() else { return Ok(None) };
            let batch = spill.read(segment)?;
            Ok(Some(Cursor { keys: self.order.sort_keys(&batch)?, batch, row: 0, segments }))
        };
        let cursors = runs.iter_mut().filter_map(|run| open(mem::take(run).into_iter()).transpose());
        let mut cursors = cursors.collect::<Result<Vec<_>>>()?;
        // The runs that have rows left, by their next key and then their number, the least last.
        let mut queue: Vec<usize> = (0..cursors.len()).rev().collect();
        queue.sort_by(|&a, &b| cursors[b].key().cmp(cursors[a].key()));
        let mut picked = Vec::new();
        while let Some(run) = queue.pop() {
            picked.push((run, cursors[run].row));
            cursors[run].row += 1;
            let exhausted = cursors[run].row == cursors[run].batch.num_rows();
            if exhausted || picked.len() == step_rows {
                let batches: Vec<_> = cursors.iter().map(|cursor| &cursor.batch).collect();
                emit(interleave_record_batch(&batches, &picked)?)?;
                picked.clear();
            }
            if exhausted {
                let Some(next) = open(mem::take(&mut cursors[run].segments))? else { continue };
                cursors[run] = next;
            }
            let next = (cursors[run].key(), run);
            queue.insert(queue.partition_point(|&other| (cursors[other].key(), other) > next), run);
        }
        Ok(())
    }

    /// A step has the rows that fit at their mean size, so one of larger rows is cut further.
    fn spill_run(&self, spill: &Spill, produce: impl FnOnce(Emit) -> Result<()>) -> Result<Vec<Segment>> {
        let mut segments = Vec::new();
        produce(&mut |step| {
            pieces(&step, self.memory_bytes / FAN_IN)
                .try_for_each(|piece| spill.write(&piece).map(|segment| segments.push(segment)))
        })?;
        Ok(segments)
    }
}

/// The next row of a spilled run.
struct Cursor {
    batch: RecordBatch,
    keys: SortKeys,
    row: usize,
    segments: vec::IntoIter<Segment>,
}

impl Cursor {
    fn key(&self) -> &[u8] {
        self.keys.get(self.row)
    }
}

/// Sorts integers made of the first bytes in which keys differ and the row number, and looks at the
/// rest of the keys only where those tie.
#[expect(clippy::cast_possible_truncation, reason = "the low 32 bits are the row number")]
fn sorted_order(keys: &SortKeys) -> Vec<u32> {
    let first = keys.get(0);
    let (shared, longest) = keys.iter().fold((first.len(), 0), |(shared, longest), key| {
        (first[..shared].iter().zip(key).take_while(|(a, b)| a == b).count(), key.len().max(longest))
    });
    let entry = |(key, row): (&[u8], u128)| {
        let prefix = key[shared..].iter().take(PREFIX_BYTES);
        prefix.zip((0..16).rev()).fold(row, |entry, (&byte, place)| entry | u128::from(byte) << (8 * place))
    };
    let mut entries: Vec<u128> = keys.iter().zip(0..).map(entry).collect();
    entries.sort_unstable();
    if longest > shared + PREFIX_BYTES {
        for tied in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            tied.sort_by_key(|&entry| &keys.get(entry as u32 as usize)[shared..]);
        }
    }
    entries.iter().map(|&entry| entry as u32).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, StringArray};

    use super::{super::sizes::bytes_of, *};

    #[test]
    fn large_rows_that_sort_together_are_merged_a_few_at_a_time() {
        let is_large = |row: i32| row % 100 == 0;
        let texts = (0..1000).map(|row| "x".repeat(if is_large(row) { 10_000 } else { 0 }));
        let batch = RecordBatch::try_from_iter([
            ("key", Arc::new(Int32Array::from_iter_values((0..1000).map(|row| is_large(row).into()))) as _),
            ("text", Arc::new(StringArray::from_iter_values(texts)) as _),
        ])
        .unwrap();
        let size_of = |batch: &RecordBatch| bytes_of(batch.columns(), &(0..batch.num_rows()));
        let (order, folder) =
            (KeySpec::parse(&batch.schema(), &[], &["key"]).unwrap(), tempfile::tempdir().unwrap());
        let sorter = Sorter { order: &order, memory_bytes: 1 << 20, spill_folder: folder.path() };
        let (mut rows, mut most_bytes) = (0, 0);
        let batches = (0..30).map(|_| Ok((batch.clone(), size_of(&batch))));
        let mut emit = |step: RecordBatch| {
            (rows, most_bytes) = (rows + step.num_rows(), size_of(&step).max(most_bytes));
            Ok(())
        };
        assert!(sorter.sort(batches, &mut emit).unwrap() > 0);
        assert!(rows == 30_000 && most_bytes < sorter.memory_bytes / 8, "{most_bytes}");
    }
}
