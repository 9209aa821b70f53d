//! Long `OR`s are merged into one test, which must mean what its parts do and prune as they do.

use std::sync::Arc;

use orcsieve::{
    Comparison::Equal,
    OrcFile, Predicate, ScanOptions, Value,
    arrow::{
        array::*,
        compute::{and_kleene, not, or_kleene},
    },
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{ROWS, file, file_of, ids, read};

fn word(random: &mut StdRng, letters: &[&str], longest: usize) -> String {
    (0..random.random_range(0..=longest)).map(|_| *letters.choose(random).unwrap()).collect()
}

const LETTERS: [&str; 4] = ["a", "b", "c", "é"];
const DOUBLES: [f64; 5] = [0.0, -0.0, 1.5, f64::NAN, f64::NEG_INFINITY];

/// Three row groups, in which few values and many nulls make every kind of near miss common.
fn table(random: &mut StdRng) -> RecordBatch {
    fn column<T, A: Array + FromIterator<Option<T>> + 'static>(
        random: &mut StdRng,
        value: impl Fn(&mut StdRng, i32) -> T,
    ) -> ArrayRef {
        Arc::new((0..2100).map(|row| random.random_bool(0.8).then(|| value(random, row))).collect::<A>())
    }
    RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(0..2100)) as _),
        ("rising", column::<_, Int32Array>(random, |_, row| row / 200)),
        ("wide", column::<_, Decimal128Array>(random, |random, _| random.random_range(-4..4) << 70)),
        ("day", column::<_, Date32Array>(random, |random, _| random.random_range(0..9))),
        ("double", column::<_, Float64Array>(random, |random, _| *DOUBLES.choose(random).unwrap())),
        ("short", column::<_, StringArray>(random, |random, _| word(random, &LETTERS, 2))),
        ("long", column::<_, StringArray>(random, |random, _| word(random, &LETTERS, 12))),
    ])
    .unwrap()
}

/// The predicate, after its result for each row.
fn judged(rows: &RecordBatch, predicate: Predicate) -> (BooleanArray, Predicate) {
    (predicate.evaluate(rows).unwrap(), predicate)
}

/// Checks the `OR` of `parts` and both spellings of its negation, in memory and in a scan.
fn assert_agrees(rows: &RecordBatch, file: &OrcFile, parts: Vec<(BooleanArray, Predicate)>) {
    let (results, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let any = results.into_iter().reduce(|any, next| or_kleene(&any, &next).unwrap()).unwrap();
    let none = not(&any).unwrap();
    for (filter, expected) in [
        (Predicate::or(parts.clone()), &any),
        (!Predicate::or(parts.clone()), &none),
        (Predicate::and(parts.into_iter().map(|part| !part)), &none),
    ] {
        assert!(filter.evaluate(rows).unwrap() == *expected, "{filter}");
        let wanted: Vec<i64> =
            (0..).zip(expected).filter(|row| row.1 == Some(true)).map(|row| row.0).collect();
        let options = ScanOptions::default().with_columns(["id"]).with_filter(filter.clone());
        assert!(ids(&read(file, &options).0) == wanted, "{filter}");
    }
}

fn sample(seed: u64) -> (StdRng, RecordBatch, OrcFile) {
    let mut random = StdRng::seed_from_u64(seed);
    let rows = table(&mut random);
    let file = file_of(&rows);
    (random, rows, file)
}

#[test]
fn merged_patterns_agree_with_their_parts() {
    let (mut random, rows, file) = sample(1);
    let shapes = ["X%", "%X", "%X%", "X", "X%Y", "%X%Y%", "%X_Y", "_X%", "^X.Y", "(?i)X$"];
    for round in 0..30 {
        let column = if round % 3 == 0 { "short" } else { "long" };
        let shapes: Vec<_> = shapes.iter().cycle().skip(round).take(1 + round / 10 * 2).collect();
        let pattern = |_| {
            let shape = shapes.choose(&mut random).unwrap();
            let least = if round % 7 == 0 { "" } else { LETTERS.choose(&mut random).unwrap() };
            let first = format!("{least}{least}{}", word(&mut random, &LETTERS, 4));
            let text = shape.replace('X', &first).replace('Y', &word(&mut random, &LETTERS, 2));
            let is_regex = text.contains(['^', '$']);
            judged(
                &rows,
                if is_regex { Predicate::regex(column, text) } else { Predicate::like(column, text) },
            )
        };
        assert_agrees(&rows, &file, (0..40).map(pattern).collect());
    }
}

fn value(random: &mut StdRng, column: &str, has_nulls: bool) -> Value {
    match column {
        _ if has_nulls && random.random_bool(0.02) => Value::Null,
        "rising" if random.random_bool(0.05) => 2.5.into(),
        "rising" => random.random_range(4..12).into(),
        "wide" => Value::Decimal { unscaled: random.random_range(-3..5) << 70, scale: 10 },
        "day" => Value::Date(random.random_range(1..10)),
        "double" => (*DOUBLES.choose(random).unwrap()).into(),
        _ => word(random, &LETTERS, 2).into(),
    }
}

#[test]
fn merged_values_and_tuples_agree_with_their_parts() {
    let (mut random, rows, file) = sample(2);
    for round in 0..40 {
        let all = ["rising", "wide", "day", "double", "short", "long"];
        let columns: Vec<_> = all.choose_multiple(&mut random, 1 + round % 4).copied().collect();
        let tuple = |_| {
            let written: Vec<_> = columns.choose_multiple(&mut random, columns.len()).copied().collect();
            let equal = |column| {
                judged(&rows, Predicate::compare(column, Equal, value(&mut random, column, round > 30)))
            };
            let (results, parts): (Vec<_>, Vec<_>) = written.into_iter().map(equal).unzip();
            (
                results.into_iter().reduce(|all, next| and_kleene(&all, &next).unwrap()).unwrap(),
                Predicate::and(parts),
            )
        };
        assert_agrees(&rows, &file, (0..if columns.len() == 1 { 6 } else { 24 }).map(tuple).collect());
    }
}

#[test]
fn tuples_prune_where_no_whole_one_fits() {
    let numbers =
        |factor: i64| Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| row * factor))) as _;
    let rows = RecordBatch::try_from_iter([("id", numbers(1)), ("twice", numbers(2))]).unwrap();
    let file = file_of(&rows);
    let pair = |id: i64, twice: i64| {
        Predicate::and([Predicate::compare("id", Equal, id), Predicate::compare("twice", Equal, twice)])
    };
    // Every row group has some of the values of each column.
    let crossed = (0..ROWS).step_by(100).map(|id| pair(id, 2 * ((id + 5000) % ROWS)));
    let filter = Predicate::or(crossed.chain([pair(12_345, 24_690)]));
    let (found, metrics) = read(&file, &ScanOptions::default().with_filter(filter));
    assert_eq!(ids(&found), [12_345]);
    assert_eq!(metrics.stripes_pruned * 10 + metrics.row_groups_pruned_by_statistics, 39);
}

#[test]
fn merged_tests_keep_their_bloom_filters_prefixes_and_dictionaries() {
    let metrics = |parts: Vec<Predicate>| {
        let (rows, metrics) = read(&file(), &ScanOptions::default().with_filter(Predicate::or(parts)));
        assert_eq!(rows.num_rows(), 0);
        metrics
    };
    let odd_phones = (1..=4).map(|n: i64| Predicate::compare("phone", Equal, (n << 43) + (1 << 49) + 1));
    assert!(metrics(odd_phones.collect()).row_groups_pruned_by_bloom > 20);
    assert_eq!(metrics((0..20).map(|n| Predicate::like("ip", format!("x{n}%"))).collect()).files_pruned, 1);
    let odd_hosts = (0..20).map(|n| format!("host{}", 2 * n + 1));
    let pair = |host| {
        Predicate::and([Predicate::compare("host", Equal, host), Predicate::compare("bucket", Equal, 5)])
    };
    let read_bytes = [
        metrics(odd_hosts.clone().map(pair).collect()).bytes_read,
        metrics(odd_hosts.map(|host| Predicate::like("host", format!("%{host}"))).collect()).bytes_read,
    ];
    let tail_bytes = metrics(Vec::new()).bytes_read;
    assert!(read_bytes.iter().all(|bytes| bytes - tail_bytes < 4000), "{read_bytes:?} after {tail_bytes}");
}

#[test]
fn negated_patterns_are_one_conjunct() {
    let filter = Predicate::and((0..20).map(|n| !Predicate::like("ip", format!("%.{n}"))));
    let plan = file().scan(&ScanOptions::default().with_filter(filter)).unwrap().explain();
    assert_eq!(plan.matches("[ip]").count(), 1, "{plan}");
}
