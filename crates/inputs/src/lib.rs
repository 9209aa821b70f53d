//! CSV, JSON and Parquet files as Arrow batches, and as the input of a write job. Text may be compressed
//! with gzip or zstd.
//!
//! ```
//! use orcsieve::write::{Job, Target};
//! use orcsieve_inputs::{FileInput, Files, Format, InputOptions};
//! # let scratch = tempfile::tempdir()?;
//! # let (path, folder) = (scratch.path().join("flows.csv"), scratch.path().join("flows"));
//! # std::fs::write(&path, "ip,port\n10.0.0.1,443\n")?;
//! # let path = path.display().to_string();
//!
//! let files = Files::list([path], &InputOptions::default())?;
//! let format = Format::detect(&files)?;
//! let input = FileInput::open(files, format, &InputOptions::default())?;
//! let report = Job::default().run(&input, Target::open(folder)?)?;
//! assert_eq!(report.rows(), 1);
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod convert;
mod csv;
mod files;
mod format;
mod input;
mod json;
mod list;
mod options;
mod packed;
mod parquet;
mod pipes;
mod schema;
mod text;

#[doc(hidden)]
pub use csv::{formulas::needs_guard, records::Records};
pub use files::Files;
pub use format::Format;
pub use input::FileInput;
pub use list::read_column;
pub use options::InputOptions;
#[doc(hidden)]
pub use pipes::with_pipes;
#[doc(hidden)]
pub use text::{holds_text, malformed};
