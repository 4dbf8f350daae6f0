//! The running program's own image, and files that have no name.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

/// A signed program cannot be given another segment, so none has one.
pub fn segment_with_flags(_: u32) -> Option<&'static [u8]> {
    None
}

/// A file in no folder that has `contents`, positioned at its start.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    let path = std::env::temp_dir().join(format!(".perilune-{:016x}", RandomState::new().hash_one(0)));
    let mut file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
    fs::remove_file(path)?;
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}

/// Like [`memory_file`], as a stream of the C library for reading. Null, with `errno` set, if that fails.
pub fn memory_stream(contents: &[u8], mode: &std::ffi::CStr) -> *mut libc::FILE {
    let Ok(file) = memory_file(contents) else { return std::ptr::null_mut() };
    // SAFETY: the descriptor is open, and the mode is a C string.
    let stream = unsafe { libc::fdopen(file.as_raw_fd(), mode.as_ptr()) };
    if !stream.is_null() {
        std::mem::forget(file);
    }
    stream
}

/// A path to an open file.
pub fn path_of_open_file(file: &File, _: usize) -> String {
    format!("/dev/fd/{}", file.as_raw_fd())
}
