//! A sampler and a weighted range partitioner over Arrow batches.
//!
//! Each task feeds its rows to a [`Sampler`]. The [`Summary`]s merge in any order, a [`Plan`] cuts
//! the sorted keys into ranges of nearly equal weight that make the fewest files, and a [`Router`]
//! gives each row its task. Tasks are numbered from 0.
//!
//! ```
//! use std::sync::Arc;
//!
//! use orcsieve::arrow::array::{ArrayRef, RecordBatch, StringArray};
//! use orcsieve::partition::{KeySpec, Plan, PlanOptions, Router, Sampler};
//!
//! let names: ArrayRef = Arc::new(StringArray::from(vec!["b", "c", "a", "c"]));
//! let batch = RecordBatch::try_from_iter([("name", names)])?;
//!
//! let mut sampler = Sampler::new(KeySpec::parse(&batch.schema(), &["name"], &[])?);
//! sampler.update(&batch)?;
//! let plan = Plan::build(&sampler.finish(), &PlanOptions::tasks(2))?;
//!
//! assert_eq!(Router::new(&plan).route(&batch)?, [0, 1, 0, 1]);
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod column;
mod cuts;
mod describe;
mod groups;
mod hash;
mod histogram;
mod key;
pub(crate) mod of_table;
mod plan;
mod router;
mod rows;
mod sampler;
mod size;
mod spec;
mod summary;
mod wire;

pub use hash::row_hashes;
#[doc(hidden)]
pub use key::Cell;
pub use plan::{MAX_TASKS, Plan, PlanOptions};
pub use router::Router;
pub(crate) use rows::SortKeys;
pub use sampler::Sampler;
pub use spec::{KeyColumn, KeySpec};
pub use summary::{Baseline, Summary, Weight};
