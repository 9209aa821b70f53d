//! The encoder of strings and binary values.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StringArray};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{
    encoder::{Encoded, Encoder},
    statistics::RowGroup,
    stream::{Compressor, IntegerStream, OutputStream},
    types::OrcType,
};
use crate::{
    Error, Result,
    orc::format::proto::{EncodingKind, StreamKind, TypeKind},
};

/// Fewer values than this say too little about how often values repeat.
const MIN_VALUES_TO_JUDGE: usize = 4096;

/// The distinct values of a stripe so far, and which of them each row holds.
#[derive(Default)]
struct DictionaryBuilder {
    table: HashTable<u32>,
    hasher: RandomState,
    bytes: Vec<u8>,
    entries: Vec<DictionaryEntry>,
    rows: Vec<u32>,
    group_ends: Vec<usize>,
}

struct DictionaryEntry {
    start: usize,
    end: usize,
    /// The last row group whose statistics have seen the value.
    group: usize,
}

impl DictionaryBuilder {
    fn value(&self, id: u32) -> &[u8] {
        let entry = &self.entries[id as usize];
        &self.bytes[entry.start..entry.end]
    }

    #[expect(clippy::cast_possible_truncation, reason = "the stripe ends long before 2^32 entries")]
    fn add(&mut self, values: &BinaryArray, group: &mut RowGroup) {
        let group_number = self.group_ends.len();
        let Self { table, hasher, bytes, entries, rows, .. } = self;
        rows.reserve(values.len());
        for value in (0..values.len()).map(|row| values.value(row)) {
            let hash = hasher.hash_one(value);
            let text = |id: &u32| &bytes[entries[*id as usize].start..entries[*id as usize].end];
            let id = match table.find(hash, |id| text(id) == value) {
                Some(&id) => id,
                None => {
                    let id = entries.len() as u32;
                    table.insert_unique(hash, id, |id| hasher.hash_one(text(id)));
                    entries.push(DictionaryEntry {
                        start: bytes.len(),
                        end: bytes.len() + value.len(),
                        group: usize::MAX,
                    });
                    bytes.extend_from_slice(value);
                    id
                }
            };
            rows.push(id);
            if std::mem::replace(&mut entries[id as usize].group, group_number) != group_number {
                group.statistics.add_text(value);
                group.hash_bytes(value);
            }
        }
    }

    fn pays(&self) -> bool {
        !self.rows.is_empty() && self.entries.len() * 5 <= self.rows.len() * 4
    }

    fn groups(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.group_ends.iter().copied());
        starts.zip(&self.group_ends).map(|(start, &end)| &self.rows[start..end])
    }

    fn finish(&self, compressor: &mut Compressor) -> Result<Encoded> {
        let mut sorted: Vec<u32> = (0..).take(self.entries.len()).collect();
        sorted.sort_unstable_by_key(|&id| self.value(id));
        let mut ranks = vec![0; sorted.len()];
        let mut entries = Direct::new();
        for (rank, &id) in (0..).zip(&sorted) {
            ranks[id as usize] = rank;
            entries.push(self.value(id));
        }
        entries.end_group(compressor)?;
        let mut rows = IntegerStream::new(false);
        for group in self.groups() {
            rows.values.extend(group.iter().map(|&id| ranks[id as usize]));
            rows.end_group(compressor)?;
        }
        let mut streams = vec![
            rows.finish(StreamKind::Data, compressor)?,
            entries.lengths.finish(StreamKind::Length, compressor)?,
            entries.data.finish(StreamKind::DictionaryData, compressor)?,
        ];
        streams[1..].iter_mut().for_each(|stream| stream.positions.clear());
        Ok(Encoded {
            kind: EncodingKind::DictionaryV2,
            dictionary_size: sorted.len().try_into().ok(),
            streams,
        })
    }
}

/// Values one after another, and their lengths.
struct Direct {
    data: OutputStream,
    lengths: IntegerStream,
}

impl Direct {
    fn new() -> Self {
        Self { data: OutputStream::default(), lengths: IntegerStream::new(false) }
    }

    fn push(&mut self, value: &[u8]) {
        self.data.pending.extend_from_slice(value);
        self.lengths.values.push(value.len() as i64);
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.data.end_group(&[], compressor)?;
        self.lengths.end_group(compressor)
    }
}

/// Each stripe of strings starts with a dictionary, and gives it up once it does not pay.
pub(super) struct TextEncoder {
    kind: TypeKind,
    max_characters: Option<u32>,
    dictionary: Option<DictionaryBuilder>,
    direct: Direct,
}

impl TextEncoder {
    pub(super) fn new(orc_type: &OrcType) -> Self {
        let dictionary = (orc_type.kind != TypeKind::Binary).then(DictionaryBuilder::default);
        Self { kind: orc_type.kind, max_characters: orc_type.length, dictionary, direct: Direct::new() }
    }

    /// The stored form of `values`: checked against the declared length, and padded for `char`.
    fn stored(&self, values: &StringArray) -> Result<BinaryArray> {
        let Some(most) = self.max_characters else { return Ok(values.clone().into()) };
        let mut padded = BinaryBuilder::new();
        for value in values.iter().flatten() {
            let characters = value.chars().count();
            let Some(room) = (most as usize).checked_sub(characters) else {
                return Err(Error::invalid(format!(
                    "a value has {characters} characters, and its type allows {most}"
                )));
            };
            if self.kind == TypeKind::Char {
                if padded.values_slice().len() + value.len() + room > i32::MAX as usize {
                    return Err(Error::limit(format!("a row group of char({most}) is over 2 GiB")));
                }
                padded.append_value(format!("{value}{}", " ".repeat(room)));
            }
        }
        Ok(if self.kind == TypeKind::Char { padded.finish() } else { values.clone().into() })
    }

    fn drop_dictionary_unless_it_pays(
        &mut self,
        min_values: usize,
        compressor: &mut Compressor,
    ) -> Result<()> {
        if let Some(dictionary) =
            self.dictionary.take_if(|dictionary| dictionary.rows.len() >= min_values && !dictionary.pays())
        {
            for group in dictionary.groups() {
                group.iter().for_each(|&id| self.direct.push(dictionary.value(id)));
                self.direct.end_group(compressor)?;
            }
        }
        Ok(())
    }
}

impl Encoder for TextEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let values = match values.as_string_opt() {
            Some(strings) => self.stored(strings)?,
            None => values.as_binary().clone(),
        };
        let offsets = values.value_offsets();
        let bytes = &values.value_data()[offsets[0] as usize..offsets[values.len()] as usize];
        group.statistics.add_sum(Some(bytes.len() as i128));
        if let Some(dictionary) = &mut self.dictionary {
            dictionary.add(&values, group);
            return Ok(Vec::new());
        }
        self.direct.data.pending.extend_from_slice(bytes);
        self.direct.lengths.values.extend(offsets.windows(2).map(|pair| i64::from(pair[1] - pair[0])));
        let each = (0..values.len()).map(|row| values.value(row));
        if self.kind != TypeKind::Binary {
            each.clone().for_each(|value| group.statistics.add_text(value));
        }
        if group.hashes.is_some() {
            each.for_each(|value| group.hash_bytes(value));
        }
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        let Some(dictionary) = &mut self.dictionary else { return self.direct.end_group(compressor) };
        dictionary.group_ends.push(dictionary.rows.len());
        self.drop_dictionary_unless_it_pays(MIN_VALUES_TO_JUDGE, compressor)
    }

    fn buffered_bytes(&self) -> usize {
        match &self.dictionary {
            Some(dictionary) => {
                dictionary.bytes.len()
                    + size_of_val(dictionary.entries.as_slice())
                    + size_of_val(dictionary.rows.as_slice())
            }
            None => self.direct.data.buffered_bytes() + self.direct.lengths.buffered_bytes(),
        }
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        self.drop_dictionary_unless_it_pays(0, compressor)?;
        let next = (self.kind != TypeKind::Binary).then(DictionaryBuilder::default);
        if let Some(dictionary) = std::mem::replace(&mut self.dictionary, next) {
            return dictionary.finish(compressor);
        }
        let data = self.direct.data.finish(StreamKind::Data, compressor)?;
        Ok(Encoded::new(
            EncodingKind::DirectV2,
            [data, self.direct.lengths.finish(StreamKind::Length, compressor)?],
        ))
    }
}
