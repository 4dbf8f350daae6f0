//! The functions of `lauxlib.h`. Section 5 of the Lua 5.4 manual describes each.

pub mod arguments;
pub mod buffer;
pub mod errors;
pub mod load;
pub mod metatables;
pub mod modules;
pub mod references;
