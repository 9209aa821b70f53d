//! Filters against only the partition columns.

use std::fs::{self, File};

use orcsieve::{
    Comparison, OrcWriter, Predicate, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::datatypes::DataType,
};
use orcsieve_sql::SqlFilter;

use crate::{batch, column, letters};

#[test]
fn folders_prune_by_a_name_in_another_case_only_if_the_table_ignores_case() {
    let folder = tempfile::tempdir().unwrap();
    for (day, stored_day) in [(1, "2"), (2, "1")] {
        let partition = folder.path().join(format!("day={day}"));
        fs::create_dir(&partition).unwrap();
        let rows = batch([("Day", column(DataType::Int32, stored_day))]);
        let file = File::create(partition.join("rows.orc")).unwrap();
        let mut writer = OrcWriter::new(file, rows.schema(), &WriterOptions::default()).unwrap();
        writer.write(&rows).unwrap();
        writer.finish().unwrap();
    }
    for (case_sensitive, name, files) in [(true, "Day", 2), (true, "day", 1), (false, "Day", 1)] {
        let scan = ScanOptions::default().with_case_sensitive(case_sensitive);
        let options = TableOptions::default().with_scan_options(scan);
        let native = Predicate::compare(name, Comparison::Equal, 1);
        let mut plans = vec![options.clone().with_partition_filter(move |_| native.clone())];
        for sql in [format!("{name} = 1"), format!("{name} + 1 = 2")] {
            let filter = SqlFilter::parse(&sql).unwrap();
            plans.push(options.clone().with_partition_filter(move |keys| filter.to_partial_predicate(keys)));
        }
        for options in plans {
            let table = Table::open(folder.path().to_str(), &options).unwrap();
            assert_eq!(table.files().len(), files, "{name}, case-sensitive: {case_sensitive}");
        }
    }
}

#[test]
fn what_cannot_be_planned_rules_out_nothing() {
    let folders = batch([("p", column(DataType::Int32, "0|1|2|-"))]);
    for (sql, expected) in [
        ("P = 1 AND x = 2", "1"),
        ("p = 1 OR x = 2", "0123"),
        ("(p = 1 AND x = 2) OR p = 2", "12"),
        ("NOT (p = 1 AND x = 2)", "0123"),
        ("NOT (p = 1 OR x = 2)", "02"),
        ("NOT (NOT p IS NULL OR x = 2)", "3"),
        ("p % 2 = 0 AND x", "02"),
        ("NOT (p % 2 = 0 OR x)", "1"),
        ("p = x", "0123"),
        ("CASE WHEN x THEN p = 1 ELSE p = 2 END", "0123"),
        ("p = 'one' AND nothing(p) AND VALUE_EXIST_IN_FILE(p, '') AND p > 0", "12"),
        ("x AND 2 / p = 1", "0123"),
        ("x AND NOT 2 / p = 1", "0123"),
    ] {
        let predicate = SqlFilter::parse(sql).unwrap().to_partial_predicate(&folders.schema());
        let letters = letters(&predicate, &folders).unwrap();
        assert_eq!(
            letters.match_indices('T').map(|(row, _)| row.to_string()).collect::<String>(),
            expected,
            "{sql}"
        );
    }
}
