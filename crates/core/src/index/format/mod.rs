//! A segment as it is stored. docs/reference/index-format.md is the specification.

mod body;
mod body_writer;
mod frame;
mod key;
mod messages;
mod outline;
mod section;
mod segment;
mod stamp;

pub(super) use body::{Block, Body, Child};
pub(super) use body_writer::BodyWriter;
pub(super) use key::{Key, MAX_KEY_BYTES};
pub(crate) use outline::Outline;
pub(super) use section::{Section, number_key, wide_key};
pub(crate) use segment::CoveredFile;
pub(super) use segment::{MAX_FILES, MAX_ROW_GROUPS, Segment, write_footer};
pub(super) use stamp::Stamp;

/// A row group's number in its segment, counted through the files in their order.
pub(super) type Place = u32;
