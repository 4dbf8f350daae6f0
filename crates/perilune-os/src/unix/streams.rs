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
    /// The file is open.
    pub unsafe fn remember(_: *mut FILE) {}

    /// # Safety
    /// The file is open.
    pub unsafe fn forget(_: *mut FILE) {}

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
    use std::collections::BTreeMap;
    use std::ffi::c_int;
    use std::sync::{Mutex, MutexGuard, OnceLock};

    /// A host that never asks for it takes no lock, which a fork might copy while it is held.
    static OPEN: OnceLock<Mutex<Files>> = OnceLock::new();

    /// By descriptor: the stream's address, and what the descriptor led to.
    type Files = BTreeMap<c_int, (usize, Identity)>;
    type Identity = (libc::dev_t, libc::ino_t);

    /// Linux's requests about the signal for `O_ASYNC`. `SIGIO` is what it sends anyway, so choosing that only leaves a
    /// mark, which a file that is opened again lacks. macOS needs none: it never frees a stream.
    const SET_SIGNAL: c_int = 10;
    const GET_SIGNAL: c_int = 11;
    const HAS_MARKS: bool = matches!(crate::platform::SYSTEM, crate::platform::System::Linux);

    fn open() -> Option<MutexGuard<'static, Files>> {
        OPEN.get()?.lock().ok()
    }

    /// Asking for the descriptor may wait for the stream's lock, so it comes before the list's.
    ///
    /// # Safety
    /// The file is open.
    unsafe fn open_for(file: *mut FILE) -> Option<(c_int, MutexGuard<'static, Files>)> {
        // SAFETY: the caller's promise.
        Some((OPEN.get().map(|_| unsafe { libc::fileno(file) })?, open()?))
    }

    /// Nothing for a descriptor that is closed, or is not one that Lua opened.
    fn identify(descriptor: c_int) -> Option<Identity> {
        let mut status = std::mem::MaybeUninit::uninit();
        // SAFETY: both calls take any number, and `fstat` fills the status if it succeeds.
        unsafe {
            let is_marked = !HAS_MARKS || libc::fcntl(descriptor, GET_SIGNAL) == libc::SIGIO;
            let status =
                (is_marked && libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init())?;
            Some((status.st_dev, status.st_ino))
        }
    }

    pub fn prepare_to_flush() {
        OPEN.get_or_init(Mutex::default);
    }

    /// # Safety
    /// The file is open.
    pub unsafe fn remember(file: *mut FILE) {
        // SAFETY: the caller's promise.
        let Some((descriptor, mut open)) = (unsafe { open_for(file) }) else { return };
        if HAS_MARKS {
            // SAFETY: the request takes a number.
            unsafe { libc::fcntl(descriptor, SET_SIGNAL, libc::SIGIO) };
        }
        open.extend(identify(descriptor).map(|identity| (descriptor, (file as usize, identity))));
    }

    /// # Safety
    /// The file is open.
    pub unsafe fn forget(file: *mut FILE) {
        // SAFETY: the caller's promise.
        unsafe { open_for(file) }.map(|(descriptor, mut open)| open.remove(&descriptor));
    }

    /// Flushes the streams that can take their data at once, and then perhaps the rest, for as long as none is locked.
    pub fn flush_unwritten(with_full: bool) {
        let open = open();
        // C code can close a handle's stream without a word, but not without closing its descriptor.
        let opened = open.iter().flat_map(|open| open.iter()).filter_map(|(&descriptor, &(file, identity))| {
            (identify(descriptor) == Some(identity)).then_some(file as *mut FILE)
        });
        // SAFETY: those files are open, unless C code has closed one and then put a copy of its descriptor back. Lua
        // closes none while the list is locked, and null stands for all.
        unsafe {
            [c::stdout(), c::stderr()].into_iter().chain(opened).for_each(|it| flush_if_free(it, || has_room(it)));
            if with_full {
                libc::fflush(std::ptr::null_mut());
            }
        }
    }
}
