//! The x86-64 back end, for the System V ABI and SSE 4.1. AVX, FMA and BMI2 are used where the processor has them.
//!
//! `rbx` is the base and `r14` the state. `rax`, `rcx`, `xmm14` and `xmm15` are never allocated: they carry spilled
//! operands, and the counts of arguments and results travel in `rax`.
//!
//! On Windows compiled code and its runtime keep to System V among themselves, and a stub calls C.

mod arithmetic;
mod assembler;
mod calls;
mod kernels;
mod lookups;
mod operands;
mod stubs;
mod unwinding;

pub use assembler::{Assembler, Label};
pub use stubs::{SavedRegisters, abandon, enter, interpreter_entry, reenter};

use super::allocate::Registers;
use crate::ir::{Class, Cond, Graph, IntOp, Node, Op, Width};
use perilune_os::platform::{ABI, Abi};

const IS_MICROSOFT: bool = matches!(ABI, Abi::Microsoft);

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
pub const BASE: u8 = 3;
const RSP: u8 = 4;
const RSI: u8 = 6;
const RDI: u8 = 7;
pub const VM: u8 = 14;
pub const SCRATCH: [u8; 2] = [RAX, RCX];
pub const FLOAT_SCRATCH: [u8; 2] = [15, 14];
pub const INTEGER_ARGUMENTS: [u8; 6] = [RDI, RSI, RDX, RCX, 8, 9];
pub const PASSED: [u8; 5] = [RAX, RSI, 8, RDI, 9];
/// How far a jump reaches.
pub const MAX_CODE_SIZE: usize = 1 << 31;
/// A line of the cache, so that how fast a loop runs does not depend on the code before it.
pub const LOOP_ALIGNMENT: usize = 64;

pub const REGISTERS: Registers = Registers {
    volatile: [&[RSI, RDI, RDX, 8, 9, 10, 11], &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]],
    preserved: [&[5, 12, 13, 15], &[]],
    passed: PASSED,
};

pub fn is_supported() -> bool {
    std::arch::is_x86_feature_detected!("sse4.1")
}

pub fn has_fused_multiply() -> bool {
    std::arch::is_x86_feature_detected!("fma")
}

pub fn has_vectors() -> bool {
    std::arch::is_x86_feature_detected!("avx2")
}

/// With the return address, the frame keeps the stack aligned to 16 bytes.
pub fn frame_size(slots: i32) -> i32 {
    (slots | 1) * 8
}

pub fn folds_load(graph: &Graph, load: Node, user: Node) -> bool {
    let (Op::Load(at), args) = (graph[load].op, &graph[user].args) else { return false };
    let is_word = at.width == Width::Word;
    match graph[user].op {
        Op::Guard(cond, _) | Op::Branch(cond, ..) if !cond.is_float() => {
            let is_small = graph.as_int(args[1]).is_some_and(|constant| (0..128).contains(&constant));
            // A narrow comparison would take the top bit for a sign.
            is_word || (is_small && !matches!(cond, Cond::Lt | Cond::Le | Cond::Gt | Cond::Ge))
        }
        Op::Binary(IntOp::Add | IntOp::Sub | IntOp::And | IntOp::Or | IntOp::Xor) => is_word && args[1] == load,
        Op::FloatBinary(_) => graph[load].class == Class::Float && args[1] == load,
        _ => false,
    }
}
