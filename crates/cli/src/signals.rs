//! Removing unfinished files when a signal, such as Ctrl-C's, ends the command.

use std::{
    fs, io,
    mem::MaybeUninit,
    path::PathBuf,
    ptr,
    sync::{Mutex, PoisonError},
    thread,
};

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};
use signal_hook::{iterator::Signals, low_level::emulate_default_handler};
use tempfile::NamedTempFile;

/// Empty until the signals are watched. A file that has been moved or removed since stays here, to no effect.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The file that `create` makes, which a signal will remove.
pub fn removed_on_signal(create: impl FnOnce() -> io::Result<NamedTempFile>) -> io::Result<NamedTempFile> {
    let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    if unfinished.is_empty() {
        watch()?;
    }
    let file = create()?;
    unfinished.push(file.path().to_owned());
    Ok(file)
}

fn watch() -> io::Result<()> {
    let mut signals =
        Signals::new([SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| !is_ignored(*signal)))?;
    let wait = move || {
        for signal in signals.forever() {
            let unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
            unfinished.iter().for_each(|path| drop(fs::remove_file(path)));
            // The shell must see that the signal ended us, or a loop around the command would go on.
            let _ = emulate_default_handler(signal);
        }
    };
    thread::Builder::new().name("orcsieve-signals".into()).spawn(wait).map(drop)
}

/// As `nohup` leaves `SIGHUP`.
fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new action, the call only fills in `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
