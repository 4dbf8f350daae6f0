//! Windows on x86-64, with the Universal C Runtime.

pub mod buffered;
pub mod c;
pub mod debugging;
pub mod errno;
pub mod files;
pub mod image;
pub mod library;
pub mod locale;
pub mod memory;
mod pipe;
pub mod process;
pub mod signal;
mod stand_in;
mod text;
mod thread;
pub mod time;
pub mod timer;
pub mod unwinding;

pub use text::{OsStrExt, OsStringExt};
pub(crate) use thread::Context;

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

#[cfg(not(target_arch = "x86_64"))]
compile_error!("on Windows, Perilune runs only on x86-64");

/// The outcome of a call that gives a `BOOL`.
fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// The call that has just been made gave `handle`, which is new unless that call failed.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
