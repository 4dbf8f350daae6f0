//! The C library's error number, which each thread has its own of.

use std::ffi::{CStr, c_int};

#[cfg(target_os = "linux")]
use libc::__errno_location as location;
#[cfg(target_os = "macos")]
use libc::__error as location;

#[inline]
pub fn get() -> c_int {
    // SAFETY: the C library gives each thread a valid location.
    unsafe { *location() }
}

#[inline]
pub fn set(number: c_int) {
    // SAFETY: as in `get`.
    unsafe { *location() = number };
}

pub fn message(number: c_int) -> Vec<u8> {
    let mut text = [0u8; 256];
    // SAFETY: the size given leaves the last zero in place.
    unsafe { libc::strerror_r(number, text.as_mut_ptr().cast(), text.len() - 1) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_bytes().to_vec()
}

/// That of the call to the C library that has just failed.
pub fn last_error() -> std::io::Error {
    std::io::Error::last_os_error()
}

/// C's number for an error that came from the system.
pub fn of(error: &std::io::Error) -> Option<c_int> {
    error.raw_os_error()
}
