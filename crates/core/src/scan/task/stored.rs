//! A task as bytes: a tag that names the release, a protobuf message, and a checksum of both.

use arrow::{
    array::RecordBatch,
    ipc::{reader::StreamReader, writer::StreamWriter},
};
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::FileTask;
use crate::{Error, Result, storage::Entry};

const TAG: &str = concat!("orcsieve task ", env!("CARGO_PKG_VERSION"), "\n");

#[derive(Message)]
struct StoredTask {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(uint64, tag = "2")]
    size_bytes: u64,
    #[prost(string, optional, tag = "3")]
    version: Option<String>,
    #[prost(uint64, tag = "4")]
    split_start: u64,
    #[prost(uint64, tag = "5")]
    split_end: u64,
    /// An Arrow IPC stream.
    #[prost(bytes, optional, tag = "6")]
    constants: Option<Vec<u8>>,
    #[prost(string, optional, tag = "7")]
    schema_match: Option<String>,
    #[prost(message, optional, tag = "8")]
    row_groups: Option<Gaps>,
    #[prost(message, required, tag = "9")]
    rows_left_out: Gaps,
    #[prost(uint64, tag = "10")]
    first_row: u64,
}

/// Ascending numbers, each as its distance from the one before.
#[derive(Message)]
struct Gaps {
    #[prost(uint64, repeated, tag = "1")]
    gaps: Vec<u64>,
}

impl Gaps {
    fn of(numbers: &[u64]) -> Self {
        let previous = std::iter::once(&0).chain(numbers);
        Self { gaps: numbers.iter().zip(previous).map(|(number, previous)| number - previous).collect() }
    }

    fn into_numbers(mut self) -> Vec<u64> {
        for at in 1..self.gaps.len() {
            self.gaps[at] = self.gaps[at].saturating_add(self.gaps[at - 1]);
        }
        self.gaps
    }
}

impl FileTask {
    /// The task, to send to another process of the same release. It is not a format to keep.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let stored = StoredTask {
            path: self.file.path().to_owned(),
            size_bytes: self.file.size_bytes(),
            version: self.file.version().map(str::to_owned),
            split_start: self.split.start,
            split_end: self.split.end,
            constants: self.constants.as_ref().map(write_row).transpose()?,
            schema_match: self.schema_match.map(|by| by.name().to_owned()),
            row_groups: self.row_groups.as_deref().map(Gaps::of),
            rows_left_out: Gaps::of(&self.rows_left_out),
            first_row: self.first_row,
        };
        let mut bytes = [TAG.as_bytes(), &stored.encode_to_vec()].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. Damaged bytes, and another release's, are an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let checked = bytes.split_last_chunk().filter(|(body, sum)| xxh3_64(body).to_le_bytes() == **sum);
        let (body, _) = checked.ok_or_else(|| Error::corrupt("not a file task, or a damaged one"))?;
        let message = body.strip_prefix(TAG.as_bytes());
        let message = message.ok_or_else(|| Error::unsupported("not a file task of this release"))?;
        let stored = StoredTask::decode(message).map_err(Error::corrupt)?;

        let mut file = Entry::file(stored.path, stored.size_bytes);
        if let Some(version) = stored.version {
            file = file.with_version(version);
        }
        let mut task = Self::new(file)
            .with_split(stored.split_start..stored.split_end)
            .with_rows_left_out(stored.rows_left_out.into_numbers())
            .with_first_row(stored.first_row);
        if let Some(by) = stored.schema_match {
            task = task.with_schema_match(by.parse()?);
        }
        if let Some(row_groups) = stored.row_groups {
            task = task.with_row_groups(row_groups.into_numbers());
        }
        if let Some(constants) = stored.constants {
            task = task.with_constants(read_row(&constants)?)?;
        }
        Ok(task)
    }
}

fn write_row(row: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), &row.schema())?;
    writer.write(row)?;
    Ok(writer.into_inner()?)
}

fn read_row(bytes: &[u8]) -> Result<RecordBatch> {
    let row = StreamReader::try_new(bytes, None)?.next().transpose()?;
    row.ok_or_else(|| Error::corrupt("a file task's constants are empty"))
}
