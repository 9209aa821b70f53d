//! The ORC format: its layout, codecs and encodings, and the readers and writers of its columns.

pub(crate) mod blooms;
pub(crate) mod column_values;
pub(crate) mod compression;
pub(crate) mod describe;
pub(crate) mod encoding;
pub(crate) mod file;
pub(crate) mod format;
pub(crate) mod reader;
pub(crate) mod rewrite;
pub(crate) mod time;
pub(crate) mod trust;
pub(crate) mod writer;
