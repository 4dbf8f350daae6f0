//! Everything that Perilune asks of the system beyond ISO C and Rust's `std`. Internal: it has no stable API.
//!
//! Only Linux is implemented. A port to another system rewrites this crate.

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
pub mod stack;
pub mod time;
pub mod timer;

/// Paths, arguments and variables are bytes, as Lua's strings are.
pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
