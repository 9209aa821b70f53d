//! How a table's files were written, for new ones to match: the codec, bloom filters and permissions.

use std::{collections::HashMap, collections::HashSet, fs, io, os::unix::fs::MetadataExt, slice};

use arrow::datatypes::SchemaRef;

use super::{
    old_table::{Content, OldFile, OldTable},
    partitions::OldPartitions,
    permissions::Access,
};
use crate::{
    ColumnPath, Compression, OrcFile, OrcWriter, Result, WriterOptions, orc::format::proto::CompressionKind,
    storage::concurrent,
};

/// The false positive rates that people choose, of which a file shows only the nearest power of two.
const USUAL_RATES: [f64; 5] = [0.1, 0.05, 0.01, 0.001, 0.0001];

/// The codec that most of `files` have. The engines that read them may know no other.
pub(super) fn codec_of(files: &[&OldFile]) -> Option<Compression> {
    let mut uses = HashMap::new();
    for file in files {
        let Content::Orc { codec, .. } = file.content else { continue };
        let (count, newest) = uses.entry(codec).or_insert((0, file.modified));
        *count += 1;
        *newest = file.modified.max(*newest);
    }
    let (codec, _) = uses.into_iter().max_by_key(|(codec, uses)| (*uses, *codec as i32))?;
    Some(match codec {
        CompressionKind::None => Compression::None,
        // We cannot write LZO, and every reader has zlib.
        CompressionKind::Zlib | CompressionKind::Lzo => Compression::Zlib,
        CompressionKind::Snappy => Compression::Snappy,
        CompressionKind::Lz4 => Compression::Lz4,
        CompressionKind::Zstd => Compression::Zstd,
        CompressionKind::Brotli => Compression::Brotli,
    })
}

/// The columns of `schema` for which any of `files` has bloom filters, and the lowest of their rates.
pub(super) fn bloom_filters_of(
    files: &[&OldFile],
    schema: &SchemaRef,
    threads: usize,
) -> Result<(Vec<ColumnPath>, Option<f64>)> {
    let read = |file: &&OldFile| OrcFile::open_path(file.entry.path())?.bloom_settings();
    let (mut columns, mut seen, mut most_hashes) = (Vec::new(), HashSet::new(), None);
    for settings in concurrent::map(threads, files, read)? {
        most_hashes = most_hashes.max(settings.hash_functions);
        columns.extend(settings.columns.into_iter().filter(|path| seen.insert(path.clone())));
    }
    // The column may be gone, or of a type for which only other writers make a filter.
    let are_taken = |paths: &[ColumnPath]| {
        let options = WriterOptions::default().with_bloom_filters(paths.to_vec());
        OrcWriter::new(io::sink(), schema.clone(), &options).is_ok()
    };
    if !columns.is_empty() && !are_taken(&columns) {
        columns.retain(|path| are_taken(slice::from_ref(path)));
    }
    Ok((columns, most_hashes.map(rate_of)))
}

/// The best number of hash functions for a rate is its negative binary logarithm.
fn rate_of(hash_functions: u32) -> f64 {
    let functions = f64::from(hash_functions.clamp(1, 29));
    let usual = USUAL_RATES.into_iter().find(|rate| (-rate.log2()).round() == functions);
    usual.unwrap_or((-functions).exp2())
}

/// The permissions for a job's new files and folders.
#[derive(Default)]
pub(super) struct TableAccess {
    /// What all the old files of each partition allow.
    by_partition: HashMap<String, Access>,
    /// That of the table's newest file, for a partition without any.
    otherwise: Option<Access>,
    /// The mode of that file's folder, for new partition folders.
    pub folder_mode: Option<u32>,
    /// What all the table's folders allow, for those in which its rows wait during a commit.
    pub staging_mode: Option<u32>,
}

impl TableAccess {
    pub(super) fn new(table: &OldTable, partitions: &OldPartitions) -> Self {
        let mut files: Vec<&OldFile> = table.orc_files().collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.modified));
        let Some(newest) = files.first() else { return Self::default() };
        let mut otherwise = newest.access.clone();
        let mut by_partition = HashMap::<String, Access>::new();
        for file in &files {
            let Some(partition) = partitions.of(file) else { continue };
            by_partition
                .entry(partition.into())
                .or_insert_with(|| file.access.clone())
                .narrow_to(&file.access);
        }
        // The rows of a file that lacks a partition folder may go to any partition.
        for file in files.iter().filter(|file| partitions.of(file).is_none()) {
            by_partition
                .values_mut()
                .chain([&mut otherwise])
                .for_each(|access| access.narrow_to(&file.access));
        }
        let mode_of = |folder: &str| Some(fs::metadata(table.folder.join(folder)).ok()?.mode() & 0o7777);
        Self {
            by_partition,
            otherwise: Some(otherwise),
            folder_mode: mode_of(newest.folder()),
            staging_mode: table.folders.iter().filter_map(|folder| mode_of(folder)).reduce(|a, b| a & b),
        }
    }

    pub(super) fn of(&self, partition: &str) -> Option<&Access> {
        self.by_partition.get(partition).or(self.otherwise.as_ref())
    }
}
