//! The first rows in an order. One pass ranks the matching rows by the order's columns alone, and a
//! second reads the result's columns of the winners.

use std::{collections::BinaryHeap, sync::Arc};

use arrow::{
    array::{RecordBatch, RecordBatchOptions},
    compute::interleave,
    datatypes::SchemaRef,
};

use super::{
    FileTask, Open, Position, ScanOptions, Step, position::Rows, query::Query, schedule::Schedule,
    work::Output,
};
use crate::{
    Error, Result,
    partition::{KeyColumn, KeySpec},
    sizes::to_usize,
};

/// About the most that a batch of the result takes.
const BATCH_BYTES: usize = 32 << 20;

pub(super) struct Top {
    pub schema: SchemaRef,
    pub description: String,
    phase: Phase,
}

enum Phase {
    /// The query for the winners has no tasks yet.
    Ranking(Ranking, Box<Query>),
    Giving(Winners),
    Between,
}

impl Top {
    /// Also gives the query that ranks the rows.
    pub fn new(
        schema: SchemaRef,
        tasks: Vec<FileTask>,
        open: Open,
        options: &ScanOptions,
    ) -> Result<(Self, Query)> {
        let Some(limit) = options.limit else { return Err(Error::invalid("an order needs a limit")) };
        let names = options.order.iter().map(|text| KeyColumn::name_in(&schema, text));
        let unlimited = ScanOptions { limit: None, ..options.clone() };
        let keys_only =
            ScanOptions { file_column: None, position_column: None, rewrite: None, ..unlimited.clone() };
        let ranking = Query::new(schema.clone(), tasks, open.clone(), &keys_only.with_columns(names))?;
        let order = KeySpec::parse(&ranking.output.schema, &[], &options.order)?;
        let unfiltered = ScanOptions { filter: None, mask_columns: None, ..unlimited };
        let fetching = Query::with_meter(schema, Vec::new(), open, &unfiltered, ranking.meter.clone())?;

        let description = format!(
            "order: only the first {limit} by {} have their other columns fetched\n  {}\n",
            options.order.join(", "),
            fetching.names(&fetching.output.slots),
        );
        let (limit, cap_bytes) = (to_usize(limit), options.memory_bytes.unwrap_or(usize::MAX));
        let best = Ranking { order, limit, cap_bytes, best: BinaryHeap::new(), size_bytes: 0 };
        let schema = fetching.output.schema.clone();
        Ok((Self { schema, description, phase: Phase::Ranking(best, Box::new(fetching)) }, ranking))
    }

    /// A probe of the ranking `query`, which `schedule` runs, or else up to `most_rows` of the result.
    pub fn step(&mut self, query: &Query, schedule: &Schedule, most_rows: usize) -> Result<Step> {
        if let Phase::Ranking(ranking, _) = &mut self.phase {
            while ranking.limit > 0 {
                query.meter.check_cancelled()?;
                match schedule.next()? {
                    Some(Output::Rows(rows)) => ranking.add(&rows)?,
                    Some(Output::Probe(probe)) => return Ok(Step::Probe(probe)),
                    None => break,
                }
            }
        }
        let mut winners = match std::mem::replace(&mut self.phase, Phase::Between) {
            Phase::Ranking(ranking, fetching) => Winners::fetch(ranking, &query.tasks, *fetching)?,
            Phase::Giving(winners) => winners,
            Phase::Between => return Ok(Step::Done),
        };
        let batch = winners.take(most_rows, &self.schema)?;
        self.phase = Phase::Giving(winners);
        Ok(batch.map_or(Step::Done, Step::Batch))
    }
}

/// The best rows so far. Of rows that tie, the earlier is the better.
struct Ranking {
    order: KeySpec,
    limit: usize,
    cap_bytes: usize,
    /// The worst is on top.
    best: BinaryHeap<Candidate>,
    size_bytes: usize,
}

type Candidate = (Vec<u8>, Position);

impl Ranking {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        for (key, position) in self.order.sort_keys(rows.batch())?.iter().zip(rows.positions()) {
            if self.best.len() < self.limit {
                self.size_bytes += size_of::<Candidate>() + key.len();
                self.best.push((key.to_vec(), position));
            } else if let Some(mut worst) = self.best.peek_mut().filter(|worst| key < worst.0.as_slice()) {
                self.size_bytes = self.size_bytes - worst.0.len() + key.len();
                *worst = (key.to_vec(), position);
            }
        }
        check_memory(self.size_bytes, self.cap_bytes)
    }
}

fn check_memory(size_bytes: usize, cap_bytes: usize) -> Result<()> {
    if size_bytes <= cap_bytes {
        return Ok(());
    }
    Err(Error::limit(format!(
        "the rows to order take more than the scan's memory cap of {cap_bytes} bytes; lower the limit"
    )))
}

/// The rows of the result, as they were read.
struct Winners {
    batches: Vec<RecordBatch>,
    /// The batch and row of each that has yet to be given, in the result's order.
    places: std::vec::IntoIter<(usize, usize)>,
    rows_a_batch: usize,
}

impl Winners {
    fn fetch(ranking: Ranking, tasks: &[FileTask], mut query: Query) -> Result<Self> {
        let ranked = ranking.best.into_sorted_vec().into_iter().map(|(_, position)| position);
        let mut in_file_order: Vec<(Position, usize)> = ranked.zip(0..).collect();
        in_file_order.sort_unstable();
        let mut rows_of_task = vec![Vec::new(); tasks.len()];
        for (position, _) in &in_file_order {
            rows_of_task[position.task].push(position.row);
        }
        query.tasks = tasks.iter().zip(rows_of_task).map(|(task, rows)| task.with_only_rows(rows)).collect();

        let meter = query.meter.clone();
        let schedule = Schedule::new(Arc::new(query));
        let (mut batches, mut size_bytes) = (Vec::new(), 0);
        let (mut places, mut ranks) = (vec![(0, 0); in_file_order.len()], in_file_order.iter());
        while let Some(Output::Rows(rows)) = schedule.next()? {
            meter.check_cancelled()?;
            for (row, (_, rank)) in (0..rows.remaining()).zip(ranks.by_ref()) {
                places[*rank] = (batches.len(), row);
            }
            size_bytes += rows.size_bytes();
            check_memory(size_bytes, ranking.cap_bytes)?;
            batches.push(rows.batch().clone());
        }
        if ranks.next().is_some() {
            return Err(Error::corrupt("a file has lost rows during the scan"));
        }
        let rows_a_batch = (BATCH_BYTES / size_bytes.div_ceil(places.len().max(1)).max(1)).max(1);
        Ok(Self { batches, places: places.into_iter(), rows_a_batch })
    }

    fn take(&mut self, most_rows: usize, schema: &SchemaRef) -> Result<Option<RecordBatch>> {
        let places: Vec<_> = self.places.by_ref().take(most_rows.min(self.rows_a_batch)).collect();
        if places.is_empty() {
            return Ok(None);
        }
        let column = |at: usize| {
            interleave(&Vec::from_iter(self.batches.iter().map(|batch| batch.column(at).as_ref())), &places)
        };
        let columns = (0..schema.fields().len()).map(column).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(places.len()));
        Ok(Some(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?))
    }
}
