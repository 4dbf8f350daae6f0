//! How processes fork and end.

use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

pub use crate::system::process::*;

pub enum Ending {
    Exit(c_int),
    Signal(c_int),
}

/// What is done around every later `fork`, by the thread that calls it. It is the only thread of the child.
#[derive(Default)]
pub struct ForkHandlers {
    pub before: Option<extern "C" fn()>,
    pub in_parent: Option<extern "C" fn()>,
    pub in_child: Option<extern "C" fn()>,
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
