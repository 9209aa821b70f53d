//! The places that AWS credentials come from, and how each is asked.

use std::sync::Arc;

use object_store::aws::AwsCredential;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, IMDSv2CredentialProvider, RequestSigner, SSOCredentialProvider,
    StaticCredentialProvider,
};
use reqsign_core::Signer;

use super::{Result, aws_process, cache::Lease, check_header_text, host::Host};

pub(super) enum Source {
    Keys(Credential),
    Process(String),
    Sso(SSOCredentialProvider, Arc<Host>),
    /// A role that is assumed with the token in a file.
    WebIdentity(Role, String),
    /// A role that is assumed with the credentials of another source.
    Role(Role, Box<Source>),
    Container(ECSCredentialProvider, Arc<Host>),
    Instance(IMDSv2CredentialProvider, Arc<Host>),
}

/// What STS is asked for, and where.
pub(super) struct Role {
    pub arn: String,
    pub session_name: String,
    pub external_id: Option<String>,
    pub duration_seconds: u32,
    pub region: String,
    pub endpoint: Option<String>,
    pub host: Arc<Host>,
}

impl Source {
    pub async fn lease(&self) -> Result<Lease<AwsCredential>> {
        let Credential { access_key_id, secret_access_key, session_token, expires_in } = self.fetch().await?;
        check_header_text(&access_key_id, "the access key id")?;
        if let Some(token) = &session_token {
            check_header_text(token, "the session token")?;
        }
        let credential =
            AwsCredential { key_id: access_key_id, secret_key: secret_access_key, token: session_token };
        Ok(Lease { credential: Arc::new(credential), expires: expires_in.map(|time| time.as_system_time()) })
    }

    async fn fetch(&self) -> Result<Credential> {
        match self {
            Self::Keys(keys) => Ok(keys.clone()),
            Self::Process(command) => aws_process::fetch(command).await,
            Self::Sso(provider, host) => host.ask(provider).await,
            Self::WebIdentity(role, token_file) => role.assume_with_token(token_file).await,
            Self::Role(role, source) => role.assume_as(Box::pin(source.fetch()).await?).await,
            Self::Container(provider, host) => host.ask(provider).await,
            Self::Instance(provider, host) => host.ask(provider).await,
        }
    }
}

impl Role {
    async fn assume_as(&self, caller: Credential) -> Result<Credential> {
        let mut keys = StaticCredentialProvider::new(&caller.access_key_id, &caller.secret_access_key);
        if let Some(token) = &caller.session_token {
            keys = keys.with_session_token(token);
        }
        let signer = Signer::new(self.host.context(), keys, RequestSigner::new("sts", &self.region));
        let mut provider = AssumeRoleCredentialProvider::new(self.arn.clone(), signer)
            .with_role_session_name(self.session_name.clone())
            .with_duration_seconds(self.duration_seconds)
            .with_region(self.region.clone())
            .with_regional_sts_endpoint();
        if let Some(id) = &self.external_id {
            provider = provider.with_external_id(id.clone());
        }
        if let Some(endpoint) = &self.endpoint {
            provider = provider.with_sts_endpoint(endpoint);
        }
        self.host.ask(&provider).await.map_err(|cause| self.refusal(&cause))
    }

    async fn assume_with_token(&self, token_file: &str) -> Result<Credential> {
        let mut provider = AssumeRoleWithWebIdentityCredentialProvider::new()
            .with_role_arn(&self.arn)
            .with_web_identity_token_file(token_file)
            .with_role_session_name(self.session_name.clone())
            .with_duration_seconds(self.duration_seconds)
            .with_region(self.region.clone())
            .with_regional_sts_endpoint();
        if let Some(endpoint) = &self.endpoint {
            provider = provider.with_sts_endpoint(endpoint);
        }
        self.host.ask(&provider).await.map_err(|cause| self.refusal(&cause))
    }

    fn refusal(&self, cause: &str) -> String {
        format!("cannot assume {}: {cause}", self.arn)
    }
}
