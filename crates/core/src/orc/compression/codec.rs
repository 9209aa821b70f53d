//! The codecs, on a whole chunk or on its leading part.

use std::{fmt::Display, io::Cursor};

use bytes::Bytes;
use zlib_rs::{Inflate, InflateFlush, Status};
use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

use super::{HEADER_BYTES, Pool, parse_header};
use crate::{Error, Result, orc::format::proto::CompressionKind, sizes::to_usize};

/// The most that a footer, an index or a bloom filter stream may hold, stored or decompressed.
const MAX_METADATA_BYTES: u64 = 256 << 20;

pub(crate) fn check_metadata_size(bytes: u64) -> Result<()> {
    if bytes > MAX_METADATA_BYTES {
        return Err(Error::limit(format!("it is larger than the limit of {} MiB", MAX_METADATA_BYTES >> 20)));
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Codec {
    pub kind: CompressionKind,
    /// The most that one chunk holds once decompressed.
    pub block_bytes: usize,
}

impl Codec {
    pub fn has_chunks(self) -> bool {
        self.kind != CompressionKind::None
    }

    /// Whether the leading part of a chunk can be decompressed without the rest.
    pub(super) fn can_stop_early(self) -> bool {
        // Zstandard can stop only between its own blocks, of up to 128 KiB.
        self.kind == CompressionKind::Zlib
            || self.kind == CompressionKind::Zstd && self.block_bytes > 128 << 10
    }

    /// Decompresses a whole metadata stream.
    pub fn decompress_all(self, stored: &Bytes, pool: &Pool) -> Result<Bytes> {
        if !self.has_chunks() {
            return Ok(stored.clone());
        }
        let (mut block, mut workspace) = (pool.take_buffer(self.block_bytes)?, pool.take_workspace());
        let (mut rest, mut plain) = (&stored[..], Vec::new());
        while !rest.is_empty() {
            let header = rest.first_chunk().copied().map(parse_header);
            let chunk = header
                .and_then(|(size, original)| Some((rest[HEADER_BYTES..].split_at_checked(size)?, original)));
            let ((body, after), original) =
                chunk.ok_or_else(|| Error::corrupt("a compression chunk is cut short"))?;
            let piece = if original {
                body
            } else {
                let size = workspace.decoders.whole(self.kind, body, &mut block.bytes[..self.block_bytes])?;
                &block.bytes[..size]
            };
            check_metadata_size((plain.len() + piece.len()) as u64)?;
            plain.extend_from_slice(piece);
            rest = after;
        }
        pool.return_buffer(block);
        pool.return_workspace(workspace);
        Ok(plain.into())
    }
}

/// The codecs' reusable state, each made on first use.
#[derive(Default)]
pub(super) struct Decoders {
    /// libdeflate is the faster on whole chunks, but only zlib-rs can stop early.
    whole_zlib: Option<libdeflater::Decompressor>,
    partial_zlib: Option<Inflate>,
    zstd: Option<DCtx<'static>>,
}

/// The outcome of feeding part of a chunk to its codec.
pub(super) struct CodecProgress {
    pub written_bytes: usize,
    /// How much more input the codec needs before it can write anything; `None` at the chunk's end.
    pub wanted_bytes: Option<usize>,
}

fn damaged(cause: impl Display) -> Error {
    Error::corrupt(format!("a compression chunk does not decompress: {cause}"))
}

fn damaged_zstd(code: usize) -> Error {
    damaged(zstd_safe::get_error_name(code))
}

impl Decoders {
    pub fn whole(&mut self, kind: CompressionKind, body: &[u8], out: &mut [u8]) -> Result<usize> {
        match kind {
            CompressionKind::None => Err(damaged("the file has no codec")),
            CompressionKind::Zlib => {
                // libdeflater's own text blames the caller's buffer.
                let result = self.whole_zlib.get_or_insert_default().deflate_decompress(body, out);
                result.map_err(|_| damaged("it is not zlib data of at most the file's block size"))
            }
            CompressionKind::Zstd => {
                self.zstd.get_or_insert_default().decompress(out, body).map_err(damaged_zstd)
            }
            CompressionKind::Snappy => snap::raw::Decoder::new().decompress(body, out).map_err(damaged),
            CompressionKind::Lz4 => lz4_flex::block::decompress_into(body, out).map_err(damaged),
            CompressionKind::Lzo => lzokay::decompress::decompress(body, out).map_err(damaged),
            CompressionKind::Brotli => {
                let mut sink = Cursor::new(out);
                brotli::BrotliDecompress(&mut &body[..], &mut sink).map_err(damaged)?;
                Ok(to_usize(sink.position()))
            }
        }
    }

    /// Forgets the chunk that [`Decoders::part`] was last given.
    pub fn restart(&mut self) -> Result<()> {
        if let Some(zlib) = &mut self.partial_zlib {
            zlib.reset(false);
        }
        if let Some(zstd) = &mut self.zstd {
            zstd.reset(ResetDirective::SessionOnly).map_err(damaged_zstd)?;
        }
        Ok(())
    }

    /// Decompresses the next `part` of a chunk. `out` must have room for the rest of the chunk.
    pub fn part(&mut self, kind: CompressionKind, part: &[u8], out: &mut [u8]) -> Result<CodecProgress> {
        let (read_bytes, progress) = if kind == CompressionKind::Zlib {
            let zlib = self.partial_zlib.get_or_insert_with(|| Inflate::new(false, 15));
            let (read, written) = (zlib.total_in(), zlib.total_out());
            let status =
                zlib.decompress(part, out, InflateFlush::NoFlush).map_err(|e| damaged(e.as_str()))?;
            let wanted_bytes = (status != Status::StreamEnd).then_some(1);
            let written_bytes = to_usize(zlib.total_out() - written);
            (to_usize(zlib.total_in() - read), CodecProgress { written_bytes, wanted_bytes })
        } else {
            let (mut input, mut output) = (InBuffer::around(part), OutBuffer::around(out));
            let zstd = self.zstd.get_or_insert_default();
            let mut hint = 0;
            // A chunk may hold several frames, and a call stops at the end of each.
            while input.pos() < part.len() {
                let before = (input.pos(), output.pos());
                hint = zstd.decompress_stream(&mut output, &mut input).map_err(damaged_zstd)?;
                if before == (input.pos(), output.pos()) {
                    return Err(damaged("it is larger than the file's block size"));
                }
            }
            (
                input.pos(),
                CodecProgress { written_bytes: output.pos(), wanted_bytes: (hint > 0).then_some(hint) },
            )
        };
        if read_bytes < part.len() && progress.wanted_bytes.is_some() {
            return Err(damaged("it is larger than the file's block size"));
        }
        Ok(progress)
    }
}
