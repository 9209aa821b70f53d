//! Text that is compressed with gzip or zstd, which its first bytes show.

use std::{
    io::{self, BufRead, BufReader, Cursor, ErrorKind, Read},
    sync::mpsc::{Receiver, sync_channel},
    thread,
};

use flate2::bufread::MultiGzDecoder;

/// How much is unpacked at a time.
const CHUNK_BYTES: u64 = 1 << 20;

const EXTENSIONS: [&str; 4] = [".gz", ".gzip", ".zst", ".zstd"];

pub type Text = Box<dyn BufRead + Send>;

/// `name`, which is in lower case, without the extension of a codec.
pub fn without_extension(name: &str) -> &str {
    EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

/// The text in `stored`, compressed or not. Compressed files that were joined end to end are one text.
pub fn unpacked(mut stored: BufReader<impl Read + Send + 'static>) -> io::Result<Text> {
    let other =
        |codec| Err(io::Error::new(ErrorKind::InvalidData, format!("{codec} is not read; unpack it")));
    match stored.fill_buf()? {
        [0x1f, 0x8b, ..] => Unpacked::start("gzip", MultiGzDecoder::new(stored)),
        // A frame of data, or one to skip, with which a parallel compressor starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Unpacked::start("zstd", zstd::Decoder::with_buffer(stored)?)
        }
        [b'P', b'K', 3, 4, ..] => other("a zip archive or a workbook"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => other("bzip2"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => other("xz"),
        _ => Ok(Box::new(stored)),
    }
}

/// Text that a thread unpacks a little ahead of its reader. The thread ends when this is dropped.
struct Unpacked {
    /// An empty one is the last.
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Unpacked {
    fn start(codec: &'static str, mut decoder: impl Read + Send + 'static) -> io::Result<Text> {
        let (sender, chunks) = sync_channel(1);
        let named =
            move |error: io::Error| io::Error::new(error.kind(), format!("unpacking {codec}: {error}"));
        thread::Builder::new().name("orcsieve-unpack".into()).spawn(move || {
            loop {
                let mut chunk = Vec::new();
                let read = (&mut decoder).take(CHUNK_BYTES).read_to_end(&mut chunk);
                let is_last = !matches!(read, Ok(1..));
                if sender.send(read.map(|_| chunk).map_err(named)).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Box::new(Self { chunks, chunk: Cursor::default(), has_ended: false }))
    }
}

impl BufRead for Unpacked {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() && !self.has_ended {
            let chunk = self.chunks.recv().map_err(|_| io::Error::other("unpacking has failed"))??;
            self.has_ended = chunk.is_empty();
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, size_bytes: usize) {
        self.chunk.consume(size_bytes);
    }
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}
