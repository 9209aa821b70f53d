//! The reader and SQL filters against files from real writers. docs/testing.md is the guide.
#![cfg(test)]

mod corpus;
mod decoding;
mod differential;
mod oracle;
mod other_writers;
mod pruning;
mod rewriting;
mod sample;
mod second_reader;
mod sweep;
mod writing;
