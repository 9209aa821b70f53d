//! Many files on slow storage: calls in flight, round trips, memory and cancelling.

use std::{
    io,
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use bytes::Bytes;
use orcsieve::{
    Comparison::{Equal, Less},
    Compression, ErrorKind, OrcFile, OrcWriter, Predicate, Result, Scan, ScanOptions, Step, Table,
    TableOptions, WriterOptions,
    arrow::array::{BooleanArray, RecordBatch},
    storage::{Entry, FileSystem, IoPolicy, ReadRange, Source},
};

use crate::{FILE, NEEDLE, ROWS, TABLE, ids, write};

/// Only a scan that is stuck waits this long.
const STUCK: Duration = Duration::from_secs(60);

/// Files `t/0000`, `t/0001` and so on.
struct Far {
    files: Vec<Bytes>,
    traffic: Mutex<Traffic>,
    changed: Condvar,
}

#[derive(Default)]
struct Traffic {
    /// For each file, how often it was called.
    calls: Vec<usize>,
    /// Calls are held until this many wait together, or their scan is cancelled.
    crowd: usize,
    waiting: usize,
    /// A commit's journal is found, once a call waits.
    has_journal: bool,
    lookups_at_once: usize,
}

struct Store(Arc<Far>);

struct FarFile(Arc<Far>, usize);

impl Far {
    fn of(files: Vec<Bytes>) -> Arc<Self> {
        let traffic = Mutex::new(Traffic { calls: vec![0; files.len()], ..Traffic::default() });
        Arc::new(Self { files, traffic, changed: Condvar::new() })
    }

    fn options(self: &Arc<Self>) -> TableOptions {
        TableOptions::default().with_file_system(Arc::new(Store(self.clone())))
    }

    fn table(self: &Arc<Self>) -> Table {
        Table::open(["t"], &self.options()).unwrap()
    }

    fn calls(&self) -> Vec<usize> {
        self.traffic.lock().unwrap().calls.clone()
    }
}

impl FileSystem for Store {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        let traffic = self.0.traffic.lock().unwrap();
        if !(traffic.has_journal && path.ends_with("/journal")) {
            return Ok(None);
        }
        drop(self.0.changed.wait_timeout_while(traffic, STUCK, |traffic| traffic.waiting == 0));
        Ok(Some(Entry::file(path, 1)))
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        let entry =
            |(number, file): (usize, &Bytes)| Entry::file(format!("t/{number:04}"), file.size_bytes());
        Ok((folder == "t").then(|| self.0.files.iter().enumerate().map(entry).collect()))
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(FarFile(self.0.clone(), file.path()[2..].parse().unwrap())))
    }

    fn concurrency(&self) -> usize {
        self.0.traffic.lock().unwrap().lookups_at_once.max(1)
    }
}

impl Source for FarFile {
    fn name(&self) -> &str {
        "far.orc"
    }

    fn size_bytes(&self) -> u64 {
        self.0.files[self.1].size_bytes()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let Self(far, number) = self;
        let mut traffic = far.traffic.lock().unwrap();
        traffic.calls[*number] += 1;
        traffic.waiting += 1;
        far.changed.notify_all();
        for _ in 0..6000 {
            if traffic.waiting >= traffic.crowd {
                traffic.crowd = 0;
                traffic.waiting -= 1;
                drop(traffic);
                return far.files[*number].read_ranges(ranges);
            }
            if ranges[0].cancellation.is_cancelled() {
                return Err(io::Error::other("given up"));
            }
            traffic = far.changed.wait_timeout(traffic, STUCK / 6000).unwrap().0;
        }
        Err(io::Error::other(format!("only {} calls came together", traffic.waiting)))
    }

    fn concurrency(&self) -> usize {
        64
    }
}

/// One row group, with the needle.
fn small_file() -> Bytes {
    let file = write(&TABLE.slice(23_000, 1000), Compression::Zlib, 8 << 10);
    assert!(file.len() > 32 << 10);
    file
}

fn all_ids(scan: Scan) -> Vec<i64> {
    scan.flat_map(|batch| ids(&batch.unwrap())).collect()
}

#[test]
fn calls_in_flight_do_not_depend_on_the_threads() {
    let needle = ScanOptions::default().with_filter(Predicate::like("ip", "97.%"));
    for threads in [1, 2] {
        for (options, rows) in [(needle.clone(), 1), (ScanOptions::default(), 1000)] {
            let far = Far::of(vec![small_file(); 100]);
            let table = far.table();
            far.traffic.lock().unwrap().crowd = 64;
            let found = all_ids(table.scan(&options.with_columns(["id"]).with_threads(threads)).unwrap());
            assert_eq!(found.len(), 100 * rows);
        }
    }
}

#[test]
fn a_small_file_takes_two_calls_and_a_tiny_one_one() {
    let tiny = write(&TABLE.slice(23_450, 10), Compression::Zlib, 8 << 10);
    for options in [ScanOptions::default(), ScanOptions::default().with_filter(Predicate::like("ip", "%x"))] {
        let far = Far::of(vec![small_file(), small_file(), tiny.clone()]);
        all_ids(far.table().scan(&options).unwrap());
        assert_eq!(far.calls(), [2, 2, 1]);
    }
}

#[test]
fn bloom_filters_come_with_the_row_index_where_statistics_leave_them_work() {
    let scan = |filter: &Predicate, policy: IoPolicy| {
        let far = Far::of(vec![FILE.clone(); 20]);
        // A limit starts with one stripe, so that the later ones can learn from the first.
        let options = ScanOptions::default().with_filter(filter.clone()).with_io_policy(policy).with_limit(1);
        let scan = far.table().scan(&options).unwrap();
        let monitor = scan.monitor();
        assert!(all_ids(scan).is_empty());
        (far.calls().iter().sum::<usize>(), monitor.metrics())
    };
    let (bold, thrifty) =
        (IoPolicy::remote().with_max_gap_bytes(0), IoPolicy::remote().with_max_waste_ratio(0.0));
    let absent = Predicate::compare("phone", Equal, (1_i64 << 50) + 1);
    let ((calls, metrics), (thrifty_calls, thrifty_metrics)) = (scan(&absent, bold), scan(&absent, thrifty));
    assert!(calls + 20 < thrifty_calls, "{calls} {thrifty_calls}");
    assert_eq!(metrics.bytes_read, thrifty_metrics.bytes_read);
    assert_eq!(metrics.row_groups_pruned_by_bloom, thrifty_metrics.row_groups_pruned_by_bloom);

    // No stripe's statistics rule this out, but those of all row groups do.
    let between_groups = (0..4).map(|stripe| {
        let (first, second) = (stripe * 10_000 + 500, stripe * 10_000 + 1500);
        Predicate::and([Predicate::compare("id", Equal, first), Predicate::compare("id", Equal, second)])
    });
    let pruned = Predicate::and([absent, Predicate::or(between_groups)]);
    let (metrics, thrifty_metrics) = (scan(&pruned, bold).1, scan(&pruned, thrifty).1);
    assert_eq!(metrics.row_groups_pruned_by_statistics, 20 * 40);
    assert_eq!(metrics.bytes_read, thrifty_metrics.bytes_read);
}

#[test]
fn a_scan_runs_only_a_bounded_way_ahead_of_its_caller() {
    let far = Far::of(vec![FILE.clone(); 40]);
    let options = ScanOptions::default().with_memory_bytes(32 << 20);
    let mut scan = far.table().scan(&options).unwrap();
    let monitor = scan.monitor();
    for _ in 0..8 {
        scan.next().unwrap().unwrap();
    }
    drop(scan);
    assert!(monitor.metrics().bytes_read < 12 * FILE.size_bytes(), "{:?}", monitor.metrics());
}

#[test]
fn stripes_that_outgrow_the_cap_together_run_one_by_one() {
    let far = Far::of(vec![FILE.clone(); 3]);
    let half = ScanOptions::default().with_filter(Predicate::compare("bucket", Less, 500));
    let expected = all_ids(far.table().scan(&half).unwrap());
    // The first stripes of as many threads start whatever they need, and each needs over half of this.
    for cap in [700_000, 1_000_000] {
        let scan = far.table().scan(&half.clone().with_threads(6).with_memory_bytes(cap)).unwrap();
        let monitor = scan.monitor();
        assert!(all_ids(scan) == expected);
        assert!(monitor.metrics().peak_memory_bytes <= cap as u64);

        let masked = half.clone().with_mask_columns(["id"]).with_threads(6).with_memory_bytes(cap);
        let (mut scan, mut found) = (far.table().scan(&masked).unwrap(), Vec::new());
        loop {
            match scan.step().unwrap() {
                Step::Probe(probe) => {
                    scan.submit_mask(&BooleanArray::from(vec![true; probe.num_rows()])).unwrap()
                }
                Step::Batch(batch) => found.extend(ids(&batch)),
                _ => break,
            }
        }
        assert!(found == expected);
    }
    let hopeless = half.with_threads(6).with_memory_bytes(5000);
    assert_eq!(far.table().scan(&hopeless).unwrap().step().unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn streams_that_do_not_fit_at_once_are_refilled_together() {
    let columns = (0..20).map(|number| (format!("c{number}"), TABLE["price"].clone()));
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    let options = WriterOptions::default().with_compression(Compression::None).with_row_group_rows(1000);
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(&rows).unwrap();
    let far = Far::of(vec![writer.finish().unwrap().into()]);
    let file = OrcFile::open(Arc::new(FarFile(far.clone(), 0))).unwrap();
    let (read, metrics) = crate::read(&file, &ScanOptions::default().with_memory_bytes(12 << 20));
    assert!(read.columns() == rows.columns() && read.num_rows() as i64 == ROWS);
    assert!(metrics.requests > 60 && far.calls()[0] < 20, "{metrics:?} {:?}", far.calls());
    assert!(metrics.bytes_read < file.size_bytes() + (40 << 10));
}

#[test]
fn cancelling_ends_the_calls_that_wait() {
    let far = Far::of(vec![small_file(); 20]);
    let mut scan = far.table().scan(&ScanOptions::default()).unwrap();
    far.traffic.lock().unwrap().crowd = usize::MAX;
    let monitor = scan.monitor();
    thread::scope(|scope| {
        scope.spawn(|| {
            let traffic = far.traffic.lock().unwrap();
            drop(far.changed.wait_timeout_while(traffic, STUCK, |traffic| traffic.waiting < 20));
            monitor.cancel();
        });
        assert_eq!(scan.step().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn tails_are_asked_for_during_the_check_for_a_commit_which_ends_them() {
    let far = Far::of(vec![small_file(); 100]);
    *far.traffic.lock().unwrap() =
        Traffic { calls: vec![0; 100], crowd: usize::MAX, has_journal: true, lookups_at_once: 8, waiting: 0 };
    let error = Table::open(["t"], &far.options()).unwrap_err().to_string();
    assert!(error.contains("commit here is running"), "{error}");
    assert!((1..=8).contains(&far.calls().iter().sum::<usize>()));
}

#[test]
fn under_a_schema_a_limit_opens_a_few_files() {
    let far = Far::of(vec![small_file(); 100]);
    let given = ScanOptions::default().with_schema(TABLE.schema(), orcsieve::SchemaMatch::ByName);
    let table = Table::open(["t"], &far.options().with_scan_options(given)).unwrap();
    let found = all_ids(table.scan(&ScanOptions::default().with_limit(1500)).unwrap());
    assert!(found.len() == 1500 && found.contains(&NEEDLE));
    assert!(far.calls().iter().filter(|&&calls| calls > 0).count() <= 6);
}
