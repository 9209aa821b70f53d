//! Files that are read and written again. writing.rs has other engines compare the two.

use std::sync::Arc;

use bytes::Bytes;
use orcsieve::{
    OrcFile, OrcWriter, Result, Rewrite, ScanOptions, TimestampUnit, WriterOptions,
    arrow::{
        array::{ArrayRef, AsArray, RecordBatch, StringArray},
        compute::{cast, concat},
        datatypes::{DataType, TimeUnit, TimestampMicrosecondType},
    },
};

use crate::{
    oracle::tests_folder,
    sample::{Sample, read},
    sweep::sweep_all,
};

/// Zones whose clocks change and others, no zone at all, and each kind of calendar.
pub const FIXTURES_WITH_TIMES: [&str; 13] = [
    "spark",
    "spark-times",
    "zone-pst",
    "zone-london",
    "zone-lord-howe",
    "zone-apia",
    "zone-gmt-0330",
    "hive-0-13-1",
    "hive-1-2-1",
    "fractions-orc-1-5-5",
    "calendars.hybrid",
    "calendars.proleptic",
    "calendars.cpp",
];

pub fn fixture(name: &str) -> OrcFile {
    OrcFile::open_path(tests_folder().join(format!("fixtures/{name}.orc"))).unwrap()
}

fn open(bytes: Vec<u8>) -> OrcFile {
    OrcFile::open(Arc::new(Bytes::from(bytes))).unwrap()
}

fn rewrite_with(files: &[OrcFile], options: ScanOptions) -> Result<Vec<u8>> {
    let rewrite = Rewrite::of(&files.iter().map(OrcFile::stored_times).collect::<Result<Vec<_>>>()?)?;
    let options = rewrite.scan_options(options);
    let schema = files[0].scan(&options)?.schema();
    let layout = rewrite.writer_options(WriterOptions::default().with_row_group_rows(50));
    let mut writer = OrcWriter::new(Vec::new(), schema, &layout)?;
    for file in files {
        for batch in file.scan(&options)? {
            writer.write(&batch?)?;
        }
    }
    writer.finish()
}

pub fn rewrite(files: &[OrcFile]) -> Result<Vec<u8>> {
    rewrite_with(files, ScanOptions::default())
}

/// The column `t` alone, in microseconds.
fn only_t() -> ScanOptions {
    ScanOptions::default().with_columns(["t"]).with_timestamp_unit(TimestampUnit::Microsecond)
}

/// A file of ours, in UTC, with this wall clock time.
fn in_utc(time: &str) -> OrcFile {
    let times =
        cast(&StringArray::from(vec![time]), &DataType::Timestamp(TimeUnit::Microsecond, None)).unwrap();
    let rows = RecordBatch::try_from_iter([("t", times)]).unwrap();
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &WriterOptions::default()).unwrap();
    writer.write(&rows).unwrap();
    open(writer.finish().unwrap())
}

fn times(files: &[OrcFile], options: &ScanOptions) -> ArrayRef {
    let parts: Vec<_> = files.iter().map(|file| read(file, options).unwrap().0).collect();
    concat(&parts.iter().map(|rows| rows["t"].as_ref()).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_rewritten_file_has_the_same_types_attributes_and_rows_under_every_filter() {
    for name in FIXTURES_WITH_TIMES {
        let mut sample = Sample::fixture(name);
        let rewritten = open(rewrite(&[fixture(name)]).unwrap());
        let [before, after] = [&sample.file, &rewritten].map(|file| file.describe().unwrap());
        assert_eq!(after.schema, before.schema);
        assert_eq!(after.stripes[0].writer_time_zone, before.stripes[0].writer_time_zone, "{name}");
        sample.file = rewritten;
        sweep_all([&sample], 7);
    }
}

#[test]
fn files_of_different_zones_keep_their_wall_clocks_and_the_repeated_hour() {
    let files = [in_utc("2024-07-01 12:00:00.5"), fixture("spark-times"), in_utc("1960-01-01 00:00:00.5")];
    let rewritten = [open(rewrite_with(&files, only_t()).unwrap())];
    for options in [only_t(), only_t().with_time_zone("America/Los_Angeles")] {
        assert_eq!(&times(&rewritten, &options), &times(&files, &options));
    }
}

#[test]
fn the_filter_of_a_rewrite_sees_wall_clocks_and_both_of_its_rows_stay_apart() {
    let spark = Sample::fixture("spark-times");
    let options = only_t().with_filter(spark.predicate("t = '2024-11-03 01:30:00'").unwrap());
    let rewritten = [open(rewrite_with(&[spark.file], options).unwrap())];
    let instants = times(&rewritten, &only_t().with_time_zone("America/Los_Angeles"));
    let micros = instants.as_primitive::<TimestampMicrosecondType>().values();
    assert_eq!(micros, &[1_730_622_600_000_000, 1_730_626_200_000_000]);
}

#[test]
fn what_a_rewrite_would_alter_is_refused_with_its_cause() {
    let with_spark = |time| vec![fixture("spark-times"), in_utc(time)];
    let cases = [
        (with_spark("2024-03-10 02:30:00"), "2024-03-10 02:30:00 would change it for some readers"),
        (with_spark("2024-03-10 02:30:00"), "clocks there skipped this time"),
        (with_spark("1850-01-01 00:00:00"), "before 1900"),
        (with_spark("1969-12-31 20:00:00.5"), "close to 1970"),
        (with_spark("1969-12-31 15:59:59.5"), "last second before 1970"),
        (vec![fixture("hive-0-13-1"), fixture("spark-times")], "names the time zone"),
        (vec![fixture("calendars.hybrid"), fixture("calendars.proleptic")], "another calendar"),
        (vec![fixture("trino.zlib")], "a second apart"),
    ];
    for (files, cause) in cases {
        let message = rewrite_with(&files, only_t()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let days = ScanOptions::default().with_columns(["day"]);
    let calendars = [fixture("calendars.hybrid"), fixture("calendars.cpp")];
    assert!(rewrite_with(&calendars, days).unwrap_err().to_string().contains("another calendar"));
    assert!(rewrite(&[fixture("null-keys")]).unwrap_err().to_string().contains("null key"));
}

/// London's file has more rows, and its zone cannot tell Los Angeles's two 01:30s apart.
#[test]
fn the_repeated_hour_of_a_second_zone_is_refused() {
    let message =
        rewrite_with(&[fixture("spark-times"), fixture("zone-london")], only_t()).unwrap_err().to_string();
    assert!(message.contains("2024-11-03 01:00:00") && message.contains("cannot tell apart"), "{message}");
}

#[test]
fn a_file_without_old_days_has_no_say_in_the_calendar() {
    let files = [in_utc("2024-07-01 12:00:00"), fixture("calendars.hybrid")];
    let rewritten = [open(rewrite_with(&files, only_t()).unwrap())];
    assert!(rewritten[0].describe().unwrap().hybrid_calendar);
    assert_eq!(&times(&rewritten, &only_t()), &times(&files, &only_t()));
}
