//! Values that are far larger than their columns.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use orcsieve::{
    ErrorKind,
    arrow::{
        array::{Array, ArrayRef, Int64Array, StringArray},
        datatypes::DataType,
    },
};
use orcsieve_sql::SqlFilter;

use crate::{assert_keeps, batch, failure, letters};

#[test]
fn large_values_are_made_a_few_rows_at_a_time() {
    // Only the last rows are large, so the first ones tell nothing.
    let counts =
        Int64Array::from_iter_values((0..200).map(|row| if row < 100 { row } else { 600_000 + row }));
    let rows = batch([("n", Arc::new(counts)), ("s", Arc::new(StringArray::from(vec!["a"; 200])))]);
    for (value, length) in [
        ("repeat(s, n)", "n"),
        ("replace(s, 'a', repeat('b', 600000))", "600000"),
        ("s || repeat('b', 600000)", "600001"),
        ("CASE WHEN n >= 0 THEN repeat('b', 600000) END", "600000"),
    ] {
        let most_bytes = Arc::new(AtomicUsize::new(0));
        let seen_bytes = most_bytes.clone();
        let watched = move |arrays: &[ArrayRef]| {
            seen_bytes.fetch_max(arrays[0].to_data().get_slice_memory_size()?, Relaxed);
            Ok(arrays[0].clone())
        };
        let filter = SqlFilter::parse(&format!("octet_length(watched({value})) = {length} + n % 2")).unwrap();
        let filter = filter.with_function("watched", [DataType::Utf8], DataType::Utf8, watched);
        assert_eq!(letters(&filter.to_predicate(&rows.schema()).unwrap(), &rows).unwrap(), "TF".repeat(100));
        assert!((600_000..17 << 20).contains(&most_bytes.load(Relaxed)), "{value}: {most_bytes:?}");
    }
}

#[test]
fn a_row_that_would_be_too_large_is_refused() {
    let long = "repeat(host, 10000)";
    let many = "range(a * 100000)";
    for (function, value) in [
        ("repeat", "repeat(host, 1000000000)".into()),
        ("repeat", "repeat('x', 9000000000000000000)".into()),
        ("repeat", format!("repeat({long}, 10000)")),
        ("repeat", "repeat(code, 1000000) || repeat('x', 268000000)".into()),
        ("lpad", "lpad(host, 2000000000)".into()),
        ("rpad", "rpad(host, 200000000, 'é')".into()),
        ("replace", format!("replace({long}, 'e', {long})")),
        ("regexp_replace", format!("regexp_replace({long}, '', {long})")),
        ("concat_ws", format!("concat_ws(repeat(host, 100000){})", ", ip".repeat(300))),
        ("array_repeat", "array_repeat(host, 1000000000)".into()),
        ("array_repeat", "list_repeat(hops, 1000000000)".into()),
        ("array_resize", "array_resize(hops, 1000000000)".into()),
        ("array_to_string", format!("array_join({many}, {long})")),
        ("array_replace_all", format!("array_replace_all(array_repeat(ip, 100000), ip, {long})")),
        ("range", "range(big)".into()),
        ("range", "range(a, -9000000000000000000, -1)".into()),
        ("generate_series", "generate_series(ns, TIMESTAMP '2100-01-01', INTERVAL 1 SECOND)".into()),
        ("range", "range(event_dt, DATE '2100-01-01', INTERVAL '1 month -30 days')".into()),
    ] {
        let error = failure(&format!("({value}) IS NULL"));
        assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
        assert!(
            error
                .to_string()
                .ends_with(&format!("`{function}` could make one row grow by more than 256 MiB")),
            "{error}"
        );
    }
    let error = failure("arrow_cast(nullif(a, a), 'FixedSizeList(2000000000 x Int32)') IS NULL");
    assert!(error.to_string().contains("a fixed size of more than 1024 values"), "{error}");
}

#[test]
fn only_rows_that_reach_a_function_count() {
    assert_keeps(&[
        ("a < 3 AND length(repeat('x', CAST(power(a, 12) AS BIGINT))) = 4096", "1"),
        ("CASE WHEN a > 99 THEN repeat('x', 9000000000) END IS NULL", "01234"),
        ("size(range(big, 0, -9000000000000000)) = 2", "01"),
        ("size(generate_series(event_dt, DATE '2019-03-01', INTERVAL 1 MONTH)) = 2", "1"),
    ]);
}
