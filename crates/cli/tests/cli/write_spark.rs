//! Spark sees the same schema and rows before and after `orcsieve write` has rewritten a table.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::Command,
};

use crate::support::{Run, Scratch, tests_path};

#[test]
fn every_type_of_sparks_survives_in_utc_and_in_a_zone_with_daylight_saving() {
    let cache = env::var_os("ORCSIEVE_CACHE").map(PathBuf::from);
    let python =
        cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache/orcsieve")).join("venv/bin/python");
    if !python.exists() {
        let message = format!("{} is missing; run tests/tools/install-oracles.sh", python.display());
        assert!(env::var_os("CI").is_none(), "{message}");
        // The test harness would swallow `eprintln!`.
        writeln!(io::stderr(), "skipped: {message}").unwrap();
        return;
    }
    let scratch = Scratch::with(&[]);
    let mut script = Command::new(python);
    script.arg(tests_path("oracle/compaction.py")).arg(env!("CARGO_BIN_EXE_orcsieve")).arg(scratch.path(""));
    Run::of(script.current_dir(scratch.path(""))).stdout();
}
