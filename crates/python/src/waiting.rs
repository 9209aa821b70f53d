//! Long work runs on a thread of its own, so that its caller can let go of the GIL and hear Ctrl-C.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use orcsieve::{Error, ErrorKind, Result};
use pyo3::{ffi, prelude::*};

use crate::error::{Failure, Outcome, catching};

/// How often a caller that waits looks for a signal.
pub const TICK: Duration = Duration::from_millis(50);

/// Whether Python knows this thread. An Arrow stream may be read on a library's own threads, which get no
/// signals, and must not ask for a GIL that their owner may be holding.
pub fn is_python_thread() -> bool {
    // SAFETY: it only reads a thread-local, and may be called without the GIL.
    !unsafe { ffi::PyGILState_GetThisThreadState() }.is_null()
}

/// Runs the handlers of any signals, and then waits one [`TICK`] for a result. The GIL may be held or not.
pub fn poll<T: Send>(results: &mut Receiver<Result<T>>) -> Outcome<Option<T>> {
    let mut wait = move || receive(results);
    let wait_in_python = |py: Python<'_>| py.check_signals().map(|()| py.detach(&mut wait));
    let received = match is_python_thread().then(|| Python::try_attach(wait_in_python)).flatten() {
        Some(received) => received?,
        None => wait(),
    };
    match received {
        Ok(result) => Ok(Some(result?)),
        Err(RecvTimeoutError::Timeout) => Ok(None),
        Err(RecvTimeoutError::Disconnected) => {
            Err(Error::new(ErrorKind::Internal, "internal error: the work ended without a result").into())
        }
    }
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name("orcsieve-python".into()).spawn(work)?;
    Ok(())
}

/// Work that is under way.
pub struct Running<T>(Receiver<Result<T>>);

impl<T: Send + 'static> Running<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let (sender, results) = mpsc::channel();
        spawn(move || drop(sender.send(catching(work))))?;
        Ok(Self(results))
    }

    /// Its result, or else what a signal's handler raised. The work then goes on.
    pub fn wait(&mut self) -> Outcome<T> {
        loop {
            if let Some(result) = poll(&mut self.0)? {
                return Ok(result);
            }
        }
    }

    /// As [`wait`](Self::wait), for work that changes files. After a signal it calls `cancel`, and waits until the
    /// work has tidied up or a second signal comes.
    pub fn wait_or_cancel(mut self, py: Python<'_>, cancel: impl FnOnce()) -> Outcome<T> {
        match self.wait() {
            Err(Failure::Python(interrupt)) => {
                cancel();
                if self.wait().is_ok() {
                    interrupt
                        .add_note(py, "It came too late: orcsieve had finished, and its changes stay.")?;
                }
                Err(interrupt.into())
            }
            outcome => outcome,
        }
    }
}

/// Runs work that changes nothing, and so can be left to end by itself after a signal.
pub fn interruptible<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Outcome<T> {
    Running::start(work)?.wait()
}

/// As [`interruptible`], for work that may be long. It gets a flag that is set once nobody waits for it.
pub fn stoppable<T: Send + 'static>(
    work: impl FnOnce(Arc<AtomicBool>) -> Result<T> + Send + 'static,
) -> Outcome<T> {
    let stop = Arc::new(AtomicBool::new(false));
    let for_work = stop.clone();
    interruptible(move || work(for_work)).inspect_err(|_| stop.store(true, Ordering::Relaxed))
}

/// A receiver may go to another thread but not be shared with one, and so is borrowed mutably.
fn receive<T>(results: &mut Receiver<T>) -> Result<T, RecvTimeoutError> {
    results.recv_timeout(TICK)
}
