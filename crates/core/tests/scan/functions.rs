//! Opaque predicates on strings that a file stores as a dictionary.

use std::sync::{Arc, Mutex};

use orcsieve::{
    Comparison::{Less, NotEqual},
    OrcFile, Predicate, ScanOptions,
    arrow::array::*,
};

use crate::{file_of, ids, read};

const ENTRY_BYTES: usize = 3000;

/// One stripe, whose `agent` is null or one of ten long strings that start with a digit.
fn agents() -> (RecordBatch, OrcFile) {
    let agent = |id: i64| (id % 11 < 10).then(|| (id % 11).to_string() + &"x".repeat(ENTRY_BYTES - 1));
    let rows = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(0..6000)) as _),
        ("agent", Arc::new(StringArray::from_iter((0..6000).map(agent))) as _),
    ]);
    let rows = rows.unwrap();
    let file = file_of(&rows);
    (rows, file)
}

/// The first letter of each value that a function was asked about.
type Asked = Arc<Mutex<Vec<Option<char>>>>;

/// True for a null and up to 3, null for 4, and otherwise false.
fn recording(asked: &Asked) -> Predicate {
    let asked = asked.clone();
    Predicate::opaque("f", ["agent"], move |columns, _| {
        let letters: Vec<_> =
            columns[0].as_string::<i32>().iter().map(|agent| agent?.chars().next()).collect();
        asked.lock().unwrap().extend(&letters);
        Ok(letters.iter().map(|&letter| (letter != Some('4')).then_some(letter < Some('4'))).collect())
    })
}

#[test]
fn a_function_is_asked_once_about_each_entry_that_a_live_row_has() {
    let (rows, file) = agents();
    let seventh = || Predicate::like("agent", "7%");
    let filters: [(&dyn Fn(Predicate) -> Predicate, usize); 5] = [
        (&|function| function, 11),
        (&|function| !function, 11),
        (&|function| Predicate::or([seventh(), function]), 10),
        (&|function| Predicate::and([!seventh(), function]), 9),
        (&|function| Predicate::or([Predicate::compare("id", NotEqual, 13), function]), 1),
    ];
    for (around, entries) in filters {
        let asked = Asked::default();
        let options = ScanOptions::default().with_threads(1).with_filter(around(recording(&asked)));
        let mask = around(recording(&Asked::default())).evaluate(&rows).unwrap();
        let wanted: Vec<i64> = (0..).zip(&mask).filter(|row| row.1 == Some(true)).map(|row| row.0).collect();
        assert_eq!(ids(&read(&file, &options.with_columns(["id"])).0), wanted);
        assert_eq!(asked.lock().unwrap().len(), entries);
    }
}

#[test]
fn a_filter_holds_keys_and_not_copies_of_the_entries() {
    let (_, file) = agents();
    let with_id = Predicate::opaque("g", ["agent", "id"], |_, rows| Ok(vec![true; rows].into()));
    let is_set = Predicate::and([!Predicate::is_null("agent"), Predicate::compare("id", Less, 5000)]);
    for filter in [recording(&Asked::default()), with_id, is_set] {
        let (rows, metrics) =
            read(&file, &ScanOptions::default().with_threads(1).with_filter(filter.clone()));
        let copied_bytes = rows.num_rows() * ENTRY_BYTES;
        assert!(copied_bytes > 5_000_000, "{filter}");
        assert_eq!(rows["agent"].as_string::<i32>().value(1).len(), ENTRY_BYTES);
        assert!(metrics.peak_memory_bytes < 1_000_000, "{filter}: {metrics:?}");
    }
}

#[test]
fn entries_are_copied_for_a_function_a_few_at_a_time() {
    let keys = Int32Array::from_iter_values((0..100).map(|row| row % 2));
    let entries = StringArray::from(vec!["x".repeat(1 << 20), String::new()]);
    let agents: ArrayRef = Arc::new(DictionaryArray::new(keys, Arc::new(entries)));
    let is_empty = Predicate::opaque("f", ["agent"], |columns, _| {
        let agents = columns[0].as_string::<i32>();
        assert!(agents.value_data().len() <= 4 << 20);
        Ok(BooleanArray::from_unary(agents, str::is_empty))
    });
    let mask = is_empty.evaluate(&RecordBatch::try_from_iter([("agent", agents)]).unwrap()).unwrap();
    assert_eq!(mask, (0..100).map(|row| Some(row % 2 == 1)).collect());
}
