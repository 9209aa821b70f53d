//! The layout of an ORC file: its tail, stripes and indexes.

pub(crate) mod bloom;
pub(crate) mod proto;
mod provenance;
mod streams;
mod stripe;
mod tail;
mod types;

pub(crate) use provenance::{ORCSIEVE_SOFTWARE, ORCSIEVE_WRITER_ID, Program, Provenance};
pub(crate) use streams::{ColumnStreams, OpenStream, Wanted};
pub(crate) use stripe::Stripe;
pub(crate) use tail::Tail;
pub(crate) use types::{ATTRIBUTE_PREFIX, FileColumn, MAX_TYPE_DEPTH, check_type_count};

use crate::{Error, Result};

/// Parses a message; `what` names it in the error.
fn parse<M: prost::Message + Default>(plain: Result<bytes::Bytes>, what: &str) -> Result<M> {
    let message = plain.and_then(|plain| M::decode(plain).map_err(Error::corrupt));
    message.map_err(|error| error.at(format!("cannot read the {what}")))
}
