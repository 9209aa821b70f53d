//! Made-up tables that stand for the two jobs. Every value is a function of its row number.

use std::{ops::Range, sync::Arc};

use orcsieve::{
    Result,
    arrow::{array::*, compute::cast, datatypes::DataType},
};

pub const FLOW_ROWS: i64 = 200_000;
pub const EVENT_ROWS: i64 = 500_000;
pub const EVENT_TYPES: i32 = 250;
const FILLER_COLUMNS: i64 = 32;

/// A number below `limit` that looks random, and differs for each `salt`. The mix is SplitMix64's.
fn pick(row: i64, salt: i64, limit: i64) -> i64 {
    let mut bits = (row << 8 | salt).cast_unsigned().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) >> 1).cast_signed() % limit
}

fn numbers(rows: &Range<i64>, value: impl Fn(i64) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(rows.clone().map(value)))
}

fn texts(rows: &Range<i64>, value: impl Fn(i64) -> String) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(rows.clone().map(value)))
}

fn times(rows: &Range<i64>, second: impl Fn(i64) -> i64) -> ArrayRef {
    Arc::new(TimestampSecondArray::from_iter_values(rows.clone().map(second)))
}

/// Always even, so the next number is in range and absent.
pub fn phone_number(row: i64) -> i64 {
    9_000_000_000 + 2 * pick(row, 1, 400_000_000)
}

/// Always even, like [`phone_number`].
pub fn imsi(row: i64) -> i64 {
    404_000_000_000_000 + 2 * pick(row, 2, 500_000_000)
}

/// Network flows. Three are from 97.134.x.x and two use port 9668, and no minimum or maximum shows where.
pub fn flows(rows: &Range<i64>) -> Result<RecordBatch> {
    flows_with(rows, FILLER_COLUMNS)
}

/// The same flows without their counters, which take most of the time to make.
pub fn narrow_flows(rows: &Range<i64>) -> Result<RecordBatch> {
    flows_with(rows, 0)
}

fn flows_with(rows: &Range<i64>, filler_columns: i64) -> Result<RecordBatch> {
    let ip = |row| {
        let (first, second) = match row {
            62_000 | 62_020 | 154_000 => (97, 134),
            _ => (1 + (97 + pick(row, 3, 222)) % 223, pick(row, 4, 256)),
        };
        format!("{first}.{second}.{}.{}", pick(row, 5, 256), pick(row, 6, 256))
    };
    let port = |row| match (row, pick(row, 7, 3)) {
        (24_000 | 116_000, _) => 9668,
        (_, 0) => 10_000 + pick(row, 8, 50_000),
        (_, 1) => 80,
        _ => 443,
    };
    let named = [
        ("record_id", numbers(rows, |row| row)),
        ("started_at", times(rows, |row| 1_700_000_000 + row / 25 + pick(row, 0, 30))),
        ("phone_number", numbers(rows, phone_number)),
        ("imsi", texts(rows, |row| imsi(row).to_string())),
        ("ip", texts(rows, ip)),
        ("port", cast(&numbers(rows, port), &DataType::Int32)?),
        ("host", texts(rows, |row| format!("host{}.example.net", pick(row, 9, 3000)))),
        ("bytes", numbers(rows, |row| pick(row, 10, 1 << 24))),
    ];
    let filler =
        |n: i64| (format!("counter_{n:02}"), numbers(rows, |row| pick(row, 20 + n, 1 << (24 + 8 * (n % 3)))));
    let named = named.into_iter().map(|(name, column)| (name.to_owned(), column));
    Ok(RecordBatch::try_from_iter(named.chain((0..filler_columns).map(filler)))?)
}

/// A day of events, whose types are as frequent as 1, 1/2, 1/3 and so on.
pub fn events(rows: &Range<i64>) -> Result<RecordBatch> {
    let ends = (1..=EVENT_TYPES).scan(0, |end, rank| {
        *end += 1_000_000 / i64::from(rank);
        Some(*end)
    });
    let ends: Vec<i64> = ends.collect();
    let name = |row| {
        let point = pick(row, 0, ends[ends.len() - 1]);
        format!("EVENT_{:03}", ends.partition_point(|end| *end <= point))
    };
    Ok(RecordBatch::try_from_iter([
        ("record_id", numbers(rows, |row| row)),
        ("user_id", numbers(rows, |row| pick(row, 1, 5_000_000))),
        ("event_ts", times(rows, |row| 1_548_288_000 + pick(row, 2, 86_400))),
        ("event_name", texts(rows, name)),
    ])?)
}
