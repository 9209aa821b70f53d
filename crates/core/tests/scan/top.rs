//! The first rows in an order, and counting rows.

use orcsieve::{
    Comparison, ErrorKind, Predicate, ScanOptions, Step,
    arrow::{
        array::{AsArray, BooleanArray},
        compute::{SortColumn, SortOptions, lexsort_to_indices, take_record_batch},
        datatypes::Int64Type,
    },
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{ROWS, file, ids, read};

fn below(column: &str, bound: i64) -> ScanOptions {
    ScanOptions::default().with_filter(Predicate::compare(column, Comparison::Less, bound))
}

#[test]
fn the_first_rows_are_those_of_a_stable_sort_of_all() {
    let (file, mut random) = (file(), StdRng::seed_from_u64(1));
    let filtered = below("bucket", 100).with_position_column("position");
    let (all, _) = read(&file, &filtered);
    for _ in 0..12 {
        let (mut order, mut keys) = (Vec::new(), Vec::new());
        for name in ["host", "flag", "score", "note", "price"].choose_multiple(&mut random, 2) {
            let options = SortOptions { descending: random.random(), nulls_first: random.random() };
            let direction = if options.descending { "desc" } else { "asc" };
            order.push(format!(
                "{name} {direction} nulls {}",
                if options.nulls_first { "first" } else { "last" }
            ));
            keys.push(SortColumn { values: all[*name].clone(), options: Some(options) });
        }
        keys.push(SortColumn { values: all["id"].clone(), options: None });
        let limit = *[0, 1, 7, 300, 100_000].choose(&mut random).unwrap();
        let expected = take_record_batch(&all, &lexsort_to_indices(&keys, Some(limit)).unwrap()).unwrap();
        let options = filtered.clone().with_order(&order).with_limit(limit as u64).with_batch_rows(128);
        let (first, metrics) = read(&file, &options.with_threads(random.random_range(1..4)));
        assert!(first == expected, "{order:?} {limit}");
        assert_eq!(metrics.rows_out, expected.num_rows() as u64);
    }
}

#[test]
fn the_other_columns_are_read_only_for_the_winners() {
    let (_, whole) = read(&file(), &ScanOptions::default());
    let (_, keys) = read(&file(), &ScanOptions::default().with_columns(["bucket"]));
    let (_, top) = read(&file(), &ScanOptions::default().with_order(["bucket desc"]).with_limit(1));
    assert!(keys.bytes_read < top.bytes_read && top.bytes_read < whole.bytes_read / 8, "{top:?} {whole:?}");
}

#[test]
fn the_callers_mask_comes_before_the_order() {
    let options = ScanOptions::default().with_mask_columns(["id"]).with_order(["id desc"]).with_limit(2);
    let (mut scan, mut found) = (file().scan(&options).unwrap(), Vec::new());
    loop {
        match scan.step().unwrap() {
            Step::Probe(probe) => {
                let ids = probe.column(0).as_primitive::<Int64Type>();
                scan.submit_mask(&BooleanArray::from_unary(ids, |id| id % 1000 == 0)).unwrap();
            }
            Step::Batch(batch) => found.extend(ids(&batch)),
            _ => break,
        }
    }
    assert_eq!(found, [39_000, 38_000]);
}

#[test]
fn an_order_needs_a_limit_whose_rows_fit_the_memory() {
    let ordered = ScanOptions::default().with_order(["id"]);
    assert_eq!(file().scan(&ordered).err().unwrap().to_string(), "an order needs a limit");
    let mut scan = file().scan(&ordered.with_limit(40_000).with_memory_bytes(1 << 20)).unwrap();
    assert_eq!(scan.next().unwrap().unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn a_count_opens_only_the_stripes_that_statistics_leave_in_doubt() {
    let count = |options: ScanOptions| {
        let scan = file().scan(&options.with_columns([""; 0])).unwrap();
        let monitor = scan.monitor();
        let rows = scan.count_rows().unwrap();
        assert_eq!(monitor.metrics().rows_out, rows);
        (rows, monitor.metrics().row_groups_total)
    };
    assert_eq!(count(ScanOptions::default()), (ROWS.cast_unsigned(), 0));
    assert_eq!(count(below("id", 20_000)), (20_000, 0));
    assert_eq!(count(below("id", 25_001).with_threads(2)), (25_001, 10));
    assert_eq!(count(below("id", 25_001).with_limit(5)).0, 5);
    assert_eq!(count(below("bucket", 100)), (read(&file(), &below("bucket", 100)).1.rows_out, 40));
    let some_groups = file().scan_row_groups(&[3, 17], &ScanOptions::default().with_columns([""; 0]));
    assert_eq!(some_groups.unwrap().count_rows().unwrap(), 2000);
}
