//! Which columns make the key, and in what order.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Schema};

use super::column::{Column, KeyType};
use super::wire::{Reader, Writer};
use crate::{
    Error, Result, SqlType, find_columns,
    names::{Names, unknown},
};

/// One column of a key.
///
/// Values compare by what they mean, not by their Arrow layout: integers of any width, timestamps of
/// any unit, and plain, large, view and dictionary strings each count as one type. Strings are in
/// the order of their UTF-8 bytes. `-0.0` is `0.0`, and all NaNs are one value, the greatest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyColumn {
    name: String,
    pub(super) key_type: KeyType,
    descending: bool,
    nulls_first: bool,
}

impl KeyColumn {
    /// An ascending column with nulls first.
    ///
    /// Fails for a type that cannot be a key: nested types, intervals, `Decimal256` and `Null`.
    pub fn new(name: impl Into<String>, data_type: &DataType) -> Result<Self> {
        let name = name.into();
        let key_type = KeyType::of(data_type).ok_or_else(|| {
            Error::invalid(format!("column `{name}` cannot be a key: its type is {}", SqlType(data_type)))
        })?;
        Ok(Self { name, key_type, descending: false, nulls_first: true })
    }

    /// Sets whether greater values come first. It does not move the nulls.
    #[must_use]
    pub fn with_descending(self, descending: bool) -> Self {
        Self { descending, ..self }
    }

    /// Sets whether nulls come before all values or after them.
    #[must_use]
    pub fn with_nulls_first(self, nulls_first: bool) -> Self {
        Self { nulls_first, ..self }
    }

    /// The name by which the column is found in a batch.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether greater values come first.
    pub fn is_descending(&self) -> bool {
        self.descending
    }

    /// Whether nulls come before all values.
    pub fn nulls_first(&self) -> bool {
        self.nulls_first
    }

    /// `text` without its direction and place of nulls.
    pub(crate) fn name_in<'a>(schema: &Schema, text: &'a str) -> &'a str {
        Self::split(&Names::of(schema.fields()), text).0
    }

    /// The name in `text`, whether it is descending, and whether nulls come first if it says so.
    fn split<'a>(names: &Names, text: &'a str) -> (&'a str, bool, Option<bool>) {
        let (mut name, mut descending, mut nulls_first) = (text, false, None);
        if !matches!(names.find(text, false), Ok(Some(_))) {
            name = text.trim();
            for (word, first) in [("first", true), ("last", false)] {
                if let Some(rest) = strip_word(name, word).and_then(|rest| strip_word(rest, "nulls")) {
                    (name, nulls_first) = (rest, Some(first));
                    break;
                }
            }
            if let Some(rest) = strip_word(name, "desc") {
                (name, descending) = (rest, true);
            } else {
                name = strip_word(name, "asc").unwrap_or(name);
            }
        }
        (name, descending, nulls_first)
    }

    fn parse(schema: &Schema, names: &Names, text: &str) -> Result<Self> {
        let (name, descending, nulls_first) = Self::split(names, text);
        let field = schema.field(names.find(name, false)?.ok_or_else(|| unknown(schema.fields(), name))?);
        let column = Self::new(field.name(), field.data_type())?;
        Ok(column.with_descending(descending).with_nulls_first(nulls_first.unwrap_or(!descending)))
    }

    fn bind(&self, array: &ArrayRef) -> Result<Column> {
        if KeyType::of(array.data_type()) != Some(self.key_type) {
            let (name, expected, found) = (&self.name, self.key_type, SqlType(array.data_type()));
            return Err(Error::invalid(format!("key column `{name}` must be {expected}, but it is {found}")));
        }
        Column::new(array)
    }
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (rest, last) = text.rsplit_once(char::is_whitespace)?;
    last.eq_ignore_ascii_case(word).then(|| rest.trim_end())
}

/// The columns of a key: those that name a file, then those that only order the rows within one.
///
/// A task writes one file for each value of the file columns that it receives. Without sort columns
/// a hot key is shared among tasks by row hash; with them it is cut into ranges of their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeySpec {
    columns: Vec<KeyColumn>,
    file_columns: usize,
}

impl KeySpec {
    /// A key of `file_columns` followed by `sort_columns`. Either may be empty.
    ///
    /// Fails if a column is named twice.
    pub fn new(file_columns: Vec<KeyColumn>, sort_columns: Vec<KeyColumn>) -> Result<Self> {
        let spec = Self { file_columns: file_columns.len(), columns: [file_columns, sort_columns].concat() };
        let mut names = hashbrown::HashSet::new();
        if let Some(twice) = spec.columns.iter().find(|column| !names.insert(column.name.clone())) {
            return Err(Error::invalid(format!("column `{}` is in the key twice", twice.name)));
        }
        Ok(spec)
    }

    /// A key of columns of `schema`, each written `name [asc|desc] [nulls first|nulls last]`.
    ///
    /// Nulls come first when ascending and last when descending, as in Spark. Text that is a
    /// column's whole name always means that column.
    pub fn parse<S: AsRef<str>>(schema: &Schema, file_columns: &[S], sort_columns: &[S]) -> Result<Self> {
        let names = Names::of(schema.fields());
        let parse = |texts: &[S]| -> Result<Vec<_>> {
            texts.iter().map(|text| KeyColumn::parse(schema, &names, text.as_ref())).collect()
        };
        Self::new(parse(file_columns)?, parse(sort_columns)?)
    }

    /// The file columns followed by the sort columns.
    pub fn columns(&self) -> &[KeyColumn] {
        &self.columns
    }

    /// The leading columns, which name a file.
    pub fn file_columns(&self) -> &[KeyColumn] {
        &self.columns[..self.file_columns]
    }

    /// The columns after those that name a file.
    pub fn sort_columns(&self) -> &[KeyColumn] {
        &self.columns[self.file_columns..]
    }

    /// The batch's file columns and its sort columns.
    pub(super) fn bind(&self, batch: &RecordBatch) -> Result<(Vec<Column>, Vec<Column>)> {
        if u32::try_from(batch.num_rows()).is_err() {
            return Err(Error::limit(format!("a batch can have at most {} rows", u32::MAX)));
        }
        let positions = find_columns(batch.schema_ref().fields(), self.columns.iter().map(KeyColumn::name))?;
        let columns = self.columns.iter().zip(positions).map(|(column, at)| column.bind(batch.column(at)));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let sort_columns = columns.split_off(self.file_columns);
        Ok((columns, sort_columns))
    }

    pub(super) fn write(&self, out: &mut Writer) {
        out.count(self.columns.len());
        for column in &self.columns {
            out.bytes(column.name.as_bytes());
            column.key_type.write(out);
            out.number(column.descending.into());
            out.number(column.nulls_first.into());
        }
        out.count(self.file_columns);
    }

    pub(super) fn read(input: &mut Reader) -> Result<Self> {
        let mut columns = Vec::new();
        for _ in 0..input.count()? {
            let name =
                str::from_utf8(input.bytes()?).map_err(|_| input.damaged("a name is not UTF-8"))?.into();
            let key_type = KeyType::read(input)?;
            columns.push(KeyColumn { name, key_type, descending: input.flag()?, nulls_first: input.flag()? });
        }
        Ok(Self { file_columns: input.at_most(columns.len() as u64)?, columns })
    }
}
