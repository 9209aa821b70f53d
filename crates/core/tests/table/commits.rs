//! A reader sees the table before a commit or after it, whenever the commit comes.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use orcsieve::{
    Result, TableOptions,
    arrow::{
        array::{ArrayRef, AsArray, Int64Array, RecordBatch},
        datatypes::Int64Type,
    },
    storage::{Entry, FileSystem, LocalFileSystem, Source},
    write::Mode,
};
use tempfile::TempDir;

use crate::{read, write};

/// The local disk, where something happens before each listing of a folder of the table.
struct Eventful<F> {
    table: String,
    listings: Arc<AtomicUsize>,
    before_listing: F,
}

impl<F: Fn(usize) + Send + Sync> FileSystem for Eventful<F> {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        LocalFileSystem::default().file(path)
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        if folder.starts_with(&self.table) {
            (self.before_listing)(self.listings.fetch_add(1, SeqCst));
        }
        LocalFileSystem::default().list(folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        LocalFileSystem::default().open(file)
    }
}

/// One row with the id `batch` in each of three partitions.
fn append(batch: i64, table: &Path) {
    let ids: ArrayRef = Arc::new(Int64Array::from(vec![batch; 3]));
    let keys: ArrayRef = Arc::new(Int64Array::from(vec![1, 2, 3]));
    write(&RecordBatch::try_from_iter([("id", ids), ("k", keys)]).unwrap(), table, Mode::Append).unwrap();
}

/// Reads `path` beside a new table `t`, with `event` before the listing of each number. Gives the sorted
/// ids, and how many listings there were.
fn read_during(
    path: &str,
    event: impl Fn(usize, &Path) + Send + Sync + 'static,
) -> (Result<Vec<i64>>, usize) {
    let folder = TempDir::new().unwrap();
    let (table, listings) = (folder.path().join("t"), Arc::new(AtomicUsize::new(0)));
    append(0, &table);
    let file_system = Eventful {
        table: table.display().to_string(),
        listings: listings.clone(),
        before_listing: move |number| event(number, &table),
    };
    let rows =
        read(&folder.path().join(path), &TableOptions::default().with_file_system(Arc::new(file_system)));
    let ids = rows.map(|rows| {
        let mut ids = rows["id"].as_primitive::<Int64Type>().values().to_vec();
        ids.sort_unstable();
        ids
    });
    (ids, listings.load(SeqCst))
}

const PATHS: [&str; 3] = ["t", "", "t/k=*/*.orc"];

#[test]
fn a_whole_commit_during_the_listing_is_seen_whole() {
    for path in PATHS {
        let (_, listings) = read_during(path, |_, _| {});
        assert!(listings >= 4);
        for moment in 0..listings {
            let commit = move |number, table: &Path| {
                if number == moment {
                    append(1, table);
                }
            };
            assert_eq!(read_during(path, commit).0.unwrap(), [0, 0, 0, 1, 1, 1], "{path} at {moment}");
        }
    }
}

#[test]
fn a_commit_that_starts_during_the_listing_is_refused() {
    for path in PATHS.into_iter().chain(["t/k=2"]) {
        for moment in 0..read_during(path, |_, _| {}).1 {
            let start_commit = move |number, table: &Path| {
                if number == moment {
                    fs::create_dir_all(table.join("_temporary/orcsieve")).unwrap();
                    fs::write(table.join("_temporary/orcsieve/journal"), "").unwrap();
                    fs::rename(table.join("k=2"), table.join("_temporary/orcsieve/old")).unwrap();
                }
            };
            let error = read_during(path, start_commit).0.unwrap_err().to_string();
            assert!(error.contains("commit here is running"), "{path} at {moment}: {error}");
        }
    }
}

#[test]
fn a_table_that_never_rests_is_refused() {
    let commit = |number: usize, table: &Path| append(number as i64 + 1, table);
    let error = read_during("t", commit).0.unwrap_err().to_string();
    assert!(error.contains("writes kept changing the table"), "{error}");
}
