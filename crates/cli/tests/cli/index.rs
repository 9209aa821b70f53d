//! `orcsieve index`, and what a scan does with its work.

use std::{fs, path::PathBuf, sync::Arc};

use orcsieve::{
    Compression, OrcWriter, WriterOptions,
    arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray},
};
use serde_json::json;

use crate::support::{Run, Scratch};

pub const DAYS: i64 = 6;
const ROWS: i64 = 300;

/// A file whose callers end in the digit `day`, and whose addresses have it as their third number. So the days'
/// statistics overlap, and their files have one size.
pub fn calls(day: i64) -> Vec<u8> {
    let callers = Int64Array::from_iter_values((0..ROWS).map(|row| 9_000_000 + 10 * row + day));
    let ips = StringArray::from_iter_values((0..ROWS).map(|row| format!("10.{}.{day}.{}", row % 3, row / 3)));
    let costs = Float64Array::from(vec![0.5; callers.len()]);
    let columns: [(_, ArrayRef); 3] =
        [("caller", Arc::new(callers)), ("from ip", Arc::new(ips)), ("cost", Arc::new(costs))];
    let (rows, mut file) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let options = WriterOptions::default().with_compression(Compression::None);
    let mut writer = OrcWriter::new(&mut file, rows.schema(), &options).unwrap();
    writer.write(&rows).unwrap();
    writer.finish().unwrap();
    file
}

/// Holds the table `t`.
fn with_calls() -> Scratch {
    let scratch = Scratch::with(&[]);
    (0..DAYS).for_each(|day| scratch.write(&format!("t/day={day}/f"), calls(day)));
    scratch
}

/// The summary of a run that succeeds, and prints nothing else.
#[track_caller]
pub fn summary(run: &Run) -> String {
    assert_eq!(run.stdout(), "");
    run.stderr()
}

#[track_caller]
fn index(scratch: &Scratch, flags: &[&str]) -> String {
    summary(&scratch.run(&[&["index", "t"], flags].concat()))
}

fn indexed_columns(scratch: &Scratch) -> Vec<String> {
    let status = scratch.run(&["index", "t", "--status", "--json"]).json();
    status["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| column["name"].as_str().unwrap().into())
        .collect()
}

fn segments(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.path("t/_orcsieve")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The rows found and the files left unopened, after a check against the scan without the index.
#[track_caller]
fn look_up(scratch: &Scratch, filter: &str) -> (u64, u64) {
    let rows = scratch.csv(&["t", "--where", filter, "--stats", "with"]);
    assert_eq!(rows, scratch.csv(&["t", "--where", filter, "--stats", "without", "--no-index"]), "{filter}");
    assert_eq!(scratch.figure("without", "index_bytes_read"), 0);
    (scratch.figure("with", "rows_out"), scratch.figure("with", "files_pruned_by_index"))
}

#[test]
fn keys_lists_and_address_ranges_open_only_the_files_that_hold_them() {
    let scratch = with_calls();
    index(&scratch, &["--columns", "CALLER, `from ip`", "--memory", "16MiB", "--threads", "2"]);
    scratch.write("callers", "9000011\n9000023\n9000029\n");
    scratch.write("ips", "10.1.4.7\n10.01.4.8\n");
    scratch
        .write("ranges", (20..40).map(|n| format!("10.1.{n}.0/24\n")).collect::<String>() + "10.2.5.8/30\n");
    let cases = [
        ("caller = 9000011", 1, 5),
        ("caller IN (9000019, 9000029)", 0, 6),
        ("VALUE_EXIST_IN_FILE(caller, 'callers')", 2, 4),
        ("VALUE_EXIST_IN_FILE(`from ip`, 'ips')", 1, 5),
        ("`from ip` LIKE '10.1.2.9%'", 11, 5),
        ("IP_IN_CIDR(`from ip`, '10.1.2.0/28')", 16, 5),
        ("IP_IN_CIDR_FILE(`from ip`, 'ranges')", 4, 5),
        ("caller = 9000011 OR IP_IN_CIDR(`from ip`, '10.1.2.3')", 2, 4),
        ("IP_IN_CIDR(`from ip`, '10.1.2.3') AND abs(cost) > 0 OR caller = 9000011", 2, 4),
        ("NOT IP_IN_CIDR(`from ip`, '10.0.0.0/15')", 600, 0),
    ];
    for (filter, rows, unopened) in cases {
        assert_eq!(look_up(&scratch, filter), (rows, unopened), "{filter}");
    }
}

#[test]
fn a_scan_says_what_the_index_did() {
    let scratch = with_calls();
    let scan = |flags: &[&str]| scratch.run(&[&["scan", "t", "--where"], flags].concat());
    assert!(!scan(&["caller = 9000011"]).stderr().contains("index"));
    index(&scratch, &["--columns", "caller"]);
    let said = scan(&["caller = 9000011"]).stderr();
    assert!(said.starts_with("1 of 1,800 rows") && said.ends_with("answered for 6 of 6 files\n"), "{said}");
    assert!(said.contains("skipped by the index: 5 of 6 files, 5 row groups\n"), "{said}");
    let plan = scan(&["caller = 9000011", "--explain"]).stdout();
    assert!(plan.starts_with("1 file to scan") && plan.contains("in 1 of 6 files"), "{plan}");
    assert!(scan(&["cost < 0"]).stderr().contains("answered for 0 of 6 files; --explain says why"));
    assert!(!scan(&["caller = 9000011", "--no-index"]).stderr().contains("index"));
    // The index knows the columns of the pruned files.
    assert!(!scan(&["day = 1"]).stderr().contains("--schema"));
    assert!(scan(&["day = 1", "--no-index"]).stderr().contains("--schema"));
}

#[test]
fn a_second_run_reads_only_what_has_changed() {
    let scratch = with_calls();
    assert!(index(&scratch, &["--columns", "caller"]).starts_with("indexed 1,800 values"));
    assert!(index(&scratch, &[]).starts_with("indexed nothing new"));
    scratch.write("t/day=0/f", calls(7));
    scratch.write("t/day=8/f", calls(8));
    fs::remove_dir_all(scratch.path("t/day=1")).unwrap();
    assert_eq!(look_up(&scratch, "caller IN (9000010, 9000011, 9000017, 9000018)"), (2, 4));

    let size_bytes = |path: &PathBuf| path.metadata().unwrap().len();
    let column = json!({"name": "caller", "files_covered": 4, "rows_covered": 1200, "files_outdated": 2,
        "segments": 1, "size_bytes": size_bytes(&segments(&scratch)[0]), "faults": []});
    let table_bytes: usize = [2, 3, 4, 5, 7, 8].map(|day| calls(day).len()).iter().sum();
    let status = scratch.run(&["index", "t", "--status", "--json"]).json();
    assert_eq!(status, json!({"files": 6, "size_bytes": table_bytes, "columns": [column]}));
    assert!(scratch.run(&["index", "t", "--status"]).stdout().contains("4 of 6"));

    let said = index(&scratch, &[]);
    assert!(said.starts_with("indexed 600 values") && said.contains("caller: covers 6 of 6 files"), "{said}");
    assert_eq!(look_up(&scratch, "caller = 9000017"), (1, 5));
}

#[test]
fn damage_gives_one_warning_until_it_is_repaired() {
    let scratch = with_calls();
    index(&scratch, &["--columns", "caller,from ip"]);
    for path in segments(&scratch) {
        let mut bytes = fs::read(&path).unwrap();
        bytes[5] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    let filter = "caller = 9000011 OR `from ip` = '10.0.0.0'";
    let warnings = || scratch.run(&["scan", "t", "--where", filter]).stderr().matches("warning: ").count();
    assert_eq!((look_up(&scratch, filter), warnings()), ((2, 0), 1));
    assert!(index(&scratch, &["--verify"]).contains("replaced 2 damaged segments:\n  t/_orcsieve/"));
    assert_eq!((look_up(&scratch, filter), warnings()), ((2, 4), 0));
}

#[test]
fn files_that_cannot_be_read_are_named_briefly() {
    let scratch = with_calls();
    (0..5).for_each(|n| scratch.write(&format!("t/day=0/bad{n}"), "this is no ORC file"));
    let said = index(&scratch, &["--columns", "caller,from ip"]);
    assert!(said.contains("skipped 5 files, which every scan reads:\n  t/day=0/bad0: "), "{said}");
    assert!(said.contains("covers 6 of 11 files") && said.ends_with("  and 2 more\n"), "{said}");
}

#[test]
fn a_column_or_all_can_be_dropped() {
    let scratch = with_calls();
    index(&scratch, &["--columns", "caller"]);
    index(&scratch, &["--columns", "\"from ip\""]);
    assert_eq!(indexed_columns(&scratch), ["caller", "from ip"]);
    scratch.run(&["index", "t", "--drop", "--columns", "caller,cost"]).fails(2, "`cost` is not indexed");
    index(&scratch, &["--drop", "--columns", " `Caller`"]);
    assert_eq!(indexed_columns(&scratch), ["from ip"]);
    assert_eq!(index(&scratch, &["--drop"]), "dropped the index\n");
    assert!(!scratch.path("t/_orcsieve").exists() && indexed_columns(&scratch).is_empty());
    assert_eq!(index(&scratch, &["--drop"]), "there is no index to drop\n");
}

#[test]
fn a_wrong_call_leaves_nothing_behind() {
    let scratch = with_calls();
    std::fs::create_dir(scratch.path("empty")).unwrap();
    let cases: [(&[&str], _, _); 12] = [
        (&["empty", "--columns", "caller"], 2, "no files"),
        (&["t"], 2, "name the columns"),
        (&["t", "--columns", "caller,calee"], 2, "calee"),
        (&["t", "--columns", "caller,"], 2, "empty"),
        (&["t", "--columns", "day"], 2, "partition column"),
        (&["t", "--columns", "cost"], 1, "can be indexed"),
        (&["t", "--columns", "caller", "--memory", "1MB"], 2, "16 MiB"),
        (&["t", "--status", "--drop"], 2, "--drop"),
        (&["t", "--json"], 2, "--status"),
        (&["t/day=0/f", "--columns", "caller"], 2, "this is a file"),
        (&["u", "--columns", "caller"], 1, "no such file"),
        (&["u", "--drop"], 1, "no such file"),
    ];
    for (arguments, code, cause) in cases {
        scratch.run(&[&["index"], arguments].concat()).fails(code, cause);
    }
    assert!(!scratch.path("t/_orcsieve").exists() && !scratch.path("u").exists());
}
