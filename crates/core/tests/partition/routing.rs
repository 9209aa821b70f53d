//! What the router promises about single rows.

use orcsieve::arrow::array::{Int64Array, RecordBatch, StringArray, UInt32Array};
use orcsieve::arrow::compute::take_record_batch;
use orcsieve::partition::Router;
use rand::prelude::*;

use crate::{array, batch, counted, imbalance, plan, sampler, summarize};

fn rows(keys: &[&str]) -> RecordBatch {
    let ids = Int64Array::from_iter_values(0..keys.len() as i64);
    batch([("id", array(ids)), ("key", array(StringArray::from(keys.to_vec())))])
}

#[test]
fn a_hot_keys_rows_follow_its_shares() {
    let router = Router::new(&plan(&counted(&[("A", 5), ("B", 50), ("C", 5), ("D", 10)]), 7, 0.0));
    assert_eq!(router.route(&rows(&["A", "C", "D"])).unwrap(), [0, 5, 6]);

    let hot = rows(&["B"; 50_000]);
    let weak_hashes: Vec<u64> = (0..50_000).collect();
    for tasks in [router.route(&hot).unwrap(), router.route_hashed(&hot, &weak_hashes).unwrap()] {
        let percent = |task| (tasks.iter().filter(|own| **own == task).count() as f64 / 500.0).round();
        assert_eq!((0..7).map(percent).collect::<Vec<_>>(), [10.0, 20.0, 20.0, 20.0, 20.0, 10.0, 0.0]);
    }
}

#[test]
fn unseen_keys_go_to_their_range() {
    let router = Router::new(&plan(&counted(&[("A", 5), ("B", 50), ("C", 5), ("D", 10)]), 7, 0.0));
    assert_eq!(router.route(&rows(&["", "AZ", "B\0", "BA", "CC", "Z"])).unwrap(), [0, 0, 5, 5, 5, 6]);
    let of_nothing = Router::new(&plan(&counted::<&str>(&[]), 7, 0.0));
    assert_eq!(of_nothing.route(&rows(&["A", "Z"])).unwrap(), [0, 0]);
    assert!(router.route(&rows(&[])).unwrap().is_empty());
}

#[test]
fn order_and_batching_do_not_move_a_row() {
    let mut random = StdRng::seed_from_u64(4);
    let keys: Vec<_> = (0..3000).map(|_| *["a", "b", "b", "b", "c"].choose(&mut random).unwrap()).collect();
    let rows = rows(&keys);
    for sort_by in [&[][..], &["id desc"]] {
        let plan = plan(&summarize(sampler(&rows, &["key"], sort_by), &rows), 13, 0.03);
        let router = Router::new(&plan).with_source(7);
        let expected = router.route(&rows).unwrap();
        let mut order: Vec<u32> = (0..3000).collect();
        order.shuffle(&mut random);
        for picks in order.chunks(97) {
            let tasks =
                router.route(&take_record_batch(&rows, &UInt32Array::from(picks.to_vec())).unwrap()).unwrap();
            assert_eq!(tasks, picks.iter().map(|row| expected[*row as usize]).collect::<Vec<_>>());
        }
    }
}

#[test]
fn identical_rows_spread_across_sources() {
    let (plan, twins) = (
        plan(&counted(&[("hot", 1000)]), 10, 0.0),
        batch([("key", array(StringArray::from(vec!["hot"; 2])))]),
    );
    let task_of_source = |source| {
        let tasks = Router::new(&plan).with_source(source).route(&twins).unwrap();
        assert_eq!(tasks[0], tasks[1]);
        tasks[0]
    };
    assert!(imbalance((0..10_000).map(task_of_source), 10) < 1.1);
}

#[test]
fn a_batch_that_does_not_fit_the_plan_is_refused() {
    let router = Router::new(&plan(&counted(&[("a", 10)]), 2, 0.0));
    let numbers = array(Int64Array::from(vec![1]));
    let error =
        |rows: RecordBatch, hashes: &[u64]| router.route_hashed(&rows, hashes).unwrap_err().to_string();
    assert_eq!(
        error(batch([("key", numbers.clone())]), &[0]),
        "key column `key` must be string, but it is bigint"
    );
    assert_eq!(error(batch([("other", numbers)]), &[0]), "unknown column `key`");
    assert_eq!(error(rows(&["a"]), &[0, 0]), "2 hashes were given for 1 rows");
}
