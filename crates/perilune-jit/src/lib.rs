//! Perilune's optimizing compiler. Internal to Perilune: this API may change in any release.
//!
//! Data flows one way. `build` turns bytecode and feedback into `ir`, and lists what that `needs` of the heap. `opt`
//! tidies and lowers it, and `backend` makes machine code. `engine` decides what to compile and when to throw it away,
//! and `runtime` is what compiled code calls.
//!
//! # Safety
//!
//! This crate is unsafe throughout. It keeps [`perilune_vm`]'s contract, and so must the code that it makes: a wrong
//! node of the IR is undefined behaviour, with no `unsafe` near it. `runtime` trusts its arguments, since only that code
//! calls it.

// With no back end, most of the compiler has nothing to do.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]

mod assumption;
mod backend;
mod bits;
mod budget;
mod build;
mod code;
mod engine;
mod ir;
mod log;
mod memory;
mod needs;
mod opt;
mod options;
#[cfg(test)]
mod planted;
mod record;
mod runtime;
mod source_map;

pub use engine::Engine;
pub use log::{Journal, Statistics, open_log, open_statistics};
pub use options::{Mode, Options, Pass};
