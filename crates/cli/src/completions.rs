//! `orcsieve completions`.

use clap::{Args, Command};
use clap_complete::Shell;
use orcsieve::Result;

use crate::output::Output;

#[derive(Args)]
pub struct Arguments {
    /// The shell to print a script for
    shell: Shell,
}

pub fn run(arguments: &Arguments, mut command: Command) -> Result<()> {
    // The generator would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "orcsieve", &mut script);
    Output::stdout()?.finish_with(&String::from_utf8_lossy(&script))
}
