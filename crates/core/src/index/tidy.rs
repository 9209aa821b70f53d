//! Keeping a column's segments few, and free of files that are gone.

use std::collections::HashMap;

use super::{
    IndexOptions, Report,
    build::{Part, publish},
    catalog::{Catalog, Column},
    format::{CoveredFile, MAX_FILES, MAX_ROW_GROUPS, Segment},
};
use crate::{Result, storage::Entry};

/// Removing one file rewrites its segment, so a segment grows no larger by merging.
const MAX_MERGED_BYTES: u64 = 16 << 30;

/// Each segment costs a look-up requests, and one this small costs a merge next to nothing.
const SMALL_BYTES: u64 = 64 << 10;

/// The most segments in one merge.
const MAX_MERGED: usize = 32;

/// A segment, and those of its files that still count.
struct Kept {
    segment: Segment,
    files: Vec<CoveredFile>,
}

impl Kept {
    fn size(&self) -> Size {
        let row_groups = self.files.iter().map(|file| u64::from(file.row_groups)).sum();
        Size { bytes: self.segment.entry.size_bytes(), files: self.files.len(), row_groups }
    }

    fn has_gone_files(&self) -> bool {
        self.files.len() < self.segment.files.len()
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    files: usize,
    row_groups: u64,
}

/// Whether the column has segments that [`tidy`] would rewrite to take keys out.
pub(super) fn has_gone_files(catalog: &Catalog, column: &Column, files: &[Entry]) -> bool {
    kept(catalog, column, files).iter().any(Kept::has_gone_files)
}

/// Rewrites and merges the segments of `column`, where the table now has `files`. A segment is deleted only once
/// what replaces it is in place. Gives whether anything changed.
pub(super) fn tidy(
    catalog: &Catalog,
    column: &Column,
    files: &[Entry],
    options: &IndexOptions,
    report: &mut Report,
) -> Result<bool> {
    let (mut all, mut changed) = (kept(catalog, column, files), false);
    let (file_system, meter) = (&*catalog.file_system, options.monitor.meter());
    // The last segment stays, even without files, to say that the column is indexed.
    while all.len() > 1
        && let Some(empty) = all.iter().rposition(|kept| kept.files.is_empty())
    {
        let Kept { segment, .. } = all.remove(empty);
        file_system.delete(segment.entry.path())?;
        report.files_dropped += segment.files.len() as u64;
        changed = true;
    }
    while let Some(old) = take_next_to_rewrite(&mut all) {
        let part = |Kept { segment, files }: &Kept| {
            let bodies =
                if files.is_empty() { Vec::new() } else { vec![segment.body(file_system, &meter.beside())?] };
            Ok(Part { bodies, row_groups: segment.row_groups, files: files.clone() })
        };
        let new = publish(catalog, &column.name, old.iter().map(part).collect::<Result<_>>()?)?;
        for Kept { segment, files } in &old {
            file_system.delete(segment.entry.path())?;
            report.files_dropped += (segment.files.len() - files.len()) as u64;
        }
        report.segments_rewritten += old.len() as u64;
        let segment = Segment::open(file_system, &new, &column.name, &meter.beside())?;
        all.push(Kept { files: segment.files.clone(), segment });
        changed = true;
    }
    Ok(changed)
}

fn kept(catalog: &Catalog, column: &Column, files: &[Entry]) -> Vec<Kept> {
    let mut by_segment = HashMap::<_, Vec<_>>::new();
    for (segment, file) in files.iter().filter_map(|file| catalog.covering(column, file)) {
        by_segment.entry(segment).or_default().push(file.clone());
    }
    let kept = |(number, segment): (usize, &Segment)| Kept {
        segment: segment.clone(),
        files: by_segment.remove(&number).unwrap_or_default(),
    };
    catalog.segments(column).whole.iter().enumerate().map(kept).collect()
}

fn take_next_to_rewrite(all: &mut Vec<Kept>) -> Option<Vec<Kept>> {
    all.sort_by_key(|kept| kept.segment.entry.size_bytes());
    let sizes: Vec<_> = all.iter().map(Kept::size).collect();
    let chosen = match next_merge(&sizes) {
        Some(merged) => merged,
        None => all.iter().position(Kept::has_gone_files).map(|at| at..at + 1)?,
    };
    Some(all.drain(chosen).collect())
}

/// Which of the segments to merge, given their sizes in ascending order. One is merged when the smaller ones come
/// to half its size, so each key is rewritten a logarithmic number of times, and as few segments remain.
fn next_merge(sizes: &[Size]) -> Option<std::ops::Range<usize>> {
    (0..sizes.len()).find_map(|first| {
        let (mut total, mut end) = (Size::default(), first);
        for (at, next) in sizes.iter().enumerate().skip(first).take(MAX_MERGED) {
            let is_due = next.bytes <= (2 * total.bytes).max(SMALL_BYTES);
            total = Size {
                bytes: total.bytes + next.bytes,
                files: total.files + next.files,
                row_groups: total.row_groups + next.row_groups,
            };
            if total.bytes > MAX_MERGED_BYTES || total.files > MAX_FILES || total.row_groups > MAX_ROW_GROUPS
            {
                break;
            }
            if is_due {
                end = at + 1;
            }
        }
        (end > first + 1).then_some(first..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds `days` segments of that size one by one. Gives the most segments at once, and the bytes rewritten.
    fn grow(days: usize, day: Size) -> (usize, u64) {
        let (mut sizes, mut most, mut rewritten_bytes) = (Vec::new(), 0, 0);
        for _ in 0..days {
            sizes.insert(0, day);
            while let Some(merged) = next_merge(&sizes) {
                let bytes = sizes.drain(merged).map(|size| size.bytes).sum();
                sizes.push(Size { bytes, ..day });
                sizes.sort_by_key(|size| size.bytes);
                rewritten_bytes += bytes;
            }
            most = most.max(sizes.len());
        }
        (most, rewritten_bytes)
    }

    #[test]
    fn ten_years_of_days_stay_few_segments_at_little_work() {
        let day = Size { bytes: 250_000, files: 1, row_groups: 10 };
        let (most, rewritten_bytes) = grow(3650, day);
        assert!(most <= 10, "{most}");
        assert!(rewritten_bytes / 3650 <= 12 * day.bytes, "{rewritten_bytes}");
    }

    #[test]
    fn no_merge_passes_a_limit() {
        let small = Size { bytes: 1, files: 1, row_groups: 1 };
        assert_eq!(next_merge(&[small; 40]), Some(0..MAX_MERGED));
        let full = [
            Size { bytes: MAX_MERGED_BYTES, ..small },
            Size { files: MAX_FILES, ..small },
            Size { row_groups: MAX_ROW_GROUPS, ..small },
        ];
        assert_eq!(full.map(|full| next_merge(&[full, full])), [None, None, None]);
        assert_eq!(next_merge(&[full[1], small, small]), Some(1..3));
    }
}
