//! The calling thread's locale. A host may change that at any time and tell nobody, so these ask each time.

use std::ffi::{c_int, c_uint};

/// What stands for the rules of the "C" locale.
const PLAIN_RULES: usize = 1;

unsafe extern "C" {
    /// The start of C's `lconv`.
    safe fn localeconv() -> *const *const u8;
    safe fn ___lc_locale_name_func() -> *const *const u16;
    safe fn ___lc_codepage_func() -> c_uint;
}

#[inline]
fn is_plain(category: c_int) -> bool {
    // SAFETY: the array has a name for each category, which is null for the "C" locale.
    unsafe { (*___lc_locale_name_func().add(category as usize)).is_null() }
}

/// The first byte of the decimal point.
#[inline]
pub fn decimal_point() -> u8 {
    // SAFETY: the first field is a C string, so it has a first byte.
    unsafe { **localeconv() }
}

/// Whether strings are ordered by more than their bytes.
#[inline]
pub fn collates() -> bool {
    !is_plain(libc::LC_COLLATE)
}

/// Whether [`character_rules`] would give `rules`.
#[inline]
pub fn are_character_rules(rules: usize) -> bool {
    character_rules() == rules
}

/// Stands for the rules of character classes and case, which the code page decides.
#[inline]
pub fn character_rules() -> usize {
    if has_plain_characters() { PLAIN_RULES } else { PLAIN_RULES + 1 + ___lc_codepage_func() as usize }
}

/// Whether classes and case are those of the "C" locale.
#[inline]
pub fn has_plain_characters() -> bool {
    is_plain(libc::LC_CTYPE)
}
