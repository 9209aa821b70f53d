//! What only a library caller reaches: the types of a table, and the batches themselves.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;

use orcsieve::{
    ErrorKind, Result,
    arrow::{
        array::{Array, AsArray, RecordBatch},
        datatypes::DataType,
    },
    parse_schema,
    write::Input,
};
use orcsieve_inputs::{FileInput, Files, Format, InputOptions};

fn read(name: &str, text: &str, options: &InputOptions) -> Result<Vec<RecordBatch>> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let files = Files::list(folder.path().to_str(), options)?;
    let format = Format::detect(&files)?;
    let input = FileInput::open(files, format, options)?;
    input.read(0, &Vec::from_iter(0..input.schema().fields().len()))?.collect()
}

fn table_options() -> InputOptions {
    let table = parse_schema("ID smallint, zip string, price decimal(5,2), absent int").unwrap();
    InputOptions::default().with_table_schema(table)
}

#[test]
fn the_tables_types_hold_unless_a_schema_names_the_column() {
    let options = table_options().with_schema(parse_schema("price float").unwrap());
    for (name, text) in
        [("in.csv", "id,zip,price,new\n1,2,3,4\n"), ("in.jsonl", r#"{"id":1,"zip":2,"price":3,"new":4}"#)]
    {
        let batch = read(name, text, &options).unwrap().remove(0);
        let types: Vec<_> = batch.columns().iter().map(|column| column.data_type().clone()).collect();
        assert_eq!(types, [DataType::Int16, DataType::Utf8, DataType::Float32, DataType::Int64]);
    }
}

#[test]
fn a_value_that_the_table_does_not_hold_is_refused() {
    let cases = [
        ("in.csv", "id\n1\n40000\n", "line 3: `40000` in column `id` is out of the range"),
        ("in.jsonl", r#"{"price":1.255}"#, "line 1: `1.255` in column `price` has digits"),
        ("in.csv", "zip,id\n1,1\nTotal,1\n", "the last row looks like a total"),
    ];
    for (name, text, cause) in cases {
        let message = read(name, text, &table_options()).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}

#[test]
fn json_with_a_new_key_in_each_line_comes_in_small_batches() {
    let text: String = (0..1500).map(|key| format!("{{\"counts\":{{\"{key}\":1}}}}\n")).collect();
    let batches = read("in.jsonl", &text, &InputOptions::default()).unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 1500);
    assert!(batches.iter().all(|batch| batch.get_array_memory_size() < 8 << 20));
}

#[test]
fn json_whose_keys_are_ids_is_refused_unless_they_are_a_map() {
    let lines = |line: fn(usize) -> String| (0..10_000).map(|id| line(id) + "\n").collect::<String>();
    let nested = lines(|id| format!(r#"{{"attrs":{{"u{id}":1}}}}"#));
    let in_one_list = (0..10_000).map(|id| format!(r#"{{"u{id}":1}}"#)).collect::<Vec<_>>().join(",");
    let cases = [
        (nested.clone(), "`attrs` has 4096 different keys so far", "'attrs map<string,string>'"),
        (lines(|id| format!(r#"{{"u{id}":1}}"#)), "the lines have 4096 different keys", "move them"),
        (lines(|id| format!(r#"{{"a":{{"x{}":{{"y{id}":1}}}}}}"#, id % 200)), "`a` has 200 different", "map"),
        (format!(r#"{{"a":{{"b":[{in_one_list}]}}}}"#), "`a.b` has 10000 different keys", "give `a` a type"),
    ];
    for (text, cause, advice) in cases {
        let error = read("in.jsonl", &text, &InputOptions::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LimitExceeded);
        assert!(error.to_string().contains(cause) && error.to_string().contains(advice), "{error}");
    }

    let as_map = InputOptions::default().with_schema(parse_schema("attrs map<string,string>").unwrap());
    let batches = read("in.jsonl", &nested, &as_map).unwrap();
    assert_eq!(batches.iter().map(|batch| batch["attrs"].as_map().keys().len()).sum::<usize>(), 10_000);
}

#[test]
fn json_lists_of_sparse_objects_come_in_small_batches() {
    let line = |row: usize| {
        let items: Vec<_> = (0..50).map(|item| format!(r#"{{"k{}":1}}"#, (row + item) % 200)).collect();
        format!("{{\"events\":[{}]}}\n", items.join(","))
    };
    let batches =
        read("in.jsonl", &(0..200).map(line).collect::<String>(), &InputOptions::default()).unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 200);
    assert!(batches.iter().all(|batch| batch.get_array_memory_size() < 8 << 20));
}
