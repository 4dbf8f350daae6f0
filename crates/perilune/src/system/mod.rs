//! What the profiler and the `perilune` program need from the operating system. Not part of the stable API.

mod fault;
mod timer;

pub use fault::at_fault;
pub(crate) use timer::{Ticks, Timer};

use std::ffi::c_int;
use std::ptr;
use std::sync::Mutex;

/// Has the next Ctrl-C call `handler`, or with none, end the process. A blocked read is not restarted after it.
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn on_next_interrupt(handler: Option<extern "C" fn(c_int)>) {
    let sa_sigaction = handler.map_or(libc::SIG_DFL, |handler| handler as libc::sighandler_t);
    // SAFETY: zeroes are an action with an empty mask, and the caller answers for the handler.
    unsafe {
        let action = libc::sigaction { sa_sigaction, sa_flags: libc::SA_RESETHAND, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGINT, &action, ptr::null_mut());
    }
}

/// Whether an address lies outside the program and its libraries, as the JIT's code does.
pub(crate) fn is_generated_code(address: usize) -> bool {
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: the address is only compared, and the call writes only to `info`.
    address != 0 && unsafe { libc::dladdr(address as *const _, info.as_mut_ptr()) } == 0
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
    // SAFETY: null means every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
    let chores = std::mem::take(&mut *CHORES.lock().unwrap());
    // A forked child leaves them to its parent.
    let own = chores.into_iter().filter(|(process, _)| *process == std::process::id());
    if own.map(|(_, chore)| chore()).filter(|succeeded| !succeeded).count() > 0 {
        // SAFETY: `exit` cannot be called again, and this always can.
        unsafe { libc::_exit(libc::EXIT_FAILURE) };
    }
}
