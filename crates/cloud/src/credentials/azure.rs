//! Chooses the Azure identity: a connection string, or else what the store's client finds.

use std::{collections::HashMap, sync::Arc};

use object_store::{
    StaticCredentialProvider,
    azure::{AzureAccessKey, AzureConfigKey as Key, AzureCredential, MicrosoftAzureBuilder},
};

use super::{Result, cache::Cache, check_header_text, http_url, is_on, variable};
use crate::options::Identity;

const CONNECTION_STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";

pub(super) fn configure(
    mut builder: MicrosoftAzureBuilder,
    bucket: &str,
    identity: Identity,
) -> Result<MicrosoftAzureBuilder> {
    let credential = |name| variable(name).filter(|_| identity == Identity::OfEnvironment);
    // The `az` command's names for these.
    for (value, key) in [
        (variable("AZURE_STORAGE_ACCOUNT"), Key::AccountName),
        (credential("AZURE_STORAGE_KEY"), Key::AccessKey),
    ] {
        if let (None, Some(value)) = (builder.get_config_value(&key), value) {
            builder = builder.with_config(key, value);
        }
    }
    if let Some(text) = credential(CONNECTION_STRING) {
        let account_in_url = bucket.split_once('@').and_then(|(_, host)| host.split('.').next());
        let account =
            account_in_url.map(String::from).or_else(|| builder.get_config_value(&Key::AccountName));
        let configured = ConnectionString::parse(&text).and_then(|string| string.apply(builder, account));
        return configured.map_err(|cause| format!("{CONNECTION_STRING}: {cause}"));
    }
    let value = |key| builder.get_config_value(&key);
    if let Some(token) = value(Key::Token) {
        check_header_text(&token, "AZURE_STORAGE_TOKEN")?;
    }
    let is_fixed =
        is_on(value(Key::SkipSignature)) || is_on(value(Key::UseEmulator)) || value(Key::AccessKey).is_some();
    if is_fixed {
        return Ok(builder);
    }
    if value(Key::Token).is_none() && value(Key::SasKey).is_none() {
        refuse_fragments(&builder)?;
    }
    let store = builder.clone().build().map_err(|error| error.to_string())?;
    Ok(builder.with_credentials(Arc::new(Cache::around("Azure", store.credentials().clone()))))
}

/// The client passes over a service principal that it cannot use, and takes the machine's identity.
fn refuse_fragments(builder: &MicrosoftAzureBuilder) -> Result<()> {
    let is_set = |key| builder.get_config_value(&key).is_some();
    let proofs =
        [("AZURE_CLIENT_SECRET", Key::ClientSecret), ("AZURE_FEDERATED_TOKEN_FILE", Key::FederatedTokenFile)];
    if let Some((proof, _)) = proofs.into_iter().find(|(_, key)| is_set(*key)) {
        let names = [("AZURE_CLIENT_ID", Key::ClientId), ("AZURE_TENANT_ID", Key::AuthorityId)];
        let missing = names.into_iter().find(|(_, key)| !is_set(*key));
        return missing.map_or(Ok(()), |(name, _)| Err(format!("{proof} is set without {name}")));
    }
    let unsupported = ["AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_PASSWORD"];
    match unsupported.into_iter().find(|name| variable(name).is_some()) {
        Some(name) if !is_on(builder.get_config_value(&Key::UseAzureCli)) => {
            Err(format!("{name} is not supported; run `az login`, and set AZURE_USE_AZURE_CLI=true"))
        }
        _ => Ok(()),
    }
}

/// The values of `Name=value;...`, by their names in lower case.
struct ConnectionString<'a>(HashMap<String, &'a str>);

impl<'a> ConnectionString<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut values = HashMap::new();
        for (number, part) in (1..).zip(text.split(';')).filter(|(_, part)| !part.trim().is_empty()) {
            // A stray quote would hide a name, such as that of the endpoint.
            let is_name = |name: &str| name.trim().bytes().all(|byte| byte.is_ascii_alphabetic());
            let pair = part.split_once('=').filter(|(name, _)| is_name(name));
            let (name, value) = pair.ok_or_else(|| format!("its part {number} is not `Name=value`"))?;
            values.insert(name.trim().to_ascii_lowercase(), value.trim());
        }
        Ok(Self(values))
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(&name.to_ascii_lowercase()).copied().filter(|value| !value.is_empty())
    }

    /// `wanted_account` is the one that the URL or another variable names.
    fn apply(
        &self,
        builder: MicrosoftAzureBuilder,
        wanted_account: Option<String>,
    ) -> Result<MicrosoftAzureBuilder> {
        let is_emulator = is_on(self.get("UseDevelopmentStorage").map(String::from));
        let account = if is_emulator { "devstoreaccount1".to_owned() } else { self.account()? };
        if let Some(wanted) = wanted_account.filter(|wanted| !wanted.eq_ignore_ascii_case(&account)) {
            return Err(format!("it is for the account `{account}`, not `{wanted}`"));
        }
        let builder = builder.with_account(&account).with_use_emulator(is_emulator);
        if is_emulator {
            return match self.get("DevelopmentStorageProxyUri") {
                Some(_) => {
                    Err("DevelopmentStorageProxyUri is not supported; set AZURITE_BLOB_STORAGE_URL"
                        .to_owned())
                }
                None => Ok(builder),
            };
        }
        let endpoint = self.endpoint(&account, builder.get_config_value(&Key::Endpoint));
        http_url(&endpoint, "its endpoint")?;
        let builder = builder.with_endpoint(endpoint);
        if is_on(builder.get_config_value(&Key::SkipSignature)) {
            return Ok(builder);
        }
        Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(self.credential()?))))
    }

    /// A string with a signature often names its account only in the endpoint.
    fn account(&self) -> Result<String> {
        if let Some(name) = self.get("AccountName") {
            check_header_text(name, "AccountName")?;
            return Ok(name.to_owned());
        }
        let endpoint = self.get("BlobEndpoint").ok_or("it has neither AccountName nor BlobEndpoint")?;
        let url = http_url(endpoint, "BlobEndpoint")?;
        let in_path = url.path().split('/').find(|name| !name.is_empty());
        let in_host = url.host_str().and_then(|host| host.split('.').next());
        Ok(in_path.or(in_host).unwrap_or_default().to_owned())
    }

    fn endpoint(&self, account: &str, in_variable: Option<String>) -> String {
        let protocol = self.get("DefaultEndpointsProtocol").unwrap_or("https");
        let suffix = self.get("EndpointSuffix").unwrap_or("core.windows.net");
        let given = self.get("BlobEndpoint").map(|url| url.trim_end_matches('/').to_owned()).or(in_variable);
        given.unwrap_or_else(|| format!("{protocol}://{account}.blob.{suffix}"))
    }

    fn credential(&self) -> Result<AzureCredential> {
        match (self.get("AccountKey"), self.get("SharedAccessSignature")) {
            (Some(key), _) => Ok(AzureCredential::AccessKey(
                AzureAccessKey::try_new(key).map_err(|_| "AccountKey is not base64")?,
            )),
            (None, Some(signature)) => {
                // A `+` here is one of base64's, and no space.
                let query = signature.trim_start_matches('?').replace('+', "%2B");
                Ok(AzureCredential::SASToken(
                    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
                ))
            }
            (None, None) => Err("it has neither AccountKey nor SharedAccessSignature".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_account_and_the_endpoint_follow_from_each_other() {
        for (text, endpoint) in [
            ("AccountName=mine;AccountKey=a2V5", "https://mine.blob.core.windows.net"),
            (
                "accountname=mine; EndpointSuffix=example;DefaultEndpointsProtocol=http;",
                "http://mine.blob.example",
            ),
            (
                "BlobEndpoint=https://mine.blob.example/;SharedAccessSignature=sig=1",
                "https://mine.blob.example",
            ),
            ("BlobEndpoint=http://127.0.0.1:10000/mine", "http://127.0.0.1:10000/mine"),
        ] {
            let string = ConnectionString::parse(text).unwrap();
            assert_eq!(string.account().unwrap(), "mine");
            assert_eq!(string.endpoint("mine", None), endpoint);
        }
    }
}
