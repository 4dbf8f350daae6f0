//! Errors and panics, both ways across the boundary.

use crate::{failure, run, stressed};
use perilune::{Error, ErrorKind, ExternalResult, Function, Lua, Result, Table, UserData, Value};
use std::error::Error as _;
use std::num::ParseIntError;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

#[test]
fn an_error_has_the_traceback_of_its_throw() {
    let error = failure(&stressed(), "local function inner() error('boom') end\nfunction outer() inner() end\nouter()");
    let traceback = "stack traceback:\n\t[C]: in function 'error'\n\ttest:1: in upvalue 'inner'\
        \n\ttest:2: in function 'outer'\n\ttest:3: in main chunk";
    assert_eq!((error.kind(), error.traceback()), (ErrorKind::Runtime, Some(traceback)));
    assert_eq!(format!("{error}|{error:#}"), format!("test:1: boom|test:1: boom\n{traceback}"));
}

#[test]
fn a_rust_cause_survives_lua_and_nested_calls() -> Result<()> {
    let lua = stressed();
    lua.globals().set("parse", lua.create_function(|_, text: String| text.parse::<i32>().into_lua_err())?)?;
    lua.globals().set("call", lua.create_function(|_, inner: Function| inner.call::<()>(()))?)?;
    run(&lua, "local _, e = pcall(parse, '') assert('<' .. e .. '>' == '<cannot parse integer from empty string>')");
    for source in [
        "parse('x')",
        "call(function() parse('x') end)",
        "error(select(2, pcall(parse, 'x')))",
        "coroutine.wrap(function() parse('x') end)()",
    ] {
        let error = failure(&lua, source);
        assert!(error.source().unwrap().is::<ParseIntError>(), "{source}");
        assert!(error.kind() == ErrorKind::External && error.traceback().unwrap().contains("test:1:"), "{source}");
    }
    Ok(())
}

#[test]
fn what_lua_throws_passes_through_rust_unchanged() -> Result<()> {
    let lua = stressed();
    lua.globals().set("call", lua.create_function(|_, inner: Function| inner.call::<()>(()))?)?;
    lua.globals().set("throw", lua.create_function(|_, value: Value| Err::<(), _>(Error::from_value(value)))?)?;
    lua.globals().set("refuse", lua.create_function(|_, ()| Err::<(), _>(Error::runtime("no")))?)?;
    run(
        &lua,
        r"for _, thrown in ipairs { {}, 'text', '\xff', 4.5, false, ('long'):rep(1 << 15) } do
          assert(select(2, pcall(call, function() error(thrown, 0) end)) == thrown)
          assert(select(2, pcall(throw, thrown)) == thrown)
        end
        assert(select(2, pcall(function() refuse() end)) == 'test:5: no')",
    );
    let error = failure(&lua, "error(setmetatable({ code = 7 }, { __tostring = function() return 'seven' end }))");
    assert_eq!((error.message(), error.value().unwrap().as_table().unwrap().get("code")?), ("seven", 7));
    assert_eq!(failure(&lua, "error({})").message(), "(error object is a table value)");
    Ok(())
}

#[derive(Debug, PartialEq)]
struct Payload(i32);

#[track_caller]
fn assert_panics<T>(body: impl FnOnce() -> T) {
    let payload = catch_unwind(AssertUnwindSafe(|| drop(body()))).expect_err("a panic");
    assert_eq!(payload.downcast_ref(), Some(&Payload(42)));
}

fn explode<T>() -> T {
    resume_unwind(Box::new(Payload(42)))
}

#[test]
fn a_panic_reaches_the_host_intact() -> Result<()> {
    let lua = stressed();
    lua.globals().set("explode", lua.create_function(|_, ()| explode::<Result<()>>())?)?;
    lua.globals().set("ignore", lua.create_function(|_, inner: Function| Ok(inner.call::<()>(()).is_ok()))?)?;
    for source in [
        "explode()",
        "pcall(explode)",
        "xpcall(error, explode)",
        "coroutine.resume(coroutine.create(explode))",
        "ignore(function() pcall(explode) end)",
        "table.sort({ 1, 2, 3 }, explode)",
        "load(explode)",
        "do local _ <close> = setmetatable({}, { __close = explode }) end",
        "setmetatable({}, { __gc = explode }) collectgarbage()",
        "for i = 1, 1e5 do if i == 9e4 then pcall(explode) end end",
    ] {
        assert_panics(|| lua.load(format!("{source} went_on = true")).exec());
        run(&lua, "assert(not went_on)");
    }
    Ok(())
}

#[test]
fn a_callback_can_catch_a_panic_from_further_in() -> Result<()> {
    let lua = stressed();
    let catch = lua.create_function(|_, inner: Function| {
        assert_panics(|| inner.call::<()>(()));
        Ok("caught")
    })?;
    let explode = lua.create_function(|_, ()| explode::<Result<()>>())?;
    assert_eq!(lua.load("local c, e = ... return c(e) .. '!'").call::<String>((catch, explode))?, "caught!");
    Ok(())
}

#[test]
fn panics_in_drops_and_conversions_reach_the_host() -> Result<()> {
    struct Bomb;
    impl UserData for Bomb {}
    impl Drop for Bomb {
        fn drop(&mut self) {
            explode()
        }
    }
    struct Unconvertible;
    impl perilune::IntoLua for Unconvertible {
        fn into_lua(self, _: &Lua) -> Result<Value> {
            explode()
        }
    }
    let lua = Lua::new();
    lua.create_userdata(Bomb)?;
    assert_panics(|| lua.gc_collect());
    assert_panics(|| lua.load("return").call::<()>((1, Unconvertible)));
    assert_eq!(lua.load("{ 1 }").eval::<Table>()?.len()?, 1);
    lua.globals().set("last", Bomb)?;
    assert_panics(|| drop(lua));
    Ok(())
}

#[test]
fn an_error_tells_where_it_has_been() -> Result<()> {
    let lua = stressed();
    lua.globals().set("fail", lua.create_function(|_, _: i32| Err::<(), _>(Error::runtime("no")))?)?;
    assert!(matches!(failure(&lua, "error 'own'"), Error::RuntimeError(text) if text.contains("own")));
    assert!(matches!(failure(&lua, "fail(1)").parent(), Some(Error::RuntimeError(text)) if text == "no"));
    assert!(matches!(failure(&lua, "fail {}").parent(), Some(Error::BadArgument { pos: 1, .. })));
    assert!(matches!(failure(&lua, "x = ("), Error::SyntaxError { incomplete_input: true, .. }));
    assert!(failure(&lua, "error(debug.traceback 'inner', 0)").message().contains("inner\nstack traceback:"));
    Ok(())
}

#[test]
fn an_error_is_a_value_and_can_go_round_for_ever() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("pass", lua.create_function(|_, body: perilune::Function| body.call::<()>(()))?)?;
    let source = "local caught = ... for _ = 1, 100 do caught = select(2, pcall(pass, function() error(caught) end)) end return caught";
    let caught: perilune::Value = lua.load(source).call(Error::external(std::fmt::Error))?;
    let error = caught.as_error().unwrap();
    assert!(error.downcast_ref::<std::fmt::Error>().is_some() && error.chain().count() < 10);
    Ok(())
}
