//! The files, programs, network and hashes that the `reqsign` library asks its host for.
//!
//! The library drops the cause of some failures and quotes whole answers in others. So the host notes
//! each cause itself, and hands over no refusal's body.

use std::{
    env,
    io::{self, IsTerminal, Read},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{Request, Response, StatusCode};
use object_store::{
    ClientOptions,
    client::{HttpClient, HttpConnector, HttpError, ReqwestConnector},
};
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, ProvideCredential, StaticEnv,
    crypto::CryptoProvider,
};
use ring::{digest, hmac};

use super::{Result, http_url, read_file, secrets::reasons};

/// Far more than any token takes.
const MAX_ANSWER_BYTES: usize = 1 << 20;
const RETRY_PAUSES_MILLIS: [u64; 3] = [100, 400, 1600];

/// Serves one fetch at a time.
pub(super) struct Host {
    options: ClientOptions,
    /// Made on first use, since loading the root certificates takes time.
    client: OnceLock<Result<HttpClient>>,
    /// A URL that is fixed in the library, and the one that the user has set in its place.
    redirect: Option<(String, String)>,
    /// Why the latest step failed, if it did.
    failure: Mutex<Option<String>>,
}

impl Host {
    /// Takes the proxy and timeouts that variables such as `AWS_PROXY_URL` give the store's client.
    pub fn new(variable_prefix: &str) -> Self {
        let mut options = ClientOptions::new();
        for (name, value) in variables() {
            if let Some(Ok(key)) = name.strip_prefix(variable_prefix).map(|key| key.to_lowercase().parse()) {
                options = options.with_config(key, value);
            }
        }
        // Token servers on the machine itself have no TLS. All others are https:// unless the user says not.
        let options = options.with_allow_http(true);
        Self { options, client: OnceLock::new(), redirect: None, failure: Mutex::default() }
    }

    /// For a server that is on the machine's own link, or else not there at all.
    pub fn with_short_wait(mut self) -> Self {
        self.options = self.options.with_connect_timeout(Duration::from_secs(1));
        self
    }

    pub fn with_redirect(mut self, from: String, to: Option<String>) -> Self {
        self.redirect = to.map(|to| (from, to));
        self
    }

    pub fn context(self: &Arc<Self>) -> Context {
        let environment = StaticEnv { home_dir: env::home_dir(), envs: variables().collect() };
        Context::new()
            .with_env(environment)
            .with_file_read(self.clone())
            .with_http_send(self.clone())
            .with_command_execute(self.clone())
            .with_crypto(Hashes)
    }

    pub async fn ask<P: ProvideCredential>(self: &Arc<Self>, provider: &P) -> Result<P::Credential> {
        let outcome = provider.provide_credential(&self.context()).await;
        let failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        let error = match outcome {
            Ok(credential) => return credential.ok_or_else(|| "its settings were not understood".to_owned()),
            Err(error) => error,
        };
        // Any other complaint of the JSON parser may quote a value.
        let source = std::error::Error::source(&error).map(ToString::to_string);
        let cause = failure.or(source.filter(|source| source.starts_with("missing field")));
        let message = error.to_string();
        Err(match cause.filter(|cause| !message.contains(cause)) {
            Some(cause) => format!("{} ({cause})", message.trim_end_matches([':', ' '])),
            None => message,
        })
    }

    fn note(&self, failure: Option<String>) {
        *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = failure;
    }

    fn noted<T>(&self, outcome: Result<T>) -> reqsign_core::Result<T> {
        self.note(outcome.as_ref().err().cloned());
        outcome.map_err(Error::unexpected)
    }

    async fn send_with_retries(&self, request: &Request<Bytes>) -> Result<Response<Bytes>> {
        let connect =
            || ReqwestConnector::default().connect(&self.options).map_err(|error| error.to_string());
        let client = self.client.get_or_init(connect).as_ref()?;
        let is_busy =
            |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        for pause in RETRY_PAUSES_MILLIS {
            match send(client, request).await {
                Ok(response) if !is_busy(response.status()) => return Ok(response),
                _ => tokio::time::sleep(Duration::from_millis(pause)).await,
            }
        }
        send(client, request).await
    }

    /// Redirects `request` if it is to be, and gives its server's name.
    fn address(&self, request: &mut Request<Bytes>) -> Result<String> {
        let asked = request.uri().to_string();
        let target = self.redirect.as_ref().filter(|(from, _)| *from == asked).map_or(&asked, |(_, to)| to);
        let url = http_url(target, "the token server's address")?;
        *request.uri_mut() = target.parse().map_err(|error: http::uri::InvalidUri| error.to_string())?;
        Ok(url.origin().ascii_serialization())
    }
}

/// The client's options may hold a proxy's password.
impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

fn variables() -> impl Iterator<Item = (String, String)> {
    let set = env::vars_os().filter(|(_, value)| !value.is_empty());
    set.map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
}

async fn send(client: &HttpClient, request: &Request<Bytes>) -> Result<Response<Bytes>> {
    let response = client.execute(request.clone().map(Into::into)).await.map_err(root_cause)?;
    let (head, body) = response.into_parts();
    let (mut pieces, mut content) = (body.bytes_stream(), Vec::new());
    while let Some(piece) = pieces.try_next().await.map_err(root_cause)? {
        content.extend_from_slice(&piece);
        if content.len() > MAX_ANSWER_BYTES {
            return Err("the answer is over 1 MiB".to_owned());
        }
    }
    Ok(Response::from_parts(head, content.into()))
}

fn root_cause(error: HttpError) -> String {
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

impl HttpSend for Host {
    async fn http_send(&self, mut request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        let server = self.noted(self.address(&mut request))?;
        let outcome = self.send_with_retries(&request).await;
        let response = self.noted(outcome.map_err(|cause| format!("{server}: {cause}")))?;
        if response.status() == StatusCode::OK {
            return Ok(response);
        }
        let mut words = vec![format!("{server} answered {}", response.status())];
        words.extend(reasons(&request, response.body()));
        self.note(Some(words.join(": ")));
        Ok(response.map(|_| Bytes::new()))
    }
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        self.noted(read_file(path))
    }
}

impl CommandExecute for Host {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        self.noted(run(program, arguments).await)
    }
}

/// A program that is stopped if nobody waits for it any more.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs a program that prints a credential. It shares our terminal, where it may ask the user to log in.
pub(super) async fn run(program: &str, arguments: &[&str]) -> Result<CommandOutput> {
    let failed = |error: io::Error| format!("cannot run {program}: {error}");
    let input = if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    let child = Command::new(program).args(arguments).stdin(input).stdout(Stdio::piped()).spawn();
    let mut running = Running(child.map_err(failed)?);
    let pipe = running.0.stdout.take().ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?;
    let reading = tokio::task::spawn_blocking(move || {
        let mut printed = Vec::new();
        pipe.take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut printed).map(|_| printed)
    });
    let stdout = reading.await.map_err(|error| failed(error.into()))?.map_err(failed)?;
    if stdout.len() > MAX_ANSWER_BYTES {
        return Err(format!("{program} printed over 1 MiB"));
    }
    loop {
        if let Some(status) = running.0.try_wait().map_err(failed)? {
            let status = status.code().ok_or_else(|| format!("{program} ended with {status}"))?;
            return Ok(CommandOutput { status, stdout, stderr: Vec::new() });
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

/// From `ring`, which the store's client already has.
#[derive(Debug)]
struct Hashes;

impl CryptoProvider for Hashes {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        to_array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        to_array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn to_array<const N: usize>(hash: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}
