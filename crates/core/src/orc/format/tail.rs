//! The file tail: postscript, footer and stripe statistics.

use std::{ops::Range, sync::OnceLock};

use bytes::Bytes;
use prost::Message;

use super::{
    FileColumn, Program, Provenance, parse,
    proto::{self, CalendarKind, CompressionKind, TypeKind},
    types::parse_columns,
};
use crate::{
    Error, Result,
    orc::{
        compression::{Codec, Pool, check_metadata_size},
        time::Calendar,
        trust,
    },
    sizes::{length, to_usize},
    storage::{FileEnd, Storage},
};

const MAGIC: &[u8] = b"ORC";

/// The postscript and its length byte never take more.
const MAX_POSTSCRIPT_BYTES: u64 = 256;

const DEFAULT_BLOCK_BYTES: usize = 256 << 10;

/// A chunk header holds 23 bits of length, but writers have declared larger blocks.
const MAX_BLOCK_BYTES: u64 = 64 << 20;

const MAX_STRIPE_ROWS: u64 = u32::MAX as u64;

#[derive(Clone, Debug)]
pub(crate) struct StripeExtent {
    /// The index and data streams.
    pub streams: Range<u64>,
    pub footer: Range<u64>,
    pub rows: usize,
}

pub(crate) struct Tail {
    pub codec: Codec,
    pub format_version: Vec<u32>,
    pub provenance: Provenance,
    pub calendar: Calendar,
    /// Empty only for a file of zero bytes.
    pub columns: Vec<FileColumn>,
    pub stripes: Vec<StripeExtent>,
    pub rows: u64,
    /// Zero if there is no row index.
    pub row_index_stride: usize,
    /// Encoded `ColumnStatistics`, by column id.
    pub statistics: Vec<Bytes>,
    pub user_metadata: Vec<proto::UserMetadataItem>,
    /// What came with the tail and may be asked for again: the tail itself, the last stripe's footer,
    /// and all of a very small file.
    pub end: FileEnd,
    metadata: Range<u64>,
    stored_metadata: OnceLock<Bytes>,
}

impl Tail {
    pub fn read(storage: &Storage, pool: &Pool) -> Result<Self> {
        let size = storage.source.size_bytes();
        if size == 0 {
            return Self::of_footer(proto::Footer::default());
        }
        let guess = storage.policy.tail_guess_bytes.max(MAX_POSTSCRIPT_BYTES);
        let end_start = storage.end.start().unwrap_or(size.saturating_sub(guess));
        let end = storage.fetch_one(end_start..size)?;
        let (postscript, postscript_bytes) = parse_postscript(&end, storage)?;
        let footer_end = size - postscript_bytes;
        let footer_start = footer_end.checked_sub(postscript.footer_length());
        let starts = footer_start.and_then(|at| Some((at.checked_sub(postscript.metadata_length())?, at)));
        let (metadata_start, footer_start) =
            starts.ok_or_else(|| Error::corrupt("the file is shorter than its own footer"))?;
        check_metadata_size(postscript.footer_length()).map_err(|e| e.at("cannot read the file footer"))?;

        let read_start = footer_start.min(end_start);
        let read = [storage.fetch_one(read_start..end_start)?, end].concat();
        let read_from = |start: u64| &read[to_usize(start - read_start)..];
        let stored = Bytes::copy_from_slice(&read_from(footer_start)[..to_usize(footer_end - footer_start)]);
        let footer = parse(codec(&postscript)?.decompress_all(&stored, pool), "file footer")?;
        let mut tail = Self::new(postscript, footer, metadata_start..footer_start)?;
        if tail.columns.is_empty() {
            return Err(Error::corrupt("the footer has no types"));
        }
        let kept_start = if read_start == 0 { 0 } else { tail.last_footer_start().max(read_start) };
        tail.end = FileEnd::new(kept_start, read_from(kept_start));
        Ok(tail)
    }

    /// The rows of each row group, through the whole file. A stripe without a row index is one.
    pub fn row_groups(&self) -> impl Iterator<Item = Range<u64>> {
        let mut end = 0;
        self.stripes.iter().flat_map(move |stripe| {
            let (first, stride) = (end, self.group_rows(stripe));
            end += stripe.rows as u64;
            let end = end;
            (first..end).step_by(stride).map(move |start| start..end.min(start + stride as u64))
        })
    }

    pub fn row_group_count(&self) -> u64 {
        self.stripes.iter().map(|stripe| stripe.rows.div_ceil(self.group_rows(stripe)) as u64).sum()
    }

    /// The rows in each but the last row group of `stripe`.
    pub fn group_rows(&self, stripe: &StripeExtent) -> usize {
        if self.row_index_stride > 0 { self.row_index_stride } else { stripe.rows.max(1) }
    }

    /// The tail of a file that has nothing but `footer`.
    pub fn of_footer(footer: proto::Footer) -> Result<Self> {
        Self::new(proto::PostScript::default(), footer, 0..0)
    }

    fn new(postscript: proto::PostScript, footer: proto::Footer, metadata: Range<u64>) -> Result<Self> {
        let provenance = Provenance::of(&postscript, &footer);
        let calendar = match CalendarKind::try_from(footer.calendar()) {
            Ok(CalendarKind::JulianGregorian) => Calendar::Hybrid,
            Ok(CalendarKind::ProlepticGregorian) => Calendar::Proleptic,
            // Hive and Java ORC used the hybrid calendar before they recorded one.
            _ if matches!(provenance.program, Program::Java | Program::Anonymous) => Calendar::Hybrid,
            _ => Calendar::Unrecorded,
        };
        let stripes = footer.stripes.iter().enumerate();
        let stripes = stripes.map(|(at, stripe)| extent(stripe, metadata.start).map_err(|e| e.in_stripe(at)));
        let stripes = stripes.collect::<Result<Vec<_>>>()?;
        let rows = stripes.iter().map(|stripe| stripe.rows as u64).sum();
        if let Some(stated) = footer.number_of_rows.filter(|stated| *stated != rows) {
            return Err(Error::corrupt(format!(
                "the footer counts {stated} rows, but its stripes hold {rows}"
            )));
        }
        let row_index_stride = footer.row_index_stride() as usize;
        let mut columns = if footer.types.is_empty() { Vec::new() } else { parse_columns(footer.types)? };
        for variant in footer.encryption.iter().flat_map(|encryption| &encryption.variants) {
            if let Some(column) = columns.get_mut(variant.root() as usize) {
                column.encrypted = true;
            }
        }
        Ok(Self {
            codec: codec(&postscript)?,
            format_version: postscript.version,
            provenance,
            calendar,
            columns,
            stripes,
            rows,
            row_index_stride,
            statistics: footer.statistics,
            user_metadata: footer.metadata,
            end: FileEnd::default(),
            metadata,
            stored_metadata: OnceLock::new(),
        })
    }

    /// Where the last stripe's footer starts. Only metadata follows.
    pub fn last_footer_start(&self) -> u64 {
        self.stripes.last().map_or(self.metadata.start, |stripe| stripe.footer.start)
    }

    /// Where the file's footer starts, after the stripe statistics.
    pub fn footer_start(&self) -> u64 {
        self.metadata.end
    }

    /// Whether decimals of up to 18 digits are integer runs, as in the draft of format 2.
    pub fn has_integer_decimals(&self) -> bool {
        self.format_version == [1, 9999]
    }

    /// Whether `column` has one value, or a null, for each row of the file.
    pub fn is_top_level(&self, column: usize) -> bool {
        let root = &self.columns[0];
        column == 0 || (root.kind == TypeKind::Struct && root.children.binary_search(&column).is_ok())
    }

    /// The statistics of each stripe, or none if the file lacks them or they are not trusted.
    pub fn stripe_statistics(&self, storage: &Storage, pool: &Pool) -> Result<Vec<proto::StripeStatistics>> {
        if !trust::merged_statistics(self) {
            return Ok(Vec::new());
        }
        let stored = match self.stored_metadata.get() {
            Some(stored) => stored,
            None => {
                check_metadata_size(length(&self.metadata))
                    .map_err(|e| e.at("cannot read the stripe statistics"))?;
                // Copied, because the tail outlives the scan whose memory the fetch counts against.
                let stored = Bytes::copy_from_slice(&storage.fetch_one(self.metadata.clone())?);
                self.stored_metadata.get_or_init(|| stored)
            }
        };
        let metadata: proto::Metadata = parse(self.codec.decompress_all(stored, pool), "stripe statistics")?;
        Ok(Some(metadata.stripe_stats).filter(|all| all.len() == self.stripes.len()).unwrap_or_default())
    }
}

/// Also gives the postscript's size with its length byte. `end` is the last bytes of the file.
fn parse_postscript(end: &[u8], storage: &Storage) -> Result<(proto::PostScript, u64)> {
    let size = end.last().map_or(0, |&size| usize::from(size)) + 1;
    let stored = end.len().checked_sub(size).map(|start| &end[start..end.len() - 1]);
    let postscript = stored.and_then(|stored| proto::PostScript::decode(stored).ok());
    let postscript = postscript.filter(|postscript| postscript.footer_length.is_some());
    // Hive 0.11 wrote the magic only at the start of the file.
    if postscript.as_ref().is_none_or(|postscript| postscript.magic.as_deref() != Some(MAGIC)) {
        let start = storage.fetch_one(0..storage.source.size_bytes().min(4))?;
        if !start.starts_with(MAGIC) {
            return Err(Error::corrupt(if start == b"PAR1"[..] {
                "not an ORC file, but Parquet"
            } else {
                "not an ORC file"
            }));
        }
    }
    let postscript = postscript
        .ok_or_else(|| Error::corrupt("the ORC file has no tail: it is cut short or still being written"))?;
    match postscript.version[..] {
        [] | [0, 11 | 12, ..] | [1, 9999] => Ok((postscript, size as u64)),
        _ => {
            let version: Vec<_> = postscript.version.iter().map(u32::to_string).collect();
            Err(Error::unsupported(format!("ORC format version {} is not supported", version.join("."))))
        }
    }
}

fn codec(postscript: &proto::PostScript) -> Result<Codec> {
    let kind = CompressionKind::try_from(postscript.compression()).map_err(|_| {
        Error::unsupported(format!("compression codec {} is not supported", postscript.compression()))
    })?;
    let block_bytes = match postscript.compression_block_size() {
        size if size == 0 || kind == CompressionKind::None => DEFAULT_BLOCK_BYTES,
        size if size <= MAX_BLOCK_BYTES => to_usize(size),
        size => {
            return Err(Error::limit(format!("compression blocks of {size} bytes exceed {MAX_BLOCK_BYTES}")));
        }
    };
    Ok(Codec { kind, block_bytes })
}

fn extent(stripe: &proto::StripeInformation, content_end: u64) -> Result<StripeExtent> {
    let footer_start =
        stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
    let end = footer_start.saturating_add(stripe.footer_length());
    if end > content_end {
        return Err(Error::corrupt("it lies outside the file"));
    }
    if stripe.number_of_rows() > MAX_STRIPE_ROWS {
        return Err(Error::limit(format!("it has more than {MAX_STRIPE_ROWS} rows")));
    }
    Ok(StripeExtent {
        streams: stripe.offset()..footer_start,
        footer: footer_start..end,
        rows: to_usize(stripe.number_of_rows()),
    })
}
