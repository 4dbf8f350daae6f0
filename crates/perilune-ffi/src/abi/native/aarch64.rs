//! The AAPCS64 convention. Results come in `x0` and `x1`, and in `d0` to `d3`.
//!
//! Each instruction has a line, since a semicolon starts a comment on macOS.

use super::Registers;
use super::thunks::THUNK_SIZE;
use std::arch::naked_asm;

/// Calls `function` with these registers and an even number of stack words, and stores the result registers.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, registers: *mut Registers, stack: *const u64, words: usize) {
    naked_asm!(
        "stp x29, x30, [sp, #-32]!
         mov x29, sp
         str x1, [sp, #16]",
        "mov x16, x0
         mov x9, x1
         add x2, x2, x3, lsl #3
         cbz x3, 3f",
        "2: ldp x10, x11, [x2, #-16]!
         stp x10, x11, [sp, #-16]!
         subs x3, x3, #2
         b.ne 2b",
        "3: ldp x0, x1, [x9]
         ldp x2, x3, [x9, #16]
         ldp x4, x5, [x9, #32]
         ldp x6, x7, [x9, #48]",
        "ldp d0, d1, [x9, #64]
         ldp d2, d3, [x9, #80]
         ldp d4, d5, [x9, #96]
         ldp d6, d7, [x9, #112]",
        "ldr x8, [x9, #128]
         blr x16",
        "ldr x9, [x29, #16]
         stp x0, x1, [x9]
         stp d0, d1, [x9, #64]
         stp d2, d3, [x9, #80]",
        "mov sp, x29
         ldp x29, x30, [sp], #32
         ret",
    )
}

/// Where every thunk jumps, with its context in `x17`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!
         mov x29, sp
         sub sp, sp, #{size}",
        "stp x0, x1, [sp]
         stp x2, x3, [sp, #16]
         stp x4, x5, [sp, #32]
         stp x6, x7, [sp, #48]",
        "stp d0, d1, [sp, #64]
         stp d2, d3, [sp, #80]
         stp d4, d5, [sp, #96]
         stp d6, d7, [sp, #112]",
        "str x8, [sp, #128]
         mov x0, x17
         mov x1, sp
         add x2, x29, #16
         bl {dispatch}",
        "ldp x0, x1, [sp]
         ldp d0, d1, [sp, #64]
         ldp d2, d3, [sp, #80]",
        "mov sp, x29
         ldp x29, x30, [sp], #16
         ret",
        size = const size_of::<Registers>(),
        dispatch = sym super::dispatch,
    )
}

/// `ldr x17, the word at distance; ldr x16, the next word; br x16`
pub fn thunk(distance: u32) -> [u8; THUNK_SIZE] {
    let load = |register: u32, offset: u32| 0x5800_0000 | (offset / 4) << 5 | register;
    let instructions = [load(17, distance), load(16, distance + 4), 0xd61f_0200, 0].map(u32::to_le_bytes);
    std::array::from_fn(|index| instructions[index / 4][index % 4])
}
