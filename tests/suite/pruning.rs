//! Statistics and bloom filters that have made readers lose rows. Each test shows that no row is
//! lost and, where pruning is sound, that it still happens.
//!
//! tests/oracle/fixtures.py lists each file's values. A row group has 100 rows, or 1,000 in the
//! files of Hive and Spark.

use orcsieve::{
    Comparison, Predicate, SchemaMatch, Value, arrow::array::RecordBatch, arrow::compute::cast, parse_schema,
};

use crate::{
    sample::{Sample, assert_none, read},
    sweep::{look_up_values, sweep_all},
};

/// Enough for every value of these files to meet every comparison.
const EVERY_VALUE: usize = 100;
/// The rows of `blooms-*.orc` that were made from the number 1.
const ROWS_OF_ONE: usize = 6;

#[test]
fn statistics_without_has_null_may_hide_nulls() {
    for old in Sample::fixtures("hive-0-", 2) {
        old.keeps("n IS NULL", 500);
        old.keeps("NOT (n <=> 5)", 2000);
        old.keeps("n > 8", 250).probing_at_most(1000);
    }
    Sample::fixture("hive-1-2-1").keeps("n IS NULL", 500).probing_at_most(1000);
}

#[test]
fn nan_signed_zeros_and_tiny_floats_keep_their_rows() {
    for floats in Sample::fixtures("floats.", 2) {
        for column in ["d", "f"] {
            floats.keeps(&format!("{column} = CAST('NaN' AS DOUBLE)"), 150);
            floats.keeps(&format!("{column} > 1000"), 300);
            floats.keeps(&format!("NOT {column} <= 1000"), 300);
            floats.keeps(&format!("{column} = 5"), 25);
            floats.keeps(&format!("{column} = 0"), 225);
            floats.keeps(&format!("{column} IN (CAST('-0.0' AS DOUBLE), 77)"), 225);
            floats.keeps(&format!("{column} < 0"), 75);
            floats.keeps(&format!("{column} > 0 AND {column} < 1e-30"), 100);
            // Only the groups with a NaN or an infinite sum are in doubt.
            floats.keeps(&format!("{column} = 100"), 50).probing_at_most(600);
        }
        floats.keeps("d = 5e-324", 50);
        sweep_all([&floats], EVERY_VALUE);
    }
}

#[test]
fn cut_string_bounds_are_bounds_and_not_values() {
    let (a, c) = ("a".repeat(1100), "c".repeat(1023));
    for long in Sample::fixtures("long-strings.", 2) {
        long.keeps(&format!("s = '{a}3'"), 50).probing_at_most(100);
        long.keeps(&format!("s = '{}'", &a[..1024]), 0);
        long.keeps(&format!("s <> '{}'", &a[..1024]), 500);
        long.keeps(&format!("s > '{c}中2'"), 250).probing_at_most(300);
        long.keeps(&format!("s LIKE '{c}中%'"), 100).probing_at_most(100);
        long.keeps(&format!("s NOT LIKE '{a}1%'"), 450);
        sweep_all([&long], EVERY_VALUE);
    }
}

#[test]
fn a_branch_that_pruning_cannot_judge_is_maybe() {
    let basics = Sample::fixture("basics");
    basics.keeps("n = 40 OR length(s) = 5", 200);
    basics.keeps("n = 40 OR s LIKE '%ppl%'", 200);
    basics.keeps("NOT (id < 500 AND length(s) = 5)", 450);
    basics.keeps("NOT (id >= 200 OR length(s) = 5)", 100).probing_at_most(200);
    basics.keeps("NOT (NOT n = 40 AND NOT tiny + 0 = 44)", 150);
    basics.keeps("n = 40 AND length(s) = 1", 100).probing_at_most(100);
    basics.keeps("n = 40 OR s = 'pear'", 150).probing_at_most(300);
}

#[test]
fn char_statistics_and_bloom_filters_are_padded_but_values_are_not() {
    let basics = Sample::fixture("basics");
    basics.keeps("c = 'ab'", 100).probing_at_most(300);
    basics.keeps("c <= 'ab'", 150);
    basics.keeps("c <> 'ab'", 400);
    // A tab sorts before the padding, so this is not the order of the statistics.
    basics.keeps("c > 'ab' AND c < 'ab!'", 50);
    basics.keeps("c IN ('', 'é')", 100);
    basics.keeps("c LIKE 'ab'", 100);
    basics.keeps("c LIKE 'ab %'", 0);
    basics.keeps("c = 'z'", 50).probing_at_most(200);
}

#[test]
fn null_safe_equality_sees_row_groups_of_nulls() {
    let basics = Sample::fixture("basics");
    basics.keeps("n <=> NULL", 150).probing_at_most(200);
    basics.keeps("n <=> 7", 50).probing_at_most(100);
    basics.keeps("NOT n <=> 7", 550);
    basics.keeps("NOT n <=> NULL", 450).probing_at_most(500);
    basics.keeps("NOT n = 7", 400).probing_at_most(500);
    basics.keeps("n NOT IN (7, NULL)", 0);
}

#[test]
fn decimal_statistics_compare_as_numbers_and_bloom_filters_ignore_trailing_zeros() {
    let all = Sample::fixtures("decimals.", 3);
    for decimals in &all {
        for column in ["narrow", "wide"] {
            decimals.keeps(&format!("{column} = 10"), 50);
            decimals.keeps(&format!("{column} IN (100, 1.5, 0)"), 200);
            decimals.keeps(&format!("{column} = 20.5000"), 50);
            decimals.keeps(&format!("{column} > 9.5"), 150);
            decimals.keeps(&format!("{column} < -6"), 50);
        }
        decimals.keeps("wide > 9.5", 150).probing_at_most(200);
    }
    Sample::fixture("decimals.java").keeps("narrow < -6", 50).probing_at_most(100);
    sweep_all(&all, EVERY_VALUE);
}

#[test]
fn bloom_filters_of_old_writers_are_not_trusted() {
    let (cpp, hive) = (Sample::fixture("old-cpp-bloom"), Sample::fixture("hive-1-2-1"));
    for power in 1..=20 {
        cpp.keeps(&format!("n = {}", 7_i64.pow(power)), 5).probing_at_most(100);
        cpp.keeps(&format!("n = -{}", 7_i64.pow(power)), 5).probing_at_most(100);
    }
    // Hive hashed strings in the JVM's default charset, and timestamps in its zone.
    let names = Sample::fixture("old-hive-bloom");
    for number in 500..520 {
        names.keeps(&format!("s = 'é中{number}'"), 1);
    }
    hive.keeps("s = 'é中'", 500);
    hive.keeps("s = '😀'", 250);
    hive.keeps("t = '2001-01-01 00:00:00'", 500);
}

/// Among them are the C++ writer's for `tinyint`, which miss values, and Java's for padded `char`,
/// trimmed decimals, hybrid dates and -0.0.
#[test]
fn bloom_filters_of_every_type_lose_no_value() {
    for blooms in Sample::fixtures("blooms-", 2) {
        for column in &blooms.expected.schema_ref().fields()[1..] {
            assert_none(look_up_values(&blooms, column.name(), 40));
        }
        for sql in ["small = 251", "big = 11398895185373143", "s = 'é中1'"] {
            blooms.keeps(sql, ROWS_OF_ONE).using_bloom_filters();
        }
        blooms.keeps("d = 1", 2).using_bloom_filters();
    }
    let java = Sample::fixture("blooms-java");
    for sql in ["tiny = 1", "v = 'é中1'", "bytes = X'ff0001'"] {
        java.keeps(sql, ROWS_OF_ONE).using_bloom_filters();
    }
    // The second constant is 1 as a float, and not as a double.
    for sql in ["f = 1", "f = 1.00000001"] {
        java.keeps(sql, 2).using_bloom_filters();
    }
}

#[test]
fn a_list_of_decimals_past_64_bits_is_not_taken_for_an_empty_one() {
    let blooms = Sample::fixture("blooms-java");
    let filter = blooms.predicate("price IN (250, 1000)").unwrap();
    let rows = filter.evaluate(&blooms.expected).unwrap().true_count();
    let wide = parse_schema("price decimal(38,25)").unwrap();
    let options = blooms.options.clone().with_schema(wide, SchemaMatch::ByName).with_filter(filter);
    assert!(rows > ROWS_OF_ONE);
    assert_eq!(read(&blooms.file, &options).unwrap().0.num_rows(), rows);
}

#[test]
fn statistics_of_old_writers_are_trusted_only_from_the_version_that_fixed_them() {
    let all = [Sample::fixtures("hive-0-", 2), Sample::fixtures("hive-1-", 1)];
    for old in all.iter().flatten() {
        old.keeps("s = '😀'", 250);
        old.keeps("s > 'n'", 1000);
        old.keeps("price > 50", 500);
        old.keeps("day > '2029-01-01'", 500);
        old.keeps("t >= '2030-01-01 00:00:00'", 500);
        old.keeps("t <= '2001-01-01 00:00:00'", 500);
    }
    Sample::fixture("hive-1-2-1").keeps("s < 'b'", 500).probing_at_most(1000);
    sweep_all(all.iter().flatten(), 28);
}

#[test]
fn timestamp_statistics_in_milliseconds_are_widened() {
    let all = Sample::fixtures("fractions-", 3);
    for fractions in &all {
        fractions.keeps("t > '2021-01-01 00:00:00.0004'", 100).probing_at_most(100);
        fractions.keeps("t = '2020-01-01 00:00:00.000999999'", 50).probing_at_most(100);
        fractions.keeps("t <> '2021-01-01 00:00:00'", 500);
    }
    sweep_all(&all, EVERY_VALUE);
}

#[test]
fn literals_of_another_type_or_range_compare_exactly() {
    let basics = Sample::fixture("basics");
    basics.keeps("tiny = 300", 0).probing_at_most(0);
    basics.keeps("tiny < 300", 600);
    basics.keeps("tiny <> 300", 600);
    basics.keeps("tiny IN (300, 127, -129)", 50).probing_at_most(100);
    basics.keeps("n < 2.5", 67).probing_at_most(100);
    basics.keeps("n = 2.5", 0).probing_at_most(0);
    basics.keeps("n >= 2.5 AND n < 3.5", 33).probing_at_most(100);
    basics.keeps("big = 9007199254740993", 50).probing_at_most(100);
    basics.keeps("big < 9223372036854775808", 600);
    basics.keeps("price = 1.505", 0);
    basics.keeps("price < 1.505", 100).probing_at_most(100);
    basics.keeps("price < 100000", 600);
    // The float nearest to 0.1 is above the double nearest to it.
    basics.keeps("f <= 0.1", 100).probing_at_most(100);
    basics.keeps("f > 0.1", 500);
    basics.keeps("CAST(f AS DOUBLE) <= 0.1", 0);
    // 2^63 as a double is above every bigint.
    let below = Predicate::compare("big", Comparison::Less, Value::Float(2_f64.powi(63)));
    basics.check(&basics.options.clone().with_filter(below), &basics.expected).unwrap();
    sweep_all([&basics], EVERY_VALUE);
}

/// `basics` read as a table whose columns have the types of `schema`.
fn evolved(schema: &str) -> Sample {
    let mut basics = Sample::fixture("basics");
    let schema = parse_schema(schema).unwrap();
    let columns =
        schema.fields().iter().map(|field| cast(&basics.expected[field.name()], field.data_type()).unwrap());
    basics.expected = RecordBatch::try_new(schema.clone(), columns.collect()).unwrap();
    basics.options = basics.options.with_schema(schema, SchemaMatch::ByName);
    basics
}

#[test]
fn statistics_of_a_widened_column_apply_in_its_stored_type() {
    let wide = evolved("tiny bigint, n bigint, f double, price decimal(20,6)");
    wide.keeps("tiny = 300", 0);
    wide.keeps("tiny = 44", 50).probing_at_most(100);
    wide.keeps("n < 5000000000", 450);
    wide.keeps("f = 0.10000000149011612", 100).probing_at_most(100);
    wide.keeps("price = 2.25", 100).probing_at_most(100);
    sweep_all([&wide], EVERY_VALUE);
}

#[test]
fn a_collated_string_compares_and_prunes_by_its_bytes() {
    let spark = Sample::fixture("spark");
    spark.keeps("fruit = 'apple'", 1000);
    spark.keeps("fruit < 'a'", 2000).probing_at_most(2000);
    spark.keeps("lower(fruit) = 'apple'", 2000);
    spark.keeps("fruit ILIKE 'banana%'", 1000);
}
