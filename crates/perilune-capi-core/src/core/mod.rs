//! The functions of `lua.h`. Section 4 of Lua's manual describes each.

pub mod call;
pub mod chunk;
pub mod collector;
pub mod coroutine;
pub mod debug;
pub mod debug_record;
pub mod format;
pub mod hook;
pub mod lifecycle;
pub mod operators;
pub mod push;
pub mod read;
pub mod stack;
pub mod table;
