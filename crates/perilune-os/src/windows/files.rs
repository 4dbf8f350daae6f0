//! The C runtime's streams, and temporary files.

use super::text::{narrow, wide};
use super::{c, check, errno};
use libc::FILE;
use std::ffi::{CStr, c_int};
use std::fs::{File, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::{Path, PathBuf};
use std::{env, io, mem};
use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, GetFileInformationByHandle};

unsafe extern "C" {
    fn _fseeki64(file: *mut FILE, offset: i64, whence: c_int) -> c_int;
    fn _ftelli64(file: *mut FILE) -> i64;
    fn _wtmpnam_s(name: *mut u16, size: usize) -> c_int;
}

/// Flushes every stream of the C runtime, and first the two that a person may be waiting for.
pub fn flush_all() {
    for stream in [c::stdout(), c::stderr(), std::ptr::null_mut()] {
        // SAFETY: the standard streams stay open, and null stands for all.
        unsafe { libc::fflush(stream) };
    }
}

/// Like [`flush_all`]. The C runtime does not wait for a stream that has nothing to write.
pub fn flush_around_blocked_thread() {
    flush_all();
}

/// The C runtime has its own list of streams, so this and the next two do nothing.
pub fn prepare_to_flush() {}

/// # Safety
/// The file is open.
pub unsafe fn remember(_: *mut FILE) {}

/// # Safety
/// The file is open.
pub unsafe fn forget(_: *mut FILE) {}

/// Returns the new position, which may be beyond what a `long` holds.
///
/// # Safety
/// The file is open.
pub unsafe fn seek(file: *mut FILE, offset: i64, whence: c_int) -> Option<i64> {
    // SAFETY: the caller's promise.
    c::forgiving(|| unsafe { (_fseeki64(file, offset, whence) == 0).then(|| _ftelli64(file)) })
}

/// A file that is open for reading.
pub struct InputFile(File);

impl InputFile {
    /// The C runtime opens it, so that a failure has the number that `fopen` would give.
    pub fn open(path: &CStr) -> io::Result<InputFile> {
        if path.is_empty() {
            errno::set(libc::EINVAL);
            return Err(errno::last_error());
        }
        let (path, flags) = (wide(path.to_bytes()), libc::O_RDONLY | libc::O_BINARY | libc::O_NOINHERIT);
        // SAFETY: the path ends in a zero. The descriptor's handle is only borrowed, until that is closed.
        c::forgiving(|| unsafe {
            let descriptor = libc::wopen(path.as_ptr(), flags);
            if descriptor == -1 {
                return Err(errno::last_error());
            }
            let file = mem::ManuallyDrop::new(File::from_raw_handle(libc::get_osfhandle(descriptor) as _)).try_clone();
            libc::close(descriptor);
            file.map(InputFile)
        })
    }

    /// Zero if the file has no size.
    pub fn size(&self) -> usize {
        self.0.metadata().map_or(0, |metadata| metadata.len() as usize)
    }
}

impl From<File> for InputFile {
    fn from(file: File) -> InputFile {
        InputFile(file)
    }
}

impl io::Read for InputFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

/// The name that `tmpnam` gives. No file has it yet.
pub fn new_temporary() -> Option<Vec<u8>> {
    let mut name = [0; MAX_PATH as usize + 1];
    // SAFETY: the size is that of the array.
    (c::forgiving(|| unsafe { _wtmpnam_s(name.as_mut_ptr(), name.len()) }) == 0).then(|| narrow(&name))
}

/// The file that has the names of this process's generated code, in `perf`'s format, opened for appending.
pub fn open_perf_map() -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(env::temp_dir().join(format!("perf-{}.map", std::process::id())))
}

/// What all the paths to one file have in common.
pub fn identity_of(path: &Path) -> Option<(u64, u64)> {
    let file = OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).ok()?;
    let mut facts = Default::default();
    // SAFETY: the handle is open, and the call writes only to the local.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) }).ok()?;
    Some((facts.dwVolumeSerialNumber.into(), u64::from(facts.nFileIndexHigh) << 32 | u64::from(facts.nFileIndexLow)))
}

/// Makes a new file that can be run. Here it has the permissions of its folder.
pub fn create_program(path: &Path, _mode: u32) -> io::Result<File> {
    File::create_new(path)
}

/// Where a user's programs keep their history, given a way to read variables.
pub fn state_folder(variable: impl Fn(&'static str) -> Option<PathBuf>) -> Option<PathBuf> {
    variable("LOCALAPPDATA")
}

/// The one spelling of a file's path, without the prefix that only the system's own calls understand.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let path = path.canonicalize()?;
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else { return Ok(path) };
    Ok(rest.strip_prefix(r"UNC\").map_or_else(|| rest.into(), |share| format!(r"\\{share}").into()))
}

/// Few users may make symbolic links, so a file is copied. `target` is relative to the alias's folder.
pub fn make_alias(target: &Path, alias: &Path) -> io::Result<()> {
    std::fs::copy(alias.parent().unwrap_or(alias).join(target), alias).map(drop)
}

/// Another handle to standard output, with no buffer.
pub fn standard_output() -> io::Result<File> {
    std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned().map(File::from)
}
