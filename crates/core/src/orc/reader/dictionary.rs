//! Strings stored as keys into a stripe's dictionary.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, DictionaryArray, Int32Array},
    buffer::NullBuffer,
    compute::take,
    datatypes::{ArrowNativeType, DataType, Int32Type},
};

use super::{
    Allowance, Marked, Shape, ValueReader,
    build::Builder,
    disk_dictionary::DiskDictionary,
    nulls::spread,
    strings::{COPY_BYTES, MAX_RESERVED_BYTES, Offsets, StringKind, byte_array, total_length, trim_padding},
};
use crate::{
    Error, Result,
    orc::{
        compression::Stream,
        encoding::{IntegerDecoder, Rows},
        format::{ColumnStreams, Stripe},
    },
    storage::Reservation,
};

/// A dictionary that is loaded only as far as keys have asked.
pub(super) struct Dictionary {
    stored_lengths: IntegerDecoder<i32>,
    stored_bytes: Stream,
    size: usize,
    content: StringKind,
    lengths: Vec<i32>,
    starts: Vec<usize>,
    /// Ends with [`COPY_BYTES`] of padding.
    bytes: Vec<u8>,
    shortest: usize,
    longest: usize,
    ascii: bool,
    memory: Reservation,
}

impl Dictionary {
    pub fn new(
        stored_lengths: IntegerDecoder<i32>,
        stored_bytes: Stream,
        size: usize,
        content: StringKind,
        memory: Reservation,
    ) -> Self {
        let (lengths, starts, bytes) = (Vec::new(), Vec::new(), vec![0; COPY_BYTES]);
        Self {
            stored_lengths,
            stored_bytes,
            size,
            content,
            lengths,
            starts,
            bytes,
            shortest: usize::MAX,
            longest: 0,
            ascii: true,
            memory,
        }
    }

    /// Whether the first `entries` have found room. If not, only [`Self::move_to_disk`] may follow.
    fn load(&mut self, entries: usize, allowance: &Allowance) -> Result<bool> {
        const INDEX_BYTES: usize = size_of::<i32>() + size_of::<usize>();
        let (first, mut start) = (self.lengths.len(), self.bytes.len() - COPY_BYTES);
        if entries <= first {
            return Ok(true);
        }
        if !allowance.take_for_dictionary((entries - first) * INDEX_BYTES) {
            return Ok(false);
        }
        let index_bytes = entries * INDEX_BYTES;
        self.memory.resize(index_bytes + start)?;
        self.stored_lengths
            .read(Rows::all(entries - first), &mut self.lengths)
            .map_err(|e| e.at("LENGTH stream"))?;
        let size = total_length(&self.lengths[first..])?;
        if !allowance.take_for_dictionary(size) {
            return Ok(false);
        }
        self.memory.resize(index_bytes + start + size)?;
        self.bytes.reserve(size.min(MAX_RESERVED_BYTES));
        self.bytes.truncate(start);
        let append = |piece: &[u8]| self.bytes.extend_from_slice(piece);
        self.stored_bytes.read_pieces(size, 1, append).map_err(|e| e.at("DICTIONARY_DATA stream"))?;
        if self.content.padded {
            trim_padding(&mut self.lengths[first..], &mut self.bytes)?;
        }
        self.ascii &= self.bytes[start..].is_ascii();
        self.bytes.extend([0; COPY_BYTES]);
        for length in self.lengths[first..].iter().map(|length| length.unsigned_abs() as usize) {
            self.starts.push(start);
            start += length;
            (self.shortest, self.longest) = (self.shortest.min(length), self.longest.max(length));
        }
        Ok(true)
    }

    /// All the entries, loaded or not.
    fn move_to_disk(&mut self) -> Result<DiskDictionary> {
        let mut on_disk = DiskDictionary::create()?;
        for (&start, length) in self.starts.iter().zip(&self.lengths) {
            on_disk.push(&self.bytes[start..][..length.unsigned_abs() as usize])?;
        }
        let (mut lengths, mut entry) = (self.lengths.split_off(on_disk.len()), Vec::new());
        while on_disk.len() < self.size {
            if lengths.is_empty() {
                let next = Rows::all((self.size - on_disk.len()).min(1 << 14));
                self.stored_lengths.read(next, &mut lengths).map_err(|e| e.at("LENGTH stream"))?;
            }
            for length in lengths.drain(..) {
                entry.clear();
                let append = |piece: &[u8]| entry.extend_from_slice(piece);
                let read = self.stored_bytes.read_pieces(total_length(&[length])?, 1, append);
                read.map_err(|e| e.at("DICTIONARY_DATA stream"))?;
                if self.content.padded {
                    trim_padding(&mut [length], &mut entry)?;
                }
                on_disk.push(&entry)?;
            }
        }
        Ok(on_disk)
    }

    /// The strings of `keys`; `None` if their entries find no room, as with [`Self::load`].
    fn look_up(&mut self, keys: &[i32], allowance: &Allowance) -> Result<Option<(Offsets, Vec<u8>)>> {
        if !self.load(entries_reached(keys, self.size)?, allowance)? {
            return Ok(None);
        }
        let offsets = match self.lengths[..] {
            [length, ..] if self.shortest == self.longest => Offsets::of(keys.iter().map(|_| length)),
            ref lengths => Offsets::of(keys.iter().map(|key| lengths[key.cast_unsigned() as usize])),
        };
        let size = offsets.take_room(allowance)?;
        let bytes = match self.longest {
            0..=1 => self.copy_short::<1>(keys, offsets.starts(), size),
            2..=4 => self.copy_short::<4>(keys, offsets.starts(), size),
            5..=8 => self.copy_short::<8>(keys, offsets.starts(), size),
            9..=16 => self.copy_short::<16>(keys, offsets.starts(), size),
            17..=COPY_BYTES => self.copy_short::<COPY_BYTES>(keys, offsets.starts(), size),
            _ => self.copy_long(keys, size),
        };
        Ok(Some((offsets, bytes)))
    }

    /// Copies the entries of `keys`, which are at most `WIDTH` bytes long, `WIDTH` bytes at a time.
    fn copy_short<const WIDTH: usize>(&self, keys: &[i32], offsets: &[i32], size: usize) -> Vec<u8> {
        let (starts, bytes, mut out) = (&self.starts[..], &self.bytes[..], vec![0; size + WIDTH]);
        for (key, offset) in keys.iter().zip(offsets) {
            let (from, to) = (starts[key.cast_unsigned() as usize], offset.cast_unsigned() as usize);
            out[to..to + WIDTH].copy_from_slice(&bytes[from..from + WIDTH]);
        }
        out.truncate(size);
        out
    }

    fn copy_long(&self, keys: &[i32], size: usize) -> Vec<u8> {
        let mut out = Vec::with_capacity(size);
        for key in keys.iter().map(|key| key.cast_unsigned() as usize) {
            out.extend_from_slice(
                &self.bytes[self.starts[key]..][..self.lengths[key].cast_unsigned() as usize],
            );
        }
        out
    }
}

/// How many of a dictionary's `size` entries `keys` reach.
fn entries_reached(keys: &[i32], size: usize) -> Result<usize> {
    match keys.iter().map(|key| key.cast_unsigned()).max().map_or(0, |last| last as usize + 1) {
        entries if entries <= size => Ok(entries),
        entries => {
            Err(Error::corrupt(format!("key {} is outside a dictionary of {size} entries", entries - 1)))
        }
    }
}

pub(super) enum Entries {
    /// Looked up for each row.
    Lazy(Box<Dictionary>),
    /// Loaded whole beforehand; batches are dictionary arrays that share it.
    Shared(ArrayRef),
    OnDisk {
        dictionary: DiskDictionary,
        text: bool,
    },
}

pub(super) struct DictionaryStrings {
    pub data: Marked<IntegerDecoder<i32>>,
    pub keys: Vec<i32>,
    pub entries: Entries,
    pub allowance: Arc<Allowance>,
}

impl ValueReader for DictionaryStrings {
    fn seek(&mut self, group: usize) {
        self.data.seek(group, IntegerDecoder::seek);
    }

    fn read(&mut self, rows: Rows) -> Result<()> {
        self.data.decoder.read(rows, &mut self.keys).map_err(|e| e.at("DATA stream"))
    }

    fn finish(&mut self, _: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        self.look_up(nulls)
    }
}

impl DictionaryStrings {
    /// Takes the batch's keys, and gives their strings.
    fn look_up(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let dictionary = match &mut self.entries {
            Entries::Lazy(dictionary) => dictionary,
            Entries::Shared(entries) => {
                entries_reached(&self.keys, entries.len())?;
                let keys = Int32Array::try_new(spread(&mut self.keys, nulls.as_ref()).into(), nulls)?;
                // SAFETY: every key of a valid row was just checked against the entries.
                return Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, entries.clone()) }));
            }
            Entries::OnDisk { dictionary, text } => {
                entries_reached(&self.keys, dictionary.len())?;
                let (mut lengths, bytes) = dictionary.look_up(&self.keys, &self.allowance)?;
                self.keys.clear();
                return byte_array(Offsets::take(&mut lengths), bytes, nulls, *text, false);
            }
        };
        let text = dictionary.content.text;
        let Some((offsets, bytes)) = dictionary.look_up(&self.keys, &self.allowance)? else {
            self.entries = Entries::OnDisk { dictionary: dictionary.move_to_disk()?, text };
            return self.look_up(nulls);
        };
        self.keys.clear();
        byte_array(offsets, bytes, nulls, text, dictionary.ascii)
    }
}

/// All the entries of the dictionary that `streams` has for the column of `shape`; `None` if
/// `allowance` has no room for them.
pub(crate) fn read_dictionary(
    stripe: &Stripe,
    streams: &ColumnStreams,
    shape: &Shape,
    column: usize,
    allowance: &Arc<Allowance>,
) -> Result<Option<ArrayRef>> {
    let read = || {
        let mut all = Builder { stripe, streams, entries: None, allowance }.dictionary(shape, column)?;
        if !all.load(all.size, allowance)? {
            return Ok(None);
        }
        all.bytes.truncate(all.bytes.len() - COPY_BYTES);
        byte_array(Offsets::take(&mut all.lengths), all.bytes, None, all.content.text, all.ascii).map(Some)
    };
    read().map_err(|error| error.in_column(shape.field.name()))
}

/// The values of a dictionary array; any other array as it is.
pub(crate) fn plain(array: &ArrayRef) -> Result<ArrayRef> {
    match array.as_any_dictionary_opt() {
        Some(dictionary) => Ok(take(dictionary.values(), dictionary.keys(), None)?),
        None => Ok(array.clone()),
    }
}

/// The bytes of the strings that the keys of a dictionary array stand for; `None` for any other array.
pub(crate) fn entry_bytes(array: &ArrayRef) -> Option<usize> {
    let encoded = array.as_dictionary_opt::<Int32Type>()?;
    let offsets = match encoded.values().data_type() {
        DataType::Utf8 => encoded.values().as_string::<i32>().value_offsets(),
        DataType::Binary => encoded.values().as_binary::<i32>().value_offsets(),
        _ => return None,
    };
    let length = |key: i32| (offsets[key.as_usize() + 1] - offsets[key.as_usize()]).as_usize();
    Some(match encoded.nulls() {
        None => encoded.keys().values().iter().copied().map(length).sum(),
        Some(nulls) => nulls.valid_indices().map(|row| length(encoded.keys().value(row))).sum(),
    })
}
