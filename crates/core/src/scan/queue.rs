//! The files and stripes of a scan in the order of their rows, and which of them may take a step.
//!
//! Bytes decide how far a scan runs ahead of its caller. Filtering and building have a budget each, so
//! that stripes which wait to be built never keep the ones before them from being fetched.

use std::{collections::VecDeque, vec};

use arrow::buffer::BooleanBuffer;

use super::{
    Position,
    need::Need,
    query::Query,
    work::{Outcome, Output, Work},
};
use crate::{Error, ErrorKind, Result};

/// An entry behind the head takes no further step while its results hold more than this.
const WAITING_RESULT_BYTES: usize = 4 << 20;

/// How many entries may be under way for each step that may run at once.
const ENTRIES_PER_STEP: usize = 4;

/// Tasks get their entries this far ahead.
const QUEUED_ENTRIES: usize = 4096;

/// A filter that has dropped every row so far may yet keep them in the next stripes.
const MIN_KEPT_SHARE: f64 = 0.125;

pub(super) struct Queue {
    entries: VecDeque<Entry>,
    later_tasks: vec::IntoIter<usize>,
    next_id: u64,
    /// How many entries may be under way. It is one at the start of a scan with a limit and after memory
    /// ran out, and grows by one for each entry that ends.
    reach: usize,
    /// How often memory ran out. Each time halves the budgets.
    shortages: u32,
    steps_running: usize,
}

struct Entry {
    id: u64,
    /// The first row of its file or stripe.
    start: Position,
    /// `None` while it runs, and at the end.
    work: Option<Work>,
    /// What gives its remaining results from scratch. `None` at the end.
    restart: Option<Work>,
    need: Need,
    /// Whether `need` counts against its budget.
    is_admitted: bool,
    /// It has the scan's memory to itself, so running out of that is final.
    is_alone: bool,
    results: VecDeque<(Result<Output>, usize)>,
}

/// What the head of the queue has for the caller.
pub(super) enum Head {
    Result(Result<Output>),
    Pending,
    /// The queue is empty.
    End,
}

/// The bytes that may be held for entries behind the head.
struct Room {
    filter_bytes: usize,
    build_bytes: usize,
}

impl Entry {
    fn new(id: u64, work: Work) -> Self {
        Self {
            id,
            start: work.start(),
            restart: Some(work.restart()),
            need: work.need(),
            work: Some(work),
            is_admitted: false,
            is_alone: false,
            results: VecDeque::new(),
        }
    }

    fn result_bytes(&self) -> usize {
        self.results.iter().map(|(_, bytes)| bytes).sum()
    }

    fn is_spent(&self) -> bool {
        self.restart.is_none() && self.results.is_empty()
    }

    /// Goes on to `work`, or with `None` ends.
    fn follow_with(&mut self, work: Option<Work>) {
        let need = work.as_ref().map_or(Need::Build { kept_bytes: 0, bytes: 0 }, Work::need);
        self.is_admitted &= matches!((self.need, need), (Need::Build { .. }, Need::Build { .. }));
        self.need = need;
        self.start = work.as_ref().map_or(self.start, Work::start);
        self.restart = work.as_ref().map(Work::restart);
        self.work = work;
    }
}

impl Queue {
    pub fn new(query: &Query) -> Self {
        let reach = if query.options.limit.is_some() { 1 } else { usize::MAX };
        let mut queue = Self {
            entries: VecDeque::new(),
            later_tasks: Vec::from_iter((0..query.tasks.len()).filter(|&task| !query.tasks[task].is_empty()))
                .into_iter(),
            next_id: 0,
            reach,
            shortages: 0,
            steps_running: 0,
        };
        queue.fill();
        queue
    }

    fn fill(&mut self) {
        while self.entries.len() < QUEUED_ENTRIES
            && let Some(task) = self.later_tasks.next()
        {
            let entry = self.entry(Work::File { task });
            self.entries.push_back(entry);
        }
    }

    fn entry(&mut self, work: Work) -> Entry {
        self.next_id += 1;
        Entry::new(self.next_id, work)
    }

    /// The start of the file or stripe whose results are being handed out. All before it is done.
    pub fn head_start(&self) -> Position {
        self.entries.front().map(|head| head.start).unwrap_or_default()
    }

    /// Whether [`take_result`](Self::take_result) would give more than [`Head::Pending`].
    pub fn has_news(&self) -> bool {
        self.entries.front().is_none_or(|head| !head.results.is_empty() || head.is_spent())
    }

    /// The files and stripes that are queued. Few means that the scan is near its end.
    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    /// Whether no more than one entry may be under way.
    pub fn is_one_at_a_time(&self) -> bool {
        self.reach == 1
    }

    pub fn take_result(&mut self) -> Head {
        while self.entries.front().is_some_and(Entry::is_spent) {
            self.remove(0);
        }
        match self.entries.front_mut().map(|head| head.results.pop_front()) {
            Some(Some((result, _))) => Head::Result(result),
            Some(None) => Head::Pending,
            None => Head::End,
        }
    }

    fn remove(&mut self, at: usize) {
        self.entries.remove(at);
        self.fill();
        self.reach = self.reach.saturating_add(1);
    }

    /// Answers the head's last probe.
    pub fn submit_mask(&mut self, mask: &BooleanBuffer) -> Result<()> {
        let work = self.entries.front_mut().and_then(|head| head.work.as_mut());
        work.ok_or_else(|| Error::new(ErrorKind::Internal, "no stripe awaits a mask"))?.submit_mask(mask)
    }

    /// The first entry whose next step may run now.
    pub fn runnable(&self, query: &Query) -> Option<usize> {
        if self.entries.front()?.is_alone && self.steps_running > 0 {
            return None;
        }
        let near = || self.entries.iter().take(self.reach.min(ENTRIES_PER_STEP * query.steps_at_once()));
        let kept_share = query.kept_share().max(MIN_KEPT_SHARE);
        let mut room = Room::of(query, self.shortages);
        near().skip(1).for_each(|entry| room.take(entry, kept_share));

        // Room goes to the entries in their order: none overtakes one that waits for it.
        let (mut may_filter, mut may_build) = (true, true);
        for (at, entry) in near().enumerate() {
            let fits = match entry.need {
                _ if entry.is_admitted || at < query.options.threads => true,
                Need::Metadata => true,
                Need::Filter(filter) => may_filter && filter.bytes(kept_share) <= room.filter_bytes,
                Need::Build { bytes, .. } => may_build && bytes <= room.build_bytes,
            };
            let most_result_bytes = if at == 0 { query.window_bytes() } else { WAITING_RESULT_BYTES };
            let is_ready = entry.work.as_ref().is_some_and(|work| !work.awaits_mask());
            if fits && is_ready && entry.result_bytes() <= most_result_bytes {
                return Some(at);
            }
            may_filter &= fits || !matches!(entry.need, Need::Filter(_));
            may_build &= fits && matches!(entry.need, Need::Build { .. });
        }
        None
    }

    /// Takes the next step of entry `at`, and the id under which to [`record`](Self::record) it.
    pub fn begin(&mut self, at: usize) -> Option<(u64, Work)> {
        let entry = &mut self.entries[at];
        let work = entry.work.take()?;
        entry.is_admitted = true;
        self.steps_running += 1;
        Some((entry.id, work))
    }

    pub fn record(&mut self, id: u64, outcome: Result<Outcome>, query: &Query) {
        self.steps_running -= 1;
        // Otherwise the entry was restarted meanwhile.
        let Some(at) = self.entries.iter().position(|entry| entry.id == id) else { return };
        let shared_memory = query.options.memory_bytes.is_some() && query.steps_at_once() > 1;
        let entry = &mut self.entries[at];
        let Outcome { outputs, bytes, next } = match outcome {
            Ok(outcome) => outcome,
            Err(error) if error.kind() == ErrorKind::LimitExceeded && shared_memory && !entry.is_alone => {
                return self.make_room(at == 0);
            }
            Err(error) => {
                entry.follow_with(None);
                return entry.results.push_back((Err(error), 0));
            }
        };
        let share = bytes / outputs.len().max(1);
        entry.results.extend(outputs.into_iter().map(|output| (Ok(output), share)));
        let mut next = next.into_iter();
        entry.follow_with(next.next());
        if entry.is_spent() {
            return self.remove(at);
        }
        for (offset, work) in next.enumerate() {
            let entry = self.entry(work);
            self.entries.insert(at + 1 + offset, entry);
        }
    }

    /// After memory ran out, drops what the entries behind the head hold. If the head failed, it runs
    /// again alone.
    fn make_room(&mut self, head_failed: bool) {
        self.reach = 1;
        self.shortages += 1;
        for entry in self.entries.iter_mut().skip(usize::from(!head_failed)) {
            let Some(work) = entry.restart.take() else { continue };
            self.next_id += 1;
            entry.id = self.next_id;
            entry.is_admitted = false;
            entry.results.retain(|(output, _)| !matches!(output, Ok(Output::Probe(_))));
            entry.follow_with(Some(work));
        }
        self.entries[0].is_alone |= head_failed;
    }
}

impl Room {
    fn of(query: &Query, shortages: u32) -> Self {
        let bytes = query.ahead_bytes().checked_shr(shortages).unwrap_or(0);
        Self { filter_bytes: bytes / 3, build_bytes: bytes - bytes / 3 }
    }

    /// Subtracts what `entry` holds, or has been allowed to.
    fn take(&mut self, entry: &Entry, kept_share: f64) {
        let (filter_bytes, build_bytes) = match (entry.need, entry.is_admitted) {
            (Need::Filter(filter), true) => (filter.bytes(kept_share), 0),
            (Need::Build { kept_bytes, .. }, false) => (kept_bytes, 0),
            (Need::Build { bytes, .. }, true) => (0, bytes),
            _ => (0, 0),
        };
        self.filter_bytes = self.filter_bytes.saturating_sub(filter_bytes);
        self.build_bytes = self.build_bytes.saturating_sub(build_bytes.saturating_add(entry.result_bytes()));
    }
}
