//! The orcsieve command, run as a user runs it.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod answers;
mod credentials;
mod delete;
mod demo;
mod index;
mod index_s3;
mod inspect;
mod loading;
mod plan;
mod pruning;
mod recipes;
mod round_trip;
mod s3;
mod scan;
mod support;
mod table;
mod terminal;
mod write;
mod write_faults;
mod write_inputs;
mod write_keys;
mod write_random;
mod write_spark;
