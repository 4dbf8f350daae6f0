//! The Lua that has loaded the module, through its C API.
//!
//! An error there jumps out of the C function that raised it. So every call that can fail is made under `lua_pcall`,
//! by a closure that owns nothing.

use crate::{Error, Result};
use mlua_sys::*;
use std::ffi::{c_int, c_void};

/// A thread of the host, inside a C function that it has called.
#[derive(Clone, Copy)]
pub struct Host(pub *mut lua_State);

type Body<'a> = &'a mut dyn FnMut(*mut lua_State);

unsafe extern "C-unwind" fn run_body(state: *mut lua_State) -> c_int {
    // SAFETY: only `attempt` calls this, with the address of its body on top.
    unsafe {
        let body = lua_touserdata(state, -1).cast::<Body>();
        lua_pop(state, 1);
        (*body)(state);
        lua_gettop(state)
    }
}

/// # Safety
/// For each of these, the stack holds what the method says that it takes.
impl Host {
    /// Makes sure of room for the few values that one step pushes.
    pub fn reserve(self) -> Result<()> {
        // SAFETY: the thread is running a C function, and this call cannot fail.
        let has_room = unsafe { lua_checkstack(self.0, 8) } != 0;
        if has_room { Ok(()) } else { Err(Error::runtime("stack overflow")) }
    }

    /// Runs `body` on a stack of the last `arguments` values, and leaves all that it leaves in their place.
    pub unsafe fn attempt(self, arguments: c_int, mut body: impl FnMut(*mut lua_State) + Copy) -> Result<()> {
        self.reserve()?;
        let mut body: Body = &mut body;
        // SAFETY: there is room, and the caller's promise.
        unsafe {
            lua_pushcfunction(self.0, run_body);
            lua_insert(self.0, -arguments - 1);
            lua_pushlightuserdata(self.0, (&raw mut body).cast());
            if lua_pcall(self.0, arguments + 1, LUA_MULTRET, 0) == LUA_OK {
                return Ok(());
            }
            lua_pop(self.0, 1);
        }
        Err(Error::MemoryError("not enough memory".into()))
    }

    pub fn push_string(self, bytes: &[u8]) -> Result<()> {
        // SAFETY: it takes nothing.
        unsafe { self.attempt(0, |state| _ = lua_pushlstring(state, bytes.as_ptr().cast(), bytes.len())) }
    }

    pub fn push_table(self) -> Result<()> {
        // SAFETY: it takes nothing.
        unsafe { self.attempt(0, |state| lua_createtable(state, 0, 0)) }
    }

    /// Takes a table, a valid key and a value, and leaves the table.
    pub unsafe fn store(self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.attempt(3, |state| lua_rawset(state, 1)) }
    }

    /// Pushes what the table at `index` has under an address, unless that is `nil`.
    pub unsafe fn recall(self, index: c_int, key: *const c_void) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            let is_known = lua_rawgetp(self.0, index, key) != LUA_TNIL;
            lua_pop(self.0, c_int::from(!is_known));
            is_known
        }
    }

    /// Stores the last value, which stays, in the table at the positive `index`.
    pub unsafe fn remember(self, index: c_int, key: *const c_void) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            lua_pushvalue(self.0, index);
            self.attempt(2, |state| {
                lua_pushvalue(state, 1);
                lua_rawsetp(state, 2, key);
                lua_settop(state, 1);
            })
        }
    }

    /// Pushes a userdata that owns `value`, and has no metatable yet to drop it.
    pub fn push_box<T>(self, value: T) -> Result<()> {
        const { assert!(align_of::<Option<T>>() <= align_of::<usize>()) };
        // SAFETY: it takes nothing. The new block is large enough, and aligned for a word.
        unsafe {
            self.attempt(0, |state| _ = lua_newuserdatauv(state, size_of::<Option<T>>(), 0))?;
            lua_touserdata(self.0, -1).cast::<Option<T>>().write(Some(value));
        }
        Ok(())
    }

    /// What the userdata at `index` owns, which [`Host::push_box`] has made for a `T`.
    pub unsafe fn content<'a, T>(self, index: c_int) -> &'a mut Option<T> {
        // SAFETY: the caller's promise.
        unsafe { &mut *lua_touserdata(self.0, index).cast() }
    }
}
