//! The reduce side: gathering a task's parcels by folder, and encoding its files.

use std::{
    collections::{BTreeMap, VecDeque},
    io::Write,
    mem,
    path::PathBuf,
    sync::Arc,
};

use arrow::{
    array::RecordBatch,
    buffer::Buffer,
    datatypes::{DataType, Schema, SchemaRef},
    ipc::reader::StreamDecoder,
};

use super::{
    Cell, KeyLength, Rebase, batch_writer, map_order::with_sorted_maps, old_times::rebased,
    packer::folder_spec,
};
use crate::{
    Error, OrcWriter, Result, WriterOptions,
    partition::KeySpec,
    write::{
        sizes::bytes_of,
        sort::Sorter,
        spill::{Segment, Spill},
    },
};

/// What a task's parcels hold, and how they become files.
pub struct Layout {
    /// The columns in a parcel, which have different names. The first are those of `stored`.
    pub carried: SchemaRef,
    /// The files' columns.
    pub stored: SchemaRef,
    /// The type of each column that names a folder.
    pub folder_types: Vec<DataType>,
    /// The order within a folder, as sort columns among the carried ones.
    pub order: KeySpec,
    /// A folder with more rows gets several files.
    pub max_file_rows: u64,
    /// How each file is written.
    pub options: WriterOptions,
}

/// Takes all of a task's parcels, and then writes its files one by one, in the order of their folders.
pub struct Unpacker {
    layout: Layout,
    folder_spec: KeySpec,
    decoder: StreamDecoder,
    /// By the keys of the folders.
    folders: BTreeMap<Vec<u8>, Folder>,
    held_bytes: usize,
    memory_bytes: usize,
    store: Store,
    spilled_by_sorts: u64,
}

/// The rows that a folder has yet to get.
#[derive(Default)]
struct Folder {
    pieces: VecDeque<Piece>,
    rows: u64,
    is_sorted: bool,
}

enum Piece {
    Held(RecordBatch),
    Spilled(Segment),
}

/// A spill that is made only if it is needed.
struct Store {
    folder: PathBuf,
    spill: Option<Spill>,
}

impl Store {
    fn open(&mut self) -> Result<&Spill> {
        let spill = self.spill.take().map_or_else(|| Spill::create(&self.folder), Ok)?;
        Ok(self.spill.insert(spill))
    }

    fn read(&self, piece: Piece) -> Result<RecordBatch> {
        match (piece, &self.spill) {
            (Piece::Held(batch), _) => Ok(batch),
            (Piece::Spilled(segment), Some(spill)) => spill.read(segment),
            (Piece::Spilled(_), None) => {
                Err(Error::new(crate::ErrorKind::Internal, "spilled rows are missing"))
            }
        }
    }
}

impl Unpacker {
    /// A quarter of the memory holds parcels, a quarter sorts, and the rest is for a stripe and its encoding. What does
    /// not fit goes to files without a name in `spill_folder`.
    pub fn new(mut layout: Layout, memory_bytes: usize, spill_folder: PathBuf) -> Result<Self> {
        layout.options.stripe_bytes = layout.options.stripe_bytes.min(memory_bytes / 3).max(1);
        let mut decoder = StreamDecoder::new();
        decoder.decode(&mut Buffer::from(mem::take(batch_writer(&layout.carried)?.get_mut())))?;
        Ok(Self {
            folder_spec: folder_spec(layout.folder_types.iter())?,
            layout,
            decoder,
            folders: BTreeMap::new(),
            held_bytes: 0,
            memory_bytes,
            store: Store { folder: spill_folder, spill: None },
            spilled_by_sorts: 0,
        })
    }

    /// Takes the bytes of a [`Parcel`](super::Parcel).
    pub fn add(&mut self, parcel: &[u8]) -> Result<()> {
        let damaged = || Error::corrupt("a parcel of rows is cut short");
        let (length, rest) = parcel.split_first_chunk().ok_or_else(damaged)?;
        let (key, rows) =
            rest.split_at_checked(KeyLength::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
        // The copy is aligned, so the batch can share it.
        let batch = self.decoder.decode(&mut Buffer::from_slice_ref(rows))?.ok_or_else(damaged)?;
        let folder = self.folders.entry(key.to_vec()).or_default();
        folder.rows += batch.num_rows() as u64;
        self.held_bytes += parcel.len() + batch.num_columns() * size_of::<arrow::array::ArrayData>();
        folder.pieces.push_back(Piece::Held(batch));
        if self.held_bytes > self.memory_bytes / 4 {
            self.spill_held()?;
        }
        Ok(())
    }

    fn spill_held(&mut self) -> Result<()> {
        let spill = self.store.open()?;
        for folder in self.folders.values_mut() {
            for piece in folder.pieces.iter_mut().rev() {
                let Piece::Held(batch) = piece else { break };
                *piece = Piece::Spilled(spill.write(batch)?);
            }
        }
        self.held_bytes = 0;
        Ok(())
    }

    /// The values that name the folder of the next file, or `None` if all have been written.
    pub fn next_folder(&self) -> Result<Option<Vec<Cell>>> {
        self.folders.keys().next().map(|key| self.folder_spec.values_of(key)).transpose()
    }

    /// Writes the next file, or one without rows if there is none. Gives its rows.
    pub fn write_file(&mut self, sink: impl Write, rebase: Rebase) -> Result<u64> {
        let mut writer = OrcWriter::new(sink, self.layout.stored.clone(), &self.layout.options)?;
        let (key, mut folder) = self.folders.pop_first().unwrap_or_default();
        let rows = folder.rows.min(self.layout.max_file_rows);
        let stored = self.layout.stored.clone();
        let mut write = |batch: RecordBatch| writer.write(&to_store(&batch, &stored, rebase)?);

        let needs_sorting = !folder.is_sorted && !self.layout.order.columns().is_empty();
        if needs_sorting && rows == folder.rows {
            self.spilled_by_sorts += self.sort(mem::take(&mut folder.pieces), &mut write)?;
        } else {
            if needs_sorting {
                self.sort_into_spill(&mut folder)?;
            }
            self.take_rows(&mut folder.pieces, rows, &mut write)?;
        }
        folder.rows -= rows;
        if folder.rows > 0 {
            self.folders.insert(key, folder);
        }
        writer.finish()?;
        Ok(rows)
    }

    /// What it has set aside on disk so far.
    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_by_sorts + self.store.spill.as_ref().map_or(0, Spill::size_bytes)
    }

    /// Gives the bytes that it spilled.
    fn sort(&self, pieces: VecDeque<Piece>, emit: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<u64> {
        // A run is held twice while it is joined.
        let sorter = Sorter {
            order: &self.layout.order,
            memory_bytes: self.memory_bytes / 8,
            spill_folder: &self.store.folder,
        };
        let with_size = |batch: RecordBatch| {
            let size_bytes = bytes_of(batch.columns(), &(0..batch.num_rows()));
            (batch, size_bytes)
        };
        sorter.sort(pieces.into_iter().map(|piece| self.store.read(piece).map(with_size)), emit)
    }

    /// The order runs through all of a folder's files, so it must be known before the first is written.
    fn sort_into_spill(&mut self, folder: &mut Folder) -> Result<()> {
        self.store.open()?;
        let (mut sorted, spill) = (VecDeque::new(), self.store.spill.as_ref());
        let spilled_bytes =
            self.sort(mem::take(&mut folder.pieces), &mut |batch| {
                sorted.push_back(spill.map_or(Ok(Piece::Held(batch.clone())), |spill| {
                    spill.write(&batch).map(Piece::Spilled)
                })?);
                Ok(())
            })?;
        self.spilled_by_sorts += spilled_bytes;
        (folder.pieces, folder.is_sorted) = (sorted, true);
        Ok(())
    }

    fn take_rows(
        &self,
        pieces: &mut VecDeque<Piece>,
        mut rows: u64,
        emit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        while rows > 0
            && let Some(piece) = pieces.pop_front()
        {
            let batch = self.store.read(piece)?;
            let count = crate::sizes::to_usize(rows).min(batch.num_rows());
            if count < batch.num_rows() {
                pieces.push_front(Piece::Held(batch.slice(count, batch.num_rows() - count)));
            }
            emit(batch.slice(0, count))?;
            rows -= count as u64;
        }
        Ok(())
    }
}

fn to_store(carried: &RecordBatch, stored: &Arc<Schema>, rebase: Rebase) -> Result<RecordBatch> {
    let columns = carried.columns().iter().take(stored.fields().len());
    let columns = columns.map(|column| rebased(&with_sorted_maps(column)?, rebase));
    Ok(RecordBatch::try_new(stored.clone(), columns.collect::<Result<_>>()?)?)
}
