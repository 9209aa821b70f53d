//! A file or a stripe on its way through a scan, one bounded step at a time.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use arrow::{array::RecordBatch, buffer::BooleanBuffer};

use super::{
    block::{Block, alive, batch, wanted},
    file_scan::{FileScan, StripeJob},
    materialise::Materialise,
    need::Need,
    position::{Position, Rows},
    probe::Probe,
    prune,
    query::Query,
    window::WindowReader,
};
use crate::{Error, Result, orc::format::Stripe, sizes::to_usize};

/// The caller's mask is asked about several row groups at a time, up to this many rows.
const MASK_ROWS: usize = 1 << 16;

pub(super) enum Work {
    File { task: usize },
    Stripe(StripeJob),
    Open(Box<OpenStripe>),
}

pub(super) struct OpenStripe {
    job: StripeJob,
    stripe: Stripe,
    phase: Phase,
    /// Its results so far end before this row of the file.
    next_row: u64,
}

enum Phase {
    /// The filter has yet to run on these row groups.
    Probe {
        groups: Vec<usize>,
    },
    /// The blocks before `answered` have had the caller's mask, and those up to `asked` await it.
    Mask {
        blocks: Vec<Block>,
        unpruned_groups: usize,
        answered: usize,
        asked: usize,
        reader: WindowReader,
    },
    Materialise(Materialise),
}

pub(super) enum Output {
    /// Rows for the caller's mask.
    Probe(RecordBatch),
    Rows(Rows),
}

/// What a step gave, and what follows it, in the order of the rows.
#[derive(Default)]
pub(super) struct Outcome {
    pub outputs: Vec<Output>,
    /// Roughly the memory that `outputs` hold.
    pub bytes: usize,
    pub next: Vec<Work>,
}

impl Work {
    pub fn run(self, query: &Arc<Query>) -> Result<Outcome> {
        query.meter.check_cancelled()?;
        let step = AssertUnwindSafe(|| match self {
            Self::File { task } => {
                open_file(query, task).map_err(|error| error.in_file(query.tasks[task].file().path()))
            }
            Self::Stripe(job) => {
                let place = place(&job);
                open_stripe(job).map_err(place)
            }
            Self::Open(open) => {
                let place = place(&open.job);
                open.advance().map_err(place)
            }
        });
        catch_unwind(step).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
    }

    /// The first row of its file or stripe.
    pub fn start(&self) -> Position {
        match self {
            Self::File { task } => Position { task: *task, row: 0 },
            Self::Stripe(job) => job.start,
            Self::Open(open) => open.job.start,
        }
    }

    /// The work that gives the same results as this, and holds nothing yet.
    pub fn restart(&self) -> Self {
        match self {
            Self::File { task } => Self::File { task: *task },
            Self::Stripe(job) => Self::Stripe(job.clone()),
            Self::Open(open) if open.next_row == 0 => Self::Stripe(open.job.clone()),
            Self::Open(open) => {
                let selection = Arc::new(open.job.selection.starting_at(open.next_row));
                Self::Stripe(StripeJob { selection, ..open.job.clone() })
            }
        }
    }

    pub fn need(&self) -> Need {
        let Self::Open(open) = self else { return Need::Metadata };
        let (job, stripe) = (&open.job, &open.stripe);
        match &open.phase {
            Phase::Probe { groups } => Need::to_filter(job, stripe, groups),
            Phase::Mask { blocks, .. } => Need::to_mask(job, alive(blocks)),
            Phase::Materialise(rest) => {
                Need::to_build(job, rest.remaining_rows(), rest.remaining_bytes(&job.file, stripe))
            }
        }
    }

    pub fn awaits_mask(&self) -> bool {
        matches!(self, Self::Open(open) if matches!(open.phase, Phase::Mask { answered, asked, .. } if answered < asked))
    }

    /// `mask` has a bit for each row of the last probe.
    pub fn submit_mask(&mut self, mask: &BooleanBuffer) -> Result<()> {
        let Self::Open(open) = self else { return Ok(()) };
        let Phase::Mask { blocks, answered, asked, .. } = &mut open.phase else { return Ok(()) };
        let mut start = 0;
        for block in &mut blocks[*answered..*asked] {
            let rows = block.alive();
            block.narrow(mask.slice(start, rows))?;
            start += rows;
        }
        *answered = *asked;
        Ok(())
    }
}

fn place(job: &StripeJob) -> impl FnOnce(Error) -> Error + use<> {
    let (file, number) = (job.file.clone(), job.number);
    move |error| error.in_stripe(number).in_file(file.path())
}

fn open_file(query: &Arc<Query>, task: usize) -> Result<Outcome> {
    let jobs = Arc::new(FileScan::open(query, task)?).stripes()?;
    let remaining_bytes = jobs.iter().map(StripeJob::size_bytes).sum();
    query.counters.bytes_done.add(query.tasks[task].size_bytes().saturating_sub(remaining_bytes));
    Ok(Outcome { next: jobs.into_iter().map(Work::Stripe).collect(), ..Outcome::default() })
}

fn open_stripe(job: StripeJob) -> Result<Outcome> {
    let file = &job.file;
    let stripe = Stripe::read(file.tail.clone(), job.number, file.storage.clone(), file.query.pool.clone())?;
    let groups = prune::row_groups(&job, &stripe)?;
    let reads_nothing = groups.is_empty() || job.conjuncts.is_empty() && file.query.mask.is_none();
    let phase = if reads_nothing { probe(&job, &stripe, &groups)? } else { Phase::Probe { groups } };
    Ok(Box::new(OpenStripe { job, stripe, phase, next_row: 0 }).outcome(Vec::new(), 0))
}

fn probe(job: &StripeJob, stripe: &Stripe, groups: &[usize]) -> Result<Phase> {
    let blocks = Probe::run(job, stripe, Block::of_groups(job, stripe, groups)?)?;
    if let Some(mask) = job.file.query.mask.as_ref().filter(|_| !blocks.is_empty()) {
        let reader = WindowReader::new(&mask.slots, MASK_ROWS, 1);
        return Ok(Phase::Mask { blocks, unpruned_groups: groups.len(), answered: 0, asked: 0, reader });
    }
    matched(job, stripe, blocks, groups.len())
}

/// Ends the filtering of a stripe.
fn matched(
    job: &StripeJob,
    stripe: &Stripe,
    mut blocks: Vec<Block>,
    unpruned_groups: usize,
) -> Result<Phase> {
    let query = &job.file.query;
    let groups =
        |blocks: &[Block]| wanted(stripe, blocks).groups.iter().map(ExactSizeIterator::len).sum::<usize>();
    blocks.retain(|block| block.alive() > 0);
    query.counters.stripes_without_match.add(blocks.is_empty());
    query.counters.row_groups_without_match.add(unpruned_groups - groups(&blocks));
    if let Some(mut left) = query.options.limit.map(to_usize) {
        for block in &mut blocks {
            block.narrow(BooleanBuffer::collect_bool(block.alive(), |row| row < left))?;
            left -= block.alive();
        }
        blocks.retain(|block| block.alive() > 0);
    }
    query.counters.row_groups_read.add(groups(&blocks));
    Ok(Phase::Materialise(Materialise::new(&job.file, blocks)))
}

impl OpenStripe {
    fn advance(mut self: Box<Self>) -> Result<Outcome> {
        let (file, query) = (&*self.job.file, &self.job.file.query);
        let (outputs, bytes) = match (&mut self.phase, &query.mask) {
            (Phase::Probe { groups }, _) => {
                self.phase = probe(&self.job, &self.stripe, groups)?;
                (Vec::new(), 0)
            }
            (Phase::Materialise(rest), _) => {
                let batches = rest.next_window(&self.job, &self.stripe)?;
                self.next_row = batches.last().map_or(self.next_row, |last| last.end().row);
                let bytes = batches.iter().map(Rows::size_bytes).sum();
                (batches.into_iter().map(Output::Rows).collect(), bytes)
            }
            (Phase::Mask { blocks, answered, asked, reader, .. }, Some(mask)) if *answered < blocks.len() => {
                let window = reader.next(file, &self.stripe, blocks, *answered)?;
                *asked += window.piece_lengths[0];
                let arrays = mask.slots.iter().map(|slot| window.arrays[slot][0].clone()).collect();
                let probe = batch(mask, arrays, alive(&blocks[*answered..*asked]))?;
                query.counters.rows_masked.add(probe.num_rows());
                (vec![Output::Probe(probe)], 0)
            }
            (Phase::Mask { blocks, unpruned_groups, .. }, _) => {
                self.phase = matched(&self.job, &self.stripe, std::mem::take(blocks), *unpruned_groups)?;
                (Vec::new(), 0)
            }
        };
        Ok(self.outcome(outputs, bytes))
    }

    fn outcome(self: Box<Self>, outputs: Vec<Output>, bytes: usize) -> Outcome {
        if matches!(&self.phase, Phase::Materialise(rest) if rest.is_done()) {
            self.job.file.query.counters.bytes_done.add(self.job.size_bytes());
            return Outcome { outputs, bytes, next: Vec::new() };
        }
        Outcome { outputs, bytes, next: vec![Work::Open(self)] }
    }
}
