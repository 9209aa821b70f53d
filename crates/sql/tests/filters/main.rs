//! SQL filters, through the public API.
#![cfg(test)]

mod agreement;
mod elements;
mod errors;
mod functions;
mod growth;
mod limits;
mod lists;
mod lowering;
mod meaning;
mod partial;
mod spark;

use std::sync::Arc;

use orcsieve::{
    Error, Predicate, Result,
    arrow::{
        array::{
            ArrayRef, Int32Builder, ListArray, MapBuilder, RecordBatch, StringArray, StringBuilder,
            StructArray,
        },
        compute::{CastOptions, cast_with_options},
        datatypes::{DataType, Field, Int32Type, TimeUnit},
    },
};
use orcsieve_sql::SqlFilter;

/// An array from its values as text, with `|` between them and `-` for a null.
fn column(data_type: DataType, values: &str) -> ArrayRef {
    let texts: StringArray = values.split('|').map(|text| (text != "-").then_some(text)).collect();
    cast_with_options(&texts, &data_type, &CastOptions { safe: false, ..CastOptions::default() }).unwrap()
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// Five rows, of which the last is null throughout.
fn sample() -> RecordBatch {
    use DataType::*;
    let city = (Arc::new(Field::new("City", Utf8, true)), column(Utf8, "Oslo|Pune|-|Oslo|-"));
    let zip = (Arc::new(Field::new("zip", Int32, true)), column(Int32, "150|411|7|-|-"));
    let hops = [Some(vec![1, 2]), Some(vec![3]), Some(vec![]), Some(vec![2, 3, 4]), None];
    let hops =
        ListArray::from_iter_primitive::<Int32Type, _, _>(hops.map(|row| Some(row?.into_iter().map(Some))));
    let mut tags = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for (row, key) in (0..).zip(["x", "y", "x", "z"]) {
        tags.keys().append_value(key);
        tags.values().append_value(row);
        tags.append(true).unwrap();
    }
    tags.append(false).unwrap();
    let times = "0001-01-01 00:00:00|2019-01-24 18:30:00.000001|9999-12-31 23:59:59|1969-12-31 23:59:59.5|-";
    let nanos =
        "1970-01-01 00:00:00|2019-01-24 18:30:00.000001001|2019-01-24 00:00:00|1969-12-31 23:59:59.5|-";
    let exact = "-62135596800|1548354600.000001001|253402300799.999999999|-0.5|-";
    let nines = "9".repeat(37);
    batch([
        ("a", column(Int32, "1|2|7|10|-")),
        ("b", column(Int32, "0|2|2|0|-")),
        ("tiny", column(Int8, "-128|0|44|127|-")),
        ("port", column(Int32, "80|443|8080|999|-")),
        (
            "big",
            column(Int64, "9007199254740992|9007199254740993|9223372036854775807|-9223372036854775808|-"),
        ),
        ("price", column(Decimal128(10, 2), "1.10|2.50|-3.00|0|-")),
        ("wide", column(Decimal128(38, 0), &format!("{nines}9|{nines}8|0|-1|-"))),
        ("f", column(Float32, "0.1|-0.0|NaN|2.5|-")),
        ("d", column(Float64, "0.1|0.0|-NaN|-inf|-")),
        ("host", column(Utf8, "Host12.example|100%|a_b\\c|ÉCOLE\nx|-")),
        ("ip", column(Utf8, "10.1.2.3|192.168.0.255|2001:db8::1|nonsense|-")),
        ("code", column(Utf8, "007|7|2019-01-24|12|-")),
        ("ok", column(Boolean, "true|false|true|false|-")),
        ("event_dt", column(Date32, "0001-01-01|2019-01-24|9999-12-31|1969-12-31|-")),
        ("ts", column(Timestamp(TimeUnit::Microsecond, None), times)),
        ("ns", column(Timestamp(TimeUnit::Nanosecond, Some("UTC".into())), nanos)),
        ("exact", column(Decimal128(38, 9), exact)),
        ("address", Arc::new(StructArray::from(vec![city, zip]))),
        ("hops", Arc::new(hops)),
        ("tags", Arc::new(tags.finish())),
        ("user agent", column(Utf8, "x|y|x|y|-")),
        ("geo.lat", column(Int32, "1|2|3|4|-")),
    ])
}

fn plan(sql: &str) -> Result<Predicate> {
    SqlFilter::parse(sql)?.to_predicate(&sample().schema())
}

/// A letter for each row: `T`, `F`, or `-` for null.
fn letters(predicate: &Predicate, batch: &RecordBatch) -> Result<String> {
    let mask = predicate.evaluate(batch)?;
    Ok(mask.iter().map(|row| row.map_or('-', |row| if row { 'T' } else { 'F' })).collect())
}

/// The rows of `batch` that a filter keeps, as a digit for each.
fn kept(filter: &SqlFilter, batch: &RecordBatch) -> Result<String> {
    let letters = letters(&filter.to_predicate(&batch.schema())?, batch)?;
    Ok(letters.match_indices('T').map(|(row, _)| row.to_string()).collect())
}

/// Checks the rows of the sample that each filter keeps, both as it stands and inside a `CASE`,
/// where none of it is native.
#[track_caller]
fn assert_keeps(cases: &[(&str, &str)]) {
    let sample = sample();
    let mut wrong = Vec::new();
    for (sql, expected) in cases {
        for sql in [sql.to_string(), format!("CASE WHEN {sql} THEN 1 ELSE 0 END = 1")] {
            let found = SqlFilter::parse(&sql).and_then(|filter| kept(&filter, &sample));
            let found = found.unwrap_or_else(|error| error.to_string());
            if found != *expected {
                wrong.push(format!("{sql}: {found}, not {expected}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The error from parsing, planning or running a filter on the sample.
#[track_caller]
fn failure(sql: &str) -> Error {
    SqlFilter::parse(sql).and_then(|filter| kept(&filter, &sample())).expect_err(sql)
}
