//! One stripe: where its streams lie, and its indexes.

use std::{
    iter,
    ops::Range,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use super::{
    Tail, parse,
    proto::{self, EncodingKind, StreamKind},
};
use crate::{
    Error, Result,
    orc::{
        compression::{Pool, check_metadata_size},
        trust::{self, Level},
    },
    sizes::length,
    storage::Storage,
};

const STREAM_KINDS: usize = StreamKind::BloomFilterUtf8 as usize + 1;

/// A stripe with more row groups is read as if it had no index, which bounds what a damaged row
/// count can make us allocate.
const MAX_ROW_GROUPS: usize = 1 << 20;

pub(crate) struct Stripe {
    pub tail: Arc<Tail>,
    pub storage: Storage,
    pub pool: Arc<Pool>,
    pub rows: usize,
    /// The rows of a row group; those of the stripe if it has no index.
    pub stride: usize,
    pub writer_time_zone: Option<String>,
    columns: Vec<StripeColumn>,
}

#[derive(Default)]
struct StripeColumn {
    streams: [Range<u64>; STREAM_KINDS],
    encoding: Option<proto::ColumnEncoding>,
    stored_index: OnceLock<Bytes>,
    index: OnceLock<Option<proto::RowIndex>>,
}

impl Stripe {
    /// Reads the footer of stripe `number`.
    pub fn read(tail: Arc<Tail>, number: usize, storage: Storage, pool: Arc<Pool>) -> Result<Self> {
        let extent = &tail.stripes[number];
        check_metadata_size(length(&extent.footer)).map_err(|e| e.at("cannot read the stripe footer"))?;
        let stored = storage.fetch_one(extent.footer.clone())?;
        let footer: proto::StripeFooter = parse(tail.codec.decompress_all(&stored, &pool), "stripe footer")?;
        let mut encodings = footer.columns.into_iter();
        let column = |_| StripeColumn { encoding: encodings.next(), ..StripeColumn::default() };
        let mut columns: Vec<_> = tail.columns.iter().map(column).collect();
        let mut offset = extent.streams.start;
        for stream in &footer.streams {
            let end = offset.saturating_add(stream.length());
            if end > extent.streams.end {
                return Err(Error::corrupt(format!(
                    "a stream of column {} lies outside the stripe",
                    stream.column()
                )));
            }
            let column = columns.get_mut(stream.column() as usize).zip(usize::try_from(stream.kind()).ok());
            if let Some(range) = column.and_then(|(column, kind)| column.streams.get_mut(kind)) {
                *range = offset..end;
            }
            offset = end;
        }
        let rows = extent.rows;
        let indexed = tail.row_index_stride > 0 && rows / tail.row_index_stride < MAX_ROW_GROUPS;
        let stride = if indexed { tail.row_index_stride } else { rows.max(1) };
        let writer_time_zone = footer.writer_timezone.filter(|name| !name.is_empty());
        Ok(Self { tail, storage, pool, rows, stride, writer_time_zone, columns })
    }

    pub fn row_groups(&self) -> usize {
        self.rows.div_ceil(self.stride)
    }

    pub fn rows_of_group(&self, group: usize) -> Range<usize> {
        group * self.stride..self.rows.min((group + 1) * self.stride)
    }

    /// Where a stream lies in the file; empty if it is absent.
    pub fn stream(&self, column: usize, kind: StreamKind) -> Range<u64> {
        self.columns[column].streams[kind as usize].clone()
    }

    /// The stored size of a column's own values, without its indexes.
    pub fn data_bytes(&self, column: usize) -> u64 {
        self.columns[column].streams[..StreamKind::RowIndex as usize].iter().map(length).sum()
    }

    pub fn encoding(&self, column: usize) -> Result<EncodingKind> {
        let encoding = self.columns[column].encoding.as_ref();
        let kind = encoding.ok_or_else(|| Error::corrupt("the stripe footer gives no encoding"))?.kind();
        EncodingKind::try_from(kind)
            .map_err(|_| Error::unsupported(format!("encoding {kind} is not supported")))
    }

    /// The number of entries, if the column has a dictionary in this stripe.
    pub fn dictionary_size(&self, column: usize) -> Option<usize> {
        let has_one =
            matches!(self.encoding(column), Ok(EncodingKind::Dictionary | EncodingKind::DictionaryV2));
        let encoding = self.columns[column].encoding.as_ref().filter(|_| has_one);
        encoding.map(|encoding| encoding.dictionary_size() as usize)
    }

    /// Fetches in one call the row indexes of `columns` that are not here yet, and can be of use.
    pub fn fetch_row_indexes(&self, columns: impl Iterator<Item = usize>) -> Result<()> {
        self.fetch_indexes(columns, &[]).map(drop)
    }

    /// As [`fetch_row_indexes`](Self::fetch_row_indexes). The same call gets the stored bloom filters of
    /// `bloom_columns`, which lie next to their row indexes.
    pub fn fetch_indexes(
        &self,
        columns: impl Iterator<Item = usize>,
        bloom_columns: &[usize],
    ) -> Result<Vec<Bytes>> {
        let missing: Vec<_> = columns
            .filter(|&id| self.columns[id].stored_index.get().is_none())
            .filter(|&id| trust::statistics(&self.tail, id, Level::RowGroup) || trust::positions(self, id))
            .collect();
        let indexes = missing.iter().map(|&id| self.stream(id, StreamKind::RowIndex));
        let blooms = bloom_columns.iter().map(|&id| self.stream(id, StreamKind::BloomFilterUtf8));
        let mut fetched = self.storage.fetch(&indexes.chain(blooms).collect::<Vec<_>>())?;
        let blooms = fetched.split_off(missing.len());
        for (id, stored) in missing.into_iter().zip(fetched) {
            // An index stays as long as its stripe, and must not hold on to the filters that it came with.
            let stored = if blooms.is_empty() { stored } else { Bytes::copy_from_slice(&stored) };
            self.columns[id].stored_index.get_or_init(|| stored);
        }
        Ok(blooms)
    }

    /// An entry for each row group, if the index was fetched and has them.
    pub fn row_index(&self, column: usize) -> Result<Option<&[proto::RowIndexEntry]>> {
        let StripeColumn { index, stored_index, .. } = &self.columns[column];
        if let (None, Some(stored)) = (index.get(), stored_index.get()) {
            let parsed: proto::RowIndex =
                parse(self.tail.codec.decompress_all(stored, &self.pool), "row index")?;
            index.get_or_init(|| (parsed.entry.len() == self.row_groups()).then_some(parsed));
        }
        Ok(index.get().and_then(Option::as_ref).map(|index| &index.entry[..]))
    }

    /// Whether the column has bloom filters in the one spelling that all writers agree on. The
    /// older stream kind hashed strings in the writer's default character set.
    pub fn has_bloom_filters(&self, column: usize) -> bool {
        let known =
            self.columns[column].encoding.as_ref().is_some_and(|encoding| encoding.bloom_encoding() <= 1);
        known && !self.stream(column, StreamKind::BloomFilterUtf8).is_empty()
    }

    /// For each of `columns`, a filter for each row group, or none, or what is wrong with them.
    pub fn fetch_bloom_filters(&self, columns: &[usize]) -> Result<Vec<Result<Vec<proto::BloomFilter>>>> {
        Ok(self
            .fetch_indexes(iter::empty(), columns)?
            .iter()
            .map(|stored| self.bloom_filters(stored))
            .collect())
    }

    /// The filters in a `stored` stream: one for each row group, or none.
    pub fn bloom_filters(&self, stored: &Bytes) -> Result<Vec<proto::BloomFilter>> {
        let index: proto::BloomFilterIndex =
            parse(self.tail.codec.decompress_all(stored, &self.pool), "bloom filters")?;
        Ok(Some(index.bloom_filter).filter(|all| all.len() == self.row_groups()).unwrap_or_default())
    }
}
