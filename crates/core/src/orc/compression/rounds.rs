//! Fetching the forecasts of several streams in rounds, where they are too large to hold at once.
//!
//! Streams that are read in step run out at about the same row. So the first to run out fetches the next
//! share of all, in one call.

use std::{collections::VecDeque, mem, ops::Range, sync::Mutex};

use bytes::Bytes;

use crate::{
    Result,
    sizes::length,
    storage::{Storage, concurrent::lock},
};

/// A stream gets at least this much of its forecast at a time, if the budget has that for each.
const MIN_SHARE_BYTES: u64 = 64 << 10;

/// Fetched pieces of a stream and their offsets in the file, ascending.
pub(super) type Pieces = VecDeque<(u64, Bytes)>;

/// The number of a stream, and the ranges to fetch for it.
type Share = (usize, Vec<Range<u64>>);

pub(crate) struct Rounds {
    storage: Storage,
    rounds: u64,
    budget_bytes: u64,
    supplies: Mutex<Vec<Supply>>,
}

/// What one stream has yet to take.
struct Supply {
    arrived: Pieces,
    /// Ranges of the file, ascending.
    forecast: VecDeque<Range<u64>>,
    /// The size of the forecast at the start.
    forecast_bytes: u64,
    share_bytes: u64,
}

/// What the rounds have for a stream at some offset.
pub(super) enum Offer {
    /// The first holds the offset.
    Pieces(Pieces),
    /// It was not forecast. What was starts there, if anything.
    NothingBefore(Option<u64>),
}

impl Rounds {
    /// How many rounds it takes to fetch `total_bytes`, holding `budget_bytes` at a time.
    pub fn count(total_bytes: u64, budget_bytes: u64) -> u64 {
        // A round arrives while most streams still hold the one before.
        if total_bytes <= budget_bytes { 1 } else { total_bytes.div_ceil((budget_bytes / 2).max(1)) }
    }

    /// Fetches the first round, and gives each stream's part of it. `forecasts` are ranges of the file.
    pub(super) fn start(
        storage: &Storage,
        forecasts: Vec<Vec<Range<u64>>>,
        budget_bytes: u64,
    ) -> Result<(Self, Vec<Pieces>)> {
        let total_bytes: u64 = forecasts.iter().flatten().map(length).sum();
        let rounds = Self::count(total_bytes, budget_bytes);
        let least_bytes = MIN_SHARE_BYTES.min(budget_bytes / 2 / forecasts.len().max(1) as u64).max(1);
        let supply = |forecast: Vec<Range<u64>>| {
            let forecast_bytes: u64 = forecast.iter().map(length).sum();
            let share_bytes = forecast_bytes.div_ceil(rounds).max(least_bytes);
            Supply { arrived: Pieces::new(), forecast: forecast.into(), forecast_bytes, share_bytes }
        };
        let mut supplies: Vec<_> = forecasts.into_iter().map(supply).collect();
        let shares = supplies.iter_mut().map(|supply| supply.next_share(0)).enumerate().collect();
        fetch(storage, &mut supplies, shares)?;
        let first = supplies.iter_mut().map(|supply| mem::take(&mut supply.arrived)).collect();
        Ok((Self { storage: storage.clone(), rounds, budget_bytes, supplies: Mutex::new(supplies) }, first))
    }

    /// The next share of stream number `stream`, which needs `size` bytes at `offset` in the file.
    pub(super) fn take(&self, stream: usize, offset: u64, size: u64) -> Result<Offer> {
        let mut supplies = lock(&self.supplies);
        let supply = &mut supplies[stream];
        supply.skip_to(offset);
        let next = supply.next_offset();
        if next.is_none_or(|next| next > offset) {
            return Ok(Offer::NothingBefore(next));
        }
        if supply.arrived.is_empty() {
            let shares = self.next_round(&mut supplies, stream, size);
            fetch(&self.storage, &mut supplies, shares)?;
        }
        Ok(Offer::Pieces(mem::take(&mut supplies[stream].arrived)))
    }

    /// Shares for stream `first`, and while the budget lasts for those after it that will run out next.
    /// Their chunks are likely as large as the `size` that it needs.
    fn next_round(&self, supplies: &mut [Supply], first: usize, size: u64) -> Vec<Share> {
        let due_part = supplies[first].fetched_part() + 0.9 / self.rounds as f64;
        let arrived = supplies.iter().flat_map(|supply| &supply.arrived);
        let mut held_bytes: u64 = arrived.map(|(_, bytes)| bytes.len() as u64).sum();
        let mut shares = Vec::new();
        for stream in (first..supplies.len()).chain(0..first) {
            let supply = &mut supplies[stream];
            if supply.arrived.is_empty() && supply.fetched_part() <= due_part {
                let ranges = supply.next_share(size);
                held_bytes += ranges.iter().map(length).sum::<u64>();
                shares.push((stream, ranges));
            }
            if held_bytes >= self.budget_bytes / 2 {
                break;
            }
        }
        shares
    }
}

impl Supply {
    fn skip_to(&mut self, offset: u64) {
        self.arrived.retain(|(start, bytes)| start + bytes.len() as u64 > offset);
        self.forecast.retain(|range| range.end > offset);
        if let Some(next) = self.forecast.front_mut() {
            next.start = next.start.max(offset);
        }
    }

    /// How much of the forecast lies behind, from 0 to 1.
    fn fetched_part(&self) -> f64 {
        1.0 - self.forecast.iter().map(length).sum::<u64>() as f64 / self.forecast_bytes.max(1) as f64
    }

    fn next_offset(&self) -> Option<u64> {
        self.arrived.front().map(|(start, _)| *start).or(self.forecast.front().map(|range| range.start))
    }

    /// Takes the ranges of its next share from the forecast.
    fn next_share(&mut self, least_bytes: u64) -> Vec<Range<u64>> {
        let (mut ranges, mut allowance) = (Vec::new(), self.share_bytes.max(least_bytes));
        while let Some(next) = self.forecast.front_mut().filter(|_| allowance > 0) {
            let size = length(next).min(allowance);
            ranges.push(next.start..next.start + size);
            allowance -= size;
            next.start += size;
            if next.is_empty() {
                self.forecast.pop_front();
            }
        }
        ranges
    }
}

fn fetch(storage: &Storage, supplies: &mut [Supply], shares: Vec<Share>) -> Result<()> {
    let ranges: Vec<_> = shares.iter().flat_map(|(_, ranges)| ranges).cloned().collect();
    let mut fetched = storage.fetch(&ranges)?.into_iter();
    for (stream, ranges) in shares {
        supplies[stream].arrived.extend(ranges.iter().map(|range| range.start).zip(&mut fetched));
    }
    Ok(())
}
