//! Rows that come only once, kept so that a job can read them twice.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch, UInt64Array},
    compute::take,
    datatypes::{DataType, Field, FieldRef, Schema, SchemaRef},
};

use super::{
    Batches, Input,
    spill::{Segment, Spill},
};
use crate::{
    Error, Result,
    orc::writer,
    schema::{children, with_children},
};

/// A larger batch is cut into pieces, which a job's threads share and a spill takes one at a time.
const MAX_PIECE_ROWS: usize = 1 << 16;
const MAX_PIECE_BYTES: usize = 16 << 20;

/// A stream's rows as an [`Input`] of one part: the first in memory, and the rest in a file without a name.
///
/// Not promised: it is public only for orcsieve's own crates.
pub struct Buffered {
    schema: SchemaRef,
    rows: u64,
    held: Vec<RecordBatch>,
    free_bytes: usize,
    folder: PathBuf,
    /// The rows after those that are held.
    spilled: Option<(Spill, Vec<Segment>)>,
}

impl Buffered {
    /// Keeps `memory_bytes` of rows in memory, and the others on the disk of `folder`. It fails for a column
    /// that ORC cannot store.
    pub fn new(schema: &Schema, memory_bytes: usize, folder: &Path) -> Result<Self> {
        if schema.fields().is_empty() {
            return Err(Error::unsupported("the input has no columns"));
        }
        let plain = |field: &FieldRef| match in_plain_layout(field) {
            Ok(plain) => Ok(Field::clone(&plain).with_nullable(true)),
            Err(error) => Err(error.in_column(field.name())),
        };
        let fields = schema.fields().iter().map(plain).collect::<Result<Vec<_>>>()?;
        let (schema, folder) = (Arc::new(Schema::new(fields)), folder.to_owned());
        Ok(Self { schema, rows: 0, held: Vec::new(), free_bytes: memory_bytes, folder, spilled: None })
    }

    /// Adds the rows of `batch`, which has the columns of the schema.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        let row_bytes = size_bytes(batch)?.div_ceil(rows.max(1)).max(1);
        let piece_rows = (MAX_PIECE_BYTES / row_bytes).clamp(1, MAX_PIECE_ROWS);
        for first_row in (0..rows).step_by(piece_rows) {
            self.push_piece(&batch.slice(first_row, piece_rows.min(rows - first_row)))?;
        }
        self.rows += rows as u64;
        Ok(())
    }

    fn push_piece(&mut self, piece: &RecordBatch) -> Result<()> {
        let cast = |(array, field): (&ArrayRef, &FieldRef)| {
            let cast = writer::cast_strictly(&copied(array)?, field.data_type());
            cast.map_err(|error| error.in_column(field.name()))
        };
        let arrays = piece.columns().iter().zip(self.schema.fields()).map(cast).collect::<Result<_>>()?;
        let piece = RecordBatch::try_new(self.schema.clone(), arrays)?;
        let size_bytes = size_bytes(&piece)?;
        if self.spilled.is_none() && size_bytes <= self.free_bytes {
            self.free_bytes -= size_bytes;
            self.held.push(piece);
            return Ok(());
        }
        let (spill, segments) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => none.insert((Spill::create(&self.folder)?, Vec::new())),
        };
        segments.push(spill.write(&piece)?);
        Ok(())
    }
}

/// A slice of a view or a dictionary would take the whole array's values to disk. What has nothing but nulls stays
/// as it is, to take whichever type the table has, and so does a union, which cannot be cast.
fn in_plain_layout(field: &FieldRef) -> Result<FieldRef> {
    if matches!(field.data_type(), DataType::Null | DataType::Union(..)) {
        return Ok(field.clone());
    }
    let layout = writer::layout_of(field)?;
    let inner = children(&layout).iter().map(in_plain_layout).collect::<Result<_>>()?;
    Ok(Arc::new(Field::clone(field).with_data_type(with_children(&layout, inner))))
}

/// The producer may fill its buffers again for the next batch. And a slice keeps all of its array alive, which
/// for a list a cast and a count of bytes would go through.
fn copied(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(take(array, &UInt64Array::from_iter_values(0..array.len() as u64), None)?)
}

fn size_bytes(batch: &RecordBatch) -> Result<usize> {
    let of_column = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => Ok(column.as_string_view().lengths().map(|length| length as usize).sum()),
        DataType::BinaryView => Ok(column.as_binary_view().lengths().map(|length| length as usize).sum()),
        _ => Ok(column.to_data().get_slice_memory_size()?),
    };
    batch.columns().iter().map(of_column).sum()
}

impl Input for Buffered {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        usize::from(self.rows > 0)
    }

    fn read(&self, _: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let spilled =
            self.spilled.iter().flat_map(|(spill, segments)| segments.iter().map(|at| spill.read(*at)));
        let (pieces, columns) = (self.held.iter().cloned().map(Ok).chain(spilled), columns.to_vec());
        Ok(Box::new(pieces.map(move |piece| Ok(piece?.project(&columns)?))))
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }
}

#[cfg(test)]
mod tests {
    use arrow::{array::StringViewArray, compute::concat_batches};

    use super::*;

    #[test]
    fn rows_past_the_memory_go_to_disk_once_and_come_back_in_order() -> Result<()> {
        let texts: Vec<_> = (0..3 * MAX_PIECE_ROWS).map(|row| format!("{row:020}")).collect();
        let batch =
            RecordBatch::try_from_iter([("text", Arc::new(StringViewArray::from(texts.clone())) as _)])?;
        let folder = tempfile::tempdir()?;
        let mut buffered = Buffered::new(&batch.schema(), 30 * MAX_PIECE_ROWS, folder.path())?;
        buffered.push(&batch)?;

        let spilled_bytes = buffered.spilled.as_ref().unwrap().0.size_bytes();
        assert_eq!(spilled_bytes / MAX_PIECE_ROWS as u64, 2 * 24, "two pieces, with 24 bytes a row");
        for _ in 0..2 {
            let read =
                concat_batches(&buffered.schema, &buffered.read(0, &[0])?.collect::<Result<Vec<_>>>()?)?;
            assert!(read["text"].as_string::<i32>().iter().flatten().eq(texts.iter().map(String::as_str)));
        }
        Ok(())
    }
}
