//! The write job: folders, order, balance, spills and modes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::Arc,
};

use orcsieve::{
    ErrorKind, OrcFile, Result, ScanOptions, Table, TableOptions,
    arrow::{array::*, compute::take_record_batch, datatypes::*},
    storage::LocalFile,
    write::{Batches, Input, Job, Mode, Report, TableInput, Target},
};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use tempfile::TempDir;

use crate::{batch, random::Random, read, texts};

struct Written {
    folder: TempDir,
    report: Report,
}

fn run(job: &Job, rows: &RecordBatch) -> Written {
    let folder = TempDir::new().unwrap();
    let batches: Vec<_> =
        (0..rows.num_rows()).step_by(500).map(|at| rows.slice(at, 500.min(rows.num_rows() - at))).collect();
    let report = job.run(&batches, Target::open(folder.path()).unwrap()).unwrap();
    Written { folder, report }
}

impl Written {
    /// The folder and the rows of each file, by task.
    fn files(&self) -> impl Iterator<Item = (&str, RecordBatch)> {
        self.report.files.iter().map(|file| {
            let orc = OrcFile::open(Arc::new(LocalFile::open(self.folder.path().join(&file.path)).unwrap()))
                .unwrap();
            assert_eq!((orc.rows(), orc.size_bytes()), (file.rows, file.size_bytes));
            (file.path.rsplit_once('/').map_or("", |(folder, _)| folder), read(&orc, &ScanOptions::default()))
        })
    }

    fn ids(&self) -> Vec<(&str, Vec<i64>)> {
        self.files()
            .map(|(folder, rows)| (folder, rows["id"].as_primitive::<Int64Type>().values().to_vec()))
            .collect()
    }

    fn all_ids(&self) -> Vec<i64> {
        self.ids().into_iter().flat_map(|(_, ids)| ids).collect()
    }
}

/// `key`, and an `id` that counts from 0.
fn keyed(key: impl Array + 'static) -> RecordBatch {
    let ids = Arc::new(Int64Array::from_iter_values(0..key.len() as i64));
    batch([("key", Arc::new(key)), ("id", ids)])
}

fn by_key(tasks: usize) -> Job {
    Job::tasks(tasks).with_partition_columns(["key"])
}

/// Half the rows have key 0, and the rest 100 other keys.
fn skewed(rows: i32) -> RecordBatch {
    keyed(Int32Array::from_iter_values((0..rows).map(|n| n % 2 * (1 + n / 2 % 100))))
}

fn shuffled(rows: &RecordBatch) -> RecordBatch {
    let mut order: Vec<u32> = (0..).take(rows.num_rows()).collect();
    order.shuffle(&mut StdRng::seed_from_u64(1));
    take_record_batch(rows, &UInt32Array::from(order)).unwrap()
}

fn tree(folder: &Path) -> BTreeSet<String> {
    let below = |path: std::path::PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        let inner = if path.is_dir() { tree(&path) } else { BTreeSet::new() };
        inner.into_iter().map(|inner| format!("{name}/{inner}")).chain([name.clone()]).collect::<Vec<_>>()
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| below(entry.unwrap().path())).collect()
}

#[test]
fn a_hot_key_is_split_and_the_long_tail_is_not() {
    let written = run(&by_key(10), &skewed(60_000));
    assert!(written.report.imbalance() < 1.05, "{}", written.report.imbalance());
    let mut files = BTreeMap::<_, usize>::new();
    written.ids().into_iter().for_each(|(folder, _)| *files.entry(folder).or_default() += 1);
    assert_eq!((files.remove("key=0"), files.len()), (Some(5), 100));
    assert!(files.values().all(|count| *count == 1));
    let mut ids = written.all_ids();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..60_000));
}

#[test]
fn a_retry_that_sees_the_rows_in_another_order_routes_them_alike() {
    let rows = skewed(20_000);
    let (first, second) =
        (run(&by_key(8), &rows), run(&by_key(8).with_memory_bytes(1 << 20), &shuffled(&rows)));
    let mut second = second.ids();
    second.iter_mut().for_each(|(_, ids)| ids.sort_unstable());
    assert_eq!(first.ids(), second);
}

#[test]
fn identical_rows_are_balanced_too() {
    let same = || Arc::new(Int64Array::from(vec![1; 40_000]));
    let report = run(&by_key(4), &batch([("key", same()), ("id", same())])).report;
    assert!(report.files.len() == 4 && report.imbalance() < 1.05, "{report:?}");
}

#[test]
fn values_that_name_one_folder_are_one_partition() {
    let strings = StringArray::from(vec![Some(""), Some("A"), None, Some("__HIVE_DEFAULT_PARTITION__")]);
    let expected = [("key=A", vec![1]), ("key=__HIVE_DEFAULT_PARTITION__", vec![0, 2, 3])];
    assert_eq!(run(&by_key(1), &keyed(strings)).ids(), expected);
    let floats = Float64Array::from(vec![-0.0, f64::NAN, 0.0, f64::from_bits(u64::MAX)]);
    assert_eq!(run(&by_key(1), &keyed(floats)).ids(), [("key=0.0", vec![0, 2]), ("key=NaN", vec![1, 3])]);
}

#[test]
fn folder_names_are_escaped_as_hive_does_and_stay_inside_the_target() {
    let written =
        run(&by_key(1), &keyed(StringArray::from(vec!["../x", "a/b=c%d:e", "a+b é", "..", "\0\n"])));
    let folders: Vec<_> = written.files().map(|(folder, _)| folder).collect();
    assert_eq!(folders, ["key=%00%0A", "key=..%2Fx", "key=..", "key=a%2Fb%3Dc%25d%3Ae", "key=a+b é"]);
    assert_eq!(tree(written.folder.path()).len(), 2 * folders.len() + 1);
}

#[test]
fn strings_are_ordered_by_their_utf8_bytes_everywhere() {
    // UTF-16 would put the last before the one before it.
    let letters = ["z", "é", "\u{ff5e}", "\u{1f600}"];
    let rows = shuffled(&keyed(StringArray::from_iter_values((0..4000).map(|n| letters[n / 1000]))));
    let in_order = |ids: Vec<i64>| ids.iter().map(|id| id / 1000).is_sorted();
    assert!(in_order(run(&by_key(4), &rows).all_ids()));
    assert!(in_order(run(&Job::tasks(3).with_sort_columns(["key"]), &rows).all_ids()));
}

#[test]
fn a_hot_key_is_cut_along_its_sort_columns() {
    let written = run(&by_key(10).with_sort_columns(["id desc"]), &shuffled(&skewed(30_000)));
    let hot: Vec<_> = written.ids().into_iter().filter(|(folder, _)| *folder == "key=0").collect();
    assert!(hot.len() == 5 && written.report.imbalance() < 1.05);
    assert_eq!(
        Vec::from_iter(hot.into_iter().flat_map(|(_, ids)| ids)),
        Vec::from_iter((0..15_000).rev().map(|n| 2 * n))
    );
}

#[test]
fn spills_keep_the_sort_order_and_the_input_order_of_ties() {
    // Enough runs for two rounds of merging, and keys that differ only past their first bytes.
    let key = |id: i64| format!("{} and a long common middle {:04}", id % 3, id * 7919 % 1000);
    let rows = keyed(StringArray::from_iter_values((0..120_000).map(key)));
    let job = Job::tasks(1).with_memory_bytes(1 << 20);
    let mut expected = Vec::from_iter(0..120_000);
    let unsorted = run(&job, &rows);
    assert!(unsorted.report.spilled_bytes > 0 && unsorted.all_ids() == expected);
    let sorted = run(&job.with_sort_columns(["key"]), &rows);
    expected.sort_by_cached_key(|id| key(*id));
    assert!(sorted.report.spilled_bytes > 2 * unsorted.report.spilled_bytes && sorted.all_ids() == expected);
    assert_eq!(tree(sorted.folder.path()).len(), 2);
}

#[test]
fn rows_of_every_type_survive_routing_spilling_and_sorting() {
    for seed in 0..8 {
        let mut random = Random::new(seed);
        random.unit = TimeUnit::Nanosecond;
        let fields = random.fields("c", 8, 2);
        let (values, keys) = (random.batch(fields, 6000), skewed(6000));
        let schema = Schema::try_merge([keys.schema(), values.schema()].map(Arc::unwrap_or_clone)).unwrap();
        let rows = RecordBatch::try_new(schema.into(), [keys.columns(), values.columns()].concat()).unwrap();
        let written =
            run(&Job::tasks(2).with_sort_columns(["id"]).with_memory_bytes(1 << 20), &shuffled(&rows));
        let files: Vec<_> = written.files().map(|(_, rows)| rows).collect();
        for (column, expected) in rows.columns().iter().enumerate() {
            let actual = files.iter().flat_map(|file| texts(file.column(column)));
            assert!(actual.eq(texts(expected)), "seed {seed}, column {column}");
        }
    }
}

/// Shows the sample only every hundredth row.
struct Shy(RecordBatch);

impl Input for Shy {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn parts(&self) -> usize {
        1
    }

    fn read(&self, _: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let step = if columns.len() < self.0.num_columns() { 100 } else { 1 };
        let shown = UInt32Array::from_iter_values((0..).take(self.0.num_rows()).skip(step / 2).step_by(step));
        Ok(Box::new([Ok(take_record_batch(&self.0.project(columns)?, &shown)?)].into_iter()))
    }
}

#[test]
fn keys_that_the_sample_never_saw_are_written_in_order() {
    let (folder, input) =
        (TempDir::new().unwrap(), Shy(shuffled(&keyed(Int32Array::from_iter_values(0..5000)))));
    let report =
        Job::tasks(5).with_sort_columns(["key"]).run(&input, Target::open(folder.path()).unwrap()).unwrap();
    let written = Written { folder, report };
    assert_eq!((written.report.files.len(), written.all_ids()), (5, Vec::from_iter(0..5000)));
}

#[test]
fn files_come_near_their_target_size() {
    let noise = (0..100_000i64).map(|n| n.wrapping_mul(n).wrapping_mul(0x2545_f491_4f6c_dd1d));
    let report = run(&Job::target_file_bytes(50_000), &keyed(Int64Array::from_iter_values(noise))).report;
    assert!(report.files.iter().all(|file| (35_000..65_000).contains(&file.size_bytes)), "{report:?}");
}

#[test]
fn a_limit_counts_the_whole_table_and_a_split_needs_one_file() {
    let source = run(&Job::tasks(3).with_sort_columns(["id"]), &skewed(30));
    let copy = |path: &Path, options: ScanOptions| {
        let table = Table::open(path.to_str(), &TableOptions::default())?;
        let folder = TempDir::new().unwrap();
        let input = TableInput::new(table, &options.with_threads(2));
        let report = Job::tasks(1).run(&input, Target::open(folder.path())?)?;
        Result::Ok(Written { folder, report }.all_ids())
    };
    let (table, split) = (source.folder.path(), ScanOptions::default().with_split(0..4));
    assert_eq!(copy(table, ScanOptions::default().with_limit(14)).unwrap(), Vec::from_iter(0..14));
    let refusal: orcsieve::Error = copy(table, split.clone()).unwrap_err();
    assert!(refusal.to_string().contains("a split is a range of one file"), "{refusal}");
    assert_eq!(copy(&table.join(&source.report.files[0].path), split).unwrap(), Vec::from_iter(0..10));
}

fn write_keys(folder: &Path, keys: &[&str], job: Job) -> Result<Report> {
    job.run(&vec![keyed(StringArray::from(keys.to_vec()))], Target::open(folder)?)
}

#[test]
fn overwriting_replaces_only_the_partitions_written() {
    let folder = TempDir::new().unwrap();
    let write = |keys, mode| write_keys(folder.path(), keys, by_key(1).with_mode(mode));
    let first = write(&["a", "b", "bb"], Mode::Error).unwrap();
    let refusal = write(&["c"], Mode::Error).unwrap_err().to_string();
    assert!(refusal.contains("not empty"), "{refusal}");
    let second = write(&["a", "b"], Mode::Append).unwrap();
    let third = write(&["b", "c"], Mode::OverwritePartitions).unwrap();
    let kept = [&first.files[0], &first.files[2], &second.files[0], &third.files[0], &third.files[1]];
    let files = tree(folder.path()).into_iter().filter(|path| path.contains('/'));
    assert_eq!(BTreeSet::from_iter(files), kept.map(|file| file.path.clone()).into());
    assert_eq!(third.replaced_files, 2);
}

#[test]
fn a_job_that_is_refused_or_fails_changes_nothing() {
    let folder = TempDir::new().unwrap();
    write_keys(folder.path(), &["a"], by_key(1)).unwrap();
    fs::write(folder.path().join("key=a/notes.txt"), "mine").unwrap();
    fs::write(folder.path().join("key=blocked"), "a file where a folder must go").unwrap();
    let before = tree(folder.path());
    let (append, cancelled, long) = (|| by_key(1).with_mode(Mode::Append), by_key(1), "x".repeat(252));
    cancelled.monitor().cancel();
    let cases = [
        (vec!["a"], by_key(1).with_mode(Mode::OverwritePartitions), "not an ORC file"),
        (vec!["a"], append().with_partition_columns(["id"]), "not partitioned by (id)"),
        (vec!["a"], append().with_partition_columns([""; 0]), "not partitioned by ()"),
        (vec!["a"], by_key(1).with_partition_columns(["id", "key"]), "leaves none for the files"),
        (vec!["a"], cancelled.with_mode(Mode::Append), "cancelled"),
        (vec!["a", &long], append(), "folder name of over 255 bytes"),
        (vec!["a", "b", "blocked"], append(), "key=blocked"),
    ];
    for (keys, job, cause) in cases {
        let message = write_keys(folder.path(), &keys, job).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert_eq!(tree(folder.path()), before, "{cause}");
    }
    assert!(write_keys(&folder.path().join("new/deeper"), &["a"], by_key(0)).is_err());
    assert_eq!(tree(folder.path()), before);
}

#[test]
fn a_second_writer_and_a_url_are_refused() {
    let folder = TempDir::new().unwrap();
    let first = Target::open(folder.path()).unwrap();
    let busy = Target::open(folder.path().join(".")).err().unwrap();
    assert_eq!(busy.io_error().unwrap().kind(), std::io::ErrorKind::ResourceBusy);
    drop(first);
    assert!(Target::open(folder.path()).is_ok());
    assert_eq!(Target::open("s3://bucket/table").err().unwrap().kind(), ErrorKind::InvalidArgument);
}
