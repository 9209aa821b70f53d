//! `orcsieve scan` for an answer or an export: counts, top rows, lists, and files for other programs.

use std::{
    fs::{self, File},
    io::Read,
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use orcsieve::arrow::{
    array::RecordBatch,
    compute::concat_batches,
    ipc::reader::{FileReader, StreamReader},
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use crate::{scan::NEEDLE, support::Scratch};

#[test]
fn a_count_reads_only_tails_where_they_prove_it() {
    let scratch = Scratch::with_flows();
    scratch.shell("$orcsieve write flows.orc --output t --partition-by protocol").stdout();
    let count = |filter: &str| {
        let printed = scratch.run(&["scan", "t", "--count", "--where", filter, "--stats", "s"]).stdout();
        let rows = scratch.csv(&["flows.orc", "--where", filter, "--select", "port"]).lines().count() - 1;
        assert_eq!(printed, format!("{rows}\n"), "{filter}");
        scratch.figure("s", "row_groups_total")
    };
    assert_eq!(["true", "protocol = 'TCP'", "record_id >= 0", "port < 0"].map(count), [0; 4]);
    assert!(count(NEEDLE) > 0 && count("port % 7 = 0 AND protocol <> 'UDP'") > 0);
    assert_eq!(scratch.shell("mkdir none && $orcsieve scan none --count --where 'a = 1'").stdout(), "0\n");
    scratch.run(&["scan", "t", "--count", "--select", "port"]).fails(2, "--select");
}

#[test]
fn top_rows_come_from_any_file_with_its_path() {
    let scratch = Scratch::with(&[]);
    scratch.write(
        "in.jsonl",
        "{\"k\":1,\"at\":{\"n\":5}}\n{\"k\":2,\"at\":{\"n\":9}}\n{\"k\":3}\n{\"k\":3,\"at\":{\"n\":7}}",
    );
    scratch.shell("$orcsieve write in.jsonl --output t --partition-by k").stdout();
    let top = |order: &str| {
        let script = format!(
            "$orcsieve scan t --select k --order-by '{order}' --limit 3 --file-column f --format csv"
        );
        scratch.shell(&format!("{script} | sed 's,/part.*,,'")).stdout()
    };
    assert_eq!(top("at.n desc"), "k,f\n2,t/k=2\n3,t/k=3\n1,t/k=1\n");
    assert_eq!(top("K desc, at.n"), "k,f\n3,t/k=3\n3,t/k=3\n2,t/k=2\n");
    scratch.run(&["scan", "t", "--order-by", "k"]).fails(2, "--limit");
    scratch.run(&["scan", "t", "--order-by", "at", "--limit", "1"]).fails(2, "its type is struct<n:bigint>");
    scratch.run(&["scan", "t", "--order-by", "kk desc", "--limit", "1"]).fails(2, "did you mean `k`");
    scratch.run(&["scan", "t", "--file-column", "k"]).fails(2, "already has a column `k`");
}

#[test]
fn each_binary_format_holds_the_rows_of_the_stream() {
    for (fixture, columns) in [("primitives", "*"), ("nested", "list,map,point"), ("text", "*")] {
        let scratch = Scratch::with(&[("f", fixture)]);
        let scan = |more: &[&str]| scratch.run(&[&["scan", "f", "--select", columns], more].concat());
        let stream = scan(&["--format", "arrow"]).0.stdout;
        let rows = StreamReader::try_new(&stream[..], None).unwrap().next().unwrap().unwrap();
        for name in ["o.arrow", "o.arrows", "o.parquet", "o.orc"] {
            scan(&["--output", name]).stdout();
        }
        let open = |name| File::open(scratch.path(name)).unwrap();
        assert_eq!(FileReader::try_new(open("o.arrow"), None).unwrap().next().unwrap().unwrap(), rows);
        assert_eq!(fs::read(scratch.path("o.arrows")).unwrap(), stream);
        let parquet: Vec<RecordBatch> =
            ParquetRecordBatchReader::try_new(open("o.parquet"), 2).unwrap().map(Result::unwrap).collect();
        assert_eq!(concat_batches(&parquet[0].schema(), &parquet).unwrap().num_rows(), rows.num_rows());
        scratch.shell("$orcsieve write o.parquet --output back").stdout();
        let expected = scan(&["--format", "jsonl"]).stdout();
        assert_eq!(scratch.run(&["scan", "o.orc", "--format", "jsonl"]).stdout(), expected);
        // A write stores instants as times in UTC.
        assert_eq!(
            scratch.run(&["scan", "back", "--format", "jsonl"]).stdout(),
            expected.replace("Z\"", "\"")
        );
    }
    let scratch = Scratch::with(&[("f", "nested")]);
    scratch.run(&["scan", "f", "--output", "o.parquet"]).fails(1, "column `either`: Parquet has no unions");
    scratch.run(&["scan", "f", "--output", "o.xls"]).fails(2, "does not write .xls files");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn tsv_is_guarded_and_reads_back_as_csv_does() {
    let scratch = Scratch::with(&[]);
    let rows = "a,\"b,c\"\n\"x,y\",\"t\tab\"\n,\n=1,\"\"\n";
    scratch.write("in.csv", rows);
    scratch
        .shell("$orcsieve write in.csv --output t --blank-rows keep && $orcsieve scan t --output o.tsv")
        .stdout();
    assert_eq!(scratch.read("o.tsv"), "a\t\"b,c\"\nx,y\t\"t\tab\"\n\t\n'=1\t\"\"\n");
    let write_back = "$orcsieve write o.tsv --output back --unescape-formulas";
    scratch.shell(write_back).fails(1, "--blank-rows keep");
    scratch.shell(&format!("{write_back} --blank-rows keep")).stdout();
    assert_eq!(scratch.csv(&["back"]), scratch.csv(&["t"]));
    scratch
        .shell("$orcsieve scan t --select a --format tsv | $orcsieve write - --output one --blank-rows keep")
        .stdout();
    assert_eq!(scratch.csv(&["one"]), scratch.csv(&["t", "--select", "a"]));
}

#[test]
fn a_list_can_be_a_column_of_a_file() {
    let scratch = Scratch::with_flows();
    let people = "\u{feff}name;Record;net;note\r\n\"Ann; B\";6200;97.134.18.0/24;NA\r\n;;;\r\nBo;;;1\r\nCy;15400;97.134.101.87;2\r\n";
    scratch.write("people.csv", people);
    let ids = |filter: &str| {
        scratch.run(&["scan", "flows.orc", "--select", "record_id", "--format", "csv", "--where", filter])
    };
    let export = "$orcsieve scan flows.orc --where 'record_id IN (6200, 15400)' --output";
    scratch
        .shell(&format!("gzip -k people.csv && for f in parquet orc jsonl; do {export} l.$f; done"))
        .stdout();
    for filter in [
        "VALUE_EXIST_IN_FILE(record_id, 'people.csv', 'record')",
        "IP_IN_CIDR_FILE(ip, 'people.csv.gz', 'net')",
        "VALUE_EXIST_IN_FILE(ip, 'l.parquet', 'ip')",
        "VALUE_EXIST_IN_FILE(record_id, 'l.parquet', 'record_id') AND VALUE_EXIST_IN_FILE(charge, 'l.parquet', 'charge')",
        "VALUE_EXIST_IN_FILE(ip, 'l.jsonl', 'ip') AND VALUE_EXIST_IN_FILE(started_at, 'l.orc', 'started_at')",
    ] {
        assert_eq!(ids(filter).stdout(), "record_id\n6200\n15400\n", "{filter}");
    }
    ids("VALUE_EXIST_IN_FILE(port, 'people.csv', 'port')")
        .fails(2, "people.csv: its first line names no column `port`");
    ids("VALUE_EXIST_IN_FILE(port, 'people.csv', 'note')")
        .fails(2, "column `note`: row 1: not a value of type int");
    scratch.write("sheet.csv", "imsi,n\n4.04E+14,1\n");
    ids("VALUE_EXIST_IN_FILE(ip, 'sheet.csv', 'imsi')").fails(2, "a spreadsheet has dropped");
    scratch.write("frame.jsonl", "{\"id\":7.0}");
    ids("VALUE_EXIST_IN_FILE(ip, 'frame.jsonl', 'id')").fails(2, "floats cannot be compared with text");
    assert_eq!(ids("VALUE_EXIST_IN_FILE(record_id, 'frame.jsonl', 'id')").stdout(), "record_id\n7\n");
}

#[test]
fn a_signal_leaves_no_hidden_file() {
    let scratch = Scratch::with_flows();
    scratch.write("out/s", "old");
    let files = || fs::read_dir(scratch.path("out")).unwrap().count();
    for signal in [libc::SIGTERM, libc::SIGINT] {
        let mut command = scratch.command(&["scan", "flows.orc", "--format", "csv", "--stats", "out/s"]);
        // SAFETY: `signal` is safe to call after a fork. A test in a shell's background would ignore SIGINT.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            });
        }
        // The scan then waits for room in the pipe.
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(files(), 2);
        // SAFETY: it takes numbers only, and the child has not been waited for.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((files(), scratch.read("out/s").as_str()), (1, "old"));
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <($orcsieve completions bash)
        COMP_WORDS=(orcsieve scan --ord); COMP_CWORD=2; _orcsieve orcsieve --ord scan; echo "${COMPREPLY[@]}""#;
    assert_eq!(Scratch::with(&[]).shell(script).stdout(), "--order-by\n");
}
