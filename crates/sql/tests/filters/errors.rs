//! Each mistake gets one line that names it.

use orcsieve::{ErrorKind, arrow::datatypes::DataType};
use orcsieve_sql::SqlFilter;

use crate::{batch, column, failure, kept};

#[test]
fn mistakes_are_named() {
    let cases = [
        (" -- nothing", "the filter is empty"),
        ("port =", "bad SQL: expected an expression, found the end"),
        ("port = 1 port = 2", "bad SQL: expected the end of the filter, found port at line 1, column 10"),
        ("port = 1; DROP TABLE flows", "expected the end of the filter, found ;"),
        ("host = 'a\nb", "bad SQL: Unterminated string literal at line 1, column 8"),
        ("WHERE port = 1", "only the condition that would follow WHERE"),
        ("port IN (SELECT 1)", "cannot hold a subquery"),
        ("EXISTS (SELECT 1)", "cannot hold a subquery"),
        ("count(*) > 1", "`count` is an aggregate"),
        ("rank() OVER () = 1", "is a window"),
        ("rand() < 0.5", "`random` is volatile"),
        ("port = ?", "has no parameters"),
        ("port + 1", "`port + 1` is not a condition: it has type bigint"),
        ("ok AND host", "`host` is not a condition: it has type string"),
        ("prot = 1", "unknown column `prot`; did you mean `port`?"),
        ("address.zp = 1", "in `address`: unknown column `zp`; did you mean `zip`?"),
        ("port.x = 1", "`port` has type int, so it has no field `x`"),
        ("host = \"web\"", "put text in single quotes: 'web'"),
        ("host = WEB", "unknown column `WEB`; if it is text, write 'WEB'"),
        ("host = ve", "unknown column `ve`; if it is text, write 've'"),
        ("ok && ok", "write AND for &&"),
        ("lowr(host) = 'a'", "unknown function `lowr`; did you mean `lower`?"),
        ("lower(host, 1) = 'a'", "`lower` cannot be called with (string, bigint)"),
        ("IP_IN_CIDR(ip)", "the call is IP_IN_CIDR(address, 'range', ...)"),
        ("IP_IN_CIDR(ip, '10.0.0.0/33')", "'10.0.0.0/33' is not an IP address or a CIDR range"),
        ("IP_IN_CIDR(port, '10.0.0.0/8')", "must be a string or binary"),
        ("VALUE_EXIST_IN_FILE(port, host)", "the path must be a constant string"),
        ("port = 'https'", "`port` has type int, and 'https' is not a value of that type"),
        ("port IN (1, 'x')", "'x' is not a value of that type"),
        ("event_dt = '2019-02-30'", "'2019-02-30' is not a date"),
        ("event_dt = 2019-01-24", "2019 - 01 - 24 is not a date; write it as '2019-01-24'"),
        ("ts > TIMESTAMP 'noon'", "'noon' is not a timestamp"),
        ("code > 5", "code > 5: '2019-01-24' is not a number"),
        ("code = 2019-01-24", "is a subtraction; write a date as '2019-01-24'"),
        ("CAST(port AS DATE) = event_dt", "use to_date(n, 'yyyyMMdd')"),
        ("year(port) = 2019", "a number is not a point in time"),
        ("datediff(ts) = 1", "the call is datediff(end, start)"),
        ("date_add(ts, 1.5) = ts", "`date_add` needs an integer"),
        ("date_format(ts, 'YYYY-ww') = code", "`YYYY` in the format 'YYYY-ww' is not supported"),
        ("to_timestamp(code, 'yyyyMMddhh') = ts", "the hour of the day is `HH`"),
        ("EXTRACT(DOW FROM ts) = 0", "write dayofweek(x) for Sunday = 1"),
        ("date_part('DOW', ts) = 0", "engines differ on the numbers of `dow`"),
        ("false AND EXTRACT(CENTURY FROM ts) = 21", "`century` is not a field"),
        ("date_format(ts, '%M') = 'January'", "`%M` in the format '%M' has one meaning in strftime"),
        ("from_unixtime(a, '%H:%M:%s') = code", "`%s` in the format"),
        ("date_format(ts, '%H:%i') = code", "`%i` in the format '%H:%i' is not supported"),
        ("to_timestamp(code, '%F %R %Z') = ts", "`%Z` in the format"),
        ("to_date(code, 'yyyy-mm-dd') = ts", "a year and a day, but no month"),
        ("to_date('24/01/19', 'dd/MM/yyyy') = ts", "a year has four digits"),
        ("to_timestamp(130, 'HHmm') = ts", "'130' does not have the format 'HHmm': a digit is missing"),
        ("pmod(a, b) = 1", "division by zero"),
        ("regexp_extract(host, 'a') = 'a'", "'a' has no group 1"),
        (r"host RLIKE '\\d+'", r"write \d for \\d"),
        (r"regexp_replace(ip, '\\.', '') = ''", r"write \. for \\."),
        ("event_dt = a", "cannot compare `event_dt`, of type date, with `a`, of type int"),
        ("ok + 1 = 2", "+ cannot join types boolean and bigint"),
        ("(a, b) < (1, 2)", "rows can only be tested for equality"),
        ("hops[0] = 1", "the first element of an array is [1]"),
        (r"host LIKE 'a\'", "ends with its escape character"),
        ("host RLIKE '('", "bad regular expression '(': unclosed group"),
        ("host COLLATE x = 'a'", "`host COLLATE x` is not supported"),
        ("a / b > 1", "a / b > 1: division by zero"),
        ("a % b > 1", "a % b > 1: division by zero"),
        ("big + 1 > 0", "Overflow"),
        ("CAST(host AS INT) = 1", "Cannot cast string 'Host12.example'"),
        ("date_trunc('eon', ts) = ts", "eon"),
    ];
    let wrong = cases.iter().filter_map(|(sql, expected)| {
        let error = failure(sql);
        let message = error.to_string();
        let is_clean = !message.contains('\n') && !message.contains("DataFusion") && message.len() < 200;
        let is_right = is_clean && message.contains(expected) && error.kind() == ErrorKind::InvalidArgument;
        (!is_right).then(|| format!("{sql}: {error:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn names_that_differ_only_in_case_must_be_spelled_exactly() {
    let batch = batch([("id", column(DataType::Int32, "1|2")), ("ID", column(DataType::Int32, "2|1"))]);
    let run = |sql| kept(&SqlFilter::parse(sql).unwrap(), &batch);
    assert_eq!(run("ID = 1").unwrap(), "1");
    assert_eq!(run("id < ID").unwrap(), "0");
    assert!(run("Id = 1").unwrap_err().to_string().contains("ambiguous"));
}

#[test]
fn keywords_can_name_columns() {
    for name in
        ["date", "timestamp", "user", "value", "interval", "position", "year", "größe", "_col0", "end"]
    {
        let batch = batch([(name, column(DataType::Int32, "1|2"))]);
        for test in ["= 2", "> 1", "IN (2)", "BETWEEN 2 AND 3", "+ 0 = 2", "NOT IN (1)", "LIKE '2'"] {
            let sql = format!("{name} {test} AND {name} IS NOT NULL");
            let found = SqlFilter::parse(&sql).and_then(|filter| kept(&filter, &batch));
            assert_eq!(found.map_err(|error| error.to_string()).as_deref(), Ok("1"), "{sql}");
        }
    }
}
