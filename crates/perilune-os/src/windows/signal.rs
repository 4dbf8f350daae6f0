//! Ctrl-C, and last words for when the process crashes.

use std::ffi::c_int;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Diagnostics::Debug::{
    EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS, SetUnhandledExceptionFilter,
};

/// Starts a thread. No signal comes to an existing thread here.
pub fn spawn_without_signals(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(body).map(drop)
}

/// Locked while it is called, so that none is called after it has been replaced.
static ON_INTERRUPT: Mutex<Option<extern "C" fn(c_int)>> = Mutex::new(None);

/// Has the next Ctrl-C call `handler`, on a thread of its own, or with none, end the process.
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn on_next_interrupt(handler: Option<extern "C" fn(c_int)>) {
    extern "system" fn on_event(event: u32) -> i32 {
        let mut next = ON_INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner);
        let handler = next.take_if(|_| event == CTRL_C_EVENT);
        handler.map_or_else(super::process::restore_console, |handler| handler(libc::SIGINT));
        handler.is_some().into()
    }
    static INSTALL: Once = Once::new();
    *ON_INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner) = handler;
    // SAFETY: the function lasts as long as the process.
    INSTALL.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(on_event), 1) });
}

static MESSAGE: OnceLock<Box<dyn Display + Send + Sync>> = OnceLock::new();

/// Writes `message` on standard error if the process faults or C aborts it, and then lets it end. Showing the message
/// must neither allocate nor wait. Only the first one counts.
pub fn at_fault(message: impl Display + Send + Sync + 'static) {
    extern "system" fn on_exception(_: *const EXCEPTION_POINTERS) -> i32 {
        on_abort(0);
        EXCEPTION_CONTINUE_SEARCH
    }
    extern "C" fn on_abort(_: c_int) {
        // SAFETY: the handle is only borrowed. The streams of C and of Rust may be locked by the code that faulted.
        let mut error = ManuallyDrop::new(unsafe { File::from_raw_handle(io::stderr().as_raw_handle()) });
        MESSAGE.get().inspect(|message| _ = write!(error, "{message}"));
    }
    MESSAGE.get_or_init(|| Box::new(message));
    // SAFETY: the handlers only write.
    unsafe {
        SetUnhandledExceptionFilter(Some(on_exception));
        libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t);
    }
}
