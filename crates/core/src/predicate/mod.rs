//! Filters: how they are stated, bound to a schema, run on values and judged against statistics.

mod bind;
mod bytewise;
mod cidr;
mod cidr_spans;
mod display;
mod domain;
mod elements;
mod evaluate;
mod function;
mod kernels;
mod list_file;
mod matcher;
mod merge;
mod pattern;
mod pattern_set;
mod sets;
mod spans;
mod statistics;
mod tree;
mod truth;
mod tuples;

pub(crate) use bind::{Binder, Conjunct, Expr, Leaf, Test};
pub use cidr::AddressRanges;
pub(crate) use domain::{Domain, float_of};
pub use elements::Subscript;
pub(crate) use evaluate::{DictionaryResults, true_rows};
pub use list_file::ListFile;
pub use matcher::Matcher;
pub(crate) use matcher::may_match;
pub(crate) use spans::{Span, Spans, Values};
pub(crate) use statistics::{Bounds, Level, Recorded, Summary, bloom_hashes};
pub use tree::{ColumnPath, Comparison, Predicate, Value};
pub(crate) use truth::Truth;
