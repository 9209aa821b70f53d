//! Roughly the memory that the next steps of a file or stripe take.

use std::collections::BTreeSet;

use super::{
    fetch,
    file_scan::{StripeJob, value_bytes},
};
use crate::{orc::format::Stripe, sizes::to_usize};

#[derive(Clone, Copy)]
pub(super) enum Need {
    /// Footers and indexes, which are small.
    Metadata,
    Filter(FilterNeed),
    Build {
        /// What the filter has left of the rows that passed.
        kept_bytes: usize,
        /// The most that is fetched and built at a time.
        bytes: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) struct FilterNeed {
    fetched_bytes: usize,
    /// What is kept if every row passes.
    most_kept_bytes: usize,
}

impl FilterNeed {
    /// If that share of the rows passes.
    #[expect(clippy::cast_possible_truncation, reason = "an estimate, and the cast saturates")]
    pub fn bytes(self, kept_share: f64) -> usize {
        self.fetched_bytes.saturating_add((self.most_kept_bytes as f64 * kept_share) as usize)
    }
}

impl Need {
    /// To run the filter on these row groups.
    pub fn to_filter(job: &StripeJob, stripe: &Stripe, groups: &[usize]) -> Self {
        let rows = groups.iter().map(|&group| stripe.rows_of_group(group).len()).sum();
        let touched_bytes = fetch::touched_bytes(stripe, &filter_columns(job), rows);
        let fetched_bytes = to_usize(touched_bytes.min(job.file.query.fetch_bytes()));
        Self::Filter(FilterNeed { fetched_bytes, most_kept_bytes: kept_bytes(job, rows) })
    }

    /// To offer `rows` rows to the caller's mask, as a copy of what is kept of them.
    pub fn to_mask(job: &StripeJob, rows: usize) -> Self {
        let kept_bytes = kept_bytes(job, rows);
        Self::Build { kept_bytes, bytes: kept_bytes.saturating_mul(2) }
    }

    /// To build `rows` rows, which would take `all_bytes` to fetch and build at once.
    pub fn to_build(job: &StripeJob, rows: usize, all_bytes: usize) -> Self {
        let query = &job.file.query;
        let kept_bytes = kept_bytes(job, rows);
        let step_bytes = to_usize(query.fetch_bytes()) + query.window_bytes();
        Self::Build { kept_bytes, bytes: all_bytes.min(step_bytes.saturating_add(kept_bytes)) }
    }
}

/// The stored columns that the filter and the caller's mask read.
fn filter_columns(job: &StripeJob) -> BTreeSet<usize> {
    let query = &job.file.query;
    let of_conjuncts = job.conjuncts.iter().flat_map(|&conjunct| &query.conjuncts[conjunct].slots);
    job.file.columns(of_conjuncts.chain(query.mask.iter().flat_map(|mask| &mask.slots)).copied())
}

fn kept_bytes(job: &StripeJob, rows: usize) -> usize {
    let values = filter_columns(job).into_iter().map(|column| value_bytes(&job.file.tail, column));
    values.fold(0, usize::saturating_add).saturating_mul(rows)
}
