//! Writing rows as a Hive table of few, balanced, sorted ORC files, on one machine.
//!
//! A [`Job`] samples the keys of an [`Input`], plans ranges of equal weight, routes each row to its
//! file, sorts and writes the files under `_temporary`, and commits them to a [`Target`] through a
//! journal. Memory and open files are bounded whatever the input's size.
//!
//! Before that it lists the target as a reader would, refuses a table that it could damage, and fits the
//! input to the table's columns. See [`Mode`] for what it replaces.
//!
//! ```
//! use std::sync::Arc;
//!
//! use orcsieve::arrow::array::{ArrayRef, Int32Array, RecordBatch};
//! use orcsieve::write::{Job, Target};
//!
//! let day: ArrayRef = Arc::new(Int32Array::from_iter_values((0..900).map(|n| n % 3)));
//! let id: ArrayRef = Arc::new(Int32Array::from_iter_values(0..900));
//! let rows = vec![RecordBatch::try_from_iter([("day", day), ("id", id)])?];
//!
//! let folder = tempfile::tempdir()?;
//! let job = Job::tasks(3).with_partition_columns(["day"]).with_sort_columns(["id desc"]);
//! let report = job.run(&rows, Target::open(folder.path())?)?;
//! assert!(report.files[2].path.starts_with("day=2/part-00002-"));
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod arrange;
mod attributes;
mod budget;
mod buffered;
mod columns;
mod commit;
#[doc(hidden)]
pub mod fit;
mod guards;
mod in_place;
mod indexes;
mod input;
mod job;
mod journal;
mod keys;
mod old_table;
#[doc(hidden)]
pub mod parcels;
mod partitions;
mod permissions;
mod places;
mod plan;
mod prepare;
mod replace;
mod report;
mod retry;
mod run;
mod shuffle;
mod sizes;
mod sort;
mod spill;
mod style;
mod table_columns;
mod target;
mod times;

#[doc(hidden)]
pub use buffered::Buffered;
#[doc(hidden)]
pub use commit::Recovery;
pub use input::{Batches, Input, TableInput};
pub use job::Job;
pub use report::{Monitor, Report, WrittenFile};
pub use target::{Mode, Target};
#[doc(hidden)]
pub use times::local_times;
