//! Batches set aside on disk.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use arrow::{
    array::RecordBatch,
    buffer::{Buffer, MutableBuffer},
    ipc::{
        MetadataVersion,
        reader::StreamDecoder,
        writer::{IpcWriteOptions, StreamWriter},
    },
};

use crate::{Error, ErrorKind, Result};

/// Where one batch lies in a [`Spill`].
#[derive(Clone, Copy)]
pub(super) struct Segment {
    offset: u64,
    pub size_bytes: usize,
}

/// A file of batches that many threads can add to and read. It has no name, so the system frees it
/// however the process ends.
pub(super) struct Spill {
    file: File,
    size_bytes: AtomicU64,
}

fn failure(error: std::io::Error) -> Error {
    Error::from(error).at("spilling rows to disk")
}

/// The widest value has 16 bytes, and the default alignment of 64 would swell small batches.
pub(super) fn ipc_options() -> Result<IpcWriteOptions> {
    Ok(IpcWriteOptions::try_new(16, false, MetadataVersion::V5)?)
}

impl Spill {
    pub(super) fn create(folder: &Path) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder).map_err(failure)?, size_bytes: AtomicU64::new(0) })
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.size_bytes.load(Ordering::Relaxed)
    }

    pub(super) fn write(&self, batch: &RecordBatch) -> Result<Segment> {
        let mut writer = StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), ipc_options()?)?;
        writer.write(batch)?;
        let bytes = writer.into_inner()?;
        let offset = self.size_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(&bytes, offset).map_err(failure)?;
        Ok(Segment { offset, size_bytes: bytes.len() })
    }

    pub(super) fn read(&self, segment: Segment) -> Result<RecordBatch> {
        let mut bytes = MutableBuffer::from_len_zeroed(segment.size_bytes);
        self.file.read_exact_at(&mut bytes, segment.offset).map_err(failure)?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(bytes))?;
        batch.ok_or_else(|| Error::new(ErrorKind::Internal, "spilled rows are missing"))
    }
}
