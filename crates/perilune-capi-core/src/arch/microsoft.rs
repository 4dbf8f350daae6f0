//! Microsoft's convention for x86-64.

pub type VaList<'a> = super::Slots<'a>;

/// Exports `$name(L, format, ...)`, which returns what `$target(L, format, va_list)` does.
#[macro_export]
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            // The caller has left a home for each register, under the arguments on the stack. It passes a variable
            // float in both kinds of register.
            std::arch::naked_asm!(
                concat!(".seh_proc ", stringify!($name)),
                "mov [rsp + 24], r8",
                "mov [rsp + 32], r9",
                "lea r8, [rsp + 24]",
                "sub rsp, 40",
                ".seh_stackalloc 40",
                ".seh_endprologue",
                "call {target}",
                "add rsp, 40",
                "ret",
                ".seh_endproc",
                target = sym $target,
            )
        }
        $crate::export_functions!($name);
    };
}
