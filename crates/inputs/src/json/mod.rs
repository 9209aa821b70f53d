//! JSON lines input: one object a line. All files are read once to settle the columns' types.

mod cells;
mod columns;
mod shapes;
mod value;

use std::{
    io::{BufRead, Read},
    iter,
    sync::Arc,
};

use orcsieve::{
    Result,
    arrow::{
        array::{RecordBatch, RecordBatchOptions},
        datatypes::{Field, SchemaRef},
    },
    write::Batches,
};

use self::{
    cells::Cells,
    columns::{OtherKeys, members},
    shapes::Keys,
};
pub use self::{columns::column, value::Value};
use crate::{
    Files,
    files::Text,
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    schema::{TypedFields, count_leaves, most_leaves_of_an_item},
    text::{MAX_ROW_BYTES, Place, Rounding, malformed},
};

const RULE: &str = "JSON lines are one whole object a line, in UTF-8";

pub struct JsonLines {
    pub rounding: Rounding,
}

/// The lines of a file that are not blank.
struct Lines {
    text: Text,
    lines_read: u64,
}

struct Line {
    number: u64,
    bytes: Vec<u8>,
}

impl Lines {
    fn open(files: &Files, file: usize) -> Result<Self> {
        Ok(Self { text: files.open_text(file)?, lines_read: 0 })
    }

    fn next_line(&mut self) -> Result<Option<Line>> {
        loop {
            let mut bytes = Vec::new();
            if (&mut self.text).take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.lines_read += 1;
            if bytes.len() > MAX_ROW_BYTES {
                return Err(malformed(self.lines_read, format!("the line is over 256 MiB; {RULE}")));
            }
            if !bytes.trim_ascii().is_empty() {
                return Ok(Some(Line { number: self.lines_read, bytes }));
            }
        }
    }

    fn next_batch(&mut self, schema: &SchemaRef, rounding: Rounding) -> Result<Option<RecordBatch>> {
        // A row takes room in every column, however few keys its line has.
        let empty_row_bytes = 8 * schema.fields().iter().map(|field| count_leaves(field)).sum::<usize>();
        // So does an object in a list.
        let empty_item_bytes =
            8 * schema.fields().iter().map(|field| most_leaves_of_an_item(field)).max().unwrap_or(0);
        let (mut lines, mut size_bytes) = (Vec::new(), 0);
        while lines.len() < BATCH_ROWS && size_bytes < BATCH_BYTES {
            let Some(line) = self.next_line()? else { break };
            size_bytes += line.bytes.len().max(empty_row_bytes);
            if empty_item_bytes > 8 {
                size_bytes += empty_item_bytes * line.bytes.iter().filter(|&&byte| byte == b'{').count();
            }
            lines.push(line);
        }
        if lines.is_empty() {
            return Ok(None);
        }
        let objects = lines.iter().map(Line::parse).collect::<Result<Vec<_>>>()?;
        let members =
            members(&Vec::from_iter(&objects), schema.fields(), OtherKeys::Ignore).map_err(|misfit| {
                malformed(lines[misfit.row].number, format!("`{}` {}", misfit.value, misfit.problem))
            })?;
        let mut columns = Vec::with_capacity(members.len());
        for (field, values) in schema.fields().iter().zip(members) {
            let values = column(&values, field.data_type(), rounding);
            columns.push(values.map_err(|misfit| {
                let line = &lines[misfit.row.min(lines.len() - 1)];
                malformed(line.number, misfit.describe(field.name()))
            })?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(lines.len()));
        Ok(Some(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?))
    }
}

impl Line {
    fn parse(&self) -> Result<Value<'_>> {
        Value::parse(&self.bytes).map_err(|cause| malformed(self.number, format!("{cause}; {RULE}")))
    }
}

/// What the files so far hold.
#[derive(Default)]
struct Survey {
    columns: Keys,
    rows: u64,
}

impl Survey {
    fn check_cells(&self) -> Result<()> {
        let mut cells = Cells::default();
        self.columns.add_cells(self.rows, &mut Vec::new(), &mut cells);
        cells.check()
    }
}

/// Adds a file's values to `survey`, and returns how many rows it has.
fn survey_file(files: &Files, file: usize, typed: &TypedFields, survey: &mut Survey) -> Result<u64> {
    let (mut lines, earlier_rows) = (Lines::open(files, file)?, survey.rows);
    while let Some(line) = lines.next_line()? {
        let Value::Object(members) = line.parse()? else {
            return Err(malformed(line.number, format!("the value is no object; {RULE}")));
        };
        for (key, value) in &members {
            survey.columns.add(key, value, Place { file, line: line.number }, Some(typed)).map_err(
                |clash| {
                    let path = clash.path.join(".");
                    malformed(
                        line.number,
                        format!("`{path}` changes between a list, an object and a single value"),
                    )
                },
            )?;
        }
        survey.rows += 1;
        if survey.rows.is_power_of_two() {
            survey.check_cells()?;
        }
    }
    Ok(survey.rows - earlier_rows)
}

impl FormatReader for JsonLines {
    fn survey(&mut self, files: &Files, typed: &TypedFields) -> Result<(Vec<Field>, u64)> {
        let mut survey = Survey::default();
        let rows = files.count_rows(|file| survey_file(files, file, typed, &mut survey))?;
        survey.check_cells()?;
        Ok((survey.columns.fields(&[], files)?, rows))
    }

    fn read(&self, files: &Files, file: usize, wanted: SchemaRef) -> Result<Batches<'_>> {
        let mut lines = Lines::open(files, file)?;
        Ok(Box::new(iter::from_fn(move || lines.next_batch(&wanted, self.rounding).transpose())))
    }
}
