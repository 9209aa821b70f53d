//! Writing one ORC file, on the local disk or through the host's write callback.

use std::{
    ffi::{OsStr, c_char, c_int, c_void},
    io::{self, BufWriter, Write},
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    sync::Mutex,
};

use orcsieve::{
    Error, OrcWriter, Result, WriterOptions,
    arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema},
    storage::NewFile,
};

use crate::{
    arguments::{self, Mutable, required, string_bytes, unshared},
    arrow::{borrow_batch, import_schema},
    callback::{Context, call_host},
    status::{ErrorOut, give_handle, guard, orcsieve_status, release},
};

/// Writes batches as one ORC file, on the calling thread. Exclusive.
pub struct orcsieve_writer(Mutex<Option<OrcWriter<Sink>>>);

/// Appends all `size` bytes at `data` to the file. It is a callback (see above), and runs on the thread that
/// calls the writer, when it is released too.
pub type orcsieve_write_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        data: *const u8,
        size: usize,
        message: *mut *const c_char,
    ) -> c_int,
>;

enum Sink {
    Local(NewFile),
    Host(BufWriter<HostSink>),
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Local(file) => file.write(bytes),
            Self::Host(host) => host.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Local(file) => file.flush(),
            Self::Host(host) => host.flush(),
        }
    }
}

struct HostSink {
    write: orcsieve_write_callback,
    context: Context,
}

impl Write for HostSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // After a failure the host may hold part of the bytes, so nothing is offered again.
        let write = self.write.take().ok_or_else(|| io::Error::other("an earlier write failed"))?;
        // SAFETY: the bytes outlast the call, and the callback keeps the header's rules.
        unsafe { call_host(|message| write(self.context.0, bytes.as_ptr(), bytes.len(), message)) }?;
        self.write = Some(write);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// # Safety
/// As for [`arguments::settings`].
unsafe fn start(
    sink: Sink,
    schema: Option<&FFI_ArrowSchema>,
    settings: *const *const c_char,
) -> Result<orcsieve_writer> {
    let mut options = WriterOptions::default();
    // SAFETY: the caller's promise.
    for (name, value) in unsafe { arguments::settings(settings) }? {
        options = options.with_setting(name, value)?;
    }
    Ok(orcsieve_writer(Some(OrcWriter::new(sink, import_schema(schema)?.into(), &options)?).into()))
}

fn finished() -> Error {
    Error::invalid("the writer is already finished")
}

/// Starts a local file with the columns of `schema`. It appears at `path` only when it is finished, and never
/// replaces another. `settings` may be NULL. They are:
///
///   compression        zstd (the default), zlib, snappy, lz4, brotli or none
///   compression_level  the codec's level
///   bloom_columns      the columns that get bloom filters, as "a,b.c"
///   bloom_fpp          their false positive rate; 0.01
///   row_group_rows     10000
///   stripe_bytes       64 MiB
///   stripe_rows        also end a stripe at this many rows
///   chunk_bytes        the most bytes in a compression chunk; 128 KiB
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_writer_create(
    path: *const c_char,
    schema: Option<&FFI_ArrowSchema>,
    settings: *const *const c_char,
    out: Option<&mut MaybeUninit<*mut orcsieve_writer>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    // SAFETY: the header's rules.
    give_handle(out, error, || unsafe {
        let file = NewFile::create(OsStr::from_bytes(string_bytes(path, "path")?))?;
        start(Sink::Local(file), schema, settings)
    })
}

/// Like orcsieve_writer_create, but the file's bytes go to `write`, in order. They are an ORC file only once
/// orcsieve_writer_finish has succeeded. `context` must last until the writer is released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_writer_create_callback(
    write: orcsieve_write_callback,
    context: *mut c_void,
    schema: Option<&FFI_ArrowSchema>,
    settings: *const *const c_char,
    out: Option<&mut MaybeUninit<*mut orcsieve_writer>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || {
        required(write, "write")?;
        let sink = Sink::Host(BufWriter::new(HostSink { write, context: Context(context) }));
        // SAFETY: the header's rules.
        unsafe { start(sink, schema, settings) }
    })
}

/// Appends `batch`, which `schema` describes. Its columns' types must be the file's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_writer_write(
    writer: Option<&Mutable<orcsieve_writer>>,
    schema: Option<&FFI_ArrowSchema>,
    batch: Option<&FFI_ArrowArray>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    guard(error, || {
        let mut writer = unshared(required(writer, "writer")?.0.try_lock())?;
        // SAFETY: the header's rules. The writer encodes a batch at once, and keeps none of its buffers.
        writer.as_mut().ok_or_else(finished)?.write(&unsafe { borrow_batch(schema, batch) }?)
    })
}

/// Writes the rest of the file, once. A local file is synced and gets its name.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_writer_finish(
    writer: Option<&Mutable<orcsieve_writer>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    guard(error, || {
        let mut writer = unshared(required(writer, "writer")?.0.try_lock())?;
        match writer.take().ok_or_else(finished)?.finish()? {
            Sink::Local(file) => file.commit(),
            Sink::Host(_) => Ok(()),
        }
    })
}

/// Frees a writer. A local file that was not finished is removed.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_writer_release(writer: Option<Box<orcsieve_writer>>) {
    release(writer);
}
