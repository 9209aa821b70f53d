//! Spark sees the same schema and rows before and after `orcsieve write` has rewritten a table.

use std::process::Command;

use crate::support::{Run, Scratch, oracle_python, tests_path};

#[test]
fn every_type_of_sparks_survives_in_utc_and_in_a_zone_with_daylight_saving() {
    let Some(python) = oracle_python() else { return };
    let scratch = Scratch::with(&[]);
    let mut script = Command::new(python);
    script.arg(tests_path("oracle/compaction.py")).arg(env!("CARGO_BIN_EXE_orcsieve")).arg(scratch.path(""));
    Run::of(script.current_dir(scratch.path(""))).stdout();
}
