//! Apple's convention for 64-bit Arm, which passes every variable argument on the stack.

pub type VaList<'a> = super::Slots<'a>;

/// Exports `$name(L, format, ...)`, which returns what `$target(L, format, va_list)` does.
#[macro_export]
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("mov x2, sp", "b {target}", target = sym $target)
        }
    };
}
