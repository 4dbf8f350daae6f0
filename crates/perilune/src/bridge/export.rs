//! Values on their way from the module's state to the host.

use super::host::Host;
use super::import::Foreign;
use super::{MARK, METATABLES, STAND_INS, StandIn, Visit, check_depth, key, serve};
use crate::{AnyUserData, Error, Result, Table, Value};
use mlua_sys::*;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A function of the module, as the host has it. Its upvalue is the stand-in.
pub unsafe extern "C-unwind" fn call_function(state: *mut lua_State) -> c_int {
    let call = |visit: &Visit| {
        // SAFETY: a C function can always look at its upvalue.
        match unsafe { visit.stood_for(lua_upvalueindex(1)) } {
            Some(Value::Function(function)) => function.call(visit.import_all(1)?),
            _ => Err(Error::CallbackDestructed),
        }
    };
    // SAFETY: the host has called this.
    unsafe { serve(Host(state), call) }
}

unsafe extern "C-unwind" fn release(state: *mut lua_State) -> c_int {
    // SAFETY: only stand-ins have this finalizer.
    if let Some(StandIn(value, bridge)) = unsafe { Host(state).content::<StandIn>(1) }.take() {
        drop(value);
        // There is no one to tell of a panic in a destructor.
        drop(catch_unwind(AssertUnwindSafe(move || bridge.note_release())));
    }
    0
}

impl Visit {
    /// Pushes the values. Tables that they share stay shared.
    pub(super) fn export_all<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Result<()> {
        self.host.reserve()?;
        // SAFETY: there is room, and the slot of the copies stays in place until the values have been pushed.
        unsafe {
            lua_pushnil(self.host.0);
            let copies = lua_gettop(self.host.0);
            values.into_iter().try_for_each(|value| self.export(value, copies, 0))?;
            lua_remove(self.host.0, copies);
        }
        Ok(())
    }

    /// # Safety
    /// The slot at the positive index `copies` holds `nil`, or the tables that have been copied, by their addresses.
    unsafe fn export(&self, value: &Value, copies: c_int, depth: usize) -> Result<()> {
        let (host, state) = (self.host, self.host.0);
        host.reserve()?;
        // SAFETY: there is room, and the caller's promise.
        unsafe {
            match value {
                Value::Nil => lua_pushnil(state),
                Value::Boolean(boolean) => lua_pushboolean(state, (*boolean).into()),
                Value::Integer(integer) => lua_pushinteger(state, *integer),
                Value::Number(float) => lua_pushnumber(state, *float),
                Value::LightUserData(light) => lua_pushlightuserdata(state, light.0),
                Value::String(string) => host.push_string(string.as_bytes())?,
                Value::Error(error) => host.push_string(error.to_string().as_bytes())?,
                _ => match (self.original_of(value)?, value) {
                    (Some(reference), _) => _ = lua_rawgeti(state, LUA_REGISTRYINDEX, reference.into()),
                    (None, Value::Table(table)) => self.export_table(table, copies, depth)?,
                    (None, _) => self.export_stand_in(value, copies, depth)?,
                },
            }
        }
        Ok(())
    }

    /// The reference to what a value has come from, if it is the host's.
    fn original_of(&self, value: &Value) -> Result<Option<c_int>> {
        let origin = self.bridge.origins.raw_get::<Option<AnyUserData>>(value)?;
        Ok(origin.as_ref().or(value.as_userdata()).and_then(|it| it.borrow_scoped(Foreign::reference).ok()))
    }

    /// # Safety
    /// As for [`Visit::export`].
    unsafe fn export_table(&self, table: &Table, copies: c_int, depth: usize) -> Result<()> {
        let (host, state) = (self.host, self.host.0);
        check_depth(depth)?;
        // SAFETY: the caller's promise. Each step takes what the one before has pushed.
        unsafe {
            if lua_isnil(state, copies) != 0 {
                host.push_table()?;
                lua_replace(state, copies);
            }
            if host.recall(copies, table.to_pointer()) {
                return Ok(());
            }
            host.push_table()?;
            host.remember(copies, table.to_pointer())?;
            self.fill(table, copies, depth)?;
            if let Some(metatable) = table.metatable()? {
                self.export(&metatable.into(), copies, depth + 1)?;
                lua_setmetatable(state, -2);
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Visit::export`], with the table to fill on top.
    unsafe fn fill(&self, table: &Table, copies: c_int, depth: usize) -> Result<()> {
        // SAFETY: the caller's promise, and no key of a table becomes `nil` or NaN.
        table.for_each(|name: Value, value: Value| unsafe {
            self.export(&name, copies, depth + 1)?;
            self.export(&value, copies, depth + 1)?;
            self.host.store()
        })
    }

    /// # Safety
    /// As for [`Visit::export`].
    unsafe fn export_stand_in(&self, value: &Value, copies: c_int, depth: usize) -> Result<()> {
        let (host, state) = (self.host, self.host.0);
        // SAFETY: the caller's promise. The registry has had its tables since the bridge was installed.
        unsafe {
            lua_rawgetp(state, LUA_REGISTRYINDEX, key(STAND_INS));
            let known = lua_gettop(state);
            if !host.recall(known, value.to_pointer()) {
                self.export_metatable(value, copies, depth)?;
                host.push_box(StandIn(value.clone(), self.bridge.clone()))?;
                lua_insert(state, -2);
                lua_setmetatable(state, -2);
                self.bridge.stand_ins.update(|(kept, dropped)| (kept + 1, dropped));
                if value.is_function() {
                    host.attempt(1, |state| lua_pushcclosure(state, call_function, 1))?;
                }
                host.remember(known, value.to_pointer())?;
            }
            lua_remove(state, known);
        }
        Ok(())
    }

    /// Pushes the metatable of a stand-in, which has the metamethods of the value.
    ///
    /// # Safety
    /// As for [`Visit::export`].
    unsafe fn export_metatable(&self, value: &Value, copies: c_int, depth: usize) -> Result<()> {
        let (host, state) = (self.host, self.host.0);
        let own = self.bridge.lua.enter(|context| {
            let metatable = context.keep(value)?.as_userdata().and_then(|userdata| userdata.metatable());
            Ok(metatable.map(|metatable| Table(context.root(metatable))))
        })?;
        let address = own.as_ref().map_or(std::ptr::null(), Table::to_pointer);
        // SAFETY: the caller's promise. Each step takes what the one before has pushed.
        unsafe {
            lua_rawgetp(state, LUA_REGISTRYINDEX, key(METATABLES));
            let known = lua_gettop(state);
            if !host.recall(known, address) {
                let guard = |state| {
                    lua_pushcfunction(state, release);
                    lua_setfield(state, 1, c"__gc".as_ptr());
                    lua_pushboolean(state, 0);
                    lua_setfield(state, 1, c"__metatable".as_ptr());
                    lua_pushboolean(state, 1);
                    lua_rawsetp(state, 1, key(MARK));
                };
                // It is known before it is filled, since a constant field may be of the type itself.
                host.push_table().and_then(|()| host.attempt(1, guard)).and_then(|()| host.remember(known, address))?;
                if let Some(own) = own {
                    // Its address must not come to be another's.
                    self.bridge.origins.raw_set(crate::LightUserData(address.cast_mut()), &own)?;
                    let mut fields = own.pairs().collect::<Result<Vec<(Value, Value)>>>()?;
                    // The state runs the value's own finalizer.
                    fields.retain(|(name, _)| name.as_string().is_none_or(|name| name != "__gc"));
                    self.fill(&self.bridge.lua.create_table_from(fields)?, copies, depth)?;
                }
            }
            lua_remove(state, known);
        }
        Ok(())
    }
}
