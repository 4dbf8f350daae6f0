//! The running program's own image, and files that stand for bytes in memory.

use std::ffi::CStr;
use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, IntoRawHandle};
use std::path::{Path, PathBuf};
use std::{env, ptr, slice};
use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE, FILE_SHARE_READ};
use windows_sys::Win32::System::Diagnostics::Debug::{IMAGE_NT_HEADERS64, IMAGE_SECTION_HEADER};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

/// # Safety
/// `module` is a program or a library that stays loaded.
pub(super) unsafe fn headers_of(module: *const u8) -> &'static IMAGE_NT_HEADERS64 {
    // SAFETY: the loader has checked the headers, and the old one says where the new one is.
    unsafe { &*module.add(module.add(0x3C).cast::<u32>().read() as usize).cast() }
}

/// The program's section that holds a bundle. Here its name marks it, and not its flags.
pub fn segment_with_flags(_: u32) -> Option<&'static [u8]> {
    // SAFETY: the program's headers and its readable sections stay mapped. The table of sections follows the headers.
    unsafe {
        let program = GetModuleHandleW(ptr::null()).cast::<u8>();
        let headers = headers_of(program);
        let first = (&raw const headers.OptionalHeader).byte_add(headers.FileHeader.SizeOfOptionalHeader.into());
        let first = program.with_addr(first.addr()).cast::<IMAGE_SECTION_HEADER>();
        let sections = slice::from_raw_parts(first, headers.FileHeader.NumberOfSections.into());
        let section = sections.iter().find(|section| section.Name == crate::platform::BUNDLE_SECTION)?;
        Some(slice::from_raw_parts(program.add(section.VirtualAddress as usize), section.Misc.VirtualSize as usize))
    }
}

fn unused_name(folder: &Path) -> PathBuf {
    folder.join(format!("perilune-{:016x}.tmp", RandomState::new().hash_one(std::process::id())))
}

/// A file that has `contents`, positioned at its start. It goes when it is closed, and seldom reaches the disk.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).share_mode(0);
    options.attributes(FILE_ATTRIBUTE_TEMPORARY).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut file = options.open(unused_name(&env::temp_dir()))?;
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}

/// Like [`memory_file`], as a stream of the C runtime for reading. Null, with `errno` set, if that fails.
pub fn memory_stream(contents: &[u8], mode: &CStr) -> *mut libc::FILE {
    let note = |error: io::Error| super::errno::set(super::errno::of(&error).unwrap_or(libc::EIO));
    let Ok(file) = memory_file(contents).map_err(note) else { return ptr::null_mut() };
    let flags = libc::O_RDONLY | libc::O_NOINHERIT | if mode == c"r" { libc::O_TEXT } else { 0 };
    // SAFETY: the handle is open, and passes to the descriptor, and that to the stream.
    unsafe {
        let descriptor = libc::open_osfhandle(file.as_raw_handle() as isize, flags);
        if descriptor == -1 {
            return ptr::null_mut();
        }
        let _ = file.into_raw_handle();
        let stream = libc::fdopen(descriptor, mode.as_ptr());
        if stream.is_null() {
            libc::close(descriptor);
        }
        stream
    }
}

/// A path from which the loader can take `library`, and a file that keeps anyone from changing it while that is open.
///
/// A library cannot be removed while it is loaded. So it lies in the temporary folder under a hash of its bytes, where
/// the next run finds it again.
pub(super) fn keep_library(name: &str, library: &[u8]) -> io::Result<(File, PathBuf)> {
    let mut hash = DefaultHasher::new();
    hash.write(library);
    let folder = env::temp_dir().join(format!("perilune-{:016x}", hash.finish()));
    let path = folder.join(name);
    let hold = || {
        let (mut file, mut found) = (OpenOptions::new().read(true).share_mode(FILE_SHARE_READ).open(&path)?, vec![]);
        file.read_to_end(&mut found)?;
        if found == library { Ok(file) } else { Err(io::Error::other("another file is in its place")) }
    };
    let file = hold().or_else(|_| {
        fs::create_dir_all(&folder)?;
        let draft = unused_name(&folder);
        let written = fs::write(&draft, library).and_then(|()| fs::rename(&draft, &path));
        let _ = fs::remove_file(&draft);
        // Another process may have been first.
        hold().map_err(|error| written.err().unwrap_or(error))
    })?;
    Ok((file, path))
}
