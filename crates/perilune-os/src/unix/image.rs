//! The running program's own image, and files that exist only in memory.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};

/// The program's loaded segments, each with its address. Finding them takes no call to the system, and no file.
fn segments() -> impl Iterator<Item = (usize, &'static libc::Elf64_Phdr)> {
    // SAFETY: the loader gives the address and the count of the program's headers, which stay mapped.
    let headers = unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const libc::Elf64_Phdr;
        std::slice::from_raw_parts(first, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    let loaded = headers.iter().filter(|it| it.p_type == libc::PT_LOAD);
    // A static program's headers do not list themselves. They follow the file's own, which starts a segment.
    let listed = headers.iter().find(|it| it.p_type == libc::PT_PHDR).map(|own| own.p_vaddr as usize);
    let implied = || Some(loaded.clone().find(|it| it.p_offset == 0)?.p_vaddr as usize + size_of::<libc::Elf64_Ehdr>());
    let bias = listed.or_else(implied).map(|linked_at| headers.as_ptr().addr().wrapping_sub(linked_at));
    loaded.filter_map(move |segment| Some((bias?.wrapping_add(segment.p_vaddr as usize), segment)))
}

/// The program's loaded segment that has all of `flags`.
pub fn segment_with_flags(flags: u32) -> Option<&'static [u8]> {
    let (start, segment) = segments().find(|(_, it)| it.p_flags & (flags | libc::PF_W) == flags)?;
    // SAFETY: the segment is mapped there for as long as the process, and is not writable.
    Some(unsafe { std::slice::from_raw_parts(start as *const u8, segment.p_filesz as usize) })
}

pub(super) fn is_in_program(address: usize) -> bool {
    segments().any(|(start, segment)| address.wrapping_sub(start) < segment.p_memsz as usize)
}

/// A file in no folder that has `contents`, positioned at its start.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"perilune".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor == -1 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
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

/// A path to an open file, which works only where `/proc` is mounted. Each `serial` gives another spelling, since the
/// loader takes a path that it has seen for the library that it found there.
pub fn path_of_open_file(file: &File, serial: usize) -> String {
    let spelling = (0..usize::BITS - serial.leading_zeros()).map(|bit| if serial >> bit & 1 == 1 { "./" } else { "/" });
    format!("/proc/self/fd/{}{}", spelling.collect::<String>(), file.as_raw_fd())
}
