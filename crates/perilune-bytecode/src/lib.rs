//! Lua 5.4 bytecode. Internal to Perilune: this API may change in any release.

#![forbid(unsafe_code)]

mod instruction;
mod lines;
pub mod number;
mod opcode;
mod prototype;

pub use instruction::Instruction;
pub use lines::{LineTable, LineTableBuilder};
pub use opcode::OpCode;
pub use prototype::{Bytes, Constant, LocalInfo, MAX_SHORT_STRING, Prototype, UpvalueInfo};
