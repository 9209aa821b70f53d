//! Reads a CSV of key columns and a count into a summary.

use std::{fs, path::Path, sync::Arc};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray},
    partition::{KeyColumn, KeySpec, Sampler, Summary, Weight},
};
use orcsieve_inputs::{Records, malformed};

/// A row that is not blank, without its empty last cells.
struct Row {
    line: u64,
    cells: Vec<String>,
}

pub fn summarize(path: &Path, weight: Weight) -> Result<Summary> {
    let read = || parse(&rows(&fs::read(path)?)?, weight);
    read().map_err(|error| error.at(path.display()))
}

fn rows(text: &[u8]) -> Result<Vec<Row>> {
    let mut records = Records::open(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), None)?;
    let mut rows = Vec::new();
    while let Some(record) = records.next_with_text()? {
        let mut cells: Vec<_> = record.cells().map(|cell| cell.text.trim().to_owned()).collect();
        if let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) {
            cells.truncate(last + 1);
            rows.push(Row { line: record.line, cells });
        }
    }
    Ok(rows)
}

fn parse(rows: &[Row], weight: Weight) -> Result<Summary> {
    let Some((header, rows)) = rows.split_first() else {
        return Err(Error::new(ErrorKind::Corrupt, "the file is empty; it needs a header"));
    };
    check_header(&header.cells).map_err(|cause| malformed(header.line, cause))?;
    let mut counts = Vec::with_capacity(rows.len());
    for row in rows {
        counts.push(count(&row.cells, &header.cells).map_err(|cause| malformed(row.line, cause))?);
    }
    refuse_total(rows, &counts)?;

    let (mut columns, mut arrays) = (Vec::new(), Vec::new());
    for (position, name) in header.cells[..header.cells.len() - 1].iter().enumerate() {
        let values = key_column(rows, position);
        columns.push(KeyColumn::new(name, values.data_type())?);
        arrays.push((name, values));
    }
    let spec = KeySpec::new(columns, Vec::new()).map_err(|error| malformed(header.line, error))?;
    let mut sampler = Sampler::new(spec).with_weight(weight).with_max_bytes(usize::MAX);
    sampler.update_weighted(&RecordBatch::try_from_iter(arrays)?, &counts)?;
    Ok(sampler.finish())
}

/// Refuses a last row that is called a total, and whose count is the sum of the others.
fn refuse_total(rows: &[Row], counts: &[u64]) -> Result<()> {
    let (Some(last), [others @ .., total]) = (rows.last(), counts) else { return Ok(()) };
    let label = last.cells[0].trim_end_matches(':').to_lowercase();
    let sum: u128 = others.iter().copied().map(u128::from).sum();
    if ["total", "grand total", "sum"].contains(&label.as_str()) && sum == u128::from(*total) {
        return Err(malformed(last.line, "this is the total of the rows above, not a key; remove it"));
    }
    Ok(())
}

fn check_header(header: &[String]) -> Result<(), String> {
    let last = &header[header.len() - 1];
    if header.len() < 2 || last.parse::<f64>().is_ok() {
        let found = header.join(",").chars().take(80).collect::<String>();
        return Err(format!("expected a header of key columns and then a count column, but found `{found}`"));
    }
    match header.iter().position(String::is_empty) {
        Some(at) => Err(format!("column {} of the header has no name", at + 1)),
        None => Ok(()),
    }
}

fn count(row: &[String], header: &[String]) -> Result<u64, String> {
    if row.len() != header.len() {
        return Err(format!("expected {} values, the last a count, but found {}", header.len(), row.len()));
    }
    let text = &row[row.len() - 1];
    // 1.000 and 1,000 are each a thousand in some countries and one in others; 1.0 is always one.
    text.strip_suffix(".0").unwrap_or(text).parse().map_err(|_| {
        let column = &header[row.len() - 1];
        format!(
            "`{text}` in the last column, `{column}`, is not a count: write a whole number in plain digits"
        )
    })
}

/// Integers if all the values are written as plain ones, so that 9 comes before 10. Empty cells are null.
fn key_column(rows: &[Row], position: usize) -> ArrayRef {
    let cells: Vec<Option<&str>> =
        rows.iter().map(|row| Some(row.cells[position].as_str()).filter(|cell| !cell.is_empty())).collect();
    let integers: Int64Array = cells.iter().map(|cell| cell.and_then(plain_integer)).collect();
    let texts = StringArray::from(cells);
    let has_values = texts.null_count() < texts.len();
    if has_values && integers.null_count() == texts.null_count() {
        Arc::new(integers)
    } else {
        Arc::new(texts)
    }
}

fn plain_integer(text: &str) -> Option<i64> {
    text.parse::<i64>().ok().filter(|number| number.to_string() == text)
}
