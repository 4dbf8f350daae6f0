//! The C API beside the safe one.

use perilune::{Lua, Result, ffi};

#[test]
fn raw_code_shares_the_state_and_its_errors() -> Result<()> {
    let lua = crate::stressed();
    lua.globals().set("double", lua.create_function(|_, number: i64| Ok(2 * number))?)?;
    // SAFETY: the closures keep the API's rules, and own nothing.
    unsafe {
        let doubled: (i64, i64) = lua.exec_raw((1, 21), |state| {
            assert!(Lua::get_or_init_from_ptr(state).globals() == lua.globals());
            ffi::lua_getglobal(state, c"double".as_ptr());
            ffi::lua_insert(state, -2);
            ffi::lua_call(state, 1, 1);
        })?;
        assert_eq!(doubled, (1, 42));
        assert_eq!(lua.exec_raw::<()>("raw", |state| ffi::lua_error(state)).unwrap_err().message(), "raw");
    }
    Ok(())
}

#[test]
fn a_state_that_c_has_made_is_closed_by_c() -> Result<()> {
    let witness = crate::Witness::default();
    // SAFETY: nothing of the state is used after it has closed.
    unsafe {
        let state = ffi::luaL_newstate();
        let lua = Lua::get_or_init_from_ptr(state);
        lua.set_app_data(witness.clone());
        lua.globals().set("kept", witness.clone())?;
        lua.globals().set("answer", lua.create_function(|lua, ()| lua.load("6 * 7").eval::<i64>())?)?;
        ffi::lua_getglobal(state, c"answer".as_ptr());
        ffi::lua_call(state, 0, 1);
        assert_eq!(ffi::lua_tointeger(state, -1), 42);
        ffi::lua_close(state);
    }
    assert_eq!(witness.copies(), 0);
    Ok(())
}
