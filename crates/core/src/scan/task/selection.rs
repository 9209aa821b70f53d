//! The rows of a file that a task asks for.

use std::{ops::Range, sync::Arc};

use arrow::{array::BooleanBufferBuilder, buffer::BooleanBuffer};

use super::FileTask;
use crate::{Error, Result, orc::format::Tail, sizes::to_usize};

/// A task's row groups, first row and rows to leave out, all as positions in the file.
pub(in crate::scan) struct Selection {
    /// Ascending and apart.
    ranges: Vec<Range<u64>>,
    left_out: Arc<[u64]>,
}

impl Selection {
    pub fn new(task: &FileTask, tail: &Tail) -> Result<Self> {
        let ranges = match (&task.only_rows, &task.row_groups) {
            (Some(rows), _) => rows.iter().map(|&row| row..row + 1).collect(),
            (None, Some(row_groups)) => rows_of_groups(row_groups, tail)?,
            (None, None) => std::iter::once(0..u64::MAX).collect(),
        };
        Ok(Self { ranges, left_out: task.rows_left_out.clone() }.starting_at(task.first_row))
    }

    /// Without the rows before `first_row`.
    pub fn starting_at(&self, first_row: u64) -> Self {
        let ranges = self.ranges.iter().map(|range| range.start.max(first_row)..range.end);
        Self { ranges: ranges.filter(|range| !range.is_empty()).collect(), left_out: self.left_out.clone() }
    }

    /// Whether any of `rows` is selected.
    pub fn has_any(&self, rows: &Range<u64>) -> bool {
        self.ranges_in(rows).any(|range| (self.left_out_in(&range).len() as u64) < range.end - range.start)
    }

    /// How many of `rows` are selected.
    pub fn count(&self, rows: &Range<u64>) -> u64 {
        self.ranges_in(rows)
            .map(|range| range.end - range.start - self.left_out_in(&range).len() as u64)
            .sum()
    }

    /// A bit for each of `rows`, set if it is selected; `None` if all are.
    pub fn mask(&self, rows: &Range<u64>) -> Option<BooleanBuffer> {
        let left_out = self.left_out_in(rows);
        if left_out.is_empty() && self.ranges_in(rows).next().as_ref() == Some(rows) {
            return None;
        }
        let offset = |row: u64| to_usize(row - rows.start);
        let mut mask = BooleanBufferBuilder::new(offset(rows.end));
        for range in self.ranges_in(rows) {
            mask.append_n(offset(range.start) - mask.len(), false);
            mask.append_n(offset(range.end) - mask.len(), true);
        }
        mask.append_n(offset(rows.end) - mask.len(), false);
        for &row in left_out {
            mask.set_bit(offset(row), false);
        }
        Some(mask.finish())
    }

    /// The ranges, cut to `rows`.
    fn ranges_in(&self, rows: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.ranges.partition_point(|range| range.end <= rows.start);
        let overlapping = self.ranges[first..].iter().take_while(|range| range.start < rows.end);
        overlapping.map(|range| range.start.max(rows.start)..range.end.min(rows.end))
    }

    fn left_out_in(&self, rows: &Range<u64>) -> &[u64] {
        let before = |end: u64| self.left_out.partition_point(|&row| row < end);
        &self.left_out[before(rows.start)..before(rows.end)]
    }
}

/// The rows of each of `row_groups`, which are ascending.
fn rows_of_groups(row_groups: &[u64], tail: &Tail) -> Result<Vec<Range<u64>>> {
    let mut wanted = row_groups.iter().copied().peekable();
    let mut ranges = Vec::new();
    let (mut first_group, mut first_row) = (0, 0);
    for stripe in &tail.stripes {
        let rows = stripe.rows as u64;
        let stride = tail.group_rows(stripe) as u64;
        let end_group = first_group + rows.div_ceil(stride);
        while let Some(group) = wanted.next_if(|&group| group < end_group) {
            let start = (group - first_group) * stride;
            ranges.push(first_row + start..first_row + rows.min(start + stride));
        }
        first_group = end_group;
        first_row += rows;
    }
    match wanted.next() {
        Some(group) => {
            Err(Error::invalid(format!("the task names row group {group}, and the file has {first_group}")))
        }
        None => Ok(ranges),
    }
}
