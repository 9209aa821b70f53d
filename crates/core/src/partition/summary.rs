//! What samplers found, in a form that merges and travels.

use xxhash_rust::xxh3::xxh3_64;

use super::histogram::{Histogram, MAX_WEIGHT};
use super::key;
use super::plan::PlanOptions;
use super::spec::KeySpec;
use super::wire::{Frame, Reader, Writer};
use crate::{Error, Result};

pub(super) const MIN_BYTES: usize = 4 << 10;
pub(super) const MAX_BYTES: usize = 1 << 30;

/// What a plan balances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// The number of rows.
    #[default]
    Rows,
    /// The size of the rows.
    Bytes,
}

impl Weight {
    /// `rows` or `bytes`.
    ///
    /// Not promised: it is public only for orcsieve's command.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Bytes => "bytes",
        }
    }

    pub(super) fn write(self, out: &mut Writer) {
        out.number((self == Self::Bytes).into());
    }

    pub(super) fn read(input: &mut Reader) -> Result<Self> {
        Ok(if input.flag()? { Self::Bytes } else { Self::Rows })
    }
}

pub(super) fn add_weights(a: u64, b: u64) -> Result<u64> {
    let sum = a.checked_add(b).filter(|sum| *sum <= MAX_WEIGHT);
    sum.ok_or_else(|| Error::limit(format!("the total weight is over the limit of {MAX_WEIGHT}")))
}

/// The samplers behind a summary that saw any weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sources {
    pub count: u64,
    /// The sum of their numbers of file keys.
    pub files: u64,
    pub heaviest: u64,
}

/// What a write without a plan would give. Of sampled keys, `files` counts only those in the sample.
///
/// Not promised: it is public only for orcsieve's command.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Baseline {
    /// The tasks that share the work.
    pub tasks: u64,
    /// The pairs of a file key and a task that gets some of it.
    pub files: u64,
    /// The weight of the heaviest task.
    pub heaviest: u64,
}

/// The keys and weights that one or more [`Sampler`](super::Sampler)s saw.
///
/// ```
/// use std::sync::Arc;
///
/// use orcsieve::arrow::array::{ArrayRef, Int32Array, RecordBatch};
/// use orcsieve::partition::{KeySpec, Plan, PlanOptions, Sampler, Summary};
///
/// let in_a_task = |days: Vec<i32>| -> orcsieve::Result<Vec<u8>> {
///     let batch = RecordBatch::try_from_iter([("day", Arc::new(Int32Array::from(days)) as ArrayRef)])?;
///     let mut sampler = Sampler::new(KeySpec::parse(&batch.schema(), &["day"], &[])?);
///     sampler.update(&batch)?;
///     Ok(sampler.finish().to_bytes())
/// };
/// let mut summary = Summary::from_bytes(&in_a_task(vec![1, 1, 2])?)?;
/// summary.merge(&Summary::from_bytes(&in_a_task(vec![1, 3, 3])?)?)?;
///
/// let for_the_routers = Plan::build(&summary, &PlanOptions::tasks(2))?.to_bytes();
/// assert_eq!(Plan::from_bytes(&for_the_routers)?.task_weights(), [3, 3]);
/// # Ok::<(), orcsieve::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub(super) spec: KeySpec,
    pub(super) unit: Weight,
    pub(super) max_bytes: usize,
    pub(super) weight: u64,
    /// Whether each sampler counted every row's file key, and scaled nothing.
    pub(super) exact: bool,
    /// Whether a sampler dropped file keys to save memory.
    pub(super) thinned: bool,
    pub(super) sources: Sources,
    pub(super) file_keys: Histogram,
    /// Empty without sort columns.
    pub(super) whole_keys: Histogram,
}

impl Summary {
    /// Adds the rows of `other`. The result is the same, byte for byte, for any order and any
    /// grouping of merges. It gets the smaller space of the two.
    ///
    /// Fails, changing nothing, if the two differ in their keys or in what they weigh.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.spec != other.spec {
            return Err(Error::invalid(
                "cannot merge summaries whose key columns differ in name, type or order",
            ));
        }
        if self.unit != other.unit {
            return Err(Error::invalid("cannot merge a summary of rows with a summary of bytes"));
        }
        self.weight = add_weights(self.weight, other.weight)?;
        self.max_bytes = self.max_bytes.min(other.max_bytes);
        self.exact &= other.exact;
        self.thinned |= other.thinned;
        self.sources = Sources {
            count: self.sources.count.saturating_add(other.sources.count),
            files: self.sources.files.saturating_add(other.sources.files),
            heaviest: self.sources.heaviest.max(other.sources.heaviest),
        };
        self.file_keys = self.file_keys.merged(&other.file_keys, self.max_bytes);
        self.whole_keys = self.whole_keys.merged(&other.whole_keys, self.max_bytes);
        Ok(())
    }

    /// Merges one or more summaries, and stops at the first error.
    ///
    /// A merge takes time for the keys of both sides. This merges sides of equal size, so where
    /// summaries have many different keys it is far quicker than adding one at a time.
    pub fn merge_all<E: From<Error>>(
        summaries: impl IntoIterator<Item = Result<Self, E>>,
    ) -> Result<Self, E> {
        let mut pending: Vec<Self> = Vec::new();
        for (count, next) in (1_u64..).zip(summaries) {
            let mut next = next?;
            let equals = pending.len() - count.trailing_zeros() as usize;
            pending.drain(equals..).rev().try_for_each(|earlier| next.merge(&earlier))?;
            pending.push(next);
        }
        let mut all = pending.pop().ok_or_else(|| Error::invalid("there are no summaries to merge"))?;
        pending.iter().rev().try_for_each(|earlier| all.merge(earlier))?;
        Ok(all)
    }

    /// The key columns.
    pub fn spec(&self) -> &KeySpec {
        &self.spec
    }

    /// The weight of all the rows, sampled or not.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// Whether it holds every file key with its exact weight.
    pub fn is_exact(&self) -> bool {
        self.exact && !self.has_many_keys()
    }

    /// Whether the file keys outgrew their space.
    pub(super) fn has_many_keys(&self) -> bool {
        self.thinned || !self.file_keys.is_whole()
    }

    /// What writing without a shuffle would give: each sampler's task writes the keys that it saw.
    /// The rows of a lone sampler are taken as dealt evenly to the tasks that `options` asks for.
    ///
    /// Not promised: it is public only for orcsieve's command.
    #[doc(hidden)]
    pub fn without_shuffle(&self, options: &PlanOptions) -> Result<Baseline> {
        let tasks = options.task_count(self.weight)? as u64;
        let Sources { count, files, heaviest } = self.sources;
        if count > 1 {
            return Ok(Baseline { tasks: count, files, heaviest });
        }
        let files = self.key_weights().map(|(_, weight)| weight.min(tasks)).sum();
        Ok(Baseline { tasks, files, heaviest: self.weight.div_ceil(tasks) })
    }

    /// What a shuffle by a hash of the file columns would give, with the tasks that `options` asks for.
    ///
    /// Not promised: it is public only for orcsieve's command.
    #[doc(hidden)]
    pub fn with_hash_shuffle(&self, options: &PlanOptions) -> Result<Baseline> {
        let mut loads = vec![0; options.task_count(self.weight)?];
        let tasks = loads.len() as u64;
        for (key, weight) in self.key_weights() {
            loads[usize::try_from(xxh3_64(key) % tasks).unwrap_or(0)] += weight;
        }
        Ok(Baseline {
            tasks,
            files: self.file_keys.keys().len() as u64,
            heaviest: loads.into_iter().max().unwrap_or(0),
        })
    }

    fn key_weights(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let places = self.file_keys.places(self.weight);
        self.file_keys
            .keys()
            .iter()
            .enumerate()
            .map(move |(index, key)| (key, places[index + 1] - places[index]))
    }

    /// The stored form, which every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::new(Frame::Summary);
        self.spec.write(&mut out);
        self.unit.write(&mut out);
        out.count(self.max_bytes);
        let Sources { count, files, heaviest } = self.sources;
        for number in [self.weight, self.exact.into(), self.thinned.into(), count, files, heaviest] {
            out.number(number);
        }
        self.file_keys.write(&mut out);
        self.whole_keys.write(&mut out);
        out.finish()
    }

    /// Reads the stored form. Damaged bytes are [`Corrupt`](crate::ErrorKind::Corrupt), and those of a
    /// later format version are [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Reader::new(Frame::Summary, bytes)?;
        let (spec, unit) = (KeySpec::read(&mut input)?, Weight::read(&mut input)?);
        let (max_bytes, weight) = (input.at_most(MAX_BYTES as u64)?, input.at_most(MAX_WEIGHT)?);
        let summary = Self {
            spec,
            unit,
            max_bytes,
            weight,
            exact: input.flag()?,
            thinned: input.flag()?,
            sources: Sources { count: input.number()?, files: input.number()?, heaviest: input.number()? },
            file_keys: Histogram::read(&mut input, weight)?,
            whole_keys: Histogram::read(&mut input, weight)?,
        };
        let spec = &summary.spec;
        for (keys, columns) in
            [(&summary.file_keys, spec.file_columns()), (&summary.whole_keys, spec.columns())]
        {
            let fit = keys.keys().iter().all(|stored| key::is_whole(columns, stored));
            input.check(fit, "a key does not fit its columns")?;
        }
        input.finish().map(|()| summary)
    }
}
