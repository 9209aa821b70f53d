//! Lists: files of one entry a line, as people type them or a spreadsheet saves one column.
//!
//! Any line is a string, so a file of another shape would match nothing in silence. Such files are
//! refused. No message shows an entry, since lists are often confidential.

use std::{borrow::Cow, fmt::Display};

use arrow::{
    array::{Array, ArrayRef, AsArray, StringArray, StringBuilder},
    datatypes::DataType,
};

use crate::{Error, Result, SqlType, orc::writer::cast_strictly};

/// Arrow's string arrays have 32-bit offsets.
const MAX_FILE_BYTES: u64 = i32::MAX as u64;

/// Separators that a spreadsheet may leave unquoted in a value. They count only if half the lines have one.
const RARE_SEPARATORS: [(char, &str); 2] = [(';', "a semicolon"), ('|', "a vertical bar")];

/// Quotes that CSV does not have, each with the one that closes it.
const OTHER_QUOTES: [(&str, char); 4] = [("'", '\''), ("‘", '’'), ("“", '”'), ("=\"", '"')];

/// The entries of a list. There is at least one.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub struct ListFile {
    name: String,
    entries: Entries,
    entry_count: usize,
}

enum Entries {
    /// Checked, and without empty columns. Entries are cut from it when they are asked for.
    Lines(String),
    /// The values of a column as text, exactly as they are.
    Column { texts: StringArray, had_floats: bool },
}

impl ListFile {
    /// Refuses a file that is too large, before it is read.
    pub fn check_size(name: &str, size_bytes: u64) -> Result<()> {
        if size_bytes > MAX_FILE_BYTES {
            return Err(Error::limit("a list must be under 2 GiB").at(name));
        }
        Ok(())
    }

    /// Reads the whole file `bytes`. Errors start with `name`.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::check_size(name, bytes.len() as u64)?;
        let text = into_text(name, bytes)?;
        refuse_json(name, &text)?;
        let text = without_empty_columns(text);
        let mut entry_count = 0;
        for (number, line) in filled_lines(&text) {
            let entry = unquoted(line).map_err(|cause| fault(name, number, cause))?;
            entry_count += usize::from(!entry.is_empty());
        }
        if entry_count == 0 {
            return Err(Error::invalid("the list is empty").at(name));
        }
        refuse_rare_separators(name, &text, entry_count)?;
        Ok(Self { name: name.into(), entries: Entries::Lines(text), entry_count })
    }

    /// The values of `column` that are not null. Errors start with `name`.
    pub fn of_column(name: &str, column: &ArrayRef) -> Result<Self> {
        let data_type = column.data_type();
        let texts = cast_strictly(column, &DataType::Utf8).ok().filter(|_| !data_type.is_nested());
        let Some(texts) = texts.map(|texts| texts.as_string::<i32>().clone()) else {
            return Err(
                Error::invalid(format!("its values of type {} make no list", SqlType(data_type))).at(name)
            );
        };
        match texts.len() - texts.null_count() {
            0 => Err(Error::invalid("the list is empty").at(name)),
            entry_count => {
                let entries = Entries::Column { texts, had_floats: data_type.is_floating() };
                Ok(Self { name: name.into(), entries, entry_count })
            }
        }
    }

    /// An error about the entry that has this `number`.
    fn fault(&self, number: u32, cause: impl Display) -> Error {
        match self.entries {
            Entries::Lines(_) => fault(&self.name, number, cause),
            Entries::Column { .. } => Error::invalid(format!("{}: row {number}: {cause}", self.name)),
        }
    }

    /// Each entry, after the number of its line or row.
    fn numbered_entries(&self) -> Box<dyn Iterator<Item = (u32, Cow<'_, str>)> + '_> {
        let text = match &self.entries {
            Entries::Lines(text) => text,
            Entries::Column { texts, .. } => {
                return Box::new((1..).zip(texts).filter_map(|(row, text)| Some((row, text?.into()))));
            }
        };
        Box::new(filled_lines(text).filter_map(|(number, line)| {
            let entry = match line.strip_prefix('"') {
                Some(rest) => inside_quotes(rest).ok()?,
                None => line.into(),
            };
            (!entry.is_empty()).then_some((number, entry))
        }))
    }

    /// The entries, for the caller to read as values. See [`ListFile::refuse_unreadable`].
    pub fn entries(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.numbered_entries().map(|(_, entry)| entry)
    }

    /// The entries, to compare with text. A header cannot be told from them, so it is one of them.
    pub fn texts(&self) -> Result<StringArray> {
        let size_bytes = match &self.entries {
            Entries::Lines(text) => text.len(),
            Entries::Column { had_floats: true, .. } => {
                return Err(Error::invalid("its floats cannot be compared with text").at(&self.name));
            }
            Entries::Column { texts, .. } => texts.values().len(),
        };
        let mut texts = StringBuilder::with_capacity(self.entry_count, size_bytes);
        for (number, entry) in self.numbered_entries() {
            if is_rounded_number(&entry) {
                let cause = "a long number with an exponent, whose last digits a spreadsheet has dropped";
                return Err(self.fault(number, cause));
            }
            texts.append_value(entry);
        }
        Ok(texts.finish())
    }

    /// The entries as `read` gives them, without a header. One that it cannot read is not `expected`.
    pub fn values<T>(&self, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(self.entry_count);
        for (position, entry) in self.entries().enumerate() {
            match read(&entry) {
                Some(value) => values.push(value),
                None => self.refuse_unreadable([position], expected)?,
            }
        }
        Ok(values)
    }

    /// Takes the positions of the entries that are not `expected`, and fails for the first that is
    /// no header. The caller leaves a header out.
    pub fn refuse_unreadable(
        &self,
        unreadable: impl IntoIterator<Item = usize>,
        expected: &str,
    ) -> Result<()> {
        // With a digit, it could be a mistyped number, date or address.
        let may_have_header = matches!(self.entries, Entries::Lines(_))
            && self.entry_count > 1
            && self.entries().next().is_some_and(|first| !first.contains(char::is_numeric));
        let refused = unreadable.into_iter().find(|&position| position > 0 || !may_have_header);
        match refused.and_then(|position| self.numbered_entries().nth(position)) {
            Some((line, _)) => Err(self.fault(line, format_args!("not {expected}"))),
            None => Ok(()),
        }
    }
}

fn fault(name: &str, line: u32, cause: impl Display) -> Error {
    Error::invalid(format!("{name}: line {line}: {cause}"))
}

fn into_text(name: &str, bytes: Vec<u8>) -> Result<String> {
    // UTF-16 without a byte-order mark can be valid UTF-8, in which no value would ever match.
    let (bad_offset, bytes) = match (memchr::memchr(0, &bytes), String::from_utf8(bytes)) {
        (None, Ok(text)) => return Ok(text),
        (Some(zero), Ok(text)) => (zero, text.into_bytes()),
        (zero, Err(error)) => {
            (error.utf8_error().valid_up_to().min(zero.unwrap_or(usize::MAX)), error.into_bytes())
        }
    };
    let before = String::from_utf8_lossy(&bytes[..bad_offset]);
    let line = lines(&before).last().map_or(1, |(number, _)| number);
    Err(fault(name, line, "not UTF-8 text; save the list as UTF-8"))
}

/// Each line with its number. A line ends with LF, CR LF or CR.
fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut rest = Some(text);
    let lines = std::iter::from_fn(move || {
        let text = rest?;
        let Some(end) = memchr::memchr2(b'\n', b'\r', text.as_bytes()) else { return rest.take() };
        let ending_bytes = if text[end..].starts_with("\r\n") { 2 } else { 1 };
        rest = Some(&text[end + ending_bytes..]);
        Some(&text[..end])
    });
    (1..).zip(lines)
}

/// Each line that is not blank, trimmed, with its number.
fn filled_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    lines(text).map(|(number, line)| (number, trimmed(line))).filter(|(_, line)| !line.is_empty())
}

/// Without spaces and invisible marks at its ends. Files joined end to end have a byte-order mark at
/// the start of each, and a pasted phone number often has marks of its direction.
fn trimmed(text: &str) -> &str {
    if matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']) {
        return text;
    }
    text.trim_matches(|letter: char| {
        letter.is_whitespace()
            || matches!(
                letter,
                '\u{feff}' | '\u{1a}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}'
            )
    })
}

/// A spreadsheet saves the empty columns that were once used, as separators at the end of every line.
fn without_empty_columns(text: String) -> String {
    for separator in [',', ';'] {
        if filled_lines(&text).all(|(_, line)| line.ends_with(separator)) {
            let shortened = lines(&text).map(|(_, line)| trimmed(line).trim_end_matches(separator));
            return shortened.collect::<Vec<_>>().join("\n");
        }
    }
    text
}

fn second_column(separator: &str) -> String {
    format!(
        "{separator} starts a second column; write one value a line, in double quotes if it holds {separator}"
    )
}

/// The entry on a trimmed line, or why it has none.
fn unquoted(line: &str) -> Result<Cow<'_, str>, String> {
    if let Some(rest) = line.strip_prefix('"') {
        return inside_quotes(rest);
    }
    if line.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(line.into());
    }
    match memchr::memchr2(b',', b'\t', line.as_bytes()).map(|at| line.as_bytes()[at]) {
        Some(b',') => return Err(second_column("a comma")),
        Some(_) => return Err(second_column("a tab")),
        None => {}
    }
    for (opening, closing) in OTHER_QUOTES {
        if line.strip_prefix(opening).is_some_and(|rest| rest.ends_with(closing)) {
            return Err("write a value without quotes, or in plain double quotes".into());
        }
    }
    if line.strip_prefix('\'').is_some_and(|rest| rest.starts_with(['=', '+', '-', '@'])) {
        return Err(
            "an apostrophe guards the value for a spreadsheet; take it off, or put both in double quotes"
                .into(),
        );
    }
    Ok(line.into())
}

/// The entry in `rest`, which follows an opening quote. Two quotes stand for one.
fn inside_quotes(rest: &str) -> Result<Cow<'_, str>, String> {
    let mut searched = 0;
    let closing = loop {
        let Some(found) = rest[searched..].find('"') else {
            return Err("a quote is not closed; a value cannot span lines".into());
        };
        let quote = searched + found;
        if !rest[quote + 1..].starts_with('"') {
            break quote;
        }
        searched = quote + 2;
    };
    if closing + 1 < rest.len() {
        return Err("more follows the closing quote; write one value a line, with no second column".into());
    }
    let entry = trimmed(&rest[..closing]);
    Ok(if entry.contains('"') { entry.replace("\"\"", "\"").into() } else { entry.into() })
}

/// A bracket alone does not tell, since `[::1]` and `{0f8fad5b-...}` are values.
fn refuse_json(name: &str, text: &str) -> Result<()> {
    let Some((number, line)) = filled_lines(text).next() else { return Ok(()) };
    let Some(rest) = line.strip_prefix(['[', '{']).map(str::trim_start) else { return Ok(()) };
    let is_json = rest.is_empty()
        || rest.starts_with(['"', '\'', '[', '{'])
        || serde_json::from_str::<serde_json::Value>(line).is_ok();
    if is_json { Err(fault(name, number, "JSON is not a list; write one value a line")) } else { Ok(()) }
}

fn refuse_rare_separators(name: &str, text: &str, entries: usize) -> Result<()> {
    for (separator, separator_name) in RARE_SEPARATORS {
        if !text.contains(separator) {
            continue;
        }
        let is_split = |line: &str| !line.starts_with('"') && line.contains(separator);
        let split: Vec<u32> =
            filled_lines(text).filter(|(_, line)| is_split(line)).map(|(number, _)| number).collect();
        if 2 * split.len() >= entries {
            return Err(fault(name, split[0], second_column(separator_name)));
        }
    }
    Ok(())
}

/// Whether `entry` is like `4.04E+14`, as a spreadsheet saves a number of more than 11 digits.
fn is_rounded_number(entry: &str) -> bool {
    let Some((digits, exponent)) = entry.split_once('E') else { return false };
    exponent.starts_with('+') && digits.parse::<f64>().is_ok() && exponent.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    fn texts(bytes: impl AsRef<[u8]>) -> Result<Vec<String>> {
        let list = ListFile::parse("list", bytes.as_ref().into())?;
        Ok(list.texts()?.iter().flatten().map(String::from).collect())
    }

    #[test]
    fn one_column_is_read_however_it_was_saved() {
        for text in [
            "N1\nN2",
            "N1,,\r\n,,\r\n\"N2\",,\r\n",
            "\u{feff}\"N1\"\r\n\"N2\"\r\n",
            "\rN1\r\"\"\r \" N2 \" \r",
            "\u{202a}N1\u{202c}\t\n\u{feff}N2\u{a0}\n\u{1a}",
        ] {
            assert_eq!(texts(text).unwrap(), ["N1", "N2"], "{text:?}");
        }
        let odd = ["[::1]", "{0f8f}", "5\" disk", "'s-Gravenhage", "New York", "a;b", "a|b", "1E5"];
        assert_eq!(texts(odd.join("\n")).unwrap(), odd);
    }

    #[test]
    fn any_value_can_be_written_in_quotes() {
        let mut random = StdRng::seed_from_u64(1);
        let letters = ['a', 'é', '"', '\'', ',', ';', '|', '\t', ' ', '[', '='];
        for _ in 0..500 {
            let length = random.random_range(1..6);
            let value: String = (0..length).map(|_| letters.choose(&mut random).unwrap()).collect();
            let found = texts(format!("\"{}\"\n", value.replace('"', "\"\"")));
            match value.trim() {
                "" => assert_eq!(found.unwrap_err().to_string(), "list: the list is empty"),
                value => assert_eq!(found.unwrap(), [value]),
            }
        }
    }

    #[test]
    fn other_shapes_are_refused_with_the_line_and_the_cause() {
        for (text, start) in [
            (&b"tail,model\nN1,A320\n"[..], "line 1: a comma starts a second column"),
            (b"N1\r\n\r\nN2,N3\r\nN4", "line 3: a comma"),
            (b"N1\tA320\n", "line 1: a tab"),
            (b"Fleet\ntail;model\nN1;A320\n", "line 2: a semicolon"),
            (b"N1|A320\n", "line 1: a vertical bar"),
            (b"\"N1\";\"A320\"\n", "line 1: more follows the closing quote"),
            (b"N1\n\"N2\nN3\"\n", "line 2: a quote is not closed"),
            (b"[\"N1\",\"N2\"]\n", "line 1: JSON"),
            (b"\n[\n  \"N1\"\n]\n", "line 2: JSON"),
            (b"[1]", "line 1: JSON"),
            (b"{\"N1\": 1}\n", "line 1: JSON"),
            (b"N1\n'N2'\n", "line 2: write a value without quotes"),
            (b"=\"007\"\n", "line 1: write a value without quotes"),
            (b"N1\n'-N2\n", "line 2: an apostrophe"),
            (b"imsi\n4.04E+14\n", "line 2: a long number"),
            (b"N1\r\nN\xe9\r\n", "line 2: not UTF-8"),
            (b"N\x001\x00\n\x00", "line 1: not UTF-8"),
            (b"", "the list is empty"),
            (b"\xef\xbb\xbf\n \n\"\"\n", "the list is empty"),
        ] {
            let message = texts(text).unwrap_err().to_string();
            assert!(message.starts_with(&format!("list: {start}")), "{message}");
            assert!(!message.contains("N1") && !message.contains("N2"), "{message}");
        }
    }

    #[test]
    fn only_a_first_line_without_digits_is_a_header() {
        let outcome = |text: &str| {
            let list = ListFile::parse("list", text.into()).unwrap();
            list.values("a number", |entry| entry.parse::<i32>().ok()).map_err(|error| error.to_string())
        };
        assert_eq!(outcome("\nweb port\n80\n"), Ok(vec![80]));
        assert_eq!(outcome("8O\n80\n"), Err("list: line 1: not a number".into()));
        assert_eq!(outcome("port\n"), Err("list: line 1: not a number".into()));
        assert_eq!(outcome("port\n80\nport\n"), Err("list: line 3: not a number".into()));
    }
}
