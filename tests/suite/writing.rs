//! Java ORC, Spark and pyarrow read what we write. tests/oracle/written.py does the comparing.

#[expect(dead_code, reason = "shared with the writer's own tests, which also draw literals")]
#[path = "../../crates/core/tests/writer/random.rs"]
pub mod random;

use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use orcsieve::{
    Compression, OrcWriter, WriterOptions,
    arrow::{array::*, compute::cast, datatypes::*, ipc::writer::StreamWriter},
    write::{Job, Target},
};

use self::random::Random;
use crate::{
    oracle::generate,
    rewriting::{FIXTURES_WITH_TIMES, fixture, rewrite},
};

/// Writes `NAME.orc`, and the same rows as `NAME.arrow`.
fn save(folder: &Path, name: &str, rows: &RecordBatch, options: &WriterOptions) {
    let create = |extension| File::create(folder.join(name).with_extension(extension)).unwrap();
    let mut orc = OrcWriter::new(create("orc"), rows.schema(), options).unwrap();
    orc.write(rows).unwrap();
    orc.finish().unwrap();
    let mut arrow = StreamWriter::try_new(create("arrow"), rows.schema_ref()).unwrap();
    arrow.write(rows).unwrap();
    arrow.finish().unwrap();
}

/// An `id` that counts rows, a column of each type that has no children, and some that do.
fn every_type(random: &mut Random, rows: i32) -> RecordBatch {
    let leaves = random.leaves().into_iter().enumerate().map(|(n, field)| field.with_name(format!("c{n}")));
    let (number, text) = (Field::new("f0", DataType::Int64, true), Field::new("f1", DataType::Utf8, true));
    let nested = [
        Field::new_list("list", text.clone().with_name("item"), true),
        Field::new_struct("record", vec![number, text], true),
    ];
    let values = random.batch(leaves.chain(nested).collect(), rows.try_into().unwrap());
    let ids =
        RecordBatch::try_from_iter([("id", Arc::new(Int32Array::from_iter_values(0..rows)) as _)]).unwrap();
    let schema = Schema::try_merge([ids.schema(), values.schema()].map(Arc::unwrap_or_clone)).unwrap();
    RecordBatch::try_new(schema.into(), [ids.columns(), values.columns()].concat()).unwrap()
}

/// Partition values of each type, and an `id`.
fn keys() -> RecordBatch {
    let printable: String = (' '..='~').collect();
    let texts = [&printable[..48], &printable[48..], "é 日本\t\u{7f}", "", "../x", "a b+c "];
    let column = |values: [&str; 6], data_type| {
        let values = StringArray::from_iter(values.into_iter().map(Some).chain([None]));
        cast(&values, &data_type).unwrap()
    };
    let numbers = ["0", "1", "-1.5", "0.0001", "12345678", "0.001"];
    let times = [
        "2019-01-24T10:00:00",
        "1969-12-31T23:59:58.5",
        "0001-01-01T00:00:00.000001",
        "9999-12-31T23:59:59",
        "2020-02-29T00:00:00",
        "2020-02-29T00:00:10.12",
    ];
    RecordBatch::try_from_iter([
        ("a=text", column(texts, DataType::Utf8)),
        ("bytes", column(texts, DataType::Binary)),
        ("flag", column(["true", "false", "true", "false", "true", "false"], DataType::Boolean)),
        ("whole", column(["0", "-1", "127", "-128", "5", "6"], DataType::Int8)),
        ("single", column(numbers, DataType::Float32)),
        ("double", column(["NaN", "inf", "-inf", "1e7", "9999999.5", "-2.5e-300"], DataType::Float64)),
        ("exact", column(numbers, DataType::Decimal128(20, 10))),
        ("day", column(times, DataType::Date32)),
        ("time", column(times, DataType::Timestamp(TimeUnit::Microsecond, None))),
        ("id", Arc::new(Int32Array::from_iter_values(0..7))),
    ])
    .unwrap()
}

#[test]
fn other_engines_read_our_files_and_name_folders_as_we_do() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let (fields, count) = (random.fields("c", 5, 2), random.pick(&[0, 1, 700, 700, 700]));
        let rows = random.batch(fields, count);
        save(folder, &format!("random-{seed}"), &rows, &random.options(rows.schema_ref()));
    }
    for (seed, codec) in (0..).zip([Compression::None, Compression::Zlib, Compression::Zstd]) {
        let mut random = Random::new(seed);
        random.unit = TimeUnit::Microsecond;
        let mut rows = every_type(&mut random, 3000);
        // Spark cannot open a file that has instants, so only Java ORC and pyarrow get this one.
        if codec != Compression::Zlib {
            rows.remove_column(rows.schema().index_of("c12").unwrap());
        }
        let options = random.options(rows.schema_ref()).with_compression(codec).with_stripe_bytes(1 << 20);
        save(
            folder,
            &format!("filtered-{codec}"),
            &rows,
            &options.with_row_group_rows(100).with_stripe_rows(1250),
        );
    }
    let nanos = vec![-1_500_000_000, -1_000_001_000, -1_000_000_000, -999_001_000, 0, 1000, 500_000_000];
    let epoch = [("time", Arc::new(TimestampNanosecondArray::from(nanos)) as ArrayRef)];
    save(folder, "epoch", &RecordBatch::try_from_iter(epoch).unwrap(), &WriterOptions::default());
    fs::create_dir(folder.join("rewritten")).unwrap();
    for name in FIXTURES_WITH_TIMES {
        let bytes = rewrite(&[fixture(name)]).unwrap();
        fs::write(folder.join(format!("rewritten/{name}.orc")), bytes).unwrap();
    }
    let keys = keys();
    save(folder, "keys", &keys, &WriterOptions::default());
    let names =
        keys.schema_ref().fields().iter().map(|field| field.name().clone()).filter(|name| name != "id");
    let job = Job::tasks(2).with_partition_columns(names);
    job.run(&vec![keys], Target::open(folder.join("table")).unwrap()).unwrap();

    // The script fails on any difference.
    generate("written", &[folder.into()]);
}
