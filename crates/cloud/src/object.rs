//! One stored object, read by concurrent ranged requests.

use std::{
    io,
    pin::pin,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, GetResult, ObjectMeta, ObjectStore, path::Path};
use orcsieve::storage::{Entry, ReadRange, Source};
use tokio::time::timeout;

use crate::runtime::{Network, block_on, io_error, on_network_thread};

/// The requests in flight in the whole process, each of which holds a socket.
pub(crate) const MAX_REQUESTS: usize = 128;

/// The client retries a request that fails. It resumes a body only if the connection broke and the
/// store gives ETags, and then for a few minutes, which a slow link outlasts. So a body that ends early
/// is resumed here, until this many in a row have brought nothing.
const MAX_EMPTY_BODIES: usize = 3;

/// How often a read that waits looks whether it is still wanted.
const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// A range up to this long is gathered on the network's threads and then copied, which costs less than
/// waking its reader for the head and for each piece of the body.
const SHORT_RANGE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Object {
    pub store: Arc<dyn ObjectStore>,
    pub key: Path,
    pub entry: Entry,
}

/// The version is the ETag in quotes, which listings of some stores leave off, or else the time of
/// the last change, in the whole seconds that HTTP headers have.
pub(crate) fn entry(path: String, meta: &ObjectMeta) -> Entry {
    let tag = meta.e_tag.as_deref().map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
    let seconds = meta.last_modified.timestamp();
    let file = Entry::file(path, meta.size)
        .with_change_time(UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or(0)));
    match tag.filter(|tag| !tag.is_empty()) {
        Some(tag) => file.with_version(format!("\"{tag}\"")).with_tag(tag),
        None => file.with_version(seconds.to_string()),
    }
}

/// What each response for `file` must agree with. A store may list an object at the time its upload ended, and
/// serve it with the time it began. A segment of an index never changes and has checksums, so it needs no time.
pub(crate) fn held_to(file: &Entry) -> Entry {
    let is_segment = file.path().rsplit('/').nth(1) == Some("_orcsieve") && file.path().ends_with(".keys");
    if is_segment && file.tag().is_none() {
        Entry::file(file.path(), file.size_bytes())
    } else {
        file.clone()
    }
}

impl Object {
    async fn fetch(&self, range: &mut ReadRange<'_>) -> io::Result<()> {
        let _permit = Network::current().requests.acquire().await.map_err(io::Error::other)?;
        let (offset, length) = (range.offset, range.buffer.len());
        if length > SHORT_RANGE_BYTES {
            return self.fill(offset, range.buffer).await;
        }
        let object = self.clone();
        let gather = async move {
            let mut bytes = vec![0; length];
            object.fill(offset, &mut bytes).await.map(|()| bytes)
        };
        range.buffer.copy_from_slice(&on_network_thread(gather).await?);
        Ok(())
    }

    async fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (mut filled, mut empty_bodies) = (0, 0);
        while filled < buffer.len() {
            let rest = &mut buffer[filled..];
            let response = self.request(offset + filled as u64, rest.len()).await?;
            match read_body(response, rest).await {
                Ok(received) => (filled, empty_bodies) = (filled + received, 0),
                Err(_) if empty_bodies + 1 < MAX_EMPTY_BODIES => empty_bodies += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn request(&self, offset: u64, length: usize) -> io::Result<GetResult> {
        let options = GetOptions {
            range: Some((offset..offset + length as u64).into()),
            if_match: self.entry.version().filter(|version| version.starts_with('"')).map(String::from),
            ..Default::default()
        };
        match self.store.get_opts(&self.key, options).await {
            // Not every store honours If-Match.
            Ok(response) if self.entry.is_unchanged_in(&entry(String::new(), &response.meta)) => Ok(response),
            Ok(_) | Err(object_store::Error::Precondition { .. }) => {
                Err(io::Error::other("the object changed during the scan"))
            }
            Err(error) => Err(io_error(error)),
        }
    }
}

/// Fills the start of `buffer`, and gives how many bytes that took. None, or too many, is an error.
async fn read_body(response: GetResult, buffer: &mut [u8]) -> io::Result<usize> {
    let (mut body, wanted, mut received) = (response.into_stream(), buffer.len(), 0);
    while received <= wanted {
        let piece = match body.try_next().await {
            Ok(Some(piece)) => piece,
            Err(error) if received == 0 => return Err(io_error(error)),
            Ok(None) | Err(_) => break,
        };
        if let Some(place) = buffer.get_mut(received..received + piece.len()) {
            place.copy_from_slice(&piece);
        }
        received += piece.len();
    }
    if received == 0 || received > wanted {
        let cause = format!("the store sent {received} bytes where {wanted} were asked for");
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, cause));
    }
    Ok(received)
}

impl Source for Object {
    fn name(&self) -> &str {
        self.entry.path()
    }

    fn size_bytes(&self) -> u64 {
        self.entry.size_bytes()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let cancellation = ranges.first().map(|range| range.cancellation).unwrap_or_default();
        let wanted = stream::iter(ranges.iter_mut().filter(|range| !range.buffer.is_empty()));
        let mut all = pin!(wanted.map(Ok).try_for_each_concurrent(MAX_REQUESTS, |range| self.fetch(range)));
        block_on(async {
            while !cancellation.is_cancelled() {
                if let Ok(result) = timeout(CANCEL_CHECK, &mut all).await {
                    return result;
                }
            }
            Err(io::Error::other("the read was cancelled"))
        })?
    }

    fn concurrency(&self) -> usize {
        MAX_REQUESTS
    }
}

#[cfg(test)]
mod tests {
    use std::{net::TcpListener, thread};

    use object_store::aws::AmazonS3Builder;
    use orcsieve::{
        ErrorKind, FileTask, Result, Scan, ScanOptions, arrow::datatypes::Schema, storage::FileSystem,
    };

    use super::*;

    struct OneStore(Arc<dyn ObjectStore>);

    impl FileSystem for OneStore {
        fn file(&self, _: &str) -> Result<Option<Entry>> {
            Ok(None)
        }

        fn list(&self, _: &str) -> Result<Option<Vec<Entry>>> {
            Ok(None)
        }

        fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
            Ok(Arc::new(Object { store: self.0.clone(), key: file.path().into(), entry: file.clone() }))
        }
    }

    #[test]
    fn only_a_segment_may_be_served_with_another_time_than_it_was_listed_with() {
        let at = |path: &str, second: &str| Entry::file(path, 5).with_version(second);
        let is_read = |path| held_to(&at(path, "9")).is_unchanged_in(&at(path, "7"));
        assert!(is_read("s3://b/t/_orcsieve/of.a.1.keys"));
        assert!(!is_read("s3://b/t/of.a.1.keys") && !is_read("s3://b/_orcsieve/part.orc"));
    }

    #[test]
    fn cancelling_hangs_up_on_a_server_that_never_answers() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let store = AmazonS3Builder::new()
            .with_endpoint(format!("http://{}", server.local_addr().unwrap()))
            .with_client_options(
                object_store::ClientOptions::new().with_allow_http(true).with_timeout_disabled(),
            )
            .with_bucket_name("bucket")
            .with_access_key_id("test")
            .with_secret_access_key("test-secret");
        let files = Arc::new(OneStore(Arc::new(store.build().unwrap())));
        let tasks = vec![FileTask::new(Entry::file("f", 1000))];
        let mut scan = Scan::new(files, &Schema::empty(), tasks, &ScanOptions::default()).unwrap();
        let monitor = scan.monitor();
        let silent = thread::spawn(move || {
            let (mut connection, _) = server.accept().unwrap();
            connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            io::Read::read_exact(&mut connection, &mut [0]).unwrap();
            monitor.cancel();
            io::copy(&mut connection, &mut io::sink()).unwrap();
        });
        assert_eq!(scan.step().unwrap_err().kind(), ErrorKind::Cancelled);
        silent.join().unwrap();
    }
}
