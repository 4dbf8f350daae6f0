//! How processes end.

use std::ffi::c_int;
use std::sync::Mutex;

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
    unsafe { libc::atexit(run_chores) };
}

extern "C" fn run_chores() {
    crate::files::flush_all();
    let chores = std::mem::take(&mut *CHORES.lock().unwrap());
    // A forked child leaves them to its parent.
    let own = chores.into_iter().filter(|(process, _)| *process == std::process::id());
    if own.map(|(_, chore)| chore()).filter(|succeeded| !succeeded).count() > 0 {
        fail_at_once();
    }
}
