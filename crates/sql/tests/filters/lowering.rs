//! What becomes native, and so can prune.

use crate::plan;

#[track_caller]
fn assert_plans(cases: &[(&str, &str)]) {
    let found = |sql| plan(sql).map_or_else(|error| error.to_string(), |predicate| predicate.to_string());
    let wrong = cases.iter().filter(|(sql, expected)| found(sql) != *expected);
    let wrong: Vec<_> =
        wrong.map(|(sql, expected)| format!("{sql}: {}, not {expected}", found(sql))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

// An opaque predicate shows as it was written, so each filter here is spelled unlike its plan.
#[test]
fn comparisons_with_constants_are_native() {
    assert_plans(&[
        ("PORT == '443'", "port = 443"),
        ("1000 > port", "port < 1000"),
        ("port != 400 + 43", "port <> 443"),
        ("TINY = 300", "tiny = 300"),
        ("A < 2.5", "a < 2.5"),
        ("CAST(port AS BIGINT) >= -1", "port >= -1"),
        ("CAST(port AS DECIMAL(12, 2)) = 80", "port = 80"),
        ("CAST(f AS DOUBLE) > 2", "f > 2.0"),
        ("F = 19.99", "f = 19.99"),
        ("event_dt = '2019-01-24'", "event_dt = DATE '2019-01-24'"),
        ("event_dt > DATE '2019-01-24' - 7", "event_dt > DATE '2019-01-17'"),
        ("ts < TIMESTAMP '0001-01-01' + INTERVAL 1 DAY", "ts < TIMESTAMP '0001-01-02 00:00:00'"),
        ("CAST(ts AS DATE) = '2019-01-24'", "(ts >= DATE '2019-01-24' AND ts < DATE '2019-01-25')"),
        ("exact > '1970-01-01 00:00:01.5'", "exact > 1.500000000"),
        ("to_date(ts) < date_add('2019-01-24', 1)", "ts < DATE '2019-01-25'"),
        ("code = date_format(DATE '2019-01-24', 'yyyyMMdd')", "code = '20190124'"),
        ("host = lower('A' || 'B')", "host = 'ab'"),
        ("port BETWEEN '1' AND 2", "(port >= 1 AND port <= 2)"),
        ("port NOT IN (1, '2', NULL)", "NOT port IN (1, 2, NULL)"),
        ("a = 1 OR a = 2 OR a IN (3) OR b = 4", "(a IN (1, 2, 3) OR b = 4)"),
        ("(a, b) IN ((1, 2), (3, 4))", "((a = 1 AND b = 2) OR (a = 3 AND b = 4))"),
        ("a IS DISTINCT FROM 1 AND b IS NOT DISTINCT FROM NULL", "(NOT a <=> 1 AND b <=> NULL)"),
        ("ok AND NOT ok OR ok IS NOT FALSE", "((ok = true AND NOT ok = true) OR NOT ok <=> false)"),
        ("hops IS NOT NULL AND isnull(address)", "(NOT hops IS NULL AND address IS NULL)"),
        ("ADDRESS.city = 'Oslo' AND `User Agent` = 'x'", "(address.City = 'Oslo' AND user agent = 'x')"),
        ("1 + 1 = 2", "true"),
        ("NOT NULL", "NULL"),
    ]);
}

#[test]
fn constant_patterns_are_native() {
    assert_plans(&[
        ("IP LIKE '97.' || '%'", "ip LIKE '97.%'"),
        (r"host NOT LIKE 'a!%\!!_' ESCAPE '!'", r"NOT host LIKE 'a\%\\!_'"),
        ("host ILIKE 'a.b_%'", r"host ~ '(?is)^a\.b.'"),
        (r"host RLIKE '\d+'", r"host ~ '\d+'"),
        ("regexp_like(host, 'x', 'i')", "host ~ '(?i)x'"),
        ("host !~* 'x'", "NOT host ~ '(?i)x'"),
        ("starts_with(host, '5%')", r"host LIKE '5\%%'"),
        ("endswith(host, '_') OR contains(host, 'x')", r"(host LIKE '%\_' OR host LIKE '%x%')"),
    ]);
}

#[test]
fn elements_at_constant_keys_are_native() {
    assert_plans(&[
        ("TAGS['x'] = '5'", "tags['x'] = 5"),
        ("element_at(hops, -1) IS NULL OR A = 1", "(hops[-1] IS NULL OR a = 1)"),
        ("TAGS['x'] > 1 AND a = 1 AND TAGS['x'] < 9", "((tags['x'] > 1 AND tags['x'] < 9) AND a = 1)"),
        ("array_contains(hops, 3) OR 4 = ANY(hops)", "hops HAS ANY OF (3, 4)"),
    ]);
}

#[test]
fn opaque_conjuncts_keep_their_order_and_follow_what_they_imply() {
    assert_plans(&[
        ("abs(B) > 0 AND (A = 1 AND a / b > 1)", "(abs(B) > 0 AND a = 1 AND a / b > 1)"),
        ("(A = 1 AND abs(b) > 1) OR A = 2", "((a = 1 OR a = 2) AND (A = 1 AND abs(b) > 1) OR A = 2)"),
        ("NOT (A = 1 OR abs(b) > 1)", "(NOT a = 1 AND NOT (A = 1 OR abs(b) > 1))"),
        ("NOT (A = 1 AND abs(b) > 1)", "NOT (A = 1 AND abs(b) > 1)"),
        ("A BETWEEN 1 AND b", "(a >= 1 AND A BETWEEN 1 AND b)"),
        ("CAST(BIG AS DOUBLE) = 1", "CAST(BIG AS DOUBLE) = 1"),
        ("CAST(PORT AS TINYINT) = 1", "CAST(PORT AS TINYINT) = 1"),
    ]);
}

#[test]
fn address_ranges_on_a_column_are_a_native_leaf() {
    assert_plans(&[
        (
            "ip_in_cidr(IP, '::1', '10.1.17.0/20', '10.1.18.0/24')",
            "IP_IN_CIDR(ip, '10.1.16.0/20', '::1/128')",
        ),
        ("NOT ip_in_cidr(IP, '0.0.0.0/0')", "NOT IP_IN_CIDR(ip, '0.0.0.0/0')"),
        ("ip_in_cidr(IP, '::1', '::2', '::3', '::4', '::5', '::6')", "IP_IN_CIDR(ip, 6 ranges)"),
        ("ip_in_cidr(upper(IP), '::1')", "ip_in_cidr(upper(IP), '::1')"),
    ]);
}

#[test]
fn an_opaque_conjunct_needs_only_its_own_columns() {
    let predicate = plan("lower(address.city) = 'oslo' AND a + b > 1").unwrap();
    let sample = crate::sample();
    let position = |name| sample.schema().index_of(name).unwrap();
    let narrow = sample.project(&["address", "b", "a"].map(position)).unwrap();
    assert_eq!(crate::letters(&predicate, &narrow).unwrap().find('T'), Some(3));
}
