//! Values on their way from the host to the module's state.

use super::export::call_function;
use super::{CURRENT, MARK, StandIn, Unwanted, Visit, check_depth, key};
use crate::{AnyUserData, Error, LightUserData, MultiValue, Result, Table, Value};
use mlua_sys::*;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, PoisonError};

/// Keeps a value of the host's alive.
pub struct Foreign(c_int, Unwanted);

impl Foreign {
    pub fn reference(&self) -> c_int {
        self.0
    }

    fn call(&self, arguments: MultiValue) -> Result<MultiValue> {
        let current = CURRENT.take();
        CURRENT.set(current.clone());
        let visit = current.filter(|visit| Arc::ptr_eq(&visit.bridge.unwanted, &self.1));
        let visit =
            visit.ok_or_else(|| Error::runtime("a function of the host can be called only while the host calls"))?;
        let state = visit.host.0;
        visit.host.reserve()?;
        // SAFETY: the host is inside a C function on this thread, and the reference is one of its registry.
        unsafe {
            let top = lua_gettop(state);
            lua_rawgeti(state, LUA_REGISTRYINDEX, self.0.into());
            let outcome = visit.export_all(&arguments).and_then(|()| {
                let has_failed = lua_pcall(state, arguments.len() as c_int, LUA_MULTRET, 0) != LUA_OK;
                let mut results = visit.import_all(top + 1)?;
                if has_failed { Err(Error::from_value(results.pop_back().unwrap_or_default())) } else { Ok(results) }
            });
            lua_settop(state, top);
            outcome
        }
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        self.1.lock().unwrap_or_else(PoisonError::into_inner).push(self.0);
    }
}

/// The tables that have been copied, by the addresses of the originals.
type Copies = HashMap<*const c_void, Table>;

impl Visit {
    /// The values from the index `first` up. Tables are frozen, so that a change which the host would not see fails.
    pub(super) fn import_all(&self, first: c_int) -> Result<MultiValue> {
        let mut copies = Copies::new();
        // SAFETY: each index is one of the stack.
        let values =
            unsafe { (first..=lua_gettop(self.host.0)).map(|index| self.import(index, &mut copies, 0)).collect() };
        copies.values().try_for_each(Table::freeze).and(values)
    }

    /// What a stand-in stands for. Nothing for any other value.
    ///
    /// # Safety
    /// The index is valid and does not count from the top.
    pub(super) unsafe fn stood_for(&self, index: c_int) -> Option<Value> {
        let state = self.host.0;
        // SAFETY: there is room, and only the metatables of stand-ins have the mark.
        unsafe {
            (self.host.reserve().is_ok()
                && lua_type(state, index) == LUA_TUSERDATA
                && lua_getmetatable(state, index) != 0)
                .then_some(())?;
            let is_marked = lua_rawgetp(state, -1, key(MARK)) != LUA_TNIL;
            lua_pop(state, 2);
            is_marked.then(|| self.host.content::<StandIn>(index).as_ref().map(|it| it.0.clone()))?
        }
    }

    /// # Safety
    /// The index is valid and positive.
    unsafe fn import(&self, index: c_int, copies: &mut Copies, depth: usize) -> Result<Value> {
        let (state, lua) = (self.host.0, &self.bridge.lua);
        self.host.reserve()?;
        // SAFETY: the caller's promise. Each value is read as the type that it has.
        unsafe {
            Ok(match lua_type(state, index) {
                LUA_TNIL => Value::Nil,
                LUA_TBOOLEAN => Value::Boolean(lua_toboolean(state, index) != 0),
                LUA_TLIGHTUSERDATA => Value::LightUserData(LightUserData(lua_touserdata(state, index))),
                LUA_TNUMBER if lua_isinteger(state, index) != 0 => Value::Integer(lua_tointeger(state, index)),
                LUA_TNUMBER => Value::Number(lua_tonumber(state, index)),
                LUA_TSTRING => {
                    let mut length = 0;
                    let start = lua_tolstring(state, index, &mut length);
                    lua.create_string(std::slice::from_raw_parts(start.cast::<u8>(), length))?.into()
                }
                LUA_TTABLE => self.import_table(index, copies, depth)?.into(),
                _ => self.import_object(index)?,
            })
        }
    }

    /// # Safety
    /// As for [`Visit::import`].
    unsafe fn keep(&self, index: c_int) -> Result<AnyUserData> {
        let reference = std::cell::Cell::new(0);
        // SAFETY: the caller's promise.
        unsafe {
            lua_pushvalue(self.host.0, index);
            self.host.attempt(1, |state| reference.set(luaL_ref(state, LUA_REGISTRYINDEX)))?;
        }
        self.bridge.lua.create_any_userdata(Foreign(reference.get(), self.bridge.unwanted.clone()))
    }

    /// # Safety
    /// As for [`Visit::import`], with a table at the index.
    unsafe fn import_table(&self, index: c_int, copies: &mut Copies, depth: usize) -> Result<Table> {
        let state = self.host.0;
        check_depth(depth)?;
        // SAFETY: the caller's promise. The steps are protected, since a finalizer could change the table meanwhile.
        unsafe {
            if let Some(known) = copies.get(&lua_topointer(state, index)) {
                return Ok(known.clone());
            }
            let (copy, top) = (self.bridge.lua.create_table()?, lua_gettop(state));
            copies.insert(lua_topointer(state, index), copy.clone());
            self.bridge.origins.raw_set(&copy, self.keep(index)?)?;
            lua_pushvalue(state, index);
            lua_pushnil(state);
            loop {
                self.host.attempt(2, |state| _ = lua_next(state, 1))?;
                if lua_gettop(state) == top + 1 {
                    lua_settop(state, top);
                    return Ok(copy);
                }
                copy.raw_set(self.import(top + 2, copies, depth + 1)?, self.import(top + 3, copies, depth + 1)?)?;
                lua_pop(state, 1);
            }
        }
    }

    /// # Safety
    /// As for [`Visit::import`], with a function, a userdata or a thread at the index.
    unsafe fn import_object(&self, index: c_int) -> Result<Value> {
        let (state, bridge) = (self.host.0, &self.bridge);
        // SAFETY: the caller's promise. Each function of the module has an upvalue.
        unsafe {
            let top = lua_gettop(state);
            let is_ours = lua_tocfunction(state, index)
                .is_some_and(|it| std::ptr::fn_addr_eq(it, call_function as lua_CFunction));
            let own =
                self.stood_for(if is_ours && !lua_getupvalue(state, index, 1).is_null() { top + 1 } else { index });
            lua_settop(state, top);
            let address = LightUserData(lua_topointer(state, index).cast_mut());
            if let Some(known) = own.or(bridge.imported.raw_get(address)?) {
                return Ok(known);
            }
            let foreign = self.keep(index)?;
            let stand_in: Value = if lua_type(state, index) == LUA_TFUNCTION {
                let callee = foreign.clone();
                let call = move |_: &_, arguments| callee.borrow_scoped(|callee: &Foreign| callee.call(arguments))?;
                let function = bridge.lua.create_function(call)?;
                bridge.origins.raw_set(&function, foreign).map(|()| function.into())?
            } else {
                foreign.into()
            };
            bridge.imported.raw_set(address, &stand_in).map(|()| stand_in)
        }
    }
}
