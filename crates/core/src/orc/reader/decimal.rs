//! Decimals: each value is stored with its own scale, and brought to the column's.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Decimal128Array},
    buffer::NullBuffer,
};

use super::{Marked, ValueReader, nulls::spread};
use crate::{
    Error, Result,
    orc::{
        compression::Stream,
        encoding::{IntegerDecoder, Rows, read_wide_varints},
    },
};

const POWERS_OF_TEN: [i64; 19] = {
    let (mut powers, mut at) = ([1; 19], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

pub(super) struct Decimals {
    pub data: Marked<Stream>,
    pub stored_scales: Marked<IntegerDecoder<i32>>,
    pub precision: u8,
    pub scale: i8,
    pub values: Vec<i128>,
    pub scales: Vec<i32>,
}

impl ValueReader for Decimals {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, |stream, mark| stream.seek(mark.position));
        self.stored_scales.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        read_wide_varints(&mut self.data.decoder, rows, &mut self.values).map_err(|e| e.at("DATA stream"))?;
        self.stored_scales.decoder.read(rows, &mut self.scales).map_err(|e| e.at("SECONDARY stream"))
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (precision, scale) = (self.precision, self.scale);
        let max = 10i128.pow(precision.into()) - 1;
        for (value, stored_scale) in self.values.iter_mut().zip(self.scales.drain(..)) {
            let fitting = rescale(*value, i64::from(scale) - i64::from(stored_scale))
                .filter(|v| (-max..=max).contains(v));
            *value = fitting
                .ok_or_else(|| Error::limit(format!("a value does not fit decimal({precision},{scale})")))?;
        }
        decimal_array(spread(&mut self.values, nulls.as_ref()), nulls, precision, scale)
    }
}

pub(super) fn decimal_array(
    values: Vec<i128>,
    nulls: Option<NullBuffer>,
    precision: u8,
    scale: i8,
) -> Result<ArrayRef> {
    Ok(Arc::new(Decimal128Array::try_new(values.into(), nulls)?.with_precision_and_scale(precision, scale)?))
}

/// `value` × 10^`places`, rounded half away from zero as Hive does.
#[inline]
fn rescale(value: i128, places: i64) -> Option<i128> {
    match (i64::try_from(value), usize::try_from(places).ok().and_then(|at| POWERS_OF_TEN.get(at))) {
        (Ok(narrow), Some(&power)) => Some(i128::from(narrow) * i128::from(power)),
        _ => rescale_wide(value, places),
    }
}

#[inline(never)]
fn rescale_wide(value: i128, places: i64) -> Option<i128> {
    let power = u32::try_from(places.abs()).ok().and_then(|places| 10i128.checked_pow(places));
    match power {
        Some(power) if places >= 0 => value.checked_mul(power),
        Some(power) => Some(value / power + value % power / (power / 2)),
        None => (value == 0 || places < 0).then_some(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rescaling_rounds_half_away_from_zero_and_reports_overflow() {
        let rescaled =
            [(15, -1), (-15, -1), (14, -1), (7, 20), (1, 39), (0, 99)].map(|(v, places)| rescale(v, places));
        assert_eq!(rescaled, [Some(2), Some(-2), Some(1), Some(7 * 10i128.pow(20)), None, Some(0)]);
    }
}
