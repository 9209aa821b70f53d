//! Byte run-length encoding.

use super::Mark;
use crate::{Result, orc::compression::Stream};

pub(crate) struct ByteDecoder {
    stream: Stream,
    /// The byte that the current run repeats; `None` in a run of literals.
    repeated: Option<u8>,
    run_left: usize,
    pending_skip: usize,
}

impl ByteDecoder {
    pub fn new(stream: Stream) -> Self {
        Self { stream, repeated: None, run_left: 0, pending_skip: 0 }
    }

    pub fn seek(&mut self, mark: Mark) {
        self.stream.seek(mark.position);
        (self.run_left, self.pending_skip) = (0, mark.run_values);
    }

    /// Appends the next `count` bytes. Copying all is as fast as choosing among them.
    pub fn read(&mut self, mut count: usize, out: &mut Vec<u8>) -> Result<()> {
        while count > 0 {
            if self.run_left == 0 {
                let header = usize::from(self.stream.byte()?);
                (self.run_left, self.repeated) =
                    if header < 128 { (header + 3, Some(self.stream.byte()?)) } else { (256 - header, None) };
            }
            let skipped = self.pending_skip.min(self.run_left);
            let taken = count.min(self.run_left - skipped);
            match self.repeated {
                Some(byte) => out.resize(out.len() + taken, byte),
                None => {
                    self.stream.skip(skipped);
                    self.stream.read_pieces(taken, 1, |piece| out.extend_from_slice(piece))?;
                }
            }
            self.pending_skip -= skipped;
            self.run_left -= skipped + taken;
            count -= taken;
        }
        Ok(())
    }
}
