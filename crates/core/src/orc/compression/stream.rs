//! A seekable stream of plain bytes that reads and decompresses no further than it is asked to.

use std::{ops::Range, sync::Arc};

use super::{
    Codec, HEADER_BYTES, Pool, StoredStream, parse_header,
    pool::{Buffer, Workspace},
};
use crate::{Error, Result, sizes::to_usize};

/// Readable bytes of any value that follow every window, so that kernels may load whole words.
pub(crate) const PADDING: usize = 80;

/// The largest window: an integer run of 512 values of 8 bytes, with its patch list.
const MAX_WINDOW_BYTES: usize = 5 << 10;

/// The least that a stream reads when it feels its way forward.
const STEP_BYTES: usize = 1 << 10;

/// A place in a stream. Without compression the stream is one chunk, at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StreamPosition {
    /// The stored offset of a chunk's header.
    pub chunk: u64,
    /// An offset in that chunk's plain bytes.
    pub offset: u64,
}

/// What will be read of a stream. It steers how far to read at a time, never what comes out.
#[derive(Clone, Debug)]
pub(crate) enum Demand {
    All,
    /// These ascending spans, and an unknown little more after each.
    Spans(Vec<Range<StreamPosition>>),
}

impl Demand {
    /// How far into its chunk the reading at `from` is sure to go: to the end of the current span,
    /// or with `across_gaps` to the end of the chunk's last span.
    fn sure_until(&self, from: StreamPosition, across_gaps: bool) -> u64 {
        let Self::Spans(spans) = self else { return u64::MAX };
        let limit = if across_gaps { StreamPosition { offset: u64::MAX, ..from } } else { from };
        match spans[..spans.partition_point(|span| span.start <= limit)].last() {
            Some(span) if span.end.chunk > from.chunk => u64::MAX,
            Some(span) if span.end.chunk == from.chunk => span.end.offset,
            _ => 0,
        }
    }
}

/// The chunk whose bytes end the buffer.
struct OpenChunk {
    /// The place just after the last byte produced.
    reached: StreamPosition,
    /// How many of the bytes before `reached` are still in the buffer.
    buffered: usize,
    /// The stored bytes not yet read.
    unread: Range<u64>,
    state: ChunkState,
    /// The bytes read beyond what was sure to be needed; steps grow with it.
    guessed_bytes: usize,
}

enum ChunkState {
    Original,
    Partial { workspace: Box<Workspace>, wanted_bytes: usize },
    Done,
}

pub(crate) struct Stream {
    /// `buffer[at..end]` is unread.
    buffer: Buffer,
    at: usize,
    end: usize,
    /// Bytes to drop before the next one is read. Skipping and seeking do no I/O by themselves.
    skip_bytes: u64,
    chunk: Option<OpenChunk>,
    next_chunk: u64,
    input: StoredStream,
    codec: Codec,
    demand: Demand,
    pool: Arc<Pool>,
}

impl Stream {
    pub fn new(input: StoredStream, codec: Codec, demand: Demand, pool: Arc<Pool>) -> Self {
        let buffer = Buffer::default();
        Self { buffer, at: 0, end: 0, skip_bytes: 0, chunk: None, next_chunk: 0, input, codec, demand, pool }
    }

    pub fn seek(&mut self, to: StreamPosition) {
        if let Some(chunk) = self.chunk.as_ref().filter(|chunk| chunk.reached.chunk == to.chunk) {
            let back = to_usize(chunk.reached.offset.saturating_sub(to.offset));
            if back <= chunk.buffered {
                (self.at, self.skip_bytes) =
                    (self.end - back, to.offset.saturating_sub(chunk.reached.offset));
                return;
            }
        }
        self.close_chunk();
        (self.at, self.end, self.next_chunk, self.skip_bytes) = (0, 0, to.chunk, to.offset);
    }

    #[inline]
    pub fn skip(&mut self, bytes: usize) {
        let buffered = self.available();
        if bytes <= buffered {
            self.at += bytes;
        } else {
            self.at = self.end;
            self.skip_bytes = self.skip_bytes.saturating_add((bytes - buffered) as u64);
        }
    }

    /// How many bytes can be had without reading or decompressing.
    #[inline]
    pub fn available(&self) -> usize {
        self.end - self.at
    }

    /// All the available bytes, which are at least `size` (1 to 5 KiB), and then [`PADDING`].
    /// Nothing is consumed.
    #[inline]
    pub fn window(&mut self, size: usize) -> Result<&[u8]> {
        if self.available() < size {
            self.fill(size)?;
        }
        Ok(&self.buffer.bytes[self.at..self.end + PADDING])
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        let byte = self.window(1)?[0];
        self.at += 1;
        Ok(byte)
    }

    /// Hands the next `size` bytes to `take`, in pieces that are multiples of `unit`. Callers grow
    /// their output by what arrives, so a damaged length cannot cause a huge allocation.
    #[inline]
    pub fn read_pieces(&mut self, mut size: usize, unit: usize, mut take: impl FnMut(&[u8])) -> Result<()> {
        while size > 0 {
            let window = self.window(unit)?;
            let piece = size.min((window.len() - PADDING) / unit * unit);
            take(&window[..piece]);
            self.at += piece;
            size -= piece;
        }
        Ok(())
    }

    #[cold]
    fn fill(&mut self, size: usize) -> Result<()> {
        while self.available() < size {
            match self.chunk.as_ref().map(|chunk| &chunk.state) {
                None | Some(ChunkState::Done) => self.open_chunk()?,
                Some(ChunkState::Original) => self.read_original(size)?,
                Some(ChunkState::Partial { .. }) => self.decompress_part()?,
            }
            let dropped = self.skip_bytes.min(self.available() as u64);
            self.at += to_usize(dropped);
            self.skip_bytes -= dropped;
        }
        Ok(())
    }

    fn close_chunk(&mut self) {
        if let Some(OpenChunk { state: ChunkState::Partial { workspace, .. }, .. }) = self.chunk.take() {
            self.pool.return_workspace(workspace);
        }
    }

    /// Moves the unread bytes to the front of a buffer that has room for a block after them.
    fn make_room(&mut self) -> Result<()> {
        let size = self.codec.block_bytes + MAX_WINDOW_BYTES + PADDING;
        if self.buffer.bytes.len() < size {
            let buffer = self.pool.take_buffer(size)?;
            self.move_into(buffer);
        } else {
            self.buffer.bytes.copy_within(self.at..self.end, 0);
            (self.at, self.end) = (0, self.available());
        }
        Ok(())
    }

    /// Returns the old buffer.
    fn move_into(&mut self, mut buffer: Buffer) -> Buffer {
        buffer.bytes[..self.available()].copy_from_slice(&self.buffer.bytes[self.at..self.end]);
        (self.at, self.end) = (0, self.available());
        std::mem::replace(&mut self.buffer, buffer)
    }

    fn open_chunk(&mut self) -> Result<()> {
        let start = self.next_chunk;
        if start >= self.input.len() {
            return Err(Error::corrupt("a stream ends before its last value"));
        }
        let (unread, original) = if self.codec.has_chunks() {
            let mut header = [0; HEADER_BYTES];
            self.input.read_into(start, &mut header)?;
            let ((size, original), body) = (parse_header(header), start + HEADER_BYTES as u64);
            (body..body + size as u64, original)
        } else {
            (0..self.input.len(), true)
        };
        self.make_room()?;
        self.next_chunk = unread.end;
        let reached = StreamPosition { chunk: start, offset: 0 };
        let mut chunk =
            OpenChunk { reached, buffered: 0, unread, state: ChunkState::Original, guessed_bytes: 0 };
        if !original {
            let stored_bytes = to_usize(chunk.unread.end - chunk.unread.start);
            let sure_bytes = to_usize(self.demand.sure_until(reached, true).max(self.skip_bytes));
            let mut workspace = self.pool.take_workspace();
            // Stopping early is the slower way per byte, and pays only if it leaves a good part out.
            if self.codec.can_stop_early()
                && stored_bytes > STEP_BYTES
                && sure_bytes < self.codec.block_bytes / 8 * 7
            {
                workspace.decoders.restart()?;
                let wanted_bytes = stored_bytes * sure_bytes / self.codec.block_bytes;
                chunk.state = ChunkState::Partial { workspace, wanted_bytes };
            } else {
                let body = self.input.get(chunk.unread.start, stored_bytes, &mut workspace.stored)?;
                let out = &mut self.buffer.bytes[self.end..][..self.codec.block_bytes];
                chunk.buffered = workspace.decoders.whole(self.codec.kind, body, out)?;
                (chunk.reached.offset, chunk.state) = (chunk.buffered as u64, ChunkState::Done);
                self.end += chunk.buffered;
                self.pool.return_workspace(workspace);
                self.shrink_last_buffer()?;
            }
        }
        self.chunk = Some(chunk);
        Ok(())
    }

    /// A wide table has thousands of short streams, which must not each hold a block.
    fn shrink_last_buffer(&mut self) -> Result<()> {
        if self.next_chunk == self.input.len() && self.end < self.codec.block_bytes / 4 {
            let small = self.pool.new_buffer(self.end + PADDING)?;
            let large = self.move_into(small);
            self.pool.return_buffer(large);
        }
        Ok(())
    }

    fn read_original(&mut self, size: usize) -> Result<()> {
        let Some(mut chunk) = self.chunk.take() else { return Ok(()) };
        let jump = self.skip_bytes.min(chunk.unread.end - chunk.unread.start);
        if jump > 0 {
            (chunk.unread.start, chunk.reached.offset) =
                (chunk.unread.start + jump, chunk.reached.offset + jump);
            (self.skip_bytes, self.at, self.end, chunk.buffered) = (self.skip_bytes - jump, 0, 0, 0);
        }
        let sure_bytes =
            to_usize(self.demand.sure_until(chunk.reached, false).saturating_sub(chunk.reached.offset));
        let guess = (chunk.guessed_bytes / 4).max(STEP_BYTES);
        chunk.guessed_bytes += if sure_bytes == 0 { guess } else { 0 };
        let wanted = sure_bytes.max(guess).min(self.codec.block_bytes).max(size - self.available());
        let wanted = wanted.min(to_usize(chunk.unread.end - chunk.unread.start));
        if self.end + wanted + PADDING > self.buffer.bytes.len() {
            self.make_room()?;
            chunk.buffered = chunk.buffered.min(self.end);
        }
        if wanted > 0 {
            self.input.read_into(chunk.unread.start, &mut self.buffer.bytes[self.end..][..wanted])?;
        }
        chunk.unread.start += wanted as u64;
        chunk.reached.offset += wanted as u64;
        chunk.buffered += wanted;
        self.end += wanted;
        if chunk.unread.is_empty() {
            chunk.state = ChunkState::Done;
            if self.at == 0 {
                self.shrink_last_buffer()?;
            }
        }
        self.chunk = Some(chunk);
        Ok(())
    }

    fn decompress_part(&mut self) -> Result<()> {
        let Some(chunk) = &mut self.chunk else { return Ok(()) };
        let ChunkState::Partial { workspace, wanted_bytes } = &mut chunk.state else { return Ok(()) };
        let guess = (chunk.guessed_bytes / 16).max(STEP_BYTES);
        chunk.guessed_bytes += guess;
        let size = guess.max(*wanted_bytes).min(to_usize(chunk.unread.end - chunk.unread.start));
        let part = self.input.get(chunk.unread.start, size, &mut workspace.stored)?;
        let out = &mut self.buffer.bytes[self.end..][..self.codec.block_bytes - chunk.buffered];
        let progress = workspace.decoders.part(self.codec.kind, part, out)?;
        chunk.unread.start += size as u64;
        chunk.reached.offset += progress.written_bytes as u64;
        chunk.buffered += progress.written_bytes;
        self.end += progress.written_bytes;
        *wanted_bytes = progress.wanted_bytes.unwrap_or(0);
        if chunk.unread.is_empty() {
            if progress.wanted_bytes.is_some() {
                return Err(Error::corrupt(
                    "a compression chunk does not decompress: it is cut short or too large",
                ));
            }
            if let ChunkState::Partial { workspace, .. } =
                std::mem::replace(&mut chunk.state, ChunkState::Done)
            {
                self.pool.return_workspace(workspace);
            }
        }
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.close_chunk();
        if self.buffer.bytes.len() > self.codec.block_bytes {
            self.pool.return_buffer(std::mem::take(&mut self.buffer));
        }
    }
}

#[cfg(test)]
impl Stream {
    /// An uncompressed stream that reads `bytes` a few at a time, so that runs cross refills.
    pub fn of(bytes: &[u8]) -> Self {
        Self::in_blocks(bytes, 7)
    }

    /// An uncompressed stream that reads `bytes` at once.
    pub fn whole(bytes: &[u8]) -> Self {
        Self::in_blocks(bytes, bytes.len())
    }

    pub fn in_blocks(bytes: &[u8], block_bytes: usize) -> Self {
        use crate::storage::{Meter, Storage};
        let (source, meter) = (Arc::new(bytes::Bytes::copy_from_slice(bytes)), Meter::new(None));
        let storage = Storage::new(source, meter.clone());
        let codec = Codec { kind: crate::orc::format::proto::CompressionKind::None, block_bytes };
        Self::new(
            StoredStream::new(storage, 0..bytes.len() as u64, Vec::new()),
            codec,
            Demand::All,
            Pool::new(meter),
        )
    }
}
