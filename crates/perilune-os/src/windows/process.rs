//! How processes start and end.

use super::library::Library;
use super::thread::Thread;
use crate::process::{Ending, ForkHandlers};
use std::ffi::c_int;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use windows_sys::Win32::Globalization::CP_UTF8;
use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, GetConsoleOutputCP, GetStdHandle, STD_ERROR_HANDLE,
    STD_OUTPUT_HANDLE, SetConsoleMode, SetConsoleOutputCP,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

static MAIN_THREAD: OnceLock<io::Result<Thread>> = OnceLock::new();
/// The console's code page, if it has to be put back. It outlasts the process.
static CODE_PAGE: AtomicU32 = AtomicU32::new(0);

impl Ending {
    /// Reads what `system` or `pclose` returned.
    pub fn of(status: c_int) -> Ending {
        Ending::Exit(status)
    }
}

impl ForkHandlers {
    /// Windows never forks.
    pub fn install(self) -> io::Result<()> {
        Ok(())
    }
}

/// # Safety
/// Nothing is asked: what `main` gets is in the system's code page, and is not used.
pub unsafe fn note_arguments(_: std::ffi::c_int, _: *const *const std::ffi::c_char) {}

/// The program's name and arguments.
pub fn arguments() -> Vec<Vec<u8>> {
    std::env::args_os().map(|word| word.into_encoded_bytes()).collect()
}

/// What one of Perilune's own programs does first. It has the console show UTF-8 and colours.
pub fn prepare_program() {
    MAIN_THREAD.get_or_init(Thread::current);
    extern "C" fn on_exit() {
        super::files::flush_all();
        restore_console();
    }
    // SAFETY: the calls check their handles, and write only to the local. The function lasts as long as the process.
    unsafe {
        for stream in [STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].map(|stream| GetStdHandle(stream)) {
            let mut mode = 0;
            if GetConsoleMode(stream, &mut mode) == 0 {
                continue;
            }
            SetConsoleMode(stream, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
            if GetConsoleOutputCP() != CP_UTF8 {
                CODE_PAGE.store(GetConsoleOutputCP(), Ordering::SeqCst);
                SetConsoleOutputCP(CP_UTF8);
                libc::atexit(on_exit);
            }
        }
    }
}

pub(super) fn restore_console() {
    if let page @ 1.. = CODE_PAGE.swap(0, Ordering::SeqCst) {
        // SAFETY: the call takes only a number.
        unsafe { SetConsoleOutputCP(page) };
    }
}

/// Ends the process as C's `exit` does. That of `std` would skip what `atexit` was given.
pub fn exit(status: c_int) -> ! {
    let _ = io::Write::flush(&mut io::stdout());
    // SAFETY: the C runtime lets any thread call it.
    unsafe { libc::exit(status) }
}

/// Ends the process with a failure, running no handler and flushing nothing.
pub fn fail_at_once() -> ! {
    restore_console();
    // SAFETY: it can be called at any moment.
    unsafe { TerminateProcess(GetCurrentProcess(), libc::EXIT_FAILURE as u32) };
    std::process::abort()
}

/// What `inspect` gives while the program's main thread is stopped, since there is no copy to ask. It is empty if that
/// thread is in Perilune's own code, where it may be changing anything, or if there is no answer after `seconds`.
pub fn ask_copy(seconds: u32, inspect: impl FnOnce() -> Vec<u8> + Send + 'static) -> io::Result<Vec<u8>> {
    let Some(Ok(main)) = MAIN_THREAD.get() else { return Err(io::ErrorKind::Unsupported.into()) };
    let ((start, started), (answer, answered)) = (mpsc::sync_channel(1), mpsc::sync_channel(1));
    // Another thread does what may wait for a lock that the stopped one holds.
    std::thread::Builder::new().spawn(move || {
        let is_outside = |address| Library::around(address).is_some_and(|library| Some(library) != Library::own());
        let seen = started.recv().is_ok_and(is_outside).then(|| catch_unwind(AssertUnwindSafe(inspect)).ok());
        let _ = answer.send(seen.flatten().unwrap_or_default());
    })?;
    main.while_stopped(|at| {
        let _ = start.send(at.Rip as usize);
        answered.recv_timeout(Duration::from_secs(seconds.into())).unwrap_or_default()
    })
}
