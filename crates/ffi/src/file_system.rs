//! The host's folders and files, behind callbacks.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    mem::MaybeUninit,
    ptr,
    sync::Arc,
};

use orcsieve::{
    Error, Result,
    storage::{Entry, FileSystem, LocalFileSystem, Source},
};

use crate::{
    arguments::{required, text},
    callback::{Context, call_host},
    file::{HostFile, orcsieve_read_callback, orcsieve_release_callback},
    status::{ErrorOut, give_handle, guard, orcsieve_status, release},
};

/// Where tables and tasks find their files. Shareable. A function that takes one takes NULL for the local disk.
pub struct orcsieve_file_system(Arc<Callbacks>);

/// A file or a folder.
#[repr(C)]
pub struct orcsieve_entry {
    /// The whole path, with `/` between its parts.
    pub(crate) path: *const c_char,
    /// NULL, or text that changes whenever the file does, such as an ETag. An index serves only files
    /// whose version is the ETag that they had when it was built.
    pub(crate) version: *const c_char,
    pub(crate) size_bytes: u64,
    pub(crate) is_folder: bool,
}

/// What a find callback has found so far. It is borrowed for that call.
pub struct orcsieve_entries(Vec<Entry>);

/// Adds what it finds at `path` to `found`, or returns ENOENT if nothing is there. It is a callback (see above).
pub type orcsieve_find_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        path: *const c_char,
        found: *mut orcsieve_entries,
        message: *mut *const c_char,
    ) -> c_int,
>;

/// Opens `file`, and puts the context for its reads in `*opened`. If the file no longer has that size and
/// version, this call or a read must fail. It is a callback (see above).
pub type orcsieve_open_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        file: *const orcsieve_entry,
        opened: *mut *mut c_void,
        message: *mut *const c_char,
    ) -> c_int,
>;

impl orcsieve_entry {
    /// # Safety
    /// Its strings are null or end in a NUL.
    pub(crate) unsafe fn to_entry(&self) -> Result<Entry> {
        // SAFETY: the caller's promise.
        let path = unsafe { text(self.path, "path") }?;
        let entry = if self.is_folder { Entry::folder(path) } else { Entry::file(path, self.size_bytes) };
        if self.version.is_null() {
            return Ok(entry);
        }
        // SAFETY: the caller's promise.
        let version = unsafe { text(self.version, "version") }?;
        Ok(entry.with_version(version).with_tag(version.trim_start_matches("W/").trim_matches('"')))
    }
}

/// An entry's strings, as C needs them.
pub(crate) struct EntryText {
    path: CString,
    version: Option<CString>,
    size_bytes: u64,
}

impl EntryText {
    pub fn of(file: &Entry) -> Result<Self> {
        let version = file.version().map(c_string).transpose()?;
        Ok(Self { path: c_string(file.path())?, version, size_bytes: file.size_bytes() })
    }

    /// It points into `self`.
    pub fn for_host(&self) -> orcsieve_entry {
        let version = self.version.as_ref().map_or(ptr::null(), |version| version.as_ptr());
        orcsieve_entry { path: self.path.as_ptr(), version, size_bytes: self.size_bytes, is_folder: false }
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("`{}` holds a NUL character", text.escape_debug())))
}

struct Callbacks {
    stat: orcsieve_find_callback,
    list: orcsieve_find_callback,
    open: orcsieve_open_callback,
    read: orcsieve_read_callback,
    close: orcsieve_release_callback,
    release: orcsieve_release_callback,
    context: Context,
}

impl Callbacks {
    fn find(&self, callback: orcsieve_find_callback, path: &str) -> Result<Option<Vec<Entry>>> {
        let (callback, c_path) = (required(callback, "callback")?, c_string(path)?);
        let (mut found, mut code) = (orcsieve_entries(Vec::new()), 0);
        // SAFETY: the arguments outlast the call, and the callback keeps the header's rules.
        let outcome = unsafe {
            call_host(|message| {
                code = callback(self.context.0, c_path.as_ptr(), &raw mut found, message);
                code
            })
        };
        match outcome {
            Ok(()) => Ok(Some(found.0)),
            Err(_) if code == libc::ENOENT => Ok(None),
            Err(error) => Err(Error::from(error).in_file(path)),
        }
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the host gave the two together, and this is the context's last use.
            unsafe { release(self.context.0) }
        }
    }
}

impl FileSystem for orcsieve_file_system {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        let found = self.0.find(self.0.stat, path)?.unwrap_or_default();
        Ok(found.into_iter().find(|entry| !entry.is_folder()))
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        self.0.find(self.0.list, folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        let host = &self.0;
        let (open, strings) = (required(host.open, "open")?, EntryText::of(file)?);
        let mut opened = ptr::null_mut();
        // SAFETY: the arguments outlast the call, and the callback keeps the header's rules.
        unsafe { call_host(|message| open(host.context.0, &strings.for_host(), &raw mut opened, message)) }
            .map_err(|error| Error::from(error).in_file(file.path()))?;
        Ok(Arc::new(HostFile {
            name: file.path().to_owned(),
            size_bytes: file.size_bytes(),
            read: host.read,
            release: host.close,
            context: Context(opened),
            _file_system: Some(host.clone()),
        }))
    }
}

/// The host's file system, or the local disk for null.
pub(crate) fn resolve(file_system: Option<&orcsieve_file_system>) -> Arc<dyn FileSystem> {
    match file_system {
        Some(host) => Arc::new(orcsieve_file_system(host.0.clone())),
        None => Arc::new(LocalFileSystem::default()),
    }
}

/// Makes a file system of the host's callbacks.
///
///   stat   adds the file at the path, and nothing for a folder
///   list   adds the files and folders that are directly in the folder, in any order
///   open   opens a file that one of those gave, or a task's
///   read   reads an open file, and gets what `open` gave as its context
///   close  is called once with that context, when the file has been read; it may be NULL
///
/// They run on the thread that opens a table or drives a scan and, with the setting threads above 1, on threads
/// of its own. `context` must last until `release` is called, which happens exactly once: before this returns if
/// it fails, and otherwise when the file system and all its tables, scans and streams have been released.
/// `release` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_file_system_create(
    stat: orcsieve_find_callback,
    list: orcsieve_find_callback,
    open: orcsieve_open_callback,
    read: orcsieve_read_callback,
    close: orcsieve_release_callback,
    release: orcsieve_release_callback,
    context: *mut c_void,
    out: Option<&mut MaybeUninit<*mut orcsieve_file_system>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    let callbacks = Callbacks { stat, list, open, read, close, release, context: Context(context) };
    give_handle(out, error, move || {
        required(stat, "stat")?;
        required(list, "list")?;
        required(open, "open")?;
        required(read, "read")?;
        Ok(orcsieve_file_system(Arc::new(callbacks)))
    })
}

/// Frees the handle. Its tables and scans go on.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_file_system_release(file_system: Option<Box<orcsieve_file_system>>) {
    release(file_system);
}

/// Adds a copy of `entry` to what a find callback has found. If this fails, so must the callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_entries_add(
    found: Option<&mut orcsieve_entries>,
    entry: Option<&orcsieve_entry>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    guard(error, || {
        // SAFETY: the header's rules.
        let entry = unsafe { required(entry, "entry")?.to_entry() }?;
        required(found, "found")?.0.push(entry);
        Ok(())
    })
}
