//! The `ffi` module of Perilune. This crate is internal: its interface changes without notice.
//!
//! [`parse`] turns C text into [`types`], and [`abi`] calls functions of those types; none of them knows Lua. `lua`
//! builds the module from them.
//!
//! # Safety
//!
//! `lua` is unsafe throughout. It keeps [`perilune_vm`]'s contract, and a script vouches for its pointers and
//! declarations as a C program does. `lua::memory` makes every access on that promise. [`parse`] and [`types`] are safe.

pub mod abi;
mod lua;
#[forbid(unsafe_code)]
pub mod parse;
#[forbid(unsafe_code)]
pub mod types;

pub use lua::callback::{expect_reentry, take_over_direct_call};
pub use lua::exchange::*;
pub use lua::module::open;
