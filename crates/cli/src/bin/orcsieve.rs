//! The orcsieve command.

use std::{env, process::ExitCode};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(orcsieve_cli::run(&env::args_os().collect::<Vec<_>>()))
}
