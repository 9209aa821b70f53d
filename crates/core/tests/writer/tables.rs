//! Jobs whose target holds a table already: what they take from it, and which they refuse.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use orcsieve::{
    Compression, OrcFile, OrcWriter, Result, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::{array::*, compute::concat_batches},
    write::{Input, Job, Mode, Report, TableInput, Target},
};
use tempfile::TempDir;

use crate::{batch, texts};

/// A folder `t`, with room for others beside it.
pub struct Fixture(TempDir);

pub fn ids(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

pub fn append() -> Job {
    Job::tasks(1).with_mode(Mode::Append)
}

pub fn overwrite() -> Job {
    Job::tasks(1).with_mode(Mode::OverwritePartitions)
}

#[track_caller]
pub fn assert_refused(result: Result<Report>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

impl Fixture {
    /// Has a file at each path, with a column `id`.
    pub fn with(files: &[(&str, &[i64])]) -> Self {
        let fixture = Self(TempDir::new().unwrap());
        for (path, values) in files {
            fixture.put(path, &batch([("id", ids(values))]), &WriterOptions::default());
        }
        fixture
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn put(&self, relative: &str, rows: &RecordBatch, options: &WriterOptions) {
        let mut writer = OrcWriter::new(Vec::new(), rows.schema(), options).unwrap();
        writer.write(rows).unwrap();
        self.put_bytes(relative, &writer.finish().unwrap());
    }

    pub fn put_bytes(&self, relative: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), bytes).unwrap();
    }

    pub fn input(&self, relative: &str, options: &ScanOptions) -> TableInput {
        let table_options = TableOptions::default().with_scan_options(options.clone());
        TableInput::new(Table::open(self.path(relative).to_str(), &table_options).unwrap(), options)
    }

    pub fn run_in(&self, folder: &str, job: &Job, input: &dyn Input) -> Result<Report> {
        job.run(input, Target::open(self.path(folder))?)
    }

    pub fn run(&self, job: &Job, rows: RecordBatch) -> Result<Report> {
        self.run_in("t", job, &vec![rows])
    }

    /// The rows under a path, each as its values joined by commas, sorted.
    pub fn rows(&self, relative: &str) -> Vec<String> {
        let table = Table::open(self.path(relative).to_str(), &TableOptions::default()).unwrap();
        let batches: Vec<_> = table.scan(&ScanOptions::default()).unwrap().map(Result::unwrap).collect();
        let all = concat_batches(&table.schema(), &batches).unwrap();
        let columns: Vec<_> = all.columns().iter().map(texts).collect();
        let row =
            |row: usize| columns.iter().map(|column| column[row].as_str()).collect::<Vec<_>>().join(",");
        let mut rows: Vec<_> = (0..all.num_rows()).map(row).collect();
        rows.sort();
        rows
    }

    /// The ORC type of the first file that a job wrote in `t`.
    pub fn schema_of(&self, report: &Report) -> String {
        OrcFile::open_path(self.path("t").join(&report.files[0].path)).unwrap().describe().unwrap().schema
    }
}

fn day_and_id(day: i64, id: i64) -> RecordBatch {
    batch([("day", ids(&[day])), ("id", ids(&[id]))])
}

fn mode_of(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn new_files_take_the_tables_codec_and_bloom_filters_unless_the_job_sets_them() {
    let fixture = Fixture::with(&[]);
    let rows = || batch([("id", ids(&Vec::from_iter(0..1000))), ("other", ids(&[0; 1000]))]);
    let old = WriterOptions::default().with_compression(Compression::Snappy).with_bloom_filters(["id"]);
    fixture.put("t/old.orc", &rows(), &old.with_bloom_false_positive_rate(0.0001));
    let settings = |path: &Path| {
        let file = OrcFile::open_path(path).unwrap().describe().unwrap();
        (file.compression, Vec::from_iter(file.columns.iter().map(|column| column.bloom_filter_bytes)))
    };
    let written = |report: Result<Report>| settings(&fixture.path("t").join(&report.unwrap().files[0].path));
    let of_old = settings(&fixture.path("t/old.orc"));

    let other_settings = WriterOptions::default().with_stripe_rows(5000);
    assert_eq!(written(fixture.run(&append().with_writer_options(other_settings), rows())), of_old);
    let chosen = WriterOptions::default().with_compression(Compression::Zstd).with_bloom_filters(["other"]);
    let (codec, blooms) = written(fixture.run(&append().with_writer_options(chosen), rows()));
    assert!(codec == "zstd" && blooms[0] == 0 && blooms[1] > 0);
    let (codec, blooms) =
        written(fixture.run_in("t", &overwrite(), &fixture.input("t", &ScanOptions::default())));
    assert!(codec == "snappy" && blooms.iter().all(|bytes| *bytes > 0));
}

#[test]
fn new_files_and_folders_allow_no_more_than_the_old() {
    let fixture = Fixture::with(&[("t/day=1/a.orc", &[1]), ("t/day=1/b.orc", &[2]), ("t/day=2/c.orc", &[3])]);
    let modes = [
        ("day=1/a.orc", 0o640),
        ("day=1/b.orc", 0o604),
        ("day=2/c.orc", 0o666),
        ("day=1", 0o770),
        ("day=2", 0o770),
    ];
    for (path, mode) in modes {
        fs::set_permissions(fixture.path("t").join(path), Permissions::from_mode(mode)).unwrap();
    }
    let modes = |report: Report| {
        Vec::from_iter(report.files.iter().map(|file| mode_of(&fixture.path("t").join(&file.path))))
    };
    let compacted = fixture.run_in("t", &overwrite(), &fixture.input("t", &ScanOptions::default()));
    assert_eq!(modes(compacted.unwrap()), [0o600, 0o666]);
    assert_eq!(modes(fixture.run(&append(), day_and_id(1, 4)).unwrap()), [0o600]);
    assert_eq!(modes(fixture.run(&append(), day_and_id(3, 5)).unwrap()), [0o600]);
    assert_eq!(mode_of(&fixture.path("t/day=3")), 0o770);
}

/// Under a list, the group's bits are only a mask, so the mode alone would let the file's group in.
#[test]
#[cfg(target_os = "linux")]
fn a_new_file_has_the_old_ones_access_control_list() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    const NAME: &str = "system.posix_acl_access";
    // The owner may write, user 1234 read, and the group and others nothing.
    let entries =
        [(1u16, 6u16, u32::MAX), (2, 4, 1234), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let mut list = 2u32.to_le_bytes().to_vec();
    for (kind, rights, id) in entries {
        list.extend([&kind.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let fixture = Fixture::with(&[("t/a.orc", &[1])]);
    setxattr(fixture.path("t/a.orc"), NAME, &list, XattrFlags::empty()).unwrap();
    let report = fixture.run_in("t", &overwrite(), &fixture.input("t", &ScanOptions::default())).unwrap();
    let mut copied = [0; 100];
    let length = getxattr(fixture.path("t").join(&report.files[0].path), NAME, &mut copied[..]).unwrap();
    assert_eq!(copied[..length], list);
}

#[test]
fn rows_go_to_the_folder_that_their_partition_has() {
    let fixture = Fixture::with(&[("t/Day=%31/a.orc", &[1])]);
    let days: ArrayRef = Arc::new(Float64Array::from(vec![1.0, 2.0]));
    let report = fixture.run(&append(), batch([("id", ids(&[2, 3])), ("day", days)])).unwrap();
    assert_eq!(Vec::from_iter(report.files.iter().map(|file| &file.path[..6])), ["Day=%3", "Day=2/"]);
    assert_eq!(fixture.rows("t"), ["1,1", "2,1", "3,2"]);

    symlink("Day=2", fixture.path("t/Day=3")).unwrap();
    assert_refused(fixture.run(&append(), day_and_id(3, 4)), "the same folder as");
}

#[test]
fn a_job_in_one_partitions_folder_keeps_to_that_partition() {
    let fixture = Fixture::with(&[("t/day=1/a.orc", &[1])]);
    let in_partition = |job: Job, input: &dyn Input| fixture.run_in("t/day=1", &job, input);
    assert_refused(in_partition(append(), &vec![day_and_id(2, 2)]), "gives this column one value");
    assert_refused(
        in_partition(append().with_partition_columns(["day"]), &vec![day_and_id(1, 2)]),
        "inside a `day=`",
    );
    in_partition(append(), &vec![day_and_id(1, 2)]).unwrap();
    let report = in_partition(overwrite(), &fixture.input("t/day=1", &ScanOptions::default())).unwrap();
    let file = OrcFile::open_path(fixture.path("t/day=1").join(&report.files[0].path)).unwrap();
    assert_eq!(file.describe().unwrap().schema, "struct<id:bigint>");
    assert_eq!(fixture.rows("t"), ["1,1", "2,1"]);

    let partitions = ["t/day=1", "t/day=2"].map(|folder| Target::open(fixture.path(folder)).unwrap());
    assert_refused(fixture.run(&append(), day_and_id(1, 3)), "another write");
    drop(partitions);
}

#[test]
fn a_table_with_a_log_is_refused_from_any_folder_in_it() {
    let logs =
        ["_spark_metadata/0", "metadata/v1.metadata.json", ".hoodie/hoodie.properties", "_delta_log/0.json"];
    for log in logs {
        let fixture = Fixture::with(&[("t/data/a.orc", &[1])]);
        fixture.put_bytes(&format!("t/{log}"), b"{}");
        symlink("t/data", fixture.path("link")).unwrap();
        let rows = vec![day_and_id(1, 2)];
        for folder in ["t", "t/data", "t/data/new/deeper", "link", "."] {
            assert_refused(fixture.run_in(folder, &append(), &rows), " log ");
            assert_refused(append().dry_run(&rows, fixture.path(folder)), " log ");
        }
        assert_eq!(fs::read_dir(fixture.path("t/data")).unwrap().count(), 1);
    }
}

#[test]
fn a_bucketed_table_is_refused() {
    let spark = "t/part-00000-2c1a5b1e-7d0f-4c58-9f0a-3e6d1b2c4a57_00001.c000.snappy.orc";
    let fixture = Fixture::with(&[(spark, &[1])]);
    for job in [append().with_unbucketed_target(), overwrite()] {
        assert_refused(fixture.run(&job, batch([("id", ids(&[2]))])), "the table is bucketed");
    }

    let fixture = Fixture::with(&[("t/day=1/000000_0", &[1]), ("t/day=1/000001_0", &[2])]);
    assert_refused(fixture.run(&append(), day_and_id(2, 3)), "--unbucketed");
    fixture.run(&append().with_unbucketed_target(), day_and_id(2, 3)).unwrap();
    fixture.run(&append(), day_and_id(2, 4)).unwrap();
    Fixture::with(&[("t/day=1/000000_0", &[1]), ("t/day=1/000000_0_copy_1", &[2])])
        .run(&append(), day_and_id(2, 3))
        .unwrap();
}

#[test]
fn overwriting_repairs_a_partition_and_may_change_a_whole_table() {
    let fixture = Fixture::with(&[("t/day=1/a.orc", &[1]), ("u/a.orc", &[1])]);
    fixture.put_bytes("t/day=2/cut-short.orc", b"ORC....");
    fixture.run(&overwrite(), day_and_id(2, 2)).unwrap();
    assert_eq!(fixture.rows("t"), ["1,1", "2,2"]);

    let words = vec![batch([("id", Arc::new(StringArray::from(vec!["one"])))])];
    assert_eq!(fixture.run_in("u", &overwrite(), &words).unwrap().removed_rows, 1);
    assert_eq!(fixture.rows("u"), ["one"]);
}

#[test]
fn a_rust_callers_retry_is_known_by_its_identity_or_its_rows() {
    for job in [append(), append().with_identity("batch 7")] {
        let fixture = Fixture::with(&[("t/day=1/a.orc", &[1])]);
        let stopped = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let stop = |_: &Report| std::panic::resume_unwind(Box::new(()));
            job.run_and_tell(&vec![day_and_id(1, 2)], Target::open(fixture.path("t"))?, stop)
        }));
        assert!(stopped.is_err());
        assert!(!fixture.run(&append(), day_and_id(1, 3)).unwrap().resumed);
        assert!(fixture.run(&job, day_and_id(1, 2)).unwrap().resumed);
        assert!(!fixture.run(&job, day_and_id(1, 2)).unwrap().resumed);
        assert_eq!(fixture.rows("t"), ["1,1", "2,1", "2,1", "3,1"]);
    }
}
