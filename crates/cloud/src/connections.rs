//! How many idle connections a bucket's client keeps, and for how long. Each holds a file descriptor.

use std::time::Duration;

use object_store::{
    ClientConfigKey::{PoolIdleTimeout, PoolMaxIdlePerHost},
    ClientOptions, Result,
    client::{HttpClient, HttpConnector, ReqwestConnector},
};

use crate::object::MAX_REQUESTS;

/// Enough to carry a busy scan's connections from one request to the next.
const MIN_IDLE_CONNECTIONS: usize = 16;

const IDLE_TIME: Duration = Duration::from_secs(15);

#[derive(Debug)]
pub(crate) struct Connector {
    max_idle: usize,
}

impl Connector {
    /// All buckets share the requests in flight, so each further one keeps fewer connections.
    pub fn after(earlier_buckets: usize) -> Self {
        Self { max_idle: (MAX_REQUESTS / (earlier_buckets + 1)).max(MIN_IDLE_CONNECTIONS) }
    }

    /// What the user has set stays.
    fn bounded(&self, mut options: ClientOptions) -> ClientOptions {
        if options.get_config_value(&PoolMaxIdlePerHost).is_none() {
            options = options.with_pool_max_idle_per_host(self.max_idle);
        }
        if options.get_config_value(&PoolIdleTimeout).is_none() {
            options = options.with_pool_idle_timeout(IDLE_TIME);
        }
        options
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> Result<HttpClient> {
        ReqwestConnector::default().connect(&self.bounded(options.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_buckets_keep_fewer_connections_unless_the_user_says() {
        let kept = |earlier, options| {
            Connector::after(earlier).bounded(options).get_config_value(&PoolMaxIdlePerHost).unwrap()
        };
        assert_eq!([0, 1, 50].map(|earlier| kept(earlier, ClientOptions::new())), ["128", "64", "16"]);
        assert_eq!(kept(50, ClientOptions::new().with_pool_max_idle_per_host(500)), "500");
    }
}
