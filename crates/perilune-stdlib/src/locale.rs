//! What the C locale changes: character classes, case and the decimal point.
//!
//! Nearly every process stays in the "C" locale, whose rules are compiled in. The C library is asked only while
//! [`set`] has chosen another.

use std::ffi::{CStr, c_int};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// Process-wide, like the locale itself.
static EPOCH: AtomicU32 = AtomicU32::new(0);
static IS_DEFAULT: AtomicBool = AtomicBool::new(true);

/// `setlocale`: chooses the locale called `name`, if given, and returns the current one's name.
pub fn set(category: c_int, name: Option<&CStr>) -> Option<Vec<u8>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let call = |category, name: Option<&CStr>| {
        // SAFETY: the name is null or a C string, and so is the answer, which is copied before the next call.
        unsafe {
            let answer = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
            (!answer.is_null()).then(|| CStr::from_ptr(answer).to_bytes().to_vec())
        }
    };
    let current = call(category, name)?;
    if name.is_some() {
        IS_DEFAULT.store(call(libc::LC_ALL, None).is_some_and(|all| all == b"C"), Ordering::Relaxed);
        EPOCH.fetch_add(1, Ordering::Relaxed);
    }
    Some(current)
}

/// How often the locale has changed. What was derived from it is stale once this moves.
#[inline]
pub fn epoch() -> u32 {
    EPOCH.load(Ordering::Relaxed)
}

/// Whether the locale is known to be "C".
#[inline]
pub fn is_default() -> bool {
    IS_DEFAULT.load(Ordering::Relaxed)
}

#[inline]
pub fn decimal_point() -> u8 {
    if is_default() { b'.' } else { perilune_os::decimal_point() }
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
    if is_default() {
        return text.make_ascii_lowercase();
    }
    for byte in text {
        // SAFETY: `tolower` accepts every value of an unsigned char.
        *byte = unsafe { libc::tolower((*byte).into()) } as u8;
    }
}

pub fn make_uppercase(text: &mut [u8]) {
    if is_default() {
        return text.make_ascii_uppercase();
    }
    for byte in text {
        // SAFETY: `toupper` accepts every value of an unsigned char.
        *byte = unsafe { libc::toupper((*byte).into()) } as u8;
    }
}
