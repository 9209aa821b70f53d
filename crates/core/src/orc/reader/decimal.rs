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
        encoding::{IntegerDecoder, Rows, Varints, append},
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
    pub values: Varints,
    pub scales: Vec<i32>,
}

impl ValueReader for Decimals {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, |stream, mark| stream.seek(mark.position));
        self.stored_scales.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.values.read(&mut self.data.decoder, rows).map_err(|e| e.at("DATA stream"))?;
        self.stored_scales.decoder.read(rows, &mut self.scales).map_err(|e| e.at("SECONDARY stream"))
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (precision, scale) = (self.precision, self.scale);
        let mut values = rescale_all(&self.values, &self.scales, precision, scale)
            .ok_or_else(|| Error::limit(format!("a value does not fit decimal({precision},{scale})")))?;
        self.values.narrow.clear();
        self.values.wide.clear();
        self.scales.clear();
        if nulls.is_some() {
            values = spread(&mut values, nulls.as_ref());
        }
        decimal_array(values, nulls, precision, scale)
    }
}

/// `None` if a value does not fit.
fn rescale_all(stored: &Varints, stored_scales: &[i32], precision: u8, scale: i8) -> Option<Vec<i128>> {
    let max = 10i128.pow(precision.into()) - 1;
    let mut values = Vec::new();
    let pairs = stored.narrow.iter().copied().zip(stored_scales.iter().copied());
    // Nearly always every value fits 64 bits. Those from the first that does not take the long way.
    let narrow_max = i64::try_from(max).unwrap_or(i64::MAX);
    let narrow = |(value, stored_scale): (i64, i32)| {
        let places = usize::try_from(i64::from(scale) - i64::from(stored_scale)).ok()?;
        let value = value.checked_mul(*POWERS_OF_TEN.get(places)?)?;
        (value.wrapping_add(narrow_max).cast_unsigned() <= narrow_max.cast_unsigned() * 2)
            .then_some(value.into())
    };
    append(&mut values, pairs.clone().map_while(narrow));
    let wide = |value: i128, stored_scale: i32| {
        rescale(value, i64::from(scale) - i64::from(stored_scale))
            .filter(|value| (-max..=max).contains(value))
    };
    for (value, stored_scale) in pairs.skip(values.len()) {
        values.push(wide(value.into(), stored_scale)?);
    }
    for &(at, value) in &stored.wide {
        values[at] = wide(value, stored_scales[at])?;
    }
    Some(values)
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
    fn values_fit_up_to_their_last_digit() {
        let one = |value: i128, stored_scale, precision| {
            let mut stored = Varints::default();
            stored.narrow.push(value.try_into().unwrap_or(0));
            stored.wide.extend(i64::try_from(value).is_err().then_some((0, value)));
            rescale_all(&stored, &[stored_scale], precision, 2).map(|values| values[0])
        };
        let most = 10i128.pow(38) - 1;
        for sign in [1, -1] {
            assert_eq!([one(sign * 999, 2, 3), one(sign * 9, 0, 3)], [Some(sign * 999), Some(sign * 900)]);
            assert_eq!(one(sign * 5, -30, 38), Some(sign * 5 * 10i128.pow(32)));
            assert_eq!(one(sign << 55, -2, 38), Some((sign << 55) * 10_000));
            assert_eq!(one(sign * most, 2, 38), Some(sign * most));
            let too_large = [(1000, 2, 3), (10, 0, 3), (most + 1, 2, 38), (i128::MAX, 2, 38), (1, -40, 38)];
            assert_eq!(
                too_large.map(|(value, stored, precision)| one(sign * value, stored, precision)),
                [None; 5]
            );
        }
    }

    #[test]
    fn rescaling_rounds_half_away_from_zero_and_reports_overflow() {
        let rescaled =
            [(15, -1), (-15, -1), (14, -1), (7, 20), (1, 39), (0, 99)].map(|(v, places)| rescale(v, places));
        assert_eq!(rescaled, [Some(2), Some(-2), Some(1), Some(7 * 10i128.pow(20)), None, Some(0)]);
    }
}
