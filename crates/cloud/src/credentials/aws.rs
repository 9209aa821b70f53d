//! Chooses the AWS identity, region and endpoint from the variables and the profile.

use std::{env, iter, sync::Arc};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredentialProvider};
use reqsign_aws_v4::{Credential, ECSCredentialProvider, IMDSv2CredentialProvider, SSOCredentialProvider};

use super::{
    Result,
    aws_profiles::{Profile, Profiles},
    aws_source::{Role, Source},
    cache::Cache,
    check_header_text,
    host::Host,
    http_url, is_on, variable,
};
use crate::options::Identity;

const KEY_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const KEY_SETTINGS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
const MAX_CHAINED_PROFILES: usize = 16;
const EXPORT_ADVICE: &str = "`aws configure export-credentials --format env` gives variables that work";

/// What all S3 buckets have in common.
pub(super) struct Settings {
    region: String,
    endpoint: Option<String>,
    /// `None` if requests go unsigned.
    provider: Option<AwsCredentialProvider>,
}

impl Settings {
    /// `variables` holds what the store's client has read from the environment and the options.
    pub fn find(variables: &AmazonS3Builder, identity: Identity) -> Result<Self> {
        let profiles = Profiles::read()?;
        let name = match identity {
            Identity::OfEnvironment => variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE")),
            Identity::Given { profile } => profile.map(String::from),
        };
        let profile = match &name {
            Some(name) => Some(profiles.profile(name)?),
            None => profiles.profile("default").ok(),
        };
        let setup = Setup { variables, profiles: &profiles, profile, profile_is_named: name.is_some() };
        let region = setup.region();
        check_header_text(&region, "the AWS region")?;
        let endpoint =
            match variables.get_config_value(&Key::S3Endpoint).or(variables.get_config_value(&Key::Endpoint))
            {
                Some(endpoint) => Some(endpoint),
                None => setup.endpoint("s3")?,
            };
        if let Some(endpoint) = &endpoint {
            http_url(endpoint, "the S3 endpoint")?;
        }
        if is_on(setup.value(Key::SkipSignature)) {
            return Ok(Self { region, endpoint, provider: None });
        }
        let (origin, source) = setup.choose()?;
        let source = Arc::new(source);
        let cache = Cache::new(origin, move || {
            let source = source.clone();
            async move { source.lease().await }
        });
        Ok(Self { region, endpoint, provider: Some(Arc::new(cache)) })
    }

    pub fn apply(&self, mut builder: AmazonS3Builder) -> AmazonS3Builder {
        if let Some(endpoint) = &self.endpoint {
            builder = builder.with_config(Key::S3Endpoint, endpoint);
        }
        if let Some(provider) = &self.provider {
            builder = builder.with_credentials(provider.clone());
        }
        builder.with_region(&self.region)
    }
}

/// Everything that the user has set.
struct Setup<'a> {
    variables: &'a AmazonS3Builder,
    profiles: &'a Profiles,
    /// The one that is named, or else `default`.
    profile: Option<Profile<'a>>,
    profile_is_named: bool,
}

impl Setup<'_> {
    /// The first source that is set, and its name.
    fn choose(&self) -> Result<(String, Source)> {
        let named = self.profile.filter(|_| self.profile_is_named);
        if let Some(keys) = self.keys_in_variables()?
            && !self.builds_on_variables(named)
        {
            return Ok(("the AWS_* variables".to_owned(), keys));
        }
        if let Some(chosen) = self.choose_profile(named)? {
            return Ok(chosen);
        }
        if let Some(role) = self.web_identity_in_variables()? {
            return Ok(("AWS_WEB_IDENTITY_TOKEN_FILE".to_owned(), role));
        }
        if let Some(chosen) = self.choose_profile(self.profile)? {
            return Ok(chosen);
        }
        // What remains is the machine's own role, which is not for one who meant to be somebody else.
        if let Some(missing) = &self.profiles.missing_file {
            return Err(missing.clone());
        }
        if let Some(Profile { name, .. }) = named {
            return Err(format!("the AWS profile `{name}` has no credentials"));
        }
        if let Some(name) = KEY_VARIABLES[..2].iter().find(|name| env::var_os(name).is_some()) {
            return Err(format!("{name} is set, but empty"));
        }
        match container() {
            Some(container) => Ok(("the container's role".to_owned(), container)),
            None => Ok(("the EC2 instance's role (no others are set)".to_owned(), self.instance()?)),
        }
    }

    /// Whether the keys in the variables are there for `profile` to assume its role with.
    fn builds_on_variables(&self, profile: Option<Profile<'_>>) -> bool {
        let chain =
            iter::successors(profile, |profile| self.profiles.profile(profile.get("source_profile")?).ok());
        let mut kinds =
            chain.take(MAX_CHAINED_PROFILES + 1).filter_map(|profile| profile.get("credential_source"));
        kinds.any(|kind| kind.eq_ignore_ascii_case("environment"))
    }

    fn choose_profile(&self, profile: Option<Profile<'_>>) -> Result<Option<(String, Source)>> {
        let Some(profile) = profile else { return Ok(None) };
        let origin = format!("the AWS profile `{}`", profile.name);
        let source = self.source_of(profile, 0).map_err(|cause| format!("{origin}: {cause}"))?;
        Ok(source.map(|source| (origin, source)))
    }

    fn keys_in_variables(&self) -> Result<Option<Source>> {
        keys([Key::AccessKeyId, Key::SecretAccessKey, Key::Token].map(|key| self.value(key)), KEY_VARIABLES)
    }

    fn web_identity_in_variables(&self) -> Result<Option<Source>> {
        match (self.value(Key::RoleArn), self.value(Key::WebIdentityTokenFile)) {
            (None, None) => Ok(None),
            (Some(arn), Some(file)) => {
                Ok(Some(Source::WebIdentity(self.role(arn, self.value(Key::RoleSessionName))?, file)))
            }
            (Some(_), None) => Err("AWS_ROLE_ARN is set without AWS_WEB_IDENTITY_TOKEN_FILE".to_owned()),
            (None, Some(_)) => Err("AWS_WEB_IDENTITY_TOKEN_FILE is set without AWS_ROLE_ARN".to_owned()),
        }
    }

    /// `None` if the profile says nothing of credentials. `depth` counts the profiles that led to it.
    fn source_of(&self, profile: Profile<'_>, depth: usize) -> Result<Option<Source>> {
        let own_keys = || keys(KEY_SETTINGS.map(|key| profile.get(key).map(String::from)), KEY_SETTINGS);
        // As in AWS's tools, a source profile's keys end the chain. So a profile can be its own source.
        if depth > 0
            && let Some(keys) = own_keys()?
        {
            return Ok(Some(keys));
        }
        if let Some(arn) = profile.get("role_arn") {
            return self.role_of(profile, arn, depth).map(Some);
        }
        if profile.get("sso_account_id").or(profile.get("sso_role_name")).is_some() {
            return self.sso(profile).map(Some);
        }
        if let Some(keys) = own_keys()? {
            return Ok(Some(keys));
        }
        if let Some(command) = profile.get("credential_process") {
            return Ok(Some(Source::Process(command.to_owned())));
        }
        if let Some(kind) = profile.get("credential_source") {
            return self.named_source(kind).map(Some);
        }
        refuse_fragments(profile).map(|()| None)
    }

    fn role_of(&self, profile: Profile<'_>, arn: &str, depth: usize) -> Result<Source> {
        if profile.get("mfa_serial").is_some() {
            return Err(format!("mfa_serial is not supported; {EXPORT_ADVICE}"));
        }
        let mut role = self.role(arn.to_owned(), profile.get("role_session_name").map(String::from))?;
        role.external_id = profile.get("external_id").map(String::from);
        if let Some(seconds) = profile.get("duration_seconds") {
            role.duration_seconds = seconds.parse().map_err(|_| "duration_seconds is not a whole number")?;
        }
        let caller = match ["source_profile", "credential_source", "web_identity_token_file"]
            .map(|key| profile.get(key))
        {
            [Some(_), None, None] if depth >= MAX_CHAINED_PROFILES => {
                return Err(format!("source_profile goes in a circle, or through over {depth} profiles"));
            }
            [Some(name), None, None] => self
                .source_of(self.profiles.profile(name)?, depth + 1)?
                .ok_or_else(|| format!("its source_profile `{name}` has no credentials"))?,
            [None, Some(kind), None] => self.named_source(kind)?,
            [None, None, Some(file)] => return Ok(Source::WebIdentity(role, file.to_owned())),
            _ => {
                return Err(
                    "role_arn needs just one of source_profile, credential_source and web_identity_token_file".to_owned(),
                );
            }
        };
        Ok(Source::Role(role, Box::new(caller)))
    }

    fn role(&self, arn: String, session_name: Option<String>) -> Result<Role> {
        Ok(Role {
            arn,
            session_name: session_name.unwrap_or_else(|| "orcsieve".to_owned()),
            external_id: None,
            duration_seconds: 3600,
            region: self.region(),
            endpoint: self.endpoint("sts")?,
            host: Arc::new(Host::new("AWS_")),
        })
    }

    fn named_source(&self, kind: &str) -> Result<Source> {
        let source = match kind.to_ascii_lowercase().as_str() {
            "environment" => self.keys_in_variables()?,
            "ecscontainer" => container(),
            "ec2instancemetadata" => Some(self.instance()?),
            _ => {
                return Err(
                    "credential_source is not Environment, EcsContainer or Ec2InstanceMetadata".to_owned()
                );
            }
        };
        source.ok_or_else(|| format!("credential_source is {kind}, whose variables are not set"))
    }

    fn sso(&self, profile: Profile<'_>) -> Result<Source> {
        let mut provider = SSOCredentialProvider::new().with_profile(profile.name);
        if let Some(endpoint) = self.endpoint("sso")? {
            provider =
                provider.with_endpoint(format!("{}/federation/credentials", endpoint.trim_end_matches('/')));
        }
        let region = self.profiles.sso_region(profile).unwrap_or_default();
        let renewal =
            self.endpoint("sso_oidc")?.map(|endpoint| format!("{}/token", endpoint.trim_end_matches('/')));
        let host =
            Host::new("AWS_").with_redirect(format!("https://oidc.{region}.amazonaws.com/token"), renewal);
        Ok(Source::Sso(provider, Arc::new(host)))
    }

    fn instance(&self) -> Result<Source> {
        if is_on(variable("AWS_EC2_METADATA_DISABLED")) {
            return Err("no AWS credentials are set, and AWS_EC2_METADATA_DISABLED rules out the instance's"
                .to_owned());
        }
        let mut provider = IMDSv2CredentialProvider::new();
        let endpoint = (self.value(Key::MetadataEndpoint))
            .or_else(|| variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"))
            .or_else(|| self.setting("ec2_metadata_service_endpoint"));
        if let Some(endpoint) = endpoint {
            provider = provider.with_endpoint(endpoint.trim_end_matches('/'));
        }
        if is_on(self.value(Key::ImdsV1Fallback)) {
            provider = provider.with_imdsv1_fallback();
        }
        Ok(Source::Instance(provider, Arc::new(Host::new("AWS_").with_short_wait())))
    }

    fn region(&self) -> String {
        self.value(Key::Region).or_else(|| self.setting("region")).unwrap_or_else(|| "us-east-1".to_owned())
    }

    fn endpoint(&self, service: &str) -> Result<Option<String>> {
        let ignore = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
        if is_on(ignore.or_else(|| self.setting("ignore_configured_endpoint_urls"))) {
            return Ok(None);
        }
        let particular = variable(&format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase()));
        match (particular.or_else(|| variable("AWS_ENDPOINT_URL")), self.profile) {
            (None, Some(profile)) => self.profiles.endpoint(profile, service),
            (endpoint, _) => Ok(endpoint),
        }
    }

    fn value(&self, key: Key) -> Option<String> {
        self.variables.get_config_value(&key).filter(|value| !value.is_empty())
    }

    fn setting(&self, key: &str) -> Option<String> {
        self.profile?.get(key).map(String::from)
    }
}

/// The key id, the secret key and the session token, which are called `names`.
fn keys(
    values: [Option<String>; 3],
    [id_name, secret_name, token_name]: [&str; 3],
) -> Result<Option<Source>> {
    match values {
        [None, None, None] => Ok(None),
        [Some(access_key_id), Some(secret_access_key), session_token] => Ok(Some(Source::Keys(Credential {
            access_key_id,
            secret_access_key,
            session_token,
            expires_in: None,
        }))),
        [Some(_), None, _] => Err(format!("{id_name} is set without {secret_name}")),
        [None, Some(_), _] => Err(format!("{secret_name} is set without {id_name}")),
        [None, None, Some(_)] => Err(format!("{token_name} is set without {id_name}")),
    }
}

/// Fails if a profile that gives no credentials shows that it was meant to.
fn refuse_fragments(profile: Profile<'_>) -> Result<()> {
    const NEEDS: [(&str, &str); 8] = [
        ("source_profile", "role_arn"),
        ("web_identity_token_file", "role_arn"),
        ("sso_session", "sso_account_id and sso_role_name"),
        ("sso_start_url", "sso_account_id and sso_role_name"),
        ("aws_access_key_id", "a value"),
        ("aws_secret_access_key", "a value"),
        ("role_arn", "a value"),
        ("credential_process", "a value"),
    ];
    if profile.mentions("login_session") {
        return Err(format!("login_session is not supported; {EXPORT_ADVICE}"));
    }
    match NEEDS.iter().find(|(key, _)| profile.mentions(key)) {
        Some((key, needed)) => Err(format!("{key} is set without {needed}")),
        None => Ok(()),
    }
}

fn container() -> Option<Source> {
    let mut provider = match variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") {
        Some(path) => ECSCredentialProvider::new().with_relative_uri(path),
        None => ECSCredentialProvider::new().with_endpoint(variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")?),
    };
    if let Some(file) = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        provider = provider.with_auth_token_file(file);
    }
    Some(Source::Container(provider, Arc::new(Host::new("AWS_"))))
}
