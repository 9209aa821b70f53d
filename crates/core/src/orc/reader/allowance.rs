//! The memory that some readers may fill.
//!
//! A few stored bytes can stand for gigabytes of strings or list elements. A reader learns their size
//! from the lengths, and asks for room before it copies anything.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use crate::{Error, Result};

pub(crate) struct Allowance {
    value_bytes: AtomicUsize,
    has_overflowed: AtomicBool,
    dictionary_bytes: AtomicUsize,
}

fn take(left: &AtomicUsize, bytes: usize) -> bool {
    left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok()
}

impl Allowance {
    /// Values have no limit until [`Allowance::allow_values`] sets one.
    pub fn new(dictionary_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            value_bytes: usize::MAX.into(),
            has_overflowed: false.into(),
            dictionary_bytes: dictionary_bytes.into(),
        })
    }

    /// Starts some batches, whose strings and list elements may take `bytes` in all.
    pub fn allow_values(&self, bytes: usize) {
        self.value_bytes.store(bytes, Relaxed);
    }

    pub fn take_values(&self, bytes: usize) -> Result<()> {
        if take(&self.value_bytes, bytes) {
            return Ok(());
        }
        self.has_overflowed.store(true, Relaxed);
        Err(Error::limit("the values are too large for one batch"))
    }

    /// Whether some values have found no room.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed.load(Relaxed)
    }

    /// Starts some readers, whose dictionaries may keep `bytes` in memory.
    pub fn allow_dictionaries(&self, bytes: usize) {
        self.dictionary_bytes.store(bytes, Relaxed);
    }

    /// Whether a dictionary may keep `bytes` more in memory.
    pub fn take_for_dictionary(&self, bytes: usize) -> bool {
        take(&self.dictionary_bytes, bytes)
    }
}
