//! Files of one value a line, and columns of files, each read once.

use std::{
    collections::HashMap,
    fs,
    hash::Hash,
    sync::{Arc, Mutex, PoisonError},
};

use orcsieve::{
    AddressRanges, Error, ListFile, Value,
    arrow::{
        array::{Array, ArrayRef, BinaryArray, Int64Array},
        datatypes::DataType,
    },
};

use crate::{
    error::{Result, invalid},
    literal,
};

/// Where a list is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ListName {
    pub path: String,
    /// `None` for a file of one value a line.
    pub column: Option<String>,
}

/// What has been loaded so far.
#[derive(Default)]
pub(crate) struct Lists {
    /// Stands in for the local disk.
    reader: Option<Arc<Reader>>,
    column_reader: Option<Arc<ColumnReader>>,
    files: Cache<ListName, Arc<ListFile>>,
    values: Cache<(ListName, DataType), ArrayRef>,
    ranges: Cache<ListName, Arc<AddressRanges>>,
}

type Reader = dyn Fn(&str) -> orcsieve::Result<Vec<u8>> + Send + Sync;
type ColumnReader = dyn Fn(&str, &str) -> orcsieve::Result<ArrayRef> + Send + Sync;

type Cache<K, V> = Mutex<HashMap<K, V>>;

fn cached<K: Eq + Hash, V: Clone>(
    cache: &Cache<K, V>,
    key: K,
    load: impl FnOnce() -> Result<V>,
) -> Result<V> {
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(found) = cache.get(&key) {
        return Ok(found.clone());
    }
    Ok(cache.entry(key).or_insert(load()?).clone())
}

impl Lists {
    pub(crate) fn read_by(&self, reader: Arc<Reader>) -> Self {
        Self { reader: Some(reader), column_reader: self.column_reader.clone(), ..Self::default() }
    }

    pub(crate) fn with_columns_by(&self, column_reader: Arc<ColumnReader>) -> Self {
        Self { reader: self.reader.clone(), column_reader: Some(column_reader), ..Self::default() }
    }

    /// The values of a list, to compare with those of `data_type`.
    pub(crate) fn values(&self, name: &ListName, data_type: &DataType) -> Result<ArrayRef> {
        cached(&self.values, (name.clone(), data_type.clone()), || values(&*self.file(name)?, data_type))
    }

    /// The address ranges of a list.
    pub(crate) fn ranges(&self, name: &ListName) -> Result<Arc<AddressRanges>> {
        cached(&self.ranges, name.clone(), || Ok(Arc::new(AddressRanges::from_list(&*self.file(name)?)?)))
    }

    fn file(&self, name: &ListName) -> Result<Arc<ListFile>> {
        let path = &name.path;
        let load = || match (&name.column, &self.column_reader) {
            (None, _) => Ok(ListFile::parse(path, self.read(path)?)?),
            (Some(column), Some(reader)) => {
                Ok(ListFile::of_column(&format!("{path}: column `{column}`"), &reader(path, column)?)?)
            }
            (Some(_), None) => {
                Err(invalid("a list cannot be a column of a file here; give one value a line"))
            }
        };
        cached(&self.files, name.clone(), || load().map(Arc::new))
    }

    fn read(&self, path: &str) -> orcsieve::Result<Vec<u8>> {
        if let Some(reader) = &self.reader {
            return reader(path).map_err(|error| error.at(path));
        }
        if path.contains("://") {
            return Err(Error::invalid("a list must be a local file").at(path));
        }
        let unreadable = |error| Error::from(error).at(path);
        ListFile::check_size(path, fs::metadata(path).map_err(unreadable)?.len())?;
        fs::read(path).map_err(unreadable)
    }
}

fn values(list: &ListFile, data_type: &DataType) -> Result<ArrayRef> {
    let expected = format!("a value of type {}", literal::type_name(data_type));
    match data_type {
        DataType::Utf8 => Ok(Arc::new(list.texts()?)),
        DataType::Binary => Ok(Arc::new(BinaryArray::from(list.texts()?))),
        _ if data_type.is_signed_integer() => {
            let mut numbers = list.values(&expected, |text| integer(text, data_type))?;
            // Core searches such an array where it lies.
            numbers.sort_unstable();
            numbers.dedup();
            Ok(Arc::new(Int64Array::from(numbers)))
        }
        _ => {
            let values = list.entries().map(|text| value(&text, data_type).unwrap_or(Value::Null));
            let values = literal::array(values, data_type)?;
            list.refuse_unreadable((0..values.len()).filter(|&entry| values.is_null(entry)), &expected)?;
            let headers = values.null_count();
            Ok(values.slice(headers, values.len() - headers))
        }
    }
}

fn value(text: &str, data_type: &DataType) -> Option<Value> {
    // A spreadsheet saves a long number as 4.04E+14, which has lost its last digits.
    let is_rounded = |value: &Value| matches!(value, Value::Decimal { .. }) && text.contains(['e', 'E']);
    literal::from_text(text, data_type).filter(|value| !(is_whole(data_type) && is_rounded(value)))
}

/// The number in `text`, if the signed integers of `data_type` have it.
fn integer(text: &str, data_type: &DataType) -> Option<i64> {
    let spelled_otherwise = || i64::try_from(literal::ticks(&value(text, data_type)?, data_type)?).ok();
    let number = text.parse().ok().or_else(spelled_otherwise)?;
    let bits = 8 * data_type.primitive_width()?;
    matches!(number >> (bits - 1), 0 | -1).then_some(number)
}

fn is_whole(data_type: &DataType) -> bool {
    data_type.is_integer() || matches!(data_type, DataType::Decimal128(_, 0))
}
