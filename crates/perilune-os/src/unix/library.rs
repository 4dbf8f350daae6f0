//! Shared libraries.

use crate::library::{Binding, Complaint};
use crate::platform::IS_STATIC;
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

/// A handle. Copies share the one opening.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Library(*mut c_void);

// SAFETY: a handle belongs to the process, and the functions that take it are thread-safe.
unsafe impl Send for Library {}

impl Library {
    /// The program, and every library whose symbols are global.
    pub const PROGRAM: Library = Library(libc::RTLD_DEFAULT);

    /// # Safety
    /// The library's initializers run, so its code must be trusted.
    pub unsafe fn open(path: &CStr, binding: Binding, is_global: bool) -> Result<Library, Complaint> {
        refuse_if_static()?;
        let binding = match binding {
            Binding::AtOpening => libc::RTLD_NOW,
            Binding::AtFirstCall => libc::RTLD_LAZY,
        };
        let scope = if is_global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
        // SAFETY: the path is a C string, and the caller answers for the library.
        or_complaint(unsafe { libc::dlopen(path.as_ptr(), binding | scope) }).map(|handle| Library(handle.as_ptr()))
    }

    pub fn symbol(self, name: &CStr) -> Result<NonNull<c_void>, Complaint> {
        refuse_if_static()?;
        // SAFETY: by the promise of `close`, the library is open.
        or_complaint(unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }

    /// # Safety
    /// Neither a copy of the handle nor anything in the library is used again.
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { libc::dlclose(self.0) };
    }
}

fn refuse_if_static() -> Result<(), Complaint> {
    const COMPLAINT: &[u8] = b"this is a static build of Perilune, which cannot load libraries or find their symbols";
    if IS_STATIC { Err(COMPLAINT.to_vec()) } else { Ok(()) }
}

fn or_complaint(answer: *mut c_void) -> Result<NonNull<c_void>, Complaint> {
    // SAFETY: `dlerror` returns null or a C string.
    let complaint = || unsafe { libc::dlerror().as_ref().map_or(c"dlopen failed", |text| CStr::from_ptr(text)) };
    NonNull::new(answer).ok_or_else(|| complaint().to_bytes().to_vec())
}

/// Whether an address lies outside the program and its libraries, as the JIT's code does.
pub fn is_generated_code(address: usize) -> bool {
    #[cfg(target_os = "linux")]
    if IS_STATIC {
        return address != 0 && !super::image::is_in_program(address);
    }
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: the address is only compared, and the call writes only to `info`.
    address != 0 && unsafe { libc::dladdr(address as *const _, info.as_mut_ptr()) } == 0
}

/// Modules find the C API by themselves, among the program's symbols.
pub fn offer_c_api() -> Result<(), Complaint> {
    Ok(())
}

/// A path from which the loader can take `library` while the file is open. Each `serial` gives another.
pub fn file_with(library: &[u8], serial: usize) -> std::io::Result<(std::fs::File, std::path::PathBuf)> {
    let file = super::image::memory_file(library)?;
    let path = super::image::path_of_open_file(&file, serial).into();
    Ok((file, path))
}
