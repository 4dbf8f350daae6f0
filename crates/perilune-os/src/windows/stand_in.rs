//! A module imports the C API from a library that it names, such as `lua54.dll`, though a program may have the API in
//! itself. The loader takes a loaded library of that name before it searches. So one is made and loaded that has only
//! a jump for each function. A file beside the program could not do: the whole library has that name and that place.

use super::image::{headers_of, keep_library};
use super::library::Library;
use super::text::wide;
use crate::library::{Binding, Complaint};
use std::ffi::{CStr, CString, c_char};
use std::sync::Mutex;
use std::{mem, slice};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

const PAGE: usize = 0x1000;
const FILE_ALIGNMENT: usize = 0x200;
/// Of a jump, and of the slot that it goes through.
const ENTRY: usize = 8;
const DIRECTORY_SIZE: usize = 40;

/// Has the modules that are loaded from now on find the C API in this copy of Perilune, if it exports one.
pub fn offer_c_api() -> Result<(), Complaint> {
    static IS_OFFERED: Mutex<bool> = Mutex::new(false);
    let mut is_offered = IS_OFFERED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let Some(own) = Library::own().filter(|_| !*is_offered) else { return Ok(()) };
    let Ok(ask_name) = own.symbol(c"perilune_library_name") else { return Ok(()) };
    // SAFETY: `stand_in_for!` defines that function, which gives a static string.
    let name = unsafe {
        CStr::from_ptr(mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, extern "C" fn() -> *const c_char>(
            ask_name,
        )())
    };
    // SAFETY: the name ends in a zero.
    match Library(unsafe { GetModuleHandleW(wide(name.to_bytes()).as_ptr()) }) {
        Library::PROGRAM => load(own, name)?,
        loaded if loaded == own => {}
        _ => return Err([b"another ", name.to_bytes(), b" is loaded, which a module would use"].concat()),
    }
    *is_offered = true;
    Ok(())
}

fn load(own: Library, name: &CStr) -> Result<(), Complaint> {
    let functions: Vec<_> = exported_names(own).filter(|name| name.to_bytes().starts_with(b"lua")).collect();
    let addresses = functions.iter().map(|name| own.symbol(name)).collect::<Result<Vec<_>, _>>()?;
    let (library, slots) = build(name, &functions);
    let name = name.to_string_lossy();
    let (_unchanged, path) = keep_library(&name, &library)
        .map_err(|error| format!("cannot write {name} in the temporary folder: {error}").into_bytes())?;
    let path = CString::new(path.into_os_string().into_encoded_bytes()).unwrap_or_default();
    // SAFETY: the library has no initializer, and its last section is a slot for each function.
    unsafe {
        let loaded = Library::open(&path, Binding::AtOpening, false)?;
        loaded.0.byte_add(slots).cast::<std::ptr::NonNull<_>>().copy_from(addresses.as_ptr(), addresses.len());
    }
    Ok(())
}

/// In the order in which the loader searches them. The library exports something.
fn exported_names(library: Library) -> impl Iterator<Item = &'static CStr> {
    let at = move |offset: u32| library.0.wrapping_byte_add(offset as usize);
    // SAFETY: the library is this code's own, and the loader has used these tables.
    unsafe {
        let directory = at(headers_of(library.0.cast()).OptionalHeader.DataDirectory[0].VirtualAddress).cast::<u32>();
        let names = slice::from_raw_parts(at(*directory.add(8)).cast::<u32>(), *directory.add(6) as usize);
        names.iter().map(move |&name| CStr::from_ptr(at(name).cast()))
    }
}

fn words(words: impl IntoIterator<Item = usize>) -> Vec<u8> {
    words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect()
}

/// A library in the PE format, and where its slots are once it is loaded. It needs no relocation.
fn build(name: &CStr, functions: &[&CStr]) -> (Vec<u8>, usize) {
    let count = functions.len();
    let directory = PAGE + count * ENTRY;
    let addresses = directory + DIRECTORY_SIZE;
    let (names, ordinals, strings) = (addresses + 4 * count, addresses + 8 * count, addresses + 10 * count);
    let (mut text, mut starts) = (name.to_bytes_with_nul().to_vec(), Vec::new());
    for function in functions {
        starts.push(strings + text.len());
        text.extend(function.to_bytes_with_nul());
    }
    let end = strings + text.len();
    let slots = end.next_multiple_of(PAGE);
    // jmp [rip + distance]; int3; int3
    let jump = [&[0xFF, 0x25][..], &words([slots - PAGE - 6]), &[0xCC; 2]].concat();
    let mut code = [
        jump.repeat(count),
        words([0, 0, 0, strings, 1, count, count, addresses, names, ordinals]),
        words((0..count).map(|index| PAGE + index * ENTRY)),
        words(starts),
        (0..count as u16).flat_map(u16::to_le_bytes).collect(),
        text,
    ]
    .concat();
    code.resize(code.len().next_multiple_of(FILE_ALIGNMENT), 0);
    let mut library = headers(directory..end, code.len(), slots..slots + count * ENTRY);
    library.resize(FILE_ALIGNMENT, 0);
    library.append(&mut code);
    (library, slots)
}

/// The code starts at the second page, and ends with the exports.
fn headers(exports: std::ops::Range<usize>, stored_code: usize, slots: std::ops::Range<usize>) -> Vec<u8> {
    let halves = |low: usize, high: usize| low | high << 16;
    let mut old_header = [0; 16];
    (old_header[0], old_header[15]) = (u16::from_le_bytes(*b"MZ").into(), size_of::<[u32; 16]>());
    let mut directories = [0; 32];
    (directories[0], directories[1]) = (exports.start, exports.len());
    [
        words(old_header),
        b"PE\0\0".to_vec(),
        // x86-64, two sections, no symbols; an executable library for large addresses.
        words([halves(0x8664, 2), 0, 0, 0, halves(240, 0x2022)]),
        // PE32+, the sizes of code and data, no entry point, and the preferred address.
        words([0x20B, stored_code, 0, slots.len(), 0, PAGE, 0x8000_0000, 1]),
        // The alignments, and Windows 6.0.
        words([PAGE, FILE_ALIGNMENT, 6, 0, 6, 0]),
        // The sizes of the image and the headers; for a console; it may be put anywhere, and its data is not executed.
        words([slots.end.next_multiple_of(PAGE), FILE_ALIGNMENT, 0, halves(3, 0x160)]),
        // The sizes of a stack and a heap, which no library decides, and the count of directories.
        words([1 << 20, 0, PAGE, 0, 1 << 20, 0, PAGE, 0, 0, 16]),
        words(directories),
        b".text\0\0\0".to_vec(),
        words([exports.end - PAGE, PAGE, stored_code, FILE_ALIGNMENT, 0, 0, 0, 0x6000_0020]),
        b".bss\0\0\0\0".to_vec(),
        words([slots.len(), slots.start, 0, 0, 0, 0, 0, 0xC000_0080]),
    ]
    .concat()
}
