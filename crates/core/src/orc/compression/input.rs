//! The stored bytes of one stream: those fetched ahead, and a way to get the others.
//!
//! An index says only roughly where a row group ends, and a dictionary or a chunk is often needed
//! only in part. So what is fetched ahead is a forecast, and a miss is read from storage: a wrong
//! forecast costs a request, never a row.

use std::{collections::VecDeque, ops::Range};

use bytes::Bytes;

use crate::{
    Error, Result,
    sizes::{length, to_usize},
    storage::Storage,
};

#[derive(Clone)]
pub(crate) struct StoredStream {
    storage: Storage,
    /// Where the stream lies in the file. Every other offset is relative to its start.
    extent: Range<u64>,
    /// Fetched pieces and their offsets, ascending.
    held: VecDeque<(u64, Bytes)>,
    /// What is forecast and not yet fetched, ascending.
    forecast: VecDeque<Range<u64>>,
    /// How much of the forecast to fetch at a time.
    round_bytes: u64,
}

/// A stream fetches at least this much of its forecast at a time, whatever the budget.
const MIN_ROUND_BYTES: u64 = 64 << 10;

/// A miss on slow storage reads at least this much, so that a chunk header brings its body along.
const MIN_MISS_BYTES: u64 = 256 << 10;

impl StoredStream {
    pub fn new(storage: Storage, extent: Range<u64>, forecast: Vec<Range<u64>>) -> Self {
        Self { storage, extent, held: VecDeque::new(), forecast: forecast.into(), round_bytes: u64::MAX }
    }

    pub fn len(&self) -> u64 {
        length(&self.extent)
    }

    /// Fetches the forecasts of `inputs` in one call. If they exceed `budget_bytes`, each input gets
    /// its share now and fetches as much again whenever that runs out.
    pub fn fetch_ahead(storage: &Storage, inputs: &mut [&mut StoredStream], budget_bytes: u64) -> Result<()> {
        let forecast_bytes = |input: &StoredStream| input.forecast.iter().map(length).sum::<u64>();
        let total: u64 = inputs.iter().map(|input| forecast_bytes(input)).sum();
        let rounds = total.div_ceil(budget_bytes.max(1)).max(1);
        for input in inputs.iter_mut() {
            input.round_bytes = forecast_bytes(input).div_ceil(rounds).max(MIN_ROUND_BYTES);
        }
        Self::fetch_round(storage, inputs)
    }

    fn fetch_round(storage: &Storage, inputs: &mut [&mut StoredStream]) -> Result<()> {
        let (mut owners, mut ranges) = (Vec::new(), Vec::new());
        for (owner, input) in inputs.iter_mut().enumerate() {
            let mut allowance = input.round_bytes;
            while let Some(next) = input.forecast.front_mut().filter(|_| allowance > 0) {
                let size = length(next).min(allowance);
                owners.push((owner, next.start));
                ranges.push(input.extent.start + next.start..input.extent.start + next.start + size);
                allowance -= size;
                next.start += size;
                if next.is_empty() {
                    input.forecast.pop_front();
                }
            }
        }
        for ((owner, offset), bytes) in owners.into_iter().zip(storage.fetch(&ranges)?) {
            inputs[owner].held.push_back((offset, bytes));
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
        while self.held.front().is_some_and(|(start, bytes)| start + bytes.len() as u64 <= offset) {
            self.held.pop_front();
        }
        self.held.front().and_then(|(start, _)| offset.checked_sub(*start)).map(to_usize)
    }

    fn fetch_missing(&mut self, offset: u64, size: u64) -> Result<()> {
        self.forecast.retain(|range| range.end > offset);
        if let Some(next) = self.forecast.front_mut().filter(|next| next.start <= offset) {
            next.start = offset;
            return Self::fetch_round(&self.storage.clone(), &mut [self]);
        }
        let next_held = self.held.front().map(|(start, _)| *start);
        let next = next_held.or(self.forecast.front().map(|range| range.start)).unwrap_or(self.len());
        let end = next.min(offset + size.max(MIN_MISS_BYTES));
        let bytes = self.storage.fetch_one(self.extent.start + offset..self.extent.start + end)?;
        self.held.push_front((offset, bytes));
        Ok(())
    }
}
