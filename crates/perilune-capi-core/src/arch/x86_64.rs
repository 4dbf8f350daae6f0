//! The System V ABI for x86-64.

pub type VaList<'a> = &'a mut Cursor;

/// What a `va_list` parameter points to.
#[repr(C)]
pub struct Cursor {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u8,
    /// Six integer registers, and then eight vector ones.
    registers: *const u8,
}

impl Cursor {
    /// The address of the next argument of an integer or pointer type.
    pub fn next_integer(&mut self) -> *const u8 {
        if self.integer_offset >= 48 {
            return self.next_on_stack();
        }
        self.integer_offset += 8;
        self.registers.wrapping_add(self.integer_offset as usize - 8)
    }

    pub fn next_float(&mut self) -> *const u8 {
        if self.float_offset >= 176 {
            return self.next_on_stack();
        }
        self.float_offset += 16;
        self.registers.wrapping_add(self.float_offset as usize - 16)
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
            // The list is at the bottom of the frame, and the registers are saved from 32 bytes up.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp + 48], rdx",
                "mov [rsp + 56], rcx",
                "mov [rsp + 64], r8",
                "mov [rsp + 72], r9",
                "movups [rsp + 80], xmm0",
                "movups [rsp + 96], xmm1",
                "movups [rsp + 112], xmm2",
                "movups [rsp + 128], xmm3",
                "movups [rsp + 144], xmm4",
                "movups [rsp + 160], xmm5",
                "movups [rsp + 176], xmm6",
                "movups [rsp + 192], xmm7",
                "mov dword ptr [rsp], 16",
                "mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]",
                "mov [rsp + 8], rax",
                "lea rax, [rsp + 32]",
                "mov [rsp + 16], rax",
                "mov rdx, rsp",
                "call {target}",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
