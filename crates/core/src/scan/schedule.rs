//! Runs a scan's work and hands out its results in order.
//!
//! With one thread the caller runs each step when it needs it. With more, driver threads run the
//! steps of the first few files and stripes. A driver only waits, for storage or for the decoding threads, so
//! there can be more drivers than threads, and slow requests overlap.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use arrow::buffer::BooleanBuffer;

use super::{
    Position,
    query::Query,
    work::{Outcome, Output, Work},
};
use crate::{Error, ErrorKind, Result};

/// Any entry near the head may hold this much. More is only for the first few.
const LIGHT_BYTES: usize = 4 << 20;

/// How many entries wait for slow storage at once, for each thread.
const REMOTE_DRIVERS_PER_THREAD: usize = 4;

pub(super) struct Schedule {
    shared: Arc<Shared>,
}

struct Shared {
    query: Arc<Query>,
    state: Mutex<State>,
    /// For the caller: the head has a result.
    ready: Condvar,
    /// For drivers: an entry may have become runnable.
    runnable: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of the rows.
    entries: VecDeque<Entry>,
    next_id: u64,
    /// How many entries may be under way. With a limit it starts at one, and grows as stripes
    /// turn out not to be enough.
    reach: usize,
    drivers: Vec<JoinHandle<()>>,
    max_drivers: usize,
    idle_drivers: usize,
    stopped: bool,
}

#[derive(Default)]
struct Entry {
    id: u64,
    /// The first row of its file or stripe.
    start: Position,
    work: Option<Work>,
    /// The work's `remaining_bytes`.
    work_bytes: usize,
    running: bool,
    results: VecDeque<(Result<Output>, usize)>,
}

impl Entry {
    fn held_bytes(&self) -> usize {
        self.results.iter().map(|(_, bytes)| bytes).sum()
    }
}

impl State {
    fn entry(&mut self, work: Work) -> Entry {
        self.next_id += 1;
        Entry { id: self.next_id, start: work.start(), work: Some(work), ..Entry::default() }
    }

    /// The first entry whose next step may run now.
    fn runnable(&self, query: &Query) -> Option<usize> {
        for (at, entry) in self.entries.iter().enumerate().take(self.reach.min(4 * self.max_drivers)) {
            if at >= query.options.threads && entry.work_bytes > LIGHT_BYTES {
                return None;
            }
            let room_bytes = if at == 0 { query.window_bytes() } else { LIGHT_BYTES };
            if entry.work.as_ref().is_some_and(|work| !work.awaits_mask()) && entry.held_bytes() <= room_bytes
            {
                return Some(at);
            }
        }
        None
    }

    fn record(&mut self, id: u64, outcome: Result<Outcome>, query: &Query) {
        let Some(at) = self.entries.iter().position(|entry| entry.id == id) else { return };
        let entry = &mut self.entries[at];
        entry.running = false;
        let Outcome { outputs, bytes, next } = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return entry.results.push_back((Err(error), 0)),
        };
        let share = bytes / outputs.len().max(1);
        entry.results.extend(outputs.into_iter().map(|output| (Ok(output), share)));
        let mut next = next.into_iter();
        entry.work = next.next();
        entry.start = entry.work.as_ref().map_or(entry.start, Work::start);
        entry.work_bytes = entry.work.as_ref().map_or(0, Work::remaining_bytes);
        if entry.work.as_ref().is_some_and(Work::is_remote) && query.options.memory_bytes.is_none() {
            self.max_drivers = query.options.threads * REMOTE_DRIVERS_PER_THREAD;
        }
        for (offset, work) in next.enumerate() {
            let entry = self.entry(work);
            self.entries.insert(at + 1 + offset, entry);
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a step of entry `at`, without the lock.
    fn run<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        at: usize,
        started: impl FnOnce(&mut State),
    ) -> MutexGuard<'a, State> {
        let entry = &mut state.entries[at];
        let (id, Some(work)) = (entry.id, entry.work.take()) else { return state };
        entry.running = true;
        started(&mut state);
        drop(state);
        let outcome = work.run(&self.query);
        let mut state = self.lock();
        state.record(id, outcome, &self.query);
        state
    }

    /// Finds a driver for the next runnable entry, if there is one.
    fn dispatch(self: &Arc<Self>, state: &mut State) {
        if self.query.options.threads == 1 || state.stopped || state.runnable(&self.query).is_none() {
            return;
        }
        if state.idle_drivers > 0 {
            self.runnable.notify_one();
        } else if state.drivers.len() < state.max_drivers {
            let shared = self.clone();
            // Without drivers the caller runs the steps itself.
            state
                .drivers
                .extend(thread::Builder::new().name("orcsieve-driver".into()).spawn(move || shared.drive()));
        }
    }

    fn drive(self: Arc<Self>) {
        let mut state = self.lock();
        while !state.stopped {
            if let Some(at) = state.runnable(&self.query) {
                state = self.run(state, at, |state| self.dispatch(state));
                if state
                    .entries
                    .front()
                    .is_none_or(|head| !head.results.is_empty() || head.work.is_none() && !head.running)
                {
                    self.ready.notify_one();
                }
            } else {
                state.idle_drivers += 1;
                state = self.runnable.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_drivers -= 1;
            }
        }
    }
}

impl Schedule {
    pub fn new(query: Arc<Query>) -> Self {
        let reach = if query.options.limit.is_some() { 1 } else { usize::MAX };
        let max_drivers = query.options.threads + usize::from(query.options.memory_bytes.is_none());
        let mut state = State { reach, max_drivers, ..State::default() };
        state.entries = (0..query.tasks.len()).map(|task| state.entry(Work::File { task })).collect();
        Self {
            shared: Arc::new(Shared {
                query,
                state: Mutex::new(state),
                ready: Condvar::new(),
                runnable: Condvar::new(),
            }),
        }
    }

    /// The start of the file or stripe whose results are being handed out. All before it is done.
    pub fn head_start(&self) -> Position {
        self.shared.lock().entries.front().map(|head| head.start).unwrap_or_default()
    }

    /// `None` at the end. Must not be called while a probe awaits its mask.
    pub fn next(&self) -> Result<Option<Output>> {
        let shared = &self.shared;
        let mut state = shared.lock();
        loop {
            let Some(head) = state.entries.front_mut() else { return Ok(None) };
            if let Some((result, _)) = head.results.pop_front() {
                if result.is_ok() && state.reach > 1 {
                    shared.dispatch(&mut state);
                }
                return result.map(Some);
            }
            if head.work.is_none() && !head.running {
                state.entries.pop_front();
                state.reach = state.reach.saturating_add(1);
                continue;
            }
            shared.dispatch(&mut state);
            state = match state.drivers.is_empty() {
                true => shared.run(state, 0, |_| ()),
                false => shared.ready.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    /// Answers the probe that [`Schedule::next`] gave last.
    pub fn submit_mask(&self, mask: &BooleanBuffer) -> Result<()> {
        let mut state = self.shared.lock();
        let work = state.entries.front_mut().and_then(|head| head.work.as_mut());
        work.ok_or_else(|| Error::new(ErrorKind::Internal, "no stripe awaits a mask"))?.submit_mask(mask)?;
        self.shared.dispatch(&mut state);
        Ok(())
    }
}

/// Waits for the drivers, so that no source is called after its scan has ended.
impl Drop for Schedule {
    fn drop(&mut self) {
        self.shared.query.meter.cancel();
        let mut state = self.shared.lock();
        state.stopped = true;
        let drivers = std::mem::take(&mut state.drivers);
        drop(state);
        self.shared.runnable.notify_all();
        drivers.into_iter().for_each(|driver| drop(driver.join()));
    }
}
