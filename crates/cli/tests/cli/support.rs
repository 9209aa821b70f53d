//! Running the command in a scratch folder.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

/// A path below the repository's `tests` folder.
pub fn tests_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(relative)
}

/// The Python that has Spark and DuckDB. Without it a test is skipped, but not under CI.
pub fn oracle_python() -> Option<PathBuf> {
    let cache = env::var_os("ORCSIEVE_CACHE").map(PathBuf::from);
    let python =
        cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache/orcsieve")).join("venv/bin/python");
    if python.exists() {
        return Some(python);
    }
    let message = format!("{} is missing; run tests/tools/install-oracles.sh", python.display());
    assert!(env::var_os("CI").is_none(), "{message}");
    // The test harness would swallow `eprintln!`.
    io::stderr().write_all(format!("skipped: {message}\n").as_bytes()).unwrap();
    None
}

/// A temporary folder, in which the command runs.
pub struct Scratch(TempDir);

impl Scratch {
    /// Holds `flows.orc`, the sample.
    pub fn with_flows() -> Self {
        let scratch = Self::with(&[]);
        fs::copy(tests_path("data/flows-sample.orc"), scratch.path("flows.orc")).unwrap();
        scratch
    }

    /// Holds, at each path, the file of `tests/data/cli` that has that name.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        for (path, fixture) in files {
            scratch.write(path, fs::read(tests_path(&format!("data/cli/{fixture}.orc"))).unwrap());
        }
        scratch
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// A count in a `--stats` file.
    pub fn figure(&self, relative: &str, name: &str) -> u64 {
        serde_json::from_str::<Value>(&self.read(relative)).unwrap()[name].as_u64().unwrap()
    }

    /// The command, with an empty environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_orcsieve"));
        command.args(arguments).current_dir(self.0.path()).env_clear();
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a shell script in which `$orcsieve` is the command.
    pub fn shell(&self, script: &str) -> Run {
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", script]).current_dir(self.0.path());
        Run::of(shell.env("orcsieve", env!("CARGO_BIN_EXE_orcsieve")))
    }

    /// The rows of a scan that succeeds, as CSV.
    #[track_caller]
    pub fn csv(&self, arguments: &[&str]) -> String {
        self.run(&[&["scan", "--format", "csv"], arguments].concat()).stdout()
    }
}

/// A command that has ended.
pub struct Run(pub Output);

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self(command.output().unwrap())
    }

    /// Checks that it succeeded.
    #[track_caller]
    pub fn stdout(&self) -> String {
        assert!(self.0.status.success(), "{}: {}", self.0.status, self.stderr());
        String::from_utf8(self.0.stdout.clone()).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout()).unwrap()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// Checks the exit code, and that stderr is one line that holds `cause`.
    #[track_caller]
    pub fn fails(&self, code: i32, cause: &str) {
        let message = self.stderr();
        assert_eq!(self.0.status.code(), Some(code), "{message}");
        assert!(message.starts_with("error: ") && message.contains(cause), "{message}");
        assert_eq!(message.lines().count(), 1, "{message}");
    }
}
