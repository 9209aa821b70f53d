//! The map side: routing batches, and cutting them into parcels.

use std::mem;

use arrow::{
    array::RecordBatch,
    compute::interleave_record_batch,
    datatypes::{DataType, Schema, SchemaRef},
    ipc::writer::StreamWriter,
};
use hashbrown::HashMap;

use super::{KeyLength, as_keys, batch_writer};
use crate::{
    Error, Result,
    partition::{KeyColumn, KeySpec, Plan, Router, row_hashes},
    table::hive::merge_nulls,
};

/// Larger parcels would save nothing, and the engine holds each whole.
const MAX_PARCEL_BYTES: usize = 1 << 20;

/// What the columns of a packer's batches are for, by position. One column may have several roles.
#[derive(Clone, Debug)]
pub struct Roles {
    /// The first so many go into the parcels.
    pub carried: usize,
    /// The plan's key.
    pub keys: Vec<usize>,
    /// Those whose hash chooses among the tasks of a hot key.
    pub hashed: Vec<usize>,
    /// Those that name a row's folder.
    pub folders: Vec<usize>,
}

/// Some rows for one task.
pub struct Parcel {
    /// The task's number.
    pub task: u32,
    /// What [`Unpacker::add`](super::Unpacker::add) takes. It ignores any bytes that are added at the end.
    pub bytes: Vec<u8>,
}

/// A task, and the number of a folder.
type Destination = (u32, usize);

/// The number of a held batch, and of a row in it.
type Row = (u32, u32);

/// Holds batches until it is full, and then hands out their rows as parcels.
pub struct Packer {
    roles: Roles,
    router: Router,
    key_schema: SchemaRef,
    /// How many of the keys name partitions.
    partition_keys: usize,
    folder_spec: KeySpec,
    memory_bytes: usize,
    writer: StreamWriter<Vec<u8>>,
    held: Held,
    /// While parcels are being taken: the rows that are left, last first.
    leaving: Vec<(Destination, Vec<Row>)>,
}

#[derive(Default)]
struct Held {
    batches: Vec<RecordBatch>,
    size_bytes: usize,
    row_count: usize,
    folder_keys: Vec<Vec<u8>>,
    folder_numbers: HashMap<Vec<u8>, usize>,
    rows: HashMap<Destination, Vec<Row>>,
}

impl Packer {
    /// Takes batches of `schema`, whose columns have different names. `key_schema` is what the plan was sampled
    /// with, and `source` is as for [`Router::with_source`].
    pub fn new(
        schema: &Schema,
        roles: Roles,
        (plan, key_schema): (&Plan, SchemaRef),
        source: u64,
        memory_bytes: usize,
    ) -> Result<Self> {
        let mut writer = batch_writer(&schema.project(&Vec::from_iter(0..roles.carried))?)?;
        writer.get_mut().clear();
        let folder_types = roles.folders.iter().map(|&column| schema.field(column).data_type());
        Ok(Self {
            router: Router::new(plan).with_source(source),
            key_schema,
            partition_keys: plan.spec().file_columns().len(),
            folder_spec: folder_spec(folder_types)?,
            roles,
            memory_bytes,
            writer,
            held: Held::default(),
            leaving: Vec::new(),
        })
    }

    /// Gives whether it is now full. Take all parcels then, and after the last batch.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<bool> {
        if !self.leaving.is_empty() {
            return Err(Error::invalid("the packer still has parcels to give"));
        }
        let hashes = row_hashes(&batch.project(&self.roles.hashed)?)?;
        let keys = as_keys(&batch.project(&self.roles.keys)?, &self.key_schema, self.partition_keys)?;
        let tasks = self.router.route_hashed(&keys, &hashes)?;
        let folders = self.folders(batch)?;
        let (groups, first_rows) = self.folder_spec.group_by_file_key(&folders)?;
        let folder_keys = self.folder_spec.file_keys(&folders, &first_rows)?;

        let held = &mut self.held;
        let folder_of_group: Vec<_> = folder_keys.into_iter().map(|key| held.folder_number(key)).collect();
        let number = u32::try_from(held.batches.len()).map_err(Error::limit)?;
        for ((row, task), group) in (0..).zip(tasks).zip(groups) {
            held.rows.entry((task, folder_of_group[group as usize])).or_default().push((number, row));
        }
        let carried = batch.project(&Vec::from_iter(0..self.roles.carried))?;
        // The lists of rows may have room for twice as many.
        held.size_bytes += carried.get_array_memory_size() + 2 * size_of::<Row>() * batch.num_rows();
        held.row_count += batch.num_rows();
        held.batches.push(carried);
        Ok(held.size_bytes >= self.memory_bytes)
    }

    /// The next parcel of the rows that were added, or `None` once all have been given.
    pub fn next_parcel(&mut self) -> Result<Option<Parcel>> {
        if self.leaving.is_empty() {
            self.leaving = self.held.rows.drain().collect();
            self.leaving.sort_unstable_by_key(|(destination, _)| std::cmp::Reverse(*destination));
        }
        let Some(((task, folder), rows)) = self.leaving.last_mut() else { return Ok(None) };
        let most_rows = (MAX_PARCEL_BYTES * self.held.row_count / self.held.size_bytes.max(1)).max(1);
        let picked =
            rows.drain(..most_rows.min(rows.len())).map(|(batch, row)| (batch as usize, row as usize));
        let batch = interleave_record_batch(&Vec::from_iter(&self.held.batches), &Vec::from_iter(picked))?;

        let key = &self.held.folder_keys[*folder];
        self.writer.get_mut().extend(KeyLength::try_from(key.len()).map_err(Error::limit)?.to_le_bytes());
        self.writer.get_mut().extend(key);
        self.writer.write(&batch)?;
        let parcel = Parcel { task: *task, bytes: mem::take(self.writer.get_mut()) };
        self.leaving.pop_if(|(_, rows)| rows.is_empty());
        if self.leaving.is_empty() {
            self.held = Held::default();
        }
        Ok(Some(parcel))
    }

    fn folders(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (&column, key) in self.roles.folders.iter().zip(self.folder_spec.columns()) {
            columns.push((key.name(), merge_nulls(batch.column(column))?, true));
        }
        if columns.is_empty() {
            return Ok(batch.project(&[])?);
        }
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}

impl Held {
    fn folder_number(&mut self, key: Vec<u8>) -> usize {
        *self.folder_numbers.entry(key).or_insert_with_key(|key| {
            self.size_bytes += 2 * key.len();
            self.folder_keys.push(key.clone());
            self.folder_keys.len() - 1
        })
    }
}

/// The key whose columns have these types and are called by their positions.
pub(super) fn folder_spec<'a>(types: impl Iterator<Item = &'a DataType>) -> Result<KeySpec> {
    let columns = types.enumerate().map(|(at, data_type)| KeyColumn::new(at.to_string(), data_type));
    KeySpec::new(columns.collect::<Result<_>>()?, Vec::new())
}
