//! Linux, with GNU's C library or musl, and macOS.

pub mod buffered;
pub mod debugging;
pub mod errno;
pub mod files;
pub mod image;
pub mod library;
pub mod locale;
pub mod memory;
pub mod process;
pub mod signal;
pub mod time;
pub mod timer;

/// Paths, arguments and variables are bytes, as Lua's strings are.
pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
