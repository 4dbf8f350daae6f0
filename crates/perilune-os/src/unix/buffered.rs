//! The buffers of the C library's streams, used in place as its `getc_unlocked` and `putc_unlocked` macros do.
//!
//! Those macros make the start of glibc's `FILE` part of its ABI. With another C library, or in a process that has
//! started a thread, nothing is ever found buffered, and callers go the usual way.

use libc::FILE;
use std::ffi::c_int;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};

const END_AND_ERROR_FLAGS: c_int = 0x30;
/// The stream is unbuffered, or buffered by lines.
const EARLY_FLUSH_FLAGS: c_int = 0x202;

#[repr(C)]
struct Start {
    flags: c_int,
    read: *mut u8,
    read_end: *mut u8,
    bases: [*mut u8; 2],
    write: *mut u8,
    write_end: *mut u8,
}

/// # Safety
/// `file` is open, and stays so.
#[inline]
unsafe fn start_of<'a>(file: *mut FILE) -> Option<&'a mut Start> {
    static IS_ALONE: LazyLock<Option<&AtomicU8>> = LazyLock::new(|| {
        // SAFETY: the symbol is a byte that lives as long as the process. It is looked up since glibc has not always had it.
        unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr()).cast::<AtomicU8>().as_ref() }
    });
    let is_alone = cfg!(target_env = "gnu") && IS_ALONE.is_some_and(|flag| flag.load(Ordering::Relaxed) != 0);
    // SAFETY: the caller's promise, and no other thread can use the stream.
    is_alone.then(|| unsafe { &mut *file.cast() })
}

/// Appends bytes if they fit in the buffer, and tells whether they do.
///
/// # Safety
/// `file` is open.
#[inline]
pub unsafe fn write(file: *mut FILE, bytes: &[u8]) -> bool {
    // SAFETY: the caller's promise; the bytes up to the end are the buffer's.
    unsafe {
        let has_room = |start: &&mut Start| {
            start.flags & EARLY_FLUSH_FLAGS == 0 && start.write.addr() + bytes.len() < start.write_end.addr()
        };
        let Some(start) = start_of(file).filter(has_room) else { return false };
        start.write.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        start.write = start.write.add(bytes.len());
    }
    true
}

/// Shows `take` what has been read ahead. If that gives a length, so much is consumed, and the stream's error cleared.
///
/// # Safety
/// `file` is open, and `take` does not use it.
#[inline]
pub unsafe fn read<T>(file: *mut FILE, take: impl FnOnce(&[u8]) -> Option<(usize, T)>) -> Option<T> {
    // SAFETY: the caller's promise; the bytes between the two pointers are the buffer's.
    unsafe {
        let start = start_of(file).filter(|start| start.read < start.read_end)?;
        let bytes = std::slice::from_raw_parts(start.read, start.read_end.addr() - start.read.addr());
        let (length, taken) = take(bytes)?;
        start.read = bytes[length..].as_ptr().cast_mut();
        start.flags &= !END_AND_ERROR_FLAGS;
        Some(taken)
    }
}
