//! What a caller can choose about a file.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::{
    ColumnPath, Error, Result,
    orc::time::{Calendar, TimeBasis, Zone},
};

/// How the streams of a file are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    None,
    /// Deflate, at levels 1 to 12 (default 5).
    Zlib,
    /// Snappy.
    Snappy,
    /// LZ4.
    Lz4,
    /// Zstandard, at levels 1 to 22 (default 3).
    #[default]
    Zstd,
    /// Brotli, at levels 0 to 11 (default 5). Apache ORC's C++ reader cannot read it.
    Brotli,
}

impl Compression {
    const NAMES: [(&str, Self); 6] = [
        ("none", Self::None),
        ("zlib", Self::Zlib),
        ("snappy", Self::Snappy),
        ("lz4", Self::Lz4),
        ("zstd", Self::Zstd),
        ("brotli", Self::Brotli),
    ];

    /// The levels that the codec has, and its default.
    fn levels(self) -> Option<(RangeInclusive<i32>, i32)> {
        match self {
            Self::Zlib => Some((1..=12, 5)),
            Self::Zstd => Some((1..=22, 3)),
            Self::Brotli => Some((0..=11, 5)),
            Self::None | Self::Snappy | Self::Lz4 => None,
        }
    }
}

/// Parses `none`, `zlib`, `snappy`, `lz4`, `zstd` or `brotli`, in any letter case.
impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = if text.eq_ignore_ascii_case("uncompressed") { "none" } else { text };
        let found = Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, codec)| *codec).ok_or_else(|| {
            let names = Self::NAMES.map(|(name, _)| name).join(", ");
            Error::invalid(format!("cannot write the compression `{text}`; choose one of {names}"))
        })
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES.iter().find(|(_, codec)| codec == self).map_or("", |(name, _)| name))
    }
}

/// The settings of an [`OrcWriter`](crate::OrcWriter), which checks them when it is made.
#[derive(Clone, Debug)]
pub struct WriterOptions {
    pub(crate) compression: Compression,
    level: Option<i32>,
    pub(crate) chunk_bytes: usize,
    pub(crate) row_group_rows: usize,
    pub(crate) stripe_bytes: usize,
    pub(crate) stripe_rows: usize,
    pub(crate) bloom_columns: Vec<ColumnPath>,
    pub(crate) bloom_false_positive_rate: f64,
    pub(crate) time_basis: TimeBasis,
    pub(crate) user_metadata: Vec<(String, String)>,
    pub(crate) chosen: Chosen,
}

/// The settings that the caller has set. A write job takes the others from its table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chosen {
    pub compression: bool,
    pub bloom_columns: bool,
    pub bloom_false_positive_rate: bool,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self {
            compression: Compression::default(),
            level: None,
            chunk_bytes: 128 << 10,
            row_group_rows: 10_000,
            stripe_bytes: 64 << 20,
            stripe_rows: usize::MAX,
            bloom_columns: Vec::new(),
            bloom_false_positive_rate: 0.01,
            chosen: Chosen::default(),
            time_basis: TimeBasis::default(),
            user_metadata: Vec::new(),
        }
    }
}

impl WriterOptions {
    /// The codec. The default is Zstandard.
    #[must_use]
    pub fn with_compression(self, compression: Compression) -> Self {
        Self { compression, chosen: Chosen { compression: true, ..self.chosen }, ..self }
    }

    /// The codec's level; see [`Compression`] for the ranges.
    #[must_use]
    pub fn with_compression_level(self, level: i32) -> Self {
        Self { level: Some(level), ..self }
    }

    /// The most bytes in a compression chunk before compression: below 8 MiB, 128 KiB by default.
    #[must_use]
    pub fn with_chunk_bytes(self, chunk_bytes: usize) -> Self {
        Self { chunk_bytes, ..self }
    }

    /// The rows in a row group, the unit that a scan can skip. The default is 10,000.
    #[must_use]
    pub fn with_row_group_rows(self, row_group_rows: usize) -> Self {
        Self { row_group_rows, ..self }
    }

    /// Ends a stripe with the row group that brings the writer's buffers, which are mostly
    /// compressed, to this size. The default is 64 MiB, and the most 1 GiB.
    #[must_use]
    pub fn with_stripe_bytes(self, stripe_bytes: usize) -> Self {
        Self { stripe_bytes, ..self }
    }

    /// Also ends a stripe at this many rows.
    #[must_use]
    pub fn with_stripe_rows(self, stripe_rows: usize) -> Self {
        Self { stripe_rows, ..self }
    }

    /// Writes a bloom filter for each row group of these columns, which may be fields of structs
    /// but not themselves nested or boolean.
    #[must_use]
    pub fn with_bloom_filters(self, columns: impl IntoIterator<Item = impl Into<ColumnPath>>) -> Self {
        let chosen = Chosen { bloom_columns: true, ..self.chosen };
        Self { bloom_columns: columns.into_iter().map(Into::into).collect(), chosen, ..self }
    }

    /// How often a bloom filter admits an absent value. The default is 0.01.
    #[must_use]
    pub fn with_bloom_false_positive_rate(self, bloom_false_positive_rate: f64) -> Self {
        let chosen = Chosen { bloom_false_positive_rate: true, ..self.chosen };
        Self { bloom_false_positive_rate, chosen, ..self }
    }

    /// Stores times as Apache ORC's Java writer does in a JVM whose zone has that name and those `offsets`: each in
    /// seconds, after the second from which it holds, as far as the year 2500. Times must then be instants, and they
    /// and dates must be in the hybrid calendar already.
    ///
    /// Not promised: it is public only for orcsieve's Java binding.
    #[doc(hidden)]
    #[must_use]
    pub fn like_apache_orc(
        self,
        zone_name: String,
        offsets: Vec<(i64, i64)>,
        user_metadata: Vec<(String, String)>,
    ) -> Self {
        let zone = match offsets[..] {
            [(_, offset)] => Zone::Fixed(offset),
            _ => Zone::Listed(offsets.into()),
        };
        let time_basis =
            TimeBasis { zone_name: Some(zone_name), zone, calendar: Calendar::Hybrid, like_apache_orc: true };
        Self { time_basis, user_metadata, ..self }
    }

    pub(super) fn level(&self) -> Result<i32> {
        let codec = self.compression;
        match (self.level, codec.levels()) {
            (None, levels) => Ok(levels.map_or(0, |(_, default)| default)),
            (Some(level), Some((levels, _))) if levels.contains(&level) => Ok(level),
            (Some(level), Some((levels, _))) => Err(Error::invalid(format!(
                "{codec} has levels {} to {}, not {level}",
                levels.start(),
                levels.end()
            ))),
            (Some(_), None) => Err(Error::invalid(format!("the compression `{codec}` has no levels"))),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let sizes = [
            ("bytes in a compression chunk", self.chunk_bytes, (1 << 23) - 1),
            ("rows in a row group", self.row_group_rows, 1 << 26),
            ("bytes in a stripe", self.stripe_bytes, 1 << 30),
            ("rows in a stripe", self.stripe_rows, usize::MAX),
        ];
        if let Some((what, size, most)) =
            sizes.into_iter().find(|(_, size, most)| !(1..=*most).contains(size))
        {
            return Err(Error::invalid(format!("the {what} must be from 1 to {most}, not {size}")));
        }
        let rate = self.bloom_false_positive_rate;
        if !(1e-9..1.0).contains(&rate) {
            return Err(Error::invalid(format!(
                "a bloom filter's false positive rate must be at least 1e-9 and below 1, not {rate}"
            )));
        }
        Ok(())
    }
}
