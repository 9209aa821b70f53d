//! The encoder of timestamps.
//!
//! Readers take one second off a stored time that is before the epoch and has a millisecond or more
//! of fraction, so such times are stored one second late. That cannot work in the last second before
//! the epoch, which is stored as second 0 with negative nanoseconds, as Arrow's C++ writer does.

use arrow::{
    array::{Array, ArrayRef},
    datatypes::{DataType, TimeUnit},
};

use super::{
    encoder::{Encoded, Encoder},
    statistics::{NANOS_PER_SECOND, RowGroup},
    stream::{Compressor, IntegerStream},
};
use crate::{
    Error, Result,
    orc::format::proto::{EncodingKind, StreamKind},
};

/// 2015-01-01 00:00:00, from which stored seconds count.
const BASE_SECONDS: i64 = 1_420_070_400;

/// Statistics and Java's readers count milliseconds in 64 bits.
const MAX_SECONDS: i64 = i64::MAX / 1000 - 2 * BASE_SECONDS;

pub(super) struct Timestamps {
    seconds: IntegerStream,
    nanos: IntegerStream,
}

impl Timestamps {
    pub(super) fn new() -> Self {
        Self { seconds: IntegerStream::new(true), nanos: IntegerStream::new(false) }
    }

    fn add<const PER_SECOND: i64>(&mut self, ticks: &[i64], group: &mut RowGroup) -> Result<()> {
        let (min, max) = ticks.iter().fold((i64::MAX, i64::MIN), |(min, max), &v| (min.min(v), max.max(v)));
        if min / PER_SECOND < -MAX_SECONDS || max / PER_SECOND > MAX_SECONDS {
            return Err(Error::limit("a timestamp is over 292 million years from 1970"));
        }
        let nanos = |tick: i64| i128::from(tick) * (NANOS_PER_SECOND / i128::from(PER_SECOND));
        group.statistics.add_bounds(nanos(min), nanos(max));
        let parts = ticks.iter().map(|tick| {
            (tick.div_euclid(PER_SECOND), tick.rem_euclid(PER_SECOND) * (1_000_000_000 / PER_SECOND))
        });
        group.hash_integers(parts.clone().map(|(second, nanos)| second * 1000 + nanos / 1_000_000));
        let stored = parts.map(|(second, nanos)| match (second, nanos) {
            (-1, 1_000_000..) => (0, nanos - 1_000_000_000),
            (..-1, 1_000_000..) => (second + 1, nanos),
            _ => (second, nanos),
        });
        self.seconds.values.extend(stored.clone().map(|(second, _)| second - BASE_SECONDS));
        self.nanos.values.extend(stored.map(|(_, nanos)| encode_nanos(nanos)));
        Ok(())
    }
}

/// Nanoseconds with their trailing decimal zeros counted in the low three bits.
fn encode_nanos(nanos: i64) -> i64 {
    if nanos <= 0 || nanos % 100 != 0 {
        return nanos << 3;
    }
    let (mut digits, mut zeros) = (nanos / 100, 1);
    while digits % 10 == 0 && zeros < 7 {
        (digits, zeros) = (digits / 10, zeros + 1);
    }
    digits << 3 | zeros
}

impl Encoder for Timestamps {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let data = values.to_data();
        let ticks = &data.buffer::<i64>(0)[..data.len()];
        match values.data_type() {
            DataType::Timestamp(TimeUnit::Second, _) => self.add::<1>(ticks, group)?,
            DataType::Timestamp(TimeUnit::Millisecond, _) => self.add::<1000>(ticks, group)?,
            DataType::Timestamp(TimeUnit::Microsecond, _) => self.add::<1_000_000>(ticks, group)?,
            _ => self.add::<1_000_000_000>(ticks, group)?,
        }
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.seconds.end_group(compressor)?;
        self.nanos.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.seconds.buffered_bytes() + self.nanos.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        let seconds = self.seconds.finish(StreamKind::Data, compressor)?;
        Ok(Encoded::new(
            EncodingKind::DirectV2,
            [seconds, self.nanos.finish(StreamKind::Secondary, compressor)?],
        ))
    }
}
