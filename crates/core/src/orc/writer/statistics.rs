//! What the indexes say about a column: statistics at three levels, and bloom filters.
//!
//! Where readers disagree about a comparison, the bounds are widened until all of them are right.

use std::f64::consts::LN_2;

use bytes::Bytes;
use prost::Message;

use crate::orc::{
    format::{bloom, proto},
    time::GREGORIAN_START_DAY,
};

/// The longest minimum or maximum that is stored whole.
const MAX_TEXT_BYTES: usize = 1024;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;

/// Which of ORC's kinds of statistics a column has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Plain,
    Boolean,
    Integer,
    Float,
    Text,
    Binary,
    Decimal { scale: u32 },
    Date,
    Timestamp,
    Collection,
}

/// The statistics of a row group, a stripe or a file. A column uses the fields of its [`Family`].
#[derive(Clone)]
pub(super) struct StatisticsBuilder {
    pub values: u64,
    pub has_null: bool,
    /// Of integers, days, nanoseconds, unscaled decimals or the lengths of collections.
    bounds: (i128, i128),
    /// Of integers, unscaled decimals, lengths or trues; `None` after an overflow.
    sum: Option<i128>,
    /// Of the floats that are not NaN.
    float_bounds: (f64, f64),
    float_sum: f64,
    has_nan: bool,
    /// Cut just past the limit, which keeps their order.
    text_bounds: Option<(Vec<u8>, Vec<u8>)>,
}

impl Default for StatisticsBuilder {
    fn default() -> Self {
        Self {
            values: 0,
            has_null: false,
            bounds: (i128::MAX, i128::MIN),
            sum: Some(0),
            float_bounds: (f64::INFINITY, f64::NEG_INFINITY),
            float_sum: 0.0,
            has_nan: false,
            text_bounds: None,
        }
    }
}

impl StatisticsBuilder {
    pub(super) fn add_bounds(&mut self, min: i128, max: i128) {
        self.bounds = (self.bounds.0.min(min), self.bounds.1.max(max));
    }

    pub(super) fn add_sum(&mut self, sum: Option<i128>) {
        self.sum = self.sum.zip(sum).and_then(|(total, more)| total.checked_add(more));
    }

    pub(super) fn add_integers(&mut self, values: impl Iterator<Item = i64>) {
        let start = (i64::MAX, i64::MIN, 0);
        let (min, max, sum) =
            values.fold(start, |(min, max, sum), v| (min.min(v), max.max(v), sum + i128::from(v)));
        if min <= max {
            self.add_bounds(min.into(), max.into());
            self.add_sum(Some(sum));
        }
    }

    pub(super) fn add_floats(&mut self, values: impl Iterator<Item = f64>) {
        let ((mut min, mut max), mut sum, mut has_nan) = (self.float_bounds, self.float_sum, self.has_nan);
        for value in values {
            min = if value < min { value } else { min };
            max = if value > max { value } else { max };
            sum += value;
            has_nan |= value.is_nan();
        }
        (self.float_bounds, self.float_sum, self.has_nan) = ((min, max), sum, has_nan);
    }

    pub(super) fn add_text(&mut self, value: &[u8]) {
        let value = &value[..value.len().min(MAX_TEXT_BYTES + 1)];
        match &mut self.text_bounds {
            Some((min, _)) if value < min.as_slice() => value.clone_into(min),
            Some((_, max)) if value > max.as_slice() => value.clone_into(max),
            Some(_) => {}
            None => self.text_bounds = Some((value.to_vec(), value.to_vec())),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.add_bounds(other.bounds.0, other.bounds.1);
        self.add_sum(other.sum);
        let (min, max) = other.float_bounds;
        self.float_bounds = (self.float_bounds.0.min(min), self.float_bounds.1.max(max));
        self.float_sum += other.float_sum;
        self.has_nan |= other.has_nan;
        if let Some((min, max)) = &other.text_bounds {
            self.add_text(min);
            self.add_text(max);
        }
    }

    /// Whether a date or time is before 1582-10-15, from when ORC's two calendars agree.
    pub(super) fn depends_on_calendar(&self, family: Family) -> bool {
        let first_day = i128::from(GREGORIAN_START_DAY);
        match family {
            Family::Date => self.bounds.0 < first_day,
            // A day later, for readers in other zones.
            Family::Timestamp => self.bounds.0 < (first_day + 1) * 86_400 * NANOS_PER_SECOND,
            _ => false,
        }
    }

    /// An encoded `ColumnStatistics` message.
    pub(super) fn encode(&self, family: Family, bytes_on_disk: Option<u64>) -> Bytes {
        fn fit<T: TryFrom<i128>>(number: Option<i128>) -> Option<T> {
            number?.try_into().ok()
        }
        let (min, max) = (self.values > 0).then_some(self.bounds).unzip();
        let mut out = proto::ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            bytes_on_disk,
            ..Default::default()
        };
        match family {
            Family::Plain => {}
            Family::Boolean => {
                out.bucket_statistics =
                    Some(proto::BucketStatistics { count: Vec::from_iter(fit::<u64>(self.sum)) });
            }
            Family::Integer => {
                out.int_statistics = Some(proto::IntegerStatistics {
                    minimum: fit(min),
                    maximum: fit(max),
                    sum: fit(self.sum),
                });
            }
            Family::Float => out.double_statistics = Some(self.floats()),
            Family::Text => out.string_statistics = self.texts(fit(self.sum)),
            Family::Binary => out.binary_statistics = Some(proto::BinaryStatistics { sum: fit(self.sum) }),
            Family::Decimal { scale } => {
                let text = |unscaled| decimal_text(unscaled, scale);
                let sum = self.sum.filter(|sum| sum.unsigned_abs() < 10u128.pow(38)).map(text);
                out.decimal_statistics =
                    Some(proto::DecimalStatistics { minimum: min.map(text), maximum: max.map(text), sum });
            }
            Family::Date => {
                out.date_statistics = Some(proto::DateStatistics { minimum: fit(min), maximum: fit(max) })
            }
            Family::Timestamp => {
                // The C++ reader splits a negative bound toward zero, which raises it unless it is whole.
                let min = min.map(|min| if min < 0 { min - min.rem_euclid(NANOS_PER_SECOND) } else { min });
                let millis = |nanos: Option<i128>| fit(nanos.map(|nanos| nanos.div_euclid(NANOS_PER_MILLI)));
                let rest =
                    |nanos: Option<i128>| fit(nanos.map(|nanos| nanos.rem_euclid(NANOS_PER_MILLI) + 1));
                out.timestamp_statistics = Some(proto::TimestampStatistics {
                    minimum_utc: millis(min),
                    maximum_utc: millis(max),
                    // Spark cuts a literal to milliseconds, which would put it below a finer minimum.
                    minimum_nanos: None,
                    maximum_nanos: rest(max),
                    ..Default::default()
                });
            }
            Family::Collection => {
                out.collection_statistics = Some(proto::CollectionStatistics {
                    min_children: fit(min),
                    max_children: fit(max),
                    total_children: fit(self.sum),
                });
            }
        }
        out.encode_to_vec().into()
    }

    /// Apache ORC's readers take a sum of NaN to mean "do not prune", and others a bound of NaN. Java
    /// orders -0.0 below 0.0 where SQL has them equal, so a bound of zero covers both.
    fn floats(&self) -> proto::DoubleStatistics {
        let (min, max) = self.float_bounds;
        let minimum = match min {
            0.0 => -0.0,
            _ if min > max => f64::NAN,
            _ => min,
        };
        let maximum = if self.has_nan { f64::NAN } else { max + 0.0 };
        let (minimum, maximum) = (self.values > 0).then_some((minimum, maximum)).unzip();
        proto::DoubleStatistics { minimum, maximum, sum: Some(self.float_sum) }
    }

    fn texts(&self, sum: Option<i64>) -> Option<proto::StringStatistics> {
        let mut out = proto::StringStatistics { sum, ..Default::default() };
        let Some((min, max)) = &self.text_bounds else { return Some(out) };
        if min.len() <= MAX_TEXT_BYTES {
            out.minimum = Some(min.clone().into());
        } else {
            out.lower_bound = Some(whole_characters(min).to_owned().into());
        }
        if max.len() <= MAX_TEXT_BYTES {
            out.maximum = Some(max.clone().into());
        } else {
            out.upper_bound = Some(above_all_with_prefix(whole_characters(max))?.into());
        }
        Some(out)
    }
}

fn whole_characters(text: &[u8]) -> &str {
    text[..MAX_TEXT_BYTES].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

fn above_all_with_prefix(prefix: &str) -> Option<String> {
    let raise = |(at, last): (usize, char)| Some(format!("{}{}", &prefix[..at], (last..=char::MAX).nth(1)?));
    prefix.char_indices().rev().find_map(raise)
}

/// A decimal without trailing zeros after the point, the spelling that readers hash.
pub(super) fn decimal_text(unscaled: i128, scale: u32) -> String {
    let unit = 10u128.pow(scale);
    let (whole, fraction) = (unscaled.unsigned_abs() / unit, unscaled.unsigned_abs() % unit);
    let sign = if unscaled < 0 { "-" } else { "" };
    let mut text = format!("{sign}{whole}.{fraction:0width$}", width = scale as usize);
    text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    text
}

/// What is known about the open row group of a column.
#[derive(Default)]
pub(super) struct RowGroup {
    pub statistics: StatisticsBuilder,
    /// The hashes for its bloom filter, if the column has them.
    pub hashes: Option<Vec<i64>>,
}

impl RowGroup {
    pub(super) fn hash_integers(&mut self, values: impl Iterator<Item = i64>) {
        if let Some(hashes) = &mut self.hashes {
            hashes.extend(values.map(bloom::hash_integer));
        }
    }

    pub(super) fn hash_bytes(&mut self, value: &[u8]) {
        if let Some(hashes) = &mut self.hashes {
            hashes.push(bloom::hash_bytes(value));
        }
    }

    /// Readers hash a literal's bits, so each zero stands for both and every NaN for Java's.
    pub(super) fn hash_floats(&mut self, values: impl Iterator<Item = f64>) {
        let spellings = values.flat_map(|value| {
            let bits = if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() };
            [Some(bits), (value == 0.0).then(|| (-value).to_bits())]
        });
        self.hash_integers(spellings.flatten().map(u64::cast_signed));
    }
}

/// The smallest filter that holds `hashes` at the given rate.
#[expect(clippy::cast_possible_truncation, reason = "sizes are rounded, and the rate is at least 1e-9")]
pub(super) fn bloom_filter(hashes: &[i64], false_positive_rate: f64) -> proto::BloomFilter {
    let functions = (-false_positive_rate.log2()).round().max(1.0) as u32;
    let bits = (-(hashes.len() as f64) * false_positive_rate.ln() / (LN_2 * LN_2)) as usize;
    // Java counts the bits in an int.
    let bits = bits.clamp(1, 1 << 30).next_multiple_of(64);
    let mut bitset = vec![0u8; bits / 8];
    for &hash in hashes {
        bloom::bit_positions(hash, functions, bits).for_each(|bit| bitset[bit / 8] |= 1 << (bit % 8));
    }
    proto::BloomFilter {
        num_hash_functions: Some(functions),
        bitset: Vec::new(),
        utf8bitset: Some(bitset.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_spelled_without_trailing_zeros() {
        let cases = [(0, 2, "0"), (1000, 1, "100"), (-50, 3, "-0.05"), (120, 0, "120"), (1234, 2, "12.34")];
        for (unscaled, scale, text) in cases {
            assert_eq!(decimal_text(unscaled, scale), text);
        }
    }

    #[test]
    fn long_strings_get_bounds_of_whole_characters() {
        let bounds = |text: String| {
            let mut statistics = StatisticsBuilder::default();
            statistics.add_text(text.as_bytes());
            statistics.texts(None).map(|texts| (texts.minimum, texts.lower_bound, texts.upper_bound))
        };
        let prefix = "€".repeat(340);
        let expected = (None, Some(format!("{prefix}€").into()), Some(format!("{prefix}₭").into()));
        assert_eq!(bounds("€".repeat(400)), Some(expected));
        assert_eq!(bounds(char::MAX.to_string().repeat(400)), None);
        assert_eq!(above_all_with_prefix("a\u{d7ff}\u{10ffff}").unwrap(), "a\u{e000}");
    }
}
