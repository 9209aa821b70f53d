//! Stripes that hold more than the cap: long strings, large dictionaries, many rows and many columns.

use std::sync::Arc;

use orcsieve::{
    Comparison, ErrorKind, OrcFile, Predicate, ScanOptions, WriterOptions,
    arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray},
    storage::IoPolicy,
};

use crate::{alone, ids, scan, write};

/// A task's share in a Spark executor of four cores with the default overhead.
const SPARK_BYTES: usize = 48 << 20;

/// Has the columns `id` and `s`.
fn file_of_strings(rows: i64, text: impl Fn(i64) -> String) -> OrcFile {
    let batch = |start: i64| {
        let ids = start..rows.min(start + 1000);
        RecordBatch::try_from_iter([
            ("id", Arc::new(Int64Array::from_iter_values(ids.clone())) as ArrayRef),
            ("s", Arc::new(StringArray::from_iter_values(ids.map(&text)))),
        ])
        .unwrap()
    };
    write((0..rows).step_by(1000).map(batch), WriterOptions::default())
}

fn check_strings(text: impl Fn(i64) -> String) -> impl Fn(&RecordBatch) {
    move |batch| {
        let mut rows = ids(batch).iter().zip(batch["s"].as_string::<i32>());
        assert!(rows.all(|(&id, found)| found == Some(&text(id))));
    }
}

type IsWanted<'a> = &'a dyn Fn(&i64) -> bool;

/// The strings as a result, a filter's column and a mask's, each of which is over Spark's cap.
fn read_as_spark_does(rows: i64, text: fn(i64) -> String) {
    let _alone = alone();
    let file = file_of_strings(rows, text);
    let all = ScanOptions::default().with_memory_bytes(SPARK_BYTES).with_io_policy(IoPolicy::remote());
    let queries: [(_, IsWanted); 3] = [
        (all.clone(), &|_| true),
        (all.clone().with_filter(!Predicate::like("s", "7%")), &|&id| !text(id).starts_with('7')),
        (all.with_mask_columns(["id", "s"]), &|id| id % 3 > 0),
    ];
    for (options, is_wanted) in queries {
        let (found, peak_bytes) = scan(&file, &options, check_strings(text)).unwrap();
        assert!(found.into_iter().eq((0..rows).filter(is_wanted)));
        assert!(peak_bytes < SPARK_BYTES, "{peak_bytes} bytes, {options:?}");
    }
}

#[test]
fn strings_of_6_kb_fit_a_spark_task() {
    read_as_spark_does(10_000, |id| format!("{id:<8}").repeat(750));
}

#[test]
fn a_dictionary_of_54_mb_fits_a_spark_task() {
    read_as_spark_does(12_000, |id| format!("{:<8}", id * 3 / 4 * 7919 % 9000).repeat(750));
}

#[test]
fn long_strings_after_short_ones_come_in_small_batches_without_a_cap() {
    let _alone = alone();
    let text = |id| if id < 60_000 { "ok".to_owned() } else { "e".repeat(50_000) };
    let check = |batch: &RecordBatch| {
        assert!(batch.get_array_memory_size() < 40 << 20);
        check_strings(text)(batch);
    };
    let (found, _) = scan(&file_of_strings(62_000, text), &ScanOptions::default(), check).unwrap();
    assert!(found.into_iter().eq(0..62_000));
}

#[test]
fn only_a_row_over_the_cap_is_refused() {
    let _alone = alone();
    let text = |id| "x".repeat(if id == 70 { 5_000_000 } else { 1 });
    let file = file_of_strings(100, text);
    let read =
        |options: ScanOptions| scan(&file, &options, check_strings(text)).map(|(found, _)| found.len());
    assert_eq!(read(ScanOptions::default().with_memory_bytes(5_100_000)).unwrap(), 100);

    let tight = ScanOptions::default().with_memory_bytes(4_000_000);
    let error = read(tight.clone()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert!(error.to_string().contains("row 70 takes 5000012 bytes"), "{error}");
    assert_eq!(read(tight.with_filter(Predicate::compare("id", Comparison::NotEqual, 70))).unwrap(), 99);
}

/// Has `id`, and `columns` more that each hold `id * 37 % 100`.
fn file_of_numbers(rows: i64, columns: usize) -> OrcFile {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows));
    let rests: ArrayRef = Arc::new(Int64Array::from_iter_values((0..rows).map(|id| id * 37 % 100)));
    let others = (0..columns).map(|at| (format!("c{at}"), rests.clone()));
    let batch = RecordBatch::try_from_iter([("id".to_owned(), ids)].into_iter().chain(others)).unwrap();
    write([batch], WriterOptions::default().with_chunk_bytes(4 << 10))
}

fn check_numbers(batch: &RecordBatch) {
    let expected = Int64Array::from_iter_values(ids(batch).iter().map(|id| id * 37 % 100));
    assert!(batch.columns()[1..].iter().all(|column| column.as_ref() == &expected));
}

#[test]
fn the_matches_of_a_stripe_need_not_fit() {
    let _alone = alone();
    let options = ScanOptions::default().with_filter(Predicate::compare("c0", Comparison::Greater, 10));
    let file = file_of_numbers(400_000, 1);
    let (found, peak_bytes) = scan(&file, &options.with_memory_bytes(1 << 20), check_numbers).unwrap();
    assert!(found.into_iter().eq((0..400_000).filter(|id| id * 37 % 100 > 10)));
    assert!(peak_bytes < 3 << 19, "{peak_bytes} bytes");
}

#[test]
fn the_compression_blocks_of_all_columns_need_not_fit() {
    let _alone = alone();
    let file = file_of_numbers(5000, 100);
    for policy in [IoPolicy::local(), IoPolicy::remote()] {
        let options = ScanOptions::default().with_memory_bytes(1 << 20).with_io_policy(policy);
        let (found, peak_bytes) = scan(&file, &options, check_numbers).unwrap();
        assert!(found.into_iter().eq(0..5000));
        assert!(peak_bytes < 2 << 20, "{peak_bytes} bytes");
    }
}
