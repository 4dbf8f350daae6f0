//! LuaJIT's C API, binary compatible with OpenResty's build. The exported C functions are public; the Rust API is
//! internal to Perilune.
//!
//! `shared` lists the functions that are 5.4's but for how they are given a state and an index. The other modules have
//! those that 5.4 lacks, or that mean something else there.
//!
//! # Safety
//!
//! As for [`perilune_capi_core`].

// Other processors have no C API.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
#![allow(non_snake_case, reason = "the C names")]

mod buffer;
mod calls;
mod chunks;
mod control;
mod debug;
mod environments;
mod format;
pub mod libraries;
pub mod lifecycle;
mod modules;
mod shared;
mod types;
mod values;
