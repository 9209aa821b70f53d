//! A table's description, for a person.

use std::cmp::Reverse;

use orcsieve::TableDescription;

use super::{facts, value_cells};
use crate::{
    sizes::{bytes, count, counted},
    text::{grid, printable},
};

/// Of more partitions or files than this, only the largest are listed.
const LISTED: usize = 20;

pub fn as_text(path: &str, table: &TableDescription) -> String {
    let keys = table.columns.iter().filter(|column| column.is_partition).map(|column| column.name.as_str());
    let keys = Vec::from_iter(keys).join(", ");
    let mut sizes: Vec<u64> = table.files().map(|file| file.size_bytes).collect();
    sizes.sort_unstable();
    let spread = match sizes[..] {
        [least, .., most] => {
            format!(", of {} to {}, median {}", bytes(least), bytes(most), bytes(sizes[sizes.len() / 2]))
        }
        _ => String::new(),
    };
    let partitions = format!("{}, by {keys}", count(table.partitions.len() as u64));
    let facts = facts([
        ("table", path.to_owned()),
        ("size", bytes(table.size_bytes)),
        ("rows", count(table.rows)),
        ("files", count(sizes.len() as u64) + &spread),
        ("partitions", if keys.is_empty() { "none".to_owned() } else { partitions }),
    ]);

    let columns = table.columns.iter().map(|column| {
        let [nulls, min, max] = value_cells(&column.values);
        [column.name.clone(), nulls, min, max, column.type_name.clone()]
    });
    let columns = grid(["column", "nulls", "min", "max", "type"], 1..2, columns);
    let parts = if keys.is_empty() {
        let files = table
            .files()
            .map(|file| (file.size_bytes, [file.path.clone(), count(file.rows), bytes(file.size_bytes)]));
        largest(["file", "rows", "size"], files.collect())
    } else {
        let partitions = table.partitions.iter().map(|partition| {
            let (files, size_bytes) = (count(partition.files.len() as u64), partition.size_bytes);
            (size_bytes, [partition.name.clone(), files, count(partition.rows), bytes(size_bytes)])
        });
        largest(["partition", "files", "rows", "size"], partitions.collect())
    };
    let warnings = table.warnings.iter().map(|warning| format!("warning: {}", printable(&warning.message)));
    [facts, columns, parts, Vec::from_iter(warnings).join("\n")].join("\n\n")
}

/// A grid of `rows`, each of which comes after its size.
fn largest<const N: usize>(header: [&str; N], mut rows: Vec<(u64, [String; N])>) -> String {
    let others = rows.len().saturating_sub(LISTED) as u64;
    if others > 0 {
        rows.sort_by_key(|(size_bytes, _)| Reverse(*size_bytes));
    }
    let listed = grid(header, 1..N, rows.into_iter().take(LISTED).map(|(_, cells)| cells));
    match others {
        0 => listed,
        _ => {
            format!("{listed}\n… {}, which --json lists", counted(others, &format!("smaller {}", header[0])))
        }
    }
}
