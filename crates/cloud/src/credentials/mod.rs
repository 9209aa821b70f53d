//! Whose requests these are: the identity that the environment names, for each cloud.
//!
//! One source is chosen by what is set, before any is asked, and its failure is the caller's error.
//! The client libraries' own chains are not used: they pass over a source that fails, and end at the
//! machine's role, which is somebody else.

mod aws;
mod aws_process;
mod aws_profiles;
mod aws_source;
mod azure;
mod cache;
mod google;
mod host;
mod secrets;

use std::{env, fs};

use object_store::{
    aws::AmazonS3Builder,
    azure::MicrosoftAzureBuilder,
    gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder},
};
use url::Url;

pub(crate) use self::secrets::without_echoed_request;
use crate::options::Identity;

/// The error is a cause that is fit to print: it holds no secret.
type Result<T> = std::result::Result<T, String>;

/// The identities found so far. All of a cloud's buckets share one, and so one refresh.
#[derive(Default)]
pub(crate) struct Credentials {
    aws: Option<aws::Settings>,
    google: Option<GcpCredentialProvider>,
}

impl Credentials {
    pub fn for_s3(&mut self, builder: AmazonS3Builder, identity: Identity) -> Result<AmazonS3Builder> {
        let settings = match &mut self.aws {
            Some(settings) => settings,
            unknown => unknown.insert(aws::Settings::find(&builder, identity)?),
        };
        Ok(settings.apply(builder))
    }

    pub fn for_google(&mut self, builder: GoogleCloudStorageBuilder) -> Result<GoogleCloudStorageBuilder> {
        let provider = match &mut self.google {
            Some(provider) => provider,
            unknown => unknown.insert(google::find(&builder)?),
        };
        Ok(builder.with_credentials(provider.clone()))
    }

    /// `bucket` is the URL's `container` or `container@account.dfs.core.windows.net`.
    pub fn for_azure(
        builder: MicrosoftAzureBuilder,
        bucket: &str,
        identity: Identity,
    ) -> Result<MicrosoftAzureBuilder> {
        azure::configure(builder, bucket, identity)
    }
}

/// An empty variable counts as unset. One that is not UTF-8 counts as set, and fails where it is used.
fn variable(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// The spellings that the store's client takes for true.
pub(crate) fn is_on(switch: Option<String>) -> bool {
    switch.is_some_and(|text| ["1", "true", "on", "yes", "y"].contains(&text.to_ascii_lowercase().as_str()))
}

fn read_file(path: &str) -> Result<Vec<u8>> {
    // Longer than paths are, and shorter than a key file or a web identity token is.
    const MAX_PATH_BYTES: usize = 512;
    fs::read(path).map_err(|error| {
        if path.len() > MAX_PATH_BYTES || path.contains(['{', '\n']) {
            "a file's content is given where its path is needed".to_owned()
        } else {
            format!("cannot read {path}: {error}")
        }
    })
}

/// The HTTP client panics on what is no URL. `what` names it, since a URL may hold a secret.
fn http_url(text: &str, what: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.filter(|_| text.parse::<http::Uri>().is_ok())
        .ok_or_else(|| format!("{what} is not an http:// or https:// URL"))
}

/// The store's client panics on a value that it cannot put in a header.
fn check_header_text(text: &str, what: &str) -> Result<()> {
    if text.is_empty() || !text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
        return Err(format!("{what} is empty, or has a line break or another stray character"));
    }
    Ok(())
}
