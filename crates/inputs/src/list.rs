//! One column of a file, as a list for a filter.

use std::sync::Arc;

use orcsieve::{
    Error, ErrorKind, Result, ScanOptions, Table, TableOptions,
    arrow::{
        array::{ArrayRef, StringBuilder, new_empty_array},
        compute::concat,
        datatypes::{DataType, Field, Fields},
    },
    find_column,
    write::{Input, TableInput},
};

use crate::{
    FileInput, Files, Format, InputOptions,
    csv::{formulas::without_guard, sheet::Sheet},
    schema::TypedFields,
    text::malformed,
};

/// The values of the column called `name` in a local CSV, JSON, Parquet or ORC file, or in a folder of them.
/// A file of no known format is CSV, whose values are text and whose empty cells are null.
///
/// It is a reader for `orcsieve_sql::SqlFilter::with_column_reader`.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("people.csv");
/// # std::fs::write(&path, "name,imsi\nAnn,00101\nBo,00102\n")?;
/// # let path = path.display().to_string();
/// assert_eq!(orcsieve_inputs::read_column(&path, "imsi")?.len(), 2);
/// # Ok::<(), orcsieve::Error>(())
/// ```
pub fn read_column(path: &str, name: &str) -> Result<ArrayRef> {
    if path.contains("://") {
        return Err(Error::invalid("a list must be a local file").at(path));
    }
    let options = InputOptions::default().with_blank_rows_kept(false).with_formulas_unescaped(false);
    let files = Files::list([path], &options)?;
    if files.is_empty() {
        return Err(Error::invalid("the list is empty").at(path));
    }
    let format = match Format::detect(&files) {
        Err(error) if error.kind() == ErrorKind::Unsupported && files.len() == 1 => Format::Csv,
        format => format?,
    };
    match format {
        Format::Csv => {
            let mut texts = StringBuilder::new();
            files.count_rows(|file| add_cells(&files, file, name, &options, &mut texts).map(|()| 0))?;
            Ok(Arc::new(texts.finish()))
        }
        Format::Orc => {
            let table = Table::open([path], &TableOptions::default())?;
            column_of(&TableInput::new(table, &ScanOptions::default()), path, name)
        }
        _ => column_of(&FileInput::open(files, format, &options)?, path, name),
    }
}

/// The other columns may hold anything.
fn add_cells(
    files: &Files,
    file: usize,
    name: &str,
    options: &InputOptions,
    texts: &mut StringBuilder,
) -> Result<()> {
    let mut sheet = Sheet::open(files.open_text(file)?, options, &TypedFields::new(&[]))?;
    let fields: Fields = sheet.names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect();
    // The nearest name would be an entry, if the file has no header.
    let position = find_column(&fields, name)
        .map_err(|_| Error::invalid(format!("its first line names no column `{name}`")))?;
    while let Some(row) = sheet.next_row()? {
        let text = row.cell(position).text;
        if without_guard(text).is_some() {
            return Err(malformed(row.line, "an apostrophe guards the value for a spreadsheet; take it off"));
        }
        orcsieve::ListFile::check_size("the column", (texts.values_slice().len() + text.len()) as u64)?;
        texts.append_option(Some(text).filter(|text| !text.is_empty()));
    }
    Ok(())
}

fn column_of(input: &dyn Input, path: &str, name: &str) -> Result<ArrayRef> {
    let schema = input.schema();
    let position = find_column(schema.fields(), name).map_err(|error| error.at(path))?;
    let mut pieces = vec![new_empty_array(schema.field(position).data_type())];
    for part in 0..input.parts() {
        for batch in input.read(part, &[position])? {
            pieces.push(batch?.column(0).clone());
        }
    }
    Ok(concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?)
}
