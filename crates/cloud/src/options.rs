//! Settings that a caller gives in place of environment variables.

use std::{env, str::FromStr};

use object_store::{
    aws::{AmazonS3Builder, AmazonS3ConfigKey as S3},
    azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder},
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Google},
};
use orcsieve::{Error, Result};

use crate::credentials::is_on;

/// The one option that the store's client does not know.
const AWS_PROFILE: [&str; 2] = ["aws_profile", "profile"];

/// One cloud's settings, as the store's client names them.
trait Key: FromStr + PartialEq + 'static {
    /// How the names of its variables start.
    const PREFIX: &str;
    /// The settings that say whose requests these are.
    const CREDENTIALS: &[Self];
    /// The switches that do so when they are on.
    const SWITCHES: &[Self];
    /// Options that are read here, and not by the client.
    const OURS: &[&str] = &[];
}

impl Key for S3 {
    const PREFIX: &str = "AWS_";
    const CREDENTIALS: &[Self] =
        &[Self::AccessKeyId, Self::SecretAccessKey, Self::Token, Self::RoleArn, Self::WebIdentityTokenFile];
    const SWITCHES: &[Self] = &[Self::SkipSignature];
    const OURS: &[&str] = &AWS_PROFILE;
}

impl Key for Google {
    const PREFIX: &str = "GOOGLE_";
    const CREDENTIALS: &[Self] =
        &[Self::ServiceAccount, Self::ServiceAccountKey, Self::ApplicationCredentials];
    const SWITCHES: &[Self] = &[Self::SkipSignature];
}

impl Key for Azure {
    const PREFIX: &str = "AZURE_";
    const CREDENTIALS: &[Self] = &[
        Self::AccessKey,
        Self::Token,
        Self::SasKey,
        Self::ClientId,
        Self::ClientSecret,
        Self::FederatedTokenFile,
    ];
    const SWITCHES: &[Self] = &[Self::SkipSignature, Self::UseEmulator, Self::UseAzureCli];
}

/// Where a cloud's credentials come from. They are never mixed: one key's secret and another's session token
/// would sign as nobody, and a variable that outranks an option would sign as somebody else.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Identity<'a> {
    OfEnvironment,
    /// `profile` is the AWS profile that the options name.
    Given {
        profile: Option<&'a str>,
    },
}

/// Names in lower case, and values that may be secret.
#[derive(Default)]
pub(crate) struct Options(Vec<(String, String)>);

impl Options {
    pub fn new(options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        Self(
            options
                .into_iter()
                .map(|(name, value)| (name.into().to_ascii_lowercase(), value.into()))
                .collect(),
        )
    }

    pub fn s3(&self) -> Result<AmazonS3Builder> {
        let mut builder = self.builder(AmazonS3Builder::from_env, AmazonS3Builder::with_config)?;
        let given = self.given::<S3>()?;
        // A variable of the more particular name would outrank an option.
        for (general, particular) in [(S3::Endpoint, S3::S3Endpoint), (S3::DefaultRegion, S3::Region)] {
            let value = |wanted| given.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value);
            if let (Some(value), None) = (value(general), value(particular)) {
                builder = builder.with_config(particular, value);
            }
        }
        Ok(builder)
    }

    pub fn google(&self) -> Result<GoogleCloudStorageBuilder> {
        self.builder(GoogleCloudStorageBuilder::from_env, GoogleCloudStorageBuilder::with_config)
    }

    pub fn azure(&self) -> Result<MicrosoftAzureBuilder> {
        self.builder(MicrosoftAzureBuilder::from_env, MicrosoftAzureBuilder::with_config)
    }

    pub fn aws_identity(&self) -> Result<Identity<'_>> {
        self.identity::<S3>()
    }

    pub fn azure_identity(&self) -> Result<Identity<'_>> {
        self.identity::<Azure>()
    }

    /// Whether they say if plain HTTP is allowed.
    pub fn decide_on_http(&self) -> bool {
        self.0.iter().any(|(name, _)| name.ends_with("allow_http"))
    }

    fn builder<K: Key, B: Default>(&self, from_env: fn() -> B, set: fn(B, K, String) -> B) -> Result<B> {
        let mut builder = match self.identity::<K>()? {
            Identity::OfEnvironment => from_env(),
            Identity::Given { .. } => variables_but_credentials()
                .fold(B::default(), |builder, (key, value)| set(builder, key, value)),
        };
        for (key, value) in self.given()? {
            builder = set(builder, key, value.to_owned());
        }
        Ok(builder)
    }

    fn identity<K: Key>(&self) -> Result<Identity<'_>> {
        let profile = self.0.iter().find(|(name, _)| K::OURS.contains(&name.as_str()));
        let is_credential = |(key, value): &(K, &str)| {
            K::CREDENTIALS.contains(key) || (K::SWITCHES.contains(key) && is_on(Some((*value).to_owned())))
        };
        Ok(match self.given()?.iter().any(is_credential) || profile.is_some() {
            true => Identity::Given { profile: profile.map(|(_, value)| value.as_str()) },
            false => Identity::OfEnvironment,
        })
    }

    fn given<K: Key>(&self) -> Result<Vec<(K, &str)>> {
        let mut given = Vec::new();
        for (name, value) in &self.0 {
            let refusal =
                |fault| Error::invalid(format!("the storage option `{}` {fault}", name.escape_debug()));
            if value.is_empty() {
                return Err(refusal("is empty".to_owned()));
            }
            if !K::OURS.contains(&name.as_str()) {
                let unknown = format!("is unknown; options are named as the {}* variables are", K::PREFIX);
                given.push((name.parse().map_err(|_| refusal(unknown))?, value.as_str()));
            }
        }
        Ok(given)
    }
}

fn variables_but_credentials<K: Key>() -> impl Iterator<Item = (K, String)> {
    env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| name.starts_with(K::PREFIX))?;
        let key: K = name.to_ascii_lowercase().parse().ok()?;
        let is_credential = K::CREDENTIALS.contains(&key) || K::SWITCHES.contains(&key);
        (!is_credential).then_some((key, value.into_string().ok()?))
    })
}
