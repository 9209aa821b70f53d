//! The stored format. The files in `golden` are promises: they are never made again.

use std::{fs, sync::Arc};

use orcsieve::{
    ErrorKind, Predicate, ScanOptions, TableOptions, Value,
    index::{Index, IndexOptions},
};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Folder, callers, compare, equal, tagged::Tagged};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/index/golden");

/// A whole segment that says it has another format version.
pub fn as_version(mut segment: Vec<u8>, version: u32) -> Vec<u8> {
    let start = segment.len() - 24;
    segment[start..start + 4].copy_from_slice(&version.to_le_bytes());
    let checksum = xxh3_64(&segment[start..start + 8]);
    segment[start + 8..start + 16].copy_from_slice(&checksum.to_le_bytes());
    segment
}

#[test]
fn the_first_version_answers_for_every_kind_of_section() {
    let table = TableOptions::default().with_file_system(Arc::new(Tagged::default()));
    let cents = |unscaled| Value::Decimal { unscaled, scale: 2 };
    let time = |seconds: i128| Value::Timestamp(seconds * 1_000_000_000);
    for filter in [
        equal("number", -29),
        equal("price", cents(2100)),
        equal("price", cents(22 * 10i128.pow(25))),
        equal("born", Value::Date(18_021)),
        equal("seen", time(1_700_000_021)),
        equal("sent", time(1_600_000_021)),
        equal("text", "0021"),
        equal("text", "10.22.0.1"),
        Predicate::like("text", "name 23%"),
    ] {
        let found = compare(GOLDEN, &table, &ScanOptions::default().with_filter(filter.clone()));
        let (rows, index) = (found.rows.num_rows(), found.index);
        assert_eq!(
            (rows, index.files_pruned, index.row_groups_pruned, index.warning),
            (1, 1, 3, None),
            "{filter}"
        );
    }
    let status = Index::new(Arc::new(Tagged::default()), GOLDEN).status().unwrap();
    assert_eq!(status.columns.iter().map(|column| column.rows_covered).collect::<Vec<_>>(), [32; 6]);
}

#[test]
fn a_later_version_is_passed_over_and_left_alone() {
    let folder = Folder::new();
    (0..3).for_each(|number| folder.put(&format!("{number}.orc"), &callers([number])));
    folder.update(&["caller"]);
    let path = folder.segments().remove(0);
    fs::write(&path, as_version(fs::read(&path).unwrap(), 2)).unwrap();

    let found = folder.find(equal("caller", 1));
    assert!(found.index.warning.unwrap().contains("format version 2, and this release reads version 1"));
    assert_eq!((found.rows.num_rows(), found.index.files_indexed), (1, 0));
    assert_eq!(folder.index().update(&IndexOptions::default()).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(folder.segments(), [path]);
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    let folder = Folder::new();
    (0..2).for_each(|number| folder.put(&format!("{number}.orc"), &callers([number, 1000])));
    folder.update(&["caller"]);
    let path = folder.segments().remove(0);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &whole[..at]] {
            fs::write(&path, damaged).unwrap();
            let found = folder.find(equal("caller", 1));
            assert!(found.index.warning.is_some_and(|text| text.contains("--verify")), "byte {at}");
        }
    }
    let report = folder.index().update(&IndexOptions::default()).unwrap();
    assert_eq!((report.damage.len(), report.files_added), (1, 2));
}
