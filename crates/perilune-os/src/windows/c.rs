//! Those of ISO C's functions that need care here. Names go to the C runtime as UTF-16, and an argument that it finds
//! invalid fails the call instead of ending the process.
//!
//! # Safety
//! Each function asks what its namesake in C does.

#![allow(clippy::missing_safety_doc)]

use super::text::{pointer_or_null, wide};
use libc::{FILE, tm};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::{env, ptr};

/// The longest path, in the bytes of UTF-8.
pub const PATH_MAX: usize = 3 * 32_767;

type InvalidParameterHandler = Option<extern "C" fn(*const u16, *const u16, *const u16, c_uint, usize)>;

// MinGW would otherwise take msvcrt.dll, which is not C99.
#[cfg_attr(target_env = "gnu", link(name = "ucrt"))]
unsafe extern "C" {
    safe fn __acrt_iob_func(index: c_uint) -> *mut FILE;
    safe fn _set_thread_local_invalid_parameter_handler(handler: InvalidParameterHandler) -> InvalidParameterHandler;
    fn _wfopen(name: *const u16, mode: *const u16) -> *mut FILE;
    fn _wpopen(command: *const u16, mode: *const u16) -> *mut FILE;
    fn _wremove(name: *const u16) -> c_int;
    fn _wrename(old: *const u16, new: *const u16) -> c_int;
    fn _wsystem(command: *const u16) -> c_int;
    fn _mktime64(date: *mut tm) -> i64;
    #[link_name = "strftime"]
    fn format_date(text: *mut c_char, size: usize, format: *const c_char, date: *const tm) -> usize;
    fn __stdio_common_vsprintf(
        options: u64,
        text: *mut c_char,
        size: usize,
        format: *const c_char,
        locale: *mut c_void,
        arguments: *const c_void,
    ) -> c_int;
    fn __stdio_common_vfscanf(
        options: u64,
        file: *mut FILE,
        format: *const c_char,
        locale: *mut c_void,
        arguments: *const c_void,
    ) -> c_int;
    #[link_name = "clearerr"]
    fn clear_flags(file: *mut FILE);
}

// MinGW has its own versions of these, on the x87. They are several times slower, and differ in the last digit.
// Importing them here puts the C runtime's first on the linker's line.
#[cfg(target_env = "gnu")]
#[link(name = "api-ms-win-crt-math-l1-1-0", kind = "raw-dylib")]
#[allow(dead_code, reason = "other crates call them, by declarations of their own")]
unsafe extern "C" {
    fn sin(x: f64) -> f64;
    fn cos(x: f64) -> f64;
    fn atan2(y: f64, x: f64) -> f64;
    fn exp(x: f64) -> f64;
    fn log(x: f64) -> f64;
    fn pow(x: f64, y: f64) -> f64;
    fn fmod(x: f64, y: f64) -> f64;
    fn ldexp(x: f64, exponent: c_int) -> f64;
    fn floor(x: f64) -> f64;
    fn ceil(x: f64) -> f64;
}

/// MinGW's start-up code comes later on that line, and would take these from msvcrt.dll, with its other heap.
#[cfg(target_env = "gnu")]
#[used]
static FROM_THE_SAME_RUNTIME: (unsafe extern "C" fn(usize, usize) -> *mut c_void, unsafe extern "C" fn() -> !) =
    (libc::calloc, libc::abort);

/// Has the calls of `body` report an invalid argument by `errno`.
pub(super) fn forgiving<T>(body: impl FnOnce() -> T) -> T {
    extern "C" fn ignore(_: *const u16, _: *const u16, _: *const u16, _: c_uint, _: usize) {}
    let outer = _set_thread_local_invalid_parameter_handler(Some(ignore));
    let result = body();
    _set_thread_local_invalid_parameter_handler(outer);
    result
}

unsafe fn widened(text: *const c_char) -> Vec<u16> {
    // SAFETY: the caller passes a C string.
    wide(unsafe { CStr::from_ptr(text) }.to_bytes())
}

#[inline]
pub fn stdin() -> *mut FILE {
    __acrt_iob_func(0)
}

#[inline]
pub fn stdout() -> *mut FILE {
    __acrt_iob_func(1)
}

#[inline]
pub fn stderr() -> *mut FILE {
    __acrt_iob_func(2)
}

/// Freeing the names may change `errno`, which is kept.
unsafe fn with_names<T>(names: [*const c_char; 2], call: impl FnOnce(*const u16, *const u16) -> T) -> T {
    // SAFETY: the caller passes C strings, or null.
    let names = names.map(|name| (!name.is_null()).then(|| unsafe { widened(name) }));
    super::errno::set(0);
    let result = forgiving(|| call(pointer_or_null(&names[0]), pointer_or_null(&names[1])));
    let number = super::errno::get();
    drop(names);
    super::errno::set(number);
    result
}

pub unsafe fn fopen(name: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller's promise.
    unsafe { with_names([name, mode], |name, mode| _wfopen(name, mode)) }
}

pub unsafe fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // The C runtime would search a null path for the shell.
    let has_shell = env::var_os("COMSPEC").is_some_and(|shell| Path::new(&shell).exists());
    if !has_shell && env::var_os("PATH").is_none_or(|path| path.is_empty()) {
        super::errno::set(libc::ENOENT);
        return ptr::null_mut();
    }
    // SAFETY: the caller's promise.
    unsafe { with_names([command, mode], |command, mode| _wpopen(command, mode)) }
}

pub unsafe fn pclose(file: *mut FILE) -> c_int {
    super::errno::set(0);
    // SAFETY: the caller's promise.
    unsafe { libc::pclose(file) }
}

pub unsafe fn remove(name: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { with_names([name, ptr::null()], |name, _| _wremove(name)) }
}

pub unsafe fn rename(old: *const c_char, new: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { with_names([old, new], |old, new| _wrename(old, new)) }
}

pub unsafe fn system(command: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { with_names([command, ptr::null()], |command, _| _wsystem(command)) }
}

/// Also clears `errno`, which a read from a stream that is only for writing leaves as it was.
pub unsafe fn clearerr(file: *mut FILE) {
    super::errno::set(0);
    // SAFETY: the caller's promise.
    unsafe { clear_flags(file) }
}

pub unsafe fn setvbuf(file: *mut FILE, buffer: *mut c_char, mode: c_int, size: usize) -> c_int {
    // SAFETY: the caller's promise.
    forgiving(|| unsafe { libc::setvbuf(file, buffer, mode, size) })
}

pub unsafe fn setlocale(category: c_int, name: *const c_char) -> *mut c_char {
    /// The runtime ends the process if a part of a name overflows one of its buffers.
    const LONGEST_PART: usize = 130;
    // SAFETY: the caller's promise.
    unsafe {
        let parts = (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes().split(|&byte| byte == b';'));
        if parts.is_some_and(|mut parts| parts.any(|part| part.len() > LONGEST_PART)) {
            return ptr::null_mut();
        }
        forgiving(|| libc::setlocale(category, name))
    }
}

pub unsafe fn mktime(date: *mut tm) -> i64 {
    // SAFETY: the caller's promise.
    forgiving(|| unsafe { _mktime64(date) })
}

pub unsafe fn strftime(text: *mut c_char, size: usize, format: *const c_char, date: *const tm) -> usize {
    // SAFETY: the caller's promise.
    forgiving(|| unsafe { format_date(text, size, format, date) })
}

/// Without a precision the C runtime's `%a` would keep the zeroes at its end, which Lua's does not.
fn with_least_hexadecimals(format: &[u8], value: f64) -> Option<Vec<u8>> {
    let (&letter, start) =
        format.split_last().filter(|(letter, start)| b"aA".contains(letter) && !start.contains(&b'.'))?;
    let digits = 13 - value.to_bits().trailing_zeros().min(52) / 4;
    Some([start, format!(".{digits}").as_bytes(), &[letter, 0]].concat())
}

/// `snprintf` with one double.
pub unsafe fn print_float(text: &mut [u8], format: *const c_char, value: f64) -> c_int {
    /// As C99 has it: the whole length is returned, and a tie is rounded to even.
    const OPTIONS: u64 = 1 << 1 | 1 << 5;
    // SAFETY: the caller's promise.
    let shortened = with_least_hexadecimals(unsafe { CStr::from_ptr(format) }.to_bytes(), value);
    let format = shortened.as_ref().map_or(format, |format| format.as_ptr().cast());
    let (start, arguments) = (text.as_mut_ptr().cast(), ptr::from_ref(&value).cast());
    // SAFETY: the caller's promise. A `va_list` points to the arguments.
    forgiving(|| unsafe { __stdio_common_vsprintf(OPTIONS, start, text.len(), format, ptr::null_mut(), arguments) })
}

/// `fscanf` of one double.
pub unsafe fn scan_float(file: *mut FILE, value: &mut f64) -> c_int {
    let arguments = [ptr::from_mut(value)];
    // SAFETY: the caller's promise. A `va_list` points to the arguments.
    unsafe { __stdio_common_vfscanf(0, file, c"%lf".as_ptr(), ptr::null_mut(), arguments.as_ptr().cast()) }
}
