//! How processes fork and end.

use crate::process::{Ending, ForkHandlers};
use std::ffi::c_int;
use std::io;

impl Ending {
    /// Reads what `system` or `pclose` returned.
    pub fn of(status: c_int) -> Ending {
        match status {
            _ if libc::WIFSIGNALED(status) => Ending::Signal(libc::WTERMSIG(status)),
            _ if libc::WIFEXITED(status) => Ending::Exit(libc::WEXITSTATUS(status)),
            _ => Ending::Exit(status),
        }
    }
}

impl ForkHandlers {
    pub fn install(self) -> io::Result<()> {
        let [before, in_parent, in_child] = [self.before, self.in_parent, self.in_child]
            .map(|handler| handler.map(|it| it as unsafe extern "C" fn()));
        // SAFETY: the functions last as long as the code that installs them.
        match unsafe { libc::pthread_atfork(before, in_parent, in_child) } {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// Ends the process with a failure, running no handler and flushing nothing.
pub fn fail_at_once() -> ! {
    // SAFETY: it can be called at any moment, even while `exit` runs.
    unsafe { libc::_exit(libc::EXIT_FAILURE) }
}

/// What `inspect` gives in a forked copy of the process, where no other thread runs and a crash harms nothing. It is
/// empty if the copy crashes, or has not finished after `seconds`.
pub fn ask_copy(seconds: u32, inspect: impl FnOnce() -> Vec<u8>) -> io::Result<Vec<u8>> {
    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: the C library leaves its allocator usable in the child, which ends without returning.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // SAFETY: zeroes are an empty set of signals, and the calls change only this process.
            unsafe {
                libc::close(libc::STDOUT_FILENO);
                libc::close(libc::STDERR_FILENO);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                libc::signal(libc::SIGALRM, libc::SIG_DFL);
                libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
                libc::alarm(seconds);
            }
            let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(inspect));
            let _ = io::Write::write_all(&mut writer, &answer.unwrap_or_default());
            fail_at_once()
        }
        child => {
            drop(writer);
            let mut answer = Vec::new();
            let outcome = io::Read::read_to_end(&mut reader, &mut answer);
            // SAFETY: the status may be null.
            unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
            outcome.map(|_| answer)
        }
    }
}

pub use std::process::exit;

static ARGUMENTS: std::sync::OnceLock<Vec<Vec<u8>>> = std::sync::OnceLock::new();

/// With musl, `std` learns the arguments only from a `main` of its own making.
///
/// # Safety
/// These are what the C library passed to `main`.
#[inline(always)]
pub unsafe fn note_arguments(count: c_int, words: *const *const std::ffi::c_char) {
    if cfg!(target_env = "musl") {
        // SAFETY: the caller's promise.
        let word = |index| unsafe { std::ffi::CStr::from_ptr(*words.add(index)) }.to_bytes().to_vec();
        ARGUMENTS.get_or_init(|| (0..count as usize).map(word).collect());
    }
}

/// The program's name and arguments.
pub fn arguments() -> Vec<Vec<u8>> {
    ARGUMENTS.get().cloned().unwrap_or_else(|| std::env::args_os().map(|word| word.into_encoded_bytes()).collect())
}

/// What one of Perilune's own programs does first.
#[inline(always)]
pub fn prepare_program() {}
