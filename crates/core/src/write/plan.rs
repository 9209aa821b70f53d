//! The first pass over the input: sampling its keys, and cutting them into tasks.

use std::sync::Arc;

use arrow::{
    array::{RecordBatch, RecordBatchOptions},
    datatypes::Schema,
};

use super::{Input, input::Feed, job::Sizing, prepare::Prepared, sizes::bytes_of};
use crate::{
    OrcWriter, Result, SummaryOptions,
    partition::{Plan, PlanOptions, Summary},
    storage::concurrent,
};

/// With this many, the heaviest of 500 tasks is about 3% over its share.
const SAMPLES_PER_TASK: u64 = 8000;

/// The places in the input, and the bytes at each, that are encoded to learn the size of a row.
const TRIALS: (usize, usize) = (8, 4 << 20);
/// With fewer, the footer would be most of what is measured.
const MIN_TRIAL_ROWS: u128 = 1000;

pub(super) fn plan(prepared: &Prepared) -> Result<Plan> {
    let (options, task_rows) = plan_options(prepared)?;
    let summary = sample(prepared, task_rows)?;
    prepared.job.monitor.expect_rows(summary.weight());
    Plan::build(&summary, &options)
}

/// What to ask of the plan, and about how many rows a task will get if that is known.
fn plan_options(prepared: &Prepared) -> Result<(PlanOptions, Option<u64>)> {
    let Prepared { job, input, .. } = prepared;
    let (options, task_rows) = match job.sizing {
        Sizing::Tasks(tasks) => {
            (PlanOptions::tasks(tasks), input.rows().map(|rows| rows / tasks.max(1) as u64))
        }
        Sizing::FileBytes(size_bytes) => {
            let rows = rows_in(size_bytes, prepared)?;
            (PlanOptions::target_weight(rows), Some(rows))
        }
    };
    let options = options.with_tolerance(job.tolerance);
    options.validate()?;
    Ok((options, task_rows))
}

/// About how many rows make a file of `size_bytes`.
fn rows_in(size_bytes: u64, prepared: &Prepared) -> Result<u64> {
    let Prepared { job, input, columns, .. } = prepared;
    let mut writer = OrcWriter::new(Vec::new(), Arc::clone(&columns.stored_schema), &prepared.writer)?;
    let trial_bytes = TRIALS.1.min(job.memory_bytes / 16);
    let (mut rows, mut bytes) = (0, 0);
    let step = input.parts().div_ceil(TRIALS.0).max(1);
    // Where a filter leaves those places with too few rows to judge by, the parts between them follow.
    for part in (0..step).flat_map(|first| (first..input.parts()).step_by(step)) {
        if part % step > 0 && (rows >= MIN_TRIAL_ROWS || bytes >= trial_bytes) {
            break;
        }
        let Some(helping) = Feed::of_parts(input, part..part + 1, &columns.all).next(trial_bytes)? else {
            continue;
        };
        let batch = columns.conform(helping.batches, &columns.all)?.project(&columns.stored)?;
        writer.write(&batch)?;
        rows += batch.num_rows() as u128;
        bytes += bytes_of(batch.columns(), &(0..batch.num_rows()));
    }
    let rows = rows * u128::from(size_bytes) / writer.finish()?.len() as u128;
    Ok(u64::try_from(rows).unwrap_or(u64::MAX).max(1))
}

fn sample(prepared: &Prepared, task_rows: Option<u64>) -> Result<Summary> {
    let Prepared { job, input, columns, budget, .. } = prepared;
    // Without sort columns every key is counted. With them, the partition columns still are.
    let sorted = !columns.order.columns().is_empty();
    let stride = task_rows.filter(|_| sorted).map_or(1, |rows| rows / SAMPLES_PER_TASK);
    let tasks = match job.sizing {
        Sizing::Tasks(tasks) => Some(tasks),
        Sizing::FileBytes(_) => {
            input.rows().zip(task_rows).and_then(|(all, each)| (all / each).try_into().ok())
        }
    };
    let options = SummaryOptions::default().with_tasks(tasks.unwrap_or(0));
    let start = || options.sampler(&columns.key).with_stride(stride);
    // Without a key, reading the input would give nothing but its number of rows.
    if let Some(rows) = input.rows().filter(|rows| *rows > 0 && columns.key.columns().is_empty()) {
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let mut sampler = start();
        sampler.update_weighted(
            &RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &one_row)?,
            &[rows],
        )?;
        return Ok(sampler.finish());
    }
    let feed = Feed::new(input, &columns.sampled);
    let samplers = concurrent::repeat(budget.threads, start, |sampler| {
        let Some(helping) = feed.next(budget.batch_bytes)? else { return Ok(false) };
        sampler.update(&columns.conform(helping.batches, &columns.sampled)?)?;
        job.monitor.advance(0).map(|()| true)
    })?;
    let mut summary = start().finish();
    samplers.into_iter().try_for_each(|sampler| summary.merge(&sampler.finish()))?;
    Ok(summary)
}
