//! A fast Lua 5.4 runtime, with a safe API, a sandbox, and limits that hold in compiled code.
//!
//! ```
//! use perilune::{Function, Lua};
//! use std::time::Duration;
//!
//! let lua = Lua::sandboxed();
//! lua.set_time_limit(Duration::from_secs(1))?;
//! lua.set_memory_limit(16 << 20)?;
//! lua.globals().set("distance", lua.create_function(|_, (x, y): (f64, f64)| Ok(x.hypot(y)))?)?;
//!
//! let is_near: Function = lua.load("function(x, y) return distance(x, y) < 10 end").eval()?;
//! assert!(is_near.call::<bool>((3, 4))?);
//! # Ok::<(), perilune::Error>(())
//! ```
//!
//! | to | see |
//! |---|---|
//! | make a state | [`Lua::new`], [`Lua::sandboxed`], [`Builder`] |
//! | run code | [`Lua::load`], [`Function::call`], [`Thread::resume`] |
//! | pass values | [`IntoLua`], [`FromLua`], [`Value`], [`Table`] |
//! | call Rust from Lua | [`Lua::create_function`], [`Lua::create_async_function`], [`UserData`], [`Lua::scope`] |
//! | provide modules | [`Lua::register_module`], [`Lua::add_module_loader`] |
//! | stop a runaway script | [`Lua::set_time_limit`], [`Lua::set_memory_limit`], [`InterruptHandle`] |
//!
//! The feature `serde`, which is on by default, adds `Lua::to_value`, `Lua::from_value` and `Serialize` for values.

#![warn(missing_docs)]
// The documented API is sound. Beneath it, all that touches the VM is bound by `perilune_vm`'s contract, and `state`
// says how that is kept.

// C modules find the API in the program that links this crate.
use perilune_capi as _;

mod builder;
mod chunk;
mod convert;
mod error;
mod function;
mod limits;
mod lua;
mod module;
pub mod profiler;
mod scope;
#[cfg(feature = "serde")]
mod serde;
mod state;
mod string;
mod table;
mod task;
mod thread;
mod userdata;
mod value;

pub use builder::{Builder, StdLib};
pub use chunk::{AsChunk, Chunk, ChunkMode};
pub use convert::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti};
pub use error::{Error, ErrorKind, ExternalResult, Result};
pub use function::Function;
pub use limits::InterruptHandle;
pub use lua::Lua;
pub use module::Module;
pub use scope::Scope;
pub use string::LuaString;
pub use table::{Table, TablePairs, TableSequence};
pub use task::AsyncThread;
pub use thread::{Progress, Thread, ThreadStatus};
pub use userdata::{
    AnyUserData, MetaMethod, Trace, Tracer, UserData, UserDataFields, UserDataMethods, UserDataRef, UserDataRefMut,
};
pub use value::{LightUserData, MultiValue, Value, Variadic};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;
