//! The records of a CSV file. Arrow's reader cannot serve here: it refuses blank rows, keeps the
//! spaces around a separator, hides which fields had quotes, and lets a quote that is never closed
//! swallow the rest of the file.

use std::io::BufRead;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use orcsieve::Result;

use crate::text::{MAX_ROW_BYTES, malformed};

/// Of those that split the first line into equally many fields, the last is taken.
const DELIMITERS: [u8; 4] = *b"|,;\t";

/// Reads one record at a time. Spaces around a field are dropped, unless they are inside its quotes.
pub struct Records<R> {
    input: R,
    parser: Reader,
    delimiter: u8,
    line_ends: LineEnds,
    /// The text of the current record's fields, and then room for more.
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// Where the current record starts.
    line: u64,
}

/// Where a field is in the text of its record.
struct Span {
    start: usize,
    end: usize,
    is_quoted: bool,
}

/// The fields of a record. A blank line has one, which is empty.
pub struct Record<'a> {
    /// The line that it starts on.
    pub line: u64,
    text: &'a str,
    spans: &'a [Span],
}

/// One field of a record.
#[derive(Clone, Copy, Default)]
pub struct Cell<'a> {
    /// Without its quotes.
    pub text: &'a str,
    /// Whether it had quotes.
    pub is_quoted: bool,
}

impl<'a> Record<'a> {
    /// How many fields it has.
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    /// Empty past the last field.
    pub fn cell(&self, position: usize) -> Cell<'a> {
        let Some(span) = self.spans.get(position) else { return Cell::default() };
        Cell { text: self.text.get(span.start..span.end).unwrap_or_default(), is_quoted: span.is_quoted }
    }

    /// All its fields.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.width()).map(|position| self.cell(position))
    }

    /// The size of its fields' text.
    pub fn size_bytes(&self) -> usize {
        self.text.len()
    }
}

#[derive(Default)]
struct LineEnds {
    count: u64,
    after_return: bool,
}

impl LineEnds {
    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.count += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_return));
            self.after_return = byte == b'\r';
        }
    }
}

/// Follows a quoted field as it is written, since the parser accepts anything.
#[derive(Default)]
struct QuoteCheck {
    is_open: bool,
    /// The spaces after the closing quote.
    padding_bytes: usize,
    has_stray_text: bool,
}

impl QuoteCheck {
    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'"' if self.padding_bytes == 0 => self.is_open = !self.is_open,
                _ if self.is_open => {}
                _ if byte.is_ascii_whitespace() => self.padding_bytes += 1,
                _ => self.has_stray_text = true,
            }
        }
    }
}

/// The separator that splits the first record of `start` the most, or a comma if none splits it. One
/// that leaves a quote in a field without quotes has cut through a name, and comes after all others.
fn likely_delimiter(start: &[u8]) -> u8 {
    let score = |delimiter: u8| {
        let mut records = Records::new(start, delimiter);
        let first = records.next_with_text().ok()??;
        let respects_quotes = first.cells().all(|cell| cell.is_quoted || !cell.text.contains('"'));
        (first.width() > 1).then_some((respects_quotes, first.width()))
    };
    let splitting = DELIMITERS.into_iter().filter(|&delimiter| score(delimiter).is_some());
    splitting.max_by_key(|&delimiter| score(delimiter)).unwrap_or(b',')
}

impl<R: BufRead> Records<R> {
    /// Without a `delimiter`, takes the one that a first line such as `sep=;` names, or else the likeliest.
    pub fn open(mut input: R, delimiter: Option<u8>) -> Result<Self> {
        let start = input.fill_buf()?;
        let named = match start {
            [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] => Some(*named),
            _ => None,
        };
        let delimiter = delimiter.or(named).unwrap_or_else(|| likely_delimiter(start));
        if named.is_some() {
            input.consume("sep=;".len());
        }
        Ok(Self::new(input, delimiter))
    }

    fn new(input: R, delimiter: u8) -> Self {
        Self {
            input,
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            delimiter,
            line_ends: LineEnds::default(),
            bytes: vec![0; 1024],
            spans: Vec::new(),
            line: 0,
        }
    }

    /// The next record that has any text.
    pub fn next_with_text(&mut self) -> Result<Option<Record<'_>>> {
        while self.advance()? {
            if self.has_text() {
                return self.current().map(Some);
            }
        }
        Ok(None)
    }

    pub(crate) fn delimiter(&self) -> u8 {
        self.delimiter
    }

    /// Whether the current record ends in CR or CR LF.
    pub(crate) fn ends_with_return(&self) -> bool {
        self.line_ends.after_return
    }

    /// Whether the current record has neither text nor quotes.
    pub(crate) fn is_blank(&self) -> bool {
        !self.has_text() && !self.spans.iter().any(|span| span.is_quoted)
    }

    /// Moves to the next record, blank or not. Returns whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        if self.line_ends.after_return && self.peek()? == Some(b'\n') {
            self.skip_byte(b'\n');
        }
        self.line = self.line_ends.count + 1;
        self.spans.clear();
        self.skip_spaces()?;
        match self.peek()? {
            None => return Ok(false),
            // The parser would pass over a blank line.
            Some(line_end @ (b'\r' | b'\n')) => {
                self.skip_byte(line_end);
                self.spans.push(Span { start: 0, end: 0, is_quoted: false });
            }
            Some(_) if self.read_plain_line()? => {}
            Some(_) => {
                while self.read_field()? {
                    self.skip_spaces()?;
                }
            }
        }
        Ok(true)
    }

    pub(crate) fn current(&self) -> Result<Record<'_>> {
        match str::from_utf8(&self.bytes[..self.text_bytes()]) {
            Ok(text) if self.spans.iter().all(|span| text.is_char_boundary(span.end)) => {
                Ok(Record { line: self.line, text, spans: &self.spans })
            }
            _ => Err(malformed(self.line, "the text is not UTF-8; save the file as CSV UTF-8")),
        }
    }

    fn has_text(&self) -> bool {
        self.spans.iter().any(|span| span.start < span.end)
    }

    /// Reads the record, if it has no quotes and the buffer holds its end. Most are so, and this is several
    /// times as fast as the parser.
    fn read_plain_line(&mut self) -> Result<bool> {
        let buffer = self.input.fill_buf()?;
        let Some(length) = memchr::memchr3(b'\n', b'\r', b'"', buffer).filter(|&at| buffer[at] != b'"')
        else {
            return Ok(false);
        };
        let (line, line_end) = (&buffer[..length], buffer[length]);
        let mut field_start = 0;
        for field in line.split(|&byte| byte == self.delimiter) {
            let start = field_start + field.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            let end = start.max(field_start + field.trim_ascii_end().len());
            self.spans.push(Span { start, end, is_quoted: false });
            field_start += field.len() + 1;
        }
        self.bytes.resize(self.bytes.len().max(length + 1), 0);
        self.bytes[..length].copy_from_slice(line);
        self.input.consume(length);
        self.line_ends.after_return = false;
        self.skip_byte(line_end);
        Ok(true)
    }

    fn text_bytes(&self) -> usize {
        self.spans.last().map_or(0, |span| span.end)
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn skip_byte(&mut self, byte: u8) {
        self.line_ends.add(&[byte]);
        self.input.consume(1);
    }

    fn skip_spaces(&mut self) -> Result<()> {
        while let Some(space @ (b' ' | b'\t')) = self.peek()?
            && space != self.delimiter
        {
            self.skip_byte(space);
        }
        Ok(())
    }

    /// Returns whether another field follows in the record.
    fn read_field(&mut self) -> Result<bool> {
        let is_quoted = self.peek()? == Some(b'"');
        let mut quotes = QuoteCheck::default();
        let start = self.text_bytes();
        let mut end = start;
        let has_more = loop {
            let buffer = self.input.fill_buf()?;
            let (result, read, written) = self.parser.read_field(buffer, &mut self.bytes[end..]);
            if is_quoted {
                let read_separator = matches!(result, ReadFieldResult::Field { .. }) && read > 0;
                quotes.add(&buffer[..read - usize::from(read_separator)]);
            }
            self.line_ends.add(&buffer[..read]);
            self.input.consume(read);
            end += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull if end < MAX_ROW_BYTES => {
                    self.bytes.resize(2 * self.bytes.len(), 0)
                }
                ReadFieldResult::OutputFull => {
                    return Err(malformed(self.line, "the row is over 256 MiB; is a quote left open?"));
                }
                ReadFieldResult::Field { record_end } => break !record_end,
                ReadFieldResult::End => break false,
            }
        };
        if quotes.is_open || quotes.has_stray_text {
            let cause = "a quote is left open, or text follows it; write a quote within a value as two";
            return Err(malformed(self.line, cause));
        }
        let end = match is_quoted {
            true => end - quotes.padding_bytes,
            false => start + self.bytes[start..end].trim_ascii_end().len(),
        };
        self.spans.push(Span { start, end, is_quoted });
        Ok(has_more)
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    fn read(input: impl BufRead) -> Vec<String> {
        let (mut records, mut found) = (Records::new(input, b','), Vec::new());
        loop {
            match records.advance() {
                Ok(true) => {}
                end => {
                    return [found, vec![format!("{:?}", end.map_err(|error| error.to_string()))]].concat();
                }
            }
            let record = records.current().unwrap();
            let cells = Vec::from_iter(record.cells().map(|cell| (cell.text, cell.is_quoted)));
            found.push(format!(
                "{} {cells:?} {} {}",
                record.line,
                records.is_blank(),
                records.ends_with_return()
            ));
        }
    }

    #[test]
    fn plain_lines_are_read_as_the_parser_reads_them() {
        let letters = ["é", ",", " ", "\"", "\n", "\r"];
        for number in 0..letters.len().pow(5) {
            let text: String =
                (0..5).map(|place| letters[number / letters.len().pow(place) % letters.len()]).collect();
            // A buffer of one byte never holds a line with its end.
            assert_eq!(read(text.as_bytes()), read(BufReader::with_capacity(1, text.as_bytes())), "{text:?}");
        }
    }
}
