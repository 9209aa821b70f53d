//! The caller's own functions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        array::{ArrayRef, AsArray},
        datatypes::{DataType, Int64Type},
    },
};
use orcsieve_sql::SqlFilter;

use crate::{assert_keeps, kept, sample};

fn run(sql: &str, function: fn(&[ArrayRef]) -> Result<ArrayRef>) -> Result<String> {
    kept(
        &SqlFilter::parse(sql)?.with_function("Abs", [DataType::Int64], DataType::Int64, function),
        &sample(),
    )
}

fn twice(arguments: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(Arc::new(arguments[0].as_primitive::<Int64Type>().unary::<_, Int64Type>(|number| number * 2)))
}

#[test]
fn a_function_gets_its_types_and_replaces_a_built_in_one() {
    assert_eq!(run("ABS(a) = 14 OR a = abs('5')", twice).unwrap(), "23");
    assert!(run("abs(a, b) = 1", twice).unwrap_err().to_string().contains("takes 1 argument"));
}

#[test]
fn a_function_that_misbehaves_gives_an_error() {
    let error = run("abs(a) = 1", |_| Err(Error::new(ErrorKind::Cancelled, "stop"))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert!(error.to_string().ends_with("abs(a) = 1: stop"), "{error}");
    let error = run("abs(a) = 1", |arguments| Ok(arguments[0].slice(0, 1))).unwrap_err();
    assert!(error.to_string().contains("must return 5 values of type bigint, not 1"), "{error}");
    assert_eq!(run("abs(a) = 1", |_| panic!("broken")).unwrap_err().kind(), ErrorKind::Internal);
}

#[test]
fn a_value_that_many_parts_test_is_computed_once() {
    for (part, junction, rows) in [
        ("same(substr(ip, 2)) LIKE '%.N'", " OR ", "0"),
        ("same(substr(ip, 2)) NOT LIKE '%.N'", " AND ", "123"),
        ("same(substr(ip, 2)) LIKE '%:N' OR a + 1 = N", " OR ", "0123"),
    ] {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let same = move |arguments: &[ArrayRef]| {
            counted.fetch_add(1, Relaxed);
            Ok(arguments[0].clone())
        };
        let parts: Vec<_> =
            (0..30).map(|n| part.replace("N'", &format!("{n}'")).replace("= N", &format!("= {n}"))).collect();
        let filter = SqlFilter::parse(&parts.join(junction)).unwrap();
        let filter = filter.with_function("same", [DataType::Utf8], DataType::Utf8, same);
        assert_eq!((kept(&filter, &sample()).unwrap().as_str(), calls.load(Relaxed)), (rows, 1), "{part}");
    }
    assert_keeps(&[
        ("b = 0 OR a / b > 9 OR a = 2 OR a / b = 3.5", "0123"),
        ("b <> 0 AND a / b > 0 AND a > 2 AND a / b < 9", "2"),
    ]);
}
