//! `orcsieve._native`, the private half of the Python package. `orcsieve/_native.pyi` declares what it has.

// There are no tests here, and a test program would have to link libpython.
#![cfg(not(test))]

mod batches;
mod capsules;
mod cursor;
mod error;
mod index;
mod inspect;
mod partition;
mod predicate;
mod process;
mod rows;
mod stream;
mod table;
mod waiting;
mod write;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        cursor::{Cursor, Monitor},
        index::{drop_index, index_status, update_index},
        inspect::inspect,
        partition::{Plan, Summary},
        predicate::Predicate,
        rows::{Batch, Rows, TaskNumbers},
        table::Table,
        write::Write,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, and returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| orcsieve_cli::run(&words))
    }
}
