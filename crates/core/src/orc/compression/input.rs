//! The stored bytes of one stream: those fetched ahead, and a way to get the others.
//!
//! An index says only roughly where a row group ends, and a dictionary or a chunk is often needed
//! only in part. So what is fetched ahead is a forecast, and a miss is read from storage: a wrong
//! forecast costs a request, never a row.

use std::{mem, ops::Range, sync::Arc};

use super::rounds::{Offer, Pieces, Rounds};
use crate::{
    Error, Result,
    sizes::{length, to_usize},
    storage::Storage,
};

#[derive(Clone)]
pub(crate) struct StoredStream {
    storage: Storage,
    /// Where the stream lies in the file. Callers' offsets are relative to its start.
    extent: Range<u64>,
    held: Pieces,
    /// Ascending ranges of the file, until they are fetched ahead.
    forecast: Vec<Range<u64>>,
    /// Where the rest of the forecast comes from, and this stream's number there.
    rounds: Option<(Arc<Rounds>, usize)>,
}

/// A miss on slow storage reads at least this much, so that a chunk header brings its body along.
const MIN_MISS_BYTES: u64 = 256 << 10;

impl StoredStream {
    pub fn new(storage: Storage, extent: Range<u64>, mut forecast: Vec<Range<u64>>) -> Self {
        for range in &mut forecast {
            *range = extent.start + range.start..extent.start + range.end;
        }
        Self { storage, extent, held: Pieces::new(), forecast, rounds: None }
    }

    pub fn len(&self) -> u64 {
        length(&self.extent)
    }

    /// Fetches the forecasts of `inputs` in one call. If they exceed `budget_bytes`, each input gets
    /// a share now and the rest in [`Rounds`].
    pub fn fetch_ahead(storage: &Storage, inputs: &mut [&mut StoredStream], budget_bytes: u64) -> Result<()> {
        let forecasts = inputs.iter_mut().map(|input| mem::take(&mut input.forecast)).collect();
        let (rounds, first) = Rounds::start(storage, forecasts, budget_bytes)?;
        let rounds = Arc::new(rounds);
        for (number, (input, pieces)) in inputs.iter_mut().zip(first).enumerate() {
            input.held = pieces;
            input.rounds = Some((rounds.clone(), number));
        }
        Ok(())
    }

    /// The `size` bytes at `offset`, in place if one piece holds them and else in `scratch`.
    pub(super) fn get<'a>(
        &'a mut self,
        offset: u64,
        size: usize,
        scratch: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        if let Some(start) = self.find(offset).filter(|start| start + size <= self.held[0].1.len()) {
            return Ok(&self.held[0].1[start..start + size]);
        }
        if scratch.len() < size {
            scratch.resize(size, 0);
        }
        self.read_into(offset, &mut scratch[..size])?;
        Ok(&scratch[..size])
    }

    pub(super) fn read_into(&mut self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        if offset.saturating_add(out.len() as u64) > self.len() {
            return Err(Error::corrupt("a compression chunk runs past the end of its stream"));
        }
        if self.storage.policy.on_demand {
            return self.storage.read_into(self.extent.start + offset, out);
        }
        self.storage.meter.check_cancelled()?;
        while !out.is_empty() {
            let Some(start) = self.find(offset) else {
                self.fetch_missing(offset, out.len() as u64)?;
                continue;
            };
            let piece = &self.held[0].1[start..];
            let size = piece.len().min(out.len());
            out[..size].copy_from_slice(&piece[..size]);
            (offset, out) = (offset + size as u64, &mut out[size..]);
        }
        Ok(())
    }

    /// Drops the pieces before `offset`, and says where it lies in the first one that is left.
    fn find(&mut self, offset: u64) -> Option<usize> {
        let in_file = self.extent.start.saturating_add(offset);
        while self.held.front().is_some_and(|(start, bytes)| start + bytes.len() as u64 <= in_file) {
            self.held.pop_front();
        }
        self.held.front().and_then(|(start, _)| in_file.checked_sub(*start)).map(to_usize)
    }

    fn fetch_missing(&mut self, offset: u64, size: u64) -> Result<()> {
        let in_file = self.extent.start + offset;
        let offer = match (self.held.front(), &self.rounds) {
            (None, Some((rounds, number))) => rounds.take(*number, in_file, size)?,
            (next_held, _) => Offer::NothingBefore(next_held.map(|(start, _)| *start)),
        };
        match offer {
            Offer::Pieces(pieces) => self.held = pieces,
            Offer::NothingBefore(next) => {
                let end = next.unwrap_or(self.extent.end).min(in_file + size.max(MIN_MISS_BYTES));
                self.held.push_front((in_file, self.storage.fetch_one(in_file..end)?));
            }
        }
        Ok(())
    }
}
