//! Keeps what Windows' `GetLastError` gives from one foreign call to the next. Elsewhere all this does nothing.
//!
//! Almost anything between two calls may change it, even reading a thread's variable. So it is put aside whenever
//! foreign code stops running, and put back whenever that goes on.

#[cfg(windows)]
mod kept {
    use std::cell::Cell;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetLastError() -> u32;
        safe fn SetLastError(number: u32);
    }

    thread_local!(static KEPT: Cell<u32> = const { Cell::new(0) });

    /// Foreign code has just stopped.
    #[inline]
    pub fn keep() {
        KEPT.set(GetLastError());
    }

    /// Foreign code is about to run.
    #[inline]
    pub fn restore() {
        SetLastError(KEPT.get());
    }
}

#[cfg(not(windows))]
mod kept {
    #[inline(always)]
    pub fn keep() {}

    #[inline(always)]
    pub fn restore() {}
}

pub use kept::{keep, restore};

/// Runs foreign code.
#[inline(always)]
pub fn lend<T>(call: impl FnOnce() -> T) -> T {
    restore();
    let result = call();
    keep();
    result
}
