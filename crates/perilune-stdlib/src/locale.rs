//! What the C locale changes: character classes, case and the decimal point.
//!
//! Nearly every process stays in the "C" locale, whose rules are compiled in. In any other the C library does the work.

use std::ffi::{CStr, c_int};
use std::sync::Mutex;

pub use perilune_os::locale::{are_character_rules, character_rules, collates, decimal_point, has_plain_characters};

/// `setlocale`: chooses the locale called `name`, if given, and returns the current one's name.
pub fn set(category: c_int, name: Option<&CStr>) -> Option<Vec<u8>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    // SAFETY: the name is null or a C string, and so is the answer, which is copied before the next call.
    unsafe {
        let answer = perilune_os::c::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
        (!answer.is_null()).then(|| CStr::from_ptr(answer).to_bytes().to_vec())
    }
}

/// Whether `byte` is in the class that patterns name by the lower-case `letter`.
pub fn in_class(letter: u8, byte: u8) -> bool {
    let test = match letter {
        b'a' => libc::isalpha,
        b'c' => libc::iscntrl,
        b'd' => libc::isdigit,
        b'g' => libc::isgraph,
        b'l' => libc::islower,
        b'p' => libc::ispunct,
        b's' => libc::isspace,
        b'u' => libc::isupper,
        b'w' => libc::isalnum,
        b'x' => libc::isxdigit,
        _ => return byte == 0,
    };
    // SAFETY: these functions accept every value of an unsigned char.
    unsafe { test(byte.into()) != 0 }
}

pub fn make_lowercase(text: &mut [u8]) {
    if has_plain_characters() {
        return text.make_ascii_lowercase();
    }
    for byte in text {
        // SAFETY: `tolower` accepts every value of an unsigned char.
        *byte = unsafe { libc::tolower((*byte).into()) } as u8;
    }
}

pub fn make_uppercase(text: &mut [u8]) {
    if has_plain_characters() {
        return text.make_ascii_uppercase();
    }
    for byte in text {
        // SAFETY: `toupper` accepts every value of an unsigned char.
        *byte = unsafe { libc::toupper((*byte).into()) } as u8;
    }
}
