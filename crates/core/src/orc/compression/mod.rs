//! From a stream's stored compression chunks to its plain bytes.

mod codec;
mod input;
mod pool;
mod rounds;
mod stream;

pub(crate) use codec::{Codec, check_metadata_size};
pub(crate) use input::StoredStream;
pub(crate) use pool::Pool;
pub(crate) use rounds::Rounds;
pub(crate) use stream::{Demand, PADDING, Stream, StreamPosition};

/// The bytes before each compression chunk.
pub(crate) const HEADER_BYTES: usize = 3;

/// The stored length of a chunk's body, and whether it was left uncompressed.
fn parse_header(header: [u8; HEADER_BYTES]) -> (usize, bool) {
    let word = u32::from_le_bytes([header[0], header[1], header[2], 0]);
    ((word >> 1) as usize, word & 1 == 1)
}
