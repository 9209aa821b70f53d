//! CSV input: a header line, then rows. All files are read once to settle the columns' types.

pub mod formulas;
mod looks;
pub mod records;
pub mod sheet;
mod survey;

use std::{iter, sync::Arc};

use orcsieve::{
    Result,
    arrow::{
        array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray, StringBuilder},
        datatypes::{DataType, Field, Schema, SchemaRef},
    },
    write::Batches,
};

use self::{
    sheet::{Sheet, spells_null, unescape},
    survey::Survey,
};
use crate::{
    Files, InputOptions,
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    json::{self, Value},
    schema::{Names, TypedFields},
    text::{DateFormats, Misfit, Rounding, holds_text, malformed, parse_column},
};

pub struct Csv {
    options: InputOptions,
    typed: TypedFields,
    dates: DateFormats,
    /// For each file, whether all its fields have quotes.
    quotes_everything: Vec<bool>,
}

impl Csv {
    pub fn new(options: &InputOptions) -> Result<Self> {
        let typed = TypedFields::new(&options.typed_columns());
        Ok(Self {
            options: options.clone(),
            typed,
            dates: DateFormats::new(options)?,
            quotes_everything: Vec::new(),
        })
    }
}

impl FormatReader for Csv {
    fn survey(&mut self, files: &Files, typed: &TypedFields) -> Result<(Vec<Field>, u64)> {
        let mut survey = Survey::new(&self.options, typed, &self.dates);
        let rows = files.count_rows(|file| {
            let sheet = Sheet::open(files.open_text(file)?, &self.options, typed)?;
            let summary = survey.add_file(file, sheet)?;
            self.quotes_everything.push(summary.quotes_everything);
            Ok(summary.rows)
        })?;
        Ok((survey.fields(files)?, rows))
    }

    fn read(&self, files: &Files, file: usize, wanted: SchemaRef) -> Result<Batches<'_>> {
        let sheet = Sheet::open(files.open_text(file)?, &self.options, &self.typed)?;
        let wanted_names = Names::of(wanted.fields());
        let (mut positions, mut fields) = (Vec::new(), Vec::new());
        for (position, name) in sheet.names.iter().enumerate() {
            if let Some(column) = wanted_names.find(name) {
                positions.push(position);
                fields.push(wanted.field(column).clone());
            }
        }
        let mut rows = Rows {
            sheet,
            positions,
            schema: Arc::new(Schema::new(fields)),
            options: &self.options,
            dates: &self.dates,
            quotes_mark_text: !self.quotes_everything[file],
        };
        Ok(Box::new(iter::from_fn(move || rows.next_batch().transpose())))
    }
}

/// The rows of one file.
struct Rows<'a> {
    sheet: Sheet,
    /// Where the file has each column of the schema.
    positions: Vec<usize>,
    schema: SchemaRef,
    options: &'a InputOptions,
    dates: &'a DateFormats,
    /// Whether `""` is the empty string, and a word for null in quotes is that word.
    quotes_mark_text: bool,
}

impl Rows<'_> {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let fields = self.schema.fields();
        let mut texts: Vec<_> = fields.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
        let (mut lines, mut size_bytes) = (Vec::new(), 0);
        while lines.len() < BATCH_ROWS && size_bytes < BATCH_BYTES {
            let Some(row) = self.sheet.next_row()? else { break };
            for (column, field) in fields.iter().enumerate() {
                let cell = row.cell(self.positions[column]);
                let is_marked_text = cell.is_quoted && self.quotes_mark_text && holds_text(field.data_type());
                if spells_null(cell, self.options) && !is_marked_text {
                    texts[column].append_null();
                    continue;
                }
                let text = unescape(cell.text, row.line, self.options)?;
                if self.dates.is_empty() || !field.data_type().is_temporal() {
                    texts[column].append_value(text);
                } else {
                    let iso = self.dates.read(text).map_err(|cause| malformed(row.line, cause))?;
                    texts[column].append_value(iso.as_deref().unwrap_or(text));
                }
            }
            lines.push(row.line);
            size_bytes += row.size_bytes() + row.width();
        }
        let Some(&last_line) = lines.last() else { return Ok(None) };
        let mut columns = Vec::with_capacity(fields.len());
        for (field, texts) in fields.iter().zip(&mut texts) {
            let column = parse_cells(texts.finish(), field.data_type(), self.options.rounding);
            columns.push(column.map_err(|misfit| {
                malformed(lines.get(misfit.row).copied().unwrap_or(last_line), misfit.describe(field.name()))
            })?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(lines.len()));
        Ok(Some(RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?))
    }
}

/// A nested value is written as JSON.
fn parse_cells(texts: StringArray, data_type: &DataType, rounding: Rounding) -> Result<ArrayRef, Misfit> {
    if *data_type == DataType::Utf8 {
        return Ok(Arc::new(texts));
    }
    if !data_type.is_nested() {
        return parse_column(&Vec::from_iter(&texts), data_type, rounding);
    }
    let mut values = Vec::new();
    for (row, text) in texts.iter().enumerate() {
        let text = text.unwrap_or("null");
        let value = Value::parse(text.as_bytes());
        values
            .push(value.map_err(|cause| Misfit::new(row, text, format!("is not a nested value: {cause}")))?);
    }
    json::column(&Vec::from_iter(&values), data_type, rounding)
}
