//! The standard procedure call ABI for 64-bit Arm, as Linux uses it.

pub type VaList<'a> = &'a mut Cursor;

/// A `va_list`. It is too large for registers, so a parameter of this type is a pointer to a copy.
#[repr(C)]
pub struct Cursor {
    stack: *const u8,
    /// The ends of the saved registers, and the offsets from there, which are negative while some are left.
    integers_end: *const u8,
    floats_end: *const u8,
    integer_offset: i32,
    float_offset: i32,
}

impl Cursor {
    /// The address of the next argument of an integer or pointer type.
    pub fn next_integer(&mut self) -> *const u8 {
        if self.integer_offset >= 0 {
            return self.next_on_stack();
        }
        self.integer_offset += 8;
        self.integers_end.wrapping_offset(self.integer_offset as isize - 8)
    }

    pub fn next_float(&mut self) -> *const u8 {
        if self.float_offset >= 0 {
            return self.next_on_stack();
        }
        self.float_offset += 16;
        self.floats_end.wrapping_offset(self.float_offset as isize - 16)
    }

    fn next_on_stack(&mut self) -> *const u8 {
        self.stack = self.stack.wrapping_add(8);
        self.stack.wrapping_sub(8)
    }
}

/// Exports `$name(L, format, ...)`, which returns what `$target(L, format, va_list)` does.
#[macro_export]
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            // The list is 16 bytes up the frame, the integer registers 48, and the vector ones 96.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-224]!",
                ".cfi_def_cfa_offset 224",
                ".cfi_offset x29, -224",
                ".cfi_offset x30, -216",
                "mov x29, sp",
                "stp x2, x3, [sp, #48]",
                "stp x4, x5, [sp, #64]",
                "stp x6, x7, [sp, #80]",
                "stp q0, q1, [sp, #96]",
                "stp q2, q3, [sp, #128]",
                "stp q4, q5, [sp, #160]",
                "stp q6, q7, [sp, #192]",
                "add x9, sp, #224",
                "add x10, sp, #96",
                "stp x9, x10, [sp, #16]",
                "str x9, [sp, #32]",
                "mov w9, #-48",
                "mov w10, #-128",
                "stp w9, w10, [sp, #40]",
                "add x2, sp, #16",
                "bl {target}",
                "ldp x29, x30, [sp], #224",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
