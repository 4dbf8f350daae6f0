//! The parameters that need something done on the way in.

use perilune_capi_core::state::State;
use perilune_capi_core::types::{ENVIRONMENT_INDEX, GLOBALS_INDEX, REGISTRY_INDEX};
use std::ffi::c_int;

/// A `lua_State *`. A C function that compiled code has called through the FFI may use it, and the frames of that code
/// must then be put on the stack first.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lua(State);

impl Lua {
    #[inline(always)]
    pub fn state(self) -> State {
        if self.0.with_vm(|vm| vm.is_in_direct_call()) { self.take_over() } else { self.0 }
    }

    #[cold]
    #[inline(never)]
    extern "C-unwind" fn take_over(self) -> State {
        self.0.with_vm(perilune_ffi::take_over_direct_call);
        self.0
    }
}

impl From<Lua> for State {
    #[inline(always)]
    fn from(lua: Lua) -> State {
        lua.state()
    }
}

impl From<State> for Lua {
    #[inline(always)]
    fn from(state: State) -> Lua {
        Lua(state)
    }
}

/// An index in which the pseudo-indices are LuaJIT's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Index(c_int);

impl Index {
    const REGISTRY: c_int = -10_000;
    const ENVIRONMENT: c_int = -10_001;
    const GLOBALS: c_int = -10_002;

    #[inline(always)]
    pub fn get(self) -> c_int {
        match self.0 {
            index if index > Index::REGISTRY => index,
            Index::REGISTRY => REGISTRY_INDEX,
            Index::ENVIRONMENT => ENVIRONMENT_INDEX,
            Index::GLOBALS => GLOBALS_INDEX,
            upvalue => REGISTRY_INDEX + (upvalue - Index::GLOBALS),
        }
    }
}

impl From<Index> for c_int {
    #[inline(always)]
    fn from(index: Index) -> c_int {
        index.get()
    }
}
