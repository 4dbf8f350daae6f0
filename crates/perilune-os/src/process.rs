//! How processes fork and end.

use std::ffi::c_int;
use std::io;
use std::sync::{Mutex, PoisonError};

pub enum Ending {
    Exit(c_int),
    Signal(c_int),
}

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

/// What is done around every later `fork`, by the thread that calls it. It is the only thread of the child.
#[derive(Default)]
pub struct ForkHandlers {
    pub before: Option<extern "C" fn()>,
    pub in_parent: Option<extern "C" fn()>,
    pub in_child: Option<extern "C" fn()>,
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

/// Tells whether it succeeded.
type Chore = Box<dyn FnOnce() -> bool + Send>;

static CHORES: Mutex<Vec<(u32, Chore)>> = Mutex::new(Vec::new());

/// Runs `chore` when the process exits, even through `os.exit`. If it fails, so does the process.
pub fn at_exit(chore: impl FnOnce() -> bool + Send + 'static) {
    CHORES.lock().unwrap().push((std::process::id(), Box::new(chore)));
    // SAFETY: the function lasts as long as the process.
    unsafe { libc::atexit(on_exit) };
}

extern "C" fn on_exit() {
    crate::files::flush_all();
    if !run_chores() {
        fail_at_once();
    }
}

/// Does what [`at_exit`] was given, or waits for the thread that is doing it. Tells whether all succeeded.
pub fn run_chores() -> bool {
    let mut chores = CHORES.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child leaves them to its parent.
    let own = chores.drain(..).filter(|(process, _)| *process == std::process::id());
    own.map(|(_, chore)| chore()).filter(|succeeded| !succeeded).count() == 0
}
