//! What `orcsieve write` says of a job when it is done.

use std::{collections::HashSet, time::Duration};

use orcsieve::write::Report;

use crate::{
    sizes::{bytes, counted},
    text::printable,
};

pub fn of_run(report: &Report, elapsed: Duration) -> String {
    if report.resumed {
        return format!("wrote nothing more: {}", already_done(report));
    }
    let mut sizes: Vec<u64> = report.files.iter().map(|file| file.size_bytes).collect();
    sizes.sort_unstable();
    let (size, seconds) = (bytes(sizes.iter().sum()), elapsed.as_secs_f64());
    let mut lines = vec![format!("wrote {}, {size}, in {seconds:.2} s", rows_and_files(report))];
    if let [least, .., most] = sizes[..] {
        lines.push(format!(
            "files: {} to {}, median {}",
            bytes(least),
            bytes(most),
            bytes(sizes[sizes.len() / 2])
        ));
        lines.push(balance(report));
    }
    lines.extend(changes(report, ["replaced", "removed", "added"]));
    lines.extend((report.indexes_updated > 0).then(|| "updated the index".to_owned()));
    lines.extend(report.index_warning.as_deref().map(|warning| printable(warning).to_string()));
    if report.spilled_bytes > 0 {
        lines.push(format!("spilled {}; more --memory would avoid that", bytes(report.spilled_bytes)));
    }
    lines.join("\n")
}

pub fn of_dry_run(report: &Report) -> String {
    if report.resumed {
        return format!("would write nothing more: {}", already_done(report));
    }
    let mut lines = vec![format!("would write {}", rows_and_files(report))];
    if report.files.len() > 1 {
        lines.push(balance(report));
    }
    lines.extend(changes(report, ["would replace", "would remove", "would add"]));
    lines.join("\n")
}

pub fn of_delete(report: &Report, is_dry_run: bool) -> String {
    let verb = if is_dry_run { "would delete" } else { "deleted" };
    let (rows, files) = (counted(report.removed_rows, "row"), counted(report.replaced_files as u64, "file"));
    let mut lines = vec![format!("{verb} {rows}, by rewriting {files}")];
    lines.extend(report.index_warning.as_deref().map(|warning| printable(warning).to_string()));
    lines.join("\n")
}

fn already_done(report: &Report) -> String {
    format!("an earlier try at this same job committed its {}", rows_and_files(report))
}

fn rows_and_files(report: &Report) -> String {
    let folders = report.files.iter().filter_map(|file| file.path.rsplit_once('/'));
    let partitions = folders.map(|(folder, _)| folder).collect::<HashSet<_>>().len() as u64;
    let text = format!("{} as {}", counted(report.rows(), "row"), counted(report.files.len() as u64, "file"));
    if partitions == 0 { text } else { format!("{text} in {}", counted(partitions, "partition")) }
}

fn balance(report: &Report) -> String {
    let tasks = report.task_rows();
    format!(
        "balance: the heaviest of {} has {}, {:.3} × the mean",
        counted(tasks.len() as u64, "task"),
        counted(tasks.iter().copied().max().unwrap_or(0), "row"),
        report.imbalance(),
    )
}

/// What happens to the table besides its new files, with the verbs for that.
fn changes(report: &Report, [replaced, removed, added]: [&str; 3]) -> Vec<String> {
    let mut lines = Vec::new();
    if report.replaced_files > 0 {
        let (files, rows) =
            (counted(report.replaced_files as u64, "file"), counted(report.removed_rows, "row"));
        lines.push(format!("{replaced} {files}, and {removed} {rows}"));
    }
    if !report.added_columns.is_empty() {
        let columns = counted(report.added_columns.len() as u64, "column");
        lines
            .push(format!("{added} {columns} to the table: {}", printable(&report.added_columns.join(", "))));
    }
    lines
}
