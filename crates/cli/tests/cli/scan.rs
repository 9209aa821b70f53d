//! `orcsieve scan` on one file: flags, formats, figures and failures.

use std::{fs, os::unix::fs::symlink};

use orcsieve::arrow::{array::AsArray, datatypes::Int64Type, ipc::reader::StreamReader};

use crate::support::Scratch;

pub const NEEDLE: &str = "ip LIKE '97.134.%'";

fn print(fixture: &str, flags: &[&str]) -> String {
    Scratch::with(&[("f", fixture)]).run(&[&["scan", "f"], flags].concat()).stdout()
}

#[test]
fn a_needle_query_prints_its_rows_and_reads_a_fraction_of_the_file() {
    let scratch = Scratch::with_flows();
    let run = scratch.run(&["scan", "flows.orc", "--where", NEEDLE, "--select", "record_id, IP,`charge`"]);
    let expected = "\
record_id | ip            | charge
----------+---------------+-------
     6200 | 97.134.18.247 | 135.12
     6203 | 97.134.90.158 | 339.71
    15400 | 97.134.101.87 | 563.93
";
    assert_eq!(run.stdout(), expected);
    assert!(run.stderr().starts_with("3 of 20,000 rows in "), "{}", run.stderr());
    assert!(run.stderr().contains("skipped by filter columns: 18 of 20 row groups"), "{}", run.stderr());

    let run = scratch.run(&["scan", "flows.orc", "--where", NEEDLE, "--format", "none", "--stats", "s"]);
    assert_eq!(run.stdout(), "");
    let size = fs::metadata(scratch.path("flows.orc")).unwrap().len();
    assert_eq!((scratch.figure("s", "rows_out"), scratch.figure("s", "bytes_total")), (3, size));
    assert!(scratch.figure("s", "bytes_read") < size * 2 / 5, "{}", scratch.read("s"));
}

#[test]
fn coalescing_trades_bytes_for_requests_and_keeps_the_rows() {
    let scratch = Scratch::with_flows();
    let cost = |flags: &[&str]| {
        let rows = scratch.csv(&[&["flows.orc", "--where", NEEDLE, "--stats", "s"], flags].concat());
        (rows, scratch.figure("s", "bytes_read"), scratch.figure("s", "requests"))
    };
    let (local, tight) = (cost(&[]), cost(&["--io", "remote", "--max-waste", "0"]));
    let loose = cost(&["--max-waste", "inf", "--max-gap", "1G"]);
    assert!(local.0 == tight.0 && tight.0 == loose.0);
    assert!(local.1 < tight.1 && tight.1 < loose.1, "{} {} {}", local.1, tight.1, loose.1);
    assert!(loose.2 < tight.2, "{} {}", loose.2, tight.2);
}

#[test]
fn rows_come_in_file_order_whatever_the_threads_and_a_limit_cuts_them() {
    let scratch = Scratch::with_flows();
    let all = scratch.csv(&["flows.orc", "--threads", "3"]);
    assert_eq!(all, scratch.csv(&["flows.orc", "--threads", "1"]));
    let ids = all.lines().skip(1).map(|line| line.split(',').next().unwrap().parse::<u32>().unwrap());
    assert!(ids.eq(0..20_000));
    assert_eq!(scratch.csv(&["flows.orc", "--select", "record_id", "--limit", "2"]), "record_id\n0\n1\n");
    assert_eq!(scratch.csv(&["flows.orc", "--select", "record_id", "--limit", "0"]), "record_id\n");
    assert_eq!(scratch.csv(&["flows.orc", "--select", "ip", "--where", "-1 = port"]), "ip\n");
}

#[test]
fn jsonl_loses_nothing() {
    let expected = [
        r#"{"flag":true,"big":-9223372036854775808,"single":0.1,"double":"NaN","#,
        r#""amount":-999999999999999999999999999999999999.99,"bytes":"00ff","day":"0001-01-01","#,
        r#""time":"0001-01-01T00:00:00","instant":"2019-01-24T00:00:00Z","#,
        r#""nanos":"2019-01-24T00:00:00.123456789"}"#,
        "\n",
        r#"{"flag":false,"big":9223372036854775807,"single":"-Infinity","double":-0.0,"amount":0.50,"#,
        r#""bytes":"","day":"9999-12-31","time":"9999-12-31T23:59:59.999999","instant":null,"#,
        r#""nanos":"1970-01-01T00:00:00"}"#,
        "\n",
        r#"{"flag":null,"big":null,"single":null,"double":null,"amount":null,"bytes":null,"day":null,"#,
        r#""time":null,"instant":null,"nanos":null}"#,
        "\n",
    ];
    assert_eq!(print("primitives", &["--format", "jsonl"]), expected.concat());

    let expected = [
        r#"{"list":[1.5,null,"NaN"],"map":[{"key":1,"value":"a"},{"key":2,"value":null}],"#,
        r#""point":{"x":1,"label":"p"},"either":{"tag":0,"value":7}}"#,
        "\n",
        r#"{"list":[],"map":[],"point":{"x":null,"label":null},"either":{"tag":1,"value":"s"}}"#,
        "\n",
        r#"{"list":null,"map":null,"point":null,"either":null}"#,
        "\n",
    ];
    assert_eq!(print("nested", &["--format", "jsonl"]), expected.concat());

    let parse = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["text"].clone();
    let lines = print("text", &["--format", "jsonl"]);
    let expected = serde_json::json!(["a,\"b\"", "two\nlines", "", null, "日本\x1b[0m", "=1+1"]);
    assert_eq!(lines.lines().map(parse).collect::<serde_json::Value>(), expected);
}

#[test]
fn csv_tells_null_from_empty_and_holds_nested_values_as_json() {
    let expected = "n,text\n1,\"a,\"\"b\"\"\"\n2,\"two\nlines\"\n3,\"\"\n4,\n5,日本\x1b[0m\n-6,=1+1\n";
    assert_eq!(print("text", &["--format", "csv"]), expected);
    assert_eq!(print("text", &["--format", "csv", "--escape-formulas"]), expected.replace("=1", "'=1"));
    let expected = "list\n\"[1.5,null,\"\"NaN\"\"]\"\n[]\n\"\"\n";
    assert_eq!(print("nested", &["--format", "csv", "--select", "list"]), expected);
    let expected = "single,double,bytes\n0.1,NaN,00ff\n-Infinity,-0.0,\"\"\n,,\n";
    assert_eq!(print("primitives", &["--format", "csv", "--select", "single,double,bytes"]), expected);
}

#[test]
fn csv_is_guarded_against_formulas_in_a_file_and_exact_in_a_pipe() {
    let exact = "@name,n\n=1+1,-1\n\" +A1\",-2\n\"-2+3,4\",-3\n'=1,-4\n+4412,-5\n-1.5e3,-6\n'a,-7\n";
    let guarded = "'@name,n\n'=1+1,-1\n' +A1,-2\n\"'-2+3,4\",-3\n''=1,-4\n+4412,-5\n-1.5e3,-6\n'a,-7\n";
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", exact);
    scratch.shell("$orcsieve write in.csv --output t --tasks 1 --unescape-formulas=false").stdout();
    let cases = [
        ("--output out.csv", guarded),
        ("--format csv > out.csv", guarded),
        ("--format csv --escape-formulas | cat > out.csv", guarded),
        ("--format csv | cat > out.csv", exact),
        ("--output out.csv --escape-formulas=false", exact),
    ];
    for (flags, expected) in cases {
        let run = scratch.shell(&format!("$orcsieve scan t {flags}"));
        assert_eq!(scratch.read("out.csv"), expected, "{flags}");
        assert_eq!(run.stderr().contains("put ' before 5 cells"), expected == guarded, "{flags}");
    }

    scratch.write("guarded.csv", guarded);
    let write_back = "$orcsieve write guarded.csv --output back --tasks 1";
    scratch.shell(write_back).fails(1, "line 1: the ' in `'@name` may be the guard");
    scratch.shell(&format!("{write_back} --unescape-formulas")).stdout();
    assert_eq!(scratch.csv(&["back"]), exact);
}

#[test]
fn the_table_format_aligns_wide_characters_and_escapes_control_characters() {
    let expected = r#"text          |  n
--------------+---
a,"b"         |  1
two\nlines    |  2
              |  3
NULL          |  4
日本\u{1b}[0m |  5
=1+1          | -6
"#;
    assert_eq!(print("text", &["--select", "text,n"]), expected);
    assert_eq!(print("nested", &[]).lines().count(), 5);
}

#[test]
fn arrow_is_an_ipc_stream_that_has_a_schema_even_without_rows() {
    let scratch = Scratch::with_flows();
    let read = |filter| {
        let run = scratch.run(&["scan", "flows.orc", "--where", filter, "--format", "arrow"]);
        let stream = StreamReader::try_new(&run.0.stdout[..], None).unwrap();
        assert_eq!(stream.schema().fields().len(), 14);
        let ids = stream.map(|batch| batch.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec());
        ids.flatten().collect::<Vec<_>>()
    };
    assert_eq!(read("port = 9668"), [2400, 11_600]);
    assert_eq!(read("port = 1"), [0; 0]);

    let run = Scratch::with(&[("f", "nested")]).run(&["scan", "f", "--format", "arrow"]);
    let batch = StreamReader::try_new(&run.0.stdout[..], None).unwrap().next().unwrap().unwrap();
    assert_eq!((batch.num_rows(), batch.num_columns()), (3, 4));
}

#[test]
fn the_timestamp_unit_can_be_chosen() {
    let flags = ["--select", "nanos", "--limit", "1", "--format", "csv", "--timestamp-unit"];
    assert_eq!(print("primitives", &[&flags[..], &["exact"]].concat()), "nanos\n1548288000.123456789\n");
    assert_eq!(print("primitives", &[&flags[..], &["ms"]].concat()), "nanos\n2019-01-24T00:00:00.123\n");
}

#[test]
fn explain_names_each_conjunct_and_prints_no_rows() {
    let filter = format!("{NEEDLE} AND length(host) + port > 0");
    let plan = Scratch::with_flows().run(&["scan", "flows.orc", "--where", &filter, "--explain"]).stdout();
    assert!(plan.find(NEEDLE).unwrap() < plan.find("length(").unwrap(), "{plan}");
    assert!(!plan.contains("97.134.18.247"), "{plan}");
}

#[test]
fn wrong_calls_exit_with_2_and_other_failures_with_1() {
    let scratch = Scratch::with_flows();
    scratch.write("notes.txt", "just some text, and not a table");
    scratch.write("cut.orc", &fs::read(scratch.path("flows.orc")).unwrap()[..5000]);
    let flows = |flags: &[&str]| scratch.run(&[&["scan", "flows.orc"], flags].concat());
    flows(&["--select", "hots"]).fails(2, "did you mean `host`");
    flows(&["--where", "prot = 1"]).fails(2, "did you mean `port`");
    flows(&["--where", "port = = 1"]).fails(2, "=");
    flows(&["--threads", "0"]).fails(2, "--threads");
    flows(&["--format", "xml"]).fails(2, "jsonl");
    flows(&["--output", "rows.csv.gz"]).fails(2, "does not write .gz files");
    flows(&["--wher", "true"]).fails(2, "--where");
    flows(&["--max-waste", "nan"]).fails(2, "--max-waste");
    flows(&["--timestamp-unit", "days"]).fails(2, "days");
    flows(&["--schema", "a integre"]).fails(2, "--schema");
    scratch.run(&["scan"]).fails(2, "PATH");
    scratch.run(&["scan", "hdfs://cluster/flows"]).fails(2, "`hdfs://` is not supported");
    scratch.run(&["scan", "missing.orc"]).fails(1, "missing.orc: no such file");
    scratch.run(&["scan", "notes.txt"]).fails(1, "notes.txt: not an ORC file");
    scratch.run(&["scan", "cut.orc"]).fails(1, "cut.orc");
    scratch.shell("$orcsieve scan <(true)").fails(2, "not a regular file");
    flows(&["--output", "/dev/full"]).fails(1, "/dev/full: No space left");
}

#[test]
fn a_closed_pipe_ends_the_scan_quietly() {
    let scratch = Scratch::with_flows();
    for format in ["table", "csv", "jsonl", "arrow", "parquet", "orc"] {
        let run = scratch.shell(&format!("$orcsieve scan flows.orc --format {format} | head -c 9 | wc -c"));
        assert_eq!((run.stdout().trim(), run.stderr().as_str()), ("9", ""), "{format}");
    }
}

#[test]
fn output_never_replaces_an_input() {
    let scratch = Scratch::with(&[("t/k=1/a", "people"), ("t/k=2/a", "people")]);
    scratch.write("ids.txt", "1\n");
    symlink("t/k=1/a", scratch.path("link")).unwrap();
    let filter = "k = 1 AND VALUE_EXIST_IN_FILE(id, 'ids.txt')";
    for flag in ["--output", "--stats"] {
        for target in ["./t/k=1/a", "link", "t/k=2/a", "ids.txt"] {
            scratch.run(&["scan", "t", "--where", filter, flag, target]).fails(2, "refusing to overwrite");
        }
    }
    scratch.run(&["scan", "t", "--output", "o", "--stats", "./o"]).fails(2, "the same file");
    assert_eq!(scratch.csv(&["t", "--where", filter]), "id,name,k\n1,ann,1\n");
}

#[test]
fn output_appears_whole_or_not_at_all() {
    let scratch = Scratch::with_flows();
    scratch.write("out/rows.csv", "old");
    let scan = |filter| {
        scratch.run(&["scan", "flows.orc", "--select", "port", "--where", filter, "--output", "out/rows.csv"])
    };
    assert!(!scan("1 / (record_id - 19999) < 1").0.status.success());
    assert_eq!(scratch.read("out/rows.csv"), "old");
    assert_eq!(scan("port = 9668").stdout(), "");
    assert_eq!(scratch.read("out/rows.csv"), "port\n9668\n9668\n");
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}

#[test]
fn memory_caps_the_buffers_and_refuses_only_a_larger_row() {
    let scratch = Scratch::with(&[]);
    let rows: String = (0..400).map(|id| format!("{id},{id}{}\n", "x".repeat(20_000))).collect();
    scratch.write("in.csv", format!("id,s\n{rows}400,{}\n", "y".repeat(3_000_000)));
    scratch.run(&["write", "in.csv", "--output", "t", "--tasks", "1"]).stdout();

    let scan = |filter| {
        scratch
            .run(&["scan", "t", "--where", filter, "--memory", "2M", "--format", "csv", "--stats", "stats"])
    };
    assert!(scan("id < 400 AND s LIKE '%x'").stdout() == format!("id,s\n{rows}"));
    assert!(scratch.figure("stats", "peak_memory_bytes") <= 2 << 20);
    scan("id = 400").fails(1, "row 400 takes 3000012 bytes, more than the scan's memory cap of 2097152");
    assert_eq!(scratch.csv(&["t", "--where", "id = 400"]).len(), "id,s\n400,\n".len() + 3_000_000);
}
