//! What `orcsieve scan` says of its work.

use std::time::Duration;

use orcsieve::ScanMetrics;
use serde_json::{Map, Value};

use crate::sizes::{bytes, count, counted, percent};

/// What `--stats` writes.
pub fn as_json(metrics: &ScanMetrics, folders_pruned: u64, elapsed: Duration) -> String {
    let figures = metrics.named().into_iter().chain([("folders_pruned", folders_pruned)]);
    let mut figures: Map<_, _> = figures.map(|(name, value)| (name.to_owned(), value.into())).collect();
    figures.insert("seconds".to_owned(), elapsed.as_secs_f64().into());
    format!("{:#}", Value::Object(figures))
}

pub fn of_index(metrics: &ScanMetrics) -> String {
    let cost =
        format!("{} in {}", bytes(metrics.index_bytes_read), counted(metrics.index_requests, "request"));
    let why = if metrics.files_indexed < metrics.files_total { "; --explain says why" } else { "" };
    format!(
        "the index took {cost}, and answered for {} of {}{why}",
        count(metrics.files_indexed),
        counted(metrics.files_total, "file"),
    )
}

pub fn of_scan(metrics: &ScanMetrics, folders_pruned: u64, elapsed: Duration) -> String {
    // Where every file was pruned, only tails were read, for the table's columns.
    let share = match metrics.bytes_total {
        0 => String::new(),
        total => format!(" of {} ({})", bytes(total), percent(metrics.bytes_read, total)),
    };
    let mut text = format!(
        "{} of {} in {:.2} s; read {}{share} in {}",
        count(metrics.rows_out),
        counted(metrics.rows_total, "row"),
        elapsed.as_secs_f64(),
        bytes(metrics.bytes_read),
        counted(metrics.requests, "request"),
    );
    let of_all = |part: u64, whole: u64, noun: &str| {
        (part > 0).then(|| format!("{} of {}", count(part), counted(whole, noun)))
    };
    let folders = (folders_pruned > 0).then(|| counted(folders_pruned, "folder"));
    let files = |part| of_all(part, metrics.files_total, "file");
    // Those of files that were never opened are not in the total.
    let indexed_groups = Some(metrics.row_groups_pruned_by_index).filter(|groups| *groups > 0);
    let stripes = |part| of_all(part, metrics.stripes_total, "stripe");
    let groups = |part| of_all(part, metrics.row_groups_total, "row group");
    let stages = [
        ("partition values", vec![folders]),
        (
            "the index",
            vec![
                files(metrics.files_pruned_by_index),
                indexed_groups.map(|groups| counted(groups, "row group")),
            ],
        ),
        (
            "statistics",
            vec![
                files(metrics.files_pruned),
                stripes(metrics.stripes_pruned),
                groups(metrics.row_groups_pruned_by_statistics),
            ],
        ),
        ("bloom filters", vec![groups(metrics.row_groups_pruned_by_bloom)]),
        (
            "filter columns",
            vec![stripes(metrics.stripes_without_match), groups(metrics.row_groups_without_match)],
        ),
    ];
    for (stage, skipped) in stages {
        let skipped: Vec<_> = skipped.into_iter().flatten().collect();
        if !skipped.is_empty() {
            text += &format!("\nskipped by {stage}: {}", skipped.join(", "));
        }
    }
    text
}
