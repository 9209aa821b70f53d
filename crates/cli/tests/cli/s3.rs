//! Object stores: a real S3 server on loopback, behind a proxy that can spoil its answers.

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use crate::{
    scan::NEEDLE,
    support::{Run, Scratch, tests_path},
};

const FLOWS: &str = "s3://bucket/flows.orc";
/// The proxy denies this key, as S3 does to one who may read only what is below it.
const GUARDED: &str = "guarded";
/// The proxy denies everything in this folder but `mine`.
const PRIVATE: &str = "private";
const NOT_INSTALLED: i32 = 69;

/// MinIO, with the sample in its bucket and in a scratch folder.
pub struct Server {
    process: Child,
    pub address: SocketAddr,
    pub scratch: Scratch,
}

/// Stores an object. `key` is as in a URL.
pub fn put(server: SocketAddr, key: &str, content: &[u8]) {
    let head = format!("PUT /bucket/{key} HTTP/1.1\r\nhost: {server}\r\ncontent-length: {}", content.len());
    assert!(exchange(server, &head, content).starts_with(b"HTTP/1.1 200"));
}

fn exchange(server: SocketAddr, head: &str, body: &[u8]) -> Vec<u8> {
    let (mut connection, mut response) = (TcpStream::connect(server).unwrap(), Vec::new());
    connection.write_all(&[head.as_bytes(), b"\r\nconnection: close\r\n\r\n", body].concat()).unwrap();
    connection.read_to_end(&mut response).unwrap();
    response
}

fn data(name: &str) -> Vec<u8> {
    fs::read(tests_path("data").join(name)).unwrap()
}

impl Server {
    /// `None`, with a note, if MinIO is not installed.
    pub fn start() -> Option<Self> {
        let scratch = Scratch::with_flows();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(tests_path("tools/serve-s3.sh"));
        command.arg(scratch.path("server")).arg(address.port().to_string()).stdout(Stdio::piped());
        let mut server = Self { process: command.spawn().unwrap(), address, scratch };
        if BufReader::new(server.process.stdout.take().unwrap()).lines().next().is_none() {
            let _ = server.process.kill();
            assert_eq!(
                server.process.wait().unwrap().code(),
                Some(NOT_INSTALLED),
                "the server did not start"
            );
            assert!(env::var_os("CI").is_none(), "no S3 server; run tests/tools/install-s3.sh");
            // Past the harness, which hides what a passing test prints.
            let _ = writeln!(std::io::stderr(), "skipped: no S3 server; run tests/tools/install-s3.sh");
            return None;
        }
        put(address, "flows.orc", &data("flows-sample.orc"));
        Some(server)
    }

    /// `fault` is asked for each ranged request, by its number.
    pub fn proxy(&self, fault: impl Fn(usize) -> Option<Fault> + Send + Sync + 'static) -> Proxy {
        self.start_proxy(false, fault)
    }

    /// Shows every object as changed in the same second.
    pub fn proxy_with_a_stopped_clock(&self) -> Proxy {
        self.start_proxy(true, |_| None)
    }

    fn start_proxy(
        &self,
        stops_clock: bool,
        fault: impl Fn(usize) -> Option<Fault> + Send + Sync + 'static,
    ) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy { address: listener.local_addr().unwrap(), traffic: Arc::default() };
        let (server, traffic, fault) = (self.address, proxy.traffic.clone(), Arc::new(fault));
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let (traffic, fault) = (traffic.clone(), fault.clone());
                thread::spawn(move || relay(client, server, stops_clock, &traffic, &*fault));
            }
        });
        proxy
    }

    pub fn command(&self, endpoint: SocketAddr, arguments: &[&str]) -> Command {
        let mut command = self.scratch.command(arguments);
        command.env("AWS_ENDPOINT_URL", format!("http://{endpoint}"));
        command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test-secret");
        command
    }

    pub fn csv(&self, endpoint: SocketAddr, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(endpoint, &[&["scan", "--format", "csv"], arguments].concat()))
    }

    fn needles(&self) -> String {
        self.scratch.csv(&["flows.orc", "--where", NEEDLE])
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The connection closes with no answer.
    Drop,
    /// 503.
    Busy,
    /// The connection closes half way through the body.
    Cut,
    /// A well-formed answer with half the body.
    Short,
    /// A well-formed answer with at most 4,000 bytes of the body.
    Trickle,
    /// The right answer, late.
    Slow,
}

pub struct Proxy {
    pub address: SocketAddr,
    traffic: Arc<Mutex<Traffic>>,
}

#[derive(Default)]
struct Traffic {
    request_lines: Vec<String>,
    ranged_requests: usize,
    ranged_bytes: usize,
    waiting: usize,
    most_waiting: usize,
}

fn overwrite_after(bytes: &mut [u8], label: &str, text: &str) {
    for end in label.len()..bytes.len() {
        if bytes[..end].ends_with(label.as_bytes()) {
            bytes[end..end + text.len()].copy_from_slice(text.as_bytes());
        }
    }
}

/// Serves one request.
fn relay(
    mut client: TcpStream,
    server: SocketAddr,
    stops_clock: bool,
    traffic: &Mutex<Traffic>,
    fault: &dyn Fn(usize) -> Option<Fault>,
) {
    let mut reader = BufReader::new(client.try_clone().unwrap());
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let mut request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(first) = request.first() else { return };
    let is_beside = |name| {
        first.contains(&format!("/{PRIVATE}/{name}")) || first.contains(&format!("={PRIVATE}%2F{name}"))
    };
    if first.starts_with(&format!("HEAD /bucket/{GUARDED} ")) || (is_beside("") && !is_beside("mine")) {
        return drop(client.write_all(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n"));
    }
    let is_ranged = request.iter().any(|line| line.starts_with("range: "));
    let number = {
        let mut traffic = traffic.lock().unwrap();
        traffic.request_lines.push(first.clone());
        traffic.ranged_requests += usize::from(is_ranged);
        traffic.waiting += 1;
        traffic.most_waiting = traffic.most_waiting.max(traffic.waiting);
        traffic.ranged_requests
    };
    let fault = is_ranged.then(|| fault(number)).flatten();

    // The server knows only S3's signatures, and takes other requests as unsigned.
    request.retain(|line| !line.starts_with("authorization: ") || line.contains("AWS4"));
    let length = request.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut content = vec![0; length.unwrap_or(0)];
    if reader.read_exact(&mut content).is_err() {
        return;
    }
    let mut response = exchange(server, &request.join("\r\n"), &content);
    if stops_clock {
        overwrite_after(&mut response, "<LastModified>", "2024-01-01T00:00:00.000Z");
        overwrite_after(&mut response, "Last-Modified: ", "Mon, 01 Jan 2024 00:00:00 GMT");
    }
    let (head, body) =
        response.split_at(response.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
    let half = &body[..body.len() / 2];
    let well_formed = |part: &[u8]| {
        let [old, new] = [body, part].map(|body| format!("Content-Length: {}", body.len()));
        [String::from_utf8_lossy(head).replace(&old, &new).as_bytes(), part].concat()
    };
    let answer = match fault {
        Some(Fault::Drop) => Vec::new(),
        Some(Fault::Busy) => {
            b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".to_vec()
        }
        Some(Fault::Cut) => [head, half].concat(),
        Some(Fault::Short) => well_formed(half),
        Some(Fault::Trickle) => well_formed(&body[..body.len().min(4000)]),
        Some(Fault::Slow) | None => [head, body].concat(),
    };
    if let Some(Fault::Slow) = fault {
        thread::sleep(Duration::from_millis(50));
    }
    let mut counts = traffic.lock().unwrap();
    counts.ranged_bytes += if is_ranged { body.len() } else { 0 };
    counts.waiting -= 1;
    drop(counts);
    let _ = client.write_all(&answer);
}

#[test]
fn a_needle_query_reads_ranges_concurrently_and_reports_what_crossed_the_wire() {
    let Some(server) = Server::start() else { return };
    let proxy = server.proxy(|_| Some(Fault::Slow));
    let run = server.csv(proxy.address, &[FLOWS, "--where", NEEDLE, "--threads", "1", "--stats", "s"]);
    assert_eq!(run.stdout(), server.needles());
    let (traffic, figure) = (proxy.traffic.lock().unwrap(), |name| server.scratch.figure("s", name));
    assert_eq!(figure("bytes_read"), traffic.ranged_bytes as u64);
    assert_eq!(figure("requests"), traffic.ranged_requests as u64);
    assert!(figure("bytes_read") < figure("bytes_total") * 2 / 3);
    assert!(traffic.most_waiting > 1);

    let inspect = |path| Run::of(&mut server.command(server.address, &["inspect", path, "--json"])).json();
    assert_eq!(inspect(FLOWS)["columns"], inspect("flows.orc")["columns"]);
}

#[test]
fn tables_are_listed_globbed_and_pruned_as_on_disk() {
    let Some(server) = Server::start() else { return };
    let files = [
        ("t/k=a%2Fb c+é/n=1/f", "t/k=a%252Fb%20c%2B%C3%A9/n=1/f", "cli/people.orc"),
        ("t/k=z/n=2/f", "t/k=z/n=2/f", "cli/people-evolved.orc"),
    ];
    for (path, key, fixture) in files {
        server.scratch.write(path, data(fixture));
        put(server.address, key, &data(fixture));
    }
    put(server.address, "t/_SUCCESS", b"done");
    put(server.address, "t/k=z/n=3/", b"");
    let local = server.scratch.csv(&["t"]);
    assert_eq!(local.lines().nth(1), Some("1,ann,,a/b c+é,1"));
    for paths in [&["s3://bucket/t"][..], &["s3a://bucket/t/"], &["s3://bucket/*/k=?*/**/f"]] {
        assert_eq!(server.csv(server.address, paths).stdout(), local, "{paths:?}");
    }
    assert_eq!(server.csv(server.address, &["s3://bucket/t/k=a%2Fb c+é", "t/k=z"]).stdout(), local);

    let proxy = server.proxy(|_| None);
    let schema = "age int, k string, n int";
    let run = server
        .csv(proxy.address, &["s3://bucket/t", "--where", "k = 'z'", "--select", "age", "--schema", schema]);
    assert_eq!(run.stdout(), "age\n30\n");
    let lines = proxy.traffic.lock().unwrap().request_lines.join("\n");
    assert!(lines.contains("Dz") && !lines.contains("Da%"), "{lines}");
}

#[test]
fn a_table_means_the_same_as_on_disk() {
    let Some(server) = Server::start() else { return };
    let scan = |arguments: &[&str]| server.csv(server.address, arguments);
    for n in 0..20 {
        put(server.address, &format!("all/t/k={n}/f"), &data("cli/people.orc"));
    }
    put(server.address, "all/t/k=x/f", &data("cli/people-evolved.orc"));
    let proxy = server.proxy(|_| None);
    let run = server.csv(proxy.address, &["s3://bucket/all/t", "--where", "k > '8' AND k < 'a' AND id = 1"]);
    assert_eq!(run.stdout(), "id,name,age,k\n1,ann,,9\n");
    let lines = proxy.traffic.lock().unwrap().request_lines.clone();
    assert_eq!(lines.iter().filter(|line| line.contains("prefix=all%2Ft")).count(), 1, "{lines:?}");

    let twice = scan(&["s3://bucket/all/t/k=1", "s3a://bucket/all/t/k=1/", "S3://bucket/all/t/k=1/f"]);
    assert_eq!(twice.stdout(), "id,name,k\n1,ann,1\n2,bo,1\n");

    let paths = ["s3://bucket/all", "s3://bucket/all/t", "s3://bucket/all/t/k=1", "s3://bucket/all/t/*/f"];
    put(server.address, "all/t/metadata/v1.metadata.json", b"{}");
    for path in paths {
        scan(&[path]).fails(1, "s3://bucket/all/t/metadata: this Iceberg log");
    }
    assert_eq!(scan(&["s3://bucket/all/t/k=1/f"]).stdout(), "id,name,k\n1,ann,1\n2,bo,1\n");
    put(server.address, "other/u/k=1/f", &data("cli/people.orc"));
    put(server.address, "other/u/_temporary/orcsieve/journal", b"journal");
    for path in ["s3://bucket/other", "s3://bucket/other/u/k=1", "s3://bucket/other/u/*/f"] {
        scan(&[path]).fails(1, "s3://bucket/other/u: a write's commit here is running");
    }
    // One file is whole, though its name could be a folder's.
    assert_eq!(scan(&["s3://bucket/other/u/k=1/f"]).stdout(), "id,name,k\n1,ann,1\n2,bo,1\n");
}

#[test]
fn of_a_pruned_file_little_more_than_the_footer_is_read() {
    let Some(server) = Server::start() else { return };
    let (files, flows) = (80, data("flows-sample.orc"));
    for day in 0..files {
        put(server.address, &format!("t/day={day}/f"), &flows);
    }
    put(server.address, "t/day=100/f", b"half written");
    let proxy = server.proxy(|_| None);
    server.csv(proxy.address, &["s3://bucket/t", "--where", "day < 0", "--stats", "s"]).stdout();
    let (traffic, figure) = (proxy.traffic.lock().unwrap(), |name| server.scratch.figure("s", name));
    assert_eq!(figure("bytes_read"), traffic.ranged_bytes as u64);
    assert_eq!(figure("requests"), traffic.ranged_requests as u64);
    // Only those that start before the first has ended can guess too little.
    assert!(traffic.ranged_requests < files * 3 / 2, "{}", traffic.ranged_requests);
    assert!(traffic.ranged_bytes < files * 8000, "{}", traffic.ranged_bytes);
}

#[test]
fn passing_faults_are_retried() {
    let Some(server) = Server::start() else { return };
    for fault in [Fault::Drop, Fault::Busy, Fault::Cut, Fault::Short] {
        let proxy = server.proxy(move |number| [1, 4, 9].contains(&number).then_some(fault));
        let run = server.csv(proxy.address, &[FLOWS, "--where", NEEDLE]);
        assert_eq!(run.stdout(), server.needles(), "{fault:?}");
        assert!(proxy.traffic.lock().unwrap().ranged_requests > 9);
    }
}

#[test]
fn faults_among_many_requests_in_flight_are_retried_or_reported() {
    let Some(server) = Server::start() else { return };
    let (address, flows) = (server.address, data("flows-sample.orc"));
    for day in 10..50 {
        put(address, &format!("t/day={day}/f"), &flows);
    }
    let scan =
        |endpoint| server.csv(endpoint, &["s3://bucket/t", "--where", "port = 9668", "--threads", "1"]);
    let expected = scan(address).stdout().to_owned();
    assert!(expected.lines().count() > 40);

    let faults = [Fault::Drop, Fault::Busy, Fault::Cut, Fault::Short];
    let proxy = server.proxy(move |number| Some(*faults.get(number % 23).unwrap_or(&Fault::Slow)));
    assert_eq!(scan(proxy.address).stdout(), expected);
    assert!(proxy.traffic.lock().unwrap().most_waiting > 8);

    let proxy = server.proxy(move |number| {
        if number == 1 {
            put(address, "t/day=49/f", &data("cli/people.orc"));
        }
        Some(Fault::Slow)
    });
    scan(proxy.address).fails(1, "day=49/f");
}

#[test]
fn a_limit_has_every_column_and_under_a_schema_opens_one_file() {
    let Some(server) = Server::start() else { return };
    for n in 10..50 {
        let fixture = if n == 17 { "cli/people-evolved.orc" } else { "cli/people.orc" };
        put(server.address, &format!("t/k={n}/f"), &data(fixture));
    }
    let first = ["s3://bucket/t", "--limit", "1"];
    assert_eq!(server.csv(server.address, &first).stdout(), "id,name,age,k\n1,ann,,10\n");
    let (proxy, schema) = (server.proxy(|_| None), ["--schema", "id int, name string, k int"]);
    assert_eq!(server.csv(proxy.address, &[&first[..], &schema].concat()).stdout(), "id,name,k\n1,ann,10\n");
    assert_eq!(proxy.traffic.lock().unwrap().ranged_requests, 1);
    let run = server.csv(server.address, &["s3://bucket/t", "--limit", "1", "--select", "id,age"]);
    assert_eq!(run.stdout(), "id,age\n1,\n");
}

#[test]
fn a_download_goes_on_for_as_long_as_bytes_arrive() {
    let Some(server) = Server::start() else { return };
    let proxy = server.proxy(|_| Some(Fault::Trickle));
    assert_eq!(server.csv(proxy.address, &[FLOWS, "--where", NEEDLE]).stdout(), server.needles());
}

#[test]
fn a_folder_is_read_though_its_own_name_is_denied() {
    let Some(server) = Server::start() else { return };
    let (proxy, url) = (server.proxy(|_| None), format!("s3://bucket/{GUARDED}"));
    server.csv(proxy.address, &[&url]).fails(1, "access denied");
    put(server.address, &format!("{GUARDED}/f"), &data("cli/people.orc"));
    assert_eq!(server.csv(proxy.address, &[&url, "--select", "name"]).stdout(), "name\nann\nbo\n");
}

#[test]
fn a_table_is_read_though_the_folder_around_it_is_denied() {
    let Some(server) = Server::start() else { return };
    let (proxy, url) = (server.proxy(|_| None), format!("s3://bucket/{PRIVATE}"));
    put(server.address, &format!("{PRIVATE}/mine/f"), &data("cli/people.orc"));
    server.csv(proxy.address, &[&url]).fails(1, "access denied");
    assert_eq!(
        server.csv(proxy.address, &[&format!("{url}/mine"), "--select", "name"]).stdout(),
        "name\nann\nbo\n"
    );
}

#[test]
fn lasting_faults_are_reported_and_leave_no_output() {
    let Some(server) = Server::start() else { return };
    let faults = [(Fault::Drop, "connection closed"), (Fault::Busy, "503"), (Fault::Short, "the store sent")];
    thread::scope(|scope| {
        for (fault, cause) in faults {
            let (server, proxy) = (&server, server.proxy(move |number| (number > 1).then_some(fault)));
            scope.spawn(move || server.csv(proxy.address, &[FLOWS, "--output", "rows"]).fails(1, cause));
        }
    });
    assert!(!server.scratch.path("rows").exists());
}

#[test]
fn an_object_replaced_during_the_scan_is_reported() {
    let Some(server) = Server::start() else { return };
    let address = server.address;
    let proxy = server.proxy(move |number| {
        if number == 2 {
            let mut other = data("flows-sample.orc");
            other[3] ^= 1;
            put(address, "flows.orc", &other);
        }
        None
    });
    server.csv(proxy.address, &[FLOWS]).fails(1, "the object changed during the scan");
}

#[test]
fn wrong_names_and_keys_are_named() {
    let Some(server) = Server::start() else { return };
    server.csv(server.address, &["s3://bucket/none"]).fails(1, "s3://bucket/none: no such file or folder");
    server.csv(server.address, &["s3://no-bucket/t"]).fails(1, "NoSuchBucket");
    let mut command = server.command(server.address, &["scan", FLOWS]);
    Run::of(command.env("AWS_SECRET_ACCESS_KEY", "wrong")).fails(1, "access denied");
}

/// For one object, the requests of these two stores have the form of S3's.
#[test]
fn google_and_azure_urls_reach_the_endpoints_in_the_environment() {
    let Some(server) = Server::start() else { return };
    let endpoint = format!("http://{}", server.proxy(|_| None).address);
    let account = serde_json::json!({
        "gcs_base_url": endpoint, "disable_oauth": true, "client_email": "", "private_key": "", "private_key_id": "",
    });
    for url in ["gs://bucket/flows.orc", "az://bucket/flows.orc"] {
        let mut command = server.scratch.command(&["scan", url, "--where", NEEDLE, "--format", "csv"]);
        command
            .env("GOOGLE_SERVICE_ACCOUNT_KEY", account.to_string())
            .env("AZURE_STORAGE_ENDPOINT", &endpoint);
        command.env("AZURE_STORAGE_ACCOUNT_NAME", "test").env("AZURE_STORAGE_ACCOUNT_KEY", "dGVzdA==");
        assert_eq!(Run::of(&mut command).stdout(), server.needles(), "{url}");
    }
}
