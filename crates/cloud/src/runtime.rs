//! The bridge from blocking callers to the asynchronous client.

use std::{error::Error, io, iter, process, sync::OnceLock};

use futures::FutureExt;
use tokio::{
    runtime::{Builder, Runtime},
    sync::Semaphore,
};

use crate::{credentials::without_echoed_request, object::MAX_REQUESTS};

/// What all the requests of one process share.
pub(crate) struct Network {
    process_id: u32,
    runtime: io::Result<Runtime>,
    /// A permit for each request that may be in flight.
    pub requests: Semaphore,
    /// A forked process has none of these threads, and would never get back the permits that they hold.
    after_fork: OnceLock<Box<Network>>,
}

impl Network {
    /// That of this process, which starts on first use.
    pub fn current() -> &'static Self {
        static FIRST: OnceLock<Box<Network>> = OnceLock::new();
        let mut network = FIRST.get_or_init(Self::start);
        while network.after_fork.get().is_some() || network.process_id != process::id() {
            network = network.after_fork.get_or_init(Self::start);
        }
        network
    }

    fn start() -> Box<Self> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("orcsieve-network")
            .enable_all()
            .build();
        let requests = Semaphore::new(MAX_REQUESTS);
        Box::new(Self { process_id: process::id(), runtime, requests, after_fork: OnceLock::new() })
    }
}

/// Runs `future` on the calling thread while the runtime's threads drive the connections. Unlike
/// `Runtime::block_on`, it also works on a thread that belongs to the caller's own runtime.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let runtime = Network::current().runtime.as_ref();
    let runtime = runtime.map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
    let _entered = runtime.enter();
    Ok(futures::executor::block_on(tokio::task::unconstrained(future)))
}

/// Inside [`block_on`], runs `future` on the runtime's threads. Dropping the result ends it, and a panic
/// goes on in the caller.
pub(crate) async fn on_network_thread<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> T {
    let (task, result) = future.remote_handle();
    tokio::spawn(task);
    result.await
}

/// The client's error on one line, with its root cause, which its own text often leaves out.
pub(crate) fn io_error(error: object_store::Error) -> io::Error {
    const NOT_FOUND: (io::ErrorKind, &str) = (io::ErrorKind::NotFound, "not found: ");
    const DENIED: (io::ErrorKind, &str) = (io::ErrorKind::PermissionDenied, "access denied: ");
    // For a listing, the client gives the status only as text.
    let has_status = |status: u16| error.to_string().contains(&format!("status code: {status} "));
    let (kind, cause) = match error {
        object_store::Error::NotFound { .. } => NOT_FOUND,
        object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. } => DENIED,
        _ if has_status(404) => NOT_FOUND,
        _ if has_status(401) || has_status(403) => DENIED,
        _ => (io::ErrorKind::Other, ""),
    };
    let mut text = format!("{cause}{}", error.source().unwrap_or(&error));
    let root = iter::successors(error.source(), |&error| error.source()).last().map(ToString::to_string);
    if let Some(root) = root.filter(|root| !text.contains(root)) {
        text = format!("{text}: {root}");
    }
    io::Error::new(kind, without_echoed_request(&text).split_whitespace().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocking_inside_another_runtime_finishes() {
        let yielding = async {
            for _ in 0..1000 {
                tokio::task::consume_budget().await;
            }
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            7
        };
        let outer = Builder::new_current_thread().build().unwrap();
        assert_eq!(outer.block_on(async { block_on(yielding) }).unwrap(), 7);
    }
}
