//! A user with an empty home folder, and one server on loopback that plays every part of a cloud.
//!
//! Every endpoint is set to that server. It is also the command's proxy, so a request for any other
//! host would end here too, and fail the test.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::support::{Run, Scratch, tests_path};

/// Every secret in these tests has this in it.
const SECRET: &str = "hush";
pub const FAR_FUTURE: &str = "2999-01-01T00:00:00Z";
/// The objects in the folder `many`.
pub const MANY: usize = 300;

#[derive(Clone, Debug)]
pub struct Request {
    method: String,
    /// With the query.
    pub path: String,
    headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// `KEY in REGION` for an AWS signature, `SharedKey ACCOUNT` for Azure's, or else the whole header.
    pub fn identity(&self) -> String {
        let authorization = self.header("authorization");
        match authorization.split_once("Credential=") {
            Some((_, scope)) => {
                let parts: Vec<_> = scope.split('/').collect();
                format!("{} in {}", parts[0], parts[2])
            }
            None => authorization.split(':').next().unwrap().to_owned(),
        }
    }
}

#[derive(Default)]
struct State {
    /// Status and body by the start of a path. Each is given once, but the last stays.
    answers: HashMap<String, Vec<(u16, String)>>,
    requests: Vec<Request>,
    strays: Vec<String>,
}

pub struct Cloud {
    pub url: String,
    pub home: Scratch,
    /// Endpoint variables that are left out, because a file sets them.
    pub unset: &'static [&'static str],
    state: Arc<Mutex<State>>,
}

impl Cloud {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let cloud = Self { url: url.clone(), home: Scratch::with(&[]), unset: &[], state: Arc::default() };
        let state = cloud.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let (url, state) = (url.clone(), state.clone());
                thread::spawn(move || serve(client, &url, &state));
            }
        });
        cloud
    }

    pub fn answer(&self, path: &str, status: u16, body: impl ToString) {
        let mut state = self.state.lock().unwrap();
        state.answers.entry(path.to_owned()).or_default().push((status, body.to_string()));
    }

    /// Those of the last scan whose path starts so.
    pub fn requests(&self, path: &str) -> Vec<Request> {
        let state = self.state.lock().unwrap();
        state.requests.iter().filter(|request| request.path.starts_with(path)).cloned().collect()
    }

    pub fn scan(&self, urls: &[&str], variables: &[(&str, &str)]) -> Run {
        self.state.lock().unwrap().requests.clear();
        let mut command = self.home.command(&[&["scan", "--format", "csv"], urls].concat());
        command.env("HOME", self.home.path("")).env("PATH", "/usr/bin:/bin");
        command.envs(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, &self.url)));
        for (name, path) in [
            ("AWS_ENDPOINT_URL", "store"),
            ("AWS_ENDPOINT_URL_STS", "sts"),
            ("AWS_ENDPOINT_URL_SSO", "sso"),
            ("AWS_ENDPOINT_URL_SSO_OIDC", "oidc"),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "machine"),
            ("AWS_METADATA_ENDPOINT", "machine"),
            ("GOOGLE_BASE_URL", "store"),
            ("AZURE_STORAGE_ENDPOINT", "store"),
            ("AZURITE_BLOB_STORAGE_URL", "store"),
            ("AZURE_AUTHORITY_HOST", "entra"),
            ("AZURE_MSI_ENDPOINT", "machine"),
        ] {
            command.env(name, format!("{}/{path}", self.url));
        }
        let machine = format!("{}/machine", self.url.trim_start_matches("http://"));
        command.envs(["GCE_METADATA_HOST", "GCE_METADATA_IP"].map(|name| (name, &machine)));
        for name in self.unset {
            command.env_remove(name);
        }
        let run = Run::of(command.envs(variables.iter().copied()));
        assert_eq!(self.state.lock().unwrap().strays, [""; 0]);
        assert!(!run.stderr().contains(SECRET), "{}", run.stderr());
        run
    }

    /// Checks that one object is read, and gives the one identity that all its requests had.
    #[track_caller]
    pub fn reader(&self, url: &str, variables: &[(&str, &str)]) -> String {
        assert_eq!(self.scan(&[url], variables).stdout(), rows());
        let identities: BTreeSet<_> = self.requests("/store").iter().map(Request::identity).collect();
        assert_eq!(identities.len(), 1, "{identities:?}");
        identities.into_iter().next().unwrap()
    }

    /// Checks the error, and that neither the store nor the machine's role was tried.
    #[track_caller]
    pub fn refuses(&self, url: &str, variables: &[(&str, &str)], code: i32, cause: &str) {
        self.scan(&[url], variables).fails(code, cause);
        assert!(self.requests("/store").is_empty() && self.requests("/machine").is_empty());
    }
}

fn object() -> Vec<u8> {
    fs::read(tests_path("data/cli/people.orc")).unwrap()
}

/// Those of any one object, as CSV.
pub fn rows() -> String {
    Scratch::with(&[("people.orc", "people")]).csv(&["people.orc"])
}

fn serve(mut client: TcpStream, url: &str, state: &Mutex<State>) {
    let mut reader = BufReader::new(client.try_clone().unwrap());
    while let Some(mut request) = read_request(&mut reader) {
        let mut state = state.lock().unwrap();
        // A request through a proxy has the whole URL. One without shows that the proxy is not in force.
        let Some(path) = request.path.strip_prefix(url) else { return state.strays.push(request.path) };
        request.path = path.to_owned();
        state.requests.push(request.clone());
        let scripted = state.answers.iter_mut().filter(|(start, _)| request.path.starts_with(*start));
        let (status, headers, body) = match scripted.max_by_key(|(start, _)| start.len()) {
            Some((_, answers)) => {
                let (status, body) = if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() };
                (status, String::new(), body.into_bytes())
            }
            None => store(&request),
        };
        drop(state);
        let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len());
        let _ =
            client.write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &body }].concat());
    }
}

fn read_request(reader: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let header =
        |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: HashMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let mut words = first.split(' ').map(String::from);
    Some(Request {
        method: words.next()?,
        path: words.next()?,
        headers,
        body: String::from_utf8(body).unwrap(),
    })
}

/// Every name that ends in `orc` is an object, and only `many` is a folder.
fn store(request: &Request) -> (u16, String, Vec<u8>) {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let object = object();
    if query.contains("list-type") || query.contains("comp=list") {
        let count = if query.split('&').any(|pair| pair == "prefix=many%2F") { MANY } else { 0 };
        let facts = format!(
            "<Size>{}</Size><ETag>1</ETag><LastModified>2024-01-01T00:00:00Z</LastModified>",
            object.len()
        );
        let entries: String =
            (0..count).map(|n| format!("<Contents><Key>many/{n}.orc</Key>{facts}</Contents>")).collect();
        return (200, String::new(), format!("<Listing>{entries}<Blobs/></Listing>").into_bytes());
    }
    if !path.ends_with("orc") {
        return (404, String::new(), Vec::new());
    }
    let facts = "etag: \"1\"\r\nlast-modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n";
    let Some((first, last)) = request.header("range").trim_start_matches("bytes=").split_once('-') else {
        return (200, facts.to_owned(), object);
    };
    let headers = format!("{facts}content-range: bytes {first}-{last}/{}\r\n", object.len());
    (206, headers, object[first.parse().unwrap()..=last.parse().unwrap()].to_vec())
}
