//! The functions of `lua.h`. Section 4 of the Lua 5.4 manual describes each.

pub mod call;
pub mod chunk;
pub mod collector;
pub mod coroutine;
pub mod debug;
pub mod format;
pub mod hook;
pub mod lifecycle;
pub mod operators;
pub mod push;
pub mod read;
pub mod stack;
pub mod table;
