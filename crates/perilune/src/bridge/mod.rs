//! Modules that are written in Rust, and loaded by any Lua 5.4.
//!
//! The library has its own copy of the runtime, which cannot work on the host's objects: the host may be another Lua,
//! and even Perilune's layout changes with each build. So the module gets a state of its own, and values cross by the C
//! API. Tables are copied. Functions and userdata stay where they are, and the other side gets a stand-in.

mod export;
mod host;
mod import;

use crate::{Error, Lua, MultiValue, Result, Table, Value};
use host::Host;
use mlua_sys::*;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

/// The addresses of these are keys in the host: of the bridge, the stand-ins and the metatables in its registry, and
/// of the mark in each of those metatables.
static KEYS: [u8; 4] = [0; 4];
const BRIDGE: usize = 0;
const STAND_INS: usize = 1;
const METATABLES: usize = 2;
const MARK: usize = 3;
const MAX_DEPTH: usize = 150;

fn key(index: usize) -> *const c_void {
    (&raw const KEYS[index]).cast()
}

/// References in the host's registry that are no longer needed. They are freed when the host next calls.
type Unwanted = Arc<Mutex<Vec<c_int>>>;

/// What a library keeps for each host.
struct Bridge {
    lua: Lua,
    /// With weak keys: for each table and function that has come from the host, the original.
    origins: Table,
    /// With weak values: what stands for each function and userdata of the host, by its address.
    imported: Table,
    unwanted: Unwanted,
    /// How many stand-ins the host has, and how many it has dropped since the state last collected.
    stand_ins: Cell<(usize, usize)>,
}

/// One call from the host.
#[derive(Clone)]
struct Visit {
    bridge: Rc<Bridge>,
    host: Host,
}

thread_local!(static CURRENT: Cell<Option<Visit>> = const { Cell::new(None) });

/// Runs the body of a C function, and raises its error or its panic in the host.
///
/// # Safety
/// The host has called the caller, whose frame owns nothing.
unsafe fn serve(host: Host, body: impl FnOnce(&Visit) -> Result<MultiValue> + Copy) -> c_int {
    let outer = CURRENT.take();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let visit = Visit { bridge: Bridge::of(host)?, host };
        CURRENT.set(Some(visit.clone()));
        visit.free_unwanted();
        match body(&visit) {
            Ok(results) => visit.export_all(&results).map(|()| Some(results.len() as c_int)),
            Err(error) => error.value().map_or(Err(error.clone()), |value| visit.export_all([value])).map(|()| None),
        }
    }));
    CURRENT.set(outer);
    // With no error left to push, the value that was thrown is on top.
    let count = outcome.unwrap_or_else(|_| Err(Error::runtime("a Rust module has panicked"))).unwrap_or_else(|error| {
        // SAFETY: nothing on the stack is needed any more, and the position is made under protection.
        unsafe {
            lua_settop(host.0, 0);
            let prefix = |state| {
                luaL_where(state, 2);
                lua_insert(state, 1);
                lua_concat(state, 2);
            };
            if host.push_string(error.to_string().as_bytes()).and_then(|()| host.attempt(1, prefix)).is_err() {
                lua_pushboolean(host.0, 0);
            }
        }
        None
    });
    // SAFETY: the error is on top, and by now this frame owns nothing either.
    count.unwrap_or_else(|| unsafe { lua_error(host.0) })
}

/// The body of a module's `luaopen_` function.
///
/// # Safety
/// Lua 5.4 has called the caller with `state`, and the caller's frame owns nothing.
pub unsafe fn open_module(state: *mut lua_State, open: fn(&Lua) -> Result<MultiValue>) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { serve(Host(state), |visit| open(&visit.bridge.lua)) }
}

unsafe extern "C-unwind" fn drop_bridge(state: *mut lua_State) -> c_int {
    // SAFETY: only the bridge's box has this finalizer.
    let bridge = unsafe { Host(state).content::<Rc<Bridge>>(1) }.take();
    // There is no one to tell of a panic in a destructor.
    drop(catch_unwind(AssertUnwindSafe(|| drop(bridge))));
    0
}

impl Bridge {
    fn of(host: Host) -> Result<Rc<Bridge>> {
        host.reserve()?;
        // SAFETY: only `install` stores under this key, and stores such a box.
        unsafe {
            if !host.recall(LUA_REGISTRYINDEX, key(BRIDGE)) {
                Bridge::new()?.install(host)?;
            }
            let bridge = host.content::<Rc<Bridge>>(-1).clone();
            lua_pop(host.0, 1);
            bridge.ok_or(Error::Expired("the module's state has been closed"))
        }
    }

    fn new() -> Result<Bridge> {
        let lua = Lua::builder().build()?;
        let weak = |mode| {
            let table = lua.create_table()?;
            table.set_metatable(Some(lua.create_table_from([("__mode", mode)])?)).map(|()| table)
        };
        Ok(Bridge {
            origins: weak("k")?,
            imported: weak("v")?,
            unwanted: Arc::default(),
            stand_ins: Cell::default(),
            lua,
        })
    }

    /// Leaves its box on the stack.
    fn install(self, host: Host) -> Result<()> {
        host.push_box(Rc::new(self))?;
        // SAFETY: the box is on the stack, and each step takes what the one before has pushed.
        unsafe {
            host.attempt(1, |state| {
                lua_createtable(state, 0, 1);
                lua_pushcfunction(state, drop_bridge);
                lua_setfield(state, -2, c"__gc".as_ptr());
                lua_setmetatable(state, 1);
                lua_createtable(state, 0, 0);
                lua_rawsetp(state, LUA_REGISTRYINDEX, key(METATABLES));
                lua_createtable(state, 0, 0);
                lua_createtable(state, 0, 1);
                lua_pushstring(state, c"v".as_ptr());
                lua_setfield(state, -2, c"__mode".as_ptr());
                lua_setmetatable(state, -2);
                lua_rawsetp(state, LUA_REGISTRYINDEX, key(STAND_INS));
                lua_pushvalue(state, 1);
                lua_rawsetp(state, LUA_REGISTRYINDEX, key(BRIDGE));
            })
        }
    }

    /// The host has dropped a stand-in. What it stood for may hold a file, so the state collects before long.
    fn note_release(&self) {
        let (kept, dropped) = self.stand_ins.get();
        let is_due = dropped + 1 >= kept / 4;
        self.stand_ins.set((kept.saturating_sub(1), if is_due { 0 } else { dropped + 1 }));
        if is_due {
            let _ = self.lua.gc_collect();
        }
    }
}

impl Visit {
    fn free_unwanted(&self) {
        let unwanted = std::mem::take(&mut *self.bridge.unwanted.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: each is a reference in this host's registry, and freeing one allocates nothing.
        unwanted.into_iter().for_each(|reference| unsafe { luaL_unref(self.host.0, LUA_REGISTRYINDEX, reference) });
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth < MAX_DEPTH {
        Ok(())
    } else {
        Err(Error::runtime("tables are nested too deeply to pass to or from a module"))
    }
}

/// What a stand-in in the host owns.
struct StandIn(Value, Rc<Bridge>);

#[cfg(not(feature = "c-api"))]
perilune_os::import_functions! {
    "lua54":
    luaL_ref luaL_unref luaL_where lua_checkstack lua_concat lua_copy lua_createtable lua_error lua_getmetatable
    lua_gettop lua_getupvalue lua_isinteger lua_newuserdatauv lua_next lua_pcallk lua_pushboolean lua_pushcclosure
    lua_pushinteger lua_pushlightuserdata lua_pushlstring lua_pushnil lua_pushnumber lua_pushstring lua_pushvalue
    lua_rawgeti lua_rawgetp lua_rawset lua_rawsetp lua_rotate lua_setfield lua_setmetatable lua_settop lua_toboolean
    lua_tocfunction lua_tointegerx lua_tolstring lua_tonumberx lua_topointer lua_touserdata lua_type
}
