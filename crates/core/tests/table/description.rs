//! What a description says of columns, against the rows themselves.

use std::{fs, path::Path};

use orcsieve::{
    Table, TableOptions,
    arrow::{
        array::{Array, make_comparator},
        compute::{SortOptions, cast, sort},
        datatypes::{DataType, TimeUnit},
    },
};

use crate::read;

#[test]
fn nulls_and_bounds_are_true_of_every_writers_files_or_are_left_out() {
    let (mut with_nulls, mut with_bounds) = (0, 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures")).unwrap() {
        let path = entry.unwrap().path();
        // Some fixtures are there to be refused.
        let Ok(rows) = read(&path, &TableOptions::default()) else { continue };
        let table = Table::open(path.to_str(), &TableOptions::default()).unwrap().describe().unwrap();
        assert_eq!(table.rows, rows.num_rows() as u64);
        for (column, values) in table.columns.iter().zip(rows.columns()) {
            let place = format!("{} {} {:?}", path.display(), column.name, column.values);
            if let Some(nulls) = column.values.nulls {
                assert_eq!(nulls, values.logical_null_count() as u64, "{place}");
                with_nulls += 1;
            }
            let Some(bounds) = &column.values.bounds else { continue };
            let nulls_last = SortOptions { descending: false, nulls_first: false };
            let (sorted, last) =
                (sort(values, Some(nulls_last)).unwrap(), values.len() - values.null_count() - 1);
            with_bounds += 1;
            if let DataType::Timestamp(_, zone) = values.data_type() {
                // Writers differ by a second about the times just before 1970.
                let seconds = |times: &dyn Array, row| {
                    let times = cast(times, &DataType::Timestamp(TimeUnit::Second, zone.clone())).unwrap();
                    times.to_data().buffer::<i64>(0)[row]
                };
                let holds = seconds(bounds, 0) - 1 <= seconds(&sorted, 0)
                    && seconds(&sorted, last) <= seconds(bounds, 1) + 1;
                assert!(holds, "{place}");
            } else if !values.data_type().is_floating() {
                let compare = make_comparator(bounds, &sorted, nulls_last).unwrap();
                assert!(compare(0, 0).is_le() && compare(1, last).is_ge(), "{place}");
            }
        }
    }
    assert!(with_nulls > 100 && with_bounds > 100, "{with_nulls} {with_bounds}");
}
