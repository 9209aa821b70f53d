//! JSON input: one object a line, or an array of them. All files are read once to settle the columns' types.

mod cells;
mod columns;
mod objects;
mod shapes;
mod value;

use std::{iter, sync::Arc};

use orcsieve::{
    Result,
    arrow::{
        array::{RecordBatch, RecordBatchOptions},
        datatypes::{DataType, Field, SchemaRef},
    },
    write::Batches,
};

use self::{
    cells::Cells,
    columns::{OtherKeys, members},
    objects::{Object, Objects, RULE},
    shapes::Keys,
};
pub use self::{columns::column, value::Value};
use crate::{
    Files,
    format::{BATCH_BYTES, BATCH_ROWS, FormatReader},
    schema::{TypedFields, count_leaves, most_leaves_of_an_item},
    text::{DateFormats, Place, Rounding, malformed},
};

pub struct JsonLines {
    pub rounding: Rounding,
    pub dates: DateFormats,
}

impl JsonLines {
    fn next_batch(&self, file: &mut Objects, schema: &SchemaRef) -> Result<Option<RecordBatch>> {
        // A row takes room in every column, however few keys its line has.
        let empty_row_bytes = 8 * schema.fields().iter().map(|field| count_leaves(field)).sum::<usize>();
        // So does an object in a list.
        let empty_item_bytes =
            8 * schema.fields().iter().map(|field| most_leaves_of_an_item(field)).max().unwrap_or(0);
        let (mut texts, mut size_bytes) = (Vec::new(), 0);
        while texts.len() < BATCH_ROWS && size_bytes < BATCH_BYTES {
            let Some(text) = file.next_object()? else { break };
            size_bytes += text.bytes.len().max(empty_row_bytes);
            if empty_item_bytes > 8 {
                size_bytes += empty_item_bytes * text.bytes.iter().filter(|&&byte| byte == b'{').count();
            }
            texts.push(text);
        }
        if texts.is_empty() {
            return Ok(None);
        }
        let mut objects = texts.iter().map(Object::parse).collect::<Result<Vec<_>>>()?;
        if !self.dates.is_empty() {
            let row_type = DataType::Struct(schema.fields().clone());
            for (object, text) in objects.iter_mut().zip(&texts) {
                self.dates.read_within(object, &row_type).map_err(|cause| malformed(text.line, cause))?;
            }
        }
        let members =
            members(&Vec::from_iter(&objects), schema.fields(), OtherKeys::Ignore).map_err(|misfit| {
                malformed(texts[misfit.row].line, format!("`{}` {}", misfit.value, misfit.problem))
            })?;
        let mut columns = Vec::with_capacity(members.len());
        for (field, values) in schema.fields().iter().zip(members) {
            let values = column(&values, field.data_type(), self.rounding);
            columns.push(values.map_err(|misfit| {
                let text = &texts[misfit.row.min(texts.len() - 1)];
                malformed(text.line, misfit.describe(field.name()))
            })?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(texts.len()));
        Ok(Some(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?))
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
fn survey_file(
    files: &Files,
    file: usize,
    typed: &TypedFields,
    dates: &DateFormats,
    survey: &mut Survey,
) -> Result<u64> {
    let (mut texts, earlier_rows) = (Objects::open(files.open_text(file)?)?, survey.rows);
    while let Some(text) = texts.next_object()? {
        let mut value = text.parse()?;
        if !dates.is_empty() {
            dates.guess_within(&mut value).map_err(|cause| malformed(text.line, cause))?;
        }
        let Value::Object(members) = value else {
            return Err(malformed(text.line, format!("the value is no object; {RULE}")));
        };
        for (key, value) in &members {
            survey.columns.add(key, value, Place { file, line: text.line }, Some(typed)).map_err(
                |clash| {
                    let path = clash.path.join(".");
                    malformed(
                        text.line,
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
        let rows = files.count_rows(|file| survey_file(files, file, typed, &self.dates, &mut survey))?;
        survey.check_cells()?;
        Ok((survey.columns.fields(&[], files)?, rows))
    }

    fn read(&self, files: &Files, file: usize, wanted: SchemaRef) -> Result<Batches<'_>> {
        let mut objects = Objects::open(files.open_text(file)?)?;
        Ok(Box::new(iter::from_fn(move || self.next_batch(&mut objects, &wanted).transpose())))
    }
}
