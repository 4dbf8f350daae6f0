//! The front end for Lua 5.4. Only this module and the compiler, which emits its words, know the encoding.

pub(crate) mod assemble;
mod binary;
mod decode;
mod epilogue;
mod list;
pub(crate) mod names;
mod opcode;
mod verify;
mod word;

pub use binary::{SIGNATURE, dump, dump_size_bound, undump, undump_own, undump_pieces, undump_watched};
pub(crate) use decode::decode;
pub use epilogue::with_epilogue;
pub use list::{Detail, list, list_as_luajit, list_instructions};
pub use opcode::OpCode;
pub use verify::verify;
pub use word::Word;
