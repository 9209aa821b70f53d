//! What a table needs of a file's tail to know its columns, so that it need not open the file.

use arrow::datatypes::{DataType, Fields};
use prost::Message;

use crate::{
    Error, OrcFile, Result,
    orc::format::{
        Tail,
        proto::{self, ColumnStatistics},
    },
    schema::{file_schema, has_far_times},
    table::recorded,
};

pub(crate) struct Outline {
    /// An ORC footer with only what decides the columns. It keeps ORC's facts and not our reading of them, which a
    /// later release may improve.
    pub(super) stored: Vec<u8>,
    pub columns: Fields,
    /// The partition columns that the file records.
    pub recorded: Fields,
}

/// A column as one file has it.
#[derive(PartialEq)]
pub(in crate::index) struct StoredColumn<'a> {
    /// Its position among the file's columns, and then among the fields of each struct.
    pub positions: Vec<usize>,
    pub names: Vec<&'a str>,
    pub data_type: &'a DataType,
}

impl Outline {
    pub(in crate::index) fn of(file: &OrcFile) -> Result<Self> {
        let tail = &file.tail;
        let statistics = |id: usize| {
            let far = proto::TimestampStatistics { maximum: Some(i64::MAX), ..Default::default() };
            let far = ColumnStatistics {
                number_of_values: Some(1),
                timestamp_statistics: Some(far),
                ..Default::default()
            };
            if has_far_times(tail, id) { far.encode_to_vec().into() } else { bytes::Bytes::new() }
        };
        let footer = proto::Footer {
            types: tail.columns.iter().map(|column| column.to_stored()).collect(),
            metadata: recorded::item_in(tail).cloned().into_iter().collect(),
            statistics: (0..tail.columns.len()).map(statistics).collect(),
            ..Default::default()
        };
        Self::parse(footer.encode_to_vec())
    }

    pub(super) fn parse(stored: Vec<u8>) -> Result<Self> {
        let footer = proto::Footer::decode(&stored[..]).map_err(Error::corrupt)?;
        let tail = Tail::of_footer(footer).map_err(Error::corrupt)?;
        Ok(Self {
            stored,
            columns: file_schema(&tail).fields().clone(),
            recorded: recorded::columns_in(&tail),
        })
    }

    /// The column called `name`, or else the field that its dots lead to, in any letter case. `None` if the file
    /// lacks it. Names that differ only in case are an error, as scans differ in which they take.
    pub(in crate::index) fn find(&self, name: &str) -> Result<Option<StoredColumn<'_>>> {
        match self.find_path([name])? {
            None => self.find_path(name.split('.')),
            found => Ok(found),
        }
    }

    pub(in crate::index) fn find_path<'n>(
        &self,
        path: impl IntoIterator<Item = &'n str>,
    ) -> Result<Option<StoredColumn<'_>>> {
        let mut found: Option<StoredColumn> = None;
        for name in path {
            let (fields, mut positions, mut names) = match found {
                None => (&self.columns, Vec::new(), Vec::new()),
                Some(StoredColumn { data_type: DataType::Struct(fields), positions, names }) => {
                    (fields, positions, names)
                }
                Some(_) => return Ok(None),
            };
            let lower = name.to_lowercase();
            let mut alike =
                fields.iter().enumerate().filter(|(_, field)| field.name().to_lowercase() == lower);
            let Some((position, field)) = alike.next() else { return Ok(None) };
            if alike.next().is_some() {
                return Err(Error::unsupported(format!("several columns are called `{name}` in some case")));
            }
            positions.push(position);
            names.push(field.name());
            found = Some(StoredColumn { positions, names, data_type: field.data_type() });
        }
        Ok(found)
    }
}
