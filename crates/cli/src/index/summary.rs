//! What `orcsieve index` says of an update, and of an index as it is.

use std::{collections::BTreeMap, time::Duration};

use orcsieve::{
    Error,
    index::{ColumnStatus, Report, Status},
};
use serde_json::json;

use crate::{
    sizes::{bytes, count, counted},
    text::{grid, printable},
};

/// How many causes a list spells out.
const MAX_CAUSES: usize = 3;

pub fn of_update(report: &Report, status: &Status, elapsed: Duration) -> String {
    let seconds = elapsed.as_secs_f64();
    let mut lines = vec![match report.files_added {
        0 => format!("indexed nothing new, in {seconds:.2} s"),
        _ => format!("indexed {} in {seconds:.2} s", counted(report.rows_added, "value")),
    }];
    if report.files_dropped > 0 {
        lines.push("took out the keys of files that are gone, changed or covered twice".to_owned());
    }
    for column in &status.columns {
        lines.push(format!(
            "{}: covers {} of {}, with {} in {}",
            printable(&column.name),
            count(column.files_covered),
            counted(status.files, "file"),
            bytes(column.size_bytes),
            counted(column.segments, "segment"),
        ));
    }
    if !report.damage.is_empty() {
        lines.push(format!("replaced {}:", counted(report.damage.len() as u64, "damaged segment")));
        lines.extend(first_causes(report.damage.iter()));
    }
    let skipped: BTreeMap<_, _> = report.skipped.iter().map(|file| (&file.path, &file.cause)).collect();
    if !skipped.is_empty() {
        lines.push(format!("skipped {}, which every scan reads:", counted(skipped.len() as u64, "file")));
        lines.extend(first_causes(skipped.into_values()));
    }
    lines.join("\n")
}

fn first_causes<'a>(causes: impl ExactSizeIterator<Item = &'a Error>) -> Vec<String> {
    let more = causes.len().saturating_sub(MAX_CAUSES) as u64;
    let first = causes.take(MAX_CAUSES).map(|cause| format!("  {}", printable(&cause.to_string())));
    first.chain((more > 0).then(|| format!("  and {} more", count(more)))).collect()
}

pub fn of_status(status: &Status) -> String {
    let table = format!("{}, {}", counted(status.files, "file"), bytes(status.size_bytes));
    if status.columns.is_empty() {
        return format!("{table}, and no index; --columns builds one");
    }
    let row = |column: &ColumnStatus| {
        [
            column.name.clone(),
            format!("{} of {}", count(column.files_covered), count(status.files)),
            count(column.rows_covered),
            count(column.files_outdated),
            count(column.segments),
            bytes(column.size_bytes),
        ]
    };
    let header = ["Column", "Files covered", "Rows", "Outdated files", "Segments", "Size"];
    let mut text = format!("{table}\n\n{}\n", grid(header, 1..6, status.columns.iter().map(row)));
    for fault in status.columns.iter().flat_map(|column| &column.faults) {
        text += &format!("\npassed over: {}", printable(fault));
    }
    if status.columns.iter().any(|column| column.files_covered < status.files || column.files_outdated > 0) {
        text += "\nRun this without --status to bring the index up to date, or to see why a file is skipped.";
    }
    text
}

pub fn as_json(status: &Status) -> String {
    let column = |column: &ColumnStatus| {
        json!({
            "name": column.name,
            "files_covered": column.files_covered,
            "rows_covered": column.rows_covered,
            "files_outdated": column.files_outdated,
            "segments": column.segments,
            "size_bytes": column.size_bytes,
            "faults": column.faults,
        })
    };
    let columns: Vec<_> = status.columns.iter().map(column).collect();
    format!("{:#}", json!({ "files": status.files, "size_bytes": status.size_bytes, "columns": columns }))
}
