//! The aarch64 back end, for AAPCS64 and the base ARMv8-A instructions.
//!
//! `x19` is the base and `x20` the state. `x14` to `x17`, `d30` and `d31` are never allocated: they carry spilled
//! operands, and the counts of arguments and results travel in `x14`. `x18` and `x29` are left to the platform.
//!
//! A frame's last word holds the return address, so `x30` is free in between.

mod arithmetic;
mod assembler;
mod calls;
mod kernels;
mod lookups;
mod operands;
mod stubs;

pub use assembler::{Assembler, Label};
pub use stubs::{SavedRegisters, abandon, enter, interpreter_entry, reenter};

use super::allocate::Registers;
use crate::ir::{Graph, Node};

const X14: u8 = 14;
const X15: u8 = 15;
/// A linker's veneer may overwrite this and `x17`, so nothing travels to a stub in them.
const X16: u8 = 16;
const LINK: u8 = 30;
/// One number is the stack pointer in addresses and in sums with a constant, and zero elsewhere.
const SP: u8 = 31;
const ZERO: u8 = 31;
pub const BASE: u8 = 19;
pub const VM: u8 = 20;
pub const SCRATCH: [u8; 2] = [X14, X15];
pub const FLOAT_SCRATCH: [u8; 2] = [31, 30];
/// Each argument is a whole word: a narrow one is zero-extended, and a structure of two words takes two registers.
pub const INTEGER_ARGUMENTS: [u8; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
pub const PASSED: [u8; 5] = [X14, 6, 7, 8, 9];
/// How far a conditional branch, or a load from the pool, reaches.
pub const MAX_CODE_SIZE: usize = 1 << 20;
pub const LOOP_ALIGNMENT: usize = 16;

pub const REGISTERS: Registers = Registers {
    volatile: [
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13],
        &[0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29],
    ],
    preserved: [&[21, 22, 23, 24, 25, 26, 27, 28], &[8, 9, 10, 11, 12, 13, 14, 15]],
    passed: PASSED,
};

pub fn is_supported() -> bool {
    cfg!(target_endian = "little")
}

pub fn has_fused_multiply() -> bool {
    true
}

pub fn has_vectors() -> bool {
    true
}

/// Room for the slots and the return address, in a multiple of 16 bytes.
pub fn frame_size(slots: i32) -> i32 {
    (slots | 1) * 8 + 8
}

/// Only loads and stores touch memory.
pub fn folds_load(_: &Graph, _: Node, _: Node) -> bool {
    false
}
