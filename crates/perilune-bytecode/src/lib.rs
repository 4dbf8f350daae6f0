//! Lua 5.4 bytecode. Internal to Perilune: this API may change in any release.

#![forbid(unsafe_code)]

mod binary;
pub mod dialect;
pub mod doubles;
pub mod instruction;
mod lines;
mod list;
mod lua54;
pub mod names;
pub mod number;
mod opcode;
mod prototype;
mod text;
mod verify;

pub use binary::{SIGNATURE, dump, dump_size_bound, undump, undump_pieces, undump_watched};
pub use lines::{LineTable, LineTableBuilder};
pub use list::{Detail, list, list_as_luajit, list_instructions};
pub use lua54::Instruction;
pub use opcode::OpCode;
pub use prototype::{Bytes, Constant, LocalInfo, MAX_SHORT_STRING, Prototype, UpvalueInfo};
pub use text::{before_nul, chunk_id, push_utf8, to_c_string};
pub use verify::verify;
