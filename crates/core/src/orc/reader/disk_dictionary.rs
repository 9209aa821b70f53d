//! A dictionary that is too large for the scan's memory, set aside in a temporary file.
//!
//! Keys come in any order, so without the file each batch would fetch and decompress the whole
//! dictionary again. The file has no name, and the system frees it however the process ends.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    ops::Range,
    os::unix::fs::FileExt,
};

use super::Allowance;
use crate::{Error, Result, sizes::length, sizes::to_usize};

/// Entries that fit in this many bytes share a page, which is read whole to find one of them.
const PAGE_BYTES: u64 = 1 << 10;

/// Each entry follows its length.
const LENGTH_BYTES: usize = size_of::<u32>();

struct Page {
    first_key: usize,
    offset: u64,
}

pub(super) struct DiskDictionary {
    file: BufWriter<File>,
    pages: Vec<Page>,
    entries: usize,
    size_bytes: u64,
}

fn failure(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::from(error).at(format_args!(
        "a dictionary is too large for the memory cap, and cannot be set aside in {}",
        folder.display()
    ))
}

impl DiskDictionary {
    pub fn create() -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile().map_err(failure)?);
        Ok(Self { file, pages: Vec::new(), entries: 0, size_bytes: 0 })
    }

    pub fn len(&self) -> usize {
        self.entries
    }

    /// Adds the entry of the next key.
    pub fn push(&mut self, entry: &[u8]) -> Result<()> {
        let end = self.size_bytes + (LENGTH_BYTES + entry.len()) as u64;
        if self.pages.last().is_none_or(|page| end - page.offset > PAGE_BYTES) {
            self.pages.push(Page { first_key: self.entries, offset: self.size_bytes });
        }
        let length = u32::try_from(entry.len()).map_err(Error::limit)?;
        self.file.write_all(&length.to_le_bytes()).map_err(failure)?;
        self.file.write_all(entry).map_err(failure)?;
        (self.entries, self.size_bytes) = (self.entries + 1, end);
        Ok(())
    }

    /// The lengths and the bytes of the entries of `keys`, which are all below [`Self::len`].
    pub fn look_up(&mut self, keys: &[i32], allowance: &Allowance) -> Result<(Vec<i32>, Vec<u8>)> {
        self.file.flush().map_err(failure)?;
        let (mut lengths, mut bytes, mut page) = (Vec::with_capacity(keys.len()), Vec::new(), Vec::new());
        for key in keys.iter().map(|key| key.cast_unsigned() as usize) {
            let (extent, earlier_entries) = self.page_of(key);
            page.resize(to_usize(length(&extent)), 0);
            self.file.get_ref().read_exact_at(&mut page, extent.start).map_err(failure)?;
            let entry = entries_of(&page).nth(earlier_entries);
            let entry = entry.ok_or_else(|| failure(io::ErrorKind::InvalidData.into()))?;
            allowance.take_values(entry.len())?;
            lengths.push(i32::try_from(entry.len()).map_err(Error::limit)?);
            bytes.extend_from_slice(entry);
        }
        Ok((lengths, bytes))
    }

    /// Where the page of `key` lies, and how many entries it has before that one.
    fn page_of(&self, key: usize) -> (Range<u64>, usize) {
        let next = self.pages.partition_point(|page| page.first_key <= key);
        let (page, end) =
            (&self.pages[next - 1], self.pages.get(next).map_or(self.size_bytes, |page| page.offset));
        (page.offset..end, key - page.first_key)
    }
}

fn entries_of(mut page: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = page.split_first_chunk::<LENGTH_BYTES>()?;
        let (entry, later) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        page = later;
        Some(entry)
    })
}
