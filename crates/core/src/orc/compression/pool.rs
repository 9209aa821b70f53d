//! Buffers and codec state that the streams of one scan hand on to each other.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::codec::Decoders;
use crate::{
    Result,
    storage::{Meter, Reservation},
};

pub(crate) struct Pool {
    meter: Arc<Meter>,
    buffers: Mutex<Vec<Vec<u8>>>,
    #[expect(clippy::vec_box, reason = "a stream keeps one without growing by its size")]
    workspaces: Mutex<Vec<Box<Workspace>>>,
}

/// Initialised bytes with stale contents.
#[derive(Default)]
pub(super) struct Buffer {
    pub bytes: Vec<u8>,
    _reservation: Option<Reservation>,
}

/// What decompressing a chunk needs besides its output.
#[derive(Default)]
pub(super) struct Workspace {
    pub stored: Vec<u8>,
    pub decoders: Decoders,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub fn new(meter: Arc<Meter>) -> Arc<Self> {
        Arc::new(Self { meter, buffers: Mutex::default(), workspaces: Mutex::default() })
    }

    /// A buffer of exactly `size` bytes that does not come from the pool.
    pub(super) fn new_buffer(&self, size: usize) -> Result<Buffer> {
        Ok(Buffer { _reservation: Some(self.meter.reserve(size)?), bytes: vec![0; size] })
    }

    /// A buffer of at least `size` bytes; the one returned last, which is likely still in cache.
    pub(super) fn take_buffer(&self, size: usize) -> Result<Buffer> {
        // Leaves room for a stream's own margins, so that all users of one block size share buffers.
        let rounded = (size + 1).next_multiple_of(16 << 10);
        let reused = lock(&self.buffers).pop().filter(|bytes| bytes.len() >= size);
        match reused {
            Some(bytes) => Ok(Buffer { _reservation: Some(self.meter.reserve(bytes.len())?), bytes }),
            None => self.new_buffer(rounded),
        }
    }

    pub(super) fn return_buffer(&self, buffer: Buffer) {
        lock(&self.buffers).push(buffer.bytes);
    }

    pub(super) fn take_workspace(&self) -> Box<Workspace> {
        lock(&self.workspaces).pop().unwrap_or_default()
    }

    pub(super) fn return_workspace(&self, workspace: Box<Workspace>) {
        lock(&self.workspaces).push(workspace);
    }
}
