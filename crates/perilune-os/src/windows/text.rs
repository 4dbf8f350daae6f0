//! Lua's strings are bytes, and the system's are UTF-16. The bytes are taken to be UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStringExt as _;
use std::ptr;
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};

/// Bytes that are not UTF-8 are read in the system's code page, in which C modules give the names of files.
fn decode(bytes: &[u8]) -> Vec<u16> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.encode_utf16().collect();
    }
    let length = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
    let mut units = vec![0; length as usize];
    // SAFETY: both have this length.
    let count = unsafe { MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), length, units.as_mut_ptr(), length) };
    units.truncate(count as usize);
    units
}

/// With a zero at the end.
pub fn wide(bytes: &[u8]) -> Vec<u16> {
    let mut units = decode(bytes);
    units.push(0);
    units
}

/// Up to the first zero.
pub fn narrow(units: &[u16]) -> Vec<u8> {
    String::from_utf16_lossy(units.split(|&unit| unit == 0).next().unwrap_or(units)).into_bytes()
}

pub fn pointer_or_null(text: &Option<Vec<u16>>) -> *const u16 {
    text.as_ref().map_or(ptr::null(), |text| text.as_ptr())
}

pub trait OsStrExt {
    fn from_bytes(bytes: &[u8]) -> &Self;
    fn as_bytes(&self) -> &[u8];
}

impl OsStrExt for OsStr {
    /// Other bytes than UTF-8 cannot be borrowed as a name. They give one that no file can have.
    fn from_bytes(bytes: &[u8]) -> &OsStr {
        str::from_utf8(bytes).unwrap_or("<not UTF-8>").as_ref()
    }

    fn as_bytes(&self) -> &[u8] {
        self.as_encoded_bytes()
    }
}

pub trait OsStringExt {
    fn from_vec(bytes: Vec<u8>) -> Self;
    fn into_vec(self) -> Vec<u8>;
}

impl OsStringExt for OsString {
    fn from_vec(bytes: Vec<u8>) -> OsString {
        OsString::from_wide(&decode(&bytes))
    }

    fn into_vec(self) -> Vec<u8> {
        self.into_encoded_bytes()
    }
}
