//! Brings together the rows of each output file.
//!
//! A helping of input is routed and then reordered once, so that each file's rows are one slice of
//! it. When the helpings in memory reach their limit, each file's slices are joined and spilled.
//! Partition columns are dropped on the way, since a file's folder says what they hold.

use std::{
    collections::HashMap,
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::{concat_batches, take_record_batch},
};

use super::{
    budget::Budget,
    columns::Columns,
    input::{Feed, Helping, Input},
    report::Monitor,
    sizes::bytes_of,
    spill::{Segment, Spill},
};
use crate::{
    Result,
    partition::{Plan, Router, row_hashes},
    storage::concurrent::{self, lock},
};

/// The stored columns of a helping, ordered by file.
struct Chunk {
    /// Its part and first row, which is the input's order.
    place: (usize, u64),
    rows: RecordBatch,
    /// The number of each file, and how many rows it has here.
    runs: Vec<(usize, u32)>,
}

/// Some rows of a chunk.
struct Slice {
    chunk: usize,
    start: u32,
    rows: u32,
}

/// The rows that one task has of one partition.
#[derive(Default)]
pub(super) struct FileRows {
    pub task: u32,
    pub folder: String,
    pub rows: u64,
    spilled: Vec<Segment>,
    slices: Vec<Slice>,
}

impl FileRows {
    pub(super) fn empty(folder: &str) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }
}

/// All the rows of a job, by file.
pub(super) struct Shuffled {
    /// By task and then by folder.
    pub files: Vec<FileRows>,
    /// The rows that each part of the input gave.
    pub part_rows: Vec<u64>,
    chunks: Vec<Chunk>,
    /// `None` where the rows are only counted.
    spill: Option<Spill>,
    batch_bytes: usize,
}

impl Shuffled {
    /// Without a `spill_folder`, rows that do not fit the memory are counted and then dropped.
    pub(super) fn new(
        input: &dyn Input,
        columns: &Columns,
        plan: &Plan,
        budget: &Budget,
        spill_folder: Option<&Path>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut shuffled = Self {
            files: Vec::new(),
            part_rows: vec![0; input.parts()],
            chunks: Vec::new(),
            spill: spill_folder.map(Spill::create).transpose()?,
            batch_bytes: budget.batch_bytes,
        };
        let feed = Feed::new(input, &columns.all);
        let scatter = Scatter { columns, router: Router::new(plan), numbers: Mutex::default() };
        loop {
            let held_bytes = AtomicUsize::new(0);
            let is_full = || held_bytes.load(Ordering::Relaxed) >= budget.held_bytes;
            let chunks = concurrent::repeat(budget.threads, Vec::new, |chunks| {
                let Some(helping) = feed.next(budget.helping_bytes)? else { return Ok(false) };
                let chunk = scatter.scatter(helping)?;
                monitor.advance(chunk.rows.num_rows())?;
                let index_bytes = chunk.runs.len() * 3 * size_of::<Slice>();
                held_bytes.fetch_add(chunk.rows.get_array_memory_size() + index_bytes, Ordering::Relaxed);
                chunks.push(chunk);
                Ok(!is_full())
            })?;
            shuffled.files.resize_with(lock(&scatter.numbers).len(), FileRows::default);
            shuffled.hold(chunks.into_iter().flatten().collect());
            if !is_full() {
                break;
            }
            shuffled.spill_held(budget.threads)?;
        }
        for (key, number) in lock(&scatter.numbers).drain() {
            (shuffled.files[number].task, shuffled.files[number].folder) = key;
        }
        shuffled.files.sort_unstable_by(|a, b| (a.task, &a.folder).cmp(&(b.task, &b.folder)));
        Ok(shuffled)
    }

    fn hold(&mut self, mut chunks: Vec<Chunk>) {
        chunks.sort_unstable_by_key(|chunk| chunk.place);
        for (number, chunk) in chunks.iter_mut().enumerate() {
            self.part_rows[chunk.place.0] += chunk.rows.num_rows() as u64;
            let mut start = 0;
            for (file, rows) in std::mem::take(&mut chunk.runs) {
                self.files[file].slices.push(Slice { chunk: number, start, rows });
                self.files[file].rows += u64::from(rows);
                start += rows;
            }
        }
        self.chunks = chunks;
    }

    fn spill_held(&mut self, threads: usize) -> Result<()> {
        let mut files = std::mem::take(&mut self.files);
        concurrent::map(threads, &mut files, |file| {
            let slices = std::mem::take(&mut file.slices);
            let Some(spill) = &self.spill else { return Ok(()) };
            for batch in self.held(&slices) {
                file.spilled.push(spill.write(&batch?.0)?);
            }
            Ok(())
        })?;
        self.files = files;
        self.chunks.clear();
        Ok(())
    }

    /// `slices` joined into batches, with the size of each.
    fn held<'a>(&'a self, slices: &'a [Slice]) -> impl Iterator<Item = Result<(RecordBatch, usize)>> + 'a {
        let mut slices = slices.iter();
        std::iter::from_fn(move || {
            let (mut parts, mut bytes) = (Vec::new(), 0);
            while bytes < self.batch_bytes {
                let Some(slice) = slices.next() else { break };
                let (chunk, start) = (&self.chunks[slice.chunk].rows, slice.start as usize);
                parts.push(chunk.slice(start, slice.rows as usize));
                bytes += bytes_of(chunk.columns(), &(start..start + slice.rows as usize));
            }
            let joined = concat_batches(parts.first()?.schema_ref(), &parts);
            Some(joined.map(|batch| (batch, bytes)).map_err(Into::into))
        })
    }

    /// The rows of `file` and the size of each batch. Those of one input part keep their order.
    pub(super) fn batches<'a>(
        &'a self,
        file: &'a FileRows,
    ) -> impl Iterator<Item = Result<(RecordBatch, usize)>> + 'a {
        let spilled = self.spill.iter().flat_map(|spill| {
            file.spilled.iter().map(|segment| Ok((spill.read(*segment)?, segment.size_bytes)))
        });
        spilled.chain(self.held(&file.slices))
    }

    pub(super) fn spilled_bytes(&self) -> u64 {
        self.spill.as_ref().map_or(0, Spill::size_bytes)
    }
}

struct Scatter<'a> {
    columns: &'a Columns,
    router: Router,
    /// The number of each file so far, by its task and folder.
    numbers: Mutex<HashMap<(u32, String), usize>>,
}

impl Scatter<'_> {
    fn scatter(&self, helping: Helping) -> Result<Chunk> {
        let batch = self.columns.conform(helping.batches, &self.columns.all)?;
        let stored = batch.project(&self.columns.stored)?;
        let mut hashes = row_hashes(&stored)?;
        tell_repeats_apart(&mut hashes, helping.first_row);
        let tasks = self.router.clone().with_source(helping.part as u64).route_hashed(&batch, &hashes)?;
        let (partitions, first_rows) = self.columns.key.group_by_file_key(&batch)?;

        // A partition's tasks are neighbours, so a slot for each leaves few unused.
        let mut spans = vec![(u32::MAX, 0); first_rows.len()];
        for (&partition, &task) in partitions.iter().zip(&tasks) {
            let (first, last) = &mut spans[partition as usize];
            (*first, *last) = (task.min(*first), task.max(*last));
        }
        let first_slots = starts(spans.iter().map(|(first, last)| last - first + 1));
        let slot_of = |(&partition, &task): (&u32, &u32)| {
            (first_slots[partition as usize] + task - spans[partition as usize].0) as usize
        };
        let slots = partitions.iter().zip(&tasks).map(slot_of);
        let mut counts = vec![0; first_slots[spans.len()] as usize];
        slots.clone().for_each(|slot| counts[slot] += 1);
        let (mut next, mut order) = (starts(counts.iter().copied()), vec![0; tasks.len()]);
        for (row, slot) in (0..).zip(slots) {
            order[next[slot] as usize] = row;
            next[slot] += 1;
        }
        let rows = take_record_batch(&stored, &UInt32Array::from(order))?;

        let folders = self.columns.folders(&batch, &first_rows)?;
        let files = folders
            .iter()
            .zip(spans)
            .flat_map(|(folder, (first, last))| (first..=last).map(move |task| (task, folder)));
        let mut numbers = lock(&self.numbers);
        let runs = files.zip(counts).filter(|(_, rows)| *rows > 0).map(|((task, folder), rows)| {
            let unused = numbers.len();
            (*numbers.entry((task, folder.clone())).or_insert(unused), rows)
        });
        Ok(Chunk { place: (helping.part, helping.first_row), rows, runs: runs.collect() })
    }
}

/// Where each of `lengths` starts when they are laid end to end, and then where the last ends.
fn starts(lengths: impl Iterator<Item = u32>) -> Vec<u32> {
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Gives most repeats of a row a hash of their own, or a table full of identical rows could not be
/// balanced. Which of them goes where cannot matter, and a row without a twin keeps its hash.
#[expect(clippy::cast_possible_truncation, reason = "the low bits of a hash choose its slot")]
fn tell_repeats_apart(hashes: &mut [u64], first_row: u64) {
    let mut seen = vec![0; hashes.len().next_power_of_two().min(1 << 16)];
    let mask = seen.len() - 1;
    for (hash, row) in hashes.iter_mut().zip(first_row..) {
        if std::mem::replace(&mut seen[*hash as usize & mask], *hash) == *hash {
            *hash = hash.wrapping_add(row);
        }
    }
}
