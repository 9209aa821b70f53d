//! The records of a CSV file. Arrow's reader cannot serve here: it refuses blank rows, keeps the
//! spaces around a separator, and lets a quote that is never closed swallow the rest of the file.

use std::{fmt::Display, io::BufRead};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use orcsieve::{Error, ErrorKind, Result};

/// Of those that split the first line into equally many fields, the last is taken.
const DELIMITERS: [u8; 4] = *b"|,;\t";

/// Past this a field is surely an unclosed quote.
const MAX_RECORD_BYTES: usize = 256 << 20;

/// A fault in the text of an input.
pub fn malformed(line: u64, cause: impl Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}

/// The separator that splits the first record of `start` the most, or a comma if none splits it.
fn likely_delimiter(start: &[u8]) -> u8 {
    let fields = |own: &u8| Records::new(start, *own).next().ok().flatten().map_or(0, |first| first.len());
    DELIMITERS.into_iter().filter(|own| fields(own) > 1).max_by_key(fields).unwrap_or(b',')
}

/// Reads one record at a time. Spaces around a field are dropped, unless they are inside its quotes.
pub struct Records<R> {
    input: R,
    parser: Reader,
    delimiter: u8,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    line_ends: LineEnds,
}

/// The fields of a record, and the line that it starts on.
pub struct Record<'a> {
    pub line: u64,
    text: &'a str,
    ends: &'a [usize],
}

impl<'a> Record<'a> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty past the last field.
    pub fn get(&self, index: usize) -> &'a str {
        let start = index.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before));
        start
            .zip(self.ends.get(index))
            .and_then(|(&start, &end)| self.text.get(start..end))
            .unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(|index| self.get(index))
    }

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
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        Self {
            input,
            parser,
            delimiter,
            bytes: vec![0; 1024],
            ends: Vec::new(),
            line_ends: LineEnds::default(),
        }
    }

    pub(crate) fn delimiter(&self) -> u8 {
        self.delimiter
    }

    /// The next record that has any value.
    #[expect(clippy::should_implement_trait, reason = "a record borrows from the reader")]
    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            self.skip(b" \t\r\n")?;
            let line = self.line_ends.count + 1;
            self.ends.clear();
            while self.read_field(line)? {
                self.skip(b" \t")?;
            }
            match self.ends.last() {
                None => return Ok(None),
                Some(0) => {}
                Some(&end) => {
                    let text = str::from_utf8(&self.bytes[..end]);
                    let text = text
                        .map_err(|_| malformed(line, "the text is not UTF-8; save the file as CSV UTF-8"))?;
                    return Ok(Some(Record { line, text, ends: &self.ends }));
                }
            }
        }
    }

    /// Passes over those of `blanks` that are not the delimiter.
    fn skip(&mut self, blanks: &[u8]) -> Result<()> {
        loop {
            let buffer = self.input.fill_buf()?;
            let count =
                buffer.iter().take_while(|byte| **byte != self.delimiter && blanks.contains(byte)).count();
            if count == 0 {
                return Ok(());
            }
            self.line_ends.add(&buffer[..count]);
            self.input.consume(count);
        }
    }

    /// Whether another field follows in the record.
    fn read_field(&mut self, line: u64) -> Result<bool> {
        let start = self.ends.last().copied().unwrap_or(0);
        let quoted = self.input.fill_buf()?.first() == Some(&b'"');
        let (mut end, mut quotes, mut after_quote) = (start, 0, 0);
        let more = loop {
            let buffer = self.input.fill_buf()?;
            let (result, read, written) = self.parser.read_field(buffer, &mut self.bytes[end..]);
            let ends_field = matches!(result, ReadFieldResult::Field { .. }) && read > 0;
            for &byte in buffer[..read - usize::from(ends_field)].iter().filter(|_| quoted) {
                (quotes, after_quote) =
                    if byte == b'"' { (quotes + 1, 0) } else { (quotes, after_quote + 1) };
            }
            self.line_ends.add(&buffer[..read]);
            self.input.consume(read);
            end += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull if end < MAX_RECORD_BYTES => {
                    self.bytes.resize(2 * self.bytes.len(), 0)
                }
                ReadFieldResult::OutputFull => {
                    return Err(malformed(line, "the row is over 256 MiB; is a quote left open?"));
                }
                ReadFieldResult::Field { record_end } => break !record_end,
                ReadFieldResult::End => return Ok(false),
            }
        };
        let loose = if quoted { end.saturating_sub(after_quote).max(start) } else { start };
        let kept = self.bytes[loose..end].trim_ascii_end().len();
        if quoted && (quotes % 2 == 1 || kept > 0) {
            return Err(malformed(
                line,
                "a quote is left open, or text follows it; write a quote within a value as two",
            ));
        }
        self.ends.push(loose + kept);
        Ok(more)
    }
}
