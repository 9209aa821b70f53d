//! Every type and test that the index serves, and the ways in which a scan can read a column.

use std::sync::Arc;

use orcsieve::{
    AddressRanges, Comparison, Predicate, ScanOptions, SchemaMatch, TableOptions, TimestampUnit, Value,
    arrow::{array::*, compute::cast, datatypes::DataType},
    parse_schema,
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{Folder, batch, callers, compare, equal};

const COMPARISONS: [Comparison; 7] = {
    use Comparison::*;
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, NullSafeEqual]
};

/// A file for each value, so that statistics and neighbours hide no miss of the index's.
fn one_file_each(values: &dyn Array) -> Folder {
    let folder = Folder::new();
    for row in 0..values.len() {
        folder.put(&format!("{row:03}.orc"), &batch([("v", values.slice(row, 1))]));
    }
    assert!(folder.update(&["v"]).skipped.is_empty());
    folder
}

/// Checks each comparison with each of `literals`. If `is_exact`, the index must leave only the files that match.
fn check_comparisons(folder: &Folder, options: &ScanOptions, literals: &[Value], is_exact: bool) {
    for (literal, comparison) in literals.iter().flat_map(|literal| COMPARISONS.map(|how| (literal, how))) {
        let filter = Predicate::compare("v", comparison, literal.clone());
        let found =
            compare(&folder.path(), &TableOptions::default(), &options.clone().with_filter(filter.clone()));
        if is_exact && comparison != Comparison::NotEqual {
            let opened = found.metrics.files_total - found.index.files_pruned;
            assert_eq!(opened, found.rows.num_rows() as u64, "{filter}");
        }
    }
}

#[test]
fn numbers_of_any_width_and_scale() {
    let digits = [i128::from(i64::MIN) - 1, i64::MIN.into(), -150, 0, 100, i64::MAX.into(), 10i128.pow(30)];
    let decimals: Decimal128Array = digits.map(Some).into_iter().chain([None]).collect();
    let folder = one_file_each(&decimals.with_precision_and_scale(33, 2).unwrap());
    folder.put("int.orc", &batch([("v", Arc::new(Int32Array::from(vec![1])))]));
    folder.put("long.orc", &batch([("v", Arc::new(Int64Array::from(vec![i64::MAX])))]));
    folder.update(&[]);
    let mut literals = digits.map(|unscaled| Value::Decimal { unscaled, scale: 2 }).to_vec();
    literals.extend([1.into(), i64::MAX.into(), (-1.499).into(), 1e300.into()]);
    check_comparisons(&folder, &ScanOptions::default(), &literals, true);
    let finer =
        ScanOptions::default().with_schema(parse_schema("v decimal(38,5)").unwrap(), SchemaMatch::ByName);
    check_comparisons(&folder, &finer, &literals[..3], true);
}

#[test]
fn strings_keep_their_spelling() {
    let texts = [
        "007",
        "7",
        "70",
        "",
        "10.0.0.1",
        "10.00.0.1",
        "100.0.0.1",
        "10.0.0.1x",
        "9999999999999999999",
        "é",
        "a\0",
    ];
    let folder = one_file_each(&StringArray::from(texts.to_vec()));
    check_comparisons(&folder, &ScanOptions::default(), &texts.map(Value::from), true);
    for pattern in ["0%", "7%", "10.0%", "10.0.0.1", "10.0.0.1%", "99%", "é%", "b%"] {
        let found = folder.find(Predicate::like("v", pattern));
        assert_eq!(found.index.files_pruned, (texts.len() - found.rows.num_rows()) as u64, "{pattern}");
    }
    let prefixes = ["0%", "7_", "a%", "é%", "100.%1"].map(|pattern| Predicate::like("v", pattern));
    assert_eq!(folder.find(Predicate::or(prefixes)).index.files_pruned, 5);
    assert_eq!(folder.find(Predicate::in_list("v", ["7", "10.00.0.1", "x"])).index.files_pruned, 9);
}

#[test]
fn long_and_unreadable_bytes() {
    let long = |last: u8| [vec![0xff; 300], vec![last]].concat();
    let values = [long(1), long(2), vec![0xff; 256], vec![0xff; 255], b"1\xfe".to_vec(), b"12".to_vec()];
    let folder = one_file_each(&BinaryArray::from_iter_values(&values));
    check_comparisons(&folder, &ScanOptions::default(), &values.clone().map(Value::Binary), false);
    assert_eq!(folder.find(equal("v", Value::Binary(long(1)))).index.files_pruned, 3);
}

#[test]
fn address_ranges() {
    let texts =
        ["10.16.0.1", "10.31.255.255", "10.32.0.0", "10.016.0.1", "2001:DB8::1", "2001:db9::1", "none"];
    let folder = one_file_each(&StringArray::from(texts.to_vec()));
    let within = |ranges: &[&str]| {
        let ranges = AddressRanges::parse(&ranges.iter().map(|range| range.to_string()).collect::<Vec<_>>());
        Predicate::in_address_ranges("v", Arc::new(ranges.unwrap()))
    };
    for (ranges, rows) in
        [(&["10.16.0.0/12"][..], 2), (&["10.31.255.254/31", "2001:db8::/32"], 2), (&["8.0.0.0/5"], 3)]
    {
        let found = folder.find(within(ranges));
        assert_eq!(
            (found.rows.num_rows(), found.index.files_pruned >= (texts.len() - rows - 1) as u64),
            (rows, true)
        );
    }
    let packed =
        one_file_each(&BinaryArray::from_iter_values([&[10, 16, 0, 1][..], &[10, 32, 0, 0], &[10; 16]]));
    let found = packed.find(within(&["10.16.0.0/12"]));
    assert_eq!((found.rows.num_rows(), found.index.files_pruned), (1, 2));
}

#[test]
fn times_in_any_unit_and_zone() {
    // Around 1970, long ago, and on both sides of both changes of New York's clocks in 2021.
    let seconds = [-5_000_000_000i64, -2, 0, 1_615_687_199, 1_615_689_000, 1_636_248_600, 1_636_250_400];
    let nanos = seconds.map(|second| second * 1_000_000_000 + 123_456_789);
    let walls = TimestampNanosecondArray::from(nanos.to_vec());
    for stored in [walls.clone(), walls.with_timezone("UTC")] {
        let folder = one_file_each(&stored);
        let literals = nanos.map(|nanos| Value::Timestamp(nanos.into()));
        check_comparisons(&folder, &ScanOptions::default(), &literals[2..5], false);
        assert_eq!(folder.find(equal("v", literals[3].clone())).index.files_pruned, 6);

        for (unit, zone) in [("s", "America/New_York"), ("us", "Asia/Kolkata"), ("exact", "America/New_York")]
        {
            let options =
                ScanOptions::default().with_timestamp_unit(unit.parse().unwrap()).with_time_zone(zone);
            let read = compare(&folder.path(), &TableOptions::default(), &options).rows;
            for row in 0..read.num_rows() {
                let options = options.clone().with_filter(Predicate::in_array("v", read["v"].slice(row, 1)));
                let found = compare(&folder.path(), &TableOptions::default(), &options);
                assert!(found.rows.num_rows() > 0 && found.index.files_pruned >= 4, "{unit} {zone} {row}");
            }
        }
    }
}

#[test]
fn dates_also_where_they_widen_to_times() {
    let days = [-200_000, -1, 0, 19_000];
    let folder = one_file_each(&Date32Array::from(days.to_vec()));
    let mut literals = days.map(Value::Date).to_vec();
    literals.push(Value::Timestamp(1));
    check_comparisons(&folder, &ScanOptions::default(), &literals, true);
    let as_times = ScanOptions::default()
        .with_schema(parse_schema("v timestamp").unwrap(), SchemaMatch::ByName)
        .with_timestamp_unit(TimestampUnit::Microsecond);
    check_comparisons(&folder, &as_times, &literals, true);
}

#[test]
fn only_the_column_that_was_indexed_is_answered_for() {
    let column = |value: i32| Arc::new(Int32Array::from(vec![value])) as ArrayRef;
    let folder = Folder::new();
    folder.put("plain.orc", &batch([("a", column(1)), ("b", column(2))]));
    folder.put("swapped.orc", &batch([("B", column(1)), ("A", column(2))]));
    folder.put("lacking.orc", &batch([("b", column(1))]));
    folder.put("hive.orc", &batch([("_col0", column(1)), ("_col1", column(2))]));
    folder.put("twice.orc", &batch([("A", column(1)), ("a", column(2))]));
    folder.put("float.orc", &batch([("a", cast(&column(1), &DataType::Int16).unwrap())]));
    assert_eq!(folder.update(&["_col0"]).skipped.len(), 0);
    std::fs::rename(folder.join("twice.orc"), folder.join("_twice")).unwrap();
    folder.update(&["a"]);
    std::fs::rename(folder.join("_twice"), folder.join("twice.orc")).unwrap();
    assert_eq!(folder.update(&[]).skipped.len(), 1);

    for (schema, by) in [
        ("a int, b int", SchemaMatch::ByName),
        ("a int, b int", SchemaMatch::ByPosition),
        ("b int, a double", SchemaMatch::ByName),
    ] {
        for (value, case_sensitive) in [(1, false), (2, false), (1, true), (3, false)] {
            let options = ScanOptions::default()
                .with_schema(parse_schema(schema).unwrap(), by)
                .with_case_sensitive(case_sensitive)
                .with_columns(["a"]);
            let found =
                compare(&folder.path(), &TableOptions::default(), &options.with_filter(equal("a", value)));
            if value == 3 && by == SchemaMatch::ByName && schema.starts_with('a') {
                assert_eq!(found.index.files_pruned, 5, "all but the file with two such columns");
            }
        }
    }
}

#[test]
fn a_partition_value_wins_over_the_stored_one() {
    let folder = Folder::new();
    folder.put("a.orc", &callers([1]));
    folder.put("b.orc", &callers([2]));
    folder.update(&["caller"]);
    folder.put("caller=3/c.orc", &callers([4]));
    folder.update(&[]);
    assert_eq!(folder.find(equal("caller", 3)).rows.num_rows(), 1);
}

#[test]
fn a_field_of_a_struct() {
    let folder = Folder::new();
    for number in 0..3 {
        let inner = StructArray::from(callers([number, 10]));
        let nulls = orcsieve::arrow::buffer::NullBuffer::from(vec![true, false]);
        let party = StructArray::new(inner.fields().clone(), inner.columns().to_vec(), Some(nulls));
        folder.put(&format!("{number}.orc"), &batch([("party", Arc::new(party))]));
    }
    folder.update(&["PARTY.caller"]);
    assert_eq!(folder.index().status().unwrap().columns[0].name, "party.caller");
    assert_eq!(folder.find(equal("party.caller", 1)).index.files_pruned, 2);
    assert_eq!(folder.find(equal("party.caller", 10)).index.files_pruned, 3);
}

/// A filter on `a` and `b`, which are indexed, and on `c`, which is not.
pub fn random_filter(random: &mut StdRng, depth: u32) -> Predicate {
    let column = *["a", "a", "b", "b", "c"].choose(random).unwrap();
    let value = |random: &mut StdRng| match column {
        "b" => Value::from(random_text(random)),
        _ => Value::from(random.random_range(0..400)),
    };
    let parts = |random: &mut StdRng| {
        let count = *[2, 2, 3, 20].choose(random).unwrap();
        (0..count).map(|_| random_filter(random, if count > 3 { 0 } else { depth - 1 })).collect::<Vec<_>>()
    };
    match random.random_range(0..if depth == 0 { 8 } else { 16 }) {
        0..3 => equal(column, value(random)),
        3 => Predicate::compare(column, *COMPARISONS.choose(random).unwrap(), value(random)),
        4 => Predicate::in_list(column, [value(random), value(random), Value::Null]),
        5 => Predicate::like("b", format!("{}%", &random_text(random)[..2])),
        6 => Predicate::and([
            equal("a", random.random_range(0..400)),
            Predicate::compare("b", Comparison::Greater, "2"),
        ]),
        7 if depth > 0 => Predicate::is_null(column),
        7 => Predicate::constant(*[Some(false), None].choose(random).unwrap()),
        8..11 => Predicate::and(parts(random)),
        11..15 => Predicate::or(parts(random)),
        _ => !random_filter(random, depth - 1),
    }
}

/// Of every kind of section, and all of one length, so that a file's size does not tell that it has changed.
fn random_text(random: &mut StdRng) -> String {
    let [first, second] = [0; 2].map(|_| random.random_range(0..10));
    [format!("{first}{second}00000"), format!("{first}.{second}.0.1"), format!("{first}{second}-text")]
        .choose(random)
        .unwrap()
        .clone()
}

pub fn random_rows(random: &mut StdRng, rows: usize) -> RecordBatch {
    let mut numbers = || {
        Arc::new(
            (0..rows).map(|row| (row % 9 != 0).then(|| random.random_range(0..400))).collect::<Int64Array>(),
        )
    };
    let (a, c) = (numbers(), numbers());
    let b: StringArray = (0..rows).map(|row| (row % 7 != 0).then(|| random_text(random))).collect();
    batch([("a", a), ("b", Arc::new(b)), ("c", c)])
}

#[test]
fn random_filters_give_the_same_rows() {
    let (folder, random) = (Folder::new(), &mut StdRng::seed_from_u64(1));
    (0..4).for_each(|day| folder.put(&format!("day={day}/0.orc"), &random_rows(random, 70)));
    folder.update(&["a", "b"]);
    let narrowed =
        (0..300).filter(|_| folder.find(random_filter(random, 3)).index.row_groups_pruned > 0).count();
    assert!(narrowed > 100, "{narrowed}");
}

#[test]
fn and_and_or_leave_just_the_row_groups_with_a_match() {
    let folder = Folder::new();
    let column =
        |step: i64| Arc::new(Int64Array::from_iter_values((0..24).map(|row| row * step % 24))) as ArrayRef;
    folder.put("0.orc", &batch([("a", column(7)), ("b", column(5))]));
    folder.update(&["a", "b"]);
    let groups_left = |filter| 3 - folder.find(filter).index.row_groups_pruned;
    // Row 1 has (7, 5), row 9 has (15, 21) and row 17 has (23, 13).
    assert_eq!(groups_left(Predicate::or([equal("a", 7), equal("b", 21)])), 2);
    assert_eq!(groups_left(Predicate::and([equal("a", 7), equal("b", 21)])), 0);
    assert_eq!(
        groups_left(Predicate::and([Predicate::in_list("a", [7, 15]), Predicate::in_list("b", [21, 13])])),
        1
    );
    let between = [(Comparison::Greater, 14), (Comparison::Less, 16)]
        .map(|(how, bound)| Predicate::compare("a", how, bound));
    assert_eq!(groups_left(Predicate::and(between)), 1);
}
