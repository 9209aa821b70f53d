//! `orcsieve write` is killed, or finds the disk full, at every change that it makes to the disk.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{fs, sync::Arc};

use orcsieve::{
    OrcFile, ScanOptions, Table, TableOptions,
    arrow::{array::AsArray, datatypes::Int64Type},
    storage::LocalFile,
};

use crate::support::{Run, Scratch};

const OLD: [i64; 3] = [1, 2, 3];
const NEW: [i64; 3] = [11, 12, 13];

struct Trial {
    scratch: Scratch,
    mode: &'static str,
}

impl Trial {
    /// `old` is a table of the partitions a, b and c, and `new.csv` has rows for b, c and d.
    fn new(mode: &'static str) -> Self {
        let scratch = Scratch::with(&[]);
        scratch.write("old.csv", "key,id\na,1\nb,2\nc,3\n");
        scratch.write("new.csv", "key,id\nb,11\nc,12\nd,13\n");
        scratch.write("other.csv", "key,id\ne,21\n");
        scratch.write("faults.c", include_str!("faults.c"));
        let write = "$orcsieve write old.csv --output old --partition-by key --tasks 1";
        scratch.shell(&format!("cc -shared -fPIC -o faults.so faults.c -ldl && {write}")).stdout();
        Self { scratch, mode }
    }

    fn write(&self, input: &str, fault: Option<(&str, u32)>) -> Run {
        let arguments =
            ["write", input, "--output", "t", "--partition-by", "key", "--tasks", "1", "--mode", self.mode];
        let mut command = self.scratch.command(&arguments);
        if let Some((fault, step)) = fault {
            command.env("LD_PRELOAD", self.scratch.path("faults.so"));
            command.env("FAULT", fault).env("FAULT_AT", step.to_string());
        }
        Run::of(&mut command)
    }

    /// The ids that a reader sees. It fails on a half-written file.
    fn ids(&self) -> Vec<i64> {
        let table = Table::open(self.scratch.path("t").to_str(), &TableOptions::default()).unwrap();
        let batches = table.scan(&ScanOptions::default()).unwrap().map(Result::unwrap);
        let mut ids: Vec<_> =
            batches.flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values().to_vec()).collect();
        ids.sort_unstable();
        ids
    }

    fn has(&self, path: &str) -> bool {
        self.scratch.path("t").join(path).exists()
    }

    fn finished_ids(&self) -> Vec<i64> {
        [if self.mode == "append" { &OLD[..] } else { &OLD[..1] }, &NEW].concat()
    }

    /// Injects `fault` at each step in turn, and then calls `check` with the run.
    fn at_every_step(&self, fault: &str, mut check: impl FnMut(Run, &str)) {
        for step in 1.. {
            self.scratch.shell("rm -rf t && cp -r old t").stdout();
            let run = self.write("new.csv", Some((fault, step)));
            if run.0.stdout.is_empty() {
                assert!(
                    step > 30 && run.0.status.success() && self.ids() == self.finished_ids(),
                    "step {step}"
                );
                return;
            }
            let context = format!("{fault} at step {step}: {}", run.stderr());
            if !self.has("_temporary/orcsieve/journal") {
                let ids = self.ids();
                assert!(self.has("_SUCCESS") && (ids == OLD || ids == self.finished_ids()), "{context}");
            }
            check(run, &context);
        }
    }

    fn kill_once_there_is(&self, path: &str) {
        for step in 1.. {
            self.scratch.shell("rm -rf t && cp -r old t").stdout();
            assert!(!self.write("new.csv", Some(("kill", step))).0.status.success());
            if self.has(path) {
                return;
            }
        }
    }

    /// Runs the job again, as its user would unless it is plainly done.
    fn assert_retry_completes(&self, context: &str) {
        let unfinished = self.has("_temporary/orcsieve/journal");
        if unfinished || self.ids() == OLD {
            let retry = self.write("new.csv", None);
            retry.stdout();
            assert_eq!(retry.stderr().contains("finished that commit"), unfinished, "{context}");
            assert!(!self.has("_temporary"), "{context}");
        }
        assert!(self.ids() == self.finished_ids() && self.has("_SUCCESS"), "{context}");
    }
}

#[test]
fn after_a_kill_the_same_job_completes_exactly_once() {
    let trial = Trial::new("append");
    trial.at_every_step("kill", |run, context| {
        assert_eq!(run.0.status.code(), None, "{context}");
        trial.assert_retry_completes(context);
    });
}

#[test]
fn after_a_kill_another_job_first_finishes_the_commit() {
    let (trial, mut recoveries) = (Trial::new("overwrite-partitions"), 0);
    trial.at_every_step("kill", |_, context| {
        let unfinished = trial.has("_temporary/orcsieve/journal");
        let expected = if unfinished { trial.finished_ids() } else { trial.ids() };
        // Recovery can be killed too, here at a step that varies.
        recoveries += u32::from(unfinished);
        trial.write("missing.csv", unfinished.then_some(("kill", recoveries % 7 + 1)));
        trial.write("other.csv", None).stdout();
        assert_eq!(trial.ids(), [expected, vec![21]].concat(), "{context}");
        assert!(trial.has("_SUCCESS") && !trial.has("_temporary"), "{context}");
    });
    assert!(recoveries > 10);
}

#[test]
fn a_full_disk_leaves_the_old_table_or_a_commit_to_finish() {
    let trial = Trial::new("overwrite-partitions");
    for fault in ["once", "full"] {
        trial.at_every_step(fault, |run, context| {
            if !run.0.status.success() {
                run.fails(1, "No space left on device");
                let promises = run.stderr().contains("the next write");
                assert!(
                    promises || (trial.ids() == OLD && !trial.has("_temporary/orcsieve/journal")),
                    "{context}"
                );
            }
            trial.assert_retry_completes(context);
        });
    }
}

#[test]
fn a_damaged_journal_is_reported_and_nothing_is_deleted() {
    let trial = Trial::new("overwrite-partitions");
    trial.kill_once_there_is("_temporary/orcsieve/old/0");
    let staging = trial.scratch.path("t/_temporary/orcsieve");
    let mut journal = fs::read(staging.join("journal")).unwrap();
    journal[50] ^= 1;
    fs::write(staging.join("journal"), journal).unwrap();
    trial.write("new.csv", None).fails(1, "journal of an unfinished commit is damaged");
    assert_eq!(OrcFile::open(Arc::new(LocalFile::open(staging.join("old/0")).unwrap())).unwrap().rows(), 1);
}

#[test]
fn new_rows_at_the_same_path_within_the_output_are_not_taken_for_a_retry() {
    let (trial, input) = (Trial::new("append"), "t/_incoming/rows.csv");
    for step in 1.. {
        trial.scratch.shell("rm -rf t && cp -r old t").stdout();
        trial.scratch.write(input, trial.scratch.read("new.csv"));
        assert!(!trial.write(input, Some(("kill", step))).0.status.success());
        if trial.has("_temporary/orcsieve/journal") {
            break;
        }
    }
    trial.scratch.write(input, trial.scratch.read("other.csv"));
    trial.write(input, None).stdout();
    assert_eq!(trial.ids(), [trial.finished_ids(), vec![21]].concat());
}

#[test]
fn the_same_input_read_another_way_is_not_taken_for_a_retry() {
    let trial = Trial::new("append");
    trial.kill_once_there_is("_temporary/orcsieve/journal");
    trial.scratch.shell("mv t killed").stdout();
    let retry = "$orcsieve write new.csv --output t --partition-by key --tasks 1 --mode append";
    for (flags, is_same) in
        [("--threads 1", true), ("--timestamp-unit us", false), ("--where 'id > 0'", false)]
    {
        trial.scratch.shell(&format!("rm -rf t && cp -r killed t && {retry} {flags}")).stdout();
        assert_eq!(trial.ids().len(), if is_same { 6 } else { 9 }, "{flags}");
    }
}

#[test]
fn a_spill_that_finds_no_room_leaves_the_old_table() {
    let trial = Trial::new("append");
    let rows: String = (0..100_000).map(|id| format!("b,{id}\n")).collect();
    trial.scratch.write("large.csv", format!("key,id\n{rows}"));
    let write = "$orcsieve write large.csv --output t --partition-by key --tasks 1 --mode append --memory 1M";
    let run = trial.scratch.shell(&format!("cp -r old t && trap '' XFSZ && ulimit -f 100 && {write}"));
    run.fails(1, "spilling rows to the output folder");
    assert!(trial.ids() == OLD && trial.has("_SUCCESS") && !trial.has("_temporary"));
}
