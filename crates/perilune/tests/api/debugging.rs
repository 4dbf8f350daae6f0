//! Hooks, the stack, and what functions tell of themselves.

use crate::{failure, run, stressed};
use perilune::debug::DebugEvent;
use perilune::{
    Dialect, Error, ErrorKind, Function, HookTriggers, Lua, Result, ThreadEvent, ThreadTriggers, Value, VmState,
};
use std::sync::mpsc::channel;
use std::time::Duration;

#[test]
fn a_hook_hears_of_its_own_coroutine_and_a_global_one_of_all() -> Result<()> {
    const SOURCE: &str = "local f = coroutine.wrap(function()\nreturn 1\nend)\nf()";
    for is_global in [false, true] {
        let (lua, (sender, lines)) = (stressed(), channel());
        let hook = move |_: &Lua, debug: &perilune::debug::Debug| {
            assert_eq!(debug.event(), DebugEvent::Line);
            sender.send(debug.current_line().unwrap()).unwrap();
            Ok(VmState::Continue)
        };
        if is_global {
            lua.set_global_hook(HookTriggers::EVERY_LINE, hook)
        } else {
            lua.set_hook(HookTriggers::EVERY_LINE, hook)
        }?;
        run(&lua, SOURCE);
        assert_eq!(lines.try_iter().collect::<Vec<_>>(), [1, 3, 1, 4, 2][..4 + usize::from(is_global)]);
        if is_global {
            lua.remove_global_hook()
        } else {
            lua.remove_hook()
        }
        run(&lua, SOURCE);
        assert_eq!(lines.try_iter().count(), 0);
    }
    Ok(())
}

#[test]
fn a_hook_can_fail_or_yield_and_outlasts_a_stop() -> Result<()> {
    let lua = Lua::new();
    let thread = lua.create_thread(lua.load("local a = 1\nreturn a + 1").into_function()?)?;
    thread.set_hook(HookTriggers::EVERY_LINE, |_, _| Ok(VmState::Yield))?;
    assert_eq!([(); 3].map(|()| thread.resume::<Option<i32>>(()).unwrap()), [None, None, Some(2)]);

    lua.set_hook(HookTriggers::new().every_nth_instruction(1000), |_, _| Err(Error::runtime("enough")))?;
    lua.set_time_limit(Duration::from_millis(10))?;
    assert_eq!(
        failure(&lua, "string.find(('a'):rep(5000), ('(a*)'):rep(12) .. '%1%2b?%d')").kind(),
        ErrorKind::Timeout
    );
    lua.set_time_limit(None)?;
    assert!(matches!(failure(&lua, "while true do end"), Error::RuntimeError(message) if message == "enough"));
    Ok(())
}

#[test]
fn a_callback_sees_its_callers_even_in_compiled_code() -> Result<()> {
    let lua = Lua::new();
    let caller = lua.create_function(|lua, ()| {
        let name = |debug: &perilune::debug::Debug| {
            format!("{}:{}", debug.names().name.unwrap(), debug.current_line().unwrap())
        };
        assert!(lua.inspect_stack(3, |_| ()).is_none());
        Ok(lua.inspect_stack(1, name))
    })?;
    lua.globals().set("caller", caller)?;
    run(&lua, "local function small()\nreturn (caller())\nend for _ = 1, 20000 do assert(small() == 'small:2') end");
    Ok(())
}

#[test]
fn a_function_gets_an_environment_of_its_own() -> Result<()> {
    for dialect in [Dialect::Lua54, Dialect::Lua55, Dialect::LuaJit] {
        let lua = Lua::builder().dialect(dialect).build()?;
        let source = "name = 'old' local function hot() return name end for _ = 1, 20000 do hot() end
            return hot, function(_, ...) return name end";
        let (hot, other): (Function, Function) = lua.load(source).set_name("=pair").call(())?;
        assert!(
            hot.environment() == Some(lua.globals())
                && hot.set_environment(lua.create_table_from([("name", "new")])?)?
        );
        assert_eq!((hot.call::<String>(())?, other.call::<String>(())?), ("new".into(), "old".into()));
        let info = other.info();
        assert_eq!(
            (info.short_src.as_deref(), info.line_defined, info.num_params, info.is_vararg),
            (Some("pair"), Some(2), 1, true)
        );
    }
    Ok(())
}

#[test]
fn the_host_hears_of_the_coroutines_that_it_drives() -> Result<()> {
    let (lua, (sender, events)) = (Lua::new(), channel());
    let all = ThreadTriggers::ON_CREATE | ThreadTriggers::ON_RESUME | ThreadTriggers::ON_YIELD;
    lua.set_thread_event_callback(all, move |_, event| sender.send(event).map_err(|_| Error::runtime("unheard")));
    let thread = lua.create_thread(lua.load("coroutine.yield()").into_function()?)?;
    thread.resume::<()>(()).and_then(|()| thread.resume::<()>(()))?;
    use ThreadEvent::*;
    assert!(matches!(events.try_iter().collect::<Vec<_>>()[..], [Create(_), Resume(_), Yield(_), Resume(_)]));
    Ok(())
}

#[test]
fn the_dialect_has_only_doubles_and_no_raw_powers() -> Result<()> {
    let lua = Lua::builder().dialect(Dialect::LuaJit).build()?;
    assert!(matches!(lua.load("6 / 2, 0.5").eval()?, (Value::Integer(3), Value::Number(0.5))));
    assert_eq!(lua.convert::<String>(i64::MAX)?, "9.2233720368548e+18");
    run(&lua, "assert(not pcall(require, 'ffi') and not debug.setfenv and not debug.getregistry and setfenv)");
    Ok(())
}

#[test]
fn a_shared_hook_outlasts_a_stop_whichever_coroutine_it_was_set_on() -> Result<()> {
    let (lua, (lines, seen)) = (Lua::builder().dialect(Dialect::LuaJit).build()?, channel());
    lua.create_thread(lua.load("").into_function()?)?.set_hook(HookTriggers::EVERY_LINE, move |_, debug| {
        debug.current_line().filter(|&line| line == 2).inspect(|&line| lines.send(line).unwrap());
        Ok(VmState::Continue)
    })?;
    lua.interrupt_handle()?.interrupt();
    assert_eq!(failure(&lua, "while true do end").kind(), ErrorKind::Interrupted);
    run(&lua, "local a\nlocal b = 1");
    assert!(seen.try_iter().eq([2]));
    Ok(())
}
