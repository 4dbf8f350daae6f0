//! Values on the stack: all numbers are doubles, and a cdata has a type of its own.

use crate::types::{Index, Lua};
use perilune_bytecode::doubles::{EXACT_LIMIT, narrow};
use perilune_bytecode::number::Number;
use perilune_capi_core::auxiliary::arguments::type_error;
use perilune_capi_core::core::{operators, read, stack, table};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{Out, TYPE_NONE, Text, type_code};
use perilune_vm::{Tag, Value};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

const TYPE_CDATA: c_int = 10;

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_type(lua: Lua, index: Index) -> c_int {
    lua.state()
        .get(index.get())
        .map_or(TYPE_NONE, |value| if value.is_c_data() { TYPE_CDATA } else { type_code(value) })
}

fn type_name(code: c_int) -> &'static CStr {
    match code {
        9 => c"proto",
        TYPE_CDATA => c"cdata",
        _ => read::type_name(code),
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_typename(_: Option<State>, code: c_int) -> *const c_char {
    type_name(code).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_checktype(lua: Lua, index: Index, code: c_int) {
    if lua_type(lua, index) != code {
        type_error(lua.state(), index.get(), type_name(code).to_bytes());
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_typerror(lua: Lua, index: Index, expected: Text) -> ! {
    type_error(lua.state(), index.get(), expected.bytes())
}

#[inline(always)]
fn number_at(lua: Lua, index: Index) -> Option<Number> {
    #[inline(never)]
    fn convert(state: State, index: c_int) -> Option<Number> {
        let value = state.value(index);
        state.with_vm(|vm| vm.to_number(value))
    }
    let (state, index) = (lua.state(), index.get());
    state.value(index).as_number().or_else(|| convert(state, index))
}

#[inline(always)]
fn truncated(number: Number) -> isize {
    match number {
        Number::Integer(integer) => integer as isize,
        // What is out of range comes out as it does from x86-64's conversion.
        Number::Float(float) => {
            if float < isize::MAX as f64 {
                float as isize
            } else {
                isize::MIN
            }
        }
    }
}

#[inline(always)]
fn check_number(lua: Lua, index: Index) -> Number {
    number_at(lua, index).unwrap_or_else(|| type_error(lua.state(), index.get(), b"number"))
}

#[inline(always)]
fn optional_number(lua: Lua, index: Index) -> Option<Number> {
    let value = lua.state().value(index.get());
    (!value.is_nil()).then(|| value.as_number().unwrap_or_else(|| check_number(lua, index)))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_isnumber(lua: Lua, index: Index) -> c_int {
    number_at(lua, index).is_some().into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_tonumber(lua: Lua, index: Index) -> f64 {
    number_at(lua, index).map_or(0.0, Number::to_float)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_tointeger(lua: Lua, index: Index) -> isize {
    number_at(lua, index).map_or(0, truncated)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_tonumberx(lua: Lua, index: Index, is_number: Out<c_int>) -> f64 {
    let number = number_at(lua, index);
    is_number.set(number.is_some().into());
    number.map_or(0.0, Number::to_float)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_tointegerx(lua: Lua, index: Index, is_number: Out<c_int>) -> isize {
    let number = number_at(lua, index);
    is_number.set(number.is_some().into());
    number.map_or(0, truncated)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_checknumber(lua: Lua, index: Index) -> f64 {
    check_number(lua, index).to_float()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_checkinteger(lua: Lua, index: Index) -> isize {
    truncated(check_number(lua, index))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_optnumber(lua: Lua, index: Index, default: f64) -> f64 {
    optional_number(lua, index).map_or(default, Number::to_float)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_optinteger(lua: Lua, index: Index, default: isize) -> isize {
    optional_number(lua, index).map_or(default, truncated)
}

/// Hosts push their counts and indices so too, and those are faster as integers.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushnumber(lua: Lua, double: f64) {
    lua.state().push(narrow(double));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushinteger(lua: Lua, integer: i64) {
    let is_exact = (-EXACT_LIMIT..EXACT_LIMIT).contains(&integer);
    lua.state().push(if is_exact { Number::Integer(integer) } else { narrow(integer as f64) });
}

/// A full or a light userdata, but no cdata.
#[inline(always)]
fn userdata_at(lua: Lua, index: Index) -> Option<Value> {
    let value = lua.state().value(index.get());
    (matches!(value.tag(), Tag::Userdata | Tag::LightUserdata) && !value.is_c_data()).then_some(value)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_isuserdata(lua: Lua, index: Index) -> c_int {
    userdata_at(lua, index).is_some().into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_touserdata(lua: Lua, index: Index) -> *mut c_void {
    userdata_at(lua, index).map_or(ptr::null_mut(), read::userdata_address)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_topointer(lua: Lua, index: Index) -> *const c_void {
    let (state, index) = (lua.state(), index.get());
    perilune_ffi::payload_of(state.value(index)).map_or_else(|| read::lua_topointer(state, index), |it| it.cast_const())
}

/// A number becomes its text.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_objlen(lua: Lua, index: Index) -> usize {
    let (state, index) = (lua.state(), index.get());
    if state.value(index).as_number().is_some() {
        read::lua_tolstring(state, index, Out::UNWANTED);
    }
    if state.value(index).is_c_data() { 0 } else { read::lua_rawlen(state, index) as usize }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_equal(lua: Lua, left: Index, right: Index) -> c_int {
    operators::lua_compare(lua.state(), left.get(), right.get(), 0)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_lessthan(lua: Lua, left: Index, right: Index) -> c_int {
    operators::lua_compare(lua.state(), left.get(), right.get(), 1)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_insert(lua: Lua, index: c_int) {
    stack::lua_rotate(lua.state(), index, 1);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_remove(lua: Lua, index: c_int) {
    let state = lua.state();
    stack::lua_rotate(state, index, -1);
    state.discard(1);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_replace(lua: Lua, index: Index) {
    let state = lua.state();
    state.set(index.get(), state.value(-1));
    state.discard(1);
}

/// A userdata is finalized by the `__gc` that its metatable has when it dies, which a host may add later.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setmetatable(lua: Lua, index: Index) -> c_int {
    let (state, index) = (lua.state(), index.get());
    if let Some(userdata) =
        state.value(index).as_userdata().filter(|it| it.class.is_none() && !state.value(-1).is_nil())
    {
        state.with_vm(|vm| vm.owe_finalizer(userdata));
    }
    table::lua_setmetatable(state, index)
}

perilune_os::export_functions! {
    lua_type lua_typename luaL_checktype luaL_typerror lua_isnumber lua_tonumber lua_tointeger lua_tonumberx
    lua_tointegerx luaL_checknumber luaL_checkinteger luaL_optnumber luaL_optinteger lua_pushnumber lua_pushinteger
    lua_isuserdata lua_touserdata lua_topointer lua_objlen lua_equal lua_lessthan lua_insert lua_remove lua_replace
    lua_setmetatable
}
