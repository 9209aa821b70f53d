//! `io.orcsieve.Storage` and `FileSystem` as core's traits. The twin of `HostFiles.java`.
//!
//! Nothing here refers to a Java object, which would keep those around it from being collected: each
//! native method lends its `HostFiles` through [`with_host`](host::with_host).

use std::{
    fmt, io,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use orcsieve::{
    Error,
    storage::{Entry, FileSystem, IoPolicy, LocalFileSystem, ReadRange, Source, Upload},
};

use crate::{
    guard::{Fault, Result},
    host,
    relay::{Relay, RelayedException},
    upload::JavaUpload,
    wire::{Reader, Writer},
};

/// The number of the storage that `OrcFile.open` was given, which is its caller's to close.
pub const GIVEN_STORAGE: i64 = 0;

pub struct JavaSource {
    /// Which of the host's storages it is.
    pub number: i64,
    pub name: String,
    pub size_bytes: u64,
    pub has_cheap_requests: bool,
    /// Without one, only the thread that called the library can read.
    pub relay: Option<Relay>,
}

impl Source for JavaSource {
    fn name(&self) -> &str {
        &self.name
    }

    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn io_policy(&self) -> IoPolicy {
        if self.has_cheap_requests { IoPolicy::local() } else { IoPolicy::remote() }
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        match &self.relay {
            Some(relay) if !host::is_lent() => relay.read_ranges(ranges),
            _ => host::read_ranges(self.number, ranges),
        }
    }

    fn concurrency(&self) -> usize {
        self.relay.as_ref().map_or(1, |relay| relay.concurrency)
    }
}

/// Java cannot be called after an exception, or while a handle is freed. It then closes what is left.
impl Drop for JavaSource {
    fn drop(&mut self) {
        if self.number != GIVEN_STORAGE {
            let _ = ask(Writer::default().text("close").number(self.number));
        }
    }
}

pub fn file_system(is_hosted: bool) -> Arc<dyn FileSystem> {
    if is_hosted { Arc::new(JavaFileSystem) } else { Arc::new(LocalFileSystem::default()) }
}

struct JavaFileSystem;

impl FileSystem for JavaFileSystem {
    fn file(&self, path: &str) -> orcsieve::Result<Option<Entry>> {
        Ok(look_up("file", path, |answer| answer.optional(read_entry))?)
    }

    fn list(&self, folder: &str) -> orcsieve::Result<Option<Vec<Entry>>> {
        Ok(look_up("list", folder, |answer| answer.optional(|answer| answer.list(read_entry)))?)
    }

    fn real_path(&self, folder: &str) -> orcsieve::Result<String> {
        Ok(look_up("real_path", folder, Reader::text)?)
    }

    fn open(&self, file: &Entry) -> orcsieve::Result<Arc<dyn Source>> {
        let mut answer = request(write_entry(Writer::default().text("open"), file), file.path())?;
        let source = JavaSource {
            number: answer.number()?,
            name: file.path().to_owned(),
            size_bytes: file.size_bytes(),
            has_cheap_requests: answer.flag()?,
            relay: None,
        };
        let holds_exceptions = answer.flag()?;
        Ok(if holds_exceptions { Arc::new(CheckedSource(source)) } else { Arc::new(source) })
    }

    fn create(&self, path: &str) -> orcsieve::Result<Box<dyn Upload>> {
        Ok(Box::new(JavaUpload::new(look_up("create", path, Reader::number)?, path)))
    }

    fn share_like(&self, path: &str, files: &[&Entry]) -> orcsieve::Result<()> {
        let mut message = Writer::default();
        message.text("share_like").text(path).list(files, |to, file| write_entry(to, file));
        Ok(request(&message, path).map(drop)?)
    }

    fn delete(&self, path: &str) -> orcsieve::Result<()> {
        Ok(look_up("delete", path, |_| Ok(()))?)
    }
}

/// A storage whose exceptions Java holds back, so each read must ask how it went.
struct CheckedSource(JavaSource);

impl Source for CheckedSource {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn size_bytes(&self) -> u64 {
        self.0.size_bytes()
    }

    fn io_policy(&self) -> IoPolicy {
        self.0.io_policy()
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        self.0.read_ranges(ranges)?;
        outcome(Writer::default().text("read_outcome")).map(drop)
    }
}

fn ask(request: &Writer) -> Result<Reader> {
    Ok(Reader::of(host::ask(request.as_bytes()).map_err(Error::from)?))
}

fn look_up<T>(method: &str, path: &str, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
    read(&mut request(Writer::default().text(method).text(path), path)?)
}

/// The [`outcome`] of a request that is about `path`.
pub fn request(message: &Writer, path: &str) -> Result<Reader> {
    outcome(message).map_err(|error| Fault(Error::from(error).in_file(path)))
}

/// Tables and indexes get over some failures, so Java holds their exceptions back for [`throw_if_held`].
pub fn outcome(message: &Writer) -> io::Result<Reader> {
    let mut answer = Reader::of(host::ask(message.as_bytes())?);
    let garbled = |fault: Fault| io::Error::other(fault.0);
    let kind = match answer.text().map_err(garbled)?.as_str() {
        "answer" => return Ok(answer),
        "denied" => io::ErrorKind::PermissionDenied,
        "missing" => io::ErrorKind::NotFound,
        _ => io::ErrorKind::Other,
    };
    let (number, text) = (answer.number().map_err(garbled)?, answer.text().map_err(garbled)?);
    Err(io::Error::new(kind, HeldException { number, text }))
}

#[derive(Debug)]
struct HeldException {
    number: i64,
    text: String,
}

impl fmt::Display for HeldException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for HeldException {}

/// If `error` comes of an exception that Java held back, leaves that exception pending.
pub fn throw_if_held(error: &Error) {
    let cause = error.io_error().and_then(io::Error::get_ref);
    if let Some(HeldException { number, .. }) = cause.and_then(|cause| cause.downcast_ref()) {
        let _ = ask(Writer::default().text("throw").number(*number));
    } else if cause.is_some_and(|cause| cause.is::<RelayedException>()) {
        let _ = ask(Writer::default().text("throw_relayed"));
    }
}

/// A file's path, size, version, tag and change time.
pub fn write_entry<'a>(output: &'a mut Writer, file: &Entry) -> &'a mut Writer {
    let since_1970 = file.change_time().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    output
        .text(file.path())
        .number(file.size_bytes())
        .list(file.version().as_slice(), |to, text| to.text(text))
        .list(file.tag().as_slice(), |to, text| to.text(text))
        .list(since_1970.as_slice(), |to, time| to.number(time.as_secs()).number(time.subsec_nanos()))
}

/// A folder has the size -1.
pub fn read_entry(input: &mut Reader) -> Result<Entry> {
    let path = input.text()?;
    let mut entry = match u64::try_from(input.number::<i64>()?) {
        Ok(size_bytes) => Entry::file(path, size_bytes),
        Err(_) => Entry::folder(path),
    };
    if let Some(version) = input.optional(Reader::text)? {
        entry = entry.with_version(version);
    }
    if let Some(tag) = input.optional(Reader::text)? {
        entry = entry.with_tag(tag);
    }
    if let Some((seconds, nanos)) = input.optional(|input| Ok((input.number::<i64>()?, input.number()?)))? {
        // A time before 1970 is as good as none.
        entry = entry.with_change_time(UNIX_EPOCH + Duration::new(seconds.try_into().unwrap_or(0), nanos));
    }
    Ok(match (input.optional(Reader::text)?, input.flag()?) {
        (Some(target), true) => entry.with_link_target(target),
        (Some(real_path), false) => entry.with_real_path(real_path),
        (None, _) => entry,
    })
}
