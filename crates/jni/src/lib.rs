//! The native half of the Java binding: the methods of `io.orcsieve.Native`.
//!
//! Nothing here is for other callers. The Java classes keep each address alive for the length of a
//! call, and both sides of every message are built from one checkout.

#![expect(non_snake_case, reason = "native methods have their Java names")]

mod batch;
mod file;
mod filter;
mod guard;
mod handle;
mod heap_columns;
mod host;
mod index;
mod lists;
mod local;
mod parcels;
mod partition;
mod relay;
mod rows;
mod scan;
#[cfg(feature = "sql")]
mod sql;
mod storage;
mod table;
mod task;
mod types;
mod upload;
mod wire;
mod writer;
