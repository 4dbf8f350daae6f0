//! What compiled code calls.
//!
//! The functions of `operations` run no Lua code and never collect, so the caller's registers stay as they are; they
//! decline whatever they cannot do that way. Those of `transfer` hand control to the rest of the VM, and `exit` leaves
//! compiled code in the middle.

mod c_data;
mod exit;
mod extensions;
mod operations;
mod transfer;

pub use c_data::*;
pub use exit::*;
pub use extensions::*;
pub use operations::*;
pub use transfer::*;

/// The JIT's words in the state.
pub mod word {
    /// The stack pointer under which the innermost run of compiled code has its frames.
    pub const ENTRY_STACK: usize = perilune_vm::tier::ENTRY_STACK_WORD;
    /// What the driver is to do after compiled frames have been dropped.
    pub const OUTCOME: usize = 1;
    /// How many more allocations may be removed before the collector is told.
    pub const CREDIT: usize = 2;
    /// The state of the generator by which guards fail at random.
    pub const CHAOS: usize = 3;
    /// The index of the function whose frame an exit is leaving.
    pub const FLOOR: usize = 4;

    pub const fn offset(word: usize) -> i32 {
        perilune_vm::layout::VM_JIT_WORDS + word as i32 * 8
    }
}
