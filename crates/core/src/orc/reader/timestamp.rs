//! Timestamps: seconds since 2015 on the writer's clock, and nanoseconds.

use arrow::{
    array::{ArrayRef, Int64Array, make_array},
    buffer::NullBuffer,
    datatypes::DataType,
};

use super::{Marked, ValueReader, clock::Clock, decimal::decimal_array, nulls::spread};
use crate::{
    Error, Result,
    orc::{
        encoding::{IntegerDecoder, Rows},
        time::{NANOS_PER_SECOND, nanos_per, time_text},
    },
};

pub(super) struct Timestamps {
    pub stored_seconds: Marked<IntegerDecoder<i64>>,
    pub stored_nanos: Marked<IntegerDecoder<i64>>,
    pub clock: Clock,
    /// A timestamp, or the decimal of exact seconds.
    pub data_type: DataType,
    /// Whether rounding to the unit is an error.
    pub lossless: bool,
    pub seconds: Vec<i64>,
    pub nanos: Vec<i64>,
}

impl ValueReader for Timestamps {
    fn seek(&mut self, group: usize) {
        self.stored_seconds.seek(group, IntegerDecoder::seek);
        self.stored_nanos.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.stored_seconds.decoder.read(rows, &mut self.seconds).map_err(|e| e.at("DATA stream"))?;
        self.stored_nanos.decoder.read(rows, &mut self.nanos).map_err(|e| e.at("SECONDARY stream"))
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        for nanos in &mut self.nanos {
            // The low bits count trailing zeros. The C++ writer may store a negative fraction.
            const ZEROS: [i64; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
            *nanos = (*nanos >> 3).wrapping_mul(ZEROS[usize::from(nanos.to_le_bytes()[0] & 7)]);
        }
        self.clock.check_rewrite(&self.seconds, &self.nanos)?;
        for (seconds, nanos) in self.seconds.iter_mut().zip(&self.nanos) {
            *seconds = self.clock.seconds(*seconds, *nanos);
        }
        let DataType::Timestamp(unit, _) = self.data_type else {
            let exact = |(seconds, nanos): (i64, i64)| {
                i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos)
            };
            let mut values = self.seconds.drain(..).zip(self.nanos.drain(..)).map(exact).collect();
            return decimal_array(spread(&mut values, nulls.as_ref()), nulls, 38, 9);
        };
        match nanos_per(unit) {
            1 => self.combine::<1>(),
            1_000 => self.combine::<1_000>(),
            1_000_000 => self.combine::<1_000_000>(),
            _ => self.combine::<NANOS_PER_SECOND>(),
        }?;
        let values = Int64Array::try_new(spread(&mut self.seconds, nulls.as_ref()).into(), nulls)?;
        Ok(make_array(
            arrow::array::ArrayData::from(values).into_builder().data_type(self.data_type.clone()).build()?,
        ))
    }
}

impl Timestamps {
    /// Leaves in `seconds` the values in units of `UNIT` nanoseconds.
    fn combine<const UNIT: i64>(&mut self) -> Result<()> {
        for (value, nanos) in self.seconds.iter_mut().zip(self.nanos.drain(..)) {
            let units =
                i128::from(*value) * i128::from(NANOS_PER_SECOND / UNIT) + i128::from(nanos.div_euclid(UNIT));
            *value = match i64::try_from(units) {
                Ok(_) if self.lossless && nanos % UNIT != 0 => {
                    return Err(unfit(*value, "has nanoseconds, and others need a wider range"));
                }
                Ok(units) => units,
                Err(_) => return Err(unfit(*value, "is outside the range of its unit")),
            };
        }
        Ok(())
    }
}

#[cold]
fn unfit(seconds: i64, why: &str) -> Error {
    let time = time_text(seconds);
    Error::limit(format!(
        "timestamp {time} {why}; choose the timestamp unit `us` to round or `exact` to keep all"
    ))
}
