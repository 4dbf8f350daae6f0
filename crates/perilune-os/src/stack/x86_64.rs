//! The System V ABI for x86-64. A door and a landing are frames of one layout.

#[macro_use]
#[path = "personalities.rs"]
mod personalities;

use super::Outcome;
pub use personalities::landing_pad;
use std::arch::naked_asm;

/// `rbp`, as unwinders number it.
pub const FRAME_REGISTER: std::ffi::c_int = 6;
/// Where a landing pad finds the exception.
pub const EXCEPTION_REGISTER: std::ffi::c_int = 0;

pub fn landing_of_frame(frame: usize) -> usize {
    frame - 48
}

/// Saves the registers that a callee must keep, in a frame of 64 bytes with the return address.
macro_rules! open_frame {
    () => {
        "push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
        push rbx; push r12; push r13; push r14; push r15; push rax
        .cfi_offset rbx, -24
        .cfi_offset r12, -32
        .cfi_offset r13, -40
        .cfi_offset r14, -48
        .cfi_offset r15, -56"
    };
}

macro_rules! close_frame {
    () => {
        ".cfi_remember_state
        leave
        .cfi_def_cfa rsp, 8
        ret
        .cfi_restore_state"
    };
}

/// Calls `function` with the stack pointer at `top`, having stored the door in `door`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_on(argument: usize, function: usize, top: usize, door: *mut usize) {
    naked_asm!(
        ".cfi_startproc",
        open_frame!(),
        "mov [rcx], rsp",
        "mov rsp, rdx",
        "call rsi",
        close_frame!(),
        ".cfi_endproc"
    )
}

/// Calls `function` with three integer arguments, beneath `door` unless that is zero, having stored the landing.
///
/// # Safety
/// `function` is a C function that takes those arguments, or the first of them. Nothing else is beneath the door.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_out(
    first: usize,
    second: usize,
    third: usize,
    function: usize,
    landing: *mut usize,
    door: usize,
) -> Outcome {
    naked_asm!(
        ".cfi_startproc",
        catching!(),
        open_frame!(),
        "mov [r8], rsp",
        "test r9, r9",
        "cmovnz rsp, r9",
        // To an unwinder, this frame is now whichever the stack pointer is at.
        ".cfi_def_cfa rsp, 64",
        "call rcx",
        "xor edx, edx",
        close_frame!(),
        pad!(),
        "mov edx, {caught}",
        close_frame!(),
        end_catching!("jmp"),
        ".cfi_endproc",
        caught = const Outcome::CAUGHT,
        personality = sym super::exceptions::personality,
    )
}

/// Returns from the [`call_out`] that stored `landing`.
///
/// # Safety
/// That call is still under way, and no frame since owns anything.
#[unsafe(naked)]
pub unsafe extern "C" fn escape(landing: usize) -> ! {
    naked_asm!("mov rsp, rdi", "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp", "mov edx, 1", "ret")
}

#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_cancellable(argument: usize, function: usize) {
    naked_asm!(
        ".cfi_startproc",
        cancelling!(),
        "push rax",
        ".cfi_def_cfa_offset 16",
        "call rsi",
        "pop rax",
        ".cfi_def_cfa_offset 8",
        "ret",
        end_cancelling!("jmp"),
        ".cfi_endproc",
        personality = sym super::leave_segment,
    )
}
