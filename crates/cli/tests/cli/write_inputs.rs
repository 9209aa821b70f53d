//! CSV, JSON lines and Parquet as the input of `orcsieve write`.

use std::{fs::File, sync::Arc};

use orcsieve::{
    Table, TableOptions,
    arrow::{
        array::*,
        datatypes::{Date32Type, Int32Type},
    },
};
use parquet::{
    arrow::ArrowWriter,
    data_type::{Int96, Int96Type},
    file::{metadata::KeyValue, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

use crate::{
    support::{Run, Scratch},
    write::write,
};

const CLEAN: &str = "\
id,city,amount,day,ok
1,Zürich,1234.5,2024-01-31,true
2,\"a, \"\"b\"\"\",,2024-02-01,false
3,Oslo,-7,2024-02-02,true
";

fn convert(name: &str, content: impl AsRef<[u8]>, more: &[&str]) -> (Scratch, Run) {
    let scratch = Scratch::with(&[]);
    scratch.write(name, content);
    let run = write(&scratch, &format!("{name} --output t --tasks 1"), more);
    (scratch, run)
}

/// The types and then the rows of the table `t`.
fn table((scratch, run): (Scratch, Run)) -> String {
    run.stdout();
    let schema = Table::open(scratch.path("t").to_str(), &TableOptions::default()).unwrap().schema();
    let types: Vec<_> = schema.fields().iter().map(|field| field.data_type().to_string()).collect();
    format!("{}\n{}", types.join(" "), scratch.run(&["scan", "t", "--format", "jsonl"]).stdout())
}

#[test]
fn a_csv_as_people_save_it_gives_the_clean_ones_table() {
    let clean = table(convert("in.csv", CLEAN, &[]));
    assert!(clean.starts_with("Int64 Utf8 Float64 Date32 Boolean\n"), "{clean}");
    assert!(
        clean.contains(r#"{"id":2,"city":"a, \"b\"","amount":null,"day":"2024-02-01","ok":false}"#),
        "{clean}"
    );
    let separated = |separator: &str| CLEAN.replace(',', separator).replace(&format!("a{separator} "), "a, ");
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\n\n  \n"),
        CLEAN.replace('\n', "\r\n,,,,\r\n"),
        CLEAN.replace('\n', ",\n"),
        separated(";"),
        separated("\t"),
        separated(" , "),
        format!("sep=|\n{}", separated("|")),
        CLEAN.replace("true", "TRUE").replace("1234.5", "\"1.2345E3\""),
    ];
    for text in variants {
        assert_eq!(table(convert("in.CSV", &text, &[])), clean, "{text}");
    }
}

#[test]
fn an_ambiguous_or_broken_csv_is_refused_with_its_line() {
    let cases = [
        (format!("Sales\n\n{CLEAN}"), "line 3: the row has 5 fields, but the header in line 1 names 1"),
        (format!("Sales,,,,\n{CLEAN}"), "no title or notes"),
        (format!("{CLEAN}4,Rome\n"), "line 5: the row has 2 fields"),
        (format!("{CLEAN},Total,1227.5,,\n"), "line 5: the last row looks like a total"),
        (CLEAN.replace("Oslo", "\"Oslo"), "line 4: a quote is left open"),
        (
            CLEAN.replace("1234.5", "\"1.234,5\""),
            "line 2: `1.234,5` in column `amount` is not a plain number",
        ),
        (CLEAN.replace("2024-01-31", "01/02/2024"), "line 2: `01/02/2024` in column `day` is not a date"),
        (CLEAN.replace("3,Oslo", "x,Oslo").replace('\n', "\r\n"), "line 4: `x` in column `id`"),
        (CLEAN.replace("ok", "ID"), "names `ID` twice"),
        (CLEAN.split_once('\n').unwrap().1.into(), "line 1: `1` looks like a value"),
        (
            "id;amount\n1;950\n2;1.234\n".into(),
            "line 3: the point in `1.234` in column `amount` may separate",
        ),
        (String::new(), "it is empty"),
    ];
    for (text, cause) in cases {
        convert("in.csv", text, &[]).1.fails(1, cause);
    }
    convert("in.csv", b"city\nZ\xfcrich\n", &[]).1.fails(1, "in.csv: line 2: the text is not UTF-8");
    convert("in.csv", CLEAN, &["--schema", "city int"])
        .1
        .fails(1, "line 2: `Zürich` in column `city` is no int");
    convert("in.dat", CLEAN, &[]).1.fails(1, "--input-format");
}

#[test]
fn csv_values_keep_what_they_say() {
    let text =
        "zip,big,note,at,price\n007,12345678901234567890,\" NULL \",2024-01-31 13:00:00.123456789,\"1,5\"\n";
    let kept = table(convert("in.dat", text, &["--input-format", "csv", "--schema", "`price` string"]));
    assert!(
        kept.contains(r#"{"zip":"007","big":"12345678901234567890","note":" NULL ","at":"2024-01-31"#),
        "{kept}"
    );
    assert!(kept.contains(r#"13:00:00.123456789","price":"1,5"}"#), "{kept}");
}

#[test]
fn times_with_a_zone_are_stored_in_utc_as_the_type_that_spark_reads() {
    let paris = TimestampMicrosecondArray::from(vec![3_600_000_000]).with_timezone("Europe/Paris");
    let rows = RecordBatch::try_from_iter([("at", Arc::new(paris) as ArrayRef)]).unwrap();
    let mut parquet = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    parquet.write(&rows).unwrap();
    let plain = table(convert("in.csv", "at\n1970-01-01 01:00:00\n", &[]));
    assert_eq!(table(convert("in.parquet", parquet.into_inner().unwrap(), &[])), plain);
    assert_eq!(table(convert("in.csv", "at\n1970-01-01T03:00:00+02:00\n", &[])), plain);
}

#[test]
fn files_are_matched_by_name_and_take_columns_from_their_folders() {
    let scratch = Scratch::with(&[]);
    scratch.write("in/day=1/a.csv", "id,name\n1,x\n2,y\n");
    scratch.write("in/day=2/b.csv", "Score;ID\n0.5;3\n");
    write(&scratch, "in --output t --partition-by day --tasks 1 --where id<>2", &[]).stdout();
    assert_eq!(scratch.csv(&["t"]), "id,name,Score,day\n1,x,,1\n3,,0.5,2\n");
    scratch.write("in/notes.txt", "id\nnot data\n");
    write(&scratch, "in --output u --tasks 1", &[]).fails(1, "not of one format");
}

#[test]
fn json_lines_keep_their_nesting_and_order_of_keys() {
    let text =
        "\u{feff}{\"z\":1,\"tags\":[\"a\"],\"at\":{\"x\":1.5}}\r\n\r\n{\"at\":null,\"z\":2,\"late\":true}";
    let rows = table(convert("in.jsonl", text, &[]));
    let expected = [
        r#"{"z":1,"tags":["a"],"at":{"x":1.5},"late":null}"#,
        r#"{"z":2,"tags":null,"at":null,"late":true}"#,
    ];
    assert_eq!(Vec::from_iter(rows.lines().skip(1)), expected);
    convert("in.json", "[[{\"z\":1}]]", &[]).1.fails(1, "in.json: line 1: the value is no object");
    convert("in.json", "{\"z\":1}\n{\"z\":2,}", &[]).1.fails(1, "line 2: bad JSON at byte 8: Trailing comma");
}

#[test]
fn parquet_is_read_with_its_own_types() {
    let scratch = Scratch::with(&[]);
    let rows = RecordBatch::try_from_iter([
        ("key", Arc::new(DictionaryArray::<Int32Type>::from_iter(["b", "a", "b"])) as ArrayRef),
        ("count", Arc::new(UInt64Array::from(vec![u64::MAX, 1, 2]))),
        ("note", Arc::new(StringViewArray::from(vec![Some("x"), None, Some("z")]))),
    ])
    .unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(scratch.path("data")).unwrap(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    writer.close().unwrap();
    write(&scratch, "data --output t --partition-by key --sort-by count --tasks 1", &[]).stdout();
    assert_eq!(scratch.csv(&["t"]), "count,note,key\n1,,a\n2,z,b\n18446744073709551615,x,b\n");
    convert("cut.parquet", "PAR1 and no more", &[]).1.fails(1, "cut.parquet: ");
}

#[test]
fn sparks_parquet_timestamps_keep_the_year_9999() {
    let schema = parse_message_type("message m { required int96 until; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let last_julian_day = Int96::from(vec![0, 0, 5_373_484]);
    column.typed::<Int96Type>().write_batch(&[last_julian_day], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let rows = table(convert("in.parquet", writer.into_inner().unwrap(), &[]));
    assert!(rows.contains("9999-12-31"), "{rows}");
}

#[test]
fn parquet_columns_are_merged_without_losing_one() {
    let parquet = |columns: &[(&str, ArrayRef)]| {
        let rows = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
        writer.write(&rows).unwrap();
        writer.into_inner().unwrap()
    };
    let (one, none): (ArrayRef, ArrayRef) =
        (Arc::new(Int64Array::from(vec![1])), Arc::new(NullArray::new(1)));
    let scratch = Scratch::with(&[]);
    scratch.write("in/1.parquet", parquet(&[("a", one.clone()), ("b", none.clone())]));
    scratch.write("in/2.parquet", parquet(&[("a", none), ("b", one.clone())]));
    write(&scratch, "in --output t --tasks 1", &[]).stdout();
    assert_eq!(scratch.csv(&["t"]), "a,b\n1,\n,1\n");
    let twins = parquet(&[("id", one.clone()), ("ID", one)]);
    convert("in.parquet", twins, &[]).1.fails(1, "two columns are called `ID`");
}

#[test]
fn json_keeps_large_integers_and_nulls_in_lists() {
    let rows = table(convert("in.jsonl", r#"{"id":18446744073709551615,"items":[null,{"n":1}]}"#, &[]));
    assert!(rows.contains(r#"{"id":"18446744073709551615","items":[null,{"n":1}]}"#), "{rows}");
    let lines = [
        r#"{"wide":-123456789012345678901,"mixed":[{"n":9007199254740993}],"exact":9007199254740992,"far":1e30}"#,
        r#"{"wide":1,"mixed":[{"n":0.5}],"exact":0.5,"long":9007199254740993}"#,
    ];
    let rows = table(convert("in.jsonl", lines.join("\n"), &[]));
    assert!(rows.contains(" Float64 Float64 Int64\n"), "{rows}");
    assert!(
        rows.contains(r#"{"wide":"-123456789012345678901","mixed":[{"n":"9007199254740993"}]"#),
        "{rows}"
    );
}

#[test]
fn a_json_value_that_changes_its_form_is_named_with_its_line() {
    let forms = ["1", "[1]", "{}", "[[1]]"];
    for (first, second) in forms.iter().flat_map(|first| forms.map(|second| (*first, second))) {
        if first != second {
            let text = format!("{{\"a\":{{\"b\":{first}}}}}\n{{\"a\":{{\"b\":{second}}}}}");
            convert("in.jsonl", text, &[]).1.fails(1, "in.jsonl: line 2: `a.b` changes between");
        }
    }
}

#[test]
fn csv_numbers_are_taken_where_they_are_exact_and_plain() {
    let types = |text, more: &[&str]| table(convert("in.csv", text, more)).lines().next().unwrap().to_owned();
    assert_eq!(
        types("a,b,c\n9007199254740993,9007199254740992,1.234\n0.5,0.5,1\n", &[]),
        "Utf8 Float64 Float64"
    );
    assert_eq!(types("a;b\n1.234;0.125\n2.5;1\n", &[]), "Float64 Float64");
    assert_eq!(types("city;2024\nOslo;1.234\n", &["--schema", "`2024` double"]), "Utf8 Float64");
}

#[test]
fn csv_keeps_spaces_long_amounts_and_far_times() {
    let text = "name,amount,at\n\" a \",12345678901234567.89,9999-12-31T00:00:00\n";
    let (scratch, run) = convert("in.csv", text, &["--schema", "at timestamp"]);
    run.stdout();
    assert_eq!(scratch.csv(&["t"]), text);
}

#[test]
fn columns_that_only_some_partitions_have_are_explained() {
    let scratch = Scratch::with(&[]);
    for (folder, text) in [("t/d=1", "id,at\n1,9999-12-31\n"), ("t/d=2", "extra,at\n2,2024-01-31 10:00:00\n")]
    {
        scratch.write("in.csv", text);
        write(&scratch, "in.csv --tasks 1 --output", &[folder]).stdout();
    }
    assert_eq!(scratch.csv(&["t", "--where", "d = 1 AND extra IS NULL", "--select", "id"]), "id\n1\n");
    scratch.run(&["scan", "t", "--format", "none"]).fails(1, "timestamp unit `us`");
}

/// The rows of the table `t`, as exact CSV.
fn rows((scratch, run): (Scratch, Run)) -> String {
    run.stdout();
    scratch.csv(&["t"])
}

fn types(converted: (Scratch, Run)) -> String {
    table(converted).lines().next().unwrap().to_owned()
}

fn parquet_of(name: &str, values: impl Array + 'static) -> Vec<u8> {
    let rows = RecordBatch::try_from_iter([(name, Arc::new(values) as ArrayRef)]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn json_times_are_typed_as_csvs_are() {
    let json = r#"{"day":"2018-03-24","at":"2018-03-24T18:15:20+01:00","fine":"2018-03-24 17:15:20.000000001"}
{"day":"","at":"2018-03-24T17:35Z","fine":"2018-03-25"}"#;
    let csv = "day,at,fine\n2018-03-24,2018-03-24T18:15:20+01:00,2018-03-24 17:15:20.000000001\n\
               ,2018-03-24T17:35Z,2018-03-25\n";
    assert_eq!(table(convert("in.jsonl", json, &[])), table(convert("in.csv", csv, &[])));
    let later = rows(convert("in.jsonl", json, &["--where", "at >= '2018-03-24 17:30:00'"]));
    assert_eq!(later, "day,at,fine\n,2018-03-24T17:35:00,2018-03-25T00:00:00\n");

    let nested =
        types(convert("in.jsonl", r#"{"a":[{"on":"2018-03-24","note":"01/02/2024","n":"12"}]}"#, &[]));
    assert!(nested.contains("\"on\": Date32, \"note\": Utf8, \"n\": Utf8"), "{nested}");
    let stray = r#"{"a":{"on":["2018-03-24","2018-03-25","soon"]}}"#;
    convert("in.jsonl", stray, &[]).1.fails(1, "line 1: `soon` in column `a.on.item` is not a date");
    let half_zoned = "{\"at\":\"2018-03-24T17:15:20\"}\n{\"at\":\"2018-03-24T17:15:20Z\"}";
    convert("in.jsonl", half_zoned, &[]).1.fails(1, "line 2: `2018-03-24T17:15:20Z` in column `at`");
    convert("in.jsonl", r#"{"at":1521911720}"#, &["--schema", "at timestamp"]).1.fails(1, "is no timestamp");
}

#[test]
fn long_decimals_keep_their_digits() {
    let expected = "d\n99999999999999.9999\n1.5000\n-3.0000\n";
    assert_eq!(rows(convert("in.csv", "d\n99999999999999.9999\n1.5\n-3\n", &[])), expected);
    assert_eq!(
        rows(convert("in.jsonl", "{\"d\":99999999999999.9999}\n{\"d\":15e-1}\n{\"d\":-3}", &[])),
        expected
    );
    let doubles =
        "shortest,numpy,printf\n0.30000000000000004,1.000000000000000056e-01,0.10000000000000001\n1,1,NaN\n";
    assert_eq!(types(convert("in.csv", doubles, &[])), "Float64 Float64 Float64");
    convert("in.csv", "d\n99999999999999.9999\n1e40\n", &[]).1.fails(1, "more digits than a double keeps");
}

#[test]
fn digits_that_a_given_type_has_no_room_for_need_leave_to_be_rounded() {
    let cases = [
        ("decimal(5,2)", "1.255", "1.26"),
        ("int", "2.5", "3"),
        ("float", "16777217", "16777216.0"),
        ("double", "99999999999999.9999", "100000000000000.0"),
        ("date", "\"2024-01-31 13:00:00\"", "2024-01-31"),
        ("timestamp", "\"2024-01-31T13:00:00.0000000019\"", "2024-01-31T13:00:00.000000001"),
    ];
    for (type_name, value, rounded) in cases {
        let schema = format!("v {type_name}");
        for (name, text) in
            [("in.csv", format!("v\n{value}\n")), ("in.jsonl", format!("\n{{\"v\":{value}}}"))]
        {
            let (_, refused) = convert(name, &text, &["--schema", &schema]);
            refused.fails(1, "has no room for");
            refused.fails(1, "line 2: ");
            let allowed = convert(name, &text, &["--schema", &schema, "--allow-rounding"]);
            assert_eq!(rows(allowed), format!("v\n{rounded}\n"));
        }
    }
    let exact =
        convert("in.csv", "a,b,c\n1.2500,7.0,19.99\n", &["--schema", "a decimal(5,2), b int, c float"]);
    assert_eq!(rows(exact), "a,b,c\n1.25,7,19.99\n");
    for (schema, value) in [("v decimal(5,2)", "1000"), ("v tinyint", "128"), ("v float", "1e39")] {
        let flags = ["--schema", schema, "--allow-rounding"];
        convert("in.csv", format!("v\n{value}\n"), &flags).1.fails(1, "out of the range");
    }
}

#[test]
fn parquet_values_must_fit_a_given_type() {
    let doubles = parquet_of("v", Float64Array::from(vec![Some(2.0), None, Some(1.255)]));
    assert_eq!(
        rows(convert("in.parquet", &doubles, &["--schema", "v decimal(5,3)"])),
        "v\n2.000\n\"\"\n1.255\n"
    );
    convert("in.parquet", &doubles, &["--schema", "v int"]).1.fails(1, "column `v`: `1.255` does not fit");
    assert_eq!(
        rows(convert("in.parquet", &doubles, &["--schema", "v int", "--allow-rounding"])),
        "v\n2\n\"\"\n1\n"
    );

    let strings = parquet_of("v", StringArray::from(vec!["1.5", "1.255"]));
    assert_eq!(rows(convert("in.parquet", &strings, &["--schema", "v decimal(5,3)"])), "v\n1.500\n1.255\n");
    convert("in.parquet", &strings, &["--schema", "v decimal(5,2)"]).1.fails(1, "has no room for");

    let member = |value: i64| Arc::new(Int64Array::from(vec![value])) as ArrayRef;
    let points = parquet_of("v", StructArray::try_from(vec![("x", member(1)), ("y", member(2))]).unwrap());
    let swapped = table(convert("in.parquet", &points, &["--schema", "v struct<y:int,x:int>"]));
    assert!(swapped.contains(r#"{"v":{"y":2,"x":1}}"#), "{swapped}");
    convert("in.parquet", &points, &["--schema", "v struct<x:int,z:int>"]).1.fails(1, "has no field for `y`");
    convert("in.parquet", &doubles, &["--schema", "v timestamp"]).1.fails(1, "cannot hold double");

    let far = parquet_of(
        "v",
        TimestampMicrosecondArray::from(vec![253_402_214_400_000_000]).with_timezone("+02:00"),
    );
    assert_eq!(rows(convert("in.parquet", &far, &["--schema", "v timestamp"])), "v\n9999-12-31T00:00:00\n");
    let far = parquet_of("v", Date32Array::from(vec![2_932_896]));
    assert_eq!(rows(convert("in.parquet", &far, &["--schema", "v timestamp"])), "v\n9999-12-31T00:00:00\n");
}

#[test]
fn rounding_is_no_leave_to_give_a_parquet_value_another_meaning() {
    let number = parquet_of("v", Int32Array::from(vec![20_240_102]));
    let numbers =
        parquet_of("v", ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(20_240_102)])]));
    let cases = [
        (number.clone(), "date"),
        (number.clone(), "binary"),
        (number.clone(), "boolean"),
        (number, "array<int>"),
        (numbers.clone(), "array<date>"),
        (numbers, "string"),
        (parquet_of("v", Date32Array::from(vec![1])), "int"),
        (parquet_of("v", TimestampMicrosecondArray::from(vec![1])), "bigint"),
        (parquet_of("v", Time64MicrosecondArray::from(vec![1])), "bigint"),
        (parquet_of("v", Float64Array::from(vec![1e300])), "float"),
        (parquet_of("v", StringArray::from(vec!["2024-01-31 23:59:60"])), "timestamp"),
    ];
    for (file, type_name) in cases {
        let flags = ["--schema", &format!("v {type_name}"), "--allow-rounding"];
        convert("in.parquet", &file, &flags[..2]).1.fails(1, "column `v`");
        convert("in.parquet", &file, &flags).1.fails(1, "column `v`");
    }
    let noon = parquet_of("v", Time64MicrosecondArray::from(vec![43_200_000_000]));
    assert_eq!(rows(convert("in.parquet", noon, &["--schema", "v string"])), "v\n12:00:00\n");
    let price = parquet_of("v", Float64Array::from(vec![19.99]));
    assert_eq!(rows(convert("in.parquet", price, &["--schema", "v float"])), "v\n19.99\n");
}

#[test]
fn a_time_that_is_refused_is_told_the_cause() {
    for flags in [&[][..], &["--schema", "v timestamp", "--allow-rounding"]] {
        convert("in.csv", "v\n2024-01-31 23:59:60\n", flags).1.fails(1, "is a leap second");
    }
    let mixed = "{\"v\":\"2024-01-31\"}\n{\"v\":\"2024-01-31T13:00:00Z\"}\n";
    convert("in.jsonl", mixed, &[]).1.fails(1, "has an offset from UTC, but `2024-01-31` has none");
    let in_utc = rows(convert("in.jsonl", mixed, &["--schema", "v timestamp"]));
    assert_eq!(in_utc, "v\n2024-01-31T00:00:00\n2024-01-31T13:00:00\n");
}

#[test]
fn json_strings_for_nan_and_infinity_are_doubles() {
    let text = r#"{"a":1.5,"b":"NaN","c":"NaN"}
{"a":"-Infinity","b":"Infinity","c":"Nancy"}
"#;
    assert_eq!(table(convert("in.jsonl", text, &[])), format!("Float64 Float64 Utf8\n{text}"));
}

#[test]
fn json_keys_in_two_letter_cases_do_not_split_a_tables_column() {
    let (scratch, first) = convert("in.jsonl", r#"{"id":1}"#, &[]);
    first.stdout();
    scratch.write("more.jsonl", "{\"id\":50}\n{\"ID\":51}\n");
    write(&scratch, "more.jsonl --output t --tasks 1 --mode append", &[]).fails(1, "both `id` and `ID`");
}

#[test]
fn int96_timestamps_keep_their_nanoseconds() {
    let parquet = |values: &[Int96]| {
        let schema = parse_message_type("message m { required int96 at; }").unwrap();
        let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int96Type>().write_batch(values, None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        writer.into_inner().unwrap()
    };
    let (fine, far) = (Int96::from(vec![1_001, 0, 2_440_588]), Int96::from(vec![0, 0, 5_373_484]));
    assert_eq!(rows(convert("in.parquet", parquet(&[fine]), &[])), "at\n1970-01-01T00:00:00.000001001\n");
    convert("in.parquet", parquet(&[fine, far]), &[]).1.fails(1, "both nanoseconds and years outside");
    let rounded = rows(convert("in.parquet", parquet(&[fine, far]), &["--allow-rounding"]));
    assert_eq!(rounded, "at\n1970-01-01T00:00:00.000001\n9999-12-31T00:00:00\n");
}

#[test]
fn sparks_julian_days_keep_their_year_month_and_day() {
    let julian_year_one = -719_164;
    let days =
        ListArray::from_iter_primitive::<Date32Type, _, _>([Some([Some(julian_year_one), None, Some(0)])]);
    let time = TimestampMicrosecondArray::from(vec![i64::from(julian_year_one) * 86_400_000_000 + 1_000_000]);
    let batch = RecordBatch::try_from_iter([
        ("days", Arc::new(days) as ArrayRef),
        ("at", Arc::new(time.with_timezone("UTC"))),
    ])
    .unwrap();
    let cases: [(&[_], _); 3] = [
        (&[("version", "2.4.8")], "0001-01-01"),
        (&[("version", "3.5.1"), ("legacyDateTime", "")], "0001-01-01"),
        (&[("version", "3.5.1")], "0000-12-30"),
    ];
    for (entries, day) in cases {
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        for (key, value) in entries {
            writer.append_key_value_metadata(KeyValue::new(
                format!("org.apache.spark.{key}"),
                (*value).to_owned(),
            ));
        }
        let rows = table(convert("in.parquet", writer.into_inner().unwrap(), &[]));
        assert!(
            rows.contains(&format!(r#"{{"days":["{day}",null,"1970-01-01"],"at":"{day}T00:00:01"}}"#)),
            "{rows}"
        );
    }
}

#[test]
fn a_word_is_null_in_every_column_or_in_none() {
    let text = "n,country\n1,NA\nNA,\"NA\"\n\"NA\",-\n";
    convert("in.csv", text, &[]).1.fails(1, "line 3: `NA` in column `n` is not a plain number");
    convert("in.csv", text, &[]).1.fails(1, "--null 'NA'");
    assert_eq!(rows(convert("in.csv", text, &["--schema", "n string"])), "n,country\n1,NA\nNA,NA\nNA,-\n");
    assert_eq!(rows(convert("in.csv", text, &["--null", "NA", "--null", "-"])), "n,country\n1,\n,NA\n,\n");
    convert("in.jsonl", "{}", &["--null", "NA"]).1.fails(2, "--null is only for CSV");
}

#[test]
fn quotes_tell_text_from_null_unless_every_field_has_them() {
    assert_eq!(rows(convert("in.csv", "\"n\",\"s\"\n1,\"\"\n\"\",x\n2,\n", &[])), "n,s\n1,\"\"\n,x\n2,\n");
    let all_quoted = "\"n\",\"s\"\n\"1\",\"\"\n\"2\",\"NA\"\n";
    assert_eq!(rows(convert("in.csv", all_quoted, &["--null", "NA"])), "n,s\n1,\n2,\n");
    convert("in.csv", "s\n\"say \"hi\" \"\n", &[])
        .1
        .fails(1, "line 2: a quote is left open, or text follows");
}

#[test]
fn a_blank_row_that_may_be_a_row_of_nulls_is_never_dropped_unasked() {
    for (text, schema, without) in
        [("n,s\n1,x\n,\n", "n int, s string", "n,s\n1,x\n"), ("s\n\nx\n", "s string", "s\nx\n")]
    {
        convert("in.csv", text, &[]).1.fails(1, "give --blank-rows keep");
        assert_eq!(rows(convert("in.csv", text, &["--schema", schema])), text);
        assert_eq!(rows(convert("in.csv", text, &["--blank-rows", "keep"])), text);
        assert_eq!(rows(convert("in.csv", text, &["--blank-rows", "skip", "--schema", schema])), without);
        assert_eq!(rows(convert("in.csv", text.replace('\n', "\r\n"), &["--blank-rows", "keep"])), text);
    }
    assert_eq!(rows(convert("in.csv", "n\n1\n\"\"\n\n", &["--schema", "n int"])), "n\n1\n\"\"\n");
}

#[test]
fn json_that_a_type_does_not_hold_is_refused_with_its_line() {
    let both_forms = "{\"m\":{\"1\":\"a\"}}\n{\"m\":[{\"key\":1,\"value\":\"a\"}]}";
    let maps = table(convert("in.jsonl", both_forms, &["--schema", "m map<int,string>"]));
    assert_eq!(maps.matches(r#"{"m":[{"key":1,"value":"a"}]}"#).count(), 2, "{maps}");
    let cases = [
        ("v map<int,int>", r#"[{"key":null,"value":1}]"#, "`null` in column `v` is a null key"),
        ("v map<int,int>", r#"[{"k":1}]"#, "`[…]` in column `v` is no map"),
        (
            "v struct<a:int>",
            r#"{"a":1,"b":2}"#,
            "`b` in column `v` is a key that the column's type has no field",
        ),
        ("v struct<a:int>", r#"{"a":1,"a":2}"#, "`a` in column `v` is a key that one object has twice"),
        ("v array<array<int>>", r#"[[],[1,"x"]]"#, "`x` in column `v` is no int"),
        ("v uniontype<int>", r#"{"tag":1,"value":2}"#, "`{…}` in column `v` is no value of the union"),
        ("v binary", r#""0g""#, "`0g` in column `v` is not bytes in hexadecimal"),
    ];
    for (schema, value, cause) in cases {
        let text = format!("{{}}\n{{\"v\":{value}}}\n{{}}");
        convert("in.jsonl", text, &["--schema", schema]).1.fails(1, &format!("line 2: {cause}"));
    }
    convert("in.jsonl", format!("{{\"v\":{}", "[".repeat(50_000)), &[]).1.fails(1, "values nest more than");
}

#[test]
fn columns_and_types_do_not_depend_on_what_a_filter_prunes() {
    let scratch = Scratch::with(&[]);
    scratch.write("in/day=1/a.csv", "code\n123\n9\n");
    scratch.write("in/day=2/a.csv", "code,added\nabc,1\nxyz,2\n");
    for (table, schema) in [("t", "code string"), ("u", "day int")] {
        let filter = "day = 1 AND code > '5' AND added IS NULL";
        write(&scratch, "in --tasks 1 --output", &[table, "--schema", schema, "--where", filter]).stdout();
        assert_eq!(scratch.csv(&[table]), "code,added,day\n9,,1\n");
    }
}
