//! A module in Rust, loaded by a host in this process.

use perilune::{Error, Function, Lua, MultiValue, Result, Table, UserData, lua_module};
use std::sync::Arc;

#[derive(UserData)]
struct Handle {
    label: String,
    #[lua(skip)]
    _alive: Arc<()>,
}

#[lua_module(name = "deep.probe")]
fn probe(lua: &Lua) -> Result<Table> {
    let (alive, module) = (Arc::new(()), lua.create_table()?);
    let counted = Arc::downgrade(&alive);
    module.set("new", lua.create_function(move |_, label| Ok(Handle { label, _alive: alive.clone() }))?)?;
    module.set("alive", lua.create_function(move |_, ()| Ok(counted.strong_count() - 1))?)?;
    module.set("echo", lua.create_function(|_, values: MultiValue| Ok(values))?)?;
    module
        .set("apply", lua.create_function(|_, (body, rest): (Function, MultiValue)| body.call::<MultiValue>(rest))?)?;
    module.set("change", lua.create_function(|_, table: Table| table.set(1, 1))?)?;
    module.set("fail", lua.create_function(|_, ()| Err::<(), _>(Error::external("refused")))?)?;
    module.set("panic", lua.create_function(|_, ()| -> Result<()> { std::panic::resume_unwind(Box::new(())) })?)?;
    module.set("run", lua.create_function(|lua, source: String| lua.load(source).eval::<MultiValue>())?)?;
    Ok(module)
}

#[test]
fn values_cross_both_ways() -> Result<()> {
    let host = Lua::builder().gc_stress(true).build()?;
    // SAFETY: it is a module's entry.
    let open = unsafe { host.create_c_function(luaopen_deep_probe) }?;
    host.load(include_str!("module.lua")).set_name("=module").call(open.call::<Table>(())?)
}
