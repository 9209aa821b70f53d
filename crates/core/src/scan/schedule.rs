//! The threads that run a scan's steps.
//!
//! Where one step may run at a time, the caller runs each when it needs it. Otherwise driver threads run
//! those that the [`Queue`] allows. A driver mostly waits, for storage or for the decoding threads, so slow
//! storage gets many more drivers than there are cores.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use arrow::buffer::BooleanBuffer;

use super::{
    Position,
    query::Query,
    queue::{Head, Queue},
    work::Output,
};
use crate::{Result, storage::concurrent::lock};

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

struct State {
    queue: Queue,
    drivers: Vec<JoinHandle<()>>,
    /// Those of `drivers` that have not left.
    live_drivers: usize,
    idle_drivers: usize,
    stopped: bool,
}

impl Shared {
    /// Runs a step of entry `at`, without the lock. `started` is called just before.
    fn run<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        at: usize,
        started: impl FnOnce(&mut State),
    ) -> MutexGuard<'a, State> {
        let Some((id, work)) = state.queue.begin(at) else { return state };
        started(&mut state);
        drop(state);
        let outcome = work.run(&self.query);
        let mut state = lock(&self.state);
        state.queue.record(id, outcome, &self.query);
        state
    }

    /// Finds a driver for the next runnable entry, if there is one.
    fn dispatch(self: &Arc<Self>, state: &mut State) {
        let max_drivers = self.query.steps_at_once();
        if max_drivers == 1 || state.stopped || state.queue.runnable(&self.query).is_none() {
            return;
        }
        if state.idle_drivers > 0 {
            self.runnable.notify_one();
        } else if state.live_drivers < max_drivers {
            let shared = self.clone();
            // Without drivers the caller runs the steps itself.
            if let Ok(driver) =
                thread::Builder::new().name("orcsieve-driver".into()).spawn(move || shared.drive())
            {
                state.drivers.retain(|driver| !driver.is_finished());
                state.drivers.push(driver);
                state.live_drivers += 1;
            }
        }
    }

    fn drive(self: Arc<Self>) {
        let mut state = lock(&self.state);
        while !state.stopped {
            if let Some(at) = state.queue.runnable(&self.query) {
                state = self.run(state, at, |state| self.dispatch(state));
                if state.queue.has_news() {
                    self.ready.notify_one();
                }
            } else if state.live_drivers > state.queue.entries().max(self.query.options.threads + 1) {
                // Ending many threads takes a while, which the scan's last requests can hide.
                state.live_drivers -= 1;
                return;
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
        let state = State {
            queue: Queue::new(&query),
            drivers: Vec::new(),
            live_drivers: 0,
            idle_drivers: 0,
            stopped: false,
        };
        let (ready, runnable) = (Condvar::new(), Condvar::new());
        Self { shared: Arc::new(Shared { query, state: Mutex::new(state), ready, runnable }) }
    }

    /// The start of the file or stripe whose results are being handed out. All before it is done.
    pub fn head_start(&self) -> Position {
        lock(&self.shared.state).queue.head_start()
    }

    /// `None` at the end. Must not be called while a probe awaits its mask.
    pub fn next(&self) -> Result<Option<Output>> {
        let shared = &self.shared;
        let mut state = lock(&shared.state);
        loop {
            match state.queue.take_result() {
                Head::End => return Ok(None),
                Head::Result(result) => {
                    // Under a limit, this result may be the last that the caller wants.
                    if result.is_ok() && !state.queue.is_one_at_a_time() {
                        shared.dispatch(&mut state);
                    }
                    return result.map(Some);
                }
                Head::Pending => shared.dispatch(&mut state),
            }
            state = match state.drivers.is_empty() {
                true => shared.run(state, 0, |_| ()),
                false => shared.ready.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    /// Answers the probe that [`Schedule::next`] gave last.
    pub fn submit_mask(&self, mask: &BooleanBuffer) -> Result<()> {
        let mut state = lock(&self.shared.state);
        state.queue.submit_mask(mask)?;
        self.shared.dispatch(&mut state);
        Ok(())
    }
}

/// Waits for the drivers, so that no source is called after its scan has ended.
impl Drop for Schedule {
    fn drop(&mut self) {
        self.shared.query.meter.cancel();
        let mut state = lock(&self.shared.state);
        state.stopped = true;
        let drivers = std::mem::take(&mut state.drivers);
        drop(state);
        self.shared.runnable.notify_all();
        drivers.into_iter().for_each(|driver| drop(driver.join()));
    }
}
