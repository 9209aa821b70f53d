//! Jobs that rewrite files of the table in their target.

use std::{
    fs,
    os::unix::fs::symlink,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use orcsieve::{
    Comparison, Predicate, Result, ScanOptions, SchemaMatch, Table, TableOptions, TimestampUnit,
    WriterOptions,
    arrow::{array::*, datatypes::*},
    parse_schema,
    write::{Input, Report, Target},
};

use crate::{
    batch,
    tables::{Fixture, append, assert_refused, ids, overwrite},
};

fn rewrite(fixture: &Fixture, path: &str, options: ScanOptions) -> Result<Report> {
    fixture.run_in("t", &overwrite(), &fixture.input(path, &options))
}

fn compact(fixture: &Fixture, path: &str) -> Result<Report> {
    rewrite(fixture, path, ScanOptions::default())
}

fn keeping(filter: Predicate) -> ScanOptions {
    ScanOptions::default().with_filter(filter)
}

fn equal(column: &str, value: i64) -> Predicate {
    Predicate::compare(column, Comparison::Equal, value)
}

#[test]
fn exactly_the_files_read_are_replaced_with_their_checksums_and_links() {
    let fixture =
        Fixture::with(&[("t/day=1/big", &[1]), ("t/day=1/small-1", &[2]), ("t/day=1/small-2", &[3])]);
    for name in [".big.crc", ".small-1.crc"] {
        fixture.put_bytes(&format!("t/day=1/{name}"), b"crc");
    }
    fixture.put_bytes("t/day=1/small-and-being-written", b"");
    symlink("day=1/small-1", fixture.path("t/first")).unwrap();
    let report = compact(&fixture, "t/day=1/small-*").unwrap();
    assert_eq!((report.replaced_files, report.removed_rows), (2, 0));
    assert_eq!(fixture.rows("t"), ["1,1", "2,1", "3,1"]);
    let names = fs::read_dir(fixture.path("t/day=1")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    assert_eq!(names, [".big.crc", "big", &report.files[0].path[6..], "small-and-being-written"]);
}

#[test]
fn a_file_that_changes_after_it_was_read_stops_the_job() {
    let fixture = Fixture::with(&[("t/a.orc", &[1]), ("t/b.orc", &[2]), ("newer.orc", &[3, 4])]);
    let (newer, first) = (fixture.path("newer.orc"), fixture.path("t/a.orc"));
    // By the second pass over `b.orc`, the job has read `a.orc` for the last time.
    let passes = AtomicUsize::new(0);
    let replace_first = Predicate::opaque("replace a.orc", ["id"], move |columns, rows| {
        let is_second_file = columns[0].as_primitive::<Int64Type>().value(0) == 2;
        if is_second_file && passes.fetch_add(1, Ordering::Relaxed) == 1 {
            fs::rename(&newer, &first).unwrap();
        }
        Ok(BooleanArray::from(vec![true; rows]))
    });
    let input = fixture.input("t", &keeping(replace_first));
    assert_refused(fixture.run_in("t", &overwrite().with_threads(1), &input), "a.orc: this file changed");
    assert_eq!(fixture.rows("t"), ["2", "3", "4"]);
    assert_refused(fixture.run_in("t", &overwrite(), &input), "a.orc: this file changed");
}

#[test]
fn a_filter_chooses_partitions_by_their_values_and_rows_within_them() {
    let cases = [
        (equal("day", 1), 2, vec!["1,1", "1,2", "1,3", "2,1"]),
        (Predicate::and([equal("day", 2), equal("id", 2)]), 1, vec!["1,1", "1,3", "2,1"]),
        (equal("id", 2), 4, vec!["2,1"]),
        (Predicate::or([equal("day", 2), equal("id", 2)]), 4, vec!["1,2", "2,1"]),
        (!Predicate::and([equal("day", 1), equal("id", 1)]), 4, vec!["1,2", "1,3", "2,1"]),
        (equal("day", 9), 0, vec!["1,1", "1,2", "1,3", "2,1"]),
        (equal("id", 9), 4, vec![]),
    ];
    for (filter, replaced_files, rows) in cases {
        let fixture = Fixture::with(&[
            ("t/day=1/a", &[1]),
            ("t/day=1/b", &[2]),
            ("t/day=2/a", &[1]),
            ("t/day=3/a", &[1]),
        ]);
        let report = rewrite(&fixture, "t", keeping(filter.clone())).unwrap();
        assert_eq!(fixture.rows("t"), rows, "{filter}");
        assert_eq!(report.imbalance(), 1.0);
        assert_eq!((report.replaced_files, report.removed_rows), (replaced_files, 4 - rows.len() as u64));
        assert_eq!(fixture.input("t", &ScanOptions::default()).schema().fields().len(), 2);
    }
}

#[test]
fn a_rewrite_that_would_lose_or_alter_anything_is_refused() {
    let fixture = Fixture::with(&[("out/day=2/a", &[2])]);
    let place: ArrayRef = Arc::new(StructArray::from(batch([("x", ids(&[1])), ("y", ids(&[2]))])));
    let times: ArrayRef = Arc::new(TimestampSecondArray::from(vec![0]));
    let rows = batch([("id", ids(&[1])), ("place", place), ("at", times)]);
    fixture.put("t/day=01/a", &rows, &WriterOptions::default());
    let before = fixture.rows("t");
    let schema = |text| ScanOptions::default().with_schema(parse_schema(text).unwrap(), SchemaMatch::ByName);
    let cases = [
        (ScanOptions::default().with_limit(1), "a limit or a split"),
        (ScanOptions::default().with_split(0..10), "a limit or a split"),
        (ScanOptions::default().with_timestamp_unit(TimestampUnit::Exact), "column `at`"),
        (schema("id bigint, at timestamp"), "column `place`"),
        (schema("id bigint, place struct<x:bigint>, at timestamp"), "column `place.y`"),
        (schema("id bigint, place struct<x:bigint,y:bigint>, at timestamp, day int"), "move to day=1/"),
    ];
    for (options, cause) in cases {
        assert_refused(rewrite(&fixture, "t", options), cause);
    }
    assert_refused(compact(&fixture, "."), "takes in the output folder");
    assert_eq!(fixture.rows("t"), before);

    symlink("../out", fixture.path("t/more")).unwrap();
    assert_refused(compact(&fixture, "t"), "a link leads out of the table");
    fs::remove_file(fixture.path("t/more")).unwrap();
    fs::rename(fixture.path("out"), fixture.path("t/other")).unwrap();
    assert_refused(compact(&fixture, "t"), "may be a table of its own");
    assert_refused(
        compact(&Fixture::with(&[("t/city=/a", &[1]), ("t/city=x/a", &[2])]), "t"),
        "value of `city`",
    );
}

#[test]
fn a_partition_column_that_the_files_store_stays_where_it_is() {
    let fixture = Fixture::with(&[]);
    let day: ArrayRef = Arc::new(Int32Array::from(vec![1]));
    fixture.put("t/day=1/a", &batch([("day", day), ("id", ids(&[7]))]), &WriterOptions::default());
    let report = compact(&fixture, "t").unwrap();
    assert_eq!(fixture.schema_of(&report), "struct<day:int,id:bigint>");
    assert_eq!(fixture.rows("t"), ["7,1"]);
}

/// The fixture is Spark's, from Los Angeles, and has both 01:30s of an autumn night in `t`.
#[test]
fn times_keep_their_zone_in_a_rewrite_and_their_wall_clock_in_another_type() {
    let fixture = Fixture::with(&[]);
    let spark =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/spark-times.orc")).unwrap();
    fixture.put_bytes("spark.orc", &spark);
    fixture.put_bytes("t/spark.orc", &spark);
    let in_los_angeles = ScanOptions::default().with_time_zone("America/Los_Angeles");
    let times = |path: &str, options: &ScanOptions| {
        let table = Table::open(
            fixture.path(path).to_str(),
            &TableOptions::default().with_scan_options(options.clone()),
        );
        let batches = table.unwrap().scan(options).unwrap().map(Result::unwrap);
        Vec::from_iter(
            batches.flat_map(|batch| batch["t"].to_data().buffer::<i64>(0)[..batch.num_rows()].to_vec()),
        )
    };
    assert_refused(rewrite(&fixture, "t", in_los_angeles.clone()), "change its times");
    compact(&fixture, "t").unwrap();
    for options in [in_los_angeles, ScanOptions::default()] {
        assert_eq!(times("t", &options), times("spark.orc", &options));
    }

    let input = fixture.input("spark.orc", &keeping(!Predicate::is_null("t")));
    let stop = |_: &Report| std::panic::resume_unwind(Box::new(()));
    let stopped = || append().run_and_tell(&input, Target::open(fixture.path("t"))?, stop);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(stopped)).is_err());
    assert!(fixture.run_in("t", &append(), &input).unwrap().resumed);

    let as_text = RecordBatch::new_empty(parse_schema("t string").unwrap());
    fixture.put("text/a.orc", &as_text, &WriterOptions::default());
    fixture.run_in("text", &append(), &input).unwrap();
    assert_eq!(fixture.rows("text").iter().filter(|row| row.starts_with("2024-11-03T01:30:00")).count(), 2);
}
