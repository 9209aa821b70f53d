//! The index never changes a scan's rows, and saves it what it should.
#![cfg(test)]

mod filters;
mod histories;
mod sharing;
mod stored;
mod tagged;
mod upkeep;
mod writes;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use orcsieve::{
    Comparison, OrcWriter, Predicate, ScanMetrics, ScanOptions, Table, TableOptions, Value, WriterOptions,
    arrow::{
        array::{ArrayRef, Int64Array, RecordBatch},
        compute::concat_batches,
    },
    index::{Index, IndexOptions, IndexUse, Report},
    storage::LocalFileSystem,
};
use tempfile::TempDir;

const GROUP_ROWS: usize = 8;

/// A table in a temporary folder.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> String {
        self.0.path().display().to_string()
    }

    fn join(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn put(&self, path: &str, rows: &RecordBatch) {
        fs::create_dir_all(self.join(path).parent().unwrap()).unwrap();
        fs::write(self.join(path), orc(rows)).unwrap();
    }

    fn index(&self) -> Index {
        Index::new(Arc::new(LocalFileSystem::default()), self.path())
    }

    fn update(&self, columns: &[&str]) -> Report {
        self.index().update(&IndexOptions::default().with_columns(columns.iter().copied())).unwrap()
    }

    /// All files in the index's folder, largest first.
    fn segments(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.join("_orcsieve")).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(size_of_file(path)));
        paths
    }

    fn find(&self, filter: Predicate) -> Found {
        compare(&self.path(), &TableOptions::default(), &ScanOptions::default().with_filter(filter))
    }
}

fn size_of_file(path: &Path) -> u64 {
    fs::metadata(path).unwrap().len()
}

/// Stripes end inside a row group, so that groups are not all alike.
fn orc(rows: &RecordBatch) -> Vec<u8> {
    let options = WriterOptions::default()
        .with_compression(orcsieve::Compression::None)
        .with_row_group_rows(GROUP_ROWS)
        .with_stripe_rows(3 * GROUP_ROWS + 5);
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(rows).unwrap();
    writer.finish().unwrap()
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true))).unwrap()
}

fn callers(numbers: impl IntoIterator<Item = i64>) -> RecordBatch {
    batch([("caller", Arc::new(Int64Array::from_iter_values(numbers)))])
}

fn equal(column: &str, value: impl Into<Value>) -> Predicate {
    Predicate::compare(column, Comparison::Equal, value)
}

struct Found {
    rows: RecordBatch,
    index: IndexUse,
    metrics: ScanMetrics,
}

/// Scans with the index, and checks that the columns and rows are those of a scan without.
fn compare(path: &str, table: &TableOptions, scan: &ScanOptions) -> Found {
    let [with, without] = [true, false].map(|uses_index| {
        let options = scan.clone().with_index(uses_index);
        let table = Table::open([path], &table.clone().with_scan_options(options.clone())).unwrap();
        let scan = table.scan(&options).unwrap();
        let (schema, monitor, index) = (scan.schema(), scan.monitor(), scan.index_use().clone());
        let rows = concat_batches(&schema, &scan.map(Result::unwrap).collect::<Vec<_>>()).unwrap();
        Found { rows, index, metrics: monitor.metrics() }
    });
    assert_eq!(without.index, IndexUse::default());
    assert_eq!(with.rows, without.rows, "{scan:?}");
    with
}
