//! The calling thread's locale. A host may change that at any time and tell nobody, so these ask each time.

use std::ffi::{CStr, c_int};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// What stands for the rules of the "C" locale.
const PLAIN: usize = 1;

/// Stands for the name of the locale that one category follows.
fn rules_of(mask: c_int) -> usize {
    // SAFETY: a null locale only asks for the thread's own. A name is a C string until that locale changes.
    let name =
        unsafe { libc::querylocale(mask, libc::uselocale(std::ptr::null_mut())).as_ref().map(|it| CStr::from_ptr(it)) };
    match name.map(CStr::to_bytes) {
        None | Some(b"C" | b"POSIX") => PLAIN,
        Some(name) => BuildHasherDefault::<DefaultHasher>::new().hash_one(name) as usize | 2,
    }
}

/// The first byte of the decimal point.
#[inline]
pub fn decimal_point() -> u8 {
    // SAFETY: the answer has a C string there, which has a first byte.
    unsafe { *(*libc::localeconv()).decimal_point as u8 }
}

/// Whether strings are ordered by more than their bytes.
#[inline]
pub fn collates() -> bool {
    rules_of(libc::LC_COLLATE_MASK) != PLAIN
}

/// Whether [`character_rules`] would give `rules`.
#[inline]
pub fn are_character_rules(rules: usize) -> bool {
    character_rules() == rules
}

/// Stands for the rules of character classes and case. It is never zero.
#[inline]
pub fn character_rules() -> usize {
    rules_of(libc::LC_CTYPE_MASK)
}

/// Whether classes and case are those of the "C" locale.
#[inline]
pub fn has_plain_characters() -> bool {
    character_rules() == PLAIN
}
