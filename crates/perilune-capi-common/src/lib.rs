//! The names that the C APIs of Lua 5.4 and 5.5 share, under which C code finds the functions of `perilune-capi-core`.

// Other processors have no C API.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
#![allow(non_snake_case, reason = "the C names")]

#[cfg(feature = "debugger")]
mod debugger;

use perilune_capi_core::auxiliary::buffer::Buffer;
use perilune_capi_core::auxiliary::modules::Registration;
use perilune_capi_core::core::chunk::{Reader, Writer};
use perilune_capi_core::core::debug_record::DebugRecord;
use perilune_capi_core::core::format::Arguments;
use perilune_capi_core::core::hook::HookFunction;
use perilune_capi_core::core::lifecycle::WarnFunction;
use perilune_capi_core::state::State;
use perilune_capi_core::types::{AllocateFn, CFunction, Index, KFunction, List, Out, Text};
use perilune_capi_core::{auxiliary, core, export, extensions, libraries, variadic};
use std::ffi::{c_char, c_int, c_void};

/// The initializer of the library for C++, in which errors are exceptions.
#[unsafe(no_mangle)]
pub extern "C" fn perilune_use_exceptions() {
    perilune_capi_core::use_exceptions();
}

variadic!(lua_pushfstring => core::format::push_formatted);
variadic!(luaL_error => auxiliary::errors::raise_formatted);

export! {
    from auxiliary::arguments;
    fn luaL_argerror(state: State, index: Index, complaint: Text) -> !;
    fn luaL_typeerror(state: State, index: Index, expected: Text) -> !;
    fn luaL_checkany(state: State, index: Index);
    fn luaL_checktype(state: State, index: Index, code: c_int);
    fn luaL_checknumber(state: State, index: Index) -> f64;
    fn luaL_optnumber(state: State, index: Index, default: f64) -> f64;
    fn luaL_checkinteger(state: State, index: Index) -> i64;
    fn luaL_optinteger(state: State, index: Index, default: i64) -> i64;
    fn luaL_checklstring(state: State, index: Index, length: Out<usize>) -> *const c_char;
    fn luaL_optlstring(state: State, index: Index, default: Text, length: Out<usize>) -> *const c_char;
    fn luaL_checkoption(state: State, index: Index, default: Text, options: List<Text>) -> c_int;
    fn luaL_checkstack(state: State, count: c_int, purpose: Text);
}

export! {
    from auxiliary::buffer;
    fn luaL_buffinit(state: State, buffer: Buffer);
    fn luaL_buffinitsize(state: State, buffer: Buffer, size: usize) -> *mut u8;
    fn luaL_prepbuffsize(buffer: Buffer, size: usize) -> *mut u8;
    fn luaL_addlstring(buffer: Buffer, text: Text, length: usize);
    fn luaL_addstring(buffer: Buffer, text: Text);
    fn luaL_addvalue(buffer: Buffer);
    fn luaL_addgsub(buffer: Buffer, text: Text, pattern: Text, replacement: Text);
    fn luaL_pushresult(buffer: Buffer);
    fn luaL_pushresultsize(buffer: Buffer, size: usize);
    fn luaL_gsub(state: State, text: Text, pattern: Text, replacement: Text) -> *const c_char;
}

export! {
    from auxiliary::errors;
    fn luaL_where(state: State, level: c_int);
    fn luaL_traceback(state: State, subject: State, message: Text, level: c_int);
    fn luaL_fileresult(state: State, succeeded: c_int, name: Text) -> c_int;
    fn luaL_execresult(state: State, status: c_int) -> c_int;
}

export! {
    from auxiliary::load;
    fn luaL_loadbufferx(state: State, chunk: Text, size: usize, name: Text, mode: Text) -> c_int;
    fn luaL_loadstring(state: State, chunk: Text) -> c_int;
    fn luaL_loadfilex(state: State, path: Text, mode: Text) -> c_int;
}

export! {
    from auxiliary::metatables;
    fn luaL_newmetatable(state: State, name: Text) -> c_int;
    fn luaL_setmetatable(state: State, name: Text);
    fn luaL_testudata(state: State, index: Index, name: Text) -> *mut c_void;
    fn luaL_checkudata(state: State, index: Index, name: Text) -> *mut c_void;
    fn luaL_getmetafield(state: State, index: Index, name: Text) -> c_int;
    fn luaL_callmeta(state: State, index: Index, name: Text) -> c_int;
    fn luaL_tolstring(state: State, index: Index, length: Out<usize>) -> *const c_char;
    fn luaL_len(state: State, index: Index) -> i64;
}

export! {
    from auxiliary::modules;
    fn luaL_checkversion_(state: State, version: f64, number_sizes: usize);
    fn luaL_setfuncs(state: State, functions: List<Registration>, upvalues: c_int);
    fn luaL_getsubtable(state: State, index: Index, name: Text) -> c_int;
    fn luaL_requiref(state: State, name: Text, open: CFunction, is_global: c_int);
}

export! {
    from auxiliary::references;
    fn luaL_ref(state: State, index: Index) -> c_int;
    fn luaL_unref(state: State, index: Index, reference: c_int);
}

export! {
    from core::call;
    fn lua_callk(state: State, arguments: c_int, results: c_int, context: isize, rest: Option<KFunction>);
    fn lua_pcallk(
        state: State, arguments: c_int, results: c_int, handler: c_int, context: isize, rest: Option<KFunction>
    ) -> c_int;
    fn lua_error(state: State) -> !;
}

export! {
    from core::chunk;
    fn lua_load(state: State, reader: Reader, data: *mut c_void, name: Text, mode: Text) -> c_int;
    fn lua_dump(state: State, writer: Writer, data: *mut c_void, strip: c_int) -> c_int;
}

export! {
    from core::collector;
    fn lua_gc(state: State, option: c_int, first: isize, second: c_int, third: c_int) -> c_int;
}

export! {
    from core::coroutine;
    fn lua_newthread(state: State) -> State;
    fn lua_resume(state: State, from: Option<State>, arguments: c_int, results: Out<c_int>) -> c_int;
    fn lua_yieldk(state: State, count: c_int, context: isize, rest: Option<KFunction>) -> c_int;
    fn lua_status(state: State) -> c_int;
    fn lua_isyieldable(state: State) -> c_int;
    fn lua_closethread(state: State, from: Option<State>) -> c_int;
}

export! {
    from core::debug_record;
    fn lua_getstack(state: State, level: c_int, record: DebugRecord) -> c_int;
    fn lua_getinfo(state: State, options: Text, record: DebugRecord) -> c_int;
    fn lua_getlocal(state: State, record: DebugRecord, number: c_int) -> *const c_char;
    fn lua_setlocal(state: State, record: DebugRecord, number: c_int) -> *const c_char;
}

export! {
    from core::debug;
    fn lua_getupvalue(state: State, index: Index, number: c_int) -> *const c_char;
    fn lua_setupvalue(state: State, index: Index, number: c_int) -> *const c_char;
    fn lua_upvalueid(state: State, index: Index, number: c_int) -> usize;
    fn lua_upvaluejoin(state: State, index: Index, number: c_int, donor: c_int, donor_number: c_int);
}

export! {
    from core::format;
    fn lua_pushvfstring(state: State, format: Text, arguments: Arguments) -> *const c_char;
}

export! {
    from core::hook;
    fn lua_sethook(state: State, function: Option<HookFunction>, mask: c_int, count: c_int);
    fn lua_gethook(state: State) -> usize;
    fn lua_gethookmask(state: State) -> c_int;
    fn lua_gethookcount(state: State) -> c_int;
}

export! {
    from core::lifecycle;
    fn lua_close(state: State);
    fn lua_atpanic(state: State, panic: Option<CFunction>) -> Option<CFunction>;
    fn lua_getallocf(state: State, data: Out<*mut c_void>) -> AllocateFn;
    fn lua_setallocf(state: State, allocate: AllocateFn, data: core::lifecycle::AllocatorData);
    fn lua_setwarnf(state: State, function: Option<WarnFunction>, data: *mut c_void);
    fn lua_warning(state: State, message: Text, continued: c_int);
}

export! {
    from core::operators;
    fn lua_arith(state: State, operator: c_int);
    fn lua_rawequal(state: State, left: c_int, right: c_int) -> c_int;
    fn lua_compare(state: State, left: c_int, right: c_int, operator: c_int) -> c_int;
    fn lua_concat(state: State, count: c_int);
    fn lua_len(state: State, index: Index);
}

export! {
    from core::push;
    fn lua_pushnil(state: State);
    fn lua_pushnumber(state: State, float: f64);
    fn lua_pushinteger(state: State, integer: i64);
    fn lua_pushboolean(state: State, boolean: c_int);
    fn lua_pushlightuserdata(state: State, pointer: *mut c_void);
    fn lua_pushlstring(state: State, text: Text, length: usize) -> *const c_char;
    fn lua_pushstring(state: State, text: Text) -> *const c_char;
    fn lua_pushcclosure(state: State, function: CFunction, upvalues: c_int);
    fn lua_pushthread(state: State) -> c_int;
    fn lua_createtable(state: State, elements: c_int, others: c_int);
    fn lua_newuserdatauv(state: State, size: usize, user_values: c_int) -> *mut c_void;
    fn lua_stringtonumber(state: State, text: Text) -> usize;
}

export! {
    from core::read;
    fn lua_type(state: State, index: Index) -> c_int;
    fn lua_typename(unused: Option<State>, code: c_int) -> *const c_char;
    fn lua_isnumber(state: State, index: Index) -> c_int;
    fn lua_isstring(state: State, index: Index) -> c_int;
    fn lua_iscfunction(state: State, index: Index) -> c_int;
    fn lua_isinteger(state: State, index: Index) -> c_int;
    fn lua_isuserdata(state: State, index: Index) -> c_int;
    fn lua_tonumberx(state: State, index: Index, is_number: Out<c_int>) -> f64;
    fn lua_tointegerx(state: State, index: Index, is_integer: Out<c_int>) -> i64;
    fn lua_toboolean(state: State, index: Index) -> c_int;
    fn lua_tolstring(state: State, index: Index, length: Out<usize>) -> *const c_char;
    fn lua_rawlen(state: State, index: Index) -> u64;
    fn lua_tocfunction(state: State, index: Index) -> usize;
    fn lua_touserdata(state: State, index: Index) -> *mut c_void;
    fn lua_tothread(state: State, index: Index) -> Option<State>;
    fn lua_topointer(state: State, index: Index) -> *const c_void;
}

export! {
    from core::stack;
    fn lua_absindex(state: State, index: Index) -> c_int;
    fn lua_gettop(state: State) -> c_int;
    fn lua_settop(state: State, index: Index);
    fn lua_pushvalue(state: State, index: Index);
    fn lua_rotate(state: State, index: Index, places: c_int);
    fn lua_copy(state: State, from: c_int, to: c_int);
    fn lua_checkstack(state: State, count: c_int) -> c_int;
    fn lua_xmove(from: State, to: State, count: c_int);
    fn lua_toclose(state: State, index: Index);
    fn lua_closeslot(state: State, index: Index);
}

export! {
    from core::table;
    fn lua_getglobal(state: State, name: Text) -> c_int;
    fn lua_gettable(state: State, index: Index) -> c_int;
    fn lua_getfield(state: State, index: Index, name: Text) -> c_int;
    fn lua_geti(state: State, index: Index, key: i64) -> c_int;
    fn lua_rawget(state: State, index: Index) -> c_int;
    fn lua_rawgeti(state: State, index: Index, key: i64) -> c_int;
    fn lua_rawgetp(state: State, index: Index, key: *mut c_void) -> c_int;
    fn lua_setglobal(state: State, name: Text);
    fn lua_settable(state: State, index: Index);
    fn lua_setfield(state: State, index: Index, name: Text);
    fn lua_seti(state: State, index: Index, key: i64);
    fn lua_rawset(state: State, index: Index);
    fn lua_rawseti(state: State, index: Index, key: i64);
    fn lua_rawsetp(state: State, index: Index, key: *mut c_void);
    fn lua_next(state: State, index: Index) -> c_int;
    fn lua_getmetatable(state: State, index: Index) -> c_int;
    fn lua_setmetatable(state: State, index: Index) -> c_int;
    fn lua_getiuservalue(state: State, index: Index, number: c_int) -> c_int;
    fn lua_setiuservalue(state: State, index: Index, number: c_int) -> c_int;
}

export! {
    from extensions;
    fn lua_setexdata(state: State, pointer: usize);
    fn lua_getexdata(state: State) -> usize;
    fn lua_setexdata2(state: State, pointer: usize);
    fn lua_getexdata2(state: State) -> usize;
    fn lua_recyclethread(parent: State, recycled: State);
    fn lua_setfinalizermode(state: State, mode: c_int) -> c_int;
    fn lua_finalizercount(state: State, name: Text) -> i64;
}

export! {
    from libraries;
    fn luaopen_ffi(state: State) -> c_int;
    fn luaopen_base(state: State) -> c_int;
    fn luaopen_package(state: State) -> c_int;
    fn luaopen_coroutine(state: State) -> c_int;
    fn luaopen_table(state: State) -> c_int;
    fn luaopen_io(state: State) -> c_int;
    fn luaopen_os(state: State) -> c_int;
    fn luaopen_string(state: State) -> c_int;
    fn luaopen_math(state: State) -> c_int;
    fn luaopen_utf8(state: State) -> c_int;
    fn luaopen_debug(state: State) -> c_int;
}
