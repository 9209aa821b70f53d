//! `io.orcsieve.FileSystem.Upload` as core's trait.

use std::io::{self, Write};

use orcsieve::storage::Upload;

use crate::{
    host,
    storage::{outcome, request},
    wire::Writer,
};

/// The most that Java's heap must take at once.
const MAX_WRITE_BYTES: usize = 1 << 20;

pub struct JavaUpload {
    /// Which of the host's uploads it is.
    number: i64,
    path: String,
}

impl JavaUpload {
    pub fn new(number: i64, path: &str) -> Self {
        Self { number, path: path.to_owned() }
    }
}

impl Write for JavaUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(MAX_WRITE_BYTES)];
        outcome(Writer::default().text("write").number(self.number).bytes(piece))?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for JavaUpload {
    fn commit(self: Box<Self>) -> orcsieve::Result<()> {
        Ok(request(Writer::default().text("commit").number(self.number), &self.path).map(drop)?)
    }
}

/// If Java cannot be called now, it closes the upload when the native method has returned.
impl Drop for JavaUpload {
    fn drop(&mut self) {
        let _ = host::ask(Writer::default().text("close").number(self.number).as_bytes());
    }
}
