//! `orcsieve write`: its flags, limits and refusals.

use std::fs::File;

use crate::support::{Run, Scratch};

/// Runs `orcsieve write` with arguments that have no spaces, and then `more`.
pub fn write(scratch: &Scratch, arguments: &str, more: &[&str]) -> Run {
    scratch.run(&[&["write"], &Vec::from_iter(arguments.split(' '))[..], more].concat())
}

#[test]
fn an_orc_table_is_filtered_partitioned_and_sorted() {
    let scratch = Scratch::with_flows();
    let arguments =
        "flows.orc --output t --partition-by protocol --tasks 4 --sort-by port,record_id --bloom ip";
    let run = write(&scratch, arguments, &["--compression", "zlib", "--where", "duration_ms < 9000"]);
    assert_eq!(run.stdout(), "");
    assert!(
        run.stderr().contains("in 3 partitions") && run.stderr().contains("of 4 tasks"),
        "{}",
        run.stderr()
    );

    let select = ["--select", "protocol,port,record_id,ip,started_at"];
    let expected = scratch.csv(&[&["flows.orc", "--where", "duration_ms < 9000"], &select[..]].concat());
    let mut expected: Vec<Vec<_>> = expected.lines().skip(1).map(|line| line.split(',').collect()).collect();
    expected.sort_by_key(|row| (row[0], row[1].parse::<u32>().unwrap(), row[2].parse::<u32>().unwrap()));
    let actual = scratch.csv(&[&["t"], &select[..]].concat());
    assert!(expected.len() > 100 && actual.lines().skip(1).eq(expected.iter().map(|row| row.join(","))));
    let names = scratch.shell("cd t && ls . protocol=QUIC | sed -E 's/-[0-9a-f]{16}//' | head -8").stdout();
    assert_eq!(
        names,
        ".:\n_SUCCESS\nprotocol=QUIC\nprotocol=TCP\nprotocol=UDP\n\nprotocol=QUIC:\npart-00000.zlib.orc\n"
    );
}

#[test]
fn a_table_can_be_compacted_in_place() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "key,id\na/b,1\n,2\n");
    for _ in 0..3 {
        write(&scratch, "in.csv --output t --partition-by key --tasks 1 --mode append", &[]).stdout();
    }
    let before = scratch.csv(&["t"]);
    let run = write(
        &scratch,
        "t --output t --partition-by key --target-file-size 1M --mode overwrite-partitions",
        &[],
    );
    assert!(
        run.stderr().contains("6 rows as 2 files") && run.stderr().contains("replaced 6 files"),
        "{}",
        run.stderr()
    );
    assert_eq!(scratch.csv(&["t"]), before);
}

#[test]
fn filtering_in_place_removes_the_failing_rows_of_the_partitions_chosen() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "key,id\na,1\nb,1\nb,2\nc,1\n");
    write(&scratch, "in.csv --output t --partition-by key --tasks 1", &[]).stdout();
    let (rewrite, filter) =
        ("t --output t --tasks 1 --mode overwrite-partitions --where", "key < 'c' AND id <> 1");
    let tree = || scratch.shell("ls -lRa --full-time t").stdout();
    let before = tree();
    assert_eq!(
        write(&scratch, rewrite, &[filter, "--dry-run"]).stderr(),
        "would write 1 row as 1 file in 1 partition\nwould replace 2 files, and would remove 2 rows\n"
    );
    assert_eq!(tree(), before);
    let summary = write(&scratch, rewrite, &[filter]).stderr();
    assert!(summary.ends_with("\nreplaced 2 files, and removed 2 rows\n"), "{summary}");
    assert_eq!(scratch.csv(&["t", "--select", "key,id"]), "key,id\nb,2\nc,1\n");
    write(&scratch, rewrite, &["id > 5"]).stdout();
    assert_eq!(scratch.csv(&["t"]), "id,key\n");
}

#[test]
fn a_dry_run_makes_no_folder_and_finds_what_the_job_would_refuse() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id\n1\n");
    let run = write(&scratch, "in.csv --output t --tasks 1 --dry-run", &[]);
    assert_eq!(run.stderr(), "would write 1 row as 1 file\n");
    assert!(!scratch.path("t").exists());
    write(&scratch, "in.csv --output t --tasks 1", &[]).stdout();
    write(&scratch, "in.csv --output t --tasks 1 --dry-run", &[]).fails(1, "not empty");
}

#[test]
fn appended_text_takes_the_tables_columns_and_settings_unless_flags_say_otherwise() {
    let scratch = Scratch::with(&[]);
    scratch.write("old.csv", "key,id,code,note\na,1,x,y\n");
    scratch.write("new.csv", "extra,CODE,id,key\n5,1.50,2,b\n");
    let create = "old.csv --output t --partition-by key --tasks 1 --compression zlib --bloom code --schema";
    write(&scratch, create, &["id int"]).stdout();
    let layout = |key: &str| {
        let file = scratch.shell(&format!("$orcsieve inspect t/key={key}/*.orc --json")).json();
        let has_bloom = file.to_string().contains(r#""bloom_filter":true"#);
        (
            file["schema"].as_str().unwrap().to_owned(),
            file["compression"].as_str().unwrap().to_lowercase(),
            has_bloom,
        )
    };
    let append = "new.csv --output t --tasks 1 --mode append";
    assert!(write(&scratch, append, &[]).stderr().contains("added 1 column to the table: extra"));
    assert_eq!(
        layout("b"),
        ("struct<id:int,code:string,note:string,extra:bigint>".into(), "zlib".into(), true)
    );
    assert_eq!(scratch.csv(&["t"]), "id,code,note,extra,key\n1,x,y,,a\n2,1.50,,5,b\n");

    scratch.write("new.csv", "id,key\n3000000000,c\n");
    write(&scratch, append, &[]).fails(1, "3000000000");
    write(&scratch, append, &["--schema", "id bigint", "--compression", "none", "--bloom", ""]).stdout();
    assert_eq!(
        layout("c"),
        ("struct<id:bigint,code:string,note:string,extra:bigint>".into(), "none".into(), false)
    );
}

#[test]
fn a_list_of_partitions_is_read_once_so_it_can_come_from_a_pipe() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "day,id\n1,10\n2,20\n");
    write(&scratch, "in.csv --output t --partition-by day --tasks 1", &[]).stdout();
    let filter = "VALUE_EXIST_IN_FILE(day, '/dev/stdin')";
    scratch.shell(&format!("echo 2 | $orcsieve write t --output u --tasks 1 --where \"{filter}\"")).stdout();
    assert_eq!(scratch.csv(&["u"]), "id,day\n20,2\n");
}

#[test]
fn ten_thousand_partitions_need_few_open_files_and_little_memory() {
    let scratch = Scratch::with(&[]);
    let rows: String = (0..60_000).map(|id| format!("{},{id}\n", id * 7 % 10_000)).collect();
    scratch.write("in.csv", format!("key,id\n{rows}"));
    let run = scratch
        .shell("ulimit -n 64 && $orcsieve write in.csv --output t --partition-by key --tasks 8 --memory 2M");
    run.stdout();
    let summary = run.stderr();
    assert!(
        summary.contains("60,000 rows as 10,000 files in 10,000 partitions") && summary.contains("spilled"),
        "{summary}"
    );
    assert_eq!(scratch.csv(&["t/key=7", "--select", "id"]), "id\n1\n10001\n20001\n30001\n40001\n50001\n");
    let run = scratch.shell("ulimit -n 64 && $orcsieve write t/key=1* --output u --tasks 1 --threads 8");
    assert!(run.stderr().contains("6,666 rows as 1 file"), "{}", run.stderr());
}

#[test]
fn no_rows_make_an_empty_table() {
    let scratch = Scratch::with_flows();
    write(&scratch, "flows.orc --output t --partition-by protocol --tasks 4 --where port<0", &[]).stdout();
    scratch.write("in/day=1/a.csv", "id\n1\n");
    write(&scratch, "in --output u --partition-by day --sort-by id --tasks 4 --where day=2", &[]).stdout();
    assert_eq!(scratch.csv(&["t", "--select", "ip,protocol"]), "ip,protocol\n");
    assert_eq!(scratch.shell("ls -A u").stdout(), "_SUCCESS\n");

    scratch.write("header.csv", "id,day\n");
    write(&scratch, "header.csv --output v --tasks 1", &[]).stdout();
    write(&scratch, "header.csv --output w --tasks 1 --partition-by day", &[]).stdout();
    assert_eq!([scratch.csv(&["v"]), scratch.csv(&["w"])], ["id,day\n"; 2]);
}

#[test]
fn a_rewrite_in_place_rounds_times_only_if_that_is_allowed() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "at\n2024-01-31 10:00:00.25\n");
    write(&scratch, "in.csv --output t --tasks 1", &[]).stdout();
    let rewrite = "t --output t --tasks 1 --mode overwrite-partitions --timestamp-unit";
    write(&scratch, rewrite, &["s"]).fails(1, "--allow-rounding");
    write(&scratch, rewrite, &["s", "--schema", "at timestamp"]).fails(1, "--allow-rounding");
    write(&scratch, rewrite, &["ms"]).stdout();
    assert!(scratch.csv(&["t"]).contains("10:00:00.25"));
    write(&scratch, rewrite, &["s", "--allow-rounding"]).stdout();
    assert!(scratch.csv(&["t"]).ends_with("10:00:00\n"));
}

#[test]
fn a_wrong_call_is_named_and_leaves_nothing_behind() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "key,id,name\na,1,x\n");
    let cases = [
        ("--output t --tasks 2 --target-file-size 1M", "cannot be used with"),
        ("--output t --tasks 0", "tasks"),
        ("--output t --target-file-size 0", "more than 0"),
        ("--output t --tasks 1 --tolerance=-1", "tolerance"),
        ("--output t --tasks 1 --partition-by kye", "did you mean `key`?"),
        ("--output t --tasks 1 --partition-by key --sort-by key", "twice"),
        ("--output t --tasks 1 --partition-by key --bloom key", "names folders"),
        ("--output t --tasks 1 --compression lzma", "choose one of"),
        ("--output t --tasks 1 --memory 1k", "1 MiB"),
        ("--output t --tasks 1 --where nmae='x'", "name"),
        ("--output s3://bucket/t --tasks 1", "local folder"),
    ];
    for (arguments, cause) in cases {
        write(&scratch, arguments, &["in.csv"]).fails(2, cause);
    }
    write(&scratch, "absent.csv --output t --tasks 1", &[]).fails(1, "absent.csv: no such file");
    write(&scratch, "in.csv --output in.csv --tasks 1", &[]).fails(1, "not a folder");
    write(&scratch, "in.csv --output . --tasks 1", &[]).fails(1, "not empty");
    write(&scratch, "in.csv --output . --tasks 1 --mode overwrite-partitions", &[])
        .fails(1, "not an ORC file");
    assert_eq!(scratch.shell("ls -A").stdout(), "in.csv\n");
}

#[test]
fn a_second_writer_is_refused_and_leaves_the_first_ones_files() {
    let scratch = Scratch::with_flows();
    scratch.write("t/_temporary/orcsieve/new/0", "being written");
    let first = File::open(scratch.path("t")).unwrap();
    first.lock().unwrap();
    write(&scratch, "flows.orc --output t --tasks 1 --mode append", &[]).fails(1, "another write");
    assert_eq!(scratch.read("t/_temporary/orcsieve/new/0"), "being written");
}

#[test]
fn a_partition_is_replaced_however_its_folder_is_spelled() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id\n1\n");
    let folders = [
        "city=New%20York/at=2024-01-31%2000%3A00%3A00.000000",
        "city=__HIVE_DEFAULT_PARTITION__/at=2024-01-31 01:00:00",
    ];
    for folder in folders.into_iter().chain(["city=007/at=2024-01-31 01%3A00%3A00"]) {
        write(&scratch, "in.csv --tasks 1 --output", &[&format!("t/{folder}")]).stdout();
    }
    let overwrite = "--output t --partition-by city,at --tasks 1 --mode overwrite-partitions";
    write(&scratch, overwrite, &["t"]).stdout();
    assert_eq!(scratch.csv(&["t", "--select", "id,city"]), "id,city\n1,007\n1,New York\n1,\n");
    assert_eq!(scratch.shell(&format!("ls 't/{}'/*.orc | wc -l", folders[0])).stdout().trim(), "1");
    scratch.write("in.csv", "id,city,at\n2,7,2024-01-31 01:00:00\n");
    write(&scratch, overwrite, &["in.csv"]).stdout();
    assert_eq!(scratch.csv(&["t", "--select", "id,city"]), "id,city\n1,007\n2,7\n1,New York\n1,\n");
}

#[test]
fn overwriting_a_folder_of_tables_is_refused() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id\n1\n");
    write(&scratch, "in.csv --output all/sales --tasks 1", &[]).stdout();
    let overwrite = "in.csv --output all --tasks 1 --mode overwrite-partitions";
    write(&scratch, overwrite, &[]).fails(1, "is in a folder that may be another table");
    scratch.shell("mv all/sales all/HIVE_UNION_SUBDIR_1").stdout();
    assert!(write(&scratch, overwrite, &[]).stderr().contains("replaced 1 file"));
}

#[test]
fn two_partitions_cannot_share_a_folder() {
    let scratch = Scratch::with(&[]);
    scratch.write("old.csv", "key,id\na,1\n");
    scratch.write("new.csv", "key,id\na,2\nA,3\n");
    write(&scratch, "old.csv --output t --partition-by key --tasks 1", &[]).stdout();
    // What a disk that ignores letter case does by itself.
    scratch.shell("test -e t/key=A || ln -s key=a t/key=A").stdout();
    write(&scratch, "new.csv --output t --partition-by key --tasks 1 --mode append", &[])
        .fails(1, "this is the same folder as t/key=a");
    assert_eq!(scratch.csv(&["t/key=a", "--select", "id"]), "id\n1\n");
    assert!(scratch.path("t/_SUCCESS").exists());
}

#[test]
fn files_that_would_make_the_table_unreadable_are_refused() {
    let scratch = Scratch::with(&[]);
    let run = |row: &str, mode, more: &[&str]| {
        scratch.write("in.csv", format!("key,at,count\n{row}\n"));
        write(&scratch, &format!("in.csv --output t --partition-by key --tasks 1 --mode {mode}"), more)
    };
    run("a,2024-01-31 13:00:00,none", "error", &[]).stdout();
    run("a,9999-01-31 13:00:00,1", "overwrite-partitions", &["--schema", "count bigint"]).stdout();
    for mode in ["append", "overwrite-partitions"] {
        run("b,2024-01-31 13:00:00,2", mode, &["--schema", "count string"])
            .fails(1, "`count` is bigint in the table but string in the new files");
    }
    run("b,2024-01-31 13:00:00,", "append", &[]).stdout();
    assert_eq!(scratch.csv(&["t", "--select", "key,count"]), "key,count\na,1\nb,\n");
    scratch.write("u/part-0.parquet", "PAR1");
    write(&scratch, "in.csv --output u --tasks 1 --mode append", &[]).fails(1, "the table here is Parquet");
}

#[test]
fn an_output_within_the_input_is_not_read_back() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id\n1\n");
    write(&scratch, "in.csv --output data --tasks 1", &[]).stdout();
    let arguments = "--output data/t --tasks 1 --mode overwrite-partitions";
    write(&scratch, arguments, &["data"]).stdout();
    let once = scratch.csv(&["data/t"]);
    for input in ["data", "data/*/*.orc"] {
        write(&scratch, arguments, &[input]).fails(2, "takes in the output folder");
    }
    write(&scratch, arguments, &["data/t/*.orc"]).stdout();
    assert_eq!(scratch.csv(&["data/t"]), once);
}

#[test]
fn decimal_partitions_are_replaced() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id,rate\n1,0.0005\n2,12345678.5\n");
    let overwrite = "in.csv --output t --partition-by rate --tasks 1 --mode overwrite-partitions --schema";
    for _ in 0..2 {
        write(&scratch, overwrite, &["rate decimal(12,4)"]).stdout();
    }
    assert_eq!(scratch.csv(&["t", "--select", "id"]), "id\n1\n2\n");
}

#[test]
fn a_rewrite_in_place_keeps_columns_types_and_folders() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", "id,name,month\n1,a,01\n2,b,10\n");
    write(&scratch, "in.csv --output t --partition-by month --tasks 1", &[]).stdout();
    let before = scratch.csv(&["t"]);
    let rewrite = "t --output t --partition-by month --tasks 1 --mode overwrite-partitions";
    write(&scratch, rewrite, &["--schema", "id bigint"]).fails(2, "`name`: the given schema leaves it out");
    write(&scratch, rewrite, &["--schema", "id bigint, name string, month int"])
        .fails(2, "but move to month=1/");
    write(&scratch, rewrite, &["--timestamp-unit", "exact"]).fails(2, "as decimals");
    write(&scratch, rewrite, &["--schema", "id decimal(20,0), name string"]).stdout();
    assert_eq!(scratch.csv(&["t"]), before);
}
