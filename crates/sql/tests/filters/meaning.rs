//! The rows that filters keep.

use crate::assert_keeps;

#[test]
fn numbers_compare_exactly() {
    let nines = "9".repeat(37);
    assert_keeps(&[
        ("tiny = 300", ""),
        ("tiny < 300", "0123"),
        ("a < 2.5", "01"),
        ("a IN (2.0, 7.5, 1e1)", "13"),
        ("big = 9007199254740993", "1"),
        ("big + 0 = 9007199254740993", "1"),
        ("big > 9007199254740992.5", "12"),
        ("big = -9223372036854775808", "3"),
        ("big < 9223372036854775808", "0123"),
        ("big < 1e300", "0123"),
        (&format!("wide = {nines}8"), "1"),
        ("wide > 0.00000000000000000001", "01"),
        ("wide > price", "012"),
        ("price = 1.1", "0"),
        ("price = 11 / 10", "0"),
        ("price = 1.101", ""),
        ("price * 2 = 5", "1"),
        ("port < '1000'", "013"),
        ("port + 0 < ' 1000 '", "013"),
    ]);
}

#[test]
fn floats_compare_as_in_spark() {
    assert_keeps(&[
        ("d = 'NaN'", "2"),
        ("d = CAST('NaN' AS DOUBLE)", "2"),
        ("d > 1e308", "2"),
        ("d * 1.5 > 1e308", "2"),
        ("f = 0", "1"),
        ("f = d", "12"),
        ("d >= f", "12"),
        ("d < price", "013"),
        ("d = 0.1", "0"),
        ("-d IN (0, 'NaN')", "12"),
        ("greatest(d, 1.5) = 1.5", "0134"),
        ("coalesce(d, 0.1) = 0.1", "04"),
    ]);
}

#[test]
fn a_constant_takes_the_width_of_a_float() {
    let many: Vec<_> = (1..100).map(|tenths| format!("{}.{}", tenths / 10, tenths % 10)).collect();
    assert_keeps(&[
        ("f = 0.1", "0"),
        ("f = '0.1' AND 1e-1 <=> f AND f = 1 / 10 AND f = CAST(0.1 AS FLOAT)", "0"),
        ("f <> 0.1", "123"),
        ("f > 0.1", "23"),
        ("f <= 0.1", "01"),
        ("f BETWEEN 0.1 AND 0.1", "0"),
        ("f IN (0.1, 7.7)", "0"),
        (&format!("abs(f) IN ({})", many.join(", ")), "03"),
        ("-f = -0.1 AND round(f, 1) = 0.1", "0"),
        ("CASE f WHEN 0.1 THEN true END", "0"),
        ("coalesce(f, 7.7) IN (0.1, 7.7)", "04"),
        ("if(ok, f, 0.0) = 0.1 AND coalesce(f, 0) = 0.1", "0"),
        ("greatest(f, 0.05) = 0.1 AND least(f, 1) = 0.1", "0"),
        ("nullif(f, 0.1) IS NULL", "04"),
        ("array_contains(array(f, 7.7), 0.1) AND 0.1 = ANY(array(f))", "0"),
        ("array_contains(array(0.1, 2.5), f)", "03"),
        ("array_contains(array(0.1, 2.5), d)", "0"),
        // These have asked for a double.
        ("CAST(f AS DOUBLE) = 0.1 OR CAST(f AS DOUBLE) IN (0.1, 2.5)", "3"),
        ("coalesce(f, d, 0.1) = 0.1", "4"),
        // No float is near these.
        ("f >= 1e-60", "023"),
        ("f * f * CAST(3e38 AS FLOAT) = 1e300", ""),
    ]);
}

#[test]
fn times_compare_exactly_from_year_1_to_9999() {
    assert_keeps(&[
        ("ts = '0001-01-01'", "0"),
        ("ts = TIMESTAMP '9999-12-31 23:59:59'", "2"),
        ("ts < '9999-12-31 23:59:59.000000001'", "0123"),
        ("ts > '2019-01-24 18:30:00.000000999'", "12"),
        ("ts = '2019-01-24 18:30:00.000001001'", ""),
        ("ts > '2019-01-24 18:30'", "12"),
        ("ns = '2019-01-24T20:30:00.000001001+02:00'", "1"),
        ("ns BETWEEN '0001-01-01' AND CAST('9999-12-31' AS TIMESTAMP)", "0123"),
        ("ns > ts", "01"),
        ("ts > event_dt", "123"),
        ("event_dt < '2019-01-24 00:00:01'", "013"),
        ("event_dt IN ('2019-1-24', DATE '0001-01-01')", "01"),
        ("exact = '9999-12-31 23:59:59.999999999'", "2"),
        ("exact = DATE '0001-01-01'", "0"),
        ("exact = ns", "13"),
        ("year(CAST(exact AS TIMESTAMP)) = 9999", "2"),
        ("CAST(ts AS DATE) = '1969-12-31'", "3"),
        ("date(ts) <> '2019-01-24'", "023"),
        ("date(ns) <= '2019-01-23'", "03"),
        ("date(ts) > '2019-01-24'", "2"),
        ("date(ts) = event_dt", "0123"),
        ("CAST(event_dt AS TIMESTAMP) <= CAST(ts AS TIMESTAMP)", "0123"),
        ("ts - INTERVAL 1 DAY < '2019-01-24'", "013"),
        ("1 + event_dt = '1970-01-01'", "3"),
        ("EXTRACT(YEAR FROM ts) = 1 OR month(event_dt) = 12", "023"),
        ("ts > now() AND event_dt > current_date", "2"),
    ]);
}

#[test]
fn casts_of_times_do_not_depend_on_the_unit() {
    assert_keeps(&[
        ("ts LIKE '2019-01-24 18%'", "1"),
        ("CAST(ns AS STRING) IN ('1969-12-31 23:59:59.5', '1970-01-01 00:00:00')", "03"),
        ("CAST(ts AS BIGINT) IN (1548354600, -1)", "13"),
        ("CAST(ns AS DOUBLE) = -0.5", "3"),
        ("TRY_CAST(a AS TIMESTAMP) = '1970-01-01 00:00:07'", "2"),
        ("TRY_CAST(wide AS TIMESTAMP) IS NOT NULL", "23"),
        ("TRY_CAST(CAST(ts AS STRING) AS TIMESTAMP) = ts", "0123"),
        ("to_timestamp(CAST(event_dt AS STRING)) = event_dt", "0123"),
        ("TRY_CAST(ts AS TIMESTAMP) IS NOT NULL", "0123"),
        ("ns AT TIME ZONE 'Asia/Kolkata' = '2019-01-24 05:30:00'", "2"),
        ("coalesce(event_dt, '2019-01-24') = '2019-01-24'", "14"),
        ("CASE WHEN ok THEN ts ELSE event_dt END > '2000-01-01'", "12"),
        ("length(code) = 10 AND ts > code", "2"),
    ]);
}

#[test]
fn strings_match() {
    assert_keeps(&[
        ("code = '7'", "1"),
        ("TRY_CAST(code AS INT) = 7", "01"),
        ("length(code) = 10 AND code = DATE '2019-01-24'", "2"),
        ("lower(host) LIKE 'host12.%'", "0"),
        (r"host LIKE '%\%'", "1"),
        ("host LIKE '%#%' ESCAPE '#'", "1"),
        (r"host LIKE 'a__\c' ESCAPE ''", "2"),
        ("lower(host) LIKE 'aé_%' ESCAPE 'é'", "2"),
        ("host ILIKE 'école_X'", "3"),
        ("host NOT ILIKE '%'", ""),
        ("host LIKE ANY ('H%', '1%')", "01"),
        ("host NOT RLIKE '[0-9]'", "23"),
        ("host SIMILAR TO 'H.*|[0-9]+_|ost%'", "1"),
        ("host NOT SIMILAR TO '%[_]%|%#%' ESCAPE '#'", "03"),
        ("port LIKE '80%'", "02"),
        ("'0070' LIKE code || '%'", "0"),
        ("'x7' ~ code", "1"),
        ("starts_with('777', code)", "1"),
        ("substring(host FROM 1 FOR 2) = 'Ho' OR substr(code, 2) IN ('2')", "03"),
        ("position('.' IN host) = 7 AND trim(BOTH '0' FROM code) = '7'", "0"),
    ]);
}

#[test]
fn a_string_compares_with_a_number_as_the_number_that_it_spells() {
    let many: Vec<_> = (7..100).map(|number| number.to_string()).collect();
    assert_keeps(&[
        ("code = 7", "01"),
        ("code <> 7.0", "23"),
        ("14 / 2 = code", "01"),
        ("code IN (007, '12')", "013"),
        (&format!("code NOT IN ({})", many.join(", ")), "2"),
        ("code || '.50' = 12.5", "3"),
        ("CAST(big AS STRING) = 9007199254740993", "1"),
        ("CAST(big AS STRING) > 9007199254740992", "12"),
        ("length(code) < 4 AND code BETWEEN 6.5 AND 9", "01"),
        ("CASE code WHEN 7 THEN true END", "01"),
    ]);
}

#[test]
fn nulls_follow_three_valued_logic() {
    assert_keeps(&[
        ("a = NULL", ""),
        ("a <=> NULL", "4"),
        ("a <=> b", "14"),
        ("a IS DISTINCT FROM b AND a > 1", "23"),
        ("a NOT IN (1, NULL)", ""),
        ("a NOT IN (1, b)", "23"),
        ("2 IN (a, b)", "12"),
        ("a NOT BETWEEN b AND 7", "3"),
        ("(a > 1) IS NOT TRUE", "04"),
        ("(a > 1) = ok", "2"),
        ("(a > 1 OR NULL) IS NULL", "04"),
        ("nvl(a, 0) = 0 OR nullif(b, 2) IS NOT NULL", "034"),
    ]);
}

#[test]
fn arithmetic_is_as_in_spark() {
    assert_keeps(&[
        ("a / 2 = 3.5", "2"),
        ("a DIV 2 = 3 AND a % 2 = 1", "2"),
        ("tiny + tiny = 254", "3"),
        ("-tiny = 128", "0"),
        ("port & 1 = 1", "13"),
        ("round(price / 3, 2) = 0.37", "0"),
        ("floor(price) = 2", "1"),
        ("CASE a WHEN 1 THEN 'x' WHEN '7' THEN 'y' END IS NOT NULL", "02"),
        ("if(ok, a, 2.5) > 2", "1234"),
    ]);
}

#[test]
fn guards_hold_at_any_depth() {
    assert_keeps(&[
        ("b <> 0 AND a / b > 1", "2"),
        ("abs(b) > 0 AND a % b = 1", "2"),
        ("b = 0 OR a / b > 1", "023"),
        ("a = 1 OR (b <> 0 AND a DIV b > 1)", "02"),
        ("NOT (b = 0 OR a / b > 1)", "1"),
        ("CASE WHEN b = 0 THEN 0 ELSE a / b END > 1", "2"),
        ("CASE WHEN a > 100 THEN 1 / 0 ELSE 1 END = 1", "01234"),
        ("coalesce(a, a / b) = 1", "0"),
        ("code RLIKE '^[0-9]+$' AND CAST(code AS INT) > 7", "3"),
    ]);
}

#[test]
fn nested_values_can_be_reached() {
    assert_keeps(&[
        ("address.city = 'Oslo'", "03"),
        ("address.zip + a = 413", "1"),
        ("address['CITY'] = 'Pune'", "1"),
        ("geo.lat = 1 OR `geo.lat` + 0 = 2", "01"),
        ("hops[1] = 2", "3"),
        ("element_at(hops, -1) = 3", "1"),
        ("array_contains(hops, 3)", "13"),
        ("size(hops) = 0", "2"),
        ("2 = ANY(hops)", "03"),
        ("tags['x'] = 2", "2"),
        ("tags[`user agent`] IS NOT NULL", "012"),
    ]);
}

#[test]
fn filters_as_people_type_them() {
    assert_keeps(&[
        ("port\u{a0}=\t80 -- web\r\n or /* tls */ Port = 443L", "01"),
        ("\"user agent\" = 'x'", "02"),
        ("!ok", "13"),
        ("ok = 'TRUE' AND ok = 1", "02"),
    ]);
}
