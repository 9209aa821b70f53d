//! The grouping and order of keys, for code that must agree with the router about them.

use arrow::array::RecordBatch;

use super::{
    groups::Groups,
    key::{self, Cell, KeyList},
    spec::KeySpec,
};
use crate::{Error, Result};

/// The sort columns of each row, as bytes whose order is the rows' order.
pub(crate) struct SortKeys(KeyList);

impl SortKeys {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> &[u8] {
        self.0.get(row)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter()
    }
}

impl KeySpec {
    /// Each row's number among the distinct file keys of `batch`, and the first row of each of those.
    pub(crate) fn group_by_file_key(&self, batch: &RecordBatch) -> Result<(Vec<u32>, Vec<usize>)> {
        let groups = Groups::new(&self.bind(batch)?.0, batch.num_rows());
        Ok((groups.of_row, groups.first_rows))
    }

    /// The file key of each of `rows`, as bytes whose order is the keys' order.
    pub(crate) fn file_keys(&self, batch: &RecordBatch, rows: &[usize]) -> Result<Vec<Vec<u8>>> {
        let (columns, _) = self.bind(batch)?;
        let key_of = |&row: &usize| {
            let mut key = Vec::new();
            key::encode(self.file_columns(), &columns, row, &mut key);
            key
        };
        Ok(rows.iter().map(key_of).collect())
    }

    /// The values in one of the [`file_keys`](Self::file_keys).
    pub(crate) fn values_of(&self, key: &[u8]) -> Result<Vec<Cell>> {
        key::decode(self.file_columns(), key).ok_or_else(|| Error::corrupt("a key does not fit its columns"))
    }

    pub(crate) fn sort_keys(&self, batch: &RecordBatch) -> Result<SortKeys> {
        let (_, columns) = self.bind(batch)?;
        let (mut keys, mut key) = (KeyList::default(), Vec::new());
        for row in 0..batch.num_rows() {
            key.clear();
            key::encode(self.sort_columns(), &columns, row, &mut key);
            keys.push(&key);
        }
        Ok(SortKeys(keys))
    }
}
