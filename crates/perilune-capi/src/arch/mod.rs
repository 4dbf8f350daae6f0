//! What each CPU needs in assembly: a way back out of C frames, and C's variable arguments.
//!
//! Lua errors and yields leave a C function without returning from it. `call_with_landing` saves the registers that
//! a callee must keep and publishes its stack pointer, the *landing*. `escape` goes back there, as if that call had
//! returned. It runs no destructors, so the Rust frames that it skips must own nothing.

#[cfg(target_arch = "aarch64")]
#[macro_use]
mod aarch64;
#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::{VaList, call_with_landing, escape};
#[cfg(target_arch = "x86_64")]
pub use x86_64::{VaList, call_with_landing, escape};

/// Comes back in two registers.
#[repr(C)]
pub struct Outcome {
    pub result: usize,
    /// Not zero if the function was left by `escape`.
    pub escaped: usize,
}
