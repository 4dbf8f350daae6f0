//! The standard procedure call ABI for 64-bit Arm. A door and a landing are frames of one layout.

#[macro_use]
#[path = "personalities.rs"]
mod personalities;

use super::Outcome;
pub use personalities::landing_pad;
use std::arch::naked_asm;

pub const FRAME_REGISTER: std::ffi::c_int = 29;
/// Where a landing pad finds the exception.
pub const EXCEPTION_REGISTER: std::ffi::c_int = 0;

pub fn landing_of_frame(frame: usize) -> usize {
    frame
}

/// Applies `stp` or `ldp` to the registers that a callee must keep, but for `x29` and `x30`. They take the bytes from
/// 16 to 160 above the stack pointer, and the text ends with a newline.
#[rustfmt::skip]
#[macro_export]
macro_rules! kept_registers {
    ($op:literal) => {
        concat!(
            $op, " x19, x20, [sp, #16]\n",
            $op, " x21, x22, [sp, #32]\n",
            $op, " x23, x24, [sp, #48]\n",
            $op, " x25, x26, [sp, #64]\n",
            $op, " x27, x28, [sp, #80]\n",
            $op, " d8, d9, [sp, #96]\n",
            $op, " d10, d11, [sp, #112]\n",
            $op, " d12, d13, [sp, #128]\n",
            $op, " d14, d15, [sp, #144]\n",
        )
    };
}

/// Saves those registers in a frame of 160 bytes, and points `x29` to it.
macro_rules! open_frame {
    () => {
        concat!(
            "stp x29, x30, [sp, #-160]!
            .cfi_def_cfa_offset 160
            .cfi_offset x29, -160
            .cfi_offset x30, -152
            mov x29, sp
            .cfi_def_cfa_register x29
            ",
            kept_registers!("stp"),
            ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
            .cfi_offset x\\n, 8 * (\\n - 19) - 144
            .endr
            .irp n, 8, 9, 10, 11, 12, 13, 14, 15
            .cfi_offset d\\n, 8 * (\\n - 8) - 64
            .endr"
        )
    };
}

macro_rules! close_frame {
    () => {
        "mov sp, x29
        ldp x29, x30, [sp], #160
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc"
    };
}

/// Calls `function` with the stack pointer at `top`, having stored the door in `door`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_on(argument: usize, function: usize, top: usize, door: *mut usize) {
    naked_asm!(".cfi_startproc", open_frame!(), "str x29, [x3]", "mov sp, x2", "blr x1", close_frame!())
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
        "str x29, [x4]",
        "cmp x5, #0",
        "csel x5, x29, x5, eq",
        "mov sp, x5",
        // To an unwinder, this frame is now whichever the stack pointer is at.
        ".cfi_def_cfa_register sp",
        "blr x3",
        "mov x1, #0",
        "2:",
        close_frame!(),
        pad!(),
        "mov x1, #{caught}",
        "b 2b",
        end_catching!("b"),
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
    naked_asm!("mov sp, x0", kept_registers!("ldp"), "ldp x29, x30, [sp], #160", "mov x1, #1", "ret")
}

#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_cancellable(argument: usize, function: usize) {
    naked_asm!(
        ".cfi_startproc",
        cancelling!(),
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        "blr x1",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        end_cancelling!("b"),
        ".cfi_endproc",
        personality = sym super::leave_segment,
    )
}
