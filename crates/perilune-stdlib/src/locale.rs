//! What the C locale changes: character classes, case and the decimal point.
//!
//! Nearly every process stays in the "C" locale, whose rules are compiled in. The C library is asked only once
//! [`changed`] has been called.

use std::sync::atomic::{AtomicU32, Ordering};

/// Process-wide, like the locale itself.
static EPOCH: AtomicU32 = AtomicU32::new(0);

/// Records a call of `setlocale` that may have changed the locale.
pub fn changed() {
    EPOCH.fetch_add(1, Ordering::Relaxed);
}

/// How often the locale has changed. What was derived from it is stale once this moves.
#[inline]
pub fn epoch() -> u32 {
    EPOCH.load(Ordering::Relaxed)
}

/// Whether the locale is known to be "C".
#[inline]
pub fn is_default() -> bool {
    epoch() == 0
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
