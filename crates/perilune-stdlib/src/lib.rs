//! Lua 5.4's standard libraries, one module each.
//!
//! Internal to Perilune: nothing here is a stable API.

pub mod buffer;
pub mod locale;
pub mod math;
mod operands;
mod scratch;
pub mod string;
pub mod table;
pub mod utf8;
