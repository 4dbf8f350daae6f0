//! The `ffi` module of Perilune. This crate is internal: its interface changes without notice.

pub mod abi;
pub mod parse;
pub mod types;
