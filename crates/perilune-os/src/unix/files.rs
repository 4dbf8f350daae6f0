//! The C library's streams, and temporary files.

use crate::stack::cancellable;
use libc::FILE;
use std::ffi::{CStr, c_int};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use super::streams::{flush_all, flush_around_blocked_thread, forget, prepare_to_flush, remember};

unsafe extern "C" {
    #[cfg_attr(target_os = "macos", link_name = "__stdinp")]
    pub static stdin: *mut FILE;
    #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
    pub static stdout: *mut FILE;
    #[cfg_attr(target_os = "macos", link_name = "__stderrp")]
    pub static stderr: *mut FILE;
}

/// Returns the new position, which may be beyond what a `long` holds.
///
/// # Safety
/// The file is open.
pub unsafe fn seek(file: *mut FILE, offset: i64, whence: c_int) -> Option<i64> {
    // SAFETY: the caller's promise.
    unsafe { (libc::fseeko(file, offset, whence) == 0).then(|| libc::ftello(file)) }
}

/// A file that is open for reading. Unlike one of `std`, it lets the thread be cancelled while it is in use.
pub struct InputFile(c_int);

impl InputFile {
    pub fn open(path: &CStr) -> io::Result<InputFile> {
        // SAFETY: the path is a C string.
        let descriptor = cancellable(|| unsafe { libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) });
        if descriptor == -1 { Err(io::Error::last_os_error()) } else { Ok(InputFile(descriptor)) }
    }

    /// Zero if the file has no size.
    pub fn size(&self) -> usize {
        // SAFETY: zeroes are a `stat`, which the call fills in or leaves alone.
        unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            libc::fstat(self.0, &mut status);
            status.st_size as usize
        }
    }
}

impl From<File> for InputFile {
    fn from(file: File) -> InputFile {
        InputFile(std::os::fd::IntoRawFd::into_raw_fd(file))
    }
}

impl io::Read for InputFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the descriptor is open, and the slice has this length.
        let count = cancellable(|| unsafe { libc::read(self.0, buffer.as_mut_ptr().cast(), buffer.len()) });
        usize::try_from(count).map_err(|_| io::Error::last_os_error())
    }
}

impl Drop for InputFile {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        cancellable(|| unsafe { libc::close(self.0) });
    }
}

/// Makes an empty file, and returns its name.
pub fn new_temporary() -> Option<Vec<u8>> {
    let mut name = *b"/tmp/lua_XXXXXX\0";
    // SAFETY: the template is a C string that may be overwritten, and the descriptor is this call's own.
    let made = cancellable(|| unsafe {
        let descriptor = libc::mkstemp(name.as_mut_ptr().cast());
        descriptor != -1 && libc::close(descriptor) == 0
    });
    made.then(|| name[..name.len() - 1].to_vec())
}

/// The file in which `perf` looks for the names of this process's generated code, opened for appending. It lies in
/// `/tmp`, where anyone can plant a link, so none is followed.
pub fn open_perf_map() -> io::Result<File> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// What all the paths to one file have in common.
pub fn identity_of(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Makes a new file that can be run by those whom `mode` names.
pub fn create_program(path: &Path, mode: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)
}

/// Where a user's programs keep their history, given a way to read variables.
pub fn state_folder(variable: impl Fn(&'static str) -> Option<PathBuf>) -> Option<PathBuf> {
    let chosen = variable("XDG_STATE_HOME").filter(|path| path.is_absolute());
    chosen.or_else(|| Some(variable("HOME")?.join(".local/state")))
}

/// The one spelling of a file's path.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// `target` is relative to the alias's folder.
pub fn make_alias(target: &Path, alias: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, alias)
}

/// Another handle to standard output, with no buffer.
pub fn standard_output() -> io::Result<File> {
    std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(File::from)
}
