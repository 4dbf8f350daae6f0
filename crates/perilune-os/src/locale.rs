//! The calling thread's locale. A host may change that at any time and tell nobody, so these ask each time. Each
//! answer is a few loads in the C library.

use std::sync::LazyLock;

fn item(item: libc::nl_item) -> *const u8 {
    // SAFETY: the call only asks.
    unsafe { libc::nl_langinfo(item).cast() }
}

/// The first byte of the decimal point.
#[inline]
pub fn decimal_point() -> u8 {
    // SAFETY: the answer is a C string, so it has a first byte.
    unsafe { *item(libc::RADIXCHAR) }
}

/// Whether strings are ordered by more than their bytes.
#[inline]
pub fn collates() -> bool {
    /// GNU's `_NL_COLLATE_NRULES`, whose answer is a 32-bit count in the place of a pointer. musl never collates.
    const RULE_COUNT: libc::nl_item = libc::LC_COLLATE << 16;
    cfg!(target_env = "gnu") && (item(RULE_COUNT).addr().to_ne_bytes())[..4] != [0; 4]
}

/// Stands for the rules of character classes and case: it is an address within them.
#[inline]
pub fn character_rules() -> usize {
    item(libc::CODESET).addr()
}

/// Whether classes and case are those of the "C" locale.
#[inline]
pub fn has_plain_characters() -> bool {
    // SAFETY: the name is a C string, and the locale is used only if it was made. It is never freed.
    static PLAIN: LazyLock<usize> = LazyLock::new(|| unsafe {
        let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
        if plain.is_null() { 0 } else { libc::nl_langinfo_l(libc::CODESET, plain).addr() }
    });
    character_rules() == *PLAIN
}
