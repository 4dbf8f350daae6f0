//! The C runtime's error number, and the system's. Each thread has its own of both.

use std::ffi::{CStr, c_char, c_int};
use std::io::{self, ErrorKind};
use std::{error, fmt};

unsafe extern "C" {
    safe fn _errno() -> *mut c_int;
    fn strerror_s(text: *mut c_char, size: usize, number: c_int) -> c_int;
}

#[inline]
pub fn get() -> c_int {
    // SAFETY: the C runtime gives each thread a valid location.
    unsafe { *_errno() }
}

#[inline]
pub fn set(number: c_int) {
    // SAFETY: as in `get`.
    unsafe { *_errno() = number };
}

pub fn message(number: c_int) -> Vec<u8> {
    let mut text = [0u8; 256];
    // SAFETY: the size is that of the array.
    unsafe { strerror_s(text.as_mut_ptr().cast(), text.len(), number) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_bytes().to_vec()
}

/// The numbers of `std`'s errors are the system's, so one of C's is carried as this.
#[derive(Debug)]
struct Number(c_int);

impl error::Error for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&message(self.0)))
    }
}

const KINDS: [(ErrorKind, c_int); 12] = [
    (ErrorKind::NotFound, libc::ENOENT),
    (ErrorKind::PermissionDenied, libc::EACCES),
    (ErrorKind::AlreadyExists, libc::EEXIST),
    (ErrorKind::InvalidInput, libc::EINVAL),
    (ErrorKind::InvalidFilename, libc::EINVAL),
    (ErrorKind::BrokenPipe, libc::EPIPE),
    (ErrorKind::OutOfMemory, libc::ENOMEM),
    (ErrorKind::StorageFull, libc::ENOSPC),
    (ErrorKind::NotADirectory, libc::ENOTDIR),
    (ErrorKind::IsADirectory, libc::EISDIR),
    (ErrorKind::ResourceBusy, libc::EBUSY),
    (ErrorKind::AddrInUse, libc::EADDRINUSE),
];

/// That of the call to the C runtime that has just failed.
pub fn last_error() -> io::Error {
    let number = get();
    let kind = KINDS.iter().find(|(_, known)| *known == number).map_or(ErrorKind::Other, |&(kind, _)| kind);
    io::Error::new(kind, Number(number))
}

/// C's number for an error that came from the system.
pub fn of(error: &io::Error) -> Option<c_int> {
    let carried = error.get_ref().and_then(|inner| inner.downcast_ref()).map(|&Number(number)| number);
    let by_kind = KINDS.iter().find(|(kind, _)| *kind == error.kind()).map(|&(_, number)| number);
    carried.or(error.raw_os_error().and(by_kind))
}
