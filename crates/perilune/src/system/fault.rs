//! Last words, for when the process crashes.

use std::ffi::c_int;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::sync::OnceLock;

static MESSAGE: OnceLock<Box<dyn Display + Send + Sync>> = OnceLock::new();

/// Writes `message` on standard error if the process faults or aborts, and then lets the signal end it. Showing the
/// message must neither allocate nor wait. Only the first one counts.
pub fn at_fault(message: impl Display + Send + Sync + 'static) {
    MESSAGE.get_or_init(|| Box::new(message));
    let sa_sigaction = on_fault as extern "C" fn(_) as libc::sighandler_t;
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT] {
        // SAFETY: zeroes are an action with an empty mask, and the handler only writes and raises.
        unsafe {
            let action = libc::sigaction { sa_sigaction, sa_flags: libc::SA_RESETHAND, ..mem::zeroed() };
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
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
