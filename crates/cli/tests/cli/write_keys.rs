//! `orcsieve write` of text into a table whose files record no types for its partition columns.

use crate::{support::Scratch, write::write};

const OVERWRITE: &str = "--output t --tasks 1 --mode overwrite-partitions";

/// A table `t` with the id 1 in a folder `k=` of each of `values`.
fn table(values: &[&str]) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.write("one.csv", "id\n1\n");
    write(&scratch, "one.csv --output one --tasks 1", &[]).stdout();
    for value in values {
        scratch.shell(&format!("mkdir -p t/k={value} && cp one/*.orc t/k={value}")).stdout();
    }
    scratch
}

#[test]
fn text_replaces_the_partition_that_readers_take_it_for() {
    let cases = [
        (["1.10", "1.1"], "a.csv", "id,k\n9,1.10\n"),
        (["0.50", "0.75"], "a.csv", "id,k\n9,0.50\n"),
        (["0.50", "0.75"], "a.jsonl", r#"{"id":9,"k":0.50}"#),
        (["2024-01-02", "2024-01-03"], "a.csv", "id,k\n9,2024-01-02 00:00:00\n"),
        (["TRUE", "FALSE"], "a.csv", "id,k\n9,TRUE\n"),
        (["2024-01-01T10%3A00%3A00", "x"], "a.jsonl", r#"{"id":9,"k":"2024-01-01T10:00:00"}"#),
        (["9", "10"], "a.csv", "id,k\n9,09\n"),
    ];
    for (values, name, text) in cases {
        let scratch = table(&values);
        scratch.write(name, text);
        write(&scratch, OVERWRITE, &["t"]).stdout();
        write(&scratch, OVERWRITE, &[name]).stdout();
        let ids = values.map(|value| scratch.csv(&[&format!("t/k={value}"), "--select", "id"]));
        assert_eq!(ids, ["id\n9\n", "id\n1\n"], "{text}");
        assert_eq!(scratch.csv(&["t"]).lines().count(), 3, "{text}");
    }
}

#[test]
fn only_a_schema_changes_a_keys_type() {
    for values in [["10", "9"], ["2024-01-02", "2024-01-03"]] {
        let scratch = table(&values);
        scratch.write("a.csv", "id,k\n9,NA\n");
        write(&scratch, OVERWRITE, &["a.csv"]).fails(1, "--schema 'k string'");
        write(&scratch, OVERWRITE, &["a.csv", "--schema", "k string"]).stdout();
        assert_eq!(scratch.csv(&["t"]), format!("id,k\n1,{}\n1,{}\n9,NA\n", values[0], values[1]));
    }
}

#[test]
fn a_key_with_only_nulls_has_no_type_yet() {
    let scratch = table(&["__HIVE_DEFAULT_PARTITION__"]);
    scratch.write("a.csv", "id,k\n9,5\n");
    write(&scratch, OVERWRITE, &["a.csv"]).stdout();
    assert_eq!(scratch.run(&["scan", "t", "--where", "id = 9", "--format", "jsonl"]).json()["k"], 5);
}

#[test]
fn an_input_without_the_key_is_refused() {
    write(&table(&["1"]), OVERWRITE, &["one.csv"]).fails(2, "partitioned by `k`, and the input lacks");
}
