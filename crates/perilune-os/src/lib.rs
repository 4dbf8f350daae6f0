//! Everything that Perilune asks of the system beyond ISO C and Rust's `std`. Internal: it has no stable API.
//!
//! Only Linux is implemented. A port to another system rewrites this crate.

pub mod errno;
pub mod files;
pub mod library;
pub mod memory;
pub mod process;
pub mod signal;
pub mod time;
pub mod timer;

/// Paths, arguments and variables are bytes, as Lua's strings are.
pub use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The first byte of the current locale's decimal point.
pub fn decimal_point() -> u8 {
    // SAFETY: the answer is a C string, so it has a first byte.
    unsafe { *libc::nl_langinfo(libc::RADIXCHAR).cast::<u8>() }
}
