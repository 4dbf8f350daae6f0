//! The C API of a state, for code that needs what only it has.

use crate::builder::Flavour;
use crate::state::State;
use crate::{FromLuaMulti, Function, IntoLuaMulti, LightUserData, Lua, Result};
use mlua_sys::{lua_CFunction, lua_State};
use perilune_capi_core::functions::plain_function;
use perilune_capi_core::state::State as CState;
use perilune_capi_core::types::CFunction;
use perilune_host::limits::Limits;
use std::cell::OnceCell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// The state that a VM belongs to, as its callbacks see it.
#[derive(Default)]
struct Known(OnceCell<ManuallyDrop<Lua>>);

/// The owner of a state whose VM C code has made, and closes.
#[derive(Default)]
struct Adopted(OnceCell<Lua>);

impl Drop for Adopted {
    fn drop(&mut self) {
        self.0.get().inspect(|lua| lua.state().detach());
    }
}

/// Lets [`Lua::get_or_init_from_ptr`] find the state from any of its threads.
pub(crate) fn make_known(lua: &Lua) -> Result<()> {
    lua.enter(|context| {
        context.with_vm(|vm| vm.attachment::<Known>()).0.get_or_init(|| lua.state().as_lua());
        Ok(())
    })
}

/// Runs the closure to which its last argument points.
unsafe extern "C-unwind" fn run_closure(state: *mut lua_State) -> c_int {
    // SAFETY: only `exec_raw` calls this, with the address of such a reference, which outlasts the call.
    unsafe {
        let body = mlua_sys::lua_touserdata(state, -1).cast::<&mut dyn FnMut(*mut lua_State)>();
        mlua_sys::lua_pop(state, 1);
        (*body)(state);
        mlua_sys::lua_gettop(state)
    }
}

impl Lua {
    /// A Lua function for one that is written against the C API.
    ///
    /// # Safety
    /// It keeps the rules of that API, and does not panic.
    pub unsafe fn create_c_function(&self, function: lua_CFunction) -> Result<Function> {
        // SAFETY: the two types differ only in what they call the pointer.
        let function = unsafe { std::mem::transmute::<lua_CFunction, CFunction>(function) };
        self.enter(|context| Ok(Function(context.root(context.with_vm(|vm| plain_function(vm, function))))))
    }

    /// Runs `body` as a C function whose stack starts with `arguments`, and returns all that it leaves there.
    ///
    /// # Safety
    /// `body` keeps the rules of the C API, and does not panic. An error jumps out of it, so it must own nothing that
    /// needs dropping while it makes a call that can fail.
    pub unsafe fn exec_raw<R: FromLuaMulti>(
        &self,
        arguments: impl IntoLuaMulti,
        body: impl FnOnce(*mut lua_State),
    ) -> Result<R> {
        let mut body = Some(body);
        let mut once = |state| body.take().map_or((), |body| body(state));
        let mut once: &mut dyn FnMut(*mut lua_State) = &mut once;
        let mut arguments = arguments.into_lua_multi(self)?;
        arguments.push_back(crate::Value::LightUserData(LightUserData((&raw mut once).cast())));
        // SAFETY: the caller's promise covers all that it runs.
        unsafe { self.create_c_function(run_closure) }?.call(arguments)
    }

    /// The state that a `lua_State` is a thread of. It may be one that C code has made with `luaL_newstate`.
    ///
    /// # Safety
    /// The pointer is one of this crate's C API, and nothing else is using its state. If C code has made that, neither
    /// the reference nor any handle is used after `lua_close`, or while C code on another thread uses the state.
    pub unsafe fn get_or_init_from_ptr<'a>(state: *mut lua_State) -> &'a Lua {
        // SAFETY: the caller's promise.
        let state = unsafe { CState::from_pointer(state.cast()) };
        let (known, adopted) = state.with_vm(|vm| (vm.attachment::<Known>(), vm.attachment::<Adopted>()));
        let lua = known.0.get_or_init(|| {
            let limits = state.with_vm(|vm| vm.protect(Limits::install)).expect("the state has a little memory");
            // SAFETY: the VM is not in use, and `Adopted` detaches it.
            let opened = unsafe { State::open(state.host().vm(), limits, Flavour::default(), false) };
            adopted.0.get_or_init(|| Lua::guest(opened)).state().as_lua()
        });
        // SAFETY: the attachment stays in place until the VM is dropped.
        unsafe { &*std::ptr::from_ref::<Lua>(lua) }
    }
}
