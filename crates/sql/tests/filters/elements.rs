//! Map values and array elements, which core finds at a constant key and DataFusion at any other.

use std::sync::Arc;

use orcsieve::{
    OrcFile, OrcWriter, ScanOptions, WriterOptions,
    arrow::array::{Array, Int32Builder, Int64Array, ListBuilder, MapBuilder, RecordBatch, StringBuilder},
};
use orcsieve_sql::SqlFilter;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{batch, letters};

/// Any map, array, value or element may be null, and a map may have a key twice.
fn collections(random: &mut StdRng) -> RecordBatch {
    let mut named = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    let mut nested = MapBuilder::new(None, Int32Builder::new(), ListBuilder::new(StringBuilder::new()));
    let mut numbers = ListBuilder::new(Int32Builder::new());
    let number = |random: &mut StdRng| random.random_bool(0.8).then(|| random.random_range(0..4));
    let text = |random: &mut StdRng| *["", "a", "b"].choose(random).unwrap();
    for _ in 0..300 {
        for _ in 0..random.random_range(0..4) {
            named.keys().append_value(text(random));
            named.values().append_option(number(random));
            numbers.values().append_option(number(random));
            nested.keys().append_value(random.random_range(0..3));
            let texts = (0..random.random_range(0..3)).map(|_| number(random).map(|_| text(random)));
            nested.values().append_value(texts.collect::<Vec<_>>());
        }
        named.append(true).unwrap();
        nested.append(true).unwrap();
        numbers.append(true);
        if random.random_bool(0.2) {
            named.append(false).unwrap();
            nested.append(false).unwrap();
            numbers.append(false);
        }
    }
    let numbers = numbers.finish();
    batch([
        ("id", Arc::new(Int64Array::from_iter_values(0..numbers.len() as i64))),
        ("named", Arc::new(named.finish())),
        ("nested", Arc::new(nested.finish())),
        ("numbers", Arc::new(numbers)),
    ])
}

/// Each constant key is in braces.
const TESTS: [&str; 16] = [
    "named[{'a'}] = 2",
    "named[{'a'}] IN (0, NULL)",
    "named[{''}] > 1",
    "named[{'z'}] IS NULL",
    "named[{'b'}] <=> 1",
    "named[{'b'}] + 1 = 2",
    "numbers[{1}] = 1",
    "numbers[{3}] IS NULL",
    "numbers[{-1}] BETWEEN 1 AND 2",
    "element_at(numbers, {-3}) <> 0",
    "array_contains(numbers, {2})",
    "array_contains(numbers, {4000000000})",
    "{0} = ANY(numbers)",
    "nested[{1}][{2}] LIKE 'a%'",
    "nested[{'2'}] IS NULL",
    "array_contains(nested[{0}], {''})",
];

#[test]
fn constant_keys_agree_with_computed_ones() {
    let mut random = StdRng::seed_from_u64(1);
    let rows = collections(&mut random);
    let stored = tempfile::NamedTempFile::new().unwrap();
    let mut writer =
        OrcWriter::new(stored.reopen().unwrap(), rows.schema(), &WriterOptions::default()).unwrap();
    writer.write(&rows).unwrap();
    writer.finish().unwrap();
    let file = OrcFile::open_path(stored.path()).unwrap();

    let mut shapes: Vec<String> = TESTS.map(String::from).into();
    for _ in 0..60 {
        let not = |random: &mut StdRng| *["", "NOT "].choose(random).unwrap();
        let parts = [(); 3].map(|()| format!("{}({})", not(&mut random), TESTS.choose(&mut random).unwrap()));
        shapes.push(parts.join([" AND ", " OR "].choose(&mut random).unwrap()));
    }
    for shape in shapes {
        let parse = |open, close| SqlFilter::parse(&shape.replace('{', open).replace('}', close)).unwrap();
        let constant = parse("", "").to_predicate(&rows.schema()).unwrap();
        let computed = parse("if(id >= 0, ", ", NULL)").to_predicate(&rows.schema()).unwrap();
        let expected = letters(&computed, &rows).unwrap();
        assert_eq!(letters(&constant, &rows).unwrap(), expected, "{shape}");
        assert_eq!(letters(&constant, &rows.slice(7, 50)).unwrap(), expected[7..57], "{shape}");
        let scan = file.scan(&ScanOptions::default().with_filter(constant)).unwrap();
        let kept: usize = scan.map(|rows| rows.unwrap().num_rows()).sum();
        assert_eq!(kept, expected.matches('T').count(), "{shape}");
    }
}
