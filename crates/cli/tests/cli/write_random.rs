//! Random jobs on random layouts, killed at random steps: the rows are the old ones or the intended ones.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{collections::BTreeMap, fs, os::unix::fs::symlink, path::Path, sync::Arc};

use orcsieve::{
    OrcWriter, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::{
        array::{ArrayRef, AsArray, Int64Array, RecordBatch},
        datatypes::Int64Type,
    },
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    support::{Run, Scratch},
    write_faults::build_faults,
};

const SEEDS: u64 = 150;

/// The day and the id.
type Row = (Option<i64>, i64);

/// Folders that a table may have files in, with their day and how likely each is.
const FOLDERS: [(&str, Option<i64>, f64); 8] = [
    ("day=2", Some(2), 0.7),
    ("day=%32", Some(2), 0.2),
    ("day=%33", Some(3), 0.4),
    ("day=2/HIVE_UNION_SUBDIR_1", Some(2), 0.2),
    ("batch/day=1", Some(1), 0.25),
    ("day=1/extra", Some(1), 0.1),
    ("", None, 0.2),
    ("day=4", Some(4), 0.4),
];

/// Its id is even and its day 1, so it passes every filter.
const LATE_ROW: Row = (Some(1), 1000);

const NEW_ROWS: [Row; 3] = [(Some(1), 501), (Some(3), 502), (Some(5), 503)];

fn put(path: &Path, ids: &[i64]) {
    let ids: ArrayRef = Arc::new(Int64Array::from(ids.to_vec()));
    let batch = RecordBatch::try_from_iter([("id", ids)]).unwrap();
    let mut writer = OrcWriter::new(Vec::new(), batch.schema(), &WriterOptions::default()).unwrap();
    writer.write(&batch).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, writer.finish().unwrap()).unwrap();
}

/// Makes the table `t`, and gives each row with its file's path there.
fn make_table(scratch: &Scratch, random: &mut StdRng) -> Vec<(String, Row)> {
    let mut folders = vec![("day=1", Some(1))];
    folders.extend(
        FOLDERS.iter().filter(|folder| random.random_bool(folder.2)).map(|folder| (folder.0, folder.1)),
    );
    fs::create_dir_all(scratch.path("t")).unwrap();
    if folders.contains(&("day=4", Some(4))) {
        fs::create_dir(scratch.path("elsewhere")).unwrap();
        symlink("../elsewhere", scratch.path("t/day=4")).unwrap();
    }
    let mut rows = Vec::new();
    for (folder, day) in folders {
        for name in &["a.orc", "b.orc"][..random.random_range(1..=2)] {
            let path = Path::new(folder).join(name);
            let ids = Vec::from_iter((rows.len() as i64..).take(random.random_range(1..=3)));
            put(&scratch.path("t").join(&path), &ids);
            rows.extend(ids.into_iter().map(|id| (path.display().to_string(), (day, id))));
        }
    }
    for (link, to) in [("t/latest", "day=1"), ("t/day=1/link.orc", "a.orc"), ("t/first.orc", "day=1/a.orc")] {
        if random.random_bool(0.25) {
            symlink(to, scratch.path(link)).unwrap();
        }
    }
    rows
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    Compact,
    CompactSome,
    CompactDay,
    KeepEven,
    KeepEvenOfTwoDays,
    Append,
    Merge,
    Overwrite,
}

impl Job {
    const ALL: [Self; 8] = [
        Self::Compact,
        Self::CompactSome,
        Self::CompactDay,
        Self::KeepEven,
        Self::KeepEvenOfTwoDays,
        Self::Append,
        Self::Merge,
        Self::Overwrite,
    ];

    fn arguments(self) -> Vec<&'static str> {
        let input: &[&str] = match self {
            Self::Compact => &["t"],
            Self::CompactSome => &["t/day=*/[ap]*.orc"],
            Self::CompactDay => &["./t/../t/day=1/"],
            Self::KeepEven => &["t", "--where", "id % 2 = 0"],
            Self::KeepEvenOfTwoDays => &["t", "--where", "day IN (1, 3) AND id % 2 = 0"],
            Self::Merge => &["t", "new"],
            Self::Append | Self::Overwrite => &["new"],
        };
        let mode = if self == Self::Append { "append" } else { "overwrite-partitions" };
        [&["write", "--output", "t", "--tasks", "2", "--mode", mode], input].concat()
    }

    fn keeps(self, (day, id): Row) -> bool {
        match self {
            Self::KeepEven => id % 2 == 0,
            Self::KeepEvenOfTwoDays => id % 2 == 0 || !matches!(day, Some(1 | 3)),
            Self::Overwrite => NEW_ROWS.iter().all(|new| new.0 != day),
            _ => true,
        }
    }

    fn intended(self, old: &[Row]) -> Vec<Row> {
        let adds = matches!(self, Self::Append | Self::Merge | Self::Overwrite);
        let kept = old.iter().copied().filter(|row| self.keeps(*row));
        let mut rows = Vec::from_iter(kept.chain(NEW_ROWS.into_iter().filter(|_| adds)));
        rows.sort_unstable();
        rows
    }

    /// Whether the layout is one that this job must refuse.
    fn is_refused(self, files: &[(String, Row)]) -> bool {
        let has_top_file = files.iter().any(|(_, row)| row.0.is_none());
        let has_plain_folder = files.iter().any(|(path, _)| path.contains("batch") || path.contains("extra"));
        match self {
            Self::Compact | Self::Merge => false,
            Self::Overwrite => has_top_file || has_plain_folder,
            _ => has_top_file,
        }
    }
}

/// The rows that a reader sees, or `None` if it refuses half a commit.
fn rows_of(scratch: &Scratch) -> Option<Vec<Row>> {
    let table = match Table::open(scratch.path("t").to_str(), &TableOptions::default()) {
        Err(_) if scratch.path("t/_temporary/orcsieve/journal").exists() => return None,
        table => table.unwrap(),
    };
    let mut rows = Vec::new();
    for batch in table.scan(&ScanOptions::default()).unwrap().map(Result::unwrap) {
        let (days, ids) = (batch["day"].as_primitive::<Int64Type>(), batch["id"].as_primitive::<Int64Type>());
        rows.extend(days.iter().zip(ids.values().iter().copied()));
    }
    rows.sort_unstable();
    Some(rows)
}

/// Runs one job until it succeeds or is refused. Gives how often it was killed.
fn trial(seed: u64, faults: &Path) -> (Job, bool, u32) {
    let (scratch, mut random) = (Scratch::with(&[]), StdRng::seed_from_u64(seed));
    let files = make_table(&scratch, &mut random);
    for (day, id) in NEW_ROWS {
        put(&scratch.path(&format!("new/day={}/rows.orc", day.unwrap())), &[id]);
    }
    put(&scratch.path("late.orc"), &[LATE_ROW.1]);
    let job = *Job::ALL.choose(&mut random).unwrap();
    let mut old = Vec::from_iter(files.iter().map(|(_, row)| *row));
    old.sort_unstable();
    let intended = job.intended(&old);

    for kills in 0.. {
        let had_arrived = !scratch.path("late.orc").exists();
        let step = if kills < 3 { random.random_range(1..75) } else { i32::MAX };
        let mut command = scratch.command(&job.arguments());
        command.env("LD_PRELOAD", faults).env("FAULT", "kill").env("FAULT_AT", step.to_string());
        command.env("ARRIVE_AT", random.random_range(1..60).to_string());
        command.env("ARRIVE_AFTER", "t/_temporary/orcsieve/new");
        let run = Run::of(command.env("ARRIVE_FROM", "late.orc").env("ARRIVE_TO", "t/day=1/late.orc"));
        let context = format!("seed {seed}, {job:?} after {kills} kills: {}", run.stderr());

        let Some(mut rows) = rows_of(&scratch) else {
            assert_eq!(run.0.status.code(), None, "{context}");
            continue;
        };
        let late_rows = rows.extract_if(.., |row| *row == LATE_ROW).count();
        // A retry rightly overwrites what has arrived before it.
        let may_be_overwritten = job == Job::Overwrite && (had_arrived || kills > 0);
        let has_arrived = !scratch.path("late.orc").exists();
        assert!(late_rows == usize::from(has_arrived) || (late_rows == 0 && may_be_overwritten), "{context}");
        let Some(code) = run.0.status.code() else {
            assert!(rows == old || rows == intended, "{context}: {rows:?}");
            continue;
        };
        assert_eq!(code != 0, job.is_refused(&files), "{context}");
        assert_eq!(&rows, if code == 0 { &intended } else { &old }, "{context}");
        assert_eq!(scratch.shell("find t -name '_orcsieve*' -o -name journal").stdout(), "", "{context}");
        return (job, code == 0, kills);
    }
    unreachable!("the fourth run is not killed")
}

#[test]
fn the_rows_are_the_old_ones_or_the_intended_ones() {
    let tools = Scratch::with(&[]);
    build_faults(&tools);
    let mut kills_before_success = BTreeMap::<Job, u32>::new();
    for seed in 0..SEEDS {
        if let (job, true, kills) = trial(seed, &tools.path("faults.so")) {
            *kills_before_success.entry(job).or_default() += kills;
        }
    }
    let all_were_killed = Job::ALL.iter().all(|job| kills_before_success.get(job) >= Some(&3));
    assert!(all_were_killed, "{kills_before_success:?}");
}
