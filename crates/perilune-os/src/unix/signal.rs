//! Ctrl-C, last words for when the process crashes, and threads that take no signal.

use std::ffi::c_int;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::sync::OnceLock;

/// Starts a thread with every signal blocked from its first instruction. A signal that the program's own threads block,
/// to wait for it, would otherwise be given to this one.
pub fn spawn_without_signals(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: zeroes are a set of signals, and the calls write only to the two locals and this thread's mask.
    unsafe {
        let (mut all, mut own) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut own);
        let spawned = std::thread::Builder::new().name(name.into()).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &own, std::ptr::null_mut());
        spawned.map(drop)
    }
}

/// Has the next Ctrl-C call `handler`, or with none, end the process. A blocked read is not restarted after it.
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn on_next_interrupt(handler: Option<extern "C" fn(c_int)>) {
    // SAFETY: the caller's promise.
    unsafe { handle_once(libc::SIGINT, handler) };
}

unsafe fn handle_once(signal: c_int, handler: Option<extern "C" fn(c_int)>) {
    let sa_sigaction = handler.map_or(libc::SIG_DFL, |handler| handler as libc::sighandler_t);
    // SAFETY: zeroes are an action with an empty mask, and the caller answers for the handler.
    unsafe {
        let action = libc::sigaction { sa_sigaction, sa_flags: libc::SA_RESETHAND, ..mem::zeroed() };
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

static MESSAGE: OnceLock<Box<dyn Display + Send + Sync>> = OnceLock::new();

/// Writes `message` on standard error if the process faults or aborts, and then lets the signal end it. Showing the
/// message must neither allocate nor wait. Only the first one counts.
pub fn at_fault(message: impl Display + Send + Sync + 'static) {
    MESSAGE.get_or_init(|| Box::new(message));
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT] {
        // SAFETY: the handler only writes and raises.
        unsafe { handle_once(signal, Some(on_fault)) };
    }
}

extern "C" fn on_fault(signal: c_int) {
    // SAFETY: the descriptor is only borrowed. The streams of C and of Rust may be locked by the code that faulted.
    let mut error = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    if let Some(message) = MESSAGE.get() {
        let _ = write!(error, "{message}");
    }
    // SAFETY: the default action is back, and is taken when this handler returns.
    unsafe { libc::raise(signal) };
}
