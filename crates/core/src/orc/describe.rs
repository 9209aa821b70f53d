//! What a file is made of, for people who want to know why it reads as it does.

use arrow::datatypes::FieldRef;
use serde_json::{Value, json};

use crate::{
    ColumnValues, OrcFile, Result,
    orc::{
        column_values::ValueTally,
        format::{Tail, proto::StreamKind},
        time::Calendar,
    },
    schema::{top_columns, type_text},
    sizes::length,
};

/// A file's layout.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileDescription {
    /// The type in ORC's notation, which [`parse_schema`](crate::parse_schema) reads.
    pub schema: String,
    /// Such as `0.12`.
    pub format_version: String,
    /// The program, with its release if the file names it.
    pub writer: String,
    /// The count of writer faults that the program had fixed.
    pub writer_version: u32,
    /// The codec, in lower case.
    pub compression: String,
    /// The most that a compression chunk holds.
    pub compression_block_bytes: u64,
    /// The rows of a row group; zero if there is no row index.
    pub row_index_stride: u64,
    /// Whether dates before 1582 are stored in the Julian calendar.
    pub hybrid_calendar: bool,
    /// In file order.
    pub stripes: Vec<StripeDescription>,
    /// The top-level columns.
    pub columns: Vec<ColumnDescription>,
}

/// One stripe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StripeDescription {
    /// Where it starts in the file.
    pub offset: u64,
    /// Its length, with its indexes and footer.
    pub size_bytes: u64,
    /// Its rows.
    pub rows: u64,
    /// The zone of its `timestamp` columns, if it names one.
    pub writer_time_zone: Option<String>,
}

/// One top-level column, with those nested in it, over all stripes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ColumnDescription {
    /// Its name.
    pub name: String,
    /// Its type in ORC's notation.
    pub type_name: String,
    /// The stored size of its values.
    pub data_bytes: u64,
    /// The stored size of its row indexes.
    pub index_bytes: u64,
    /// The stored size of its bloom filters; zero if it has none.
    pub bloom_filter_bytes: u64,
    /// In how many stripes it has a dictionary.
    pub dictionary_stripes: u64,
    /// Whether its true values are encrypted.
    pub encrypted: bool,
    /// Its nulls and bounds.
    pub values: ColumnValues,
}

impl ColumnDescription {
    /// The stored size of its values, row indexes and bloom filters.
    pub fn size_bytes(&self) -> u64 {
        self.data_bytes + self.index_bytes + self.bloom_filter_bytes
    }
}

impl FileDescription {
    /// As `orcsieve inspect --json` prints it, for the `file` that this describes.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn to_json(&self, file: &OrcFile) -> Value {
        let columns = self.columns.iter().map(|column| {
            column.values.add_to_json(json!({
                "name": column.name,
                "type": column.type_name,
                "bytes": column.size_bytes(),
                "share": column.size_bytes() as f64 / file.size_bytes() as f64,
                "data_bytes": column.data_bytes,
                "index_bytes": column.index_bytes,
                "bloom_filter_bytes": column.bloom_filter_bytes,
                "bloom_filter": column.bloom_filter_bytes > 0,
                "dictionary_stripes": column.dictionary_stripes,
                "encrypted": column.encrypted,
            }))
        });
        let stripes = self.stripes.iter().map(|stripe| {
            json!({
                "offset": stripe.offset,
                "bytes": stripe.size_bytes,
                "rows": stripe.rows,
                "writer_time_zone": stripe.writer_time_zone,
            })
        });
        json!({
            "file": file.name(),
            "bytes": file.size_bytes(),
            "rows": file.rows(),
            "schema": self.schema,
            "format_version": self.format_version,
            "writer": self.writer,
            "writer_version": self.writer_version,
            "compression": self.compression,
            "compression_block_bytes": self.compression_block_bytes,
            "row_index_stride": self.row_index_stride,
            "hybrid_calendar": self.hybrid_calendar,
            "columns": columns.collect::<Value>(),
            "stripes": stripes.collect::<Value>(),
        })
    }
}

/// The ids of a column and of those nested in it, which follow it.
fn subtree(tail: &Tail, id: usize) -> std::ops::RangeInclusive<usize> {
    let mut last = id;
    while let Some(&child) = tail.columns[last].children.last() {
        last = child;
    }
    id..=last
}

impl OrcFile {
    /// Reads every stripe's footer.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::{OrcWriter, WriterOptions, arrow::array::{ArrayRef, RecordBatch, StringArray}};
    /// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1"]));
    /// # let rows = RecordBatch::try_from_iter([("ip", addresses)])?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("flows.orc");
    /// # let mut writer = OrcWriter::new(std::fs::File::create(&path)?, rows.schema(), &WriterOptions::default())?;
    /// # writer.write(&rows)?;
    /// # writer.finish()?;
    /// let layout = orcsieve::OrcFile::open_path(&path)?.describe()?;
    /// assert_eq!(layout.schema, "struct<ip:string>");
    /// assert_eq!(layout.stripes[0].rows, 2);
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn describe(&self) -> Result<FileDescription> {
        let (tail, top) = (&self.tail, top_columns(&self.tail));
        let values = |field: &FieldRef, id: usize| {
            let mut tally = ValueTally::new(field);
            tally.add_stored(self, id, field.data_type());
            tally.finish()
        };
        let column = |(&(name, id), field): (&(&str, usize), &FieldRef)| ColumnDescription {
            values: values(field, id),
            name: name.to_owned(),
            type_name: type_text(tail, id),
            encrypted: subtree(tail, id).any(|id| tail.columns[id].encrypted),
            ..ColumnDescription::default()
        };
        let (mut columns, mut stripes): (Vec<_>, _) =
            (top.iter().zip(self.stored_schema.fields()).map(column).collect(), Vec::new());
        for (extent, stripe) in tail.stripes.iter().zip(self.stripes()) {
            let stripe = stripe?;
            for (column, ids) in columns.iter_mut().zip(top.iter().map(|(_, id)| subtree(tail, *id))) {
                let bytes = |kind| ids.clone().map(|id| length(&stripe.stream(id, kind))).sum::<u64>();
                column.index_bytes += bytes(StreamKind::RowIndex);
                column.bloom_filter_bytes +=
                    bytes(StreamKind::BloomFilter) + bytes(StreamKind::BloomFilterUtf8);
                column.data_bytes += ids.clone().map(|id| stripe.data_bytes(id)).sum::<u64>();
                column.dictionary_stripes +=
                    u64::from(ids.clone().any(|id| stripe.dictionary_size(id).is_some()));
            }
            let (offset, writer_time_zone) = (extent.streams.start, stripe.writer_time_zone);
            stripes.push(StripeDescription {
                offset,
                size_bytes: extent.footer.end - offset,
                rows: extent.rows as u64,
                writer_time_zone,
            });
        }
        let version: Vec<_> = tail.format_version.iter().map(u32::to_string).collect();
        Ok(FileDescription {
            schema: if tail.columns.is_empty() { "struct<>".to_owned() } else { type_text(tail, 0) },
            format_version: if version.is_empty() { "0.11".to_owned() } else { version.join(".") },
            writer: tail.provenance.name(),
            writer_version: tail.provenance.version,
            compression: format!("{:?}", tail.codec.kind).to_lowercase(),
            compression_block_bytes: tail.codec.block_bytes as u64,
            row_index_stride: tail.row_index_stride as u64,
            hybrid_calendar: tail.calendar == Calendar::Hybrid,
            stripes,
            columns,
        })
    }
}
