//! A write job keeps the index current.

use std::fs;

use orcsieve::{
    Comparison, Predicate, ScanOptions, Table, TableOptions,
    write::{Job, Mode, Report, TableInput, Target},
};

use crate::{Folder, callers, equal, stored::as_version};

fn indexed() -> Folder {
    let folder = Folder::new();
    (0..3).for_each(|day| folder.put(&format!("day={day}/0.orc"), &callers([day, 10 + day])));
    folder.update(&["caller"]);
    folder
}

fn filtered(folder: &Folder, filter: Predicate) -> TableInput {
    let table = Table::open([folder.path()], &TableOptions::default()).unwrap();
    TableInput::new(table, &ScanOptions::default().with_filter(filter))
}

fn remove_caller(folder: &Folder, caller: i64) -> Report {
    let input = filtered(folder, Predicate::compare("caller", Comparison::NotEqual, caller));
    Job::tasks(1)
        .with_mode(Mode::OverwritePartitions)
        .run(&input, Target::open(folder.path()).unwrap())
        .unwrap()
}

/// The files that are covered, and those whose keys should be gone and are not.
fn coverage(folder: &Folder) -> (u64, u64) {
    let column = &folder.index().status().unwrap().columns[0];
    (column.files_covered, column.files_outdated)
}

#[test]
fn new_files_are_covered_also_when_only_a_partition_is_written() {
    let folder = indexed();
    let report =
        Job::tasks(1).run(&vec![callers([77])], Target::open(folder.join("day=3")).unwrap()).unwrap();
    assert_eq!((report.indexes_updated, coverage(&folder)), (1, (4, 0)));
    assert_eq!(folder.find(equal("caller", 77)).index.files_pruned, 3);
}

#[test]
fn a_removed_key_is_gone_when_the_job_ends() {
    let folder = indexed();
    let (old, unfinished) = (folder.segments().remove(0), folder.join("_orcsieve/.orcsieve-killed"));
    fs::copy(&old, &unfinished).unwrap();
    assert_eq!(remove_caller(&folder, 11).removed_rows, 1);
    assert_eq!((coverage(&folder), folder.segments().len()), ((3, 0), 1));
    assert!(!old.exists() && !unfinished.exists());
    assert_eq!(folder.find(equal("caller", 11)).index.files_pruned, 3);
}

#[test]
fn a_segment_that_cannot_be_rewritten_goes_with_the_rows() {
    let folder = indexed();
    let segment = folder.segments().remove(0);
    fs::write(&segment, as_version(fs::read(&segment).unwrap(), 2)).unwrap();

    let append =
        Job::tasks(1).run(&vec![callers([77])], Target::open(folder.join("day=3")).unwrap()).unwrap();
    assert!(append.index_warning.unwrap().contains("format version 2") && segment.exists());
    assert!(remove_caller(&folder, 11).index_warning.is_some() && !segment.exists());
}

#[test]
fn a_filtered_input_uses_the_index() {
    let (folder, output) = (indexed(), Folder::new());
    let input = filtered(&folder, equal("caller", 11));
    fs::remove_file(folder.join("day=0/0.orc")).unwrap();
    assert_eq!(input.index_use().files_pruned, 2);
    assert_eq!(Job::tasks(1).run(&input, Target::open(output.path()).unwrap()).unwrap().rows(), 1);
}
