//! The functions that mean what they mean in Lua 5.4. A result that only 5.4 declares does a caller no harm.

use crate::types::{Index, Lua};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{AllocateFn, CFunction, List, Out, Text};
use perilune_capi_core::{auxiliary, core, export, extensions};
use std::ffi::{c_char, c_int, c_void};

export! {
    from auxiliary::arguments;
    fn luaL_argerror(state: Lua, index: Index, complaint: Text) -> !;
    fn luaL_checkany(state: Lua, index: Index);
    fn luaL_checklstring(state: Lua, index: Index, length: Out<usize>) -> *const c_char;
    fn luaL_optlstring(state: Lua, index: Index, default: Text, length: Out<usize>) -> *const c_char;
    fn luaL_checkoption(state: Lua, index: Index, default: Text, options: List<Text>) -> c_int;
    fn luaL_checkstack(state: Lua, count: c_int, purpose: Text);
}

export! {
    from auxiliary::buffer;
    fn luaL_gsub(state: Lua, text: Text, pattern: Text, replacement: Text) -> *const c_char;
}

export! {
    from auxiliary::errors;
    fn luaL_where(state: Lua, level: c_int);
    fn luaL_traceback(state: Lua, subject: State, message: Text, level: c_int);
    fn luaL_fileresult(state: Lua, succeeded: c_int, name: Text) -> c_int;
}

export! {
    from auxiliary::metatables;
    fn luaL_setmetatable(state: Lua, name: Text);
    fn luaL_testudata(state: Lua, index: Index, name: Text) -> *mut c_void;
    fn luaL_checkudata(state: Lua, index: Index, name: Text) -> *mut c_void;
    fn luaL_callmeta(state: Lua, index: Index, name: Text) -> c_int;
}

export! {
    from core::call;
    fn lua_error(state: Lua) -> !;
}

export! {
    from core::coroutine;
    fn lua_status(state: Lua) -> c_int;
    fn lua_isyieldable(state: Lua) -> c_int;
}

export! {
    from core::lifecycle;
    fn lua_close(state: Lua);
    fn lua_atpanic(state: Lua, panic: Option<CFunction>) -> Option<CFunction>;
    fn lua_getallocf(state: Lua, data: Out<*mut c_void>) -> AllocateFn;
    fn lua_setallocf(state: Lua, allocate: AllocateFn, data: core::lifecycle::AllocatorData);
}

export! {
    from core::operators;
    fn lua_rawequal(state: Lua, left: Index, right: Index) -> c_int;
    fn lua_concat(state: Lua, count: c_int);
}

export! {
    from core::push;
    fn lua_pushnil(state: Lua);
    fn lua_pushboolean(state: Lua, boolean: c_int);
    fn lua_pushlightuserdata(state: Lua, pointer: *mut c_void);
    fn lua_pushlstring(state: Lua, text: Text, length: usize) -> *const c_char;
    fn lua_pushstring(state: Lua, text: Text) -> *const c_char;
    fn lua_pushthread(state: Lua) -> c_int;
    fn lua_createtable(state: Lua, elements: c_int, others: c_int);
}

export! {
    from core::read;
    fn lua_isstring(state: Lua, index: Index) -> c_int;
    fn lua_iscfunction(state: Lua, index: Index) -> c_int;
    fn lua_toboolean(state: Lua, index: Index) -> c_int;
    fn lua_tolstring(state: Lua, index: Index, length: Out<usize>) -> *const c_char;
    fn lua_tocfunction(state: Lua, index: Index) -> usize;
    fn lua_tothread(state: Lua, index: Index) -> Option<State>;
}

export! {
    from core::stack;
    fn lua_gettop(state: Lua) -> c_int;
    fn lua_settop(state: Lua, index: c_int);
    fn lua_pushvalue(state: Lua, index: Index);
    fn lua_copy(state: Lua, from: Index, to: Index);
    fn lua_xmove(from: Lua, to: State, count: c_int);
}

export! {
    from core::table;
    fn lua_gettable(state: Lua, index: Index) -> c_int;
    fn lua_getfield(state: Lua, index: Index, name: Text) -> c_int;
    fn lua_rawget(state: Lua, index: Index) -> c_int;
    fn lua_rawgeti(state: Lua, index: Index, key: c_int) -> c_int;
    fn lua_settable(state: Lua, index: Index);
    fn lua_setfield(state: Lua, index: Index, name: Text);
    fn lua_rawset(state: Lua, index: Index);
    fn lua_rawseti(state: Lua, index: Index, key: c_int);
    fn lua_next(state: Lua, index: Index) -> c_int;
    fn lua_getmetatable(state: Lua, index: Index) -> c_int;
}

export! {
    from extensions;
    fn lua_setexdata(state: Lua, pointer: usize);
    fn lua_getexdata(state: Lua) -> usize;
    fn lua_setexdata2(state: Lua, pointer: usize);
    fn lua_getexdata2(state: Lua) -> usize;
}
