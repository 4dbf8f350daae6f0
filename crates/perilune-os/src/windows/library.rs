//! Dynamic-link libraries.

use super::text::{narrow, wide};
use crate::library::{Binding, Complaint};
use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use windows_sys::Win32::Foundation::{FreeLibrary, GetLastError};
use windows_sys::Win32::System::Diagnostics::Debug::{
    FORMAT_MESSAGE_FROM_SYSTEM, FORMAT_MESSAGE_IGNORE_INSERTS, FormatMessageW,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleHandleExW,
    GetModuleHandleW, GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};

pub use super::stand_in::offer_c_api;

/// Where LuaJIT looks for a symbol that the program lacks.
const SYSTEM_LIBRARIES: [&str; 4] = ["ucrtbase.dll", "kernel32.dll", "user32.dll", "gdi32.dll"];

/// A handle. Copies share the one opening.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Library(pub(super) *mut c_void);

// SAFETY: a handle belongs to the process, and the functions that take it are thread-safe.
unsafe impl Send for Library {}

impl Library {
    /// The program, the library that Perilune is in, and the system's basic ones.
    pub const PROGRAM: Library = Library(ptr::null_mut());

    /// Windows binds every import at once, and has no global scope.
    ///
    /// # Safety
    /// The library's initializers run, so its code must be trusted.
    pub unsafe fn open(path: &CStr, _: Binding, _is_global: bool) -> Result<Library, Complaint> {
        let path = wide(path.to_bytes());
        // SAFETY: the path ends in a zero, and the caller answers for the library.
        or_complaint(unsafe { LoadLibraryExW(path.as_ptr(), ptr::null_mut(), 0) }).map(|it| Library(it.as_ptr()))
    }

    pub fn symbol(self, name: &CStr) -> Result<NonNull<c_void>, Complaint> {
        if self != Library::PROGRAM {
            // SAFETY: by the promise of `close`, the library is open.
            let address = unsafe { GetProcAddress(self.0, name.as_ptr().cast()) };
            return or_complaint(address.map_or(ptr::null_mut(), |address| address as *mut c_void));
        }
        // SAFETY: null names the program.
        let program = Library(unsafe { GetModuleHandleW(ptr::null()) });
        let mut others = Library::own().into_iter().chain(SYSTEM_LIBRARIES.into_iter().filter_map(Library::of_system));
        program.symbol(name).or_else(|complaint| {
            others.find_map(|it| it.symbol(name).ok()).or_else(|| inline_function(name)).ok_or(complaint)
        })
    }

    /// # Safety
    /// Neither a copy of the handle nor anything in the library is used again.
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { FreeLibrary(self.0) };
    }

    /// It stays loaded for good.
    fn of_system(name: &str) -> Option<Library> {
        let name = wide(name.as_bytes());
        // SAFETY: the name ends in a zero, and only the system's folder is searched.
        let handle = unsafe { LoadLibraryExW(name.as_ptr(), ptr::null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32) };
        (!handle.is_null()).then_some(Library(handle))
    }

    /// The program or the library that this code is in.
    pub(super) fn own() -> Option<Library> {
        Library::around(is_generated_code as *const () as usize)
    }

    pub(super) fn around(address: usize) -> Option<Library> {
        let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
        let mut handle = ptr::null_mut();
        // SAFETY: the address is only compared, and the call writes only to the local.
        (unsafe { GetModuleHandleExW(flags, address as *const u16, &mut handle) } != 0).then_some(Library(handle))
    }
}

/// The C runtime's DLL lacks these, which its headers define. LuaJIT's usual build exports copies.
fn inline_function(wanted: &CStr) -> Option<NonNull<c_void>> {
    macro_rules! among {
        ($($name:ident)*) => {{
            #[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
            #[allow(clashing_extern_declarations, reason = "only their addresses are taken")]
            unsafe extern "C" {
                $(fn $name();)*
            }
            [$((stringify!($name), $name as *mut c_void)),*]
        }};
    }
    let functions = among!(printf fprintf sprintf snprintf sscanf fscanf vprintf vfprintf vsprintf vsnprintf);
    NonNull::new(functions.into_iter().find(|(name, _)| name.as_bytes() == wanted.to_bytes())?.1)
}

/// A path from which the loader can take `library` while the file is open.
pub fn file_with(library: &[u8], _serial: usize) -> io::Result<(File, PathBuf)> {
    // The loader takes a library for another of the same name only where it is given no folder.
    super::image::keep_library("module.dll", library)
}

/// The system's message ends in a line break, which Lua passes on.
fn or_complaint(answer: *mut c_void) -> Result<NonNull<c_void>, Complaint> {
    NonNull::new(answer).ok_or_else(|| {
        let (flags, mut text) = (FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, [0; 512]);
        // SAFETY: the size is that of the array.
        unsafe {
            let error = GetLastError();
            match FormatMessageW(flags, ptr::null(), error, 0, text.as_mut_ptr(), text.len() as u32, ptr::null()) {
                0 => format!("system error {error}\n").into_bytes(),
                _ => narrow(&text),
            }
        }
    })
}

/// Whether an address lies outside the program and its libraries, as the JIT's code does.
pub fn is_generated_code(address: usize) -> bool {
    address != 0 && Library::around(address).is_none()
}
