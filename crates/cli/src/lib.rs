//! The orcsieve command, as a library for the executable and the Python package's script.

mod completions;
mod demo;
mod index;
mod input;
mod inspect;
mod names;
mod output;
mod plan;
mod progress;
mod rows;
mod scan;
mod signals;
mod sizes;
mod text;
mod write;

use std::{
    ffi::OsString,
    io::{self, Write},
    panic,
};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind as Usage};
use orcsieve::{Error, ErrorKind, Result};

/// Filters ORC tables while reading as little of them as it can, and writes them in balanced parts.
#[derive(Parser)]
#[command(name = "orcsieve", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the rows of a table that match a filter
    Scan(scan::Arguments),
    /// Build or update an index, with which a scan opens only the files that hold its keys
    Index(index::Arguments),
    /// Cut a table's keys into balanced tasks that make few files
    Plan(plan::Arguments),
    /// Show a table's partitions, files and columns, or one file's layout
    Inspect(inspect::Arguments),
    /// Write rows as a partitioned table of few, balanced ORC files
    Write(write::Arguments),
    /// Delete the rows of a local table that match a filter
    Delete(write::delete::Arguments),
    /// Make small tables, and show what reading, indexing and writing them this way saves
    Demo(demo::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Arguments),
}

fn dispatch(words: &[OsString]) -> Result<()> {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() || help.kind() == Usage::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(error) => return Err(Error::invalid(without_usage(&error))),
    };
    match arguments.command {
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Index(arguments) => index::run(&arguments),
        Command::Plan(arguments) => plan::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Write(arguments) => write::run(&arguments),
        Command::Delete(arguments) => write::delete::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
    }
}

/// The parser's complaint and its tip, without the paragraphs on usage.
fn without_usage(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    let wanted =
        paragraphs.filter(|text| !text.starts_with("Usage:") && !text.starts_with("For more information"));
    wanted.collect::<Vec<_>>().join("; ")
}

/// Runs the command line `words`, whose first is the program's name, and returns the exit code.
///
/// It takes over the process: it sets the panic hook, and exits after printing help.
pub fn run(words: &[OsString]) -> u8 {
    // A panic on any thread comes back as an error, which is reported once.
    panic::set_hook(Box::new(|_| {}));
    let result =
        panic::catch_unwind(|| dispatch(words)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
    let Err(error) = result else { return 0 };
    if output::reader_left(&error) {
        return 0;
    }
    let line = error.to_string().lines().map(str::trim).collect::<Vec<_>>().join(" ");
    note(&format!("error: {}", text::printable(&line)));
    if error.kind() == ErrorKind::InvalidArgument { 2 } else { 1 }
}

/// Writes a line to stderr. A closed stderr is no reason to fail.
fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
