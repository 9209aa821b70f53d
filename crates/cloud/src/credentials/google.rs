//! Chooses the Google identity: a credentials file of some type, or else the machine's.

use std::{env, path::PathBuf, sync::Arc};

use object_store::{
    StaticCredentialProvider,
    gcp::{GcpCredential, GcpCredentialProvider, GoogleCloudStorageBuilder, GoogleConfigKey as Key},
};
use serde_json::Value;

use super::{
    Result,
    cache::{Cache, Lease},
    check_header_text,
    host::Host,
    is_on, read_file, variable,
};

/// Where the library renews a user's login.
const USUAL_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

/// `builder` holds what the store's client has read from the environment.
pub(super) fn find(builder: &GoogleCloudStorageBuilder) -> Result<GcpCredentialProvider> {
    let value = |key| builder.get_config_value(&key);
    if is_on(value(Key::SkipSignature)) {
        return Ok(Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: String::new() })));
    }
    if let Some(key) = value(Key::ServiceAccountKey) {
        parse(key.as_bytes()).map_err(|cause| format!("GOOGLE_SERVICE_ACCOUNT_KEY: {cause}"))?;
        return of_the_client("GOOGLE_SERVICE_ACCOUNT_KEY", builder.clone());
    }
    if let Some(path) = value(Key::ServiceAccount) {
        read_json("GOOGLE_SERVICE_ACCOUNT", &path)?;
        return of_the_client("GOOGLE_SERVICE_ACCOUNT", builder.clone());
    }
    let (origin, path) = match (value(Key::ApplicationCredentials), gcloud_login()) {
        (Some(path), _) => ("GOOGLE_APPLICATION_CREDENTIALS", path),
        (None, Some(path)) => ("gcloud's application default login", path),
        (None, None) => {
            return of_the_client("the Google machine's account (no others are set)", builder.clone());
        }
    };
    let file = read_json(origin, &path)?;
    match file["type"].as_str() {
        Some("service_account") => of_the_client(origin, builder.clone().with_application_credentials(path)),
        Some("external_account" | "authorized_user" | "impersonated_service_account") => {
            Ok(exchanged(origin, &file))
        }
        Some(other) => Err(format!("{origin}: {path} is of the type `{other}`, which is not supported")),
        None => Err(format!("{origin}: {path} has no `type`")),
    }
}

/// The file that `gcloud auth application-default login` has written, if any.
fn gcloud_login() -> Option<String> {
    let usual_folder = || {
        let parent =
            if cfg!(windows) { variable("APPDATA")?.into() } else { env::home_dir()?.join(".config") };
        Some(parent.join("gcloud"))
    };
    let folder = variable("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(usual_folder)?;
    let path = folder.join("application_default_credentials.json");
    // In a folder that we may not enter, it is there for all we know.
    path.try_exists().unwrap_or_else(|_| folder.exists()).then(|| path.to_string_lossy().into_owned())
}

fn read_json(origin: &str, path: &str) -> Result<Value> {
    read_file(path).and_then(|content| parse(&content)).map_err(|cause| format!("{origin}: {cause}"))
}

/// Checked here, because the client's error would quote a key that is wrapped in a string.
fn parse(content: &[u8]) -> Result<Value> {
    match serde_json::from_slice(content) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("its content is not a JSON object".to_owned()),
        Err(error) => Err(format!("its content is not JSON: {error}")),
    }
}

/// The store's client signs with a service account's key, and asks the metadata server.
fn of_the_client(origin: &str, builder: GoogleCloudStorageBuilder) -> Result<GcpCredentialProvider> {
    let store = builder.build().map_err(|error| format!("{origin}: {error}"))?;
    Ok(Arc::new(Cache::around(origin, store.credentials().clone())))
}

/// The token that a server gives in exchange for what `file` holds or names.
fn exchanged(origin: &str, file: &Value) -> GcpCredentialProvider {
    let token_url = file["token_uri"].as_str().or(file["source_credentials"]["token_uri"].as_str());
    let host = Host::new("GOOGLE_").with_redirect(USUAL_TOKEN_URL.to_owned(), token_url.map(String::from));
    let (host, provider) = (Arc::new(host), reqsign_google::StaticCredentialProvider::new(file.to_string()));
    Arc::new(Cache::new(origin, move || {
        let (host, provider) = (host.clone(), provider.clone());
        async move {
            let token = host.ask(&provider).await?.token.ok_or("the server gave no token")?;
            check_header_text(&token.access_token, "the access token")?;
            let credential = Arc::new(GcpCredential { bearer: token.access_token });
            Ok(Lease { credential, expires: token.expires_at.map(|time| time.as_system_time()) })
        }
    }))
}
