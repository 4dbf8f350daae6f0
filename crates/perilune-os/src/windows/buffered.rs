//! The C runtime keeps the buffers of its streams to itself, so nothing is ever found buffered.

use libc::FILE;

/// # Safety
/// The file is open.
#[inline]
pub unsafe fn write(_: *mut FILE, _: &[u8]) -> bool {
    false
}

/// # Safety
/// The file is open.
#[inline]
pub unsafe fn read<T>(_: *mut FILE, _: impl FnOnce(&[u8]) -> Option<(usize, T)>) -> Option<T> {
    None
}
