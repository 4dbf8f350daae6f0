//! The calling thread's locale. A host may change that at any time and tell nobody, so these ask each time. Each
//! answer is a few loads in the C library.

use std::cell::Cell;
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

thread_local! {
    /// Where the C library keeps this thread's table of classes. Every pattern asks, and even a call would show.
    static PLACE: Cell<*const usize> = const { Cell::new(std::ptr::null()) };
}

/// Whether [`character_rules`] would give `rules`. It may say no until this thread has asked for them.
#[inline]
pub fn are_character_rules(rules: usize) -> bool {
    // SAFETY: the place lasts as long as its thread, and only that thread writes it.
    unsafe { PLACE.get().as_ref() == Some(&rules) }
}

/// Stands for the rules of character classes and case: it is the address of the table that `isalpha` reads.
#[inline]
pub fn character_rules() -> usize {
    unsafe extern "C" {
        safe fn __ctype_b_loc() -> *const usize;
    }
    #[cold]
    fn find_place() -> *const usize {
        PLACE.set(__ctype_b_loc());
        PLACE.get()
    }
    let place = Some(PLACE.get()).filter(|place| !place.is_null()).unwrap_or_else(find_place);
    // SAFETY: the place lasts as long as its thread, and only that thread writes it.
    unsafe { place.read() }
}

/// Whether classes and case are those of the "C" locale.
#[inline]
pub fn has_plain_characters() -> bool {
    // SAFETY: the name is a C string, and the locale is used only if it was made. The thread gets its own back. The
    // "C" locale's tables are static.
    static PLAIN: LazyLock<usize> = LazyLock::new(|| unsafe {
        let plain = libc::newlocale(libc::LC_CTYPE_MASK, c"C".as_ptr(), std::ptr::null_mut());
        if plain.is_null() {
            return 0;
        }
        let (own, rules) = (libc::uselocale(plain), character_rules());
        libc::uselocale(own);
        libc::freelocale(plain);
        rules
    });
    *PLAIN == character_rules()
}
