//! The front end for Lua 5.4: everything that knows how its instructions are encoded.

mod decode;
mod word;

pub(crate) use decode::decode;
pub use word::Instruction;
