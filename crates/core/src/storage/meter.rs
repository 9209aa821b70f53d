//! What one scan has read and holds in memory, and its stop signal.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use super::Cancellation;
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub bytes_read: AtomicU64,
    pub requests: AtomicU64,
    pub peak_memory_bytes: AtomicUsize,
    memory_bytes: AtomicUsize,
    max_memory_bytes: Option<usize>,
    cancelled: Arc<AtomicBool>,
    /// The caller's signal, which other scans may share.
    stop: Option<Arc<AtomicBool>>,
}

impl Meter {
    pub fn new(max_memory_bytes: Option<usize>) -> Arc<Self> {
        Self::with_stop(max_memory_bytes, None)
    }

    pub fn with_stop(max_memory_bytes: Option<usize>, stop: Option<Arc<AtomicBool>>) -> Arc<Self> {
        Arc::new(Self { max_memory_bytes, stop, ..Self::default() })
    }

    /// A meter with counts of its own and no cap, which stops when this one does.
    pub fn beside(&self) -> Arc<Self> {
        Arc::new(Self { cancelled: self.cancelled.clone(), stop: self.stop.clone(), ..Self::default() })
    }

    pub fn cancellation(&self) -> Cancellation<'_> {
        Cancellation(Some(self))
    }

    pub fn count_reads(&self, requests: u64, bytes: u64) {
        self.requests.fetch_add(requests, Relaxed);
        self.bytes_read.fetch_add(bytes, Relaxed);
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed) || self.stop.as_ref().is_some_and(|stop| stop.load(Relaxed))
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the scan was cancelled"));
        }
        Ok(())
    }

    /// Books `bytes` of memory until the reservation is dropped.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { meter: self.clone(), bytes: 0 };
        reservation.resize(bytes)?;
        Ok(reservation)
    }
}

/// Memory that counts against a scan's cap.
#[derive(Debug)]
pub(crate) struct Reservation {
    meter: Arc<Meter>,
    bytes: usize,
}

impl Reservation {
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        let held = self.meter.memory_bytes.fetch_add(change, Relaxed).wrapping_add(change);
        if let Some(cap) = self.meter.max_memory_bytes.filter(|cap| held > *cap) {
            return Err(Error::limit(format!(
                "the scan needs more than its memory cap of {cap} bytes; raise the cap or read fewer columns"
            )));
        }
        self.meter.peak_memory_bytes.fetch_max(held, Relaxed);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.meter.memory_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
