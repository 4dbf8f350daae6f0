//! Flushing all the C library's streams. `fflush(NULL)` locks each in turn, even one that is only being read, and waits
//! at one that is full. So this goes through a list of them first.

use crate::stack::cancellable;
use libc::FILE;
use std::ffi::c_int;

pub use list::{forget, prepare_to_flush, remember};

unsafe extern "C" {
    fn ftrylockfile(file: *mut FILE) -> c_int;
    fn funlockfile(file: *mut FILE);
}

/// Flushes every stream. With GNU's library, one that has to wait for its reader holds up no other.
pub fn flush_all() {
    #[cfg(target_env = "gnu")]
    list::flush_unwritten(false);
    // SAFETY: null stands for all of them.
    cancellable(|| unsafe { libc::fflush(std::ptr::null_mut()) });
}

/// Flushes what it can as the process ends, while another thread may be blocked on any stream, and holding its lock.
/// [`prepare_to_flush`] must have been called before the streams were opened.
pub fn flush_around_blocked_thread() {
    list::flush_unwritten(true);
}

/// # Safety
/// The file is open.
unsafe fn has_room(file: *mut FILE) -> bool {
    // SAFETY: the caller's promise, and `poll` is given one entry.
    unsafe { libc::poll(&mut libc::pollfd { fd: libc::fileno(file), events: libc::POLLOUT, revents: 0 }, 1, 0) > 0 }
}

/// Flushes a stream that no other thread is using, if it is `wanted`.
///
/// # Safety
/// The file is open.
unsafe fn flush_if_free(file: *mut FILE, wanted: impl FnOnce() -> bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if ftrylockfile(file) == 0 {
            if wanted() {
                libc::fflush(file);
            }
            funlockfile(file);
        }
    }
}

/// GNU's library shows its own list.
#[cfg(target_env = "gnu")]
mod list {
    use super::{FILE, flush_if_free, has_room};
    use std::ffi::c_void;

    unsafe extern "C" {
        fn _IO_list_lock();
        fn _IO_list_unlock();
        fn _IO_iter_begin() -> *mut c_void;
        fn _IO_iter_end() -> *mut c_void;
        fn _IO_iter_next(place: *mut c_void) -> *mut c_void;
        fn _IO_iter_file(place: *mut c_void) -> *mut FILE;
        fn __fpending(file: *mut FILE) -> usize;
    }

    pub fn prepare_to_flush() {}

    /// # Safety
    /// The file stays open until it has been forgotten.
    pub unsafe fn remember(_: *mut FILE) {}

    pub fn forget(_: *mut FILE) {}

    /// Flushes the streams that can take their data at once, and then perhaps the full ones that no thread is using.
    pub fn flush_unwritten(with_full: bool) {
        // SAFETY: no stream is freed while the list is locked.
        unsafe {
            let unwritten = || {
                let places = std::iter::successors(Some(_IO_iter_begin()), |&at| {
                    (at != _IO_iter_end()).then(|| _IO_iter_next(at))
                });
                places
                    .filter(|&at| at != _IO_iter_end())
                    .map(|at| _IO_iter_file(at))
                    .filter(|&file| __fpending(file) > 0)
            };
            _IO_list_lock();
            unwritten().filter(|&file| has_room(file)).for_each(|file| _ = libc::fflush(file));
            unwritten().filter(|_| with_full).for_each(|file| flush_if_free(file, || true));
            _IO_list_unlock();
        }
    }
}

/// Other libraries hide theirs, so this is a list of the files that Lua has opened.
#[cfg(not(target_env = "gnu"))]
mod list {
    use super::{FILE, flush_if_free, has_room};
    use crate::c;
    use std::collections::BTreeSet;
    use std::sync::{Mutex, MutexGuard, OnceLock};

    /// A host that never asks for it takes no lock, which a fork might copy while it is held.
    static OPEN: OnceLock<Mutex<BTreeSet<usize>>> = OnceLock::new();

    fn open() -> Option<MutexGuard<'static, BTreeSet<usize>>> {
        OPEN.get()?.lock().ok()
    }

    pub fn prepare_to_flush() {
        OPEN.get_or_init(Mutex::default);
    }

    /// # Safety
    /// The file stays open until it has been forgotten.
    pub unsafe fn remember(file: *mut FILE) {
        open().map(|mut open| open.insert(file as usize));
    }

    pub fn forget(file: *mut FILE) {
        open().map(|mut open| open.remove(&(file as usize)));
    }

    /// Flushes the streams that can take their data at once, and then perhaps the rest, for as long as none is locked.
    pub fn flush_unwritten(with_full: bool) {
        let open = open();
        let opened = open.iter().flat_map(|open| open.iter().map(|&file| file as *mut FILE));
        // SAFETY: no listed file is closed while the list is locked, and null stands for all.
        unsafe {
            [c::stdout(), c::stderr()].into_iter().chain(opened).for_each(|it| flush_if_free(it, || has_room(it)));
            if with_full {
                libc::fflush(std::ptr::null_mut());
            }
        }
    }
}
