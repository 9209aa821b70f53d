//! Lists of values and of address ranges.

use std::{fs, net::Ipv4Addr, sync::Arc};

use orcsieve::{
    ErrorKind,
    arrow::array::{BinaryArray, StringArray},
};
use orcsieve_sql::SqlFilter;
use rand::{Rng, SeedableRng, rngs::StdRng};
use tempfile::NamedTempFile;

use crate::{assert_keeps, batch, failure, kept, plan, sample};

/// A file of `bytes`, and `sql` with its quoted path in place of `FILE`.
fn with_file(sql: &str, bytes: impl AsRef<[u8]>) -> (NamedTempFile, String) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let sql = sql.replace("FILE)", &format!("'{}')", file.path().display()));
    (file, sql)
}

#[test]
fn a_list_is_read_as_the_type_of_its_value() {
    for (value, lines, rows) in [
        ("port", "443\n+80\n0999.0\n", "013"),
        ("port + 1", "81\n", "0"),
        ("big", "9007199254740993\n", "1"),
        ("code", "007\n", "0"),
        ("code", "7\n\"12\"\n", "13"),
        ("port", "\"80\"\n\"443\"\n", "01"),
        ("lower(address.city)", "oslo\n", "03"),
        ("price", "2.5\n-3\n", "12"),
        ("f", "0.1\n0\nnan\n", "012"),
        ("-d", "0\nNaN\n", "12"),
        ("ok", "false\n", "13"),
        ("event_dt", "0001-01-01\n", "0"),
        ("ts", "9999-12-31 23:59:59\n", "2"),
        ("ns", "2019-01-24\n", "2"),
        ("exact", "1969-12-31 23:59:59.5\n", "3"),
    ] {
        // Long lists are looked up in another way than short ones.
        for copies in [1, 40] {
            let (_file, sql) =
                with_file(&format!("VALUE_EXIST_IN_FILE({value}, FILE)"), lines.repeat(copies));
            assert_keeps(&[(&sql, rows)]);
        }
    }
}

#[test]
fn a_list_is_native_and_its_values_stay_out_of_plans() {
    let (_file, sql) = with_file("a = 1 OR NOT VALUE_EXIST_IN_FILE(PORT, FILE)", "443\n80\n");
    assert_eq!(plan(&sql).unwrap().to_string(), "(a = 1 OR NOT port IN (2 values))");
    assert_keeps(&[(&sql, "023")]);
}

#[test]
fn lists_as_people_save_them_give_the_clean_result() {
    for shape in [
        "Name\n1\n2\n",
        "\"Name\"\r\n\"1\"\r\n\"2\"\r\n",
        "\u{feff}1\r\n2\r\n",
        "\n\n 1 \n\t\n2\t",
        "1\r2\r",
        "1\u{a0}\n\u{feff}2\n",
    ] {
        let fill =
            |first: &str, second: &str| shape.replace('1', "@").replace('2', second).replace('@', first);
        let (_numbers, by_number) = with_file("VALUE_EXIST_IN_FILE(port, FILE)", fill("80", "443"));
        let (_texts, by_text) = with_file("VALUE_EXIST_IN_FILE(code, FILE)", fill("007", "7"));
        let (_ranges, by_range) = with_file("IP_IN_CIDR_FILE(ip, FILE)", fill("10.0.0.0/8", "192.168.0.255"));
        assert_keeps(&[(&by_number, "01"), (&by_text, "01"), (&by_range, "01")]);
    }
}

#[test]
fn a_bad_line_is_named_but_not_shown() {
    for (sql, lines, expected) in [
        ("VALUE_EXIST_IN_FILE(port, FILE)", "80\r\n\r\nsecret\r\n", "line 3: not a value of type int"),
        ("VALUE_EXIST_IN_FILE(tiny, FILE)", "1\n300\n", "line 2: not a value of type tinyint"),
        ("VALUE_EXIST_IN_FILE(f, FILE)", "1\n1e39\n", "line 2: not a value of type float"),
        ("VALUE_EXIST_IN_FILE(big, FILE)", "4.04E+14\n", "line 1: not a value of type bigint"),
        ("VALUE_EXIST_IN_FILE(price, FILE)", "1.005\n", "line 1: not a value of type decimal(10,2)"),
        ("VALUE_EXIST_IN_FILE(event_dt, FILE)", "\r24/01/2019", "line 2: not a value of type date"),
        ("IP_IN_CIDR_FILE(ip, FILE)", "::1\n10.0.0/8\n", "line 2: not an IP address or a CIDR range"),
        ("VALUE_EXIST_IN_FILE(wide, FILE)", "4.04E+14\n", "line 1: not a value of type decimal(38,0)"),
        ("VALUE_EXIST_IN_FILE(code, FILE)", "[\"7\"]", "line 1: JSON is not a list; write one value a line"),
        ("VALUE_EXIST_IN_FILE(code, FILE)", "7\0\n\0", "line 1: not UTF-8 text; save the list as UTF-8"),
        ("VALUE_EXIST_IN_FILE(port, FILE)", "\n", "the list is empty"),
        ("IP_IN_CIDR_FILE(ip, FILE)", "", "the list is empty"),
    ] {
        let (file, sql) = with_file(sql, lines);
        let error = failure(&sql);
        assert_eq!(error.to_string(), format!("{}: {expected}", file.path().display()));
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn a_list_is_read_once_and_a_missing_one_is_named() {
    let (file, sql) = with_file("VALUE_EXIST_IN_FILE(port, FILE)", "443\n");
    let path = file.path().display().to_string();
    let filter = SqlFilter::parse(&sql).unwrap();
    let twin = filter.clone();
    assert_eq!(filter.to_partial_predicate(&sample().schema()).to_string(), "port IN (1 values)");
    drop(file);
    assert_eq!(kept(&twin, &sample()).unwrap(), "1");
    let as_text = batch([("port", Arc::new(StringArray::from(vec!["443", "0443"])))]);
    assert_eq!(kept(&twin, &as_text).unwrap(), "0");
    let error = failure(&sql);
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.to_string().starts_with(&path), "{error}");
}

#[test]
fn addresses_are_found_in_ranges_of_their_own_family() {
    assert_keeps(&[
        ("IP_IN_CIDR(ip, '10.1.2.3')", "0"),
        ("ip_in_cidr(ip, '10.9.9.9/8', '192.168.0.128/25')", "01"),
        ("IP_IN_CIDR(ip, '192.168.0.0/25')", ""),
        ("IP_IN_CIDR(ip, '0.0.0.0/0')", "01"),
        ("IP_IN_CIDR(ip, '::/0')", "2"),
        ("IP_IN_CIDR(upper(ip), '2001:0DB8::/127')", "2"),
        ("NOT IP_IN_CIDR(ip, '10.0.0.0/8')", "123"),
        ("IP_IN_CIDR('10.0.0.1', '10.0.0.0/8') AND a = 1", "0"),
    ]);
    let packed = batch([("ip", Arc::new(BinaryArray::from_vec(vec![&[10, 0, 0, 1], &[0; 16], &[10]])))]);
    let filter = SqlFilter::parse("IP_IN_CIDR(ip, '10.0.0.0/8') OR IP_IN_CIDR(ip, '::')").unwrap();
    assert_eq!(kept(&filter, &packed).unwrap(), "01");
}

#[test]
fn overlapping_ranges_agree_with_a_search_of_each() {
    let mut random = StdRng::seed_from_u64(7);
    for count in [1, 2, 5, 8, 300] {
        let mut address = || 0x0a00_0000 | random.random_range(0..1_u32 << 18);
        let ranges: Vec<_> = (0..count).map(|_| (address(), 16 + count / 40 + address() % 9)).collect();
        let addresses: Vec<_> = (0..2000).map(|_| address()).collect();
        let lines = ranges.iter().map(|&(base, length)| format!("{}/{length}\n", Ipv4Addr::from(base)));
        let (_file, sql) = with_file("IP_IN_CIDR_FILE(ip, FILE)", lines.collect::<String>());
        let texts = StringArray::from_iter_values(addresses.iter().map(|&ip| Ipv4Addr::from(ip).to_string()));
        let inside = |ip: u32| ranges.iter().any(|(base, length)| (base ^ ip) >> (32 - length) == 0);
        let expected: String =
            (0..2000).filter(|&row| inside(addresses[row])).map(|row| row.to_string()).collect();
        assert!(!expected.is_empty());
        assert_eq!(
            kept(&SqlFilter::parse(&sql).unwrap(), &batch([("ip", Arc::new(texts))])).unwrap(),
            expected
        );
    }
}
