//! Damaged copies of the fixtures, which real writers made, under random scans.

use std::{fs, path::Path, sync::Arc, sync::LazyLock};

use bytes::Bytes;
use orcsieve::{
    ColumnPath, Comparison, Error, ErrorKind, OrcFile, Predicate, Result, ScanOptions, SchemaMatch,
    TimestampUnit,
    arrow::{
        array::{Array, BooleanArray, RecordBatch},
        compute::concat_batches,
    },
    storage::IoPolicy,
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    harm::{damage, damage_message, overwrite},
    layout::{Layout, Part},
};

pub struct Fixture {
    pub name: String,
    bytes: Vec<u8>,
    layout: Option<Layout>,
    pub rows: RecordBatch,
}

fn open(bytes: &[u8]) -> Result<OrcFile> {
    OrcFile::open(Arc::new(Bytes::copy_from_slice(bytes)))
}

fn read(bytes: &[u8]) -> Result<RecordBatch> {
    let scan = open(bytes)?.scan(&ScanOptions::default().with_timestamp_unit(TimestampUnit::Microsecond))?;
    Ok(concat_batches(&scan.schema(), &scan.collect::<Result<Vec<_>>>()?)?)
}

fn stored_fixtures() -> Vec<(String, Vec<u8>)> {
    let paths = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures")).unwrap();
    let mut paths: Vec<_> = paths.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|end| end == "orc"));
    paths.sort();
    let stem = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    paths.iter().map(|path| (stem(path), fs::read(path).unwrap())).collect()
}

/// Those that have rows and are not refused.
pub static FIXTURES: LazyLock<Vec<Fixture>> = LazyLock::new(|| {
    let fixture = |(name, bytes): (String, Vec<u8>)| {
        let rows = read(&bytes).ok().filter(|rows| rows.num_rows() > 0)?;
        Some(Fixture { name, layout: Layout::parse(&bytes), bytes, rows })
    };
    stored_fixtures().into_iter().filter_map(fixture).collect()
});

/// Files of many types come up more often.
fn fixture_of(seed: u64) -> &'static Fixture {
    FIXTURES.choose_weighted(&mut StdRng::seed_from_u64(!seed), |fixture| fixture.rows.num_columns()).unwrap()
}

fn damaged(seed: u64) -> Vec<u8> {
    use Part::*;
    let (fixture, random) = (fixture_of(seed), &mut StdRng::seed_from_u64(seed));
    let mut bytes = fixture.bytes.clone();
    let Some(layout) = fixture.layout.as_ref().filter(|_| random.random_bool(0.7)) else {
        for _ in 0..random.random_range(1..5) {
            let size = bytes.len();
            match random.random_range(0..12) {
                0 => damage(&mut bytes, random),
                1 | 2 => overwrite(&mut bytes[size.saturating_sub(1500)..], random),
                _ => overwrite(&mut bytes, random),
            }
        }
        return bytes;
    };
    let mut parts = Vec::new();
    layout.assemble(|part, _| parts.push(part));
    let mut hits = vec![0; parts.len()];
    for _ in 0..random.random_range(1..4) {
        let kinds =
            [Data, Data, Data, Index, Index, StripeFooter, StripeFooter, StripeStatistics, Footer, Footer];
        let kind = if random.random_ratio(1, 20) { Postscript } else { *kinds.choose(random).unwrap() };
        let places: Vec<_> = (0..parts.len()).filter(|at| parts[*at] == kind).collect();
        if let Some(&at) = places.choose(random) {
            hits[at] += if matches!(kind, Data | Index) { random.random_range(1..9) } else { 1 };
        }
    }
    let mut hits = hits.into_iter();
    layout.assemble(|part, plain| {
        for _ in 0..hits.next().unwrap() {
            if part == Data { damage(plain, random) } else { damage_message(plain, random) }
        }
    })
}

fn filter(rows: &RecordBatch, random: &mut StdRng) -> Predicate {
    let at = random.random_range(0..rows.num_columns());
    let (path, column) = (ColumnPath::new([rows.schema().field(at).name()]), rows.column(at));
    let one_value = column.slice(random.random_range(0..column.len()), 1);
    match random.random_range(0..10) {
        0 => !filter(rows, random),
        1 => Predicate::and([filter(rows, random), filter(rows, random)]),
        2 => Predicate::or([filter(rows, random), filter(rows, random)]),
        3 | 4 => {
            let every = *[2, 7, 30, 400].choose(random).unwrap();
            let some = move |rows| (0..rows).map(|row| Some((row % every == 1) != (every == 30))).collect();
            Predicate::opaque("some rows", [path], move |_, rows| Ok::<BooleanArray, _>(some(rows)))
        }
        5 if column.data_type().is_numeric() => Predicate::compare(path, Comparison::Greater, 100),
        5 if column.data_type().is_string() => Predicate::like(path, *["a%", "%1%"].choose(random).unwrap()),
        _ if column.data_type().is_nested() || one_value.is_null(0) => Predicate::is_null(path),
        _ => Predicate::in_array(path, one_value),
    }
}

fn options(rows: &RecordBatch, random: &mut StdRng) -> ScanOptions {
    let mut options = ScanOptions::default()
        .with_timestamp_unit(TimestampUnit::Microsecond)
        .with_io_policy(if random.random() { IoPolicy::remote() } else { IoPolicy::local() })
        .with_threads(if random.random_ratio(1, 20) { 2 } else { 1 })
        .with_memory_bytes(512 << 20)
        // A file may soundly claim billions of rows of columns that it lacks.
        .with_limit(100_000);
    match random.random_range(0..6) {
        0 | 1 => options = options.with_schema(rows.schema(), SchemaMatch::ByName),
        2 => options = options.with_time_zone("America/New_York"),
        3 => {
            return options
                .with_timestamp_unit(*[TimestampUnit::Auto, TimestampUnit::Exact].choose(random).unwrap());
        }
        _ => {}
    }
    options.with_filter(filter(rows, random))
}

/// Fails unless `error` blames the file, and says where.
fn check(error: &Error, is_open: bool) {
    use ErrorKind::*;
    assert!(matches!(error.kind(), Corrupt | Unsupported | LimitExceeded), "{:?}: {error}", error.kind());
    let message = error.to_string();
    let inside = message.strip_prefix("(memory): ").ok_or(error).unwrap();
    let is_placed = match inside.strip_prefix("stripe ") {
        Some(rest) => ["column ", "stripe footer", "memory cap"].iter().any(|place| rest.contains(place)),
        None => inside.contains("column `") || inside.contains("stripe statistics"),
    };
    assert!(!is_open || is_placed, "{message}");
}

fn attempt(seed: u64, bytes: &[u8]) -> bool {
    let (rows, random) = (&fixture_of(seed).rows, &mut StdRng::seed_from_u64(seed));
    let Ok(file) = open(bytes).inspect_err(|error| check(error, false)) else { return false };
    let mut is_accepted = file.describe().inspect_err(|error| check(error, true)).is_ok();
    for _ in 0..2 {
        let options = options(rows, random);
        // Damage may rename or retype a column, which the file's reader cannot know to be damage.
        let Ok(scan) = file.scan(&options).inspect_err(|_| {
            let schema = file.schema(&ScanOptions::default().with_timestamp_unit(TimestampUnit::Microsecond));
            assert_ne!(schema.unwrap(), rows.schema());
        }) else {
            continue;
        };
        for batch in scan {
            match batch {
                Ok(batch) => {
                    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap())
                }
                Err(error) => {
                    check(&error, true);
                    is_accepted = false;
                }
            }
        }
    }
    is_accepted
}

#[test]
fn a_file_taken_apart_and_put_together_has_its_rows() {
    let whole = |fixture: &'static Fixture| Some((fixture, fixture.layout.as_ref()?.assemble(|_, _| ())));
    let all: Vec<_> = FIXTURES.iter().filter_map(whole).collect();
    assert!(all.len() > 40);
    for (fixture, bytes) in all {
        assert!(read(&bytes).unwrap() == fixture.rows, "{}", fixture.name);
    }
}

#[test]
fn files() {
    crate::run("orc", 300, damaged, attempt);
}
