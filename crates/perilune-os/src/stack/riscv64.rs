//! RISC-V's LP64D calling convention. A door and a landing are frames of one layout.

#[macro_use]
#[path = "personalities.rs"]
mod personalities;

use super::Outcome;
pub use personalities::landing_pad;
use std::arch::naked_asm;

/// `s0`, as unwinders number it.
pub const FRAME_REGISTER: std::ffi::c_int = 8;
/// Where a landing pad finds the exception.
pub const EXCEPTION_REGISTER: std::ffi::c_int = 10;

pub fn landing_of_frame(frame: usize) -> usize {
    frame
}

/// Stores or loads the registers that a callee must keep, which take 200 bytes from the stack pointer up.
#[rustfmt::skip]
macro_rules! kept_registers {
    ($integer:literal, $float:literal) => {
        concat!(
            // Link-time optimization assembles this without the target's features.
            ".option push\n.option arch, +d\n",
            $integer, " ra, 192(sp)\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n",
            $integer, " s\\n, 8 * \\n(sp)\n",
            $float, " fs\\n, 96 + 8 * \\n(sp)\n",
            ".endr\n.option pop\n",
        )
    };
}

/// Saves those registers in a frame of 208 bytes, and points `s0` to it.
macro_rules! open_frame {
    () => {
        concat!(
            "addi sp, sp, -208
            .cfi_def_cfa_offset 208
            ",
            kept_registers!("sd", "fsd"),
            ".cfi_offset ra, -16
            .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
            .cfi_offset s\\n, 8 * \\n - 208
            .cfi_offset fs\\n, 8 * \\n - 112
            .endr
            mv s0, sp
            .cfi_def_cfa_register s0"
        )
    };
}

macro_rules! close_frame {
    () => {
        "mv sp, s0
        .cfi_def_cfa_register sp
        ld s0, 0(sp)
        ld ra, 192(sp)
        addi sp, sp, 208
        .cfi_def_cfa_offset 0
        .cfi_restore s0
        .cfi_restore ra
        ret
        .cfi_endproc"
    };
}

/// Calls `function` with the stack pointer at `top`, having stored the door in `door`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_on(argument: usize, function: usize, top: usize, door: *mut usize) {
    naked_asm!(".cfi_startproc", open_frame!(), "sd s0, 0(a3)", "mv sp, a2", "jalr a1", close_frame!())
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
        "sd s0, 0(a4)",
        "beqz a5, 1f",
        "mv sp, a5",
        "1:",
        // To an unwinder, this frame is now whichever the stack pointer is at.
        ".cfi_def_cfa_register sp",
        "jalr a3",
        "li a1, 0",
        "2:",
        close_frame!(),
        pad!(),
        "li a1, {caught}",
        "j 2b",
        end_catching!("tail"),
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
    naked_asm!("mv sp, a0", kept_registers!("ld", "fld"), "addi sp, sp, 208", "li a1, 1", "ret")
}

#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_cancellable(argument: usize, function: usize) {
    naked_asm!(
        ".cfi_startproc",
        cancelling!(),
        "addi sp, sp, -16",
        ".cfi_def_cfa_offset 16",
        "sd ra, 8(sp)",
        ".cfi_offset ra, -8",
        "jalr a1",
        "ld ra, 8(sp)",
        "addi sp, sp, 16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore ra",
        "ret",
        end_cancelling!("tail"),
        ".cfi_endproc",
        personality = sym super::leave_segment,
    )
}
