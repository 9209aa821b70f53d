//! What `fork` copies but the child must not touch.

use std::{mem, process};

/// A value with threads, connections or locks. A forked process neither uses nor drops it, as either could wait
/// for ever on a thread that it does not have.
pub struct PerProcess<T> {
    process_id: u32,
    value: Option<T>,
}

impl<T> PerProcess<T> {
    pub fn new(value: T) -> Self {
        Self { process_id: process::id(), value: Some(value) }
    }

    /// `None` in a forked process.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process_id == process::id())
    }

    /// `None` in a forked process.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.as_mut().filter(|_| self.process_id == process::id())
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            mem::forget(self.value.take());
        }
    }
}
