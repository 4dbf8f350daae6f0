//! Lua 5.5's C API, binary compatible: the names that it does not share with 5.4's.

// Other processors have no C API.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
#![allow(non_snake_case, reason = "the C names")]

pub use perilune_capi_common::perilune_use_exceptions;

use perilune_bytecode::dialect::Dialect;
use perilune_capi_core::auxiliary::errors::new_reporting_state;
use perilune_capi_core::core::lifecycle::{AllocatorData, new_bare_state};
use perilune_capi_core::state::State;
use perilune_capi_core::types::AllocateFn;
use perilune_capi_core::{export_additions, export_identity};
use std::ffi::c_uint;

export_identity!("5.5.0");
export_additions!();
perilune_capi_core::stand_in_for!(c"lua55.dll");
perilune_capi_core::export_functions!(lua_newstate luaL_newstate lua_version);

/// A state draws the seeds of its own hashes.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newstate(allocate: AllocateFn, data: AllocatorData, _seed: c_uint) -> Option<State> {
    new_bare_state(Dialect::LUA_55, data.with(allocate))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_newstate() -> Option<State> {
    new_reporting_state(Dialect::LUA_55)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_version(_: Option<State>) -> f64 {
    Dialect::LUA_55.version_number().into()
}
