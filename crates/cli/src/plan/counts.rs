//! Reads a CSV of key columns and a count into a summary.

use std::{fs, path::Path, sync::Arc};

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray},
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
    let Some((Row { line: header_line, cells: header }, rows)) = rows.split_first() else {
        return Err(Error::new(ErrorKind::Corrupt, "the file is empty; it needs a header"));
    };
    check_header(header).map_err(|cause| malformed(*header_line, cause))?;

    let counts = rows.iter().map(|row| count(&row.cells, header).map_err(|cause| malformed(row.line, cause)));
    let counts = counts.collect::<Result<Vec<_>>>()?;
    if let (Some(last), [others @ .., total]) = (rows.last(), counts.as_slice())
        && others.iter().try_fold(0, |sum, count| count.checked_add(sum)) == Some(*total)
        && ["total", "grand total", "sum"]
            .contains(&last.cells[0].trim_end_matches(':').to_lowercase().as_str())
    {
        return Err(malformed(last.line, "this is the total of the rows above, not a key; remove it"));
    }

    let columns =
        header.iter().take(header.len() - 1).enumerate().map(|(at, name)| (name, key_column(rows, at)));
    let keys = RecordBatch::try_from_iter(columns)?;
    let columns =
        keys.schema_ref().fields().iter().map(|field| KeyColumn::new(field.name(), field.data_type()));
    let spec = KeySpec::new(columns.collect::<Result<_>>()?, Vec::new());
    let spec = spec.map_err(|error| malformed(*header_line, error))?;
    let mut sampler = Sampler::new(spec).with_weight(weight).with_max_bytes(usize::MAX);
    sampler.update_weighted(&keys, &counts)?;
    Ok(sampler.finish())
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
fn key_column(rows: &[Row], at: usize) -> ArrayRef {
    let cells = rows.iter().map(|row| Some(row.cells[at].as_str()).filter(|cell| !cell.is_empty()));
    let integer = |cell: &str| cell.parse::<i64>().ok().filter(|number| number.to_string() == cell);
    match cells.clone().map(|cell| cell.map_or(Some(None), |cell| integer(cell).map(Some))).collect() {
        Some::<Int64Array>(integers) if cells.clone().any(|cell| cell.is_some()) => Arc::new(integers),
        _ => Arc::new(cells.collect::<StringArray>()),
    }
}
