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

/// Builds `faults.so`, which is preloaded to make a step go wrong.
pub fn build_faults(scratch: &Scratch) {
    scratch.write("faults.c", include_str!("faults.c"));
    scratch.shell("cc -shared -fPIC -o faults.so faults.c -ldl").stdout();
}

impl Trial {
    /// `old` is a table of the partitions a, b and c, and `new.csv` has rows for b, c and d.
    fn new(mode: &'static str) -> Self {
        let scratch = Scratch::with(&[]);
        scratch.write("old.csv", "key,id\na,1\nb,2\nc,3\n");
        scratch.write("new.csv", "key,id\nb,11\nc,12\nd,13\n");
        scratch.write("other.csv", "key,id\ne,21\n");
        build_faults(&scratch);
        scratch.shell("$orcsieve write old.csv --output old --partition-by key --tasks 1").stdout();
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

    /// Runs the job again if `run` did not succeed.
    fn assert_retry_completes(&self, run: &Run, context: &str) {
        if !run.0.status.success() {
            let unfinished = self.has("_temporary/orcsieve/journal");
            let retry = self.write("new.csv", None);
            retry.stdout();
            assert_eq!(retry.stderr().contains("first finished the commit"), unfinished, "{context}");
            assert_eq!(self.scratch.shell("cd t && echo _*").stdout(), "_SUCCESS\n", "{context}");
        }
        assert!(self.ids() == self.finished_ids() && self.has("_SUCCESS"), "{context}");
    }

    /// Runs an append to `t` with `arguments`.
    fn append(&self, arguments: &str) -> Run {
        self.scratch.shell(&format!("$orcsieve write {arguments} --output t --mode append"))
    }

    /// Leaves in `killed` the table after an append whose commit is done, but which has not said so.
    fn kill_after_the_commit(&self) {
        self.kill_once_there_is("_temporary/orcsieve/journal");
        assert!(!self.write("missing.csv", None).0.status.success());
        self.scratch.shell("mv t killed").stdout();
    }

    fn restore_killed(&self) {
        self.scratch.shell("rm -rf t && cp -a killed t").stdout();
    }
}

#[test]
fn after_a_kill_the_same_job_completes_exactly_once() {
    let (trial, mut kills) = (Trial::new("append"), 0);
    trial.at_every_step("kill", |run, context| {
        assert_eq!(run.0.status.code(), None, "{context}");
        // The retry can be killed too, here at a step that varies.
        kills += 1;
        let retry = trial.write("new.csv", Some(("kill", kills * 7 % 31 + 1)));
        trial.assert_retry_completes(&retry, context);
    });
}

#[test]
fn a_killed_job_that_made_a_new_table_can_be_run_again() {
    let trial = Trial::new("error");
    for step in 1.. {
        trial.scratch.shell("rm -rf t").stdout();
        if trial.write("new.csv", Some(("kill", step))).0.status.success() {
            break;
        }
        trial.write("new.csv", None).stdout();
        assert_eq!(trial.ids(), NEW, "step {step}");
    }
    trial.write("new.csv", None).fails(1, "not empty");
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
            trial.assert_retry_completes(&run, context);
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
fn other_rows_at_the_path_that_a_stopped_job_read_are_refused() {
    let (trial, input) = (Trial::new("append"), "t/_incoming/rows.csv");
    for step in 1.. {
        trial.scratch.shell("rm -rf t && cp -r old t").stdout();
        trial.scratch.write(input, trial.scratch.read("new.csv"));
        assert!(!trial.write(input, Some(("kill", step))).0.status.success());
        if trial.has("_temporary/orcsieve/journal") {
            break;
        }
    }
    trial.scratch.write(input, trial.scratch.read("new.csv") + "e,21\n");
    for _ in 0..2 {
        let run = trial.write(input, None);
        assert!(!run.0.status.success() && run.stderr().contains("Those rows (3) are in the table"));
        assert_eq!(trial.ids(), trial.finished_ids());
    }
    trial.scratch.write(input, trial.scratch.read("other.csv"));
    trial.scratch.shell("rm t/_orcsieve-receipt-*").stdout();
    trial.write(input, None).stdout();
    assert_eq!(trial.ids(), [trial.finished_ids(), vec![21]].concat());
}

#[test]
fn a_retry_is_known_by_its_files_or_by_its_rows() {
    let trial = Trial::new("append");
    trial.kill_after_the_commit();
    trial.scratch.write("made-again.csv", "id,key\n13,d\n12,c\n11,b\n");
    let retries = [
        "new.csv --tasks 2 --compression zlib",
        "new.csv --tasks 1 --where 'id > 0'",
        "made-again.csv --tasks 1",
    ];
    for retry in retries {
        trial.restore_killed();
        trial.append("other.csv --tasks 1").stdout();
        assert!(trial.append(&format!("{retry} --dry-run")).stderr().contains("would write nothing more"));
        assert!(trial.append(retry).stderr().contains("wrote nothing more"), "{retry}");
        assert_eq!(trial.ids(), [1, 2, 3, 11, 12, 13, 21], "{retry}");
    }
    // Now that the job has succeeded, the same rows are a second append.
    trial.append("new.csv --tasks 1").stdout();
    assert_eq!(trial.ids(), [1, 2, 3, 11, 11, 12, 12, 13, 13, 21]);

    trial.restore_killed();
    trial.scratch.write("alike.csv", "key,id\nb,12\nc,11\nd,13\n");
    trial.append("alike.csv --tasks 1").stdout();
    assert_eq!(trial.ids().len(), 9);
}

#[test]
fn a_job_that_may_be_a_retry_in_part_is_refused() {
    let trial = Trial::new("append");
    trial.kill_after_the_commit();
    trial.restore_killed();
    for arguments in ["new.csv other.csv --tasks 1", "new.csv --tasks 1 --where 'id > 11'"] {
        trial.append(arguments).fails(1, "an interrupted job committed rows of this job's input files");
    }
    assert_eq!(trial.ids(), trial.finished_ids());
    trial.scratch.shell("rm -r t/key=d").stdout();
    trial.append("new.csv --tasks 1").fails(1, "in files that have since gone");
    trial.scratch.shell("rm t/_orcsieve-receipt-*").stdout();
    trial.append("new.csv --tasks 1").stdout();
    assert_eq!(trial.ids(), [1, 2, 3, 11, 11, 12, 12, 13]);
}

#[test]
fn a_run_id_is_taken_once_even_after_a_success() {
    let trial = Trial::new("append");
    trial.scratch.shell("cp -r old t").stdout();
    trial.append("new.csv --tasks 1 --run-id monday").stdout();
    trial.scratch.shell("$orcsieve write t --output t --tasks 1 --mode overwrite-partitions").stdout();
    for _ in 0..2 {
        assert!(trial.append("new.csv --tasks 1 --run-id monday").stderr().contains("wrote nothing more"));
    }
    trial.append("other.csv --tasks 1 --run-id monday").fails(1, "a new job needs a new id");
    assert_eq!(trial.ids(), trial.finished_ids());
    trial.append("new.csv --tasks 1 --run-id tuesday").stdout();
    assert_eq!(trial.ids().len(), 9);
}

/// Each of the tables in `golden` is what 0.1.0 left of `Trial`'s job when it had moved in one new file.
#[test]
fn a_commit_that_the_first_release_left_is_finished_and_its_retry_known() {
    for mode in ["append", "overwrite-partitions"] {
        let trial = Trial::new(mode);
        let golden = format!("{}/tests/cli/golden/{mode}", env!("CARGO_MANIFEST_DIR"));
        let copy = format!("rm -rf t && cp -r '{golden}' t");
        trial.scratch.shell(&copy).stdout();
        assert!(trial.write("other.csv", None).stderr().contains("first finished the commit"));
        assert_eq!(trial.ids(), [trial.finished_ids(), vec![21]].concat());

        trial.scratch.shell(&copy).stdout();
        trial.write("new.csv", None).stdout();
        assert_eq!(trial.ids(), trial.finished_ids());
        assert_eq!(trial.scratch.shell("cd t && echo _*").stdout(), "_SUCCESS\n");
    }
}

#[test]
fn a_file_that_takes_a_replaced_ones_name_after_a_kill_is_kept() {
    let trial = Trial::new("overwrite-partitions");
    trial.scratch.shell("$orcsieve write other.csv --output other --partition-by key --tasks 1").stdout();
    let put = |key| format!("cp other/key=e/*.orc t/key={key}/$(ls old/key={key})");
    // The file of `b` has been set aside by then, and that of `c` has not.
    let cases = [
        (put("b"), "first finished", vec![1, 11, 12, 13, 21]),
        (put("c"), "first undid", vec![1, 2, 21]),
        (format!("{} && {}", put("b"), put("c")), "first undid", vec![1, 2, 21, 21]),
    ];
    trial.kill_once_there_is("_temporary/orcsieve/old/0");
    trial.scratch.shell("mv t killed").stdout();
    for (arrival, says, ids) in cases {
        trial.restore_killed();
        trial.scratch.shell(&arrival).stdout();
        let recovery = trial.write("missing.csv", None).stderr();
        assert!(recovery.contains(says), "{recovery}");
        assert_eq!(trial.ids(), ids, "{arrival}");
    }
}

#[test]
fn a_spill_that_finds_no_room_leaves_the_old_table() {
    let trial = Trial::new("append");
    let rows: String = (0..100_000).map(|id| format!("b,{id}\n")).collect();
    trial.scratch.write("large.csv", format!("key,id\n{rows}"));
    let write = "$orcsieve write large.csv --output t --partition-by key --tasks 1 --mode append --memory 1M";
    let run = trial.scratch.shell(&format!("cp -r old t && trap '' XFSZ && ulimit -f 100 && {write}"));
    run.fails(1, "spilling rows to disk");
    assert!(trial.ids() == OLD && trial.has("_SUCCESS") && !trial.has("_temporary"));
}
