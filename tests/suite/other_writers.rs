//! Files from Trino and Presto, and maps with null keys. tests/oracle/other_writers.py says how the
//! engines' files were written. Core's `orc::trust` tests the writers that cannot run here.

use orcsieve::{
    ScanOptions, Step,
    arrow::{
        array::{ArrayRef, AsArray, BooleanArray},
        compute::concat_batches,
        datatypes::Int32Type,
    },
    storage::IoPolicy,
};

use crate::{
    sample::{Sample, compare},
    sweep::sweep_all,
};

fn trino_and_presto() -> Vec<Sample> {
    Sample::fixtures("trino.", 3).into_iter().chain(Sample::fixtures("presto.", 2)).collect()
}

#[test]
fn trino_and_presto_files_give_the_rows_that_were_written_under_every_filter() {
    sweep_all(&trino_and_presto(), 14);
}

/// In Presto's uncompressed file, the offsets after the long string of row 150 are too small.
#[test]
fn each_of_their_row_groups_can_be_read_alone() {
    for sample in trino_and_presto() {
        for id in (5..900).step_by(45) {
            let sql = format!("id = {id}");
            sample.keeps(&sql, 1).probing_at_most(101);
            let filter = sample.predicate(&sql).unwrap();
            let remote = sample.options.clone().with_filter(filter).with_io_policy(IoPolicy::remote());
            sample.check(&remote, &sample.expected.slice(id, 1)).unwrap();
        }
    }
}

#[test]
fn a_row_of_trinos_is_sought_and_not_skipped_to() {
    let trino = Sample::fixture("trino.none");
    let options = trino.options.clone().with_filter(trino.predicate("id = 440").unwrap());
    let metrics =
        trino.check(&options.with_io_policy(IoPolicy::remote()), &trino.expected.slice(440, 1)).unwrap();
    // The stripe's earlier rows hold a string of 33,000 bytes.
    assert!(metrics.bytes_read < 20_000, "{metrics:?}");
}

#[test]
fn their_fractions_before_1970_are_not_a_second_late() {
    let presto = Sample::fixture("presto.zlib");
    presto.keeps("t = '1960-01-09 02:26:41.000001'", 1);
    for trino in Sample::fixtures("trino.", 3) {
        trino.keeps("t = '1960-01-09 02:26:41.000001'", 1);
        trino.keeps("t = '1960-02-26 17:06:47.000000001'", 1);
        trino.keeps("instant = '1960-01-09 02:26:41.000001'", 1);
    }
}

#[test]
fn an_entry_with_a_null_key_is_left_out_at_any_depth() {
    let maps = Sample::fixture("null-keys");
    sweep_all([&maps], 14);
    maps.keeps("id % 7 = 3", 86);
    maps.keeps("id % 50 <> 0", 588);
    maps.check(&maps.options.clone().with_batch_rows(7), &maps.expected).unwrap();
}

#[test]
fn an_entry_with_a_null_key_is_left_out_under_a_mask() {
    let maps = Sample::fixture("null-keys");
    let every_third =
        |ids: &ArrayRef| BooleanArray::from_unary(ids.as_primitive::<Int32Type>(), |id| id % 3 == 2);
    let mut scan = maps.file.scan(&ScanOptions::default().with_mask_columns(["id", "flat"])).unwrap();
    let mut batches = Vec::new();
    loop {
        match scan.step().unwrap() {
            Step::Probe(rows) => scan.submit_mask(&every_third(&rows["id"])).unwrap(),
            Step::Batch(rows) => batches.push(rows),
            _ => break,
        }
    }
    let found = concat_batches(&scan.schema(), &batches).unwrap();
    compare(&found, &maps.rows_where(&every_third(&maps.expected["id"]))).unwrap();
}
