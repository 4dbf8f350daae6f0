//! Asking what a value is, and taking it out for C.

use crate::built_ins::address_of;
use crate::state::State;
use crate::types::{Out, TYPE_NONE, type_code};
use perilune_bytecode::number::Number;
use perilune_vm::object::flag;
use perilune_vm::{Str, Tag, Value, Variant};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

#[inline]
pub extern "C-unwind" fn lua_type(state: State, index: c_int) -> c_int {
    state.get(index).map_or(TYPE_NONE, type_code)
}

pub fn type_name(code: c_int) -> &'static CStr {
    let names = [
        c"no value",
        c"nil",
        c"boolean",
        c"userdata",
        c"number",
        c"string",
        c"table",
        c"function",
        c"userdata",
        c"thread",
    ];
    require!((TYPE_NONE..names.len() as c_int - 1).contains(&code), "invalid type");
    names.get(code.wrapping_add(1) as usize).unwrap_or(&c"?")
}

#[inline]
pub extern "C-unwind" fn lua_typename(_: Option<State>, code: c_int) -> *const c_char {
    type_name(code).as_ptr()
}

#[inline]
pub extern "C-unwind" fn lua_isnumber(state: State, index: c_int) -> c_int {
    state.value(index).to_number().is_some().into()
}

#[inline]
pub extern "C-unwind" fn lua_isstring(state: State, index: c_int) -> c_int {
    state.value(index).is_text().into()
}

#[inline]
pub extern "C-unwind" fn lua_iscfunction(state: State, index: c_int) -> c_int {
    (state.value(index).tag() == Tag::Native).into()
}

#[inline]
pub extern "C-unwind" fn lua_isinteger(state: State, index: c_int) -> c_int {
    (state.value(index).tag() == Tag::Integer).into()
}

#[inline]
pub extern "C-unwind" fn lua_isuserdata(state: State, index: c_int) -> c_int {
    matches!(state.value(index).tag(), Tag::Userdata | Tag::LightUserdata).into()
}

#[inline]
pub extern "C-unwind" fn lua_tonumberx(state: State, index: c_int, is_number: Out<c_int>) -> f64 {
    #[inline(never)]
    extern "C-unwind" fn convert(state: State, index: c_int, is_number: Out<c_int>) -> f64 {
        let number = state.value(index).to_number();
        is_number.set(number.is_some().into());
        number.map_or(0.0, Number::to_float)
    }
    let Some(number) = state.value(index).as_number() else { return convert(state, index, is_number) };
    is_number.set(1);
    number.to_float()
}

#[inline]
pub extern "C-unwind" fn lua_tointegerx(state: State, index: c_int, is_integer: Out<c_int>) -> i64 {
    #[inline(never)]
    extern "C-unwind" fn convert(state: State, index: c_int, is_integer: Out<c_int>) -> i64 {
        let integer = state.value(index).to_integer();
        is_integer.set(integer.is_some().into());
        integer.unwrap_or(0)
    }
    let Some(integer) = state.value(index).as_integer() else { return convert(state, index, is_integer) };
    is_integer.set(1);
    integer
}

#[inline]
pub extern "C-unwind" fn lua_toboolean(state: State, index: c_int) -> c_int {
    state.value(index).is_truthy().into()
}

/// The string at an index, if C code can have its bytes as they are.
#[inline(always)]
pub fn terminated_string(state: State, index: c_int) -> Option<Str> {
    state.value(index).as_string().filter(|string| !string.has_flag(flag::BUFFERED))
}

#[inline(always)]
pub fn hand_over(string: Str, length: Out<usize>) -> *const c_char {
    length.set(string.len());
    string.bytes().as_ptr().cast()
}

#[inline]
pub extern "C-unwind" fn lua_tolstring(state: State, index: c_int, length: Out<usize>) -> *const c_char {
    match terminated_string(state, index) {
        Some(string) => hand_over(string, length),
        None => convert_to_string(state, index, length),
    }
}

#[inline(never)]
extern "C-unwind" fn convert_to_string(state: State, index: c_int, length: Out<usize>) -> *const c_char {
    let value = state.value(index);
    let Some(string) = state.allocate(|vm| vm.coerce_to_string(value)) else {
        length.set(0);
        return ptr::null();
    };
    if value.tag() == Tag::String {
        state.allocate(|vm| vm.c_string(string));
    } else {
        state.set(index, string.into());
        state.collect_if_due();
    }
    hand_over(string, length)
}

#[inline]
pub extern "C-unwind" fn lua_rawlen(state: State, index: c_int) -> u64 {
    match state.value(index).variant() {
        Variant::String(string) => string.len() as u64,
        Variant::Userdata(userdata) => userdata.size() as u64,
        Variant::Table(table) => table.length() as u64,
        _ => 0,
    }
}

#[inline]
pub extern "C-unwind" fn lua_tocfunction(state: State, index: c_int) -> usize {
    state.value(index).as_native().map_or(0, |native| address_of(state, native))
}

#[inline(always)]
pub fn userdata_address(value: Value) -> *mut c_void {
    match value.variant() {
        Variant::Userdata(userdata) => userdata.data().cast(),
        Variant::LightUserdata(pointer) => pointer,
        _ => ptr::null_mut(),
    }
}

#[inline]
pub extern "C-unwind" fn lua_touserdata(state: State, index: c_int) -> *mut c_void {
    userdata_address(state.value(index))
}

#[inline]
pub extern "C-unwind" fn lua_tothread(state: State, index: c_int) -> Option<State> {
    state.value(index).as_thread().map(|thread| state.with_vm(|vm| State::of(vm, thread)))
}

#[inline]
pub extern "C-unwind" fn lua_topointer(state: State, index: c_int) -> *const c_void {
    let value = state.value(index);
    value
        .as_thread()
        .map_or_else(|| value.to_pointer(), |thread| state.with_vm(|vm| State::of(vm, thread)).address() as _)
}
