//! The System V convention. Results come in `rax` and `rdx`, and in `xmm0` and `xmm1`.

use super::super::{Registers, dispatch};
use std::arch::naked_asm;

/// Calls `function` with these registers and an even number of stack words, and stores the result registers.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, registers: *mut Registers, stack: *const u64, words: usize) {
    naked_asm!(
        "push rbp; mov rbp, rsp; push rsi; push rsi",
        "mov r11, rdi; mov r10, rsi; jrcxz 3f",
        "2: push qword ptr [rdx + 8 * rcx - 8]; dec rcx; jnz 2b",
        "3: mov rdi, [r10]; mov rsi, [r10 + 8]; mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]; mov r8, [r10 + 32]; mov r9, [r10 + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq xmm\\n, [r10 + 64 + 8 * \\n]; .endr",
        // A variadic function is told how many float registers may be in use.
        "mov eax, 8; call r11",
        "mov r10, [rbp - 8]; mov [r10], rax; mov [r10 + 8], rdx; movq [r10 + 64], xmm0; movq [r10 + 72], xmm1",
        "leave; ret",
    )
}

/// Where every thunk jumps, with its context in `r10`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, {size}",
        "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq [rsp + 64 + 8 * \\n], xmm\\n; .endr",
        "mov rdi, r10; mov rsi, rsp; lea rdx, [rbp + 16]; call {dispatch}",
        "mov rax, [rsp]; mov rdx, [rsp + 8]; movq xmm0, [rsp + 64]; movq xmm1, [rsp + 72]",
        "leave; ret",
        size = const size_of::<Registers>(),
        dispatch = sym dispatch,
    )
}
