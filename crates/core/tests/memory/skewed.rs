//! Random tables whose large values are rare, or sit together, under a cap far below their size.

use std::sync::Arc;

use orcsieve::{
    Comparison, Predicate, ScanOptions, WriterOptions,
    arrow::{
        array::*,
        buffer::{NullBuffer, OffsetBuffer},
        datatypes::{DataType, Field, UnionFields},
    },
    storage::IoPolicy,
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{alone, ids, scan, write};

const ROWS: usize = 3000;
const CAP_BYTES: usize = 512 << 10;

/// The decoders' own buffers, which do not shrink with the cap.
const SCRATCH_BYTES: usize = 384 << 10;

/// For each row, about the bytes of its value, or null. They add up to several times the cap.
fn sizes(random: &mut StdRng) -> Vec<Option<usize>> {
    let (large_rows, large_bytes) = *[(60, 40_000), (400, 6000), (1500, 1600)].choose(random).unwrap();
    let start = random.random_range(0..=ROWS - large_rows);
    let (sit_together, nulls) = (random.random_bool(0.7), *[0.0, 0.1].choose(random).unwrap());
    let size = |row| {
        let is_large = match sit_together {
            true => (start..start + large_rows).contains(&row),
            false => random.random_range(0..ROWS) < large_rows,
        };
        (!random.random_bool(nulls)).then(|| if is_large { large_bytes } else { random.random_range(0..20) })
    };
    (0..ROWS).map(size).collect()
}

/// Strings that start with `k` and their row's number modulo `distinct`.
fn strings(sizes: impl IntoIterator<Item = Option<usize>>, distinct: usize) -> ArrayRef {
    let text = |row, size: usize| format!("k{}", row % distinct) + &"é".repeat(size / 20 * 10);
    Arc::new(StringArray::from_iter(sizes.into_iter().enumerate().map(|(row, size)| Some(text(row, size?)))))
}

fn field(name: &str, values: &dyn Array) -> Arc<Field> {
    Arc::new(Field::new(name, values.data_type().clone(), name != "key" && name != "entries"))
}

const SHAPES: usize = 9;

fn column(shape: usize, sizes: &[Option<usize>]) -> ArrayRef {
    let nulls = Some(NullBuffer::from_iter(sizes.iter().map(Option::is_some)));
    let elements = |each_bytes| {
        let lengths = sizes.iter().map(|size| size.map_or(0, |size| size / each_bytes + size % 2));
        (OffsetBuffer::<i32>::from_lengths(lengths.clone()), lengths.sum::<usize>())
    };
    let numbers = |count| -> ArrayRef { Arc::new(Int64Array::from_iter_values((0..).take(count))) };
    let texts = |distinct| strings(sizes.iter().copied(), distinct);
    let list =
        |offsets, items: ArrayRef| ListArray::new(field("item", &items), offsets, items, nulls.clone());
    match shape {
        0 => texts(ROWS),
        1 => texts(3),
        // Its dictionary is larger than the cap.
        2 => texts(300),
        3 => Arc::new(BinaryArray::from(texts(ROWS).as_string::<i32>().clone())),
        4 => Arc::new(list(elements(8).0, numbers(elements(8).1))),
        5 => Arc::new(list(elements(200).0, strings(vec![Some(200); elements(200).1], 7))),
        6 => {
            let (offsets, count) = elements(400);
            let (keys, values) =
                (numbers(count), strings((0..count).map(|at| (at % 9 > 0).then_some(400)), count));
            let entries =
                StructArray::from(vec![(field("key", &keys), keys), (field("value", &values), values)]);
            Arc::new(MapArray::new(field("entries", &entries), offsets, entries, nulls, false))
        }
        7 => {
            let members = vec![numbers(ROWS), texts(5)];
            Arc::new(StructArray::new(
                [field("n", &members[0]), field("s", &members[1])].into(),
                members,
                nulls,
            ))
        }
        _ => {
            let variants = vec![numbers(ROWS), texts(ROWS)];
            let fields =
                UnionFields::from_iter([(0, field("n", &variants[0])), (1, field("s", &variants[1]))]);
            let tags = sizes.iter().enumerate().map(|(row, size)| i8::from(size.is_some() && row % 4 > 0));
            Arc::new(UnionArray::try_new(fields, tags.collect(), None, variants).unwrap())
        }
    }
}

/// Options that read `table` in some way, and the ids that they give.
fn query(random: &mut StdRng, table: &RecordBatch) -> (ScanOptions, Vec<i64>) {
    let mut wanted = ids(table).to_vec();
    let mut conjuncts = Vec::new();
    let index = |id: &i64| usize::try_from(*id).unwrap();
    if random.random_bool(0.4) {
        let least = *[2, 30, 90].choose(random).unwrap();
        conjuncts.push(Predicate::compare("dice", Comparison::Greater, least));
        let dice = table["dice"].as_any().downcast_ref::<Int64Array>().unwrap();
        wanted.retain(|id| dice.value(index(id)) > least);
    }
    if table["a"].data_type() == &DataType::Utf8 && random.random_bool(0.6) {
        conjuncts.extend([!Predicate::like("a", "k1%"), Predicate::like("a", "k_%")]);
        let texts = table["a"].as_string::<i32>();
        wanted.retain(|id| texts.is_valid(index(id)) && !texts.value(index(id)).starts_with("k1"));
    }
    if random.random_bool(0.3) {
        let is_even = |columns: &[ArrayRef], _| {
            let ids = columns[0].as_any().downcast_ref::<Int64Array>().unwrap();
            Ok(BooleanArray::from_unary(ids, |id| id % 2 == 0))
        };
        // A function gets dictionary entries by a bound of its own, which is above this cap.
        let arguments =
            ["id", "a", "b"].into_iter().filter(|name| table[*name].data_type() != &DataType::Utf8);
        conjuncts.push(Predicate::opaque("even", arguments, is_even));
        wanted.retain(|id| id % 2 == 0);
    }
    let mut options = ScanOptions::default()
        .with_filter(Predicate::and(conjuncts))
        .with_io_policy(*[IoPolicy::local(), IoPolicy::remote()].choose(random).unwrap())
        .with_threads(random.random_range(1..=2));
    if random.random_bool(0.3) {
        options = options.with_mask_columns(["id", "a"]);
        wanted.retain(|id| id % 3 > 0);
    }
    if random.random_bool(0.2) {
        wanted.truncate(1000);
        options = options.with_limit(1000);
    }
    (options, wanted)
}

/// `batch` has the values that `table` has for its ids.
fn check(batch: &RecordBatch, table: &RecordBatch) {
    let mut row = 0;
    for run in ids(batch).chunk_by(|id, next| id + 1 == *next) {
        for (field, values) in batch.schema().fields().iter().zip(batch.columns()) {
            let expected = table[field.name().as_str()].slice(run[0].try_into().unwrap(), run.len());
            assert!(*values.slice(row, run.len()) == *expected, "`{}` from id {}", field.name(), run[0]);
        }
        row += run.len();
    }
}

#[test]
fn skewed_shapes_give_their_rows_under_a_tight_cap() {
    let _alone = alone();
    let seeds = std::env::var("ORCSIEVE_SEEDS").map_or(2 * SHAPES, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut StdRng::seed_from_u64(seed as u64);
        let written = RecordBatch::try_from_iter([
            ("id", Arc::new(Int64Array::from_iter_values((0..).take(ROWS))) as ArrayRef),
            ("dice", Arc::new(Int64Array::from_iter_values((0..ROWS).map(|_| random.random_range(1..=100))))),
            ("a", column(seed % SHAPES, &sizes(random))),
            ("b", column(random.random_range(0..SHAPES), &sizes(random))),
        ])
        .unwrap();
        let group_rows = *[1000, 10_000].choose(random).unwrap();
        let file = write(
            [written],
            WriterOptions::default().with_chunk_bytes(8 << 10).with_row_group_rows(group_rows),
        );
        // The file is smaller than a window without a cap, so this is one batch, read at full pace.
        let whole: Vec<_> = file.scan(&ScanOptions::default()).unwrap().map(Result::unwrap).collect();
        let [table] = &whole[..] else { unreachable!("{} batches", whole.len()) };
        assert!(table.get_array_memory_size() > 5 * CAP_BYTES);

        for _ in 0..3 {
            let (options, wanted) = query(random, table);
            let options = options.with_memory_bytes(CAP_BYTES);
            let outcome = scan(&file, &options, |batch| check(batch, table));
            let (found, peak_bytes) =
                outcome.map_err(|error| format!("seed {seed}: {error}, {options:?}")).unwrap();
            assert!(found == wanted, "seed {seed}: {options:?}");
            assert!(
                peak_bytes < 2 * CAP_BYTES + SCRATCH_BYTES,
                "seed {seed}: {peak_bytes} bytes, {options:?}"
            );
        }
    }
}
