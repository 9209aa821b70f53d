//! Folders, globs, partitions and schemas that changed.

use std::{fs, os::unix::fs::symlink};

use crate::support::Scratch;

/// Fails whatever scan opens it.
const NOT_ORC: &str = "this is no ORC file";

/// A table with `people` at each path.
fn people(paths: &[&str]) -> Scratch {
    Scratch::with(&paths.iter().map(|path| (*path, "people")).collect::<Vec<_>>())
}

/// The partition columns of the first row of each file.
#[track_caller]
fn partitions(scratch: &Scratch, paths: &[&str], filter: &str) -> Vec<String> {
    let filter = format!("id = 1 AND ({filter})");
    let rows = scratch.run(&[&["scan", "--format", "jsonl", "--where", &filter], paths].concat()).stdout();
    let rest =
        |row: &str| row.strip_prefix(r#"{"id":1,"name":"ann""#).unwrap().trim_matches([',', '}']).to_owned();
    rows.lines().map(rest).collect()
}

#[test]
fn markers_and_hidden_and_empty_files_are_skipped() {
    let scratch = people(&["t/000000_0", "t/deeper/b.orc"]);
    for path in ["t/_SUCCESS", "t/.a.crc", "t/_temporary/0/a.orc", "t/.hive-staging/a", "t/c._COPYING_"] {
        scratch.write(path, NOT_ORC);
    }
    scratch.write("t/empty.orc", "");
    symlink("nowhere", scratch.path("t/.#lock")).unwrap();
    assert_eq!(scratch.csv(&["t"]), "id,name\n1,ann\n2,bo\n1,ann\n2,bo\n");
    assert_eq!(scratch.csv(&["t/*"]), scratch.csv(&["t/"]));
    assert_eq!(scratch.csv(&["t/empty.orc", "--where", "id = 1"]), "");

    scratch.write("t/notes.txt", NOT_ORC);
    scratch.run(&["scan", "t"]).fails(1, "t/notes.txt: not an ORC file");
}

#[test]
fn broken_and_circular_links_are_errors() {
    let scratch = people(&["t/a", "u/a"]);
    symlink("nowhere", scratch.path("t/b")).unwrap();
    scratch.run(&["scan", "t"]).fails(1, "t/b: No such file");
    symlink(".", scratch.path("u/again")).unwrap();
    scratch.run(&["scan", "u"]).fails(1, "u/again: the link leads to a folder that holds it");
}

#[test]
fn partition_folders_become_typed_columns() {
    let scratch = people(&[
        "t/day=2019-01-24/n=10/_s=a%2Fb%3D%25 +é/zip=00501/f",
        "t/day=2019-01-24/n=9/_s=/zip=10001/f",
        "t/day=__HIVE_DEFAULT_PARTITION__/n=-1/_s=7/zip=10001/f",
    ]);
    let all = [
        r#""day":"2019-01-24","n":10,"_s":"a/b=% +é","zip":"00501""#,
        r#""day":"2019-01-24","n":9,"_s":"","zip":"10001""#,
        r#""day":null,"n":-1,"_s":"7","zip":"10001""#,
    ];
    assert_eq!(partitions(&scratch, &["t"], "true"), all);
    assert_eq!(partitions(&scratch, &["t"], "n > 9 OR day IS NULL")[0], all[0]);
    assert_eq!(partitions(&scratch, &["t"], "day = '2019-01-24' AND (n = 9 OR name = 'ann')"), all[..2]);
    assert_eq!(partitions(&scratch, &["t"], "NOT day = '2019-01-24'"), [""; 0]);
    assert_eq!(scratch.csv(&["t", "--select", "n", "--limit", "3"]), "n\n10\n10\n9\n");
}

#[test]
fn padded_numbers_stay_text_unless_a_schema_says_otherwise() {
    let scratch = people(&["t/month=01/f", "t/month=10/f"]);
    assert_eq!(partitions(&scratch, &["t"], "month = '01'"), [r#""month":"01""#]);
    for filter in ["month = 1", "month IN (1, 2)", "month BETWEEN 1 AND 9"] {
        assert_eq!(partitions(&scratch, &["t", "--stats", "s"], filter), [r#""month":"01""#], "{filter}");
        assert_eq!(scratch.figure("s", "folders_pruned"), 1, "{filter}");
    }
    assert_eq!(scratch.csv(&["t", "--schema", "month int, id int", "--limit", "1"]), "id,month\n1,1\n");
    scratch.run(&["scan", "t", "--schema", "month date, id int"]).fails(2, "t/month=01: `01` is no value");
}

#[test]
fn under_a_schema_pruned_folders_are_neither_listed_nor_opened() {
    let scratch = people(&["t/a=1/b=x/f"]);
    scratch.write("t/a=1/b=y/f", NOT_ORC);
    scratch.write("t/a=2/b=x/f", NOT_ORC);
    // Listing this folder is an error.
    symlink("..", scratch.path("t/a=2/up")).unwrap();
    let schema = ["--schema", "id int, name string, a int, b string"];
    let table = |path| [&[path, "--stats", "s"], &schema[..]].concat();
    for filter in ["A = 1 AND b = 'x'", "a + 1 = 2 AND upper(b) = 'X' AND length(name) > 0"] {
        assert_eq!(partitions(&scratch, &table("t"), filter), [r#""a":1,"b":"x""#]);
        assert_eq!((scratch.figure("s", "folders_pruned"), scratch.figure("s", "files_total")), (2, 1));
    }
    assert_eq!(partitions(&scratch, &table("t/*/*/f"), "a = 1 AND b = 'x'").len(), 1);
    assert_eq!(
        scratch.csv(&[&table("t")[..], &["--where", "a = 3", "--select", "name,b"]].concat()),
        "name,b\n"
    );
}

#[test]
fn a_partitions_type_does_not_depend_on_the_filter() {
    let scratch = people(&["t/site=x/code=123/f", "t/site=x/code=9/f", "t/site=y/code=abc/f"]);
    for table in [&["t"][..], &["t", "--schema", "id int, name string, site string"]] {
        for filter in ["site = 'x' AND code > '5'", "site = 'x' AND code IN ('9', 'abc')"] {
            assert_eq!(
                partitions(&scratch, table, filter),
                [r#""site":"x","code":"9""#],
                "{table:?} {filter}"
            );
        }
    }
}

#[test]
fn pruned_files_give_their_columns_too() {
    let scratch = Scratch::with(&[("t/a=1/b=1/f", "people"), ("t/a=2/b=1/f", "people-evolved")]);
    assert_eq!(
        scratch.csv(&["t", "--where", "a = 1 AND age IS NULL"]),
        "id,name,age,a,b\n1,ann,,1,1\n2,bo,,1,1\n"
    );
    let nothing = scratch.run(&["scan", "t", "--where", "a = 3", "--format", "csv"]);
    assert_eq!(nothing.stdout(), "id,name,age,a,b\n");
    assert!(nothing.stderr().contains("the tail of 2 skipped files too; --schema saves that"));
    assert_eq!(scratch.csv(&["t", "--where", "a = 3 AND b = 1", "--schema", "id int"]), "id,a,b\n");
    scratch.run(&["scan", "t", "--where", "a = 3 AND nmae = 'bo'"]).fails(2, "unknown column `nmae`");
    scratch.run(&["scan", "t", "--where", "a = 3", "--select", "nmae"]).fails(2, "unknown column `nmae`");
}

#[test]
fn a_half_written_file_fails_only_the_scans_that_need_it() {
    let scratch = people(&["t/day=1/f"]);
    scratch.write("t/day=2/f", "ORC, and not yet a tail");
    assert_eq!(partitions(&scratch, &["t"], "day = 1"), [r#""day":1"#]);
    scratch.run(&["scan", "t", "--where", "day > 0"]).fails(1, "t/day=2/f: ");
}

#[test]
fn a_file_counts_once_however_it_is_reached() {
    let scratch = people(&["t/day=1/f", "t/day=2/sub/f", "outside/f"]);
    for (link, target) in [("t/a-link", "day=1"), ("t/day=latest", "day=2"), ("t/day=2/g", "../day=1/f")] {
        symlink(target, scratch.path(link)).unwrap();
    }
    for link in ["t/all", "t/day=3"] {
        symlink("../outside", scratch.path(link)).unwrap();
    }
    let days = [r#""day":1"#, r#""day":2"#, r#""day":3"#];
    for paths in [&["t"][..], &["t", "./t/day=1/"], &["t/a-link", "t/day=2/sub/f", "t", "t/*/f"]] {
        assert_eq!(partitions(&scratch, paths, "true"), days, "{paths:?}");
        let with_schema = [paths, &["--schema", "id int, name string, day int"]].concat();
        assert_eq!(partitions(&scratch, &with_schema, "day IS NULL"), [""; 0], "{paths:?}");
    }
    symlink("../outside", scratch.path("t/day=4")).unwrap();
    scratch
        .run(&["scan", "t"])
        .fails(1, "t/day=4: this is the same as t/day=3, but with other partition values");
}

#[test]
fn a_cycle_of_links_ends() {
    let scratch = people(&["t/a/f", "t/b/f"]);
    for (link, target) in [("t/a/x", "../b"), ("t/a/y", "../b"), ("t/b/x", "../a"), ("t/b/y", "../a")] {
        symlink(target, scratch.path(link)).unwrap();
    }
    for path in ["t", "t/a", "t/**/f"] {
        assert_eq!(partitions(&scratch, &[path], "true").len(), 2, "{path}");
    }
}

#[test]
fn a_table_with_a_log_is_refused_but_its_files_can_be_named() {
    for (log, kind) in [
        ("_spark_metadata/0", "Spark streaming"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("metadata/00001-4735.gz.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_delta_log/00000000000000000000.json", "Delta"),
    ] {
        let scratch = people(&["all/t/data/k=1/f", "all/t/data/k=2/f"]);
        scratch.write(&format!("all/t/{log}"), "{}");
        symlink("all/t/data/k=1", scratch.path("link")).unwrap();
        for path in ["all", "all/t", "all/t/data/k=1", "all/t/data/*/f", "link"] {
            scratch.run(&["scan", path]).fails(1, &format!("this {kind} log says which"));
        }
        assert_eq!(partitions(&scratch, &["all/t/data/k=1/f", "all/t/data/k=2/f"], "true").len(), 2);
    }
    let scratch = people(&["t/metadata/f"]);
    scratch.write("metadata/flows.metadata.json", "{}");
    assert_eq!(partitions(&scratch, &["t"], "true").len(), 1);
}

#[test]
fn half_a_commit_is_refused() {
    let scratch = people(&["all/t/k=1/f", "all/t/k=2/f"]);
    scratch.write("all/t/_temporary/orcsieve/new/0", "staged");
    assert_eq!(partitions(&scratch, &["all/t"], "true").len(), 2);
    scratch.write("all/t/_temporary/orcsieve/journal", "");
    let files = ["all/t/k=1/f", "all/t/k=2/f"];
    for paths in [&["all"][..], &["all/t"], &["all/t/k=1"], &["all/t/k=3"], &["all/*/k=1/*"], &files] {
        scratch.run(&[&["scan"], paths].concat()).fails(1, "all/t: a write's commit here is running");
    }
    assert_eq!(partitions(&scratch, &files[..1], "true").len(), 1);
}

#[test]
fn a_key_at_two_depths_has_one_type() {
    let scratch = people(&["t/k=10/f", "t/k=9/f", "t/old/k=x/f", "t/stray"]);
    assert_eq!(partitions(&scratch, &["t"], "k > '10'"), [r#""k":"9""#, r#""k":"x""#]);
    assert_eq!(partitions(&scratch, &["t"], "k IS NULL"), [r#""k":null"#]);
}

#[test]
fn a_folder_overrides_the_column_of_its_name() {
    assert_eq!(people(&["t/name=cy/f"]).csv(&["t", "--where", "name = 'cy'"]), "id,name\n1,cy\n2,cy\n");
}

#[test]
fn globs_and_named_paths_keep_their_partitions_and_their_order() {
    let scratch = people(&["run=7/t/k=1/a.orc", "run=7/t/k=2/a.orc", "run=7/t/k=2/b.old", "[x]/k=3/a.orc"]);
    let keys = |paths: &[&str]| partitions(&scratch, paths, "true").join(" ").replace('"', "");
    assert_eq!(keys(&["run=7/t/k=2/a.orc", "run=7/t/k=1"]), "k:2 k:1");
    assert_eq!(keys(&["run=7/t/k=*/*.orc"]), "k:1 k:2");
    assert_eq!(keys(&["run=7/t/k=[2-9]"]), "k:2 k:2");
    assert_eq!(keys(&["run=7/t/**"]), "k:1 k:2 k:2");
    assert_eq!(keys(&["**/*.old"]), "run:7,k:2");
    assert_eq!(keys(&["[x]"]), "k:3");
    scratch.run(&["scan", "*/*.parquet"]).fails(1, "*/*.parquet: nothing matches");
    scratch.run(&["scan", "[x"]).fails(2, "bad glob");
}

#[test]
fn added_dropped_reordered_and_widened_columns_merge() {
    let scratch = Scratch::with(&[("t/0", "people-numbered"), ("t/1", "people"), ("t/2", "people-evolved")]);
    assert_eq!(scratch.csv(&["t"]), "id,name,age\n7,cy,\n1,ann,\n2,bo,\n5000000000,,30\n");
    assert_eq!(scratch.csv(&["t", "--select", "id", "--where", "age IS NULL AND id > 1"]), "id\n7\n2\n");
    assert_eq!(scratch.csv(&["t", "--select", "age", "--where", "id > 4000000000"]), "age\n30\n");
}

#[test]
fn columns_that_cannot_merge_name_both_files() {
    let scratch = Scratch::with(&[("t/1", "people"), ("t/2", "people-clashing")]);
    let run = scratch.run(&["scan", "t"]);
    run.fails(1, "column `id` is int in t/1 but ");
    run.fails(1, " in t/2");
    assert_eq!(scratch.csv(&["t", "--schema", "name string, id2 int"]), "name,id2\nann,\nbo,\n,\n");
}

#[test]
fn a_given_schema_names_numbered_columns_by_position() {
    let scratch = Scratch::with(&[("t/k=1/f", "people-numbered")]);
    assert_eq!(scratch.csv(&["t"]), "_col0,_col1,k\n7,cy,1\n");
    let named =
        scratch.csv(&["t", "--schema", "struct<n:bigint,who:string,new:date>", "--where", "who = 'cy'"]);
    assert_eq!(named, "n,who,new,k\n7,cy,,1\n");
    assert_eq!(scratch.csv(&["t", "--schema", "n bigint"]), "n,k\n7,1\n");
}

#[test]
fn acid_tables_are_refused() {
    let scratch = people(&["t/k=1/000000_0", "t/k=1/delete_delta_0000002_0000002_0000/bucket_00000"]);
    scratch
        .run(&["scan", "t"])
        .fails(1, "delete_delta_0000002_0000002_0000: this folder belongs to a Hive ACID");
}

#[test]
fn with_a_schema_a_limit_leaves_later_files_unopened() {
    let scratch = people(&["t/1"]);
    scratch.write("t/2", NOT_ORC);
    assert_eq!(scratch.csv(&["t", "--schema", "id int", "--limit", "2", "--threads", "1"]), "id\n1\n2\n");
}

#[test]
fn many_files_need_few_handles_and_are_counted_as_the_system_counts() {
    let scratch = Scratch::with_flows();
    for n in 0..300 {
        fs::create_dir_all(scratch.path(&format!("t/k={}", n % 7))).unwrap();
        fs::hard_link(scratch.path("flows.orc"), scratch.path(&format!("t/k={}/{n}", n % 7))).unwrap();
    }
    // A shell's counters take in those of the children that it has waited for.
    let system_bytes = |arguments: &str| {
        let script = format!("ulimit -n 32; $orcsieve scan {arguments} --threads 2 --format none --stats s");
        let counters = scratch.shell(&format!("{script} && cat /proc/$$/io; true")).stdout();
        counters.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let start_up = system_bytes("t --where 'k = 9' --schema 'k int'");
    for (flags, rows) in [("--where 'record_id = 5' --select port", 300), ("--limit 1", 1)] {
        let system = system_bytes(&format!("t {flags}")) - start_up;
        assert_eq!(scratch.figure("s", "rows_out"), rows);
        let counted = scratch.figure("s", "bytes_read");
        assert!(system.abs_diff(counted) < counted / 100, "{flags}: {system} against {counted}");
    }
}
