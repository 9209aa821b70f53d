//! CSV input: a header line, then rows. All files are read once to settle the columns' types.

pub mod records;
mod types;

use std::{io::BufRead, sync::Arc};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StringBuilder},
        compute::cast,
        datatypes::{DataType, Field, Schema},
    },
    storage::Source,
    write::Batches,
};

use self::{
    records::{Record, Records, malformed},
    types::{Evidence, is_null_word, is_value},
};
use crate::{
    files::{Files, text_of},
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
};

pub struct Csv {
    pub delimiter: Option<u8>,
    /// Whether to refuse a header that looks like values, and a last row that looks like a total.
    pub check_layout: bool,
}

/// A file whose header has been read.
struct Sheet {
    records: Records<Box<dyn BufRead + Send>>,
    /// Empty for a column without one.
    names: Vec<String>,
    header_line: u64,
}

impl Csv {
    fn open(&self, source: Arc<dyn Source>) -> Result<Sheet> {
        let mut records = Records::open(text_of(source)?, self.delimiter)?;
        let header =
            records.next()?.map(|header| (header.iter().map(String::from).collect::<Vec<_>>(), header.line));
        let (mut names, header_line) = header.unwrap_or_default();
        // Data frames are saved with their index first and no name for it. Spark calls it this.
        if let [first, rest @ ..] = names.as_mut_slice()
            && first.is_empty()
            && !rest.iter().any(String::is_empty)
        {
            *first = "_c0".into();
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(name.to_lowercase())) {
            return Err(malformed(header_line, format!("the header names `{name}` twice")));
        }
        Ok(Sheet { records, names, header_line })
    }
}

impl Sheet {
    /// The next row, which has a field for every name and no value without one.
    fn next(&mut self) -> Result<Option<Record<'_>>> {
        let Some(row) = self.records.next()? else { return Ok(None) };
        let (names, header_line) = (&self.names, self.header_line);
        let named = |at: usize| names.get(at).is_some_and(|name| !name.is_empty());
        let fits = (0..row.len()).all(|at| named(at) || row.get(at).is_empty())
            && !(row.len()..names.len()).any(named);
        if !fits {
            let (fields, names) = (row.len(), (0..names.len()).filter(|at| named(*at)).count());
            let cause = format!(
                "the row has {fields} fields, but the header in line {header_line} names {names}; \
                 the file must be one line of names and then rows, with no title or notes"
            );
            return Err(malformed(row.line, cause));
        }
        Ok(Some(row))
    }

    /// Up to a batch of the columns at `positions`, as `schema` types them.
    fn batch(&mut self, positions: &[usize], schema: &Arc<Schema>) -> Result<Option<RecordBatch>> {
        let mut builders: Vec<_> = positions.iter().map(|_| StringBuilder::new()).collect();
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(row) = self.next()? else { break };
            for ((builder, &position), field) in builders.iter_mut().zip(positions).zip(schema.fields()) {
                let value = row.get(position);
                let is_null =
                    value.is_empty() || (field.data_type() != &DataType::Utf8 && is_null_word(value));
                builder.append_option((!is_null).then_some(value));
            }
            lines.push(row.line);
            bytes += row.size_bytes();
        }
        let parse = |(builder, field): (&mut StringBuilder, &Arc<Field>)| -> Result<ArrayRef> {
            let (text, name, data_type) = (builder.finish(), field.name(), field.data_type());
            let parsed = cast(&text, data_type)
                .map_err(|error| Error::from(error).at(format_args!("column `{name}`")))?;
            match (0..text.len()).find(|&row| parsed.is_null(row) && text.is_valid(row)) {
                Some(row) => Err(malformed(
                    lines[row],
                    format!("`{}` in column `{name}` is no {data_type}", text.value(row)),
                )),
                None => Ok(parsed),
            }
        };
        let columns = builders.iter_mut().zip(schema.fields()).map(parse).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(lines.len()));
        Ok(Some(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?)
            .filter(|_| !lines.is_empty()))
    }
}

/// Adds a file's values to `columns`, and returns how many rows it has.
fn survey(
    mut sheet: Sheet,
    file: usize,
    columns: &mut Vec<(String, Evidence)>,
    check_layout: bool,
) -> Result<u64> {
    if let Some(name) = sheet.names.iter().find(|name| check_layout && is_value(name)) {
        let cause = format!(
            "`{name}` looks like a value; add a line of names, or keep it as a name by giving --schema"
        );
        return Err(malformed(sheet.header_line, cause));
    }
    let (mut places, delimiter) = (Vec::new(), sheet.records.delimiter());
    for (position, name) in sheet.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let known = columns.iter().position(|(own, _)| own.eq_ignore_ascii_case(name));
        places.push((position, known.unwrap_or(columns.len())));
        columns.extend(known.is_none().then(|| (name.clone(), Evidence::default())));
    }
    let (mut rows, mut totals, mut last_total) = (0, 0, None);
    while let Some(row) = sheet.next()? {
        places.iter().for_each(|&(position, column)| {
            columns[column].1.add(row.get(position), delimiter, file, row.line)
        });
        let label = row.iter().find(|value| !value.is_empty()).unwrap_or_default().trim_end_matches(':');
        last_total = ["total", "totals", "grand total"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(label))
            .then_some(row.line);
        totals += u64::from(last_total.is_some());
        rows += 1;
    }
    match last_total.filter(|_| check_layout && totals == 1 && rows > 1) {
        Some(line) => {
            Err(malformed(line, "the last row looks like a total; remove it, or keep it by giving --schema"))
        }
        None => Ok(rows),
    }
}

impl FormatReader for Csv {
    fn survey(&self, files: &Files, given: &Schema) -> Result<(Vec<Field>, u64)> {
        let mut columns = Vec::new();
        let rows =
            files.each(|file, source| survey(self.open(source)?, file, &mut columns, self.check_layout))?;
        let names: Vec<_> = (0..files.len()).map(|file| files.name(file)).collect();
        let field = |(name, evidence): &(String, Evidence)| match given
            .fields()
            .iter()
            .find(|own| own.name().eq_ignore_ascii_case(name))
        {
            Some(field) if field.data_type().is_nested() => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("column `{name}`: CSV has no nested types"),
            )),
            Some(field) => Ok(Field::clone(field).with_name(name).with_data_type(match field.data_type() {
                DataType::Timestamp(_, zone) => DataType::Timestamp(evidence.time_unit(), zone.clone()),
                other => other.clone(),
            })),
            None => Ok(Field::new(name, evidence.data_type(name, &names)?, true)),
        };
        Ok((columns.iter().map(field).collect::<Result<_>>()?, rows))
    }

    fn read(&self, source: Arc<dyn Source>, wanted: &Schema) -> Result<Batches<'static>> {
        let mut sheet = self.open(source)?;
        let find = |field: &Arc<Field>| {
            Some((
                sheet.names.iter().position(|name| name.eq_ignore_ascii_case(field.name()))?,
                Arc::clone(field),
            ))
        };
        let (positions, fields): (Vec<_>, Vec<_>) = wanted.fields().iter().filter_map(find).unzip();
        let schema = Arc::new(Schema::new(fields));
        Ok(Box::new(std::iter::from_fn(move || sheet.batch(&positions, &schema).transpose())))
    }
}
