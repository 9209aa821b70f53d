//! Writing one object: in one request if it is small, and otherwise in parts.

use std::{
    io::{self, Write},
    mem,
    sync::Arc,
};

use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayloadMut, path::Path};
use orcsieve::{Error, Result, storage::Upload};
use tokio::task::JoinSet;

use crate::runtime::{block_on, io_error};

/// S3 takes 10,000 parts of at least 5 MiB, and some stores want all but the last of one size.
const PART_BYTES: usize = 8 << 20;

/// With the part that is being filled, these are all the memory that an upload holds.
const MAX_PARTS_IN_FLIGHT: usize = 3;

const BLOCK_BYTES: usize = 256 << 10;

/// An object that appears when it is committed.
pub(crate) struct NewObject {
    store: Arc<dyn ObjectStore>,
    key: Path,
    url: String,
    part: PutPayloadMut,
    /// There from the first full part until the commit.
    multipart: Option<Box<dyn MultipartUpload>>,
    in_flight: JoinSet<object_store::Result<()>>,
}

fn new_part() -> PutPayloadMut {
    PutPayloadMut::new().with_block_size(BLOCK_BYTES)
}

impl NewObject {
    pub fn new(store: Arc<dyn ObjectStore>, key: Path, url: &str) -> Self {
        Self { store, key, url: url.to_owned(), part: new_part(), multipart: None, in_flight: JoinSet::new() }
    }

    async fn send_part(&mut self) -> io::Result<()> {
        self.wait_until_in_flight(MAX_PARTS_IN_FLIGHT - 1).await?;
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            none => none.insert(self.store.put_multipart(&self.key).await.map_err(io_error)?),
        };
        self.in_flight.spawn(multipart.put_part(mem::replace(&mut self.part, new_part()).freeze()));
        Ok(())
    }

    async fn wait_until_in_flight(&mut self, parts: usize) -> io::Result<()> {
        while self.in_flight.len() > parts
            && let Some(sent) = self.in_flight.join_next().await
        {
            sent?.map_err(io_error)?;
        }
        Ok(())
    }

    async fn finish(&mut self) -> io::Result<()> {
        if self.multipart.is_none() {
            let whole = mem::take(&mut self.part).freeze();
            return self.store.put(&self.key, whole).await.map(drop).map_err(io_error);
        }
        // A part is sent only once a byte follows it, so the last is never empty.
        self.send_part().await?;
        self.wait_until_in_flight(0).await?;
        if let Some(multipart) = &mut self.multipart {
            multipart.complete().await.map_err(io_error)?;
        }
        self.multipart = None;
        Ok(())
    }
}

impl Write for NewObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.content_length() == PART_BYTES && !bytes.is_empty() {
            block_on(self.send_part())??;
        }
        let taken = bytes.len().min(PART_BYTES - self.part.content_length());
        self.part.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for NewObject {
    fn commit(mut self: Box<Self>) -> Result<()> {
        block_on(self.finish()).flatten().map_err(|error| Error::from(error).at(&self.url))
    }
}

/// A store keeps the parts of an upload, unseen, until that is completed or aborted.
impl Drop for NewObject {
    fn drop(&mut self) {
        if let Some(mut multipart) = self.multipart.take() {
            let _ = block_on(async {
                // A part that is still on its way could outlive the abort.
                while self.in_flight.join_next().await.is_some() {}
                multipart.abort().await
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use futures::FutureExt;
    use object_store::{PutPayload, PutResult, UploadPart, memory::InMemory};

    use super::*;

    #[test]
    fn an_object_of_any_size_appears_whole_at_its_commit() {
        for size in [0, 1, PART_BYTES, PART_BYTES + 1, 5 * PART_BYTES] {
            let (store, key) = (Arc::new(InMemory::new()), Path::from("k"));
            let mut content = b"seven b".repeat(size / 7 + 1);
            content.truncate(size);
            let mut upload = Box::new(NewObject::new(store.clone(), key.clone(), "k"));
            for piece in content.chunks(3_000_000) {
                upload.write_all(piece).unwrap();
                assert!(upload.in_flight.len() <= MAX_PARTS_IN_FLIGHT);
            }
            assert!(block_on(store.head(&key)).unwrap().is_err());
            upload.commit().unwrap();
            let stored = block_on(async { store.get(&key).await?.bytes().await }).unwrap().unwrap();
            assert!(stored == content, "{size}");
        }
    }

    /// Fails the call of that name, and notes all.
    #[derive(Debug)]
    struct Failing(&'static str, Arc<Mutex<Vec<&'static str>>>);

    impl Failing {
        fn call(&self, name: &'static str) -> object_store::Result<()> {
            self.1.lock().unwrap().push(name);
            let refusal = || object_store::Error::Generic { store: "test", source: "refused".into() };
            if name == self.0 { Err(refusal()) } else { Ok(()) }
        }
    }

    #[async_trait::async_trait]
    impl MultipartUpload for Failing {
        fn put_part(&mut self, _: PutPayload) -> UploadPart {
            std::future::ready(self.call("part")).boxed()
        }

        async fn complete(&mut self) -> object_store::Result<PutResult> {
            self.call("complete").map(|()| PutResult { e_tag: None, version: None })
        }

        async fn abort(&mut self) -> object_store::Result<()> {
            self.call("abort")
        }
    }

    #[test]
    fn an_upload_is_aborted_unless_its_commit_succeeds() {
        let calls = |failing, commits: bool| {
            let calls = Arc::default();
            let mut upload = Box::new(NewObject::new(Arc::new(InMemory::new()), "k".into(), "s3://b/k"));
            upload.multipart = Some(Box::new(Failing(failing, Arc::clone(&calls))));
            upload.write_all(b"keys").unwrap();
            let outcome = commits.then(move || upload.commit().map_err(|error| error.to_string()));
            (calls.lock().unwrap().join(" "), outcome)
        };
        let refused = Some(Err("s3://b/k: refused".to_owned()));
        assert_eq!(calls("", true), ("part complete".into(), Some(Ok(()))));
        assert_eq!(calls("", false), ("abort".into(), None));
        assert_eq!(calls("part", true), ("part abort".into(), refused.clone()));
        assert_eq!(calls("complete", true), ("part complete abort".into(), refused));
    }
}
