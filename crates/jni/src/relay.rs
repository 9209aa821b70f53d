//! Carries reads from a scan's own threads, which never call Java, to threads that Java owns. The twin
//! of `Relay.java`.

use std::{
    fmt, io,
    sync::{
        Mutex, PoisonError,
        mpsc::{self, Receiver, Sender},
    },
};

use jni::objects::JObject;
use orcsieve::storage::ReadRange;

use crate::{
    guard::natives,
    handle::{Handle, exclusive},
    host::{self, with_host},
    storage::GIVEN_STORAGE,
};

/// The end at which reads are asked for. Java's threads end when it is dropped.
pub struct Relay {
    pub concurrency: usize,
    reads: Sender<Read>,
}

/// The end at which Java's threads wait. Once it is dropped, reads fail.
pub struct Inbox(Mutex<Receiver<Read>>);

/// Ranges that a waiting thread has lent. Dropping this lets that thread go on.
struct Read {
    ranges: *mut [ReadRange<'static>],
    is_filled: bool,
    answer: Sender<bool>,
}

// SAFETY: the pointer stands for an exclusive reference to ranges, which may be sent.
unsafe impl Send for Read {}

impl Drop for Read {
    fn drop(&mut self) {
        let _ = self.answer.send(self.is_filled);
    }
}

/// Stands for the last exception that one of Java's threads has caught.
#[derive(Debug)]
pub struct RelayedException;

impl fmt::Display for RelayedException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the storage threw an exception")
    }
}

impl std::error::Error for RelayedException {}

impl Relay {
    pub fn new(concurrency: usize) -> (Self, Inbox) {
        let (reads, inbox) = mpsc::channel();
        (Self { concurrency, reads }, Inbox(Mutex::new(inbox)))
    }

    /// Waits until one of Java's threads has done with `ranges`.
    pub fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let (answer, answered) = mpsc::channel();
        let ranges = std::ptr::slice_from_raw_parts_mut(ranges.as_mut_ptr().cast(), ranges.len());
        // A read that nobody can receive is dropped, and so answered.
        drop(self.reads.send(Read { ranges, is_filled: false, answer }));
        match answered.recv() {
            Ok(true) => Ok(()),
            _ => Err(io::Error::other(RelayedException)),
        }
    }
}

natives! {
    fn relayAwait(_, _, inbox: Handle) -> Handle {
        let read = inbox.get::<Inbox>()?.0.lock().unwrap_or_else(PoisonError::into_inner).recv();
        Ok(read.map(|read| Handle::new(Mutex::new(read))).unwrap_or_default())
    }

    fn relayRead(env, class, read: Handle, host: JObject<'local>) -> () {
        let mut read = exclusive(read.get::<Mutex<Read>>()?, "read")?;
        // SAFETY: the thread that lent the ranges waits until the read is dropped, and the lock is ours.
        let ranges = unsafe { &mut *read.ranges };
        with_host(env, class, &host, || host::read_ranges(GIVEN_STORAGE, ranges)).map_err(orcsieve::Error::from)?;
        read.is_filled = true;
        Ok(())
    }
}
