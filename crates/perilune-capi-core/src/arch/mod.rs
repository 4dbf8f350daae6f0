//! What each calling convention needs in assembly: C's variable arguments.
//!
//! Each has a macro `variadic!`, and a `VaList` that is what a parameter of type `va_list` is.

#[cfg_attr(all(target_arch = "x86_64", unix), path = "x86_64.rs")]
#[cfg_attr(all(target_arch = "aarch64", not(target_vendor = "apple")), path = "aarch64.rs")]
#[cfg_attr(all(target_arch = "aarch64", target_vendor = "apple"), path = "apple_arm.rs")]
#[cfg_attr(target_arch = "riscv64", path = "riscv64.rs")]
#[cfg_attr(windows, path = "microsoft.rs")]
mod convention;

pub use convention::VaList;

/// A `va_list` that is a pointer to a row of words.
#[repr(transparent)]
pub struct Slots<'a>(*const u8, std::marker::PhantomData<&'a [u64]>);

impl Slots<'_> {
    /// The address of the next argument of an integer or pointer type.
    pub fn next_integer(&mut self) -> *const u8 {
        self.0 = self.0.wrapping_add(8);
        self.0.wrapping_sub(8)
    }

    pub fn next_float(&mut self) -> *const u8 {
        self.next_integer()
    }
}
