//! The commands of docs/recipes.md and the README's query run, and print what the pages show.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use crate::support::{Scratch, oracle_python, tests_path};

/// DuckDB's command, as far as the page uses it, on its Python package.
const DUCKDB: &str = r#"
import sys, duckdb
assert sys.argv[1:3] == ["-csv", "-c"]
result = duckdb.execute(sys.argv[3])
for row in [[column[0] for column in result.description], *result.fetchall()]:
    print(*row, sep=",")
"#;

#[test]
fn every_recipe_runs() {
    let Some(python) = oracle_python() else { return };
    let scratch = Scratch::with(&[]);
    scratch.write("bin/duckdb", format!("#!{}{DUCKDB}", python.display()));
    fs::set_permissions(scratch.path("bin/duckdb"), Permissions::from_mode(0o755)).unwrap();
    symlink(env!("CARGO_BIN_EXE_orcsieve"), scratch.path("bin/orcsieve")).unwrap();
    symlink(tests_path(""), scratch.path("tests")).unwrap();

    let page = fs::read_to_string(tests_path("../docs/recipes.md")).unwrap();
    let (mut printed, mut outputs_checked) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                printed = scratch.shell(&format!("set -e; PATH=$PWD/bin:$PATH\n{script}")).stdout()
            }
            ("text", shown) => {
                assert_eq!(printed, shown);
                outputs_checked += 1;
            }
            _ => {}
        }
    }
    assert!(outputs_checked >= 5);
}

#[test]
fn the_readmes_query_prints_its_rows() {
    let readme = fs::read_to_string(tests_path("../README.md")).unwrap();
    let session = readme.split("```").find_map(|block| block.strip_prefix("console\n$ ")).unwrap();
    let (command, shown) = session.split_once('\n').unwrap();
    let scratch = Scratch::with(&[]);
    symlink(tests_path(""), scratch.path("tests")).unwrap();
    assert_eq!(scratch.shell(&format!("${command}")).stdout(), shown);
}
