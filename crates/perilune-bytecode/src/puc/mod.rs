//! The front end for Lua 5.4 and 5.5. Only this module and the compiler, which emits its words, know the encoding.
//!
//! In memory there is one encoding: 5.4's, with more opcodes for what 5.5 does otherwise. Only binary chunks and
//! listings have 5.5's own numbers.

pub(crate) mod assemble;
mod binary;
mod decode;
mod epilogue;
mod list;
pub(crate) mod names;
mod opcode;
mod verify;
mod word;

pub use binary::{ChunkFormat, SIGNATURE, dump, dump_size_bound, undump, undump_own, undump_pieces, undump_watched};
pub(crate) use decode::decode;
pub use epilogue::with_epilogue;
pub use list::{Detail, list, list_as_luajit, list_instructions};
pub use opcode::OpCode;
pub use verify::verify;
pub use word::Word;
