//! The embedding API, as a host uses it.

mod altered_chunks;
mod calls;
mod debugging;
mod errors;
mod lifetimes;
mod limits;
mod local;
mod lua55;
#[cfg(feature = "ffi")]
mod raw;
mod recursion;
mod runaways;
mod sandbox;
mod sequences;
#[cfg(feature = "serde")]
mod serde;
mod stored;
mod tasks;
mod tenants;
mod userdata;
mod userdata_kinds;
mod values;

use perilune::{Error, Lua};
use std::sync::Arc;

/// A state that collects at every chance, so that a value which lacks a root is found out.
fn stressed() -> Lua {
    Lua::builder().gc_stress(true).build().unwrap()
}

/// Runs a chunk named `test`, whose assertions must hold.
#[track_caller]
fn run(lua: &Lua, source: &str) {
    lua.load(source).set_name("=test").exec().unwrap();
}

#[track_caller]
fn failure(lua: &Lua, source: &str) -> Error {
    lua.load(source).set_name("=test").exec().unwrap_err()
}

/// Tells whether its clones have been dropped.
#[derive(Clone, Default)]
struct Witness(Arc<()>);

impl Witness {
    fn copies(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

impl perilune::UserData for Witness {}
