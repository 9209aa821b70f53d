//! `orcsieve inspect`.

use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn json_accounts_for_the_files_bytes_and_its_schema_can_be_given_back() {
    let scratch = Scratch::with_flows();
    let file = scratch.run(&["inspect", "flows.orc", "--json"]).json();
    let facts =
        ["rows", "compression", "compression_block_bytes", "row_index_stride"].map(|name| &file[name]);
    assert_eq!(json!(facts), json!([20_000, "zlib", 4096, 1000]));
    assert_eq!(file["stripes"][0]["rows"], 20_000);

    let columns = file["columns"].as_array().unwrap();
    let with_bloom =
        columns.iter().filter(|column| column["bloom_filter"] == true).map(|column| &column["name"]);
    assert_eq!(with_bloom.collect::<Vec<_>>(), ["phone_number"]);
    let shares: f64 = columns.iter().map(|column| column["share"].as_f64().unwrap()).sum();
    assert!((0.99..1.0).contains(&shares), "{shares}");

    let schema = file["schema"].as_str().unwrap();
    let rows = ["flows.orc", "--limit", "5"];
    assert_eq!(scratch.csv(&[&rows[..], &["--schema", schema]].concat()), scratch.csv(&rows));
}

#[test]
fn text_shows_the_writer_columns_and_stripes() {
    let text = Scratch::with(&[("f", "nested")]).run(&["inspect", "f"]).stdout();
    let line = |start| text.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(line("writer").contains("Apache ORC C++"), "{text}");
    assert!(line("map").contains('%') && line("map").ends_with(" map<int,string>"), "{text}");
    assert_eq!(text.lines().last().unwrap().split_whitespace().take(2).collect::<Vec<_>>(), ["0", "3"]);
}

#[test]
fn what_is_no_orc_file_is_named() {
    let scratch = Scratch::with(&[]);
    scratch.write("t/notes", "some text");
    scratch.write("t/empty", "");
    scratch.run(&["inspect", "t"]).fails(1, "t/notes: not an ORC file");
    scratch.run(&["inspect", "none"]).fails(1, "none: no such file");
    scratch.run(&["inspect", "t/notes"]).fails(1, "t/notes: not an ORC file");
    assert_eq!(scratch.run(&["inspect", "t/empty", "--json"]).json()["rows"], 0);
}

#[test]
fn a_table_has_partitions_bounds_nulls_and_warnings() {
    let scratch = Scratch::with(&[]);
    let many: String = (0..50).map(|id| format!("{id},x{id},2024-01-31 13:00:00.5,1.5,a\n")).collect();
    scratch.write("1.csv", format!("id,s,at,price,k\n{many}-7,,,,b\n9,y,2023-01-01,-2.25,\n"));
    scratch.write("2.csv", "id,late,k\n3000000000,true,a\n");
    let first = "$orcsieve write 1.csv --output t --partition-by k --schema 'id int, price decimal(5,2)'";
    scratch
        .shell(&format!("{first} && $orcsieve write 2.csv --output t --mode append --schema 'id bigint'"))
        .stdout();

    let table = scratch.run(&["inspect", "t", "--json"]).json();
    let pick = |list: &str, names: &[&str]| -> Value {
        let facts = |item: &Value| Value::from_iter(names.iter().map(|name| item[name].clone()));
        table[list].as_array().unwrap().iter().map(facts).collect()
    };
    let columns = json!([
        ["id", "bigint", 0, -7, 3_000_000_000_u64, 0],
        ["s", "string", 2, "x0", "y", 0],
        ["at", "timestamp", 2, "2023-01-01T00:00:00", "2024-01-31T13:00:00.500", 0],
        ["price", "decimal(5,2)", 2, "-2.25", "1.50", 0],
        ["late", "boolean", 52, true, true, 3],
        ["k", "string", 1, "a", "b", 0],
    ]);
    assert_eq!(pick("columns", &["name", "type", "nulls", "min", "max", "missing_files"]), columns);
    let partitions = json!([["k=__HIVE_DEFAULT_PARTITION__", 1, 1], ["k=a", 2, 51], ["k=b", 1, 1]]);
    assert_eq!(pick("partitions", &["name", "files", "rows"]), partitions);
    let warnings = json!([
        ["small_files", "2 of 4 files are under 16 MiB, and compacting would join them"],
        ["skew", "the partition k=a has 51 times the rows of the median one"],
        ["schema_drift", "column `id` is bigint in 1 file, int in 3 files"],
        ["schema_drift", "column `late` is missing from 3 files"],
    ]);
    assert_eq!(pick("warnings", &["kind", "message"]), warnings);

    let text = scratch.run(&["inspect", "t"]).stdout();
    assert!(text.contains("partitions   3, by k\n") && text.contains("warning: the partition k=a"), "{text}");
    assert_eq!(scratch.run(&["inspect", "t/k=b", "--json"]).json()["warnings"], json!([]));
    let file = table["files"][0]["path"].as_str().unwrap();
    assert_eq!(scratch.run(&["inspect", file, "--json"]).json()["columns"][0]["max"], 9);
}
