//! The last bytes of a file, kept so that they are not asked for twice.

use std::ops::Range;

use bytes::Bytes;

use crate::sizes::to_usize;

/// The default holds nothing.
#[derive(Clone, Default)]
pub(crate) struct FileEnd {
    start: u64,
    bytes: Bytes,
}

impl FileEnd {
    /// Copies `bytes`, which run from `start` to the end of the file.
    pub fn new(start: u64, bytes: &[u8]) -> Self {
        Self { start, bytes: Bytes::copy_from_slice(bytes) }
    }

    /// Where it starts in the file, unless it is empty.
    pub fn start(&self) -> Option<u64> {
        (!self.bytes.is_empty()).then_some(self.start)
    }

    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes of `range`, if there are some and all are here.
    pub fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        let is_here = self.start <= range.start && range.end <= self.start + self.bytes.len() as u64;
        let offset = |position: u64| to_usize(position - self.start);
        (is_here && !range.is_empty()).then(|| self.bytes.slice(offset(range.start)..offset(range.end)))
    }
}
