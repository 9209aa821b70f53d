//! Long and deep filters, on a stack the size of a JVM thread's.

use std::thread;

use orcsieve::ErrorKind;
use orcsieve_sql::SqlFilter;

use crate::{assert_keeps, failure, plan};

fn on_small_stack(test: fn()) {
    thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

fn joined(count: usize, separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect::<Vec<_>>().join(separator)
}

#[test]
fn long_lists_work() {
    on_small_stack(|| {
        let list = joined(100_000, ",", |n| (n * 2).to_string());
        assert_eq!(plan(&format!("port IN ({list})")).unwrap().to_string(), "port IN (100000 values)");
        let sql = format!("port + 0 IN ({list})");
        assert!(plan(&sql).unwrap().to_string().len() < 300);
        assert_keeps(&[(&sql, "02")]);
    });
}

#[test]
fn long_runs_of_or_and_of_and_work() {
    on_small_stack(|| {
        let stepwise = (1..100).fold("a = 0".to_owned(), |run, n| format!("({run} OR a = {n}00 OR b = {n})"));
        assert_keeps(&[
            (&joined(2000, " OR ", |n| format!("(port = {n} AND b = 2)")), "1"),
            (&joined(2000, " OR ", |n| format!("port + {n} = 2000")), "013"),
            (&joined(2000, " AND ", |n| format!("port <> {n}")), "2"),
            (&stepwise, "12"),
        ]);
    });
}

#[test]
fn nesting_works_up_to_the_limit() {
    on_small_stack(|| {
        let nest = |before: &str, inner: &str, after: &str, levels| {
            format!("{}{inner}{}", before.repeat(levels), after.repeat(levels))
        };
        assert_keeps(&[
            (&nest("(", "a = 1", ")", 120), "0"),
            (&nest("NOT ", "a = 1", "", 120), "0"),
            (&nest("", "a", " + b", 120).replacen('a', "247 = a", 1), "2"),
            (&format!("{} = 7", nest("abs(", "a", ")", 120)), "2"),
            (&nest("CASE WHEN ", "a = 1", " THEN true END", 120), "0"),
            (&nest("CASE WHEN a > 0 AND ", "a = 1", " THEN true END", 60), "0"),
            (&nest("", "a", " IS NOT NULL", 120), "01234"),
            (&nest("a > 0 AND (b = 9 OR (", "a = 1", "))", 30), "0"),
        ]);
    });
}

#[test]
fn deeper_nesting_is_refused() {
    on_small_stack(|| {
        let levels = 50_000;
        for sql in [
            format!("{}ok{}", "(".repeat(levels), ")".repeat(levels)),
            format!("{}ok", "NOT ".repeat(levels)),
            format!("{}a", "abs(".repeat(levels)),
            format!("a{} = 1", " + 1".repeat(levels)),
            format!("a{} IS DISTINCT FROM 1", "::INT".repeat(levels)),
            format!("{}a{} = 1", "coalesce(".repeat(40), ", b)".repeat(40)),
        ] {
            let error = failure(&sql);
            assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
        }
        for call in ["position(", "substring(", "floor("] {
            assert_eq!(failure(&format!("{}a b", call.repeat(60))).kind(), ErrorKind::InvalidArgument);
        }
        let unfinished = format!("{}(", "ok OR ".repeat(levels));
        assert_eq!(SqlFilter::parse(&unfinished).unwrap_err().kind(), ErrorKind::InvalidArgument);
    });
}
