//! Streams being written: their compression chunks, and where each row group starts in them.

use std::mem;

use arrow::array::BooleanBufferBuilder;
use prost::Message;

use super::{Compression, WriterOptions, rle};
use crate::{
    Error, ErrorKind, Result,
    orc::format::proto::{CompressionKind, StreamKind},
};

/// A row group ends its chunk once the chunk holds this much. A chunk costs a header and an entropy
/// table, about a hundred bytes, and smaller ones save a reader less than that costs everyone.
const MIN_CHUNK_BYTES: usize = 4096;

enum CodecState {
    None,
    Zlib(libdeflater::Compressor),
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
    Zstd(zstd::bulk::Compressor<'static>),
    Brotli(Box<brotli::enc::BrotliEncoderParams>),
}

/// One codec context and scratch buffer, shared by all the streams of a file.
pub(super) struct Compressor {
    codec: CodecState,
    chunk_bytes: usize,
    scratch: Vec<u8>,
}

fn codec_error(error: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Internal, format!("compression failed: {error:?}"))
}

impl Compressor {
    pub(super) fn new(options: &WriterOptions) -> Result<Self> {
        let quality = options.level()?;
        let codec = match options.compression {
            Compression::None => CodecState::None,
            Compression::Zlib => {
                let level = libdeflater::CompressionLvl::new(quality).map_err(codec_error)?;
                CodecState::Zlib(libdeflater::Compressor::new(level))
            }
            Compression::Snappy => CodecState::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Lz4 => CodecState::Lz4,
            Compression::Zstd => CodecState::Zstd(zstd::bulk::Compressor::new(quality)?),
            Compression::Brotli => CodecState::Brotli(Box::new(brotli::enc::BrotliEncoderParams {
                quality,
                ..Default::default()
            })),
        };
        Ok(Self { codec, chunk_bytes: options.chunk_bytes, scratch: Vec::new() })
    }

    pub(super) fn kind(&self) -> CompressionKind {
        match self.codec {
            CodecState::None => CompressionKind::None,
            CodecState::Zlib(_) => CompressionKind::Zlib,
            CodecState::Snappy(_) => CompressionKind::Snappy,
            CodecState::Lz4 => CompressionKind::Lz4,
            CodecState::Zstd(_) => CompressionKind::Zstd,
            CodecState::Brotli(_) => CompressionKind::Brotli,
        }
    }

    /// Whether the codec gives frequent bytes shorter codes.
    fn codes_entropy(&self) -> bool {
        matches!(self.codec, CodecState::Zlib(_) | CodecState::Zstd(_) | CodecState::Brotli(_))
    }

    /// `message`, encoded and compressed.
    pub(super) fn pack(&mut self, message: &impl Message) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        self.append(&message.encode_to_vec(), &mut out)?;
        Ok(out)
    }

    /// Appends `raw` to `out` as chunks of equal size.
    fn append(&mut self, raw: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if raw.is_empty() || matches!(self.codec, CodecState::None) {
            out.extend_from_slice(raw);
            return Ok(());
        }
        for chunk in raw.chunks(raw.len().div_ceil(raw.len().div_ceil(self.chunk_bytes))) {
            let packed = self.compress(chunk)?;
            let original = packed.len() >= chunk.len();
            let body = if original { chunk } else { packed };
            out.extend_from_slice(&(body.len() << 1 | usize::from(original)).to_le_bytes()[..3]);
            out.extend_from_slice(body);
        }
        Ok(())
    }

    fn compress(&mut self, chunk: &[u8]) -> Result<&[u8]> {
        // Above every codec's worst case, of which Snappy's is the largest.
        let bound = chunk.len() + chunk.len() / 4 + 1024;
        if self.scratch.len() < bound {
            self.scratch.resize(bound, 0);
        }
        let out = self.scratch.as_mut_slice();
        let length = match &mut self.codec {
            CodecState::None => chunk.len(),
            CodecState::Zlib(codec) => codec.deflate_compress(chunk, out).map_err(codec_error)?,
            CodecState::Snappy(codec) => codec.compress(chunk, out).map_err(codec_error)?,
            CodecState::Lz4 => lz4_flex::block::compress_into(chunk, out).map_err(codec_error)?,
            CodecState::Zstd(codec) => codec.compress_to_buffer(chunk, out).map_err(codec_error)?,
            CodecState::Brotli(params) => brotli::BrotliCompress(&mut &*chunk, &mut &mut *out, params)?,
        };
        Ok(&self.scratch[..length])
    }
}

/// A stream of a finished stripe.
pub(super) struct FinishedStream {
    pub kind: StreamKind,
    pub bytes: Vec<u8>,
    /// The same number of row index positions for each row group; none for a dictionary.
    pub positions: Vec<u64>,
}

/// A stream of bytes.
#[derive(Default)]
pub(super) struct OutputStream {
    /// Bytes that are not yet in a chunk.
    pub pending: Vec<u8>,
    chunks: Vec<u8>,
    /// How much of `pending` belongs to earlier row groups.
    group_offset: usize,
    positions: Vec<u64>,
}

impl OutputStream {
    /// Ends a row group. `within_run` is the rest of its position, which depends on the encoding.
    pub(super) fn end_group(&mut self, within_run: &[u64], compressor: &mut Compressor) -> Result<()> {
        if compressor.kind() == CompressionKind::None {
            self.positions.push((self.chunks.len() + self.group_offset) as u64);
        } else {
            self.positions.extend([self.chunks.len() as u64, self.group_offset as u64]);
        }
        self.positions.extend(within_run);
        // Chunks of equal size are over half full, so a recorded offset stays within the first.
        if self.pending.len() >= MIN_CHUNK_BYTES.min(compressor.chunk_bytes / 2) {
            compressor.append(&self.pending, &mut self.chunks)?;
            self.pending.clear();
        }
        self.group_offset = self.pending.len();
        Ok(())
    }

    pub(super) fn buffered_bytes(&self) -> usize {
        self.pending.len() + self.chunks.len()
    }

    /// Ends the stripe, and leaves the stream ready for the next.
    pub(super) fn finish(&mut self, kind: StreamKind, compressor: &mut Compressor) -> Result<FinishedStream> {
        compressor.append(&self.pending, &mut self.chunks)?;
        self.pending.clear();
        self.group_offset = 0;
        Ok(FinishedStream {
            kind,
            bytes: mem::take(&mut self.chunks),
            positions: mem::take(&mut self.positions),
        })
    }
}

/// A run-length encoded stream of integers. Runs never cross row groups, so a reader that seeks has
/// nothing to skip.
pub(super) struct IntegerStream {
    /// The values of the open row group.
    pub values: Vec<i64>,
    signed: bool,
    stream: OutputStream,
}

impl IntegerStream {
    pub(super) fn new(signed: bool) -> Self {
        Self { values: Vec::new(), signed, stream: OutputStream::default() }
    }

    pub(super) fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        let out = &mut self.stream.pending;
        rle::IntegerRuns { signed: self.signed, align: compressor.codes_entropy(), out }.encode(&self.values);
        self.values.clear();
        self.stream.end_group(&[0], compressor)
    }

    pub(super) fn buffered_bytes(&self) -> usize {
        self.stream.buffered_bytes() + size_of_val(self.values.as_slice())
    }

    pub(super) fn finish(&mut self, kind: StreamKind, compressor: &mut Compressor) -> Result<FinishedStream> {
        self.stream.finish(kind, compressor)
    }
}

/// A run-length encoded stream of bytes.
#[derive(Default)]
pub(super) struct ByteStream {
    /// The values of the open row group.
    pub values: Vec<u8>,
    pub stream: OutputStream,
}

impl ByteStream {
    pub(super) fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        rle::encode_bytes(&self.values, &mut self.stream.pending);
        self.values.clear();
        self.stream.end_group(&[0], compressor)
    }
}

/// A stream of booleans. It is encoded when the stripe ends, since most say "present" throughout and
/// are then left out.
pub(super) struct BitStream {
    pub bits: BooleanBufferBuilder,
    group_ends: Vec<usize>,
}

impl BitStream {
    pub(super) fn new() -> Self {
        Self { bits: BooleanBufferBuilder::new(0), group_ends: Vec::new() }
    }

    pub(super) fn end_group(&mut self) {
        self.group_ends.push(self.bits.len());
    }

    pub(super) fn buffered_bytes(&self) -> usize {
        self.bits.len() / 8
    }

    pub(super) fn clear(&mut self) {
        self.bits.truncate(0);
        self.group_ends.clear();
    }

    pub(super) fn finish(&mut self, kind: StreamKind, compressor: &mut Compressor) -> Result<FinishedStream> {
        let bytes: Vec<u8> = self.bits.as_slice().iter().map(|byte| byte.reverse_bits()).collect();
        let mut stream = OutputStream::default();
        let mut start = 0;
        for (group, &end) in self.group_ends.iter().enumerate() {
            // A byte that two row groups share is written with the later one.
            let last_byte = if group + 1 == self.group_ends.len() { end.div_ceil(8) } else { end / 8 };
            rle::encode_bytes(&bytes[start / 8..last_byte], &mut stream.pending);
            stream.end_group(&[0, start as u64 % 8], compressor)?;
            start = end;
        }
        self.clear();
        stream.finish(kind, compressor)
    }
}
