//! Lua's standard libraries, one module each.
//!
//! Internal to Perilune: nothing here is a stable API.
//!
//! # Safety
//!
//! Every function that takes a state is bound by [`perilune_vm`]'s contract, with or without `unsafe`: what it needs
//! after a safepoint, it leaves on the Lua stack.

pub mod base;
pub mod buffer;
pub mod chunk;
pub mod console;
pub mod coroutine;
pub mod debug;
pub mod fields;
pub mod io;
mod libraries;
pub mod locale;
pub mod math;
mod operands;
pub mod os;
pub mod package;
mod scratch;
pub mod string;
pub mod system;
pub mod table;
pub mod utf8;

pub use libraries::{Library, open_all, open_libraries};
