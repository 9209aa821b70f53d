//! Functions that mean what they do in Spark.

use crate::{assert_keeps, failure};

#[test]
fn dates_are_shifted_and_taken_apart() {
    assert_keeps(&[
        ("date_add(event_dt, a) = '2019-01-26'", "1"),
        ("date_sub(ts, 1) = '1969-12-30'", "3"),
        ("datediff(ts, '2019-01-20 23:00:00') = 4", "1"),
        ("datediff(event_dt, ts) = 0", "0123"),
        ("add_months(ns, 2) = '1970-02-28'", "3"),
        ("last_day(ns) = '2019-01-31'", "12"),
        ("trunc(ns, 'MM') = '1969-12-01' OR trunc(ns, 'week') = '2019-01-21'", "123"),
        ("trunc(event_dt, 'quarter') = '9999-10-01' AND trunc(ts, 'year') = '9999-01-01'", "2"),
        ("last_day(event_dt) IN ('0001-01-31', '9999-12-31')", "02"),
        ("trunc(d, 1) = 0.1", "0"),
        ("dayofweek(event_dt) = 5 AND weekday(event_dt) = 3 AND EXTRACT(DAYOFWEEK FROM ts) = 5", "1"),
        (
            "EXTRACT(ISODOW FROM ts) = 4 AND date_part('DOY', ts) = 24 AND EXTRACT(WEEK FROM event_dt) = 4",
            "1",
        ),
        ("EXTRACT(SECOND FROM ts) = 59 AND EXTRACT(MILLISECOND FROM ts) = 59500", "3"),
        ("EXTRACT(ISOYEAR FROM ts) = 1970 AND EXTRACT(EPOCH FROM ts) = -0.5", "3"),
        ("EXTRACT(YEAR FROM CAST(event_dt AS STRING)) = 9999", "2"),
        ("dayofweek('2019-01-27') = 1 AND weekday('2019-01-27') = 6 AND ok", "02"),
        ("dayofyear(ts) = 365 AND dayofmonth(ts) = 31 AND weekofyear(ts) = 1", "3"),
        ("year(CAST(event_dt AS STRING)) = 9999 AND hour(event_dt) = 0", "2"),
        ("to_date(ts) = '9999-12-31'", "2"),
        ("ts > DATE '2019-01-24' + INTERVAL 19 HOURS", "2"),
        ("event_dt - INTERVAL 1 SECOND = '2019-01-23 23:59:59'", "1"),
    ]);
}

#[test]
fn formats_are_java_patterns_or_strftime() {
    assert_keeps(&[
        ("date_format(ts, 'yyyy-MM-dd''T''HH:mm:ss.SSS') = '1969-12-31T23:59:59.500'", "3"),
        ("date_format(event_dt, 'E d MMM yy, h a') = 'Thu 24 Jan 19, 12 AM'", "1"),
        ("date_format(ts, '%Y%m') = '201901'", "1"),
        ("to_date(20190125 - a, 'yyyyMMdd') = '2019-01-24'", "0"),
        ("ts > to_timestamp('2019012419', 'yyyyMMddHH')", "2"),
        ("event_dt >= to_date('02/2019', 'MM/yyyy')", "2"),
        ("event_dt = to_date('24.01.2019', '%d.%m.%Y')", "1"),
        ("unix_timestamp(ts) = unix_timestamp('24/1/2019 18:30', 'd/M/yyyy HH:mm')", "1"),
        ("date_format(ts, '%H:%M:%S.%f') = '23:59:59.500000' AND to_char(ts, '%M') = '59'", "3"),
        ("event_dt = to_date(20190124, '%Y%m%d')", "1"),
        ("event_dt IN (to_date('31.12.9999', 'dd.MM.yyyy'), to_date('0001', '%Y'))", "02"),
        ("ts > to_timestamp('2019-01-24 19', '%Y-%m-%d %H')", "2"),
        ("ts = to_timestamp('1969-365 23:59:59.5', '%Y-%j %T.%f')", "3"),
        ("ts = to_timestamp('1 Jan 1970 5:29:59.5 AM +05:30', 'd MMM yyyy h:mm:ss.SSS a XXX')", "3"),
        ("unix_timestamp('80', '%s') = port AND unix_timestamp('00:01Z', 'HH:mmXXX') = 60", "0"),
        ("unix_timestamp(event_dt) > unix_timestamp()", "2"),
        ("from_unixtime(port / 10) = '1970-01-01 00:00:44'", "1"),
        ("from_unixtime(port, 'HH:mm') = '02:14'", "2"),
    ]);
}

#[test]
fn strings_are_cut_joined_and_searched() {
    assert_keeps(&[
        ("substr(host, 0, 2) = 'ÉC'", "3"),
        ("substr(host, -2) = '0%'", "1"),
        ("substring(code FROM -3 FOR 2) = '1'", "3"),
        ("substr(code, 3, -1) = '' AND substr(code, 99) = ''", "0123"),
        ("substr(event_dt, 1, 7) = '2019-01' AND substr(port, 2) = 43", "1"),
        ("length(port) = 4 OR replace(event_dt, '-', '') = '20190124'", "12"),
        ("concat(address.city, '-', lpad(a, 2, '0')) IN ('Oslo-01', '-07')", "0"),
        ("concat(address.city, a) IS NULL", "24"),
        ("locate('2', host) = 6 AND position('2', host) = 6 AND instr(host, '2') = 6", "0"),
        (r"regexp_extract(ip, '(\d+)\.(\d+)', 2) = 168", "1"),
        (r"regexp_extract(host, '(\d+)|_') = ''", "23"),
        (r"regexp_replace(ip, '(\d)\.', '$1x') = '10x1x2x3'", "0"),
    ]);
}

#[test]
fn remainders_and_logarithms() {
    assert_keeps(&[
        ("mod(tiny, 5) = -3 AND pmod(tiny, 5) = 2 AND pmod(tiny, -5) = -3", "0"),
        ("pmod(big, -1) = 0", "0123"),
        ("ln(tiny) > 4", "3"),
        ("log(a) > 1", "23"),
        ("log10(b) IS NULL AND log2(a) = 0", "0"),
    ]);
}

#[test]
fn text_is_split_and_hashed() {
    assert_keeps(&[
        (r"split(ip, '\.')[4] = 255", "1"),
        ("size(split(ip, '[.:]')) = 4", "012"),
        (r"split(ip, '\.', 2)[2] = '1.2.3' AND array_contains(split(code, ''), '7')", "0"),
        ("ok AND array_to_string(split(',a,,', ','), '|') = '|a||' AND size(split('', ',')) = 1", "02"),
        ("ok AND array_to_string(split('añb', ''), '|') = 'a|ñ|b'", "02"),
        ("ok AND array_to_string(split('baaac', 'a*'), '|') = 'b||c|'", "02"),
        ("split(host, 'x') IS NULL", "4"),
        ("md5(code) = '8f14e45fceea167a5a36dedd4bea2543' AND md5(a + 5) = md5(code)", "1"),
        ("sha2(code, 256) = '7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451'", "1"),
        (
            "length(sha2(code, 224)) = 56 AND length(sha2(code, 384)) = 96 AND length(sha2(code, 512)) = 128",
            "0123",
        ),
    ]);
    assert!(failure("sha2(code, 1) = ''").to_string().contains("224, 256, 384 or 512"));
}

#[test]
fn times_are_moved_to_a_zones_clocks() {
    assert_keeps(&[
        ("from_utc_timestamp(ts, 'Asia/Kolkata') = '2019-01-25 00:00:00.000001'", "1"),
        ("from_utc_timestamp(ns, '-08:00') = '2019-01-23 16:00:00'", "2"),
        ("ok AND hour(from_utc_timestamp('2013-07-01 12:00:00', 'America/New_York')) = 8", "02"),
        ("ok AND from_utc_timestamp('1850-01-01', 'America/New_York') = '1849-12-31 19:03:58'", "02"),
        ("from_utc_timestamp(event_dt, 'PST') = '2019-01-23 16:00:00'", "1"),
    ]);
    assert!(failure("from_utc_timestamp(ts, 'Mars') > ts").to_string().contains("unknown time zone `Mars`"));
}

#[test]
fn parts_are_taken_from_json() {
    let json =
        r#"{"skip":[{"id":0}], "id":12345678901234567890123, "a b":{"s":"x\"é", "l":[1, {"k": null}]}}"#;
    let part = |path: &str, test: &str| format!("a = 1 AND get_json_object('{json}', '{path}') {test}");
    assert_keeps(&[
        (&part("$.id", "= '12345678901234567890123'"), "0"),
        (&part("$[''a b''].s", "= 'x\"é'"), "0"),
        (&part("$.a b.l", r#"= '[1,{"k":null}]'"#), "0"),
        (&part("$.a b.l[1].k", "IS NULL"), "0"),
        (&part("$.a b.l[2]", "IS NULL"), "0"),
        (&part("$.a b.l[3]", "IS NULL"), "0"),
        (&part("$.id.x", "IS NULL"), "0"),
        ("a = 1 AND get_json_object('{\t\"a\":\"x\ty\"}', '$.a') = 'x\ty'", "0"),
        (r#"a = 1 AND get_json_object('["\ud83d \ud83d\ude00 \\ud83d"]', '$[0]') = '� 😀 \ud83d'"#, "0"),
        (r#"get_json_object(concat('{"n":', code, '}'), '$.n') IS NOT NULL"#, "13"),
        (r#"get_json_object(concat('{"n":1,', code), '$.n') IS NULL"#, "01234"),
    ]);
    assert!(failure("get_json_object(host, '$.a[*]') = ''").to_string().contains("not a JSON path"));
}
