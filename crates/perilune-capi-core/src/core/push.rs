//! Making Lua values of C ones.

use super::read::hand_over;
use crate::built_ins::closure_kind;
use crate::state::State;
use crate::types::{CFunction, Out, Text};
use perilune_vm::{NativeData, Value};
use std::ffi::{c_char, c_int, c_void};

#[inline]
pub extern "C-unwind" fn lua_pushnil(state: State) {
    state.push(Value::NIL);
}

#[inline]
pub extern "C-unwind" fn lua_pushnumber(state: State, float: f64) {
    state.push(float);
}

#[inline]
pub extern "C-unwind" fn lua_pushinteger(state: State, integer: i64) {
    state.push(integer);
}

#[inline]
pub extern "C-unwind" fn lua_pushboolean(state: State, boolean: c_int) {
    state.push(boolean != 0);
}

#[inline]
pub extern "C-unwind" fn lua_pushlightuserdata(state: State, pointer: *mut c_void) {
    state.push(Value::light_userdata(pointer));
}

#[inline]
pub fn push_bytes(state: State, bytes: &[u8]) -> *const c_char {
    hand_over(state.create(|vm| vm.new_string(bytes)), Out::UNWANTED)
}

#[inline]
pub extern "C-unwind" fn lua_pushlstring(state: State, text: Text, length: usize) -> *const c_char {
    push_bytes(state, text.counted(length))
}

#[inline]
pub extern "C-unwind" fn lua_pushstring(state: State, text: Text) -> *const c_char {
    if text.pointer().is_null() {
        state.push(Value::NIL);
        return std::ptr::null();
    }
    let string = state.string(text);
    state.push(string);
    state.collect_if_due();
    hand_over(string, Out::UNWANTED)
}

#[inline]
pub extern "C-unwind" fn lua_pushcclosure(state: State, function: CFunction, upvalues: c_int) {
    if upvalues == 0 {
        return state.push(state.host().plain_function(function));
    }
    state.require_values(upvalues);
    require!(upvalues <= 255, "too many upvalues");
    let count = upvalues as usize;
    let (info, data) = match closure_kind(state, function, count) {
        Some(built_in) => (built_in, NativeData::None),
        None => (state.host().function_kind.get(), NativeData::CFunction(function as usize)),
    };
    let native = state.allocate(|vm| vm.new_native(info, (vm.thread().top() - count).values(count)));
    native.data.set(data);
    state.replace_last(count, native.into());
    state.collect_if_due();
}

#[inline]
pub extern "C-unwind" fn lua_pushthread(state: State) -> c_int {
    state.push(state.thread());
    (state.thread() == state.with_vm(|vm| vm.main_thread())).into()
}

#[inline]
pub extern "C-unwind" fn lua_createtable(state: State, elements: c_int, others: c_int) {
    state.create(|vm| vm.new_table_hinted(elements.max(0) as usize, others.max(0) as usize));
}

#[inline]
pub extern "C-unwind" fn lua_newuserdatauv(state: State, size: usize, user_values: c_int) -> *mut c_void {
    require!((0..u16::MAX.into()).contains(&user_values), "invalid count of user values");
    if size > isize::MAX as usize - (1 << 21) {
        state.fail(|vm| vm.runtime_error("memory allocation error: block too big"));
    }
    state.create(|vm| vm.new_userdata(size, user_values as u16)).data().cast()
}

#[inline]
pub extern "C-unwind" fn lua_stringtonumber(state: State, text: Text) -> usize {
    let text = text.bytes();
    let Some(number) = perilune_vm::numerals::parse(text) else { return 0 };
    state.push(number);
    text.len() + 1
}
