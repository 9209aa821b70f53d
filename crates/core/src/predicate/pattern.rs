//! `LIKE` patterns and regular expressions, run over a whole array of strings.

use arrow::{
    array::{Array, BinaryArray, BooleanBufferBuilder},
    buffer::BooleanBuffer,
};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

use super::bytewise::{between, is_equal};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Pattern {
    /// The text before, between and after the wildcards of a `LIKE`. Any piece may be empty.
    pieces: Vec<Vec<u8>>,
    matcher: Matcher,
}

#[derive(Clone)]
enum Matcher {
    /// There is no wildcard.
    Equal,
    /// Between the first piece and the last come `middles` in order, with any text around each.
    Pieces {
        middles: Vec<Finder<'static>>,
    },
    Regex(Regex),
}

/// Where a literal is in the values that match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    Start,
    Inside,
    End,
}

fn compile(pattern: &str) -> Result<Matcher> {
    let regex = RegexBuilder::new(pattern).build().map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::invalid(format!("the pattern is no regular expression: {cause}"))
    });
    regex.map(Matcher::Regex)
}

impl Pattern {
    pub(super) fn regex(pattern: &str) -> Result<Self> {
        Ok(Self { pieces: Vec::new(), matcher: compile(pattern)? })
    }

    pub(super) fn like(pattern: &str) -> Result<Self> {
        // The literal text between wildcards, and the pattern as a regular expression.
        let (mut pieces, mut piece, mut regex) = (Vec::new(), String::new(), String::from("(?s)^"));
        let (mut letters, mut counts_letters) = (pattern.chars(), false);
        while let Some(letter) = letters.next() {
            if matches!(letter, '%' | '_') {
                counts_letters |= letter == '_';
                regex += &regex::escape(&piece);
                regex += if letter == '_' { "." } else { ".*" };
                pieces.push(std::mem::take(&mut piece).into_bytes());
            } else {
                let literal = if letter == '\\' { letters.next() } else { Some(letter) };
                piece.push(
                    literal.ok_or_else(|| Error::invalid("a LIKE pattern ends with its escape character"))?,
                );
            }
        }
        regex += &regex::escape(&piece);
        pieces.push(piece.into_bytes());
        let matcher = match &pieces[..] {
            _ if counts_letters => compile(&(regex + "$"))?,
            [_, middles @ .., _] => {
                let middles = middles.iter().filter(|middle| !middle.is_empty());
                Matcher::Pieces { middles: middles.map(|middle| Finder::new(middle).into_owned()).collect() }
            }
            _ => Matcher::Equal,
        };
        Ok(Self { pieces, matcher })
    }

    /// What every match starts with.
    pub(super) fn prefix(&self) -> &[u8] {
        self.pieces.first().map_or(&[], Vec::as_slice)
    }

    /// Whether it has no wildcard.
    pub(super) fn is_literal(&self) -> bool {
        matches!(self.matcher, Matcher::Equal)
    }

    fn suffix(&self) -> &[u8] {
        self.pieces.last().map_or(&[], Vec::as_slice)
    }

    /// The pieces of text that every match has.
    pub(super) fn literals(&self) -> impl Iterator<Item = (Place, &[u8])> {
        let place = |at: usize| match at {
            0 => Place::Start,
            _ if at + 1 == self.pieces.len() => Place::End,
            _ => Place::Inside,
        };
        let pieces = self.pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty());
        pieces.map(move |(at, piece)| (place(at), &piece[..]))
    }

    /// The regular expression that it runs as, if it does.
    pub(super) fn regex_text(&self) -> Option<&str> {
        if let Matcher::Regex(regex) = &self.matcher { Some(regex.as_str()) } else { None }
    }

    /// Whether some value from `low` to `high` has the prefix.
    pub(super) fn may_match_some(&self, low: &[u8], high: &[u8]) -> bool {
        let prefix = self.prefix();
        prefix.is_empty() || high >= prefix && (low <= prefix || low.starts_with(prefix))
    }

    /// Whether the prefix alone makes every value from `low` to `high` a match.
    pub(super) fn matches_all(&self, low: &[u8], high: &[u8]) -> bool {
        matches!(&self.matcher, Matcher::Pieces { middles } if middles.is_empty())
            && self.suffix().is_empty()
            && low.starts_with(self.prefix())
            && high.starts_with(self.prefix())
    }

    pub(super) fn matches(&self, value: &[u8]) -> bool {
        match &self.matcher {
            Matcher::Equal => is_equal(value, self.prefix()),
            Matcher::Regex(regex) => regex.is_match(value),
            Matcher::Pieces { middles } => {
                let inner = between(value, self.prefix(), self.suffix());
                let after =
                    |rest, middle: &Finder| <[u8]>::get(rest, middle.find(rest)? + middle.needle().len()..);
                inner.and_then(|inner| middles.iter().try_fold(inner, after)).is_some()
            }
        }
    }

    /// The result for each row; that of a null row means nothing.
    pub(super) fn run(&self, array: &BinaryArray) -> BooleanBuffer {
        match &self.matcher {
            Matcher::Pieces { middles } if self.prefix().is_empty() && !middles.is_empty() => self.search(
                array,
                middles.iter().max_by_key(|middle| middle.needle().len()).unwrap_or(&middles[0]),
            ),
            _ => with_prefix(array, self.prefix(), |value| self.matches(value)),
        }
    }

    /// Looks for `piece` in the bytes of all rows at once, and tests only the rows where it starts.
    fn search(&self, array: &BinaryArray, piece: &Finder) -> BooleanBuffer {
        let offset = |offset: &i32| offset.unsigned_abs() as usize;
        let (offsets, mut matched) = (array.value_offsets(), BooleanBufferBuilder::new(array.len()));
        matched.append_n(array.len(), false);
        let (bytes, mut row) = (&array.value_data()[..offset(&offsets[array.len()])], 0);
        while let Some(found) = piece.find(&bytes[offset(&offsets[row])..]) {
            let found = offset(&offsets[row]) + found;
            row += offsets[row + 1..].iter().take_while(|end| offset(end) <= found).count();
            matched.set_bit(row, self.matches(array.value(row)));
            row += 1;
        }
        matched.finish()
    }
}

/// `test` of each row that may start with `prefix`, and false for the others. One word of each row
/// turns most of them away.
#[inline]
pub(super) fn with_prefix(array: &BinaryArray, prefix: &[u8], test: impl Fn(&[u8]) -> bool) -> BooleanBuffer {
    let (mut word, mut mask, size) = ([0; 8], [0; 8], prefix.len().min(8));
    word[..size].copy_from_slice(&prefix[..size]);
    mask[..size].fill(0xff);
    let (word, mask) = (u64::from_le_bytes(word), u64::from_le_bytes(mask));
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    BooleanBuffer::collect_bool(array.len(), |row| {
        let first = bytes[offsets[row].cast_unsigned() as usize..].first_chunk();
        first.is_none_or(|first| u64::from_le_bytes(*first) & mask == word) && test(array.value(row))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::{
        array::{RecordBatch, StringArray},
        compute::kernels::comparison::like,
    };

    use super::*;
    use crate::Predicate;

    #[test]
    fn a_binary_column_is_matched_by_its_bytes() {
        let values = BinaryArray::from_opt_vec(vec![Some(b"a\xffb"), Some(b"a\xff"), None]);
        let batch = RecordBatch::try_from_iter([("bytes", Arc::new(values) as _)]).unwrap();
        let matched = Predicate::like("bytes", "a%b").evaluate(&batch).unwrap();
        assert_eq!(matched.iter().collect::<Vec<_>>(), [Some(true), Some(false), None]);
    }

    #[test]
    fn every_short_pattern_agrees_with_arrow() {
        let words = |letters: &[&str], longest: usize| {
            let longer = |all: &Vec<String>| {
                Some(all.iter().flat_map(|w| letters.iter().map(move |l| format!("{w}{l}"))).collect())
            };
            std::iter::successors(Some(vec![String::new()]), longer)
                .take(longest + 1)
                .flatten()
                .collect::<Vec<_>>()
        };
        let values = StringArray::from(words(&["a", "é", "%", "\n"], 3)).slice(1, 80);
        for pattern in words(&["a", "é", "%", "_", "\\%"], 4) {
            let expected = like(&values, &StringArray::new_scalar(&pattern)).unwrap();
            assert_eq!(
                &Pattern::like(&pattern).unwrap().run(&values.clone().into()),
                expected.values(),
                "{pattern}"
            );
        }
    }
}
