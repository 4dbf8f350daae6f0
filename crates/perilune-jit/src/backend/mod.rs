//! From IR to machine code. Only instruction selection, and the stubs that join compiled code to Rust, depend on the
//! processor.
//!
//! Compiled code keeps the state and the frame's base in two fixed registers. A function gets and gives what is
//! [passed](crate::ir::Passing) in others, and returns with the base as it got it, though the stack may have moved. It
//! preserves no other register.

mod allocate;
mod check;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod emitter;
mod folding;
mod layout;
mod liveness;
mod moves;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod places;

#[cfg(target_arch = "x86_64")]
#[path = "x64/mod.rs"]
mod target;
#[cfg(target_arch = "aarch64")]
#[path = "arm64/mod.rs"]
mod target;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "unsupported.rs"]
mod target;

pub use allocate::{Allocation, Location};
pub use target::{
    SavedRegisters, abandon, enter, has_fused_multiply, has_vectors, interpreter_entry, is_supported, reenter,
};

use crate::budget::{Abandoned, Pay};
use crate::ir::{Graph, Node};
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use emitter::emit;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use target::emit;

/// A call to C tells its stub the owner and the number of its exit in one word, the latter in this many bits.
pub const EXIT_BITS: u32 = 24;

/// What the code does before its first block.
#[derive(Clone, Copy)]
pub enum Prologue {
    /// Checks for interrupts and for room on both stacks, and fills in arguments up to this many.
    Function { parameters: u8, extent: u16 },
    /// Nothing: whoever enters a loop has checked.
    Loop,
}

/// Position-independent code.
pub struct Assembled {
    pub bytes: Vec<u8>,
    /// Where the instructions end and their constants begin.
    pub code_size: usize,
    /// The bytes of machine stack that the code takes for itself.
    pub frame_size: u32,
    pub allocation: Allocation,
    /// Where the code of each node starts, in order.
    pub marks: Vec<(usize, Option<Node>)>,
}

/// `owner` is handed to the runtime at each exit.
pub fn assemble(
    graph: &mut Graph,
    prologue: Prologue,
    owner: usize,
    verify: bool,
    pay: &impl Pay,
) -> Result<Assembled, Abandoned> {
    pay(0)?;
    layout::move_cold_blocks_last(graph);
    let is_folded = folding::fold(graph, target::folds_load);
    let allocation = allocate::allocate(graph, &target::REGISTERS, is_folded, pay)?;
    if verify {
        check::check_allocation(graph, &allocation);
    }
    let assembled = (allocation.spill_slots < 2048).then(|| emit(graph, allocation, prologue, owner));
    assembled.filter(|assembled| assembled.bytes.len() < target::MAX_CODE_SIZE).ok_or(Abandoned::TooLarge)
}
