//! The orcsieve command, run as a user runs it.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod credentials;
mod demo;
mod index;
mod index_s3;
mod inspect;
mod plan;
mod pruning;
mod round_trip;
mod s3;
mod scan;
mod support;
mod table;
mod write;
mod write_faults;
mod write_inputs;
mod write_keys;
mod write_random;
mod write_spark;
