//! Turning a column's values into entries: a key, and the row group that holds it.

use std::{collections::BTreeMap, io::Write};

use arrow::{
    array::{ArrayRef, AsArray},
    compute::cast,
    datatypes::{DataType, Decimal128Type, Int64Type, TimeUnit},
};

use crate::{
    Error, Result,
    index::format::{BodyWriter, Key, MAX_KEY_BYTES, Place, Section, number_key, wide_key},
};

/// What an allocator adds to each key of bytes.
const ALLOCATION_BYTES: usize = 16;

/// The type to read a column as, for one that is `stored` so. Strings come as bytes, which need not be UTF-8.
pub(super) fn type_to_read(stored: &DataType) -> Result<DataType> {
    match stored {
        DataType::Utf8 | DataType::Binary => Ok(DataType::Binary),
        DataType::Timestamp(_, zone) => Ok(DataType::Timestamp(TimeUnit::Microsecond, zone.clone())),
        DataType::Date32 | DataType::Decimal128(..) => Ok(stored.clone()),
        _ if stored.is_integer() => Ok(stored.clone()),
        _ => Err(Error::unsupported(
            "only integers, strings, dates, timestamps, decimals and binaries can be indexed",
        )),
    }
}

/// Entries in no order.
#[derive(Default)]
pub(super) struct Entries {
    numbers: BTreeMap<Section, Vec<(u64, Place)>>,
    texts: BTreeMap<Section, Vec<(Vec<u8>, Place)>>,
    size_bytes: usize,
}

impl Entries {
    /// Roughly the memory that they fill.
    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// Adds the `values` of one row group, which have a [`type_to_read`]. Nulls are left out.
    pub fn add(&mut self, values: &ArrayRef, place: Place) -> Result<()> {
        let section = match values.data_type() {
            DataType::Binary => {
                values.as_binary::<i32>().iter().flatten().for_each(|text| self.add_text(text, place));
                return Ok(());
            }
            DataType::Decimal128(_, scale) => {
                let all_digits = values.as_primitive::<Decimal128Type>().iter().flatten();
                all_digits.for_each(|digits| self.add_decimal(digits, scale.unsigned_abs(), place));
                return Ok(());
            }
            DataType::Date32 => Section::Date,
            DataType::Timestamp(_, None) => Section::WallClock,
            DataType::Timestamp(_, Some(_)) => Section::Instant,
            _ => Section::Number { scale: 0 },
        };
        let numbers = cast(values, &DataType::Int64)?;
        let entries =
            numbers.as_primitive::<Int64Type>().iter().flatten().map(|number| (number_key(number), place));
        self.numbers.entry(section).or_default().extend(entries);
        self.size_bytes += (values.len() - values.null_count()) * size_of::<(u64, Place)>();
        Ok(())
    }

    fn add_text(&mut self, text: &[u8], place: Place) {
        match Section::of_text(text) {
            Some((section, key)) => self.add_number(section, key, place),
            None => self.add_bytes(Section::Bytes, text[..text.len().min(MAX_KEY_BYTES)].to_vec(), place),
        }
    }

    fn add_decimal(&mut self, digits: i128, scale: u8, place: Place) {
        match i64::try_from(digits) {
            Ok(digits) => self.add_number(Section::Number { scale }, number_key(digits), place),
            Err(_) => self.add_bytes(Section::WideNumber { scale }, wide_key(digits), place),
        }
    }

    fn add_number(&mut self, section: Section, key: u64, place: Place) {
        self.size_bytes += size_of::<(u64, Place)>();
        self.numbers.entry(section).or_default().push((key, place));
    }

    fn add_bytes(&mut self, section: Section, key: Vec<u8>, place: Place) {
        self.size_bytes += size_of::<(Vec<u8>, Place)>() + key.len() + ALLOCATION_BYTES;
        self.texts.entry(section).or_default().push((key, place));
    }

    /// Writes them in order, each once.
    pub fn write_sorted(self, body: &mut BodyWriter<impl Write>) -> Result<()> {
        write_sections(self.numbers, body)?;
        write_sections(self.texts, body)
    }
}

fn write_sections<K: Key>(
    sections: BTreeMap<Section, Vec<(K, Place)>>,
    body: &mut BodyWriter<impl Write>,
) -> Result<()> {
    for (section, mut entries) in sections {
        entries.sort_unstable();
        entries.dedup();
        let mut writer = body.section(section);
        entries.into_iter().try_for_each(|(key, place)| writer.push(key, place))?;
        writer.finish()?;
    }
    Ok(())
}
