//! For random layouts and filters, a pruned scan equals the whole table filtered afterwards.

use std::{fs::File, os::unix::fs::symlink, sync::Arc};

use orcsieve::{
    OrcWriter, Result, ScanOptions, SchemaMatch, Table, TableOptions, WriterOptions,
    arrow::{
        array::{ArrayRef, Float64Array, Int64Array, RecordBatch},
        compute::{cast, concat_batches, filter_record_batch},
        datatypes::DataType,
    },
    parse_schema,
};
use orcsieve_sql::SqlFilter;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::Scratch;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Most of a key's values are of one type, so that leaving some out would change it.
const VALUES: [&[&str]; 4] = [
    &["1", "9", "10", "123", "5", "abc"],
    &["1", "9", "10", NULL, "05"],
    &["2.5", "10.0", "2.00000005E7", "Infinity", "9", NULL],
    &["2019-01-24", "2019-01-09", "2019-02-01", "latest"],
];
const CONSTANTS: [&str; 9] = ["1", "5", "9", "9.5", "'5'", "'9'", "'10'", "'abc'", "'2019-01-24'"];

/// `x` is narrower in some files, where `0.1` is not the double of that name.
const X_TYPES: [Option<DataType>; 4] =
    [None, Some(DataType::Float32), Some(DataType::Float64), Some(DataType::Int16)];

const SCHEMAS: [Option<&str>; 4] = [
    None,
    Some("id bigint, x double"),
    Some("id bigint, x double, a string"),
    Some("id bigint, x double, a string, b string, c string"),
];

fn pick<'a, T>(random: &mut StdRng, choices: &'a [T]) -> &'a T {
    choices.choose(random).unwrap()
}

fn write_file(scratch: &Scratch, path: &str, number: i64, x_type: Option<&DataType>) {
    let ids: ArrayRef = Arc::new(Int64Array::from(vec![2 * number, 2 * number + 1]));
    let x = x_type.map(|x_type| ("x", cast(&Float64Array::from(vec![0.1, 5.0]), x_type).unwrap()));
    let rows = RecordBatch::try_from_iter([("id", ids)].into_iter().chain(x)).unwrap();
    scratch.write(path, "");
    let file = File::create(scratch.path(path)).unwrap();
    let mut writer = OrcWriter::new(file, rows.schema(), &WriterOptions::default()).unwrap();
    writer.write(&rows).unwrap();
    writer.finish().unwrap();
}

/// A table `t` with keys missing here and there, plain folders and links. Gives paths to name, and
/// the number of files.
fn random_table(scratch: &Scratch, random: &mut StdRng) -> (Vec<String>, usize) {
    let keys = ["a", "b", "c"].map(|key| (key, *pick(random, &VALUES)));
    let is_regular = random.random_bool(0.5);
    let mut folders = Vec::new();
    for number in 0..random.random_range(2..9) {
        let mut folder = "t".to_owned();
        for (key, values) in keys {
            if !is_regular && random.random_bool(0.1) {
                folder += "/plain";
            }
            if is_regular || random.random_bool(0.7) {
                folder += &format!("/{key}={}", pick(random, values));
            }
        }
        write_file(scratch, &format!("{folder}/{number}"), number, pick(random, &X_TYPES).as_ref());
        folders.push(folder);
    }
    let mut paths = vec!["t".to_owned()];
    let inner = pick(random, &folders).clone();
    match random.random_range(0..6) {
        0 if inner != "t" => symlink(scratch.path(&inner), scratch.path("t/link")).unwrap(),
        1 => paths.insert(0, inner),
        2 => paths[0] += "/**/[0-9]",
        _ => {}
    }
    (paths.iter().map(|path| scratch.path(path).display().to_string()).collect(), folders.len())
}

fn random_filter(random: &mut StdRng, depth: u32) -> String {
    let (key, operator) = (*pick(random, &["a", "a", "b", "c"]), *pick(random, &["=", "=", "<>", "<", ">"]));
    let mut inner = || random_filter(random, depth - 1);
    if depth > 0 {
        let (left, right) = (inner(), inner());
        return match random.random_range(0..6) {
            0 => format!("({left} OR {right})"),
            1 => format!("NOT {left}"),
            _ => format!("({left} AND {right})"),
        };
    }
    match random.random_range(0..10) {
        0 => format!("{key} IS NULL"),
        1 => format!("x {operator} 0.1"),
        2 => "x IS NULL".to_owned(),
        3 => format!("{key} IN ({}, {})", pick(random, &CONSTANTS), pick(random, &CONSTANTS)),
        _ => format!("{key} {operator} {}", pick(random, &CONSTANTS)),
    }
}

fn rows_of(table: &Table, options: &ScanOptions) -> Result<RecordBatch> {
    Ok(concat_batches(&table.schema(), &table.scan(options)?.collect::<Result<Vec<_>>>()?)?)
}

#[test]
fn a_pruned_scan_equals_the_whole_table_filtered_afterwards() {
    let (mut compared, mut pruned_with_rows) = (0, 0);
    for seed in 0..40 {
        let (scratch, mut random) = (Scratch::with(&[]), StdRng::seed_from_u64(seed));
        let (paths, files) = random_table(&scratch, &mut random);
        for schema in SCHEMAS {
            let mut scan = ScanOptions::default();
            if let Some(schema) = schema {
                scan = scan.with_schema(parse_schema(schema).unwrap(), SchemaMatch::ByName);
            }
            let options = TableOptions::default().with_scan_options(scan.clone());
            let whole = rows_of(&Table::open(&paths, &options).unwrap(), &scan).unwrap();
            assert_eq!(whole.num_rows(), 2 * files, "seed {seed}");

            for depth in [0, 1, 1, 2] {
                let text = random_filter(&mut random, depth);
                let (context, filter) =
                    (format!("seed {seed}, {schema:?}: {text}"), SqlFilter::parse(&text).unwrap());
                let for_folders = filter.clone();
                let pruning =
                    options.clone().with_partition_filter(move |keys| for_folders.to_partial_predicate(keys));
                let table = Table::open(&paths, &pruning).unwrap();
                let columns = table.schema();
                if columns != whole.schema() {
                    // A key that a given schema lacks is no column if only pruned folders have it.
                    let is_same = |field| whole.schema_ref().fields().iter().any(|other| other == field);
                    assert!(schema.is_some() && columns.fields().iter().all(is_same), "{context}");
                }
                let Ok(predicate) = filter.to_predicate(&columns) else { continue };

                // A filter that compares a word with a number has no answer.
                let Ok(passing) = filter.to_predicate(&whole.schema()).unwrap().evaluate(&whole) else {
                    continue;
                };
                let expected = filter_record_batch(&whole, &passing).unwrap();
                let found = rows_of(&table, &scan.clone().with_filter(predicate)).unwrap();
                for field in columns.fields() {
                    assert_eq!(&found[field.name()], &expected[field.name()], "{context}");
                }
                compared += 1;
                pruned_with_rows += usize::from(table.folders_pruned() > 0 && found.num_rows() > 0);
            }
        }
    }
    assert!(compared > 250 && pruned_with_rows > 60, "{compared} compared, {pruned_with_rows} pruned");
}
