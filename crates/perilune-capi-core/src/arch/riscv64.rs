//! RISC-V's convention, which passes variable arguments of every type as it does integers.

pub type VaList<'a> = super::Slots<'a>;

/// Exports `$name(L, format, ...)`, which returns what `$target(L, format, va_list)` does.
#[macro_export]
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            // The registers go right beneath the arguments that are on the stack, and so make one row with them.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "addi sp, sp, -64",
                ".cfi_def_cfa_offset 64",
                "sd ra, 8(sp)",
                ".cfi_offset ra, -56",
                "sd a2, 16(sp); sd a3, 24(sp); sd a4, 32(sp); sd a5, 40(sp); sd a6, 48(sp); sd a7, 56(sp)",
                "addi a2, sp, 16",
                "call {target}",
                "ld ra, 8(sp)",
                "addi sp, sp, 64",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore ra",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
