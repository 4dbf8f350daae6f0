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
//! | stop a runaway script | [`Lua::set_time_limit`], [`Lua::set_cpu_time_limit`], [`Lua::set_memory_limit`], [`InterruptHandle`] |
//! | serve many scripts | [`Table::freeze`], [`CompiledChunk`], [`AsyncThread::with_time_slice`] |
//! | keep values for callbacks | [`Lua::set_app_data`], [`RegistryKey`], [`AnyUserData::set_user_value`] |
//! | use values that are not `Send` | [`LocalLua`] |
//! | watch running code | [`Lua::set_hook`], [`Lua::inspect_stack`], [`Lua::coverage`], [`profiler`] |
//!
//! Once a state has closed, a method that returns no `Result` does nothing, or gives `None` or `false`.
//!
//! | feature | adds |
//! |---|---|
//! | `serde`, on by default | `Lua::to_value`, `Lua::from_value`, and `Serialize` for values |
//! | `debugger`, on by default | `Lua::listen_for_debugger`, which lets an editor attach |
//! | `memory-tools`, on by default | `Lua::heap_snapshot` and its kin, and the Lua module `perilune.memory` |
//! | `macros` | `chunk!`, `#[userdata_impl]`, and the derives `FromLua` and `UserData` |
//! | `module` | `#[lua_module]`, for a library that `require` loads |
//! | `c-api` | the symbols of Lua's C API, which C modules need. No other Lua can then be linked. |
//! | `ffi` | those, with their declarations as `perilune::ffi`, and `Lua::exec_raw` and its kin |

#![warn(missing_docs)]
// The documented API is sound. Beneath it, all that touches the VM is bound by `perilune_vm`'s contract, and `state`
// says how that is kept.

// C modules find the API in the program that links this crate.
#[cfg(feature = "c-api")]
use perilune_capi as _;
#[cfg(all(feature = "c-api", any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
perilune_capi::export_additions!();

#[cfg(feature = "macros")]
#[doc(hidden)]
#[path = "macros.rs"]
pub mod __macros;
mod app_data;
#[cfg(feature = "module")]
mod bridge;
mod builder;
mod chunk;
mod convert;
mod coverage;
pub mod debug;
#[cfg(feature = "debugger")]
mod debugger;
mod error;
mod function;
mod gc;
mod limits;
mod local;
mod lua;
#[cfg(feature = "memory-tools")]
pub mod memory;
mod module;
mod object;
pub mod prelude;
pub mod profiler;
#[cfg(feature = "ffi")]
mod raw;
mod registry;
mod scope;
#[cfg(feature = "serde")]
mod serde;
mod state;
mod string;
mod table;
mod task;
mod thread;
mod types;
mod userdata;
mod value;
mod wall_profiler;
mod warnings;

#[cfg(feature = "serde")]
pub use self::serde::{DeserializeOptions, LuaSerdeExt, SerializableValue, SerializeOptions};
pub use Value::Nil;
pub use app_data::{AppDataRef, AppDataRefMut};
pub use builder::{Builder, Dialect, LuaOptions, StdLib};
pub use chunk::{AsChunk, Chunk, ChunkMode, ChunkSource, CompiledChunk};
pub use convert::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti};
pub use coverage::Coverage;
pub use debug::{HookTriggers, VmState};
#[cfg(feature = "debugger")]
pub use debugger::DebugServer;
pub use either::Either;
pub use error::{Cause, Error, ErrorContext, ErrorKind, ExternalError, ExternalResult, Result};
pub use function::{Function, FunctionInfo, LuaNativeFn, LuaNativeFnMut};
pub use gc::{GcGenParams, GcIncParams, GcMode};
pub use limits::InterruptHandle;
pub use local::{Local, LocalLua};
pub use lua::{Lua, LuaGuard, WeakLua};
#[cfg(feature = "ffi")]
pub use mlua_sys::{self as ffi, lua_CFunction, lua_State};
pub use module::Module;
pub use object::ObjectLike;
#[cfg(feature = "module")]
pub use perilune_macros::lua_module;
#[cfg(feature = "macros")]
pub use perilune_macros::{FromLua, UserData, chunk, userdata_impl};
pub use registry::RegistryKey;
pub use scope::Scope;
pub use string::{BorrowedBytes, BorrowedStr, LuaString};
pub use table::{Table, TablePairs, TableSequence};
pub use task::AsyncThread;
pub use thread::{Progress, Thread, ThreadEvent, ThreadStatus, ThreadTriggers};
pub use types::LuaType;
pub use userdata::{
    AnyUserData, MetaMethod, Trace, Tracer, UserData, UserDataFields, UserDataMetatable, UserDataMethods,
    UserDataOwned, UserDataRef, UserDataRefMut, UserDataRegistry,
};
pub use value::{Integer, LightUserData, MultiValue, Number, Value, Variadic};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;
