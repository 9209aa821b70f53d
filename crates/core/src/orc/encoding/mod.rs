//! ORC's value encodings. Every decoder takes a batch of [`Rows`] a call, and builds only the
//! values that are kept.

mod bits;
mod byte_runs;
mod integers;
mod short_runs;
mod unpack;
mod varint;

pub(crate) use bits::BitDecoder;
pub(crate) use byte_runs::ByteDecoder;
pub(crate) use integers::{IntegerDecoder, Version};
pub(crate) use unpack::Lane;
pub(crate) use varint::Varints;

use crate::orc::compression::StreamPosition;

/// The next `count` values, and which of them to keep.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows<'a> {
    pub count: usize,
    /// Ascending offsets below `count`; `None` keeps all.
    pub picks: Option<&'a [u32]>,
}

impl Rows<'_> {
    pub fn all(count: usize) -> Self {
        Self { count, picks: None }
    }

    pub fn skip(count: usize) -> Self {
        Self { count, picks: Some(&[]) }
    }

    pub fn kept(&self) -> usize {
        self.picks.map_or(self.count, <[u32]>::len)
    }

    /// Appends the kept ones of `values`, which has one for each row.
    pub fn gather<T: Copy>(&self, values: &[T], out: &mut Vec<T>) {
        match self.picks {
            None => out.extend_from_slice(values),
            Some(picks) => out.extend(picks.iter().map(|&pick| values[pick as usize])),
        }
    }
}

/// [`Vec::extend`] for hot loops, by `values` that state an upper bound. It is always inlined, which keeps
/// their state in registers.
#[inline(always)]
pub(crate) fn append<T>(out: &mut Vec<T>, values: impl Iterator<Item = T>) {
    out.reserve(values.size_hint().1.unwrap_or(0));
    let mut written = 0;
    for (slot, value) in out.spare_capacity_mut().iter_mut().zip(values) {
        slot.write(value);
        written += 1;
    }
    // SAFETY: that many of the first spare slots were just written.
    unsafe { out.set_len(out.len() + written) };
}

/// Where a row group starts in one stream.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub position: StreamPosition,
    /// The values of the run at `position` that belong to earlier rows.
    pub run_values: usize,
    /// The same for the bits of a boolean stream's byte.
    pub bits: usize,
}
