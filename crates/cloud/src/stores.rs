//! From a URL to its bucket's client and its key.

use std::{
    collections::HashMap,
    env,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use object_store::{
    BackoffConfig, ObjectStore, RetryConfig,
    aws::AmazonS3ConfigKey,
    azure::{AzureConfigKey, MicrosoftAzureBuilder},
    path::Path,
};
use orcsieve::{Error, Result};

use crate::{connections::Connector, credentials::Credentials, options::Options};

/// One client for each bucket, so that its connections and credentials are shared.
#[derive(Default)]
pub(crate) struct Stores(Mutex<Connected>);

#[derive(Default)]
struct Connected {
    by_url: HashMap<String, Arc<dyn ObjectStore>>,
    credentials: Credentials,
    options: Options,
}

/// The clients hold credentials.
impl std::fmt::Debug for Stores {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stores").finish_non_exhaustive()
    }
}

impl Stores {
    pub fn new(options: Options) -> Self {
        Self(Mutex::new(Connected { options, ..Connected::default() }))
    }

    /// `None` if `path` is no URL.
    pub fn locate(&self, path: &str) -> Result<Option<(Arc<dyn ObjectStore>, Path)>> {
        let Some((scheme, bucket, key)) = split_url(path) else { return Ok(None) };
        let key = Path::parse(key).map_err(|error| Error::invalid(error).at(path))?;
        let url = format!("{scheme}://{bucket}");
        let mut connected = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(store) = connected.by_url.get(&url) {
            return Ok(Some((store.clone(), key)));
        }
        let connector = Connector::after(connected.by_url.len());
        let store = connect(scheme, bucket, connector, &mut connected).map_err(|error| error.at(path))?;
        connected.by_url.insert(url, store.clone());
        Ok(Some((store, key)))
    }
}

/// The scheme, the bucket and the key. The key is taken as typed, as the stores' own tools take
/// it: `%`, `?` and `#` have no meaning.
pub(crate) fn split_url(path: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = path.split_once("://")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    (!scheme.is_empty() && scheme.bytes().all(|c| c.is_ascii_alphanumeric())).then_some((scheme, bucket, key))
}

/// The one spelling of a URL: a store has several schemes, and a folder may end in `/`.
pub(crate) fn real_url(path: &str) -> Option<String> {
    let (scheme, bucket, key) = split_url(path)?;
    let scheme = scheme.to_ascii_lowercase();
    let scheme = match scheme.as_str() {
        "s3a" => "s3",
        "abfs" | "abfss" => "az",
        other => other,
    };
    Some(match key.trim_matches('/') {
        "" => format!("{scheme}://{bucket}"),
        key => format!("{scheme}://{bucket}/{key}"),
    })
}

fn connect(
    scheme: &str,
    bucket: &str,
    connector: Connector,
    Connected { credentials, options, .. }: &mut Connected,
) -> Result<Arc<dyn ObjectStore>> {
    let url = format!("{scheme}://{bucket}");
    // Long enough to outlast throttling, short enough that a wrong endpoint is reported in seconds.
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(3), ..Default::default() };
    let retry = RetryConfig { backoff, max_retries: 8, ..Default::default() };
    let store: object_store::Result<Arc<dyn ObjectStore>> = match scheme.to_ascii_lowercase().as_str() {
        "s3" | "s3a" => {
            let builder = options.s3()?.with_url(url).with_retry(retry);
            let mut builder = credentials.for_s3(builder, options.aws_identity()?).map_err(Error::invalid)?;
            let endpoint = builder.get_config_value(&AmazonS3ConfigKey::S3Endpoint);
            if asks_for_http(endpoint, "AWS_ALLOW_HTTP", options) {
                builder = builder.with_allow_http(true);
            }
            builder.with_http_connector(connector).build().map(|store| Arc::new(store) as _)
        }
        "gs" => {
            let builder = options.google()?.with_url(url).with_retry(retry);
            let builder = credentials.for_google(builder).map_err(Error::invalid)?;
            builder.with_http_connector(connector).build().map(|store| Arc::new(store) as _)
        }
        "az" | "abfs" | "abfss" => {
            let mut builder = options.azure()?.with_url(url).with_retry(retry);
            // Before the credentials, whose token server may be as plain as the store, and after them,
            // since a connection string names an endpoint.
            builder = allowing_http(builder, options);
            let signing = Credentials::for_azure(builder, bucket, options.azure_identity()?);
            builder = allowing_http(signing.map_err(Error::invalid)?, options);
            builder.with_http_connector(connector).build().map(|store| Arc::new(store) as _)
        }
        _ => {
            return Err(Error::invalid(format!(
                "`{scheme}://` is not supported; use a plain path, s3://, gs:// or az://"
            )));
        }
    };
    store.map_err(Error::invalid)
}

fn allowing_http(builder: MicrosoftAzureBuilder, options: &Options) -> MicrosoftAzureBuilder {
    let asks =
        asks_for_http(builder.get_config_value(&AzureConfigKey::Endpoint), "AZURE_ALLOW_HTTP", options);
    if asks { builder.with_allow_http(true) } else { builder }
}

/// An `http://` endpoint is consent enough, unless the variable `switch` or its option has its own say.
fn asks_for_http(endpoint: Option<String>, switch: &str, options: &Options) -> bool {
    let is_decided = env::var_os(switch).is_some() || options.decide_on_http();
    endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) && !is_decided
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_split_without_decoding() {
        assert_eq!(split_url("s3://b/k=a%2Fb/p?#.orc"), Some(("s3", "b", "k=a%2Fb/p?#.orc")));
        assert_eq!(split_url("gs://b"), Some(("gs", "b", "")));
        assert_eq!(split_url("data/url=http://x/p.orc"), None);
        assert_eq!(split_url("flows.orc"), None);
    }
}
