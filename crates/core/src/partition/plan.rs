//! The ranges of keys that tasks get.

use std::ops::Range;
use std::sync::Arc;

use super::histogram::{Histogram, MAX_WEIGHT, scale};
use super::key::KeyList;
use super::spec::KeySpec;
use super::summary::{Summary, Weight};
use super::wire::{Frame, Reader, Writer};
use super::{cuts, describe};
use crate::{Error, Result};

/// The most tasks that a plan can have.
pub const MAX_TASKS: usize = 100_000;

/// A plan of plain ranges names only the keys that weigh at least this fraction of the mean task.
const HOT_KEY_DIVISOR: u64 = 4;

/// A sample with more keys than both of these has missed many others, so its keys only mark out ranges.
const DENSE_SAMPLE_KEYS: u64 = 4096;
const DENSE_SAMPLE_KEYS_A_TASK: u64 = 16;

#[derive(Clone, Copy, Debug)]
enum Size {
    Tasks(usize),
    TargetWeight(u64),
}

/// How many tasks a plan has, and how unequal they may be.
#[derive(Clone, Debug)]
pub struct PlanOptions {
    size: Size,
    pub(crate) tolerance: f64,
}

impl PlanOptions {
    /// The tolerance unless another is set.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub const DEFAULT_TOLERANCE: f64 = 0.03;

    /// At most `tasks` tasks, from 1 to [`MAX_TASKS`].
    pub fn tasks(tasks: usize) -> Self {
        Self { size: Size::Tasks(tasks), tolerance: Self::DEFAULT_TOLERANCE }
    }

    /// As many tasks as bring the mean down to `weight` rows or bytes, but at most [`MAX_TASKS`].
    pub fn target_weight(weight: u64) -> Self {
        Self { size: Size::TargetWeight(weight), tolerance: Self::DEFAULT_TOLERANCE }
    }

    /// Lets a task be heavier than the mean by this fraction, to make fewer files. The default is 0.03.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Fails as [`Plan::build`] would for these options, so that a job can stop before it samples.
    pub fn validate(&self) -> Result<()> {
        match self.size {
            Size::Tasks(tasks) if !(1..=MAX_TASKS).contains(&tasks) => {
                Err(Error::invalid(format!("the number of tasks must be from 1 to {MAX_TASKS}, not {tasks}")))
            }
            Size::TargetWeight(0) => Err(Error::invalid("the target weight of a task must be at least 1")),
            _ if !(self.tolerance.is_finite() && self.tolerance >= 0.0) => Err(Error::invalid(format!(
                "the tolerance must be a number from 0 up, not {}",
                self.tolerance
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn task_count(&self, total: u64) -> Result<usize> {
        self.validate()?;
        Ok(match self.size {
            Size::Tasks(tasks) => tasks,
            Size::TargetWeight(weight) => {
                usize::try_from(total.div_ceil(weight)).unwrap_or(MAX_TASKS).clamp(1, MAX_TASKS)
            }
        })
    }

    /// The most that a task may weigh. The tolerance counts as the decimal that it was written as, to
    /// nine places, so that 0.15 over a mean of 100 allows 115 and not 114.
    fn cap(&self, total: u64, tasks: u64) -> u64 {
        const ONE: u64 = 1_000_000_000;
        #[expect(clippy::cast_possible_truncation, reason = "a whole number, and the cast saturates")]
        let excess = (self.tolerance * ONE as f64).round() as u64;
        scale(ONE.saturating_add(excess).min(ONE * tasks), ONE * tasks, total).max(total.div_ceil(tasks))
    }
}

/// Ranges of keys, one for each task, in key order. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan(pub(super) Arc<Layout>);

/// Positions are on a line on which the file keys lie in order, each as long as its weight.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub spec: KeySpec,
    pub unit: Weight,
    pub exact: bool,
    /// Whether `keys` holds only the hot keys.
    pub plain_ranges: bool,
    pub files: u64,
    pub task_ends: Vec<u64>,
    /// With `bound_hashes`, the least pair of a key and a hash that each task after the first gets.
    pub bound_keys: KeyList,
    pub bound_hashes: Vec<u64>,
    /// File keys and their positions, which only the description uses.
    pub keys: KeyList,
    pub key_spans: Vec<Range<u64>>,
}

impl Plan {
    /// Cuts the summary's keys into tasks, none of which weighs more than the greater of the mean
    /// rounded up and `(1 + tolerance) * mean` rounded down.
    ///
    /// Of such plans it takes one with the fewest files, and then the lightest heaviest task. Keys too
    /// many for the summary, or for its sample, get plain ranges of equal weight instead. The result
    /// depends on nothing but the arguments, and it fails only if [`PlanOptions::validate`] does.
    pub fn build(summary: &Summary, options: &PlanOptions) -> Result<Self> {
        let (total, keys) = (summary.weight, summary.file_keys.keys());
        let tasks = options.task_count(total)? as u64;
        let (places, cap) = (summary.file_keys.places(total), options.cap(total, tasks));
        let dense_sample =
            !summary.exact && keys.len() as u64 > DENSE_SAMPLE_KEYS.max(tasks * DENSE_SAMPLE_KEYS_A_TASK);
        let plain_ranges = summary.has_many_keys() || dense_sample;
        let mut cuts = match keys.len() {
            0 => Vec::new(),
            _ if plain_ranges => cuts::even(&places, tasks, cap),
            _ => cuts::fewest_files(&places, tasks, cap),
        };
        cuts.pop();

        let mut layout = Layout {
            spec: summary.spec.clone(),
            unit: summary.unit,
            exact: summary.is_exact(),
            plain_ranges,
            files: keys.len() as u64,
            task_ends: Vec::new(),
            bound_keys: KeyList::default(),
            bound_hashes: Vec::new(),
            keys: KeyList::default(),
            key_spans: Vec::new(),
        };
        let mut cuts = cuts.as_slice();
        for (key, span) in keys.iter().zip(places.windows(2).map(|pair| pair[0]..pair[1])) {
            let key_cuts;
            (key_cuts, cuts) = cuts.split_at(cuts.iter().take_while(|cut| **cut < span.end).count());
            layout.cut_key(key, &span, key_cuts, &summary.whole_keys);
            if !plain_ranges || span.end - span.start >= total.div_ceil(tasks * HOT_KEY_DIVISOR) {
                layout.keys.push(key);
                layout.key_spans.push(span);
            }
        }
        layout.task_ends.push(total);
        Ok(Self(Arc::new(layout)))
    }

    /// The key columns.
    pub fn spec(&self) -> &KeySpec {
        &self.0.spec
    }

    /// The number of tasks: at least 1, and fewer than were asked for where more would not help.
    pub fn tasks(&self) -> usize {
        self.0.task_ends.len()
    }

    /// The pairs of a file key and a task that gets some of it. Keys that a sample missed add more.
    pub fn files(&self) -> u64 {
        self.0.files
    }

    /// The rows or bytes that each task is expected to get.
    pub fn task_weights(&self) -> Vec<u64> {
        self.0.task_spans().map(|span| span.end - span.start).collect()
    }

    /// The plan as JSON text: `{"rows": 70, "files": 9, "tasks": [{"rows": 10, "keys": [{"key": ["A"],
    /// "rows": 5, "share": 1.0}, ...]}, ...], ...}`. A plan that balances bytes has `bytes` for `rows`.
    pub fn to_json(&self) -> String {
        describe::to_json(&self.0)
    }

    /// The stored form, which every later release reads and routes by alike.
    pub fn to_bytes(&self) -> Vec<u8> {
        let layout = &self.0;
        let mut out = Writer::new(Frame::Plan);
        layout.spec.write(&mut out);
        layout.unit.write(&mut out);
        for number in [layout.exact.into(), layout.plain_ranges.into(), layout.files] {
            out.number(number);
        }
        out.keys(&layout.bound_keys);
        layout.bound_hashes.iter().chain(&self.task_weights()).for_each(|number| out.number(*number));
        out.keys(&layout.keys);
        let mut end = 0;
        for span in &layout.key_spans {
            out.number(span.start - end);
            out.number(span.end - span.start);
            end = span.end;
        }
        out.finish()
    }

    /// Reads the stored form. Damaged bytes are [`Corrupt`](crate::ErrorKind::Corrupt), and those of a
    /// later format version are [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Reader::new(Frame::Plan, bytes)?;
        let (spec, unit) = (KeySpec::read(&mut input)?, Weight::read(&mut input)?);
        let (exact, plain_ranges, files) = (input.flag()?, input.flag()?, input.number()?);
        let bound_keys = input.keys()?;
        input.check(bound_keys.len() < MAX_TASKS, "it has too many tasks")?;
        let bound_hashes = (0..bound_keys.len()).map(|_| input.number()).collect::<Result<Vec<_>>>()?;
        input.check(bound_keys.iter().zip(&bound_hashes).is_sorted(), "its ranges are out of order")?;
        let (mut task_ends, mut total) = (Vec::new(), 0);
        for _ in 0..=bound_keys.len() {
            total += input.at_most::<u64>(MAX_WEIGHT - total)?;
            task_ends.push(total);
        }
        let keys = input.keys()?;
        let (mut key_spans, mut end) = (Vec::new(), 0);
        for _ in 0..keys.len() {
            let start = end + input.at_most::<u64>(total - end)?;
            end = start + input.at_most::<u64>(total - start)?;
            key_spans.push(start..end);
        }
        input.finish()?;
        let layout = Layout {
            spec,
            unit,
            exact,
            plain_ranges,
            files,
            task_ends,
            bound_keys,
            bound_hashes,
            keys,
            key_spans,
        };
        Ok(Self(Arc::new(layout)))
    }
}

impl Layout {
    pub fn task_spans(&self) -> impl Iterator<Item = Range<u64>> {
        std::iter::once(&0).chain(&self.task_ends).zip(&self.task_ends).map(|(start, end)| *start..*end)
    }

    /// Starts a task at each of `cuts`, which lie in the `span` of the file key `key`.
    fn cut_key(&mut self, key: &[u8], span: &Range<u64>, cuts: &[u64], whole_keys: &Histogram) {
        let inside = cuts.strip_prefix(&[span.start]).unwrap_or(cuts);
        if inside.len() < cuts.len() {
            self.start_task(span.start, key, 0);
        }
        if inside.is_empty() {
            return;
        }
        let weight = span.end - span.start;
        let sample: Vec<_> = if self.spec.sort_columns().is_empty() {
            vec![(key, 1)]
        } else {
            let found = whole_keys.keys().starting_with(key);
            found.map(|index| (whole_keys.keys().get(index), whole_keys.count(index))).collect()
        };
        if sample.is_empty() {
            // Too light for the sample to have seen. Sharing it by hash would put its files out of order.
            if self.task_ends.last().unwrap_or(&0) < &span.start {
                self.start_task(span.start, key, 0);
            }
            return;
        }
        // Both the cuts and the sample are stretched to a length of `weight * counts`.
        let counts: u64 = sample.iter().map(|(_, count)| count).sum();
        let length = |index: usize| u128::from(sample[index].1) * u128::from(weight);
        let (mut index, mut start) = (0, 0);
        for &cut in inside {
            let position = u128::from(cut - span.start) * u128::from(counts);
            while start + length(index) <= position {
                (index, start) = (index + 1, start + length(index));
            }
            self.start_task(cut, sample[index].0, fraction(position - start, length(index)));
            self.files += 1;
        }
    }

    fn start_task(&mut self, position: u64, key: &[u8], hash: u64) {
        self.task_ends.push(position);
        self.bound_keys.push(key);
        self.bound_hashes.push(hash);
    }
}

/// The hash below which `part / whole` of all hashes lie.
fn fraction(part: u128, whole: u128) -> u64 {
    let excess_bits = u64::BITS.saturating_sub(whole.leading_zeros());
    u64::try_from((part >> excess_bits << u64::BITS) / (whole >> excess_bits)).unwrap_or(u64::MAX)
}
