//! What is worth a warning in a table's layout.

use super::describe::{PartitionDescription, TableColumnDescription};

/// On an object store, opening a file takes about as long as reading this much of it.
const SMALL_FILE_BYTES: u64 = 16 << 20;
/// With this many partitions, their size matters.
const MANY_PARTITIONS: usize = 100;
const SMALL_PARTITION_BYTES: u64 = 1 << 20;
/// How many times the median's rows make a partition or file skewed.
const SKEW: u64 = 10;

/// Something that makes a table slower or harder to use than it need be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableWarning {
    /// `small_files`, `small_partitions`, `skew` or `schema_drift`. Later releases may add more.
    pub kind: &'static str,
    /// One line for a person.
    pub message: String,
}

pub(super) fn warnings(
    partitions: &[PartitionDescription],
    columns: &[TableColumnDescription],
) -> Vec<TableWarning> {
    let files = partitions.iter().flat_map(|partition| &partition.files);
    let skewed_file = skew("file", files.map(|file| (file.rows, file.path.as_str())).collect());
    let sizes = partitions.iter().map(|partition| (partition.rows, partition.name.as_str()));
    let layout = [
        ("small_files", small_files(partitions)),
        ("small_partitions", small_partitions(partitions)),
        ("skew", skew("partition", sizes.collect()).or(skewed_file)),
    ];
    let drifts = columns.iter().map(|column| ("schema_drift", drift(column)));
    let warning = |(kind, message): (_, Option<String>)| Some(TableWarning { kind, message: message? });
    layout.into_iter().chain(drifts).filter_map(warning).collect()
}

/// Only those count that compacting would join.
fn small_files(partitions: &[PartitionDescription]) -> Option<String> {
    let small_in = |partition: &PartitionDescription| {
        partition.files.iter().filter(|file| file.size_bytes < SMALL_FILE_BYTES).count()
    };
    let small: usize = partitions.iter().map(small_in).filter(|files| *files > 1).sum();
    let all: usize = partitions.iter().map(|partition| partition.files.len()).sum();
    (small > 0).then(|| format!("{small} of {all} files are under 16 MiB, and compacting would join them"))
}

fn small_partitions(partitions: &[PartitionDescription]) -> Option<String> {
    let small = partitions.iter().filter(|partition| partition.size_bytes < SMALL_PARTITION_BYTES).count();
    let all = partitions.len();
    (all >= MANY_PARTITIONS && 2 * small > all)
        .then(|| format!("{small} of {all} partitions are under 1 MiB; coarser keys would make fewer files"))
}

/// `parts` has the rows and the name of each.
fn skew(noun: &str, mut parts: Vec<(u64, &str)>) -> Option<String> {
    parts.retain(|(rows, _)| *rows > 0);
    parts.sort_unstable();
    let (&(most, name), (median, _)) = (parts.last()?, parts[(parts.len() - 1) / 2]);
    let times = most / median;
    (times >= SKEW).then(|| format!("the {noun} {name} has {times} times the rows of the median one"))
}

fn drift(column: &TableColumnDescription) -> Option<String> {
    let files = |count: u64| format!("{count} file{}", if count == 1 { "" } else { "s" });
    let mut facts = Vec::new();
    if column.stored_types.len() > 1 {
        facts.extend(column.stored_types.iter().map(|(name, count)| format!("{name} in {}", files(*count))));
    }
    if column.missing_files > 0 {
        facts.push(format!("missing from {}", files(column.missing_files)));
    }
    (!facts.is_empty()).then(|| format!("column `{}` is {}", column.name, facts.join(", ")))
}
