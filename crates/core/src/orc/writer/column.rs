//! What all columns share: nulls, statistics, the row index and bloom filters.

use std::mem;

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray},
    buffer::NullBuffer,
    compute::filter,
    datatypes::{DataType, Field, Fields},
};
use bytes::Bytes;
use prost::Message;

use super::{
    WriterOptions,
    encoder::{self, Encoder},
    statistics::{Family, RowGroup, StatisticsBuilder, bloom_filter},
    stream::{BitStream, Compressor, FinishedStream},
    types::{OrcType, cast_strictly},
};
use crate::{
    ColumnPath, Error, Result, find_column,
    orc::{
        format::proto::{self, StreamKind, TypeKind},
        time::TimeBasis,
    },
};

/// Deeper types would overflow the stack, here or in a reader.
const MAX_DEPTH: usize = 64;

/// One column of a finished stripe.
pub(super) struct EncodedColumn {
    pub encoding: proto::ColumnEncoding,
    pub statistics: Bytes,
    pub index: Vec<(StreamKind, Vec<u8>)>,
    pub data: Vec<(StreamKind, Vec<u8>)>,
}

struct ColumnWriter {
    path: String,
    orc_type: OrcType,
    children: Vec<u32>,
    family: Family,
    encoder: Box<dyn Encoder>,
    present: BitStream,
    stripe_has_null: bool,
    group: RowGroup,
    group_statistics: Vec<Bytes>,
    bloom_filters: Vec<proto::BloomFilter>,
    index_bytes: usize,
    stripe: StatisticsBuilder,
    file: StatisticsBuilder,
    file_bytes: u64,
}

/// The columns of a file, in the order of their ids.
pub(super) struct ColumnWriters {
    columns: Vec<ColumnWriter>,
    bloom_false_positive_rate: f64,
    time_basis: TimeBasis,
    /// Instants in this Arrow zone are stored as `timestamp`.
    clock_zone: Option<String>,
}

impl ColumnWriters {
    pub(super) fn new(fields: &Fields, options: &WriterOptions) -> Result<Self> {
        let mut writers = Self {
            columns: Vec::new(),
            bloom_false_positive_rate: options.bloom_false_positive_rate,
            time_basis: options.time_basis.clone(),
            clock_zone: options.time_basis.arrow_zone(),
        };
        writers.add(&Field::new("", DataType::Struct(fields.clone()), false), String::new(), 0)?;
        for path in &options.bloom_columns {
            writers.add_bloom_filter(path).map_err(|error| error.at("bloom filter"))?;
        }
        Ok(writers)
    }

    fn add(&mut self, field: &Field, path: String, depth: usize) -> Result<u32> {
        let at = self.columns.len();
        crate::orc::format::check_type_count(at + 1)?;
        let id = u32::try_from(at).ok().filter(|_| depth <= MAX_DEPTH);
        let id = id.ok_or_else(|| Error::limit(format!("a column is nested over {MAX_DEPTH} deep")))?;
        let mut orc_type = OrcType::of(field).map_err(|error| error.in_column(&path))?;
        if let DataType::Timestamp(_, Some(zone)) = &orc_type.layout
            && (self.time_basis.like_apache_orc || self.clock_zone.as_deref() == Some(zone))
        {
            orc_type.kind = TypeKind::Timestamp;
        }
        let (encoder, family) = encoder::for_type(&orc_type, &self.time_basis);
        let children = orc_type.children.clone();
        self.columns.push(ColumnWriter {
            path: path.clone(),
            orc_type,
            children: Vec::new(),
            family,
            encoder,
            present: BitStream::new(),
            stripe_has_null: false,
            group: RowGroup::default(),
            group_statistics: Vec::new(),
            bloom_filters: Vec::new(),
            index_bytes: 0,
            stripe: StatisticsBuilder::default(),
            file: StatisticsBuilder::default(),
            file_bytes: 0,
        });
        for child in children {
            let path = if depth == 0 { child.name().clone() } else { format!("{path}.{}", child.name()) };
            let child = self.add(&child, path, depth + 1)?;
            self.columns[at].children.push(child);
        }
        Ok(id)
    }

    fn find<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Result<usize> {
        names.try_fold(0, |id, name| {
            let column: &ColumnWriter = &self.columns[id];
            match &column.orc_type.layout {
                DataType::Struct(fields) => Ok(column.children[find_column(fields, name)?] as usize),
                _ => Err(Error::invalid(format!("`{}` is not a struct", column.path))),
            }
        })
    }

    fn add_bloom_filter(&mut self, path: &ColumnPath) -> Result<()> {
        let names = path.names().iter().map(String::as_str);
        let id = self.find(names.clone()).or_else(|_| self.find(names.flat_map(|name| name.split('.'))))?;
        let column = &mut self.columns[id];
        if matches!(column.family, Family::Plain | Family::Boolean | Family::Collection) {
            return Err(Error::invalid(format!("`{path}` is boolean or nested, so it cannot have one")));
        }
        column.group.hashes = Some(Vec::new());
        Ok(())
    }

    /// Adds `array` to column `id` and its descendants, within one row group.
    pub(super) fn write(&mut self, id: usize, array: &ArrayRef) -> Result<()> {
        let column = &mut self.columns[id];
        let children = column.write(array).map_err(|error| error.in_column(&column.path))?;
        for (position, values) in children.iter().enumerate() {
            self.write(self.columns[id].children[position] as usize, values)?;
        }
        Ok(())
    }

    pub(super) fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        for id in 0..self.columns.len() {
            // A field of a null struct is null to SQL, and Apache ORC's readers look only at the field.
            let column = &self.columns[id];
            if column.orc_type.kind == TypeKind::Struct && column.group.statistics.has_null {
                for child in column.children.clone() {
                    self.columns[child as usize].group.statistics.has_null = true;
                }
            }
            self.columns[id].end_group(self.bloom_false_positive_rate, compressor)?;
        }
        Ok(())
    }

    pub(super) fn buffered_bytes(&self) -> usize {
        let bytes = |column: &ColumnWriter| {
            column.encoder.buffered_bytes() + column.present.buffered_bytes() + column.index_bytes
        };
        self.columns.iter().map(bytes).sum()
    }

    pub(super) fn finish_stripe(&mut self, compressor: &mut Compressor) -> Result<Vec<EncodedColumn>> {
        self.columns.iter_mut().map(|column| column.finish_stripe(compressor)).collect()
    }

    pub(super) fn types(&self) -> Vec<proto::Type> {
        self.columns.iter().map(|column| column.orc_type.to_proto(column.children.clone())).collect()
    }

    pub(super) fn depend_on_calendar(&self) -> bool {
        self.columns.iter().any(|column| column.file.depends_on_calendar(column.family))
    }

    pub(super) fn file_statistics(&self) -> Vec<Bytes> {
        self.columns.iter().map(|column| column.file.encode(column.family, Some(column.file_bytes))).collect()
    }
}

/// The rows of `array` that ORC stores as null. Arrow's unions have no nulls of their own, so a null
/// in the first variant stands for one.
fn nulls_of(array: &dyn Array) -> Option<NullBuffer> {
    let nulls = array.logical_nulls()?;
    let DataType::Union(fields, _) = array.data_type() else { return Some(nulls) };
    let (first, _) = fields.iter().next()?;
    Some(nulls.iter().zip(array.as_union().type_ids()).map(|(valid, &id)| valid || id != first).collect())
}

impl ColumnWriter {
    fn write(&mut self, array: &ArrayRef) -> Result<Vec<ArrayRef>> {
        let mut values = cast_strictly(array, &self.orc_type.layout)?;
        match nulls_of(&values).filter(|nulls| nulls.null_count() > 0) {
            None => self.present.bits.append_n(values.len(), true),
            Some(nulls) => {
                self.present.bits.append_buffer(nulls.inner());
                (self.stripe_has_null, self.group.statistics.has_null) = (true, true);
                values = filter(&values, &BooleanArray::new(nulls.into_inner(), None))?;
            }
        }
        self.group.statistics.values += values.len() as u64;
        if values.is_empty() { Ok(Vec::new()) } else { self.encoder.write(&values, &mut self.group) }
    }

    fn end_group(&mut self, bloom_false_positive_rate: f64, compressor: &mut Compressor) -> Result<()> {
        let statistics = mem::take(&mut self.group.statistics);
        self.stripe.merge(&statistics);
        let statistics = statistics.encode(self.family, None);
        self.index_bytes += statistics.len();
        self.group_statistics.push(statistics);
        if let Some(hashes) = &mut self.group.hashes {
            let filter = bloom_filter(hashes, bloom_false_positive_rate);
            self.index_bytes += filter.encoded_len();
            self.bloom_filters.push(filter);
            hashes.clear();
        }
        self.present.end_group();
        self.encoder.end_group(compressor)
    }

    fn finish_stripe(&mut self, compressor: &mut Compressor) -> Result<EncodedColumn> {
        let mut encoded = self.encoder.finish(compressor)?;
        if mem::take(&mut self.stripe_has_null) {
            encoded.streams.insert(0, self.present.finish(StreamKind::Present, compressor)?);
        }
        self.present.clear();
        let mut index = vec![(StreamKind::RowIndex, compressor.pack(&self.row_index(&encoded.streams))?)];
        let has_bloom = self.group.hashes.is_some();
        if has_bloom {
            let filters = proto::BloomFilterIndex { bloom_filter: mem::take(&mut self.bloom_filters) };
            index.push((StreamKind::BloomFilterUtf8, compressor.pack(&filters)?));
        }
        let bytes = encoded.streams.iter().map(|stream| stream.bytes.len() as u64).sum();
        let statistics = mem::take(&mut self.stripe);
        self.file.merge(&statistics);
        self.file_bytes += bytes;
        self.index_bytes = 0;
        Ok(EncodedColumn {
            encoding: proto::ColumnEncoding {
                kind: Some(encoded.kind.into()),
                dictionary_size: encoded.dictionary_size,
                // Version 1 hashes strings as UTF-8 and timestamps as UTC.
                bloom_encoding: has_bloom.then_some(1),
            },
            statistics: statistics.encode(self.family, Some(bytes)),
            index,
            data: encoded.streams.into_iter().map(|stream| (stream.kind, stream.bytes)).collect(),
        })
    }

    fn row_index(&mut self, streams: &[FinishedStream]) -> proto::RowIndex {
        let groups = self.group_statistics.len();
        let entry = |(group, statistics)| {
            let positions = streams.iter().flat_map(|stream| {
                let each = stream.positions.len() / groups;
                &stream.positions[group * each..][..each]
            });
            proto::RowIndexEntry { positions: positions.copied().collect(), statistics: Some(statistics) }
        };
        proto::RowIndex { entry: self.group_statistics.drain(..).enumerate().map(entry).collect() }
    }
}
