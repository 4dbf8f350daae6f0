//! Linux, with GNU's C library or musl, and macOS. Where that has little in common with Linux, its file is in `macos`.

pub mod buffered;
pub mod c;
#[cfg_attr(target_os = "macos", path = "macos/code.rs")]
mod code;
pub mod debugging;
pub mod errno;
pub mod files;
#[cfg_attr(target_os = "macos", path = "macos/image.rs")]
pub mod image;
pub mod library;
#[cfg_attr(target_os = "macos", path = "macos/locale.rs")]
pub mod locale;
pub mod memory;
pub mod process;
pub mod signal;
#[cfg(any(test, target_os = "macos"))]
#[path = "macos/spaces.rs"]
mod spaces;
mod streams;
pub mod time;
#[cfg_attr(target_os = "macos", path = "macos/timer.rs")]
pub mod timer;
pub mod unwinding;

/// Paths, arguments and variables are bytes, as Lua's strings are.
pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
