//! A balanced write inside an engine that does the shuffle and the commit itself.
//!
//! Each map task has a [`Packer`], which routes its batches and cuts them into *parcels*: some rows of one task and
//! one folder, as bytes. The engine carries each parcel to its task, whose [`Unpacker`] gathers them by folder,
//! sorts them and encodes the files.
//!
//! Strings travel as binaries, since an engine's need not be UTF-8.
//!
//! Not promised: it is public only for orcsieve's Java binding.

mod keys;
mod map_order;
mod old_times;
mod packer;
mod unpacker;

pub use keys::as_keys;
pub use old_times::{Rebase, TimeKind};
pub use packer::{Packer, Parcel, Roles};
pub use unpacker::{Layout, Unpacker};

pub use crate::partition::Cell;

use arrow::{datatypes::Schema, ipc::writer::StreamWriter};

use super::spill::ipc_options;
use crate::Result;

/// A parcel is the length of its folder's key, that key, and one batch of an Arrow stream. Both sides know the
/// stream's schema, which would often be larger than the rows.
type KeyLength = u32;

/// A writer of parcels' batches. It starts out holding the stream's schema.
fn batch_writer(schema: &Schema) -> Result<StreamWriter<Vec<u8>>> {
    Ok(StreamWriter::try_new_with_options(Vec::new(), schema, ipc_options()?)?)
}
