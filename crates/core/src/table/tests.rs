//! What a table asks of its file system. The command's tests cover layouts and schemas.

use std::{
    fs, io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::Int64Type,
};
use tempfile::TempDir;

use super::*;
use crate::{
    Comparison, SchemaMatch, parse_schema,
    storage::{IoPolicy, ReadRange, Source},
};

const PEOPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/cli/people.orc");

#[derive(Default)]
struct Calls {
    listed: Mutex<Vec<String>>,
    bytes: AtomicU64,
    requests: AtomicU64,
    open_files: AtomicU64,
}

struct Watched(Arc<Calls>);

struct WatchedFile(Arc<dyn Source>, Arc<Calls>);

impl FileSystem for Watched {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        LocalFileSystem.file(path)
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        self.0.listed.lock().unwrap().push(folder.to_owned());
        LocalFileSystem.list(folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        let source = LocalFileSystem.open(file)?;
        self.0.open_files.fetch_add(1, Relaxed);
        Ok(Arc::new(WatchedFile(source, self.0.clone())))
    }
}

impl Source for WatchedFile {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn size_bytes(&self) -> u64 {
        self.0.size_bytes()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        self.1.requests.fetch_add(ranges.len() as u64, Relaxed);
        self.1.bytes.fetch_add(ranges.iter().map(|range| range.buffer.len() as u64).sum(), Relaxed);
        self.0.read_ranges(ranges)
    }

    fn io_policy(&self) -> IoPolicy {
        self.0.io_policy()
    }
}

impl Drop for WatchedFile {
    fn drop(&mut self) {
        self.1.open_files.fetch_sub(1, Relaxed);
    }
}

/// A file of two rows in each of `a=0/b=0` to `a=2/b=2`.
fn grid() -> (TempDir, TableOptions, Arc<Calls>) {
    let folder = TempDir::new().unwrap();
    for n in 0..9 {
        let partition = folder.path().join(format!("a={}/b={}", n / 3, n % 3));
        fs::create_dir_all(&partition).unwrap();
        fs::copy(PEOPLE, partition.join("f")).unwrap();
    }
    let calls = Arc::new(Calls::default());
    (folder, TableOptions::default().with_file_system(Arc::new(Watched(calls.clone()))), calls)
}

fn open(folder: &TempDir, options: &TableOptions) -> Table {
    Table::open(folder.path().to_str(), options).unwrap()
}

fn batches(scan: Scan) -> Vec<RecordBatch> {
    scan.collect::<Result<_>>().unwrap()
}

#[test]
fn under_a_schema_only_folders_that_pass_the_filter_are_listed() {
    let (folder, options, calls) = grid();
    let equals = |column, value| Predicate::compare(column, Comparison::Equal, value);
    let filter = Predicate::and([equals("a", 1), equals("b", 2), equals("id", 9)]);
    let schema = parse_schema("id int, a int, b int").unwrap();
    let options = options.with_scan_options(ScanOptions::default().with_schema(schema, SchemaMatch::ByName));
    let table = open(&folder, &options.with_partition_filter(move |_| filter.clone()));
    let (root, listed) = (folder.path().to_str().unwrap(), calls.listed.lock().unwrap());
    let inside: Vec<_> = listed.iter().filter_map(|path| path.strip_prefix(root)).collect();
    assert_eq!(inside, ["", "/a=1", "/a=1/b=2"]);
    assert_eq!((table.files().len(), table.folders_pruned(), table.partition_columns().len()), (1, 4, 2));
}

#[test]
fn every_read_is_counted_once_whatever_the_cache_holds() {
    let bytes_with = |tail_cache_bytes, limit| {
        let (folder, options, calls) = grid();
        let table = open(&folder, &TableOptions { tail_cache_bytes, ..options });
        assert_eq!(calls.open_files.load(Relaxed), 0);
        let (tail_bytes, scan) =
            (calls.bytes.load(Relaxed), table.scan(&ScanOptions::default().with_limit(limit)));
        let monitor = scan.as_ref().unwrap().monitor();
        batches(scan.unwrap());
        let metrics = monitor.metrics();
        assert_eq!(metrics.rows_out, limit);
        assert_eq!(
            (metrics.bytes_read, metrics.requests),
            (calls.bytes.load(Relaxed), calls.requests.load(Relaxed))
        );
        (metrics.bytes_read, tail_bytes)
    };
    let ((cached, tail_bytes), (partly, _)) = (bytes_with(1 << 20, 18), bytes_with(1000, 18));
    assert_eq!(bytes_with(0, 18).0, cached + tail_bytes);
    assert!(cached < partly && partly < cached + tail_bytes);
    assert!(bytes_with(1 << 20, 1).0 < cached);
}

#[test]
fn a_file_scans_alone_with_the_tables_schema() {
    let (folder, options, _) = grid();
    let table = open(&folder, &options);
    let file = &table.files()[5];
    assert_eq!((file.rows().unwrap(), file.size_bytes()), (2, fs::metadata(PEOPLE).unwrap().len()));
    let batch = &batches(file.scan(&ScanOptions::default()).unwrap())[0];
    assert_eq!(batch.schema(), table.schema());
    let values = |name: &str| batch[name].as_primitive::<Int64Type>().values().to_vec();
    assert_eq!((values("a"), values("b")), (vec![1, 1], vec![2, 2]));
}

#[test]
fn a_file_that_changed_since_the_table_was_opened_is_an_error() {
    let (folder, options, _) = grid();
    let table = open(&folder, &options);
    fs::copy(PEOPLE.replace("people", "people-evolved"), table.files()[8].path()).unwrap();
    let error = table.scan(&ScanOptions::default()).unwrap().find_map(Result::err).unwrap();
    assert!(error.to_string().ends_with("a=2/b=2/f: the file changed during the scan"), "{error}");
}
