//! Those of ISO C's functions that need care on Windows.

use super::files;
use libc::FILE;
use std::ffi::{c_char, c_int};

pub use libc::{clearerr, fopen, mktime, pclose, popen, remove, rename, setlocale, setvbuf, strftime, system};

pub const PATH_MAX: usize = libc::PATH_MAX as usize;

#[inline(always)]
pub fn stdin() -> *mut FILE {
    // SAFETY: the C library sets it before any code runs.
    unsafe { files::stdin }
}

#[inline(always)]
pub fn stdout() -> *mut FILE {
    // SAFETY: as for `stdin`.
    unsafe { files::stdout }
}

#[inline(always)]
pub fn stderr() -> *mut FILE {
    // SAFETY: as for `stdin`.
    unsafe { files::stderr }
}

/// # Safety
/// `format` is a C string with one conversion, of a double.
#[inline]
pub unsafe fn print_float(text: &mut [u8], format: *const c_char, value: f64) -> c_int {
    // SAFETY: the caller's promise, and the size is that of the slice.
    unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format, value) }
}

/// # Safety
/// The file is open.
#[inline]
pub unsafe fn scan_float(file: *mut FILE, value: &mut f64) -> c_int {
    // SAFETY: the caller's promise, and the format takes one pointer to a double.
    unsafe { libc::fscanf(file, c"%lf".as_ptr(), std::ptr::from_mut(value)) }
}
