//! The C library's streams, and temporary files.

use libc::FILE;
use std::ffi::c_int;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;

unsafe extern "C" {
    pub static stdin: *mut FILE;
    pub static stdout: *mut FILE;
    pub static stderr: *mut FILE;
}

pub use libc::{pclose as close_process, popen as open_process};

/// Flushes every stream of the C library.
pub fn flush_all() {
    // SAFETY: null stands for all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Returns the new position, which may be beyond what a `long` holds.
///
/// # Safety
/// The file is open.
pub unsafe fn seek(file: *mut FILE, offset: i64, whence: c_int) -> Option<i64> {
    // SAFETY: the caller's promise.
    unsafe { (libc::fseeko(file, offset, whence) == 0).then(|| libc::ftello(file)) }
}

/// Makes an empty file, and returns its name.
pub fn new_temporary() -> Option<Vec<u8>> {
    let mut name = *b"/tmp/lua_XXXXXX\0";
    // SAFETY: the template is a C string that may be overwritten, and the descriptor is this call's own.
    let made = unsafe {
        let descriptor = libc::mkstemp(name.as_mut_ptr().cast());
        descriptor != -1 && libc::close(descriptor) == 0
    };
    made.then(|| name[..name.len() - 1].to_vec())
}

/// The file in which `perf` looks for the names of this process's generated code, opened for appending. It lies in
/// `/tmp`, where anyone can plant a link, so none is followed.
pub fn open_perf_map() -> io::Result<File> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)
}
