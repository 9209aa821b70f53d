//! Checksums and compression: every part of a segment is a frame, and a trailer ends it.

use std::{cell::RefCell, io};

use bytes::Bytes;
use prost::Message;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zstd::bulk::{Compressor, Decompressor};

use crate::{Error, Result};

const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"ORCSVIDX";
const CHECKSUM_BYTES: usize = 8;
pub(super) const TRAILER_BYTES: u64 = 24;

/// Gaps and places have no repeats for a higher level to find.
const ZSTD_LEVEL: i32 = 1;

thread_local! {
    // Making a context takes longer than a block's work.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) fn compress(plain: &[u8]) -> io::Result<Bytes> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(ZSTD_LEVEL)?;
        Ok(compressor.compress(plain)?.into())
    })
}

/// The `size_bytes` bytes that `stored` holds.
pub(super) fn decompress(stored: &[u8], size_bytes: usize) -> Result<Vec<u8>> {
    let plain = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(stored, size_bytes));
    let plain = plain.ok().filter(|plain| plain.len() == size_bytes);
    plain.ok_or_else(|| Error::corrupt("a part does not decompress to its length"))
}

/// `content` and its checksum. The offset is the seed, so a frame in the wrong place fails too.
pub(super) fn seal(mut content: Vec<u8>, offset: u64) -> Vec<u8> {
    content.extend(xxh3_64_with_seed(&content, offset).to_le_bytes());
    content
}

/// The content of the frame that was read from `offset`.
pub(super) fn unseal(frame: &Bytes, offset: u64) -> Result<Bytes> {
    match frame.split_last_chunk::<CHECKSUM_BYTES>() {
        Some((content, sum)) if xxh3_64_with_seed(content, offset).to_le_bytes() == *sum => {
            Ok(frame.slice_ref(content))
        }
        _ => Err(Error::corrupt(format!("the checksum of the part at byte {offset} is wrong"))),
    }
}

pub(super) fn parse<M: Message + Default>(frame: &Bytes, offset: u64) -> Result<M> {
    M::decode(unseal(frame, offset)?).map_err(Error::corrupt)
}

/// The last bytes of a segment whose footer's frame has that length.
pub(super) fn trailer(footer_bytes: u32) -> Vec<u8> {
    let fields = [VERSION.to_le_bytes(), footer_bytes.to_le_bytes()].concat();
    [&fields[..], &xxh3_64(&fields).to_le_bytes(), MAGIC].concat()
}

/// The length of the footer's frame, from the last bytes of a segment.
pub(super) fn parse_trailer(end: &[u8]) -> Result<u64> {
    let unfinished = || Error::corrupt("it is half written, or is no segment");
    let rest = end.strip_suffix(MAGIC).ok_or_else(unfinished)?;
    let (rest, sum) = rest.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(unfinished)?;
    let fields = rest.last_chunk::<8>().ok_or_else(unfinished)?;
    if xxh3_64(fields).to_le_bytes() != *sum {
        return Err(Error::corrupt("the checksum of its trailer is wrong"));
    }
    let (numbers, _) = fields.as_chunks();
    match u32::from_le_bytes(numbers[0]) {
        VERSION => Ok(u32::from_le_bytes(numbers[1]).into()),
        version => Err(Error::unsupported(format!(
            "it has format version {version}, and this release reads version {VERSION}"
        ))),
    }
}
