//! Open files, on the local disk or behind the host's read callback.

use std::{
    ffi::{OsStr, c_char, c_int, c_void},
    io,
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    sync::Arc,
};

use orcsieve::{
    OrcFile,
    arrow::ffi::FFI_ArrowSchema,
    storage::{ReadRange, Source},
};

use crate::{
    arguments::{required, string_bytes},
    arrow::export_schema,
    callback::{Context, call_host},
    options::{orcsieve_scan_options, resolve},
    status::{ErrorOut, give, give_handle, orcsieve_status, release},
};

/// An ORC file whose tail has been read. Keep it to scan it many times. Shareable.
pub struct orcsieve_file(pub(crate) OrcFile);

/// A request for the `size` bytes at `offset` in the file, to be put at `data`.
#[repr(C)]
pub struct orcsieve_range {
    offset: u64,
    size: usize,
    data: *mut u8,
}

/// Fills all `count` ranges completely, in any order, and keeps no pointer to them. It is a callback
/// (see above). It runs on the thread that opens the file or drives a scan of it and, in a scan with
/// more than one thread, on the scan's own; so several calls overlap only if scans or threads do.
pub type orcsieve_read_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        ranges: *const orcsieve_range,
        count: usize,
        message: *mut *const c_char,
    ) -> c_int,
>;

/// Frees a callback's context.
pub type orcsieve_release_callback = Option<unsafe extern "C" fn(context: *mut c_void)>;

pub(crate) struct HostFile {
    pub name: String,
    pub size_bytes: u64,
    pub read: orcsieve_read_callback,
    pub release: orcsieve_release_callback,
    pub context: Context,
    /// The file system that opened it, whose own context must outlast the file's.
    pub _file_system: Option<Arc<dyn Send + Sync>>,
}

impl Source for HostFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn read_ranges(&self, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
        let read = self.read.ok_or(io::ErrorKind::InvalidInput)?;
        let for_host = |range: &mut ReadRange<'_>| orcsieve_range {
            offset: range.offset,
            size: range.buffer.len(),
            data: range.buffer.as_mut_ptr(),
        };
        let ranges: Vec<_> = ranges.iter_mut().map(for_host).collect();
        // SAFETY: the buffers outlast the call, and the callback keeps the header's rules.
        unsafe { call_host(|message| read(self.context.0, ranges.as_ptr(), ranges.len(), message)) }
    }
}

impl Drop for HostFile {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the host gave the two together, and this is the context's last use.
            unsafe { release(self.context.0) }
        }
    }
}

/// Opens one local file. `path` is in the file system's own bytes, and need not be UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_file_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut orcsieve_file>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        // SAFETY: the header's rules.
        let path = unsafe { string_bytes(path, "path") }?;
        OrcFile::open_path(OsStr::from_bytes(path)).map(orcsieve_file)
    })
}

/// Opens a file of `size_bytes` bytes that `read` fetches. `name` stands for it in messages. Its scans
/// take requests to be costly, unless their setting io_policy is "local".
///
/// `context` must last until `release` is called, which happens exactly once: before this returns if
/// it fails, and otherwise when the file and all its scans and streams have been released. `release`
/// may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_file_open_callback(
    name: *const c_char,
    size_bytes: u64,
    read: orcsieve_read_callback,
    release: orcsieve_release_callback,
    context: *mut c_void,
    out: Option<&mut MaybeUninit<*mut orcsieve_file>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    let context = Context(context);
    let mut file = HostFile { name: String::new(), size_bytes, read, release, context, _file_system: None };
    give_handle(out, error, move || {
        required(read, "read")?;
        // SAFETY: the header's rules.
        file.name = String::from_utf8_lossy(unsafe { string_bytes(name, "name") }?).into();
        OrcFile::open(Arc::new(file)).map(orcsieve_file)
    })
}

/// The columns that a scan with `options` can filter on and return. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_file_schema(
    file: Option<&orcsieve_file>,
    options: Option<&orcsieve_scan_options>,
    out: Option<&mut MaybeUninit<FFI_ArrowSchema>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give(out, FFI_ArrowSchema::empty(), error, || {
        export_schema(&*required(file, "file")?.0.schema(&resolve(options)?.scan)?)
    })
}

/// Frees the handle. Scans of the file go on.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_file_release(file: Option<Box<orcsieve_file>>) {
    release(file);
}
