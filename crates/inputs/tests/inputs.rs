//! What only a library caller reaches: the types of a table, and the batches themselves.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;

use orcsieve::{
    Result,
    arrow::{array::RecordBatch, datatypes::DataType},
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
