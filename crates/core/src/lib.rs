//! A predicate-first ORC reader, and a sampler and weighted range partitioner.
//!
//! | To | Start at |
//! | --- | --- |
//! | Read one file | [`OrcFile`], with [`ScanOptions`] and a [`Predicate`] |
//! | Read a folder of files, with Hive partitions | [`Table`] |
//! | Find a few keys in a large table | [`index`] |
//! | Plan files in one process and read them in another | [`FileTask`], [`Scan::new`] |
//! | Filter with your own code | [`Predicate::opaque`], or [`Scan::step`] on your own thread |
//! | Read from your own storage | [`storage::Source`], [`storage::FileSystem`] |
//! | Balance an engine's shuffle | [`partition`] |
//! | Write one file, or a balanced table | [`OrcWriter`], [`write`](mod@write) |
//!
//! The crate `orcsieve-sql` makes a predicate of SQL text, and `orcsieve-cloud` reads object stores.
//!
//! # Compatibility
//!
//! What these pages show is promised. Items that they hide serve orcsieve's own crates, and may change
//! in any release. So may text for people: error messages, [`Scan::explain`], `Debug` output and a
//! predicate's `Display`.
//!
//! Rows are [`arrow`] batches. Use this re-export, or depend on the same major version.

#[doc(hidden)]
pub mod c_data;
mod error;
pub mod index;
mod names;
mod orc;
pub mod partition;
mod predicate;
mod scan;
mod schema;
mod settings;
mod sizes;
pub mod storage;
mod table;
#[doc(hidden)]
pub mod time_format;
pub mod write;

pub use arrow;
pub use error::{Error, ErrorKind, Place, Result};
pub use names::{find_column, find_columns};
#[doc(hidden)]
pub use orc::rewrite::{Rewrite, StoredTimes};
#[doc(hidden)]
pub use orc::time::Calendar;
pub use orc::{
    column_values::ColumnValues,
    describe::{ColumnDescription, FileDescription, StripeDescription},
    file::OrcFile,
    writer::{Compression, OrcWriter, WriterOptions},
};
pub use partition::of_table::SummaryOptions;
pub use predicate::{AddressRanges, ColumnPath, Comparison, ListFile, Matcher, Predicate, Subscript, Value};
pub use scan::{FileTask, Position, Scan, ScanMetrics, ScanMonitor, ScanOptions, Step};
#[doc(hidden)]
pub use schema::SqlType;
pub use schema::{SchemaMatch, TimestampUnit, parse_schema};
pub use table::{
    FileSize, PartitionDescription, Table, TableColumnDescription, TableDescription, TableFile, TableOptions,
    TableWarning,
};
#[doc(hidden)]
pub use table::{ListedFile, Listing, hive::PartitionName};
