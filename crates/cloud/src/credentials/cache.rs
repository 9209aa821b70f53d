//! Keeps a temporary credential, and fetches the next one once however many requests wait for it.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use object_store::CredentialProvider;

use super::Result;
use crate::runtime::io_error;

/// A request is signed once and then retried for up to three minutes, so its credential must outlast that.
const REFRESH_MARGIN: Duration = Duration::from_secs(300);
/// How long a failure stands, so that the requests that waited for it do not each try again.
const FAILURE_PAUSE: Duration = Duration::from_secs(5);

/// A credential, and when it ends. The wall clock counts, since it goes on while a laptop sleeps.
pub(super) struct Lease<T> {
    pub credential: Arc<T>,
    pub expires: Option<SystemTime>,
}

/// What the last fetch left.
struct Held<T> {
    lease: Result<Lease<T>>,
    refresh_at: Option<SystemTime>,
}

pub(super) struct Cache<T> {
    /// Where the credential comes from, for errors.
    origin: String,
    fetch: Box<dyn Fn() -> BoxFuture<'static, Result<Lease<T>>> + Send + Sync>,
    clock: Box<dyn Fn() -> SystemTime + Send + Sync>,
    held: Mutex<Option<Held<T>>>,
    fetching: tokio::sync::Mutex<()>,
}

impl<T: Send + Sync + 'static> Cache<T> {
    pub fn new<F>(origin: impl Into<String>, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Lease<T>>> + Send + 'static,
    {
        Self {
            origin: origin.into(),
            fetch: Box::new(move || fetch().boxed()),
            clock: Box::new(SystemTime::now),
            held: Mutex::default(),
            fetching: tokio::sync::Mutex::default(),
        }
    }

    /// A provider of the store's client refreshes its own token, but fails anew for each request.
    pub fn around(origin: &str, provider: Arc<dyn CredentialProvider<Credential = T>>) -> Self {
        const ASK_AGAIN_WITHIN: Duration = Duration::from_secs(20);
        Self::new(origin, move || {
            let provider = provider.clone();
            async move {
                // In the client's words, a token server's 404 would be taken for a missing object.
                let cause = |error| io_error(error).to_string().replace("status code: ", "status ");
                let credential = provider.get_credential().await.map_err(cause)?;
                Ok(Lease { credential, expires: Some(SystemTime::now() + ASK_AGAIN_WITHIN) })
            }
        })
    }

    async fn get(&self) -> Result<Arc<T>> {
        if let Some(outcome) = self.fresh() {
            return outcome;
        }
        let _turn = self.fetching.lock().await;
        if let Some(outcome) = self.fresh() {
            return outcome;
        }
        let fetched = (self.fetch)().await;
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let previous = held.take().and_then(|held| held.lease.ok());
        held.insert(Held::after(fetched, previous, (self.clock)())).outcome()
    }

    /// `None` if it is time to fetch.
    fn fresh(&self) -> Option<Result<Arc<T>>> {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.as_ref().filter(|held| held.refresh_at.is_none_or(|at| (self.clock)() < at)).map(Held::outcome)
    }
}

impl<T> Held<T> {
    fn after(fetched: Result<Lease<T>>, previous: Option<Lease<T>>, now: SystemTime) -> Self {
        let cause = match fetched {
            Ok(lease) => match lease.expires.map(|expires| expires.duration_since(now)) {
                None => return Self { lease: Ok(lease), refresh_at: None },
                Some(Ok(life)) => {
                    let refresh_at = now + (life - REFRESH_MARGIN.min(life / 2));
                    return Self { lease: Ok(lease), refresh_at: Some(refresh_at) };
                }
                Some(Err(late)) => format!("they expired {} s ago", late.duration().as_secs()),
            },
            Err(cause) => cause,
        };
        // A refresh that fails early need not end a scan: the same identity's last credential still works.
        let retry_at = now + FAILURE_PAUSE;
        let usable = previous.filter(|lease| lease.expires.is_some_and(|expires| expires > retry_at));
        Self { lease: usable.ok_or(cause), refresh_at: Some(retry_at) }
    }

    fn outcome(&self) -> Result<Arc<T>> {
        self.lease.as_ref().map(|lease| lease.credential.clone()).map_err(String::clone)
    }
}

#[async_trait]
impl<T: Send + Sync + 'static> CredentialProvider for Cache<T> {
    type Credential = T;

    async fn get_credential(&self) -> object_store::Result<Arc<T>> {
        // Not `PermissionDenied`, which a listing takes as a folder that it need not look into.
        self.get().await.map_err(|cause| object_store::Error::Generic {
            store: "credentials",
            source: format!("no credentials from {}: {cause}", self.origin).into(),
        })
    }
}

impl<T> fmt::Debug for Cache<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("origin", &self.origin).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

    use futures::{executor::block_on, future::join_all};

    use super::*;

    /// Its credential is the count of its fetches.
    #[derive(Default)]
    struct Issuer {
        seconds: AtomicU64,
        fetches: AtomicU64,
        down: AtomicBool,
    }

    impl Issuer {
        fn now(&self) -> SystemTime {
            SystemTime::UNIX_EPOCH + Duration::from_secs(self.seconds.load(SeqCst))
        }

        async fn issue(self: Arc<Self>, life_seconds: Option<u64>) -> Result<Lease<u64>> {
            let count = self.fetches.fetch_add(1, SeqCst) + 1;
            // Lets every other request arrive meanwhile.
            tokio::task::yield_now().await;
            let expires = life_seconds.map(|life| self.now() + Duration::from_secs(life));
            let lease = Lease { credential: Arc::new(count), expires };
            if self.down.load(SeqCst) { Err("down".to_owned()) } else { Ok(lease) }
        }
    }

    /// The function gives the one outcome of 128 requests that come together at a time.
    fn cached(life_seconds: Option<u64>) -> (Arc<Issuer>, impl Fn(u64) -> Result<u64>) {
        let issuer = Arc::new(Issuer::default());
        let (for_fetch, for_clock, for_requests) = (issuer.clone(), issuer.clone(), issuer.clone());
        let mut cache = Cache::new("a test", move || for_fetch.clone().issue(life_seconds));
        cache.clock = Box::new(move || for_clock.now());
        let requests_at = move |seconds| {
            for_requests.seconds.store(seconds, SeqCst);
            let outcomes = block_on(join_all((0..128).map(|_| cache.get())));
            assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
            outcomes[0].clone().map(|credential| *credential)
        };
        (issuer, requests_at)
    }

    #[test]
    fn many_requests_share_one_fetch_and_one_early_refresh() {
        let (_, requests_at) = cached(Some(3600));
        assert_eq!([0, 3299, 3300, 3301].map(requests_at), [Ok(1), Ok(1), Ok(2), Ok(2)]);
    }

    #[test]
    fn a_short_life_is_used_for_its_first_half() {
        let (_, requests_at) = cached(Some(60));
        assert_eq!([0, 29, 30].map(requests_at), [Ok(1), Ok(1), Ok(2)]);
    }

    #[test]
    fn a_credential_without_an_end_is_fetched_once() {
        let (_, requests_at) = cached(None);
        assert_eq!([0, 1_000_000].map(requests_at), [Ok(1), Ok(1)]);
    }

    #[test]
    fn a_failure_is_shared_and_counts_only_when_the_old_credential_ends() {
        let (issuer, requests_at) = cached(Some(3600));
        assert_eq!(requests_at(0), Ok(1));
        issuer.down.store(true, SeqCst);
        assert_eq!([3300, 3304, 3596].map(&requests_at), [Ok(1), Ok(1), Err("down".to_owned())]);
        assert_eq!(issuer.fetches.load(SeqCst), 3);
        issuer.down.store(false, SeqCst);
        assert_eq!(requests_at(3601), Ok(4));
    }
}
