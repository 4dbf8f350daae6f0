//! Microsoft's convention. A result comes in `rax` or `xmm0`, and a caller leaves 32 bytes for the four registers.

use super::super::{Registers, dispatch};
use std::arch::naked_asm;

/// Calls `function` with these registers and an even number of stack words, and stores the result registers.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, registers: *mut Registers, stack: *const u64, words: usize) {
    naked_asm!(
        ".seh_proc {this}",
        "push rbp; .seh_pushreg rbp; mov rbp, rsp; .seh_setframe rbp, 0; .seh_endprologue",
        // Pushing touches each page in turn, as a stack that grows by its guard page needs.
        "mov [rbp + 16], rdx; mov r11, rcx; mov r10, rdx; test r9, r9; jz 3f",
        "2: push qword ptr [r8 + 8 * r9 - 8]; dec r9; jnz 2b",
        "3: mov rcx, [r10]; mov rdx, [r10 + 8]; mov r8, [r10 + 16]; mov r9, [r10 + 24]",
        ".irp n, 0, 1, 2, 3; movq xmm\\n, [r10 + 64 + 8 * \\n]; .endr",
        "sub rsp, 32; call r11",
        "mov r10, [rbp + 16]; mov [r10], rax; movq [r10 + 64], xmm0",
        "lea rsp, [rbp]; pop rbp; ret",
        ".seh_endproc",
        this = sym call,
    )
}

/// Where every thunk jumps, with its context in `r10`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        ".seh_proc {this}",
        "sub rsp, {size} + 40; .seh_stackalloc {size} + 40; .seh_endprologue",
        "mov [rsp + 32], rcx; mov [rsp + 40], rdx; mov [rsp + 48], r8; mov [rsp + 56], r9",
        ".irp n, 0, 1, 2, 3; movq [rsp + 96 + 8 * \\n], xmm\\n; .endr",
        "mov rcx, r10; lea rdx, [rsp + 32]; lea r8, [rsp + {size} + 80]; call {dispatch}",
        "mov rax, [rsp + 32]; movq xmm0, [rsp + 96]",
        "add rsp, {size} + 40; ret",
        ".seh_endproc",
        this = sym enter,
        size = const size_of::<Registers>(),
        dispatch = sym dispatch,
    )
}
