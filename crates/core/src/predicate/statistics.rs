//! What statistics and bloom filters say, where [`trust`] lets them be used. Doubt keeps the rows.

use std::ops::Bound;

use arrow::datatypes::DataType;
use bytes::Bytes;
use prost::Message;

use super::{
    Test, Value,
    domain::{Domain, parse_decimal},
};
pub(crate) use crate::orc::trust::Level;
use crate::orc::{
    format::{
        FileColumn, Program, Tail, bloom,
        proto::{ColumnStatistics, TypeKind},
    },
    reader::Shape,
    time::{GREGORIAN_START_DAY, SECONDS_PER_DAY},
    trust,
};

/// Longer lists would pass nearly every bloom filter.
const MAX_BLOOM_VALUES: usize = 10_000;

/// Both ends are included, and need not be values that occur.
#[derive(Debug)]
pub(crate) enum Bounds {
    Keys(i128, i128),
    Bytes(Bytes, Bytes),
}

/// What is known about a slot's values in some rows.
#[derive(Debug)]
pub(crate) struct Summary {
    pub may_have_null: bool,
    pub may_have_value: bool,
    pub(super) bounds: Option<Bounds>,
}

impl Summary {
    pub const UNKNOWN: Self = Self { may_have_null: true, may_have_value: true, bounds: None };

    /// `stored` is the encoded statistics of the shape's leaf column over `rows` rows.
    pub fn new(tail: &Tail, shape: &Shape, stored: Option<&Bytes>, rows: u64, level: Level) -> Self {
        let stored = stored.and_then(|stored| ColumnStatistics::decode(stored.clone()).ok());
        // A union is null where its variant is, which its own statistics do not count.
        let column = shape.leaf_column().filter(|&column| tail.columns[column].kind != TypeKind::Union);
        let column = column.filter(|&column| trust::statistics(tail, column, level));
        let Some((stored, column)) = stored.zip(column) else { return Self::UNKNOWN };
        // A count below the rows also reveals the nulls of the structs around the column.
        let may_have_null = stored.has_null != Some(false) || stored.number_of_values != Some(rows);
        // No values and no nulls is a writer that did not count, as Java's does not without a row
        // index. Only in a row group can it safely be taken for structs that are all null.
        let in_struct = !std::ptr::eq(shape, shape.leaf());
        let uncounted = stored.has_null == Some(false) && !(in_struct && level == Level::RowGroup);
        let may_have_value = stored.number_of_values != Some(0) || uncounted;
        let bounds =
            bounds(tail, shape.leaf(), column, &stored, Purpose::Pruning).filter(|bounds| match bounds {
                _ if stored.number_of_values == Some(0) => false,
                Bounds::Keys(min, max) => min <= max,
                Bounds::Bytes(min, max) => min <= max,
            });
        Self { may_have_null, may_have_value, bounds }
    }
}

/// What a file's own statistics say of a top-level column, to show to a person.
#[derive(Default)]
pub(crate) struct Recorded {
    pub nulls: Option<u64>,
    /// Those of timestamps lack the slack that pruning needs, if their zone is sure.
    pub bounds: Option<Bounds>,
}

impl Recorded {
    pub fn of(tail: &Tail, shape: &Shape) -> Self {
        let Some(column) = shape.leaf_column() else { return Self::default() };
        let encoded = tail.statistics.get(column);
        let summary = Summary::new(tail, shape, encoded, tail.rows, Level::Merged);
        let is_trusted =
            tail.columns[column].kind != TypeKind::Union && trust::statistics(tail, column, Level::Merged);
        let stored = encoded.and_then(|encoded| ColumnStatistics::decode(encoded.clone()).ok());
        let Some(stored) = stored.filter(|_| is_trusted) else { return Self::default() };
        let values = stored.number_of_values.filter(|values| *values > 0 || !summary.may_have_value);
        Self {
            nulls: values.and_then(|values| tail.rows.checked_sub(values)),
            bounds: summary.bounds.and_then(|_| bounds(tail, shape, column, &stored, Purpose::Showing)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Pruning,
    Showing,
}

fn bounds(
    tail: &Tail,
    shape: &Shape,
    column: usize,
    stored: &ColumnStatistics,
    purpose: Purpose,
) -> Option<Bounds> {
    if !trust::bounds(tail, column) {
        return None;
    }
    let FileColumn { kind, precision, scale, .. } = tail.columns[column];
    let domain = Domain::of(shape.field.data_type())?;
    let keys =
        |min: Value, max: Value| Some(Bounds::Keys(domain.key(&min)?.floor, domain.key(&max)?.ceiling()));
    match kind {
        TypeKind::Boolean => {
            let (trues, values) =
                (*stored.bucket_statistics.as_ref()?.count.first()?, stored.number_of_values?);
            keys((trues == values).into(), (trues > 0).into())
        }
        TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long => {
            let integers = stored.int_statistics.as_ref()?;
            // Writers count a value that overflows the column as it was given, not as it is read.
            let bits = match kind {
                TypeKind::Byte => 8,
                TypeKind::Short => 16,
                TypeKind::Int => 32,
                _ => 64,
            };
            let fitting = |value: Option<i64>| value.filter(|value| matches!(value >> (bits - 1), 0 | -1));
            keys(fitting(integers.minimum)?.into(), fitting(integers.maximum)?.into())
        }
        TypeKind::Float | TypeKind::Double => {
            // Writers leave NaN out of the bounds, or let it spoil them; only the sum shows it.
            let doubles = stored
                .double_statistics
                .as_ref()
                .filter(|doubles| doubles.sum.is_some_and(f64::is_finite))?;
            #[expect(
                clippy::cast_possible_truncation,
                reason = "some writers take bounds before they round to float"
            )]
            let as_stored =
                |value: f64| if kind == TypeKind::Float { f64::from(value as f32) } else { value };
            let finite = |value: Option<f64>| value.filter(|value| value.is_finite()).map(as_stored);
            keys(finite(doubles.minimum)?.into(), finite(doubles.maximum)?.into())
        }
        TypeKind::String | TypeKind::Varchar | TypeKind::Char => {
            let strings = stored.string_statistics.as_ref()?;
            // Java stores bounds as text, with U+FFFD for bytes that are not UTF-8. The C++ writer
            // compares strings only as far as a NUL, which then shows in any bound that it spoils.
            let intact = |bound: Bytes| {
                let replaced = memchr::memmem::find(&bound, "\u{fffd}".as_bytes()).is_some();
                let misordered = tail.provenance.program == Program::Cpp && bound.contains(&0);
                (!replaced && !misordered).then_some(bound)
            };
            let mut min = intact(strings.minimum.clone().or(strings.lower_bound.clone())?)?;
            if kind == TypeKind::Char {
                // Without its padding a value may sort below the padded minimum, but not below this.
                min.truncate(min.iter().take_while(|&&byte| byte > b' ').count());
            }
            let max = intact(strings.maximum.clone().or(strings.upper_bound.clone())?)?;
            // Trino stores an empty maximum where it finds no short one.
            let is_placeholder = max.is_empty() && strings.sum() > 0;
            (!is_placeholder).then_some(Bounds::Bytes(min, max))
        }
        TypeKind::Decimal => {
            let decimals = stored.decimal_statistics.as_ref()?;
            let key = |text: &Option<String>| {
                let (digits, exponent) = parse_decimal(text.as_ref()?)?;
                // A value with more places than its column is rounded when it is read.
                let fits = precision == 0 || -exponent <= scale.into();
                domain.decimal_key(digits, exponent).filter(|_| fits)
            };
            Some(Bounds::Keys(key(&decimals.minimum)?.floor, key(&decimals.maximum)?.ceiling()))
        }
        TypeKind::Date => {
            let dates = stored.date_statistics.as_ref()?;
            let date = |day: i32| {
                i32::try_from(i64::from(day) + tail.calendar.shift_days(day.into())).ok().map(Value::Date)
            };
            keys(date(dates.minimum?)?, date(dates.maximum?)?)
        }
        TypeKind::Timestamp | TypeKind::TimestampInstant => {
            let times = stored.timestamp_statistics.as_ref()?;
            let rezoned = kind == TypeKind::Timestamp
                && (matches!(shape.field.data_type(), DataType::Timestamp(_, Some(_)))
                    || shape.options.time_zone.is_some());
            let exact_zone = !rezoned && trust::zone_of_bounds(tail);
            let widened = |millis: i64, direction: i128| {
                let day = millis.div_euclid(SECONDS_PER_DAY * 1000);
                let direction = if purpose == Purpose::Showing && exact_zone { 0 } else { direction };
                // Bounds are whole milliseconds, and a time just before 1970 reads a second late.
                // Writers and readers can disagree about zones and calendars long ago.
                let slack_seconds = if exact_zone && day > -25_000 { 1 } else { 2 * SECONDS_PER_DAY };
                let seconds = i128::from(tail.calendar.shift_days(day) * SECONDS_PER_DAY)
                    + direction * i128::from(slack_seconds);
                Value::Timestamp((seconds * 1000 + i128::from(millis) + direction) * 1_000_000)
            };
            keys(widened(times.minimum_utc?, -1), widened(times.maximum_utc?, 1))
        }
        _ => None,
    }
}

/// The hashes of all values that pass `test`, if the column's bloom filters can be asked for them.
pub(crate) fn bloom_hashes(tail: &Tail, shape: &Shape, test: &Test) -> Option<Vec<i64>> {
    let column = shape.leaf_column().filter(|&column| trust::bloom_filters(tail, column))?;
    let kind = tail.columns[column].kind;
    let keys = match test {
        Test::Keys { min, max } if min == max => vec![*min],
        Test::KeySet(set) if set.len() <= MAX_BLOOM_VALUES => set.iter().collect(),
        _ if !matches!(kind, TypeKind::String | TypeKind::Varchar | TypeKind::Binary) => return None,
        Test::Bytes { min: Bound::Included(min), max: Bound::Included(max) } if min == max => {
            return Some(vec![bloom::hash_bytes(min)]);
        }
        Test::ByteSet(set) if set.len() <= MAX_BLOOM_VALUES => {
            return Some(set.iter().map(bloom::hash_bytes).collect());
        }
        _ => return None,
    };
    let data_type = shape.leaf().field.data_type();
    let hashed = |&key: &i128| {
        let key = i64::try_from(key).ok()?;
        match kind {
            TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long if data_type.is_integer() => {
                Some(key)
            }
            TypeKind::Date if *data_type == DataType::Date32 => (key >= GREGORIAN_START_DAY).then_some(key),
            // Zero and NaN have several bit patterns; a negative key is the negated magnitude.
            TypeKind::Float | TypeKind::Double => {
                (key != 0 && key != i64::MAX).then_some(key.abs() | (key & i64::MIN))
            }
            _ => None,
        }
    };
    keys.iter().map(|key| hashed(key).map(bloom::hash_integer)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        OrcFile,
        orc::{format::proto, reader::ShapeOptions},
    };

    /// The bounds that are taken from `stored`, in a file of one column by that C++ release.
    fn cpp_bounds(release: &str, kind: TypeKind, stored: &ColumnStatistics) -> Option<Bounds> {
        let footer = proto::Footer {
            types: vec![proto::Type { kind: Some(kind as i32), ..Default::default() }],
            writer: Some(1),
            software_version: Some(release.into()),
            ..Default::default()
        };
        let footer_length = Some(footer.encoded_len() as u64);
        let postscript = proto::PostScript { footer_length, writer_version: Some(6), ..Default::default() }
            .encode_to_vec();
        let length = u8::try_from(postscript.len()).unwrap();
        let bytes = [b"ORC".to_vec(), footer.encode_to_vec(), postscript, vec![length]].concat();
        let file = OrcFile::open(Arc::new(Bytes::from(bytes))).unwrap();
        let fields = file.stored_schema.fields();
        let shape =
            Shape::new(&file.tail, fields, Some((0, fields[0].data_type())), &ShapeOptions::default());
        bounds(&file.tail, &shape.unwrap(), 0, stored, Purpose::Pruning)
    }

    #[test]
    fn string_bounds_of_the_cpp_writer_are_not_used_past_a_nul() {
        let bounds_of = |min: &'static str, max: &'static str| {
            let (minimum, maximum) = (Some(min.into()), Some(max.into()));
            let strings = proto::StringStatistics { minimum, maximum, ..Default::default() };
            let stored = ColumnStatistics { string_statistics: Some(strings), ..Default::default() };
            cpp_bounds("2.2.2", TypeKind::String, &stored)
        };
        assert!(bounds_of("a\0m", "b").is_none() && bounds_of("a", "a\0m").is_none());
        assert!(matches!(bounds_of("a", "b"), Some(Bounds::Bytes(min, max)) if min == "a" && max == "b"));
    }

    #[test]
    fn timestamp_bounds_of_early_cpp_writers_allow_for_any_zone() {
        let times =
            proto::TimestampStatistics { minimum_utc: Some(0), maximum_utc: Some(0), ..Default::default() };
        let stored = ColumnStatistics { timestamp_statistics: Some(times), ..Default::default() };
        let fourteen_hours = 14 * 3600 * 1_000_000_000;
        let allows_for_zones = |release| match cpp_bounds(release, TypeKind::Timestamp, &stored) {
            Some(Bounds::Keys(min, max)) => min < -fourteen_hours && fourteen_hours < max,
            other => panic!("{other:?}"),
        };
        let releases = ["1.6.14", "1.7.0", "1.7.4-SNAPSHOT", "1.7.5", "2.2.2"];
        assert_eq!(releases.map(allows_for_zones), [false, true, true, false, false]);
    }
}
