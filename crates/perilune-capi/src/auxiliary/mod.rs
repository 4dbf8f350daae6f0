//! The functions of `lauxlib.h`. Section 5 of the Lua 5.4 manual describes each.

mod arguments;
mod buffer;
mod errors;
mod load;
mod metatables;
pub mod modules;
mod references;
