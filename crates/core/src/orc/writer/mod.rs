//! Writing one ORC file from Arrow batches.

mod column;
mod encoder;
mod options;
mod rle;
mod statistics;
mod stream;
mod text;
mod timestamp;
mod types;

use std::{fmt, io::Write, sync::Arc};

use arrow::{
    array::{ArrayRef, RecordBatch, StructArray},
    datatypes::SchemaRef,
};
use bytes::Bytes;
pub use options::{Compression, WriterOptions};
use prost::Message;
pub(crate) use types::{cast_strictly, layout_of};

use self::{column::ColumnWriters, stream::Compressor};
use crate::{
    Error, Result,
    orc::{
        format::{ORCSIEVE_SOFTWARE, ORCSIEVE_WRITER_ID, proto},
        time::Calendar,
    },
};

const MAGIC: &[u8] = b"ORC";

/// The first version that the specification allows writers other than Java's.
const WRITER_VERSION: u32 = 6;

/// About the most that is taken from a batch at once, and by which a stripe may outgrow its size
/// before it ends in the middle of a row group.
const STEP_BYTES: usize = 32 << 20;

/// Writes Arrow batches as one ORC file, with a row index and statistics for every column.
///
/// It holds one stripe in memory and works on the calling thread. The file is complete only after
/// [`finish`](Self::finish); after an error, the writer refuses further calls.
///
/// Every Arrow type is taken except times of day, durations, intervals and decimals of over 38
/// digits. Unsigned integers become the next wider type. A timestamp with a zone becomes a
/// `timestamp with local time zone`. A string field with the metadata `orc.type` = `char(n)` or
/// `varchar(n)` gets that type, and a longer value is an error. Metadata called `orc.attribute.KEY`
/// becomes the column's attribute `KEY`.
///
/// A timestamp from 1969-12-31T23:59:59.001 until 1970 is an error: ORC's readers agree on no form for it.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::arrow::array::{ArrayRef, Int64Array, RecordBatch};
/// use orcsieve::{OrcWriter, WriterOptions};
///
/// let phones: ArrayRef = Arc::new(Int64Array::from_iter_values(0..50_000));
/// let batch = RecordBatch::try_from_iter([("phone", phones)])?;
/// let options = WriterOptions::default().with_bloom_filters(["phone"]);
/// let mut writer = OrcWriter::new(Vec::new(), batch.schema(), &options)?;
/// writer.write(&batch)?;
/// assert!(writer.finish()?.starts_with(b"ORC"));
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub struct OrcWriter<W> {
    sink: W,
    schema: SchemaRef,
    options: WriterOptions,
    columns: ColumnWriters,
    compressor: Compressor,
    written_bytes: u64,
    group_rows: usize,
    stripe_rows: usize,
    stripes: Vec<proto::StripeInformation>,
    stripe_statistics: Vec<proto::StripeStatistics>,
    failed: bool,
}

/// What goes in the footer: the entries of `schema`'s metadata whose keys are orcsieve's, and those of `options`.
fn user_metadata(schema: &SchemaRef, options: &WriterOptions) -> Vec<proto::UserMetadataItem> {
    let ours = schema.metadata().iter().filter(|(key, _)| key.starts_with("orcsieve."));
    let item = |(key, value): (&String, &String)| proto::UserMetadataItem {
        name: Some(key.clone()),
        value: Some(value.clone().into()),
    };
    ours.chain(options.user_metadata.iter().map(|(key, value)| (key, value))).map(item).collect()
}

impl<W> fmt::Debug for OrcWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrcWriter").field("options", &self.options).finish_non_exhaustive()
    }
}

impl<W: Write> OrcWriter<W> {
    /// Starts a file in `sink`, which gets one write for each stream and so is best buffered. Fails
    /// if a type has no equal in ORC or an option is out of range.
    pub fn new(mut sink: W, schema: SchemaRef, options: &WriterOptions) -> Result<Self> {
        options.check()?;
        let columns = ColumnWriters::new(schema.fields(), options)?;
        let compressor = Compressor::new(options)?;
        sink.write_all(MAGIC)?;
        Ok(Self {
            sink,
            schema,
            options: options.clone(),
            columns,
            compressor,
            written_bytes: MAGIC.len() as u64,
            group_rows: 0,
            stripe_rows: 0,
            stripes: Vec::new(),
            stripe_statistics: Vec::new(),
            failed: false,
        })
    }

    /// Appends `batch`, whose column types must be the schema's. How rows are cut into batches does
    /// not matter.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.check_usable()?;
        let (expected, given) = (self.schema.fields(), batch.schema_ref().fields());
        if expected.len() != given.len() {
            return Err(Error::invalid(format!(
                "the batch has {} columns, not {}",
                given.len(),
                expected.len()
            )));
        }
        for (expected, given) in expected.iter().zip(given) {
            let (name, expected, given) = (expected.name(), expected.data_type(), given.data_type());
            if expected != given {
                return Err(Error::invalid(format!(
                    "column `{name}` is {given} in the batch, not {expected}"
                )));
            }
        }
        self.failed = true;
        let rows: ArrayRef = Arc::new(StructArray::from(batch.clone()));
        let row_bytes = rows.to_data().get_slice_memory_size()?.div_ceil(rows.len().max(1));
        let step_rows = (STEP_BYTES / row_bytes.max(1)).max(1);
        let mut done = 0;
        while done < rows.len() {
            let room = (self.options.row_group_rows - self.group_rows)
                .min(self.options.stripe_rows - self.stripe_rows);
            let count = room.min(step_rows).min(rows.len() - done);
            self.columns.write(0, &rows.slice(done, count))?;
            done += count;
            self.group_rows += count;
            self.stripe_rows += count;
            if self.group_rows == self.options.row_group_rows {
                self.end_group()?;
            }
            let slack = if self.group_rows == 0 { 0 } else { STEP_BYTES };
            if self.stripe_rows == self.options.stripe_rows
                || self.columns.buffered_bytes() >= self.options.stripe_bytes + slack
            {
                self.end_stripe()?;
            }
        }
        self.failed = false;
        Ok(())
    }

    /// Writes the last stripe and the file's tail, flushes the sink and returns it.
    pub fn finish(mut self) -> Result<W> {
        self.check_usable()?;
        self.end_stripe()?;
        // Told of a calendar other than the one that it works in, Java converts every value.
        let calendar = match self.options.time_basis.calendar {
            Calendar::Proleptic if self.columns.depend_on_calendar() => {
                Some(proto::CalendarKind::ProlepticGregorian)
            }
            Calendar::Hybrid => Some(proto::CalendarKind::JulianGregorian),
            Calendar::Proleptic | Calendar::Unrecorded => None,
        };
        let metadata = self.compressor.pack(&proto::Metadata { stripe_stats: self.stripe_statistics })?;
        let footer = self.compressor.pack(&proto::Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.written_bytes),
            number_of_rows: Some(self.stripes.iter().filter_map(|stripe| stripe.number_of_rows).sum()),
            stripes: self.stripes,
            types: self.columns.types(),
            metadata: user_metadata(&self.schema, &self.options),
            statistics: self.columns.file_statistics(),
            row_index_stride: self.options.row_group_rows.try_into().ok(),
            writer: Some(ORCSIEVE_WRITER_ID),
            calendar: calendar.map(i32::from),
            software_version: Some(format!("{ORCSIEVE_SOFTWARE}{}", env!("CARGO_PKG_VERSION"))),
            ..Default::default()
        })?;
        let postscript = proto::PostScript {
            footer_length: Some(footer.len() as u64),
            compression: Some(self.compressor.kind().into()),
            compression_block_size: Some(self.options.chunk_bytes as u64),
            version: vec![0, 12],
            metadata_length: Some(metadata.len() as u64),
            writer_version: Some(WRITER_VERSION),
            stripe_statistics_length: None,
            magic: Some(Bytes::from_static(MAGIC)),
        }
        .encode_to_vec();
        for part in [&metadata, &footer, &postscript, &postscript.len().to_le_bytes()[..1]] {
            self.sink.write_all(part)?;
        }
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn check_usable(&self) -> Result<()> {
        if self.failed { Err(Error::invalid("the writer has already failed")) } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.group_rows) == 0 {
            Ok(())
        } else {
            self.columns.end_group(&mut self.compressor)
        }
    }

    /// Writes the streams of each column in turn, notes them in `written`, and returns their size.
    fn write_streams<'a>(
        &mut self,
        columns: impl Iterator<Item = &'a Vec<(proto::StreamKind, Vec<u8>)>>,
        written: &mut Vec<proto::Stream>,
    ) -> Result<u64> {
        let mut total_bytes = 0;
        for (id, streams) in (0..).zip(columns) {
            for (kind, bytes) in streams {
                self.sink.write_all(bytes)?;
                let length = bytes.len() as u64;
                written.push(proto::Stream {
                    kind: Some((*kind).into()),
                    column: Some(id),
                    length: Some(length),
                });
                total_bytes += length;
            }
        }
        Ok(total_bytes)
    }

    fn end_stripe(&mut self) -> Result<()> {
        if self.stripe_rows == 0 {
            return Ok(());
        }
        self.end_group()?;
        let columns = self.columns.finish_stripe(&mut self.compressor)?;
        let mut streams = Vec::new();
        let index_bytes = self.write_streams(columns.iter().map(|column| &column.index), &mut streams)?;
        let data_bytes = self.write_streams(columns.iter().map(|column| &column.data), &mut streams)?;
        let (columns, col_stats) =
            columns.into_iter().map(|column| (column.encoding, column.statistics)).unzip();
        let writer_timezone = self.options.time_basis.zone_name.clone();
        let footer = proto::StripeFooter { streams, columns, writer_timezone };
        let footer = self.compressor.pack(&footer)?;
        self.sink.write_all(&footer)?;
        self.stripe_statistics.push(proto::StripeStatistics { col_stats });
        self.stripes.push(proto::StripeInformation {
            offset: Some(self.written_bytes),
            index_length: Some(index_bytes),
            data_length: Some(data_bytes),
            footer_length: Some(footer.len() as u64),
            number_of_rows: Some(std::mem::take(&mut self.stripe_rows) as u64),
        });
        self.written_bytes += index_bytes + data_bytes + footer.len() as u64;
        Ok(())
    }
}
