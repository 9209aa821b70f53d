//! Counted reads from a [`Source`], and the joining of nearby ranges into one request.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;

use super::{FileEnd, IoPolicy, Meter, ReadRange, Reservation, Source};
use crate::{
    Error, Result,
    sizes::{length, to_usize},
};

/// A longer range is asked for in pieces, which an object store sends over several connections.
const MAX_REQUEST_BYTES: usize = 8 << 20;

/// A source as one scan uses it.
#[derive(Clone)]
pub(crate) struct Storage {
    pub source: Arc<dyn Source>,
    pub policy: IoPolicy,
    pub meter: Arc<Meter>,
    /// What lies in it is not fetched.
    pub end: FileEnd,
}

impl Storage {
    /// `source` under its own policy.
    pub fn new(source: Arc<dyn Source>, meter: Arc<Meter>) -> Self {
        Self { policy: source.io_policy(), source, meter, end: FileEnd::default() }
    }

    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.read(&mut [self.range(offset, buffer)])
    }

    fn range<'a>(&'a self, offset: u64, buffer: &'a mut [u8]) -> ReadRange<'a> {
        ReadRange { offset, buffer, cancellation: self.meter.cancellation() }
    }

    fn read(&self, ranges: &mut [ReadRange<'_>]) -> Result<()> {
        self.meter.check_cancelled()?;
        if let Err(error) = self.source.read_ranges(ranges) {
            self.meter.check_cancelled()?;
            return Err(Error::from(error).at("cannot read"));
        }
        self.meter.count_reads(ranges.len() as u64, ranges.iter().map(|r| r.buffer.len() as u64).sum());
        Ok(())
    }

    /// The bytes of one range, which the caller has checked against the file's size.
    pub fn fetch_one(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.fetch(&[range])?.pop().unwrap_or_default())
    }

    /// The bytes of each range, by one call to the source.
    pub fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let missing: Vec<_> = ranges.iter().filter(|range| self.end.get(range).is_none()).cloned().collect();
        let requests = coalesce(&missing, self.policy);
        let allocate = |request| {
            let size = to_usize(length(request));
            self.meter.reserve(size).map(|reservation| Booked(vec![0; size], reservation))
        };
        let mut buffers = requests.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let reads = requests.iter().zip(&mut buffers);
        let pieces = reads.flat_map(|(r, held)| {
            (r.start..).step_by(MAX_REQUEST_BYTES).zip(held.0.chunks_mut(MAX_REQUEST_BYTES))
        });
        let mut reads: Vec<_> = pieces.map(|(offset, buffer)| self.range(offset, buffer)).collect();
        if !reads.is_empty() {
            self.read(&mut reads)?;
        }
        let buffers: Vec<_> = buffers.into_iter().map(Bytes::from_owner).collect();
        let cut = |range: &Range<u64>| {
            if range.is_empty() {
                return Bytes::new();
            }
            if let Some(bytes) = self.end.get(range) {
                return bytes;
            }
            let at = requests.partition_point(|request| request.end < range.end);
            let start = requests[at].start;
            buffers[at].slice(to_usize(range.start - start)..to_usize(range.end - start))
        };
        Ok(ranges.iter().map(cut).collect())
    }
}

struct Booked(Vec<u8>, #[expect(dead_code, reason = "released on drop")] Reservation);

impl AsRef<[u8]> for Booked {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Sorted, disjoint requests that cover `ranges`. Gaps are closed smallest first, since each saves
/// the same one request.
fn coalesce(ranges: &[Range<u64>], policy: IoPolicy) -> Vec<Range<u64>> {
    let mut sorted: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).cloned().collect();
    sorted.sort_unstable_by_key(|range| range.start);
    let wanted = join(sorted, |_, gap| gap == 0);

    let mut gaps: Vec<_> = wanted.windows(2).map(|pair| pair[1].start - pair[0].end).zip(1..).collect();
    gaps.sort_unstable();
    let mut allowance = wanted.iter().map(length).sum::<u64>() as f64 * policy.max_waste_ratio;
    let mut closed = vec![false; wanted.len()];
    for (gap, before) in gaps {
        allowance -= gap as f64;
        closed[before] = gap <= policy.max_gap_bytes && allowance >= 0.0;
    }
    join(wanted, |at, _| closed[at])
}

/// Joins each of `sorted` to the one before it where `joins(position, gap_bytes)`.
pub(crate) fn join(sorted: Vec<Range<u64>>, joins: impl Fn(usize, u64) -> bool) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for (at, range) in sorted.into_iter().enumerate() {
        match joined.last_mut() {
            Some(last) if joins(at, range.start.saturating_sub(last.end)) => {
                last.end = last.end.max(range.end)
            }
            _ => joined.push(range),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_range_is_fetched_in_pieces() {
        let file = Bytes::from((0..251).collect::<Vec<u8>>().repeat(2 * MAX_REQUEST_BYTES / 250));
        let storage =
            Storage { policy: IoPolicy::remote(), ..Storage::new(Arc::new(file.clone()), Meter::new(None)) };
        assert!(storage.fetch_one(7..file.len() as u64).unwrap() == file[7..]);
        assert_eq!(storage.meter.requests.load(std::sync::atomic::Ordering::Relaxed), 3);
    }

    #[test]
    fn gaps_close_smallest_first_until_the_waste_cap() {
        let ranges = [500..600, 0..100, 50..100, 100..200, 230..330, 335..435, 7..7];
        assert_eq!(coalesce(&ranges, IoPolicy::local()), [0..200, 230..330, 335..435, 500..600]);
        assert_eq!(coalesce(&ranges, IoPolicy::remote()), [0..435, 500..600]);
        assert_eq!(coalesce(&ranges, IoPolicy::remote().with_max_gap_bytes(5)), [0..200, 230..435, 500..600]);
        assert_eq!(coalesce(&ranges, IoPolicy::remote().with_max_waste_ratio(1.0)).len(), 1);
    }
}
