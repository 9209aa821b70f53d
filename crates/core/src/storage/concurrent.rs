//! Blocking work on several threads, of which the caller's is one. All stop when one fails.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crate::{Error, Result};

/// A panic under a lock fails the whole work, so what it left behind is never used.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives each of up to `threads` threads a state from `start`, and calls `step` on it until that
/// returns false. A panic becomes an error.
pub(crate) fn repeat<S: Send>(
    threads: usize,
    start: impl Fn() -> S + Sync,
    step: impl Fn(&mut S) -> Result<bool> + Sync,
) -> Result<Vec<S>> {
    let failed = AtomicBool::new(false);
    let take_steps = || {
        let mut state = start();
        while !failed.load(Ordering::Relaxed) {
            if !step(&mut state)? {
                break;
            }
        }
        Ok(state)
    };
    let work = || {
        let outcome = catch_unwind(AssertUnwindSafe(take_steps));
        let result = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        result.inspect_err(|_| failed.store(true, Ordering::Relaxed))
    };
    thread::scope(|scope| {
        // Where the system has no more threads to give, fewer do the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut results = vec![work()];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
        }
        results.into_iter().collect()
    })
}

/// Calls `call` on every item, starting them in order. Results are in the items' order, and the error
/// is that of the first item that fails.
pub(crate) fn map<T, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    call: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = items.into_iter().enumerate();
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let (queue, failed) = (Mutex::new(items), AtomicBool::new(false));
    let step = |results: &mut Vec<(usize, Result<R>)>| {
        let Some((position, item)) = lock(&queue).next() else { return Ok(false) };
        let result = call(item);
        failed.fetch_or(result.is_err(), Ordering::Relaxed);
        results.push((position, result));
        Ok(!failed.load(Ordering::Relaxed))
    };
    let mut results: Vec<_> = repeat(threads, Vec::new, step)?.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Calls `first` on another thread while the caller's calls `second`. With one thread, they run in that order.
pub(crate) fn both<A: Send, B>(
    threads: usize,
    first: impl FnMut() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> (Result<A>, Result<B>) {
    let first = Mutex::new(first);
    let first = || (*lock(&first))();
    thread::scope(|scope| {
        let other = (threads > 1).then(|| thread::Builder::new().spawn_scoped(scope, first));
        let Some(Ok(other)) = other else { return (first(), second()) };
        let second = second();
        (other.join().unwrap_or_else(|panic| Err(Error::from_panic(&*panic))), second)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn results_keep_their_order_and_the_first_failure_wins() {
        assert_eq!(map(8, 0..1000, Ok).unwrap(), Vec::from_iter(0..1000));
        let failing = map(8, 0..1000, |item| if item < 500 { Ok(()) } else { Err(Error::invalid(item)) });
        assert_eq!(failing.unwrap_err().to_string(), "500");
    }

    #[test]
    fn one_thread_is_the_callers() {
        let caller = thread::current().id();
        assert_eq!(map(1, 0..3, |_| Ok(thread::current().id())).unwrap(), [caller; 3]);
    }

    #[test]
    fn a_panic_is_an_error_and_stops_the_other_threads() {
        let is_first = AtomicBool::new(true);
        let endless = |_: &mut ()| {
            assert!(!is_first.swap(false, Ordering::Relaxed));
            Ok(true)
        };
        assert_eq!(repeat(3, || (), endless).unwrap_err().kind(), ErrorKind::Internal);
    }
}
