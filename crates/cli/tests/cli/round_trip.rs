//! A scan to CSV or JSON lines, written back with the schema, gives the same rows.

use std::{fs::File, sync::Arc};

use orcsieve::{
    OrcWriter, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::{
        array::*,
        buffer::{NullBuffer, OffsetBuffer},
        compute::cast,
        datatypes::{DataType, Field, TimeUnit},
    },
    parse_schema,
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{support::Scratch, write::write};

const SINGLE_TYPES: [&str; 16] = [
    "string",
    "binary",
    "boolean",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "float",
    "double",
    "varchar(40)",
    "char(40)",
    "decimal(38,9)",
    "decimal(5,5)",
    "date",
    "timestamp",
    "timestamp with local time zone",
];

/// Pieces of text that CSV or JSON gives a meaning.
const PIECES: [&str; 26] = [
    " ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\"",
    ",",
    ";",
    "|",
    "'",
    "=",
    "-",
    "+1",
    "NA",
    "NULL",
    "null",
    "\\N",
    "\\",
    "007",
    "Total",
    "2024-01-31",
    "\u{feff}",
    "\u{a0}",
    "\u{c}",
    "é",
    "😀",
];

const NAMES: [&str; 8] = ["a", "b;c|d;e", "2024", " f ", "g,\"h\"", "=i", "sep=:", "\u{feff}j"];

fn random_type(random: &mut StdRng, depth: u32) -> String {
    let kind = if depth == 0 { 4 } else { random.random_range(0..6) };
    let single = SINGLE_TYPES.choose(random).unwrap();
    let mut inner = || random_type(random, depth - 1);
    match kind {
        0 => format!("array<{}>", inner()),
        1 => format!("map<{single},{}>", inner()),
        2 => format!("struct<x:{},y:{}>", inner(), inner()),
        3 => format!("uniontype<{},{single}>", inner()),
        _ => (*single).to_owned(),
    }
}

fn random_text(random: &mut StdRng) -> String {
    (0..random.random_range(0..4)).map(|_| *PIECES.choose(random).unwrap()).collect()
}

fn random_double(random: &mut StdRng) -> f64 {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 19.99, 1e15, 5e-324];
    let any = f64::from_bits(random.random());
    if any.is_nan() || random.random() { *special.choose(random).unwrap() } else { any }
}

/// A value from `make` for each row that is `present`.
fn values<T, A: FromIterator<Option<T>> + Array + 'static>(
    present: &[bool],
    mut make: impl FnMut() -> T,
) -> ArrayRef {
    Arc::new(present.iter().map(|is_present| is_present.then(&mut make)).collect::<A>())
}

fn random_singles(random: &mut StdRng, data_type: &DataType, present: &[bool]) -> ArrayRef {
    let mut integers = |limit: i64| values::<_, Int64Array>(present, || random.random_range(-limit..=limit));
    let array = match data_type {
        DataType::Boolean => integers(1),
        DataType::Int8 => integers(i8::MAX.into()),
        DataType::Int16 => integers(i16::MAX.into()),
        DataType::Int32 => integers(i32::MAX.into()),
        DataType::Int64 | DataType::Timestamp(TimeUnit::Nanosecond, _) => integers(i64::MAX / 2),
        // Both reach past the year 9999, and before the year 0.
        DataType::Timestamp(..) => integers(400_000_000_000_000_000),
        DataType::Date32 => cast(&integers(4_000_000), &DataType::Int32).unwrap(),
        DataType::Float32 => values::<_, Float32Array>(present, || {
            Some(f32::from_bits(random.random())).filter(|f| !f.is_nan()).unwrap_or(f32::NAN)
        }),
        DataType::Float64 => values::<_, Float64Array>(present, || random_double(random)),
        DataType::Decimal128(precision, _) => {
            let limit = 10_i128.pow((*precision).into()) - 1;
            let unscaled = values::<_, Decimal128Array>(present, || random.random_range(-limit..=limit));
            make_array(unscaled.to_data().into_builder().data_type(data_type.clone()).build().unwrap())
        }
        DataType::Binary => values::<_, BinaryArray>(present, || {
            random.random::<[u8; 2]>()[..random.random_range(0..3)].to_vec()
        }),
        _ => values::<_, StringArray>(present, || random_text(random)),
    };
    cast(&array, data_type).unwrap()
}

/// Values for `field`, and the field with the unit that each timestamp in it got.
fn random_column(random: &mut StdRng, field: &Field, rows: usize) -> (Arc<Field>, ArrayRef) {
    let present: Vec<_> = (0..rows).map(|_| !field.is_nullable() || random.random_bool(0.6)).collect();
    let nulls = Some(NullBuffer::from(present.clone()));
    let lengths = present.iter().map(|is_present| if *is_present { random.random_range(0..3) } else { 0 });
    let offsets = OffsetBuffer::<i32>::from_lengths(lengths);
    let items = offsets[rows].try_into().unwrap();
    let array: ArrayRef = match field.data_type() {
        DataType::List(item) => {
            let (item, values) = random_column(random, item, items);
            Arc::new(ListArray::new(item, offsets, values, nulls))
        }
        DataType::Map(entries, _) => {
            let (entries, values) = random_column(random, entries, items);
            Arc::new(MapArray::new(entries, offsets, values.as_struct().clone(), nulls, false))
        }
        DataType::Struct(fields) => {
            let (fields, columns): (Vec<_>, _) =
                fields.iter().map(|field| random_column(random, field, rows)).unzip();
            Arc::new(StructArray::new(fields.into(), columns, nulls))
        }
        DataType::Union(variants, _) => {
            let (fields, columns): (Vec<_>, _) =
                variants.iter().map(|(_, field)| random_column(random, field, rows)).unzip();
            let tags = (0..rows).map(|_| random.random_range(0..2_i8)).collect();
            Arc::new(UnionArray::try_new((0..).zip(fields).collect(), tags, None, columns).unwrap())
        }
        DataType::Timestamp(_, zone) if random.random() => {
            random_singles(random, &DataType::Timestamp(TimeUnit::Microsecond, zone.clone()), &present)
        }
        single => random_singles(random, single, &present),
    };
    (Arc::new(field.clone().with_data_type(array.data_type().clone())), array)
}

fn read_table(scratch: &Scratch, name: &str) -> Vec<RecordBatch> {
    let table = Table::open(scratch.path(name).to_str(), &TableOptions::default()).unwrap();
    table.scan(&ScanOptions::default()).unwrap().map(Result::unwrap).collect()
}

fn check_round_trip(seed: u64, types: &[String]) {
    let random = &mut StdRng::seed_from_u64(seed);
    let names = NAMES.choose_multiple(random, types.len());
    let columns: Vec<_> = names.zip(types).map(|(name, type_name)| format!("`{name}` {type_name}")).collect();
    let schema = columns.join(", ");
    let fields = parse_schema(&schema).unwrap().fields().clone();
    let columns: Vec<_> = fields.iter().map(|field| random_column(random, field, 60)).collect();
    let batch = RecordBatch::from(StructArray::from(columns));

    let scratch = Scratch::with(&[]);
    let file = File::create(scratch.path("in.orc")).unwrap();
    let mut writer = OrcWriter::new(file, batch.schema(), &WriterOptions::default()).unwrap();
    writer.write(&batch).unwrap();
    writer.finish().unwrap();
    let expected = read_table(&scratch, "in.orc");

    let ways = [
        ("out.jsonl", "--escape-formulas=false", "--unescape-formulas=false"),
        ("exact.csv", "--escape-formulas=false", "--unescape-formulas=false"),
        ("guarded.csv", "--escape-formulas=true", "--unescape-formulas=true"),
    ];
    for (text, escape, unescape) in ways {
        scratch.run(&["scan", "in.orc", "--output", text, escape]).stdout();
        let table = text.replace('.', "-");
        let run =
            write(&scratch, &format!("{text} --output {table} --tasks 1 {unescape}"), &["--schema", &schema]);
        assert!(run.0.status.success(), "seed {seed}, {schema}: {}", run.stderr());
        assert_eq!(read_table(&scratch, &table), expected, "seed {seed}, {text}, {schema}");
    }
}

#[test]
fn a_lone_column_of_each_type_comes_back() {
    for (seed, type_name) in (0..).zip(SINGLE_TYPES) {
        check_round_trip(seed, &[type_name.to_owned()]);
    }
}

#[test]
fn random_tables_come_back() {
    for seed in 0..20 {
        let random = &mut StdRng::seed_from_u64(seed);
        let types: Vec<_> = (0..random.random_range(1..=6)).map(|_| random_type(random, 3)).collect();
        check_round_trip(seed, &types);
    }
}
