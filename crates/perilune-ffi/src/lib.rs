//! The `ffi` module of Perilune. This crate is internal: its interface changes without notice.
//!
//! [`parse`] turns C text into [`types`], and [`abi`] calls functions of those types; none of them knows Lua. `lua`
//! builds the module from them.

pub mod abi;
mod lua;
pub mod parse;
pub mod types;

pub use lua::exchange::*;
pub use lua::module::open;
