//! Chunks, functions, coroutines and modules.

use crate::{failure, run, stressed};
use perilune::{ChunkMode, Error, ErrorKind, Function, Lua, Module, Result, StdLib, Table, Thread, ThreadStatus};

#[test]
fn chunks_have_modes_names_and_environments() -> Result<()> {
    let lua = stressed();
    let binary = lua.load("return 1 + ...").into_function()?.dump(true)?;
    assert_eq!(lua.load(&binary).call::<i32>(2)?, 3);
    let refused = lua.load(binary).set_mode(ChunkMode::Text).exec().unwrap_err();
    assert_eq!(refused.to_string(), "attempt to load a binary chunk (mode is 't')");
    let error = lua.load("x = = 1").set_name("@init.lua").eval::<()>().unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Syntax, "init.lua:1: unexpected symbol near '='"));
    assert!(lua.load("error('here')").exec().unwrap_err().message().contains("calls.rs:"));

    let environment = lua.create_table_from([("x", 20)])?;
    lua.load("y = x + 1").set_environment(environment.clone()).exec()?;
    assert_eq!((environment.get::<i32>("y")?, lua.globals().contains_key("y")?), (21, false));
    Ok(())
}

#[test]
fn a_file_may_have_a_mark_and_a_shebang() -> Result<()> {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("marked script.lua");
    std::fs::write(&path, "\u{feff}#!/usr/bin/lua\r\nreturn debug.getinfo(1).currentline\r\n")?;
    let lua = Lua::new();
    assert_eq!(lua.load_file(&path).eval::<i32>()?, 2);
    let missing = lua.load_file(path.with_extension("absent")).exec().unwrap_err();
    assert_eq!(missing.downcast_ref::<std::io::Error>().unwrap().kind(), std::io::ErrorKind::NotFound);
    Ok(())
}

#[test]
fn bad_arguments_read_like_those_of_the_library() -> Result<()> {
    let lua = stressed();
    lua.globals().set("f", lua.create_function(|_, _: (i32, Table)| Ok(()))?)?;
    assert_eq!(failure(&lua, "f(1, 2)").message(), "test:1: bad argument #2 to 'f' (table expected, got number)");
    let method = failure(&lua, "local t = { m = f } t:m()");
    assert_eq!(method.message(), "test:1: calling 'm' on bad self (number expected, got table)");

    lua.globals().set("g", lua.create_function(|_, inner: Function| inner.call::<i32>(()))?)?;
    assert_eq!(failure(&lua, "g(function() end)").message(), "number expected, got nil");
    Ok(())
}

#[test]
fn calls_nest_until_the_c_stack_overflows() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("again", lua.create_function(|_, (f, depth): (Function, i32)| f.call::<i32>(depth))?)?;
    run(&lua, "function down(n) return n == 0 and 0 or 1 + again(down, n - 1) end assert(down(50) == 50)");
    assert!(failure(&lua, "down(-1)").message().contains("C stack overflow"));
    run(&lua, "assert(down(50) == 50)");
    Ok(())
}

#[test]
fn a_mutable_closure_refuses_to_be_reentered() -> Result<()> {
    let (lua, mut calls) = (stressed(), 0);
    let count = lua.create_function_mut(move |_, inner: Option<Function>| {
        calls += 1;
        inner.map_or(Ok(calls), |inner| inner.call(()))
    })?;
    assert_eq!(count.call::<i32>(&count).unwrap_err().kind(), ErrorKind::Borrow);
    assert_eq!(count.call::<i32>(())?, 2);
    Ok(())
}

#[test]
fn bound_arguments_come_first() -> Result<()> {
    let lua = stressed();
    let join: Function = lua.load("function(...) return table.concat({ ... }) end").eval()?;
    assert_eq!(join.bind(("a", "b"))?.bind("c")?.call::<String>("d")?, "abcd");
    let object: Table = lua.load("{ n = 2, times = function(self, k) return self.n * k end }").eval()?;
    assert_eq!(object.call_method::<i32>("times", 4)?, 8);
    Ok(())
}

#[test]
fn coroutines_fail_close_and_start_again() -> Result<()> {
    let lua = stressed();
    let source = "local _ <close> = setmetatable({}, { __close = function() closed = (closed or 0) + 1 end })
        coroutine.yield(...)
        error('late')";
    let body = lua.load(source).set_name("=body").into_function()?;
    let thread = lua.create_thread(body.clone())?;
    assert_eq!(thread.resume::<(i32, i32)>((1, 2))?, (1, 2));
    let error = thread.resume::<()>(()).unwrap_err();
    assert_eq!((error.message(), thread.status()?), ("body:3: late", ThreadStatus::Error));
    assert!(error.traceback().unwrap().contains("body:3:"));
    assert_eq!(thread.resume::<()>(()).unwrap_err().message(), "cannot resume dead coroutine");

    thread.reset(body)?;
    thread.resume::<()>(())?;
    thread.close()?;
    assert_eq!((lua.globals().get::<i32>("closed")?, thread.status()?), (2, ThreadStatus::Finished));
    Ok(())
}

#[test]
fn a_running_coroutine_is_neither_resumed_nor_closed() -> Result<()> {
    let lua = stressed();
    let meddle = lua.create_function(|lua, main: Thread| {
        for thread in [lua.current_thread()?, main] {
            assert_eq!(thread.status()?, ThreadStatus::Running);
            assert!(thread.resume::<()>(()).is_err() && thread.close().is_err());
        }
        Ok("intact")
    })?;
    let main = lua.current_thread()?;
    assert!(main.resume::<()>(()).is_err() && main.close().is_err());
    assert_eq!(lua.create_thread(meddle)?.resume::<String>(main)?, "intact");
    Ok(())
}

#[test]
fn modules_come_from_the_host() -> Result<()> {
    for lua in [stressed(), Lua::builder().sandboxed().gc_stress(true).build()?] {
        lua.register_module("given", lua.create_table_from([("n", 1)])?)?;
        lua.preload_module("made", lua.create_function(|_, name: String| Ok(name + "!"))?)?;
        lua.add_module_loader(|_, name| match name {
            "source" => Ok(Some(Module::source("return { n = require('given').n + 1, name = ... }"))),
            "broken" => Err(Error::runtime("no access")),
            _ => Ok(None),
        })?;
        lua.add_module_loader(|_, name| Ok((name != "absent").then_some(Module::Value(perilune::Value::Integer(7)))))?;
        run(&lua, "local m = require 'source' assert(m.n == 2 and m.name == 'source' and m == require 'source')");
        run(&lua, "assert(require 'made' == 'made!' and require 'other' == 7 and require 'string' == string)");
        assert!(failure(&lua, "require 'broken'").message().contains("no access"));
        assert!(failure(&lua, "require 'absent'").message().contains("module 'absent' not found"));
    }
    Ok(())
}

#[test]
fn only_unsafe_opens_the_raw_powers() -> Result<()> {
    let lua = Lua::new();
    run(
        &lua,
        "assert(not pcall(require, 'ffi') and not pcall(require, 'thread.exdata'))
        assert(select(3, package.loadlib('libm.so.6', 'cos')) == 'absent')
        assert(debug.traceback and require('debug') == debug)
        for _, name in ipairs { 'setupvalue', 'getupvalue', 'setlocal', 'getregistry', 'setmetatable' } do
          assert(debug[name] == nil, name)
        end
        assert(os.setlocale() == 'C' and os.setlocale('C.UTF-8') == nil)",
    );
    // SAFETY: the script is this one.
    run(&unsafe { Lua::unsafe_new() }, "assert(require('ffi').sizeof('int') == 4 and debug.setupvalue)");
    run(&Lua::builder().libraries(StdLib::ALL - StdLib::IO).build()?, "assert(os and not io)");
    run(&Lua::builder().libraries(StdLib::NONE).build()?, "assert(print and not require and not string)");
    Ok(())
}

#[test]
fn warnings_reach_the_host_whole() -> Result<()> {
    let (lua, (sender, warnings)) = (stressed(), std::sync::mpsc::channel());
    lua.set_warning_function(move |message| sender.send(message.to_owned()).unwrap())?;
    run(&lua, "warn('two ', 'pieces') setmetatable({}, { __gc = function() error('x', 0) end }) collectgarbage()");
    drop(lua);
    assert_eq!(warnings.iter().collect::<Vec<_>>(), ["two pieces", "error in __gc (x)"]);
    Ok(())
}
