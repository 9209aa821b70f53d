//! Appended rows take the table's columns and types, and a value that does not fit is refused.

use std::sync::Arc;

use orcsieve::{
    Result, ScanOptions, SchemaMatch, WriterOptions,
    arrow::{array::*, datatypes::*},
    parse_schema,
    write::Input,
};

use crate::{
    batch,
    tables::{Fixture, append, assert_refused, ids, overwrite},
};

/// A table `t` with the columns of `schema` and no rows.
fn empty_table(schema: &str) -> Fixture {
    let fixture = Fixture::with(&[]);
    fixture.put(
        "t/old.orc",
        &RecordBatch::new_empty(parse_schema(schema).unwrap()),
        &WriterOptions::default(),
    );
    fixture
}

/// What is read back of `value` from a column of `table_type`, which must stay as it is.
fn appended(table_type: &str, value: &ArrayRef) -> Result<String> {
    let fixture = empty_table(&format!("x {table_type}"));
    let report = fixture.run(&append(), batch([("x", Arc::clone(value))]))?;
    assert_eq!(fixture.schema_of(&report), format!("struct<x:{table_type}>"));
    Ok(fixture.rows("t").remove(0))
}

fn double(value: f64) -> ArrayRef {
    Arc::new(Float64Array::from(vec![value]))
}

fn text(value: &str) -> ArrayRef {
    Arc::new(LargeStringArray::from(vec![value]))
}

fn decimal(digits: i128, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(vec![digits]).with_precision_and_scale(38, scale).unwrap())
}

fn seconds(value: i64) -> ArrayRef {
    Arc::new(TimestampSecondArray::from(vec![value]))
}

#[test]
fn a_value_takes_the_tables_type_where_that_holds_it() {
    let cases = [
        ("tinyint", ids(&[-128]), "-128"),
        ("int", double(3.0), "3"),
        ("int", text("12"), "12"),
        ("int", decimal(500, 2), "5"),
        ("int", new_null_array(&DataType::Utf8, 1), "∅"),
        ("boolean", ids(&[1]), "true"),
        ("float", double(19.99), "19.99"),
        ("float", double(19.989_999_8), "19.99"),
        ("float", double(f64::NAN), "NaN"),
        ("double", ids(&[1 << 53]), "9007199254740992.0"),
        ("double", decimal(10_000_000_000_000_001, 17), "0.1"),
        ("decimal(38,18)", double(19.99), "19.990000000000000000"),
        ("decimal(5,2)", text("1.500"), "1.50"),
        ("decimal(5,2)", decimal(1500, 3), "1.50"),
        ("string", ids(&[7]), "7"),
        ("varchar(3)", text("abc"), "abc"),
        ("date", seconds(86_400), "1970-01-02"),
        ("date", text("2024-01-31"), "2024-01-31"),
        ("timestamp", Arc::new(Date32Array::from(vec![1])), "1970-01-02T00:00:00"),
        ("timestamp", text("2024-01-31 13:00:00.5"), "2024-01-31T13:00:00.500"),
        (
            "timestamp",
            Arc::new(TimestampSecondArray::from(vec![60]).with_timezone("UTC")),
            "1970-01-01T00:01:00",
        ),
    ];
    for (table_type, value, expected) in cases {
        assert_eq!(appended(table_type, &value).unwrap(), expected, "{table_type} from {value:?}");
    }
}

#[test]
fn a_value_that_would_change_is_refused() {
    let cases = [
        ("tinyint", ids(&[128])),
        ("int", double(3.5)),
        ("int", double(f64::NAN)),
        ("int", text("twelve")),
        ("int", decimal(501, 2)),
        ("bigint", seconds(1)),
        ("boolean", ids(&[2])),
        ("float", double(0.123_456_789)),
        ("float", double(1e300)),
        ("float", ids(&[16_777_217])),
        ("double", ids(&[(1 << 53) + 1])),
        ("double", decimal(12_345_678_901_234_567_890, 20)),
        ("double", text("0.12345678901234567890")),
        ("double", text("9007199254740993")),
        ("double", text("1e400")),
        ("float", decimal(123_456_789, 9)),
        ("int", text("")),
        ("date", ids(&[20_240_102])),
        ("timestamp", text("2024-01-31 23:59:60")),
        ("decimal(5,2)", text("1e-3")),
        ("decimal(5,2)", double(1.234)),
        ("decimal(5,2)", double(1e300)),
        ("decimal(5,2)", text("1.234")),
        ("decimal(5,2)", decimal(1234, 3)),
        ("decimal(5,2)", ids(&[1000])),
        ("varchar(3)", text("abcd")),
        ("string", Arc::new(BinaryArray::from(vec![&b"\xff"[..]]))),
        ("date", seconds(1)),
        ("date", text("2024-01-31 13:00:00")),
        ("timestamp", ids(&[1])),
        ("array<int>", ids(&[1])),
    ];
    for (table_type, value) in cases {
        let message = appended(table_type, &value).unwrap_err().to_string();
        assert!(message.contains("`x`"), "{table_type} from {value:?}: {message}");
    }
}

#[test]
fn nested_fields_take_the_tables_order_and_types() {
    let fixture = empty_table("id int, gone string, points array<struct<x:int,y:int>>, tags map<string,int>");
    let points = |x: i64| {
        let items =
            StructArray::from(batch([("z", ids(&[0, 3])), ("Y", ids(&[0, 2])), ("x", ids(&[1 << 40, x]))]));
        let item = Arc::new(Field::new("element", items.data_type().clone(), true));
        let offsets = orcsieve::arrow::buffer::OffsetBuffer::from_lengths([1, 1]);
        Arc::new(ListArray::new(item, offsets, Arc::new(items), None).slice(1, 1)) as ArrayRef
    };
    let tags: ArrayRef =
        Arc::new(MapArray::new_from_strings(["k"].into_iter(), &ids(&[4]), &[0, 1]).unwrap());
    let rows = |x| {
        batch([("new", ids(&[5])), ("tags", Arc::clone(&tags)), ("points", points(x)), ("ID", ids(&[6]))])
    };
    assert_refused(fixture.run(&append(), rows(1 << 40)), "column `points`: field `x`: `1099511627776`");
    let report = fixture.run(&append(), rows(1)).unwrap();
    assert_eq!(
        fixture.schema_of(&report),
        "struct<id:int,gone:string,points:array<struct<x:int,y:int,z:bigint>>,tags:map<string,int>,new:bigint>"
    );
    assert_eq!(fixture.rows("t"), ["6,∅,[{x: 1, y: 2, z: 3}],{k: 4},5"]);
    assert_eq!(report.added_columns, ["new"]);
}

#[test]
fn a_table_gains_no_name_that_it_has_in_another_letter_case() {
    let twins = || batch([("id", ids(&[1])), ("ID", ids(&[2]))]);
    assert_refused(empty_table("id int").run(&append(), twins()), "both `id` and `ID`");
    let nested = batch([("s", Arc::new(StructArray::from(twins())) as ArrayRef)]);
    assert_refused(empty_table("s struct<id:int>").run(&append(), nested), "both `id` and `ID`");
}

#[test]
fn a_type_changes_only_where_the_job_says_so_and_readers_can_follow() {
    let fixture = empty_table("id int");
    let job = append().with_input_types(["id"]);
    assert_refused(fixture.run(&job, batch([("id", text("x"))])), "no type holds both");
    assert_refused(fixture.run(&job, batch([("other", ids(&[1]))])), "none of the table's columns");
    let report = fixture.run(&job, batch([("id", ids(&[1 << 40]))])).unwrap();
    assert_eq!(fixture.schema_of(&report), "struct<id:bigint>");
}

#[test]
fn columns_without_names_go_by_position() {
    let fixture = empty_table("_col0 int, _col1 string");
    assert_refused(fixture.run(&append(), batch([("id", ids(&[1]))])), "needs all 2 of them");
    let report = fixture.run(&append(), batch([("id", ids(&[1])), ("code", ids(&[2]))])).unwrap();
    assert_eq!(fixture.schema_of(&report), "struct<id:int,code:string>");
}

#[test]
fn partition_values_fit_the_recorded_type_and_other_tables_get_no_record() {
    let fixture = Fixture::with(&[]);
    let rows = |price: ArrayRef| batch([("price", price), ("id", ids(&[1]))]);
    fixture.run(&append().with_partition_columns(["price"]), rows(decimal(150, 2))).unwrap();
    assert!(fixture.run(&append(), rows(double(1.5))).unwrap().files[0].path.starts_with("price=1.50/"));
    assert_refused(fixture.run(&append(), rows(double(1.555))), "`1.555` does not fit");

    // Text must not retype the column.
    let fixture = Fixture::with(&[("t/price=12/a.orc", &[1])]);
    fixture.run(&append(), rows(text("11"))).unwrap();
    let schema = fixture.input("t", &ScanOptions::default()).schema();
    assert_eq!(schema.field(1).data_type(), &DataType::Int64);
    assert!(fixture.run(&append(), rows(text("01"))).unwrap().files[0].path.starts_with("price=1/"));
}

#[test]
fn a_typed_key_finds_its_folder_in_another_writers_table_or_is_refused() {
    let day = 19_724 * 86_400;
    let nanos: ArrayRef = Arc::new(TimestampNanosecondArray::from(vec![1]));
    let cases = [
        (["1.1", "1.10"], double(1.1), Err("a folder `k=1.10`")),
        (["1.1", "1.10"], double(1.2), Ok("1.2")),
        (["1.1", "1.10"], text("1.10"), Ok("1.10")),
        (["0.50", "0.75"], decimal(50, 2), Ok("0.50")),
        (["09", "10"], ids(&[9]), Err("a folder `k=09`")),
        (["09", "10"], ids(&[10]), Ok("10")),
        (["1.0", "x"], ids(&[1]), Err("a folder `k=1.0`")),
        (["TRUE", "FALSE"], Arc::new(BooleanArray::from(vec![true])), Err("a folder `k=TRUE`")),
        (["2024-01-02T00%3A00%3A00", "x"], seconds(day), Err("a folder `k=2024-01-02T00:00:00`")),
        (["2024-01-02 00%3A00%3A00", "x"], seconds(day), Ok("2024-01-02 00%3A00%3A00")),
        (["2024-01-02", "2024-01-03"], seconds(day), Ok("2024-01-02")),
        (["2024-01-02", "2024-01-03"], seconds(day + 1), Err("does not fit")),
        (["2024-01-02", "2024-01-03"], ids(&[20_240_102]), Err("cannot hold bigint")),
        (["2024-01-02 00%3A00%3A00", "2024-01-03 00%3A00%3A00"], nanos, Err("--schema 'k string'")),
        (["1.0", "1.5"], ids(&[1]), Ok("1.0")),
        (["9", "10"], text("abc"), Err("--schema 'k string'")),
        (["9", "10"], text(""), Ok("__HIVE_DEFAULT_PARTITION__")),
    ];
    for (values, key, expected) in cases {
        let [first, second] = values.map(|value| format!("t/k={value}/a.orc"));
        let fixture = Fixture::with(&[(&first, &[1]), (&second, &[2])]);
        let schema = || fixture.input("t", &ScanOptions::default()).schema();
        let before = schema();
        let result = fixture.run(&overwrite(), batch([("id", ids(&[3])), ("k", key)]));
        match expected {
            Ok(value) => {
                let report = result.unwrap();
                assert!(report.files[0].path.starts_with(&format!("k={value}/")), "{values:?}: {report:?}");
                assert_eq!(report.removed_rows, u64::from(values.contains(&value)), "{values:?}");
            }
            Err(cause) => assert_refused(result, cause),
        }
        assert_eq!(schema(), before, "{values:?}");
        let rows = fixture.rows("t");
        let first_partition = fixture.input(first.trim_end_matches("/a.orc"), &ScanOptions::default());
        fixture.run_in("t", &overwrite(), &first_partition).unwrap();
        assert_eq!(fixture.rows("t"), rows, "{values:?}");
    }
}

#[test]
fn a_decimal_key_keeps_its_folders_when_its_scale_grows() {
    let fixture = Fixture::with(&[]);
    let rows = |digits, scale| {
        let price = Decimal128Array::from(vec![digits]).with_precision_and_scale(9, scale).unwrap();
        batch([("price", Arc::new(price)), ("id", ids(&[1]))])
    };
    fixture.run(&append().with_partition_columns(["price"]), rows(150, 2)).unwrap();
    fixture.run(&append().with_input_types(["price"]), rows(1234, 3)).unwrap();
    assert_eq!(fixture.run(&overwrite(), rows(15, 1)).unwrap().removed_rows, 1);
}

#[test]
fn integers_keep_the_meaning_that_spark_gave_them() {
    let key = "orc.attribute.spark.sql.catalyst.type";
    let meaning = |name: &str| {
        let field = Field::new("x", DataType::Int64, true).with_metadata([(key.into(), name.into())].into());
        RecordBatch::try_new(Schema::new(vec![field]).into(), vec![ids(&[1])]).unwrap()
    };
    let fixture = Fixture::with(&[]);
    assert_refused(
        empty_table("x bigint").run(&append(), meaning("timestamp_ntz")),
        "timestamp_ntz would become",
    );
    fixture.put("t/a.orc", &batch([("x", ids(&[2]))]), &WriterOptions::default());
    fixture.put("t/b.orc", &meaning("timestamp_ntz"), &WriterOptions::default());
    assert_refused(
        fixture.run(&append(), meaning("interval day")),
        "interval day would become timestamp_ntz",
    );
    fixture.run(&append(), batch([("x", seconds(3))])).unwrap();

    let as_bigint =
        ScanOptions::default().with_schema(parse_schema("x bigint").unwrap(), SchemaMatch::ByName);
    for options in [ScanOptions::default(), as_bigint] {
        fixture.run_in("t", &overwrite(), &fixture.input("t", &options)).unwrap();
        let schema = fixture.input("t", &ScanOptions::default()).schema();
        assert_eq!(schema.field(0).metadata()[key], "timestamp_ntz");
    }
    assert_eq!(fixture.rows("t"), ["1", "2", "3000000"]);
}
