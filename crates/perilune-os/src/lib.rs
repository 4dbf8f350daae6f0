//! Everything that Perilune asks of the system beyond ISO C and Rust's `std`. Internal: it has no stable API.
//!
//! [`platform`] has the facts. `unix` and `windows` have the calls, in modules of the same names. Where a module has a
//! part that all systems share, that part is at the top, and exports the rest.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub mod debugging;
pub mod library;
pub mod linker;
mod macros;
pub mod platform;
pub mod process;
pub mod stack;
pub mod system_error;
pub mod timer;

pub use system::{OsStrExt, OsStringExt, buffered, c, errno, files, image, locale, memory, signal, time, unwinding};
